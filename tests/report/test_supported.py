"""A finding is stated only if the same items, read the same way, support it."""

import csv
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import opposite, right_with, stored_run

import eartest
from eartest.datasets.subsets import select
from eartest.dials import DIALS
from eartest.display.tables import number, percent
from eartest.report.findings import diagnosis_tables
from eartest.report.sentences import about_leader, about_run
from eartest.report.standings import standings_of
from eartest.scoring.curves import curve_of, curve_sentence
from eartest.scoring.diagnosis import CANNOT_TELL, NO_FAILURE, REASONING, diagnose_scores
from eartest.scoring.verdicts import RaterManifest, register

IMPLIED = "That is a dog."
STEPS = {"plain": None, "text-question": "text-question", "described": "described"}


def implying(share, seed=0):
    random = np.random.default_rng(seed)
    return lambda item, _: IMPLIED if random.random() < share else item.answer


def rule(folder, name, correct=True):
    run = eartest.open_run(folder)
    verdict = {"repeat": 0, "relevant": True, "correct": correct, "kind": None}
    lines = (json.dumps({"id": item.id, **verdict}) + "\n" for item in run.items)
    register(run, RaterManifest(name, "judge", {})).log.write_text("".join(lines))


def said(score):
    return " ".join(statement.text for statement in about_run(score, items=True))


def leader(scores):
    return next(about_leader(standings_of(scores))).text


def rows_of(name):
    with Path(f"report/tables/{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def everything_in(folder):
    return "".join(path.read_text() for path in Path(folder).rglob("*") if path.is_file())


def own_set(answers, template=lambda n: "own_0", **more):
    Path("own").mkdir()
    records = [
        {"instance_id": f"own_{n}", "template_id": template(n), "question": "So?", "answer": answer}
        | {key: value(n) for key, value in more.items()}
        for n, answer in enumerate(answers)
    ]
    Path("own/metadata.json").write_text(json.dumps(records))
    return eartest.open_dataset("own")


@pytest.fixture(scope="module")
def items(small):
    return select(small.items, tasks=["sr", "aa"])


@pytest.mark.slow
def test_a_faultless_model_that_implies_its_answers_is_not_blamed(small, items):
    for seed, (name, control) in enumerate(STEPS.items()):
        condition = eartest.Condition("descriptive", control=control)
        stored_run(name, small, implying(0.3, seed), items=items, condition=condition)

    def diagnosis():
        return diagnose_scores({name: eartest.score(name) for name in STEPS}, [])

    unjudged = diagnosis()
    assert {f.verdict for f in (unjudged.overall, *unjudged.tasks.values())} == {CANNOT_TELL}
    assert re.match(r"0 to [23]\d \[", diagnosis_tables(unjudged)[1].rows[-1][3])
    for name in STEPS:
        rule(name, "one")
        rule(name, "other")
    assert diagnosis().overall.verdict == NO_FAILURE
    assert "judges' rulings, its accuracy is 100.0%" in said(eartest.score("plain"))
    rule("plain", "dissenter", correct=False)
    assert diagnosis().overall.verdict == CANNOT_TELL


def test_judges_can_show_a_cause_that_the_reader_cannot(small, items):
    for name, control in STEPS.items():
        condition = eartest.Condition(control=control)
        rule(stored_run(name, small, implying(1), items=items, condition=condition), "j", False)
    scores = {name: eartest.score(name) for name in STEPS}
    assert diagnose_scores(scores, []).overall.verdict == REASONING


def test_unread_replies_are_neither_worse_than_guessing_nor_a_weak_spot(small, items):
    silent = eartest.score(stored_run("silent", small, implying(0.9), items=items))
    assert "to 100.0%), which cannot be told from guessing" in said(silent)

    def on_women(reply):
        return lambda i, _: reply(i) if "woman" in i.facets.get("gender", ()) else i.answer

    assert not eartest.score(stored_run("a", small, on_women(lambda _: IMPLIED))).weak_spots
    assert eartest.score(stored_run("b", small, on_women(lambda i: opposite(i.answer)))).weak_spots


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_whatever_the_unread_replies_meant_a_stated_finding_holds(seed):
    random = np.random.default_rng(seed)
    dataset = own_set(["yes", "no"] * 100)
    chances = np.sort(random.choice([0.1, 0.5, 0.8, 0.97, 1], 3))
    unread = random.random((3, 200)) < random.choice([0.02, 0.1, 0.4], (3, 1))
    right = random.random((3, 200)) < chances[:, None]

    def findings(folder, meant):
        scores = []
        for n in range(3):
            texts = {
                item.id: IMPLIED
                if meant is None and is_unread
                else (
                    item.answer if (meant[n] if is_unread else is_right) else opposite(item.answer)
                )
                for item, is_unread, is_right in zip(
                    dataset.items, unread[n], right[n], strict=True
                )
            }
            reply = lambda item, _: texts[item.id]  # noqa: B023, E731
            scores.append(eartest.score(stored_run(f"{folder}{n}", dataset, reply, name=f"m{n}")))
        curve = curve_of("m", DIALS["reverb"], dict(zip((3, 2, 1), scores, strict=True)))
        return scores, diagnose_scores(dict(zip(STEPS, scores, strict=True)), []).overall, curve

    scores, diagnosis, curve = findings("stated", None)
    for case, meant in enumerate([(0, 0, 0), (1, 1, 1), (1, 0, 1), (0, 1, 0), (1, 1, 0)]):
        true_scores, true_diagnosis, true_curve = findings(f"true{case}-", meant)
        for stated, true in zip(scores, true_scores, strict=True):
            assert stated.span().least <= true.overall.accuracy <= stated.span().most
            for claim in ("beats guessing", "worse than guessing"):
                assert claim not in said(stated) or claim in said(true)
        if "clearly" in leader(scores):
            assert leader(scores).startswith(leader(true_scores))
        assert set(diagnosis.causes) <= set(true_diagnosis.causes) or true_diagnosis.void_because
        for cause, loss in true_diagnosis.losses.items():
            stated = diagnosis.losses[cause]
            assert stated.size - 1e-9 <= loss.size <= stated.at_most + 1e-9
        if curve.verdict != "unclear":
            assert true_curve.verdict in (curve.verdict, "uneven")
        if curve.verdict == true_curve.verdict == "falls":
            earliest, latest = curve.threshold_range
            assert earliest - 1e-9 <= true_curve.threshold <= latest + 1e-9


def test_a_curve_does_not_fall_because_replies_become_harder_to_read(small, items):
    scores = {
        setting: eartest.score(stored_run(f"{setting}", small, implying(share), items=items))
        for setting, share in {3: 0, 1: 0.7}.items()
    }
    curve = curve_of("m", DIALS["pitch"], scores)
    assert (curve.verdict, curve.threshold) == ("unclear", None)
    assert "may or may not fall" in curve_sentence(curve)


def test_order_bold_and_figures_come_from_the_shared_items(small):
    sr = select(small.items, tasks=["sr"])
    wide = stored_run("a", small, lambda i, _: "yes" if i.task == "sr" else i.answer, name="a")
    narrow = stored_run("b", small, right_with(0.88), items=sr, name="b")
    page = eartest.build_report([wide, narrow], "report", items=False).read_text()
    assert "b is clearly the best on the 60 items" in page
    shown = [(row["run"], row["n"], row["group"]) for row in rows_of("leaderboard")]
    assert shown == [("b", "60", "a"), ("a", "60", "b")]
    for name, bold in {"leaderboard": [1, 0], "by_task": [2, 0]}.items():
        lines = Path(f"report/tables/{name}.md").read_text().splitlines()[4:6]
        assert [line.count("**") // 2 for line in lines] == bold
    assert "50.0%" in Path("report/figures/leaderboard.svg").read_text()


def test_one_model_is_never_the_best(small, items):
    runs = [
        stored_run(mode, small, right_with(chance), items=items, condition=eartest.Condition(mode))
        for mode, chance in {"yesno": 1, "descriptive": 0.5}.items()
    ]
    for some in (runs, runs[:1]):
        assert "the best" not in eartest.build_report(some, "report", items=False).read_text()


def test_figures_and_words_use_the_guess_that_the_labels_allow():
    dataset = own_set(["yes"] * 178 + ["no"] * 22)
    run = stored_run("run", dataset, lambda *_: "Yes")
    page = eartest.build_report([run], "report", items=False).read_text()
    assert "cannot be told from guessing (89%)" in page
    assert "understate" not in page
    for name in ("leaderboard", "relevance"):
        assert "guessing (89%)" in Path(f"report/figures/{name}.svg").read_text()
    assert 'fill-opacity="0"' in Path("report/figures/heat_map.svg").read_text()
    curve = curve_of("m", DIALS["reverb"], dict.fromkeys((1, 2), eartest.score(run)))
    assert (curve.verdict, curve.criterion) == ("never reaches", pytest.approx(0.945))


def test_a_train_split_is_marked_wherever_its_score_appears(cli):
    train = eartest.generate(split="train", per_task=8, tasks=["sr"])
    score = eartest.evaluate(lambda _: "Yes", train, in_memory=True, name="m").score
    assert all("m (train split)" in text for text in (str(score), score._repr_html_()))
    assert score.to_json()["on_train_split"]
    assert score.to_flat_dict()["on_train_split"]
    assert "m (train split)" in str(replace(score, run=None))
    assert "train split" in str(curve_of("m", DIALS["reverb"], {1: score, 2: score}))
    assert "train split" in " ".join(diagnose_scores({"plain": score}, []).notes)
    eartest.build_report([score.run], "report", items=False)
    for path in Path("report").glob("*/*"):
        assert "train split" in path.read_text(), path
    assert "m (train split)" in cli("score", score.run.save("saved").folder)[1]


def test_no_items_names_no_facet_value_and_gives_no_label_away():
    # own_1 has one item, own_2 has one label, and own_3 would give both away by subtraction.
    templates = ["own_0"] * 200 + ["own_1"] + ["own_2"] * 12 + ["own_3"] * 8 + ["lone_0"]
    answers = ["yes", "no"] * 100 + ["yes"] * 13 + ["yes", "no"] * 4 + ["no"]
    templates += ["big_0"] * 20
    dataset = own_set(
        answers + ["yes", "no"] * 10,
        templates.__getitem__,
        facets=lambda n: {"patient": "A. Name" if n < 60 else f"B. Name {n % 3}"},
    )
    run = stored_run(
        "run",
        dataset,
        lambda i, _: opposite(i.answer) if "A. Name" in i.facets["patient"] else i.answer,
    )
    assert eartest.score(run).weak_spots
    eartest.build_report([run], "report", items=False)
    assert not re.findall(r"\. Name|own.?_[123]|lone.?_0|No weak spot", everything_in("report"))
    assert [row["template"] for row in rows_of("templates-model")] == ["own_0"]
    assert [row["task"] for row in rows_of("tasks-model")] == ["own", "overall"]
    one = stored_run("one", dataset, right_with(1), items=dataset.items[:1])
    with pytest.raises(eartest.EartestError, match="have one label"):
        eartest.build_report([one], "report", items=False)


def test_amounts_read_well():
    assert [str(percent(-0.0001, "+")), str(number(-0.001, ".2f"))] == ["+0.0%", "0.00"]
    pitch = DIALS["pitch"]
    assert (pitch.shown(1), pitch.shown(2), pitch.read("1 semitone")) == (
        "1 semitone",
        "2 semitones",
        1,
    )
