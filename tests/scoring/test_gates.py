import json

import numpy as np
import pytest
from helpers import opposite, stored_run
from simulated import Simulation

import eartest
from eartest.datasets.subsets import select
from eartest.runs.goals import Goal, Reference, UntilKnown
from eartest.runs.log import LoggedReply
from eartest.scoring.compare import Paired


@pytest.fixture(scope="module")
def items(full):
    return select(full.items, limit=1440)


def replies(items, seed, usual, **by_task):
    luck = np.random.default_rng(seed).random(len(items))
    return {
        item.id: item.answer if draw < by_task.get(item.task, usual) else opposite(item.answer)
        for item, draw in zip(items, luck, strict=True)
    }


@pytest.mark.slow
def test_a_certain_drop_in_one_task_fails_the_gate_and_is_named(full, items, cli):
    for seed, (name, aa) in enumerate({"old": 0.98, "new": 0.76, "same": 0.98}.items()):
        texts = replies(items, seed, 0.98, aa=aa)
        stored_run(name, full, lambda item, _, texts=texts: texts[item.id], items=items, name=name)
    assert eartest.compare("old", "new").overall.ci95[0] > -0.05
    code, printed, _ = cli("compare", "old", "new", "--max-drop", 0.05)
    assert (code, printed.strip().endswith("regression in aa")) == (3, True)
    many = ("compare", "new", "same", "--baseline", "old", "--max-drop", 0.05)
    code, printed, _ = cli(*many, "--json")
    assert (code, json.loads(printed)["fallen_tasks"]) == (3, {"new": ["aa"]})
    assert "regression of new in aa" in cli(*many)[1]
    assert eartest.compare("old", "same").gate(0.05) == "pass"


@pytest.mark.parametrize(
    ("before", "after", "aa", "finding"),
    [
        (0.98, 0.98, 0.76, "regression"),
        (0.6, 0.95, 0.7, "regression"),  # The overall gain is clear within a few rounds.
        (0.98, 0.98, 0.98, "pass"),
    ],
)
def test_a_run_does_not_pass_while_a_task_may_yet_fail(items, before, after, aa, finding):
    for seed in range(3):
        old, new = replies(items, seed, before, aa=0.98), replies(items, seed + 9, after, aa=aa)
        goal = Goal(None, Reference("old", {i.id: old[i.id] == i.answer for i in items}), 0.05)
        logged = [LoggedReply(item_id=key, repeat=0, text=text) for key, text in new.items()]
        rule = UntilKnown(goal, items, 1, logged)
        assert (rule.finding, rule.fallen_tasks()) == (finding, ["aa"] * (finding != "pass"))
        assert finding != "pass" or len(rule.counted_items()) < len(items)


@pytest.mark.slow
def test_a_drop_at_the_margin_in_every_task_seldom_fails_any_of_several_candidates(items):
    simulation, alarms = Simulation(items), 0
    for _ in range(60):
        baseline = simulation.outcomes(0.8)
        gates = [Paired(baseline, simulation.outcomes(0.75)).gate(0.05, 3) for _ in range(3)]
        alarms += "regression" in gates
    assert alarms <= 4
