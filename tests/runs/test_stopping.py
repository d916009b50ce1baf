import json
import random
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import Able, Coin, Fixed, official_layout, read_lines, right_with, stored_run

import eartest
from eartest.datasets.subsets import select
from eartest.runs.goals import Goal, Reference, UntilKnown
from eartest.runs.log import LoggedReply
from eartest.runs.rounds import blocks_of, in_rounds, items_of
from eartest.stats.betting import ConfidenceSequence


def test_rounds_are_even_over_tasks_and_keep_families_whole(full):
    rounds = in_rounds(full.items)
    assert sorted(i.id for i in items_of(rounds)) == sorted(i.id for i in full.items)
    assert {tuple(Counter(i.task for i in items_of([r])).values()) for r in rounds} == {(4,) * 9}
    homes = {(i.family, id(block)) for blocks in rounds for block in blocks for i in block}
    assert len(homes) == len({item.family for item in full.items})
    assert in_rounds(full.items[::-1]) == rounds
    found_again = {tuple(i.id for i in block) for block in blocks_of(items_of(rounds[:7]))}
    assert found_again == {tuple(i.id for i in block) for r in rounds[:7] for block in r}


def test_items_without_twins_come_in_balanced_blocks():
    rounds = in_rounds(eartest.open_dataset(official_layout(Path("art"), per_answer=20)).items)
    assert {sum(i.answer == "yes" for i in block) for r in rounds for block in r} == {2}


def test_equal_models_are_seldom_called_different_however_often_one_looks():
    generator, called = np.random.default_rng(0), 0
    for _ in range(150):
        gain = ConfidenceSequence(lowest=-1)
        for values in np.subtract(*generator.binomial(4, 0.7, (2, 60, 9))) / 4:
            for value in values:
                gain.add(value, value)
            if gain.is_above(0) or gain.is_below(0):
                called += 1
                break
    assert called <= 7


def test_the_order_of_replies_changes_nothing(full):
    ours, theirs = right_with(0.8, seed=1), right_with(0.7, seed=2)
    goal = Goal(reference=Reference("b", {i.id: theirs(i, 0) == i.answer for i in full.items}))
    replies = [LoggedReply(item_id=item.id, repeat=0, text=ours(item, 0)) for item in full.items]
    endings = set()
    for seed in range(3):
        random.Random(seed).shuffle(replies)
        rule = UntilKnown(goal, full.items, 1, ())
        for reply in replies:
            rule.observe([reply])
        endings.add((rule.conclusion(), len(rule.counted_items())))
    [(conclusion, items)] = endings
    assert (conclusion.finding, items < 1500) == ("better", True)


@pytest.mark.slow
def test_a_run_stops_is_complete_keeps_its_interval_and_resumes(small):
    def run(width):
        return eartest.evaluate(Coin(), small, out="run", until_width=width, paper=True)

    first = eartest.evaluate(Coin(), small, out="run", until_width=0.3)
    score = eartest.score("run")
    assert (score.complete, first.stopped, score.conclusion.finding) == (True, None, "narrow")
    assert (score.overall.n < 250, 0.2 < np.ptp(score.overall.ci95) <= 0.3) == (True, True)
    assert "It stopped after" in Path("run/report.html").read_text()
    with pytest.warns(UserWarning, match="Nothing was asked"):
        assert (
            eartest.evaluate(Coin(), small, out="run", until_width=0.3).score.overall
            == score.overall
        )
    assert eartest.dry_run(Coin(), small, out="run", until_width=0.3).replies == 0
    narrower = eartest.evaluate(Coin(), small, out="run", until_width=0.22)
    assert narrower.reused >= score.overall.n < narrower.score.overall.n
    assert "the run could stop early" in run(0.5).score.paper.deviations


@pytest.mark.parametrize(
    ("theirs", "drop", "code"), [(1, 0.02, 3), (0.1, 0, 0), (0.5, 0, 4), (0.5, 0.3, 0)]
)
def test_a_gate_exits_as_compare_does(small, cli, theirs, drop, code):
    stored_run("old", small, right_with(theirs), items=select(small.items, limit=216))
    model = ("python:helpers:Fixed", "--out", "new", "--json")
    status, printed, _ = cli("run", *model, "--against", "old", "--max-drop", drop)
    conclusion = json.loads(printed)["conclusion"]
    compared = cli("compare", "old", "new", "--max-drop", drop, "--json")
    assert (status, compared[0]) == (code, code)
    assert json.loads(compared[1])["overall"]["ci95"] == pytest.approx(conclusion["ci95"], abs=1e-6)
    assert (len(read_lines("new/replies.jsonl")) < 216) == (code != 4)


def test_a_run_that_fails_the_gate_in_one_task_names_it(small, cli):
    stored_run("old", small, lambda item, _: item.answer if item.task == "aa" else "yes")
    gate = ("--against", "old", "--max-drop", 0.1, "--out", "new")
    code, _, said = cli("run", "python:helpers:Fixed", *gate)
    assert (code, "regression in aa" in said) == (3, True)
    assert any("below model in aa" in note for note in eartest.score("new").notes)
    assert eartest.compare("old", "new").fallen_tasks(0.1) == ["aa"]


def test_parquet_is_asked_in_balanced_rounds(small):
    eartest.export(small, "parquet", format="parquet", limit=108)
    stored_run("old", small, right_with(0))
    items = eartest.evaluate(Fixed(), "parquet", against="old").score.outcomes.items
    assert len(items) < 108
    assert len(set(Counter((item.task, item.answer) for item in items).values())) == 1


def test_a_failed_item_counts_both_ways_and_is_asked_again(small):
    class Flaky(Able):
        def answer(self, request):
            self.calls = getattr(self, "calls", 0) + 1
            if self.calls == 3:
                raise eartest.RequestError("Not this one.")
            return super().answer(request)

    stored_run("old", small, right_with(0.4))
    model = Flaky(small, items_of(in_rounds(small.items)[:4]), None)
    first = eartest.evaluate(model, small, against="old", out="new")
    assert (first.score.complete, first.score.conclusion.finding) == (False, "better")
    assert first.asked < 150
    assert eartest.evaluate(model, small, against="old", out="new").score.complete


def test_mistakes_are_named(small, cli):
    stored_run("partial", small, lambda item, _: None if item.task == "aa" else "yes")
    shutil.copytree("partial", "itself")
    for flags, cause in {
        ("--until-width", 5): "write 0.05",
        ("--max-drop", 0.1): "only with --against",
        ("--against", "partial", "--max-drop", 0): "Finish it",
        ("--against", "itself", "--out", "itself"): "holds the run to set it against",
    }.items():
        code, _, error = cli("run", "python:helpers:Fixed", *flags)
        assert (code, cause in error) == (2, True), error


def test_a_dry_run_prices_what_is_left_and_says_what_it_assumed(small, cli):
    run = ("run", "python:helpers:Fixed", "--dataset", small.location, "--price-input", 1e5)
    assert "No token counts are stored" in cli(*run, "--dry-run")[1]
    cli(*run, "--limit", 2)
    printed = cli(*run, "--limit", 10, "--dry-run")[1]
    assert "at a cost of about 10." in printed
    assert "mean of 2 stored replies: 10 input tokens" in printed


def test_a_stopped_run_compares_with_a_limited_one_on_the_items_of_both(small):
    stopped = eartest.evaluate(Coin(), small, until_width=0.4)
    limited = stored_run("limited", small, right_with(1), items=select(small.items, limit=270))
    comparison = eartest.compare(stopped.folder, limited)
    assert 0 < comparison.overall.n < stopped.score.overall.n
    assert any("items that both runs have" in note for note in comparison.notes)


def test_a_reference_on_other_audio_is_named_as_such():
    subtle, plain = (
        eartest.generate(f"pitch-{size}", per_task=40, only=["atd_0"], dials={"pitch": size})
        for size in (1, 12)
    )
    score = eartest.evaluate(Coin(), plain, against=stored_run("old", subtle, right_with(1))).score
    assert "on another dataset" in score.conclusion.against
