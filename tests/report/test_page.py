"""The page as a reader meets it, on a desktop and on a phone."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import Fixed, opposite, right_with, stored_run

import eartest
from eartest.datasets.subsets import select

NAME = "openai:Qwen/Qwen3-Omni-30B-A3B-Instruct"
BOXES = "all => all.map(each => each.getBoundingClientRect().toJSON()).filter(box => box.width)"


@pytest.fixture(scope="module")
def report(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    items = select(small.items, tasks=["sr", "sfc", "crsi"])

    def run(name, reply, **condition):
        condition = eartest.Condition(**condition)
        place = folder / f"{len(list(folder.iterdir()))}"
        return stored_run(place, small, reply, items=items, name=name, condition=condition)

    def deaf_to_women(item, _):
        return opposite(item.answer) if "woman" in item.facets.get("gender", ()) else item.answer

    runs = [
        run(NAME, right_with(1), control="described"),
        run(NAME, right_with(0.5), control="noisy", snr=0),
        run(NAME, right_with(0.9), control="noisy", snr=10),
        run(NAME, right_with(0.83)),
        run(NAME, right_with(0.83), control="text-question"),
        run("other", deaf_to_women),
        run("vague", lambda item, _: "A dog." if item.id[-1] in "0123" else item.answer),
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("eartest.report.browser.SAMPLE_ITEMS", 30)
        return eartest.build_report(runs, folder / "report")


@pytest.mark.parametrize("width", [1280, 390])
def test_one_click_leads_from_each_finding_to_its_items(report, browser, width):
    with browser.new_page(viewport={"width": width, "height": 800}) as page:
        page.goto(report.as_uri())
        assert page.locator("nav a").all_text_contents() == page.locator("h2").all_text_contents()
        assert page.locator("#found li:not(:has(a))").count() == 0
        page.locator("#found li", has_text="A weak spot of other").first.locator("a").click()
        page.wait_for_function("document.querySelector('[name=spots]').value")
        assert page.input_value("[name=run]") == "other"
        assert re.match(r"[1-9]\d* items? in this sample", page.inner_text("#count"))
        assert 0 <= page.locator("#count").bounding_box()["y"] < 800
        page.get_by_text("Wrong answers under text-question").click()
        page.wait_for_function("document.querySelector('[name=outcome]').value == 'wrong'")
        assert page.input_value("[name=run]") == f"{NAME} (text-question)"


def test_on_a_phone_accuracy_and_verdict_are_in_view_and_the_rest_is_signed(report, browser):
    with browser.new_page(viewport={"width": 360, "height": 800}) as page:
        page.goto(report.as_uri())
        page.wait_for_selector(".overflows")
        for column in ("accuracy", "verdict"):
            boxes = page.eval_on_selector_all(f"main > .scroll th:text-is('{column}')", BOXES)
            assert max(box["right"] for box in boxes) <= 360


def test_long_task_names_do_not_overprint(small, browser):
    items = [
        replace(item, task=f"emotion_recognition_in_calls_{n // 8}")
        for n, item in enumerate(small.items[:96])
    ]
    run = stored_run("run", small, right_with(0.9), items=items)
    report = eartest.build_report([run], "report", items=False).absolute()
    for width in (1280, 390):
        with browser.new_page(viewport={"width": width, "height": 800}) as page:
            page.goto(report.as_uri())
            boxes = page.eval_on_selector_all("text.task", BOXES)
        assert len(boxes) >= 12
        for n, one in enumerate(boxes):
            assert 0 <= one["left"] < one["right"] <= width
            beside = (other for other in boxes[:n] if abs(other["top"] - one["top"]) < 10)
            assert all(other["right"] <= one["left"] for other in beside)


@pytest.mark.slow
def test_controls_sets_curves_and_weak_spots_are_explained(report):
    page = report.read_text()
    assert re.findall(r"<dt>(text-question|described|noisy)<", page) == [
        "text-question",
        "described",
        "noisy",
    ]
    assert page.index("(noisy 10 dB) [control]") < page.index("(noisy 0 dB) [control]")
    assert "180 items of “set”," in page
    assert re.search(r"threshold: about \d\.\d+ dB", page)
    assert re.search(r"on the \d+ that have like items, out of its \d+ items", page)


def test_a_runs_own_page_says_how_to_get_the_audio(cli, monkeypatch):
    eartest.evaluate(Fixed(), limit=2, out="run")
    command = re.search(r"<code>eartest (.*?)</code>", Path("run/report.html").read_text())[1]
    monkeypatch.chdir("run")
    assert cli(*command.split())[0] == 0
    assert list(Path("report/audio").rglob("*.mp3"))
