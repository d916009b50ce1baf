import json
from dataclasses import replace

import numpy as np
import pytest
from helpers import opposite, right_with, stored_run
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, ttest_1samp

import eartest
from eartest.datasets.subsets import select
from eartest.scoring.compare import Paired
from eartest.scoring.metrics import measure
from eartest.scoring.outcomes import RIGHT, WRONG, Outcomes
from eartest.stats.intervals import paired_difference
from eartest.stats.ranking import holm


def simulate(outcomes, random, accuracy, likeness):
    """With probability `likeness`, a whole family and its repeats share one fate."""
    shape, families = outcomes.grid.shape, outcomes.families.max() + 1
    shared = (random.random(families) < likeness)[outcomes.families, None]
    draws = np.where(shared, random.random(families)[outcomes.families, None], random.random(shape))
    outcomes.grid[:] = np.where(draws < accuracy, RIGHT, WRONG)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("items", "repeats", "accuracy", "likeness"),
    [(216, 1, 0.5, 0.6), (216, 5, 0.75, 0.9), (216, 1, 0.93, 0.5), (1000, 3, 0.6, 0.3)],
)
def test_intervals_hold_the_true_accuracy_95_times_in_100(full, items, repeats, accuracy, likeness):
    outcomes, random, inside = (
        Outcomes(select(full.items, limit=items), repeats, []),
        np.random.default_rng(1),
        [],
    )
    outcomes.facets = {}  # The general interval is slow, and is not under test.
    for _ in range(1500):
        simulate(outcomes, random, accuracy, likeness)
        low, high = measure(outcomes, np.arange(items)).ci95
        inside.append(low <= accuracy <= high)
    assert 0.93 <= np.mean(inside) <= 0.97


def test_intervals_allow_for_differences_between_listeners(full):
    outcomes, random, inside = (
        Outcomes(select(full.items, subset="human"), 6, [], people=True),
        np.random.default_rng(2),
        [],
    )
    outcomes.facets = {}
    for _ in range(1000):
        outcomes.grid[:] = np.where(random.random((216, 6)) < random.beta(24, 6, 6), RIGHT, WRONG)
        low, high = measure(outcomes, np.arange(216)).ci95
        inside.append(low <= 0.8 <= high)
    assert 0.92 <= np.mean(inside) <= 0.99


@pytest.mark.slow
def test_equal_models_raise_few_false_alarms(full):
    first, second = (Outcomes(select(full.items, limit=540), 1, []) for _ in range(2))
    random, overall, any_task = np.random.default_rng(3), [], []
    for turn in range(1000):
        simulate(first, random, 0.7, 0.6)
        simulate(second, random, 0.7, 0.6)
        paired = Paired(first, second)
        overall.append(paired.test(np.arange(540)).p_value < 0.05)
        if turn < 200:
            p_values = {task: paired.test(r).p_value for task, r in paired.rows_by_task().items()}
            any_task.append(min(holm(p_values).values()) < 0.05)
    assert 0.03 < np.mean(overall) < 0.065
    assert np.mean(any_task) < 0.065


def test_with_many_families_the_paired_test_approaches_a_t_test():
    sums = np.random.default_rng(0).integers(-2, 3, 4000).astype(float)
    ours, theirs = paired_difference(sums, np.full(4000, 2.0)), ttest_1samp(sums / 2, 0)
    assert ours.ci95 == pytest.approx(theirs.confidence_interval(), abs=2e-4)
    assert ours.p_value == pytest.approx(theirs.pvalue, abs=0.01)


def gain_bounds(gains, size=2.0):
    return paired_difference(np.array(gains, float), np.full(len(gains), size)).ci95


@given(st.lists(st.sampled_from([0, 0, 0, 0, -2, -1, 1, 2]), max_size=90), st.integers(-1, 2))
def test_one_more_wrong_reply_raises_neither_end_of_the_interval(others, gain):
    better, worse = gain_bounds([0, *others, gain]), gain_bounds([0, *others, gain - 1])
    assert worse[0] <= better[0] + 1e-9
    assert worse[1] <= better[1] + 1e-9


@pytest.mark.parametrize("families", [75, 150, 185, 230, 280, 400, 1000])
@pytest.mark.parametrize("items_a_loss", [1, 2])
def test_a_drop_at_the_margin_seldom_passes(families, items_a_loss):
    """The exact chance, where a family loses one or both of its items and none gains."""
    passing = [
        losses
        for losses in range(30)
        if gain_bounds([-items_a_loss] * losses + [0] * (families - losses))[0] >= -0.02
    ]
    assert binom.pmf(passing, families, 0.02 * 2 / items_a_loss).sum() < 0.027
    assert passing or families < 185


def test_one_more_wrong_reply_does_not_open_the_gate(small, cli):
    items = select(small.items, limit=180)
    stored_run("base", small, right_with(1), items=items)
    stored_run("worse", small, lambda item, _: "" if item is items[0] else item.answer, items=items)
    codes = [cli("compare", "base", other, "--max-drop", 0.02)[0] for other in ("base", "worse")]
    assert codes == [4, 4]


def test_holms_correction():
    assert holm({"a": 0.01, "b": 0.04, "c": 0.03}) == pytest.approx(
        {"a": 0.03, "c": 0.06, "b": 0.06}
    )


def test_the_gate_has_four_outcomes(small, cli):
    stored_run("base", small, right_with(0.8))
    stored_run("worse", small, right_with(0.55, seed=1))
    stored_run("noisy", small, right_with(0.79, seed=2))
    stored_run("partial", small, lambda item, _: item.answer if item.task == "aa" else None)
    codes = [
        cli("compare", "base", other, "--max-drop", 0.02)[0]
        for other in ("base", "partial", "worse", "noisy")
    ]
    assert codes == [0, 1, 3, 4]
    overall = json.loads(cli("compare", "base", "worse", "--json")[1])["overall"]
    assert overall["ci95"][0] < overall["second"] - overall["first"] < overall["ci95"][1] < 0
    assert 0.05 < overall["detectable"] < 0.1


def test_a_few_equal_items_do_not_pass_the_gate(small):
    stored_run("run", small, right_with(0.8), items=small.items[:18])
    assert eartest.compare("run", "run").gate(0.02) == "inconclusive"


def test_a_subset_is_compared_and_other_mismatches_are_refused(small, full):
    stored_run("whole", small, right_with(1))
    stored_run("part", small, right_with(0), items=small.items[100:160][::-1])
    comparison = eartest.compare("whole", "part")
    assert (comparison.overall.n, comparison.overall.difference) == (60, -1)
    assert "subset" in comparison.notes[0]
    relabelled = [replace(item, answer=opposite(item.answer)) for item in small.items[:120]]
    for items, problem in (
        (small.items[:90], "no item in common"),
        (full.items[:10], "no item in common"),
        (relabelled, "another question or label"),
    ):
        with pytest.raises(eartest.EartestError, match=problem):
            eartest.compare("part", stored_run("other", small, right_with(1), items=items))


def test_people_and_a_limited_run_are_compared_on_the_items_of_both(small, cli):
    heard, asked = small.items[:120], select(small.items, limit=216)
    study("people", small, heard, 2, right_with(0.9))
    stored_run("model", small, right_with(0.6), items=asked)
    stored_run("third", small, right_with(0.6), items=small.items[60:])
    both = {item.id for item in heard} & {item.id for item in asked}
    code, printed, _ = cli("compare", "people", "model")
    assert (code, f"Only the {len(both)} items that both" in printed) == (0, True)
    ranking = eartest.compare_many(["people", "model", "third"])
    assert {run.n for run in ranking.runs} == {len(both & {i.id for i in small.items[60:]})}


def test_runs_on_a_train_split_are_marked_in_comparisons(small, cli):
    train = eartest.generate("train", per_task=8, only=["sr_7"], split="train")
    runs = [stored_run(name, train, right_with(0.8), name=name) for name in "abc"]
    for names in (runs[:2], runs):
        printed = json.loads(cli("compare", *names, "--json")[1])
        assert printed["on_train_split"] == list(map(str, names))
        assert printed["notes"][0].startswith("Warning: a, b")
    tested = stored_run("tested", small, right_with(1), items=small.items[:8])
    assert eartest.compare(tested, tested).on_train_split == []


def study(folder, dataset, items, listeners, reply):
    names = [f"listener {number}" for number in range(listeners)]
    return stored_run(folder, dataset, reply, items=items, repeats=listeners, listeners=names)


def test_listeners_have_one_accuracy_and_no_impossible_detectable_difference(small):
    items = select(small.items, limit=36)

    def reply(item, listener):
        """The second listener hears only a few items, and misses them."""
        if listener == 0:
            return item.answer
        return opposite(item.answer) if item in items[:9] else None

    study("people", small, items, 2, reply)
    stored_run("model", small, right_with(0.5), items=items)
    comparison, score = eartest.compare("people", "model"), eartest.score("people")
    assert comparison.overall.first == score.overall.accuracy == 36 / 45
    assert comparison.overall.difference == pytest.approx(comparison.overall.second - 36 / 45)
    for code, contrast in comparison.tasks.items():
        assert contrast.first == score.tasks[code].accuracy
    assert all(c.detectable is None or c.detectable <= 1 for c in comparison.tasks.values())
    assert comparison.overall.detectable is None


@pytest.mark.slow
def test_sixty_listeners_are_summarised_unless_details_are_asked_for(small, cli):
    study("people", small, select(small.items, limit=36), 60, right_with(0.9))
    summary, details = cli("score", "people")[1], cli("score", "people", "--details")[1]
    assert len(summary.splitlines()) < 70
    assert ("median missed" in summary, "listener 59" in summary) == (True, False)
    assert "listener 59" in details
