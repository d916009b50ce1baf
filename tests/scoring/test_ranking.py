import json
from itertools import combinations
from pathlib import Path

import pytest
from helpers import Fixed, right_with, stored_run
from hypothesis import given
from hypothesis import strategies as st

import eartest
from eartest.datasets.subsets import select
from eartest.stats.ranking import letters

ACCURACIES = {"step-1000": 0.5, "step-2000": 0.5, "step-10000": 0.9}


@pytest.fixture
def runs(small):
    return [
        stored_run(name, small, right_with(chance, seed), name=name)
        for seed, (name, chance) in enumerate(ACCURACIES.items(), 3)
    ]


@given(st.sets(st.sampled_from(list(combinations("uvwxyz", 2)))))
def test_two_runs_share_a_letter_just_when_they_are_not_told_apart(apart):
    groups = letters("uvwxyz", dict.fromkeys(apart, 0))
    assert all(groups.values())
    for one, other in combinations("uvwxyz", 2):
        assert set(groups[one]).isdisjoint(groups[other]) == ((one, other) in apart)


def test_runs_are_ranked_and_grouped_with_corrected_tests(runs, cli):
    printed = json.loads(cli("compare", *runs, "--json")[1])
    assert [run["groups"] for run in printed["runs"]] == ["a", "b", "b"]
    assert printed["runs"][0]["name"] == "step-10000"
    smallest = min((pair["contrast"] for pair in printed["pairs"]), key=lambda c: c["p_value"])
    assert smallest["p_adjusted"] / smallest["p_value"] == pytest.approx(3)
    assert "cannot be told apart" in cli("compare", *runs)[1]


def test_each_run_is_set_against_a_baseline(runs, small, cli):
    few = stored_run("few", small, right_with(0.9), items=select(small.items, limit=180))
    ranking = eartest.compare_many([*runs, few], baseline=runs[0])
    assert {(pair.first, pair.contrast.n) for pair in ranking.pairs} == {("step-1000", 180)}
    assert len(ranking.pairs) == 3
    assert cli("compare", *runs, "--baseline", runs[2], "--max-drop", 0.05)[0] == 3
    assert "needs --baseline" in cli("compare", *runs, "--max-drop", 0.05)[2]


def test_the_report_has_groups_the_best_in_bold_and_a_curve(runs):
    eartest.build_report(runs, "report", items=False)
    rows = [r for r in Path("report/tables/by_task.tex").read_text().splitlines() if "step-" in r]
    assert [row.count(r"\textbf") for row in rows[:3]] == [10, 0, 0]
    assert [row.split(" & ")[-1][0] for row in rows[:3]] == ["a", "b", "b"]
    assert rows[0].count(r"\scriptsize {[}") == 10
    steps = Path("report/tables/steps-step-N.csv").read_text().splitlines()
    assert [line.split(",")[0] for line in steps] == ["step", "1000", "2000", "10000"]
    assert Path("report/figures/curve-step-N.svg").read_text().count("<circle") == 3


def test_a_predictions_file_works_wherever_a_run_does(runs, small, cli, monkeypatch):
    eartest.write_predictions(runs[2], "theirs.json")
    assert eartest.compare(runs[2], "theirs.json").overall.difference == 0
    assert eartest.compare_many([*runs[:2], "theirs.json"]).runs[0].name == "theirs.json"
    page = eartest.build_report([runs[0], "theirs.json"], "report", items=False).read_text()
    assert "theirs.json is clearly the best" in page
    labels = ("--dataset", small.location)
    assert len(cli("responses", "theirs.json", *labels)[1].splitlines()) == 541
    assert cli("judge", "theirs.json", "--judge", "python:helpers:Fixed", *labels)[0] == 0
    served = []
    monkeypatch.setattr("eartest.study.serve._serve", lambda *arguments: served.append(arguments))
    assert (cli("review", "theirs.json", *labels)[0], len(served)) == (0, 1)
    stopped = eartest.evaluate(Fixed(), small, against="theirs.json").score
    assert stopped.conclusion.finding == "worse"
    assert "Name its dataset" in cli("compare", "theirs.json", "theirs.json")[2]


def test_a_report_ranks_as_compare_does_on_the_items_that_all_runs_have(small):
    sr = [item for item in small.items if item.task == "sr"]
    weak_in_sr = stored_run(
        "wide", small, lambda i, _: "yes" if i.task == "sr" else i.answer, name="a"
    )
    only_sr = stored_run("narrow", small, right_with(0.9), items=sr, name="b")
    page = eartest.build_report([weak_in_sr, only_sr], "report", items=False).read_text()
    rows = [row.split(",") for row in Path("report/tables/by_task.csv").read_text().splitlines()]
    groups = {
        place.name: place.groups for place in eartest.compare_many([weak_in_sr, only_sr]).runs
    }
    assert {row[0]: row[-1] for row in rows[1:]} == groups == {"b": "a", "a": "b"}
    assert "b is clearly the best on the 60 items that all the ranked runs have." in page


def test_steps_may_be_fractions_or_repeated_and_incomplete_ones_are_left_out(small):
    names = ["step-1.5k", "step-1500", "step-2.5k", "step-4k"]
    replies = [right_with(0.7)] * 3 + [lambda item, _: "yes" if item.task == "aa" else None]
    runs = [stored_run(n, small, reply, name=n) for n, reply in zip(names, replies, strict=True)]
    eartest.build_report(runs, "report", items=False)
    steps = Path("report/tables/steps-step-N.csv").read_text().splitlines()
    assert [line.split(",")[0] for line in steps] == ["step", "1500", "1500", "2500"]
    assert "1 incomplete left out" in Path("report/figures/curve-step-N.svg").read_text()


def test_an_incomplete_run_does_not_hide_anothers_regression(runs, small):
    partial = stored_run("partial", small, lambda item, _: "yes" if item.task == "aa" else None)
    assert eartest.compare_many([runs[0], partial], baseline=runs[2]).gate(0.02) == "regression"


def test_the_predictions_of_a_limited_run_are_whole_beside_such_a_run(small):
    run = stored_run("run", small, right_with(0.7), items=select(small.items, limit=36))
    eartest.write_predictions(run, "theirs.json")
    assert (
        "INCOMPLETE" not in eartest.build_report(["theirs.json", run], "r", items=False).read_text()
    )
