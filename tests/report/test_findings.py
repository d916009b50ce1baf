import csv
import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import Fixed, opposite, right_with, stored_run

import eartest
from eartest.datasets.subsets import select

LONG_NAME = "openai:Qwen/Qwen3-Omni-30B-A3B-Instruct"


def table(report, name):
    with (report.parent / "tables" / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def figure_text(report, name):
    root = ElementTree.parse(report.parent / "figures" / f"{name}.svg").getroot()
    return "".join(root.itertext())


def shown_items(report):
    data = re.search(r'type="application/json">(.*?)</script>', report.read_text(), re.S)[1]
    return [item for unit in json.loads(data) for item in unit]


@pytest.fixture(scope="module")
def report(small, tmp_path_factory):
    folder, items = tmp_path_factory.mktemp("findings"), select(small.items, limit=180)
    accuracies = {None: 0.5, "text-question": 0.5, "described": 1}
    conditions = {eartest.Condition(control=c): right for c, right in accuracies.items()}
    conditions |= {eartest.Condition(control="noisy", snr=snr): 0.5 for snr in (0, 10)}
    runs = [
        stored_run(folder / f"{n}", small, right_with(p), items=items, name=LONG_NAME, condition=c)
        for n, (c, p) in enumerate(conditions.items())
    ]
    few = {item.id for item in items[:6]}
    runs += [
        stored_run(
            folder / "few", small, lambda i, _: i.answer if i.id in few else None, items=items
        )
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("eartest.report.browser.SAMPLE_ITEMS", 60)
        return eartest.build_report(runs, folder / "report")


def test_the_page_opens_with_what_was_run_and_found(report):
    opening = report.read_text().partition("Leaderboard</h2>")[0]
    for words in ("Answer the question from the audio.", "The mode was yesno", "fails to hear"):
        assert words in opening
    assert "cannot be told from guessing" in opening
    assert "model is not ranked" in opening


def test_controls_and_incomplete_runs_rank_last_and_are_marked(report):
    rows = table(report, "leaderboard")
    assert (rows[0]["run"], rows[0]["standing"]) == (LONG_NAME, "")
    assert [row["standing"] for row in rows[1:]] == ["control"] * 4 + [
        "incomplete: 3.3% of replies"
    ]
    for name in ("leaderboard", "heat_map", "relevance"):
        text = figure_text(report, name)
        assert "model [incomplete" in text
        assert all(f"{LONG_NAME} (noisy {snr} dB)" in text for snr in (0, 10))


def test_only_cells_that_are_clear_of_guessing_have_colour(small):
    run = stored_run(
        "run",
        small,
        lambda i, n: right_with(1 if i.task == "sr" else 0.5, int(i.id[-6:], 16))(i, n),
    )
    report = eartest.build_report([run], "report", items=False)
    opacities = re.findall(
        r'fill-opacity="([\d.]+)"', Path("report/figures/heat_map.svg").read_text()
    )
    clear = [not m.ci95[0] <= 0.5 <= m.ci95[1] for m in eartest.score(run).tasks.values()]
    assert [float(opacity) > 0 for opacity in opacities] == clear
    assert 0 < sum(clear) < 4
    assert [row["task"] for row in table(report, "tasks-model")][-1] == "overall"


def test_tables_say_whose_they_are(small):
    runs = [stored_run(name, small, right_with(0.7), name=name) for name in ("a", "b")]
    report = eartest.build_report(runs, "report", items=False)
    written = {path.stem for path in Path("report/tables").glob("t*.csv")}
    assert written == {"tasks-a", "tasks-b", "templates-a", "templates-b"}
    assert {row["run"] for row in table(report, "templates-b")} == {"b"}


@pytest.mark.slow
def test_the_sample_has_every_tasks_errors_with_whole_endings_and_rulings(full, monkeypatch):
    monkeypatch.setattr("eartest.report.browser.SAMPLE_ITEMS", 60)
    items = select(full.items, limit=900)
    missed = set({item.task: item.id for item in items[:518]}.values())

    def reply(item, repeat):
        if repeat == 1 and item.id in missed:
            return "Let me listen. " * 200 + f"So the answer is {opposite(item.answer)}."
        return item.answer

    run = stored_run("run", full, reply, items=items, repeats=2)
    eartest.judge(run, Fixed())
    replies = [
        (i["task"], r)
        for i in shown_items(eartest.build_report([run], "out"))
        for r in i["replies"]
    ]
    wrong = {task: reply for task, reply in replies if reply["outcome"] == "wrong"}
    assert len(wrong) == 9
    assert re.search(r"characters left out.*So the answer is \w+\.$", wrong["aa"]["text"], re.S)
    assert all(reply["rulings"][0].startswith("fixed: ") for _, reply in replies)


def test_missing_audio_is_said_on_the_terminal(cli):
    moved = eartest.generate("set", per_task=2, tasks=["sr"])
    stored_run("run", moved, right_with(1))
    shutil.rmtree("set")
    assert "Pass --dataset if it has moved" in cli("report", "run", "--out", "report")[2]


def test_a_controls_own_page_names_the_control():
    eartest.evaluate(Fixed(), limit=2, out="run", condition=eartest.Condition(control="described"))
    assert re.search(r"fixed \(described\).*begun on 20\d\d-", Path("run/report.html").read_text())


def test_on_a_phone_figures_are_legible_and_back_and_more_keep_their_place(report, browser):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto(report.as_uri())
    heights = page.eval_on_selector_all(
        "figure.narrow text",
        "all => all.map(t => t.getScreenCTM().a * parseFloat(getComputedStyle(t).fontSize))",
    )
    assert min(map(abs, filter(lambda size: abs(size) > 0.01, heights))) >= 11.5
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.locator(".timeline").first.click(position={"x": 1, "y": 5})
    page.wait_for_function("document.querySelector('audio').currentTime > 0.1")
    page.click("#more")
    assert (
        page.locator(".unit").count(),
        page.evaluate("document.querySelector('audio').paused"),
    ) == (24, False)

    page.select_option("[name=task]", "sr")
    page.goto("about:blank")
    page.go_back()
    assert page.input_value("[name=task]") == "sr"
    assert page.locator(".unit").count() == page.locator(".unit[data-template^=sr_]").count()
    page.go_back()
    assert (page.input_value("[name=task]"), page.locator(".unit").count()) == ("", 12)
    page.close()
