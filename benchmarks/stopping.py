"""How soon a run with a goal stops, and how often it is wrong, on simulated 70% models."""

from statistics import median

import numpy as np

from eartest.runs.goals import Goal, Reference
from eartest.stats.betting import ConfidenceSequence

SIMULATIONS, ROUNDS, TASKS, BLOCK = 2000, 250, 9, 4
random = np.random.default_rng(0)
against = Reference("other", {})


def simulate(goal: Goal, theirs: float, simulations: int) -> None:
    items, findings, covered = [], [], 0
    for _ in range(simulations):
        accuracy, gain = ConfidenceSequence(lowest=0), ConfidenceSequence(lowest=-1)
        ours, other = (random.binomial(BLOCK, p, (ROUNDS, TASKS)) / BLOCK for p in (0.7, theirs))
        tasks = goal.watches(dict.fromkeys(map(str, range(TASKS)), ROUNDS * BLOCK)).values()
        for done in range(ROUNDS):
            for own, difference in zip(ours[done], ours[done] - other[done], strict=True):
                accuracy.add(own, own)
                gain.add(difference, difference)
            for task, total in zip(tasks, (ours[done] - other[done]) * BLOCK, strict=False):
                task.add(total, total, BLOCK)
            if finding := goal.finding(accuracy, gain, tasks):
                break
        items.append((done + 1) * TASKS * BLOCK)
        findings.append(finding)
        sequence, truth = (gain, 0.7 - theirs) if goal.reference else (accuracy, 0.7)
        low, high = sequence.interval()
        covered += low <= truth <= high
    shares = {str(f): f"{findings.count(f) / simulations:.1%}" for f in set(findings)}
    print(f"  median {median(items):,.0f} items; {shares}; coverage {covered / simulations:.1%}")


for difference in (0.1, 0.05, 0):
    print(f"Against a model that is {100 * difference:g} points worse:")
    simulate(Goal(reference=against), 0.7 - difference, SIMULATIONS)
print("A gate of five points, against an equal model:")
simulate(Goal(reference=against, max_drop=0.05), 0.7, SIMULATIONS // 20)
print("Until the interval is ten points wide:")
simulate(Goal(until_width=0.1), 0.7, SIMULATIONS // 4)
