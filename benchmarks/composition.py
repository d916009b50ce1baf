"""Whether a diagnosis names the true cause, and whether chains need what they ask for.

Name what to measure:

    planted    simulated models with one fault or none, at the default size of `diagnose`
    solvers    solvers of chains-1 that have the true account, but ignore order or skip a step
"""

import argparse
import sys
from collections import Counter
from pathlib import Path
from statistics import mean
from types import SimpleNamespace

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from planted import FAULTS, Planted, facts_behind, without_order, without_step

import eartest
from eartest.datasets.subsets import select
from eartest.runs.log import LoggedReply
from eartest.scoring import diagnosis
from eartest.scoring.outcomes import Outcomes
from eartest.scoring.readings import Reading
from eartest.workflows.diagnose import DEFAULT_LIMIT

SLIPS = 0.02


def scored(model, items, control):
    """As much of a score as a verdict rests on."""
    replies = [
        (row, item, LoggedReply(item_id=item.id, repeat=0, text=model.reply(item, control)))
        for row, item in enumerate(items)
    ]
    outcomes = Outcomes(items, 1, replies)
    overall = SimpleNamespace(coverage=1)
    return SimpleNamespace(outcomes=outcomes, reading=Reading(outcomes), overall=overall)


def causes_found(model, items, parts):
    """Overall, and then in each task. The runs are those that `diagnose` would make."""

    def findings():
        steps, plain = diagnosis._Steps(scores), scores[diagnosis.PLAIN]
        for rows in (np.arange(len(items)), *plain.outcomes.rows_by("task").values()):
            spans = {name: scores[name].reading.span(rows) for name in controls}
            yield steps.finding(rows, diagnosis.Finding("", [], {}, {}, spans)).causes

    controls = {diagnosis.PLAIN: None, "text-question": "text-question", "described": "described"}
    scores = {name: scored(model, items, control) for name, control in controls.items()}
    scores[diagnosis.PARTS] = scored(model, parts, None)
    found = list(findings())
    if any(diagnosis.SPEECH in causes for causes in found):
        scores[diagnosis.WRITTEN_PARTS] = scored(model, parts, "text-question")
        found = list(findings())
    return found


def planted(trials):
    """Every model slips in 2% of its replies, and leans to yes or no by a random amount."""
    dataset = eartest.open_dataset()
    every_part, items = (
        eartest.generate(parts_of=dataset),
        select(dataset.items, limit=DEFAULT_LIMIT),
    )
    facts, chosen = facts_behind(every_part), {item.id for item in items}
    parts = [part for part in every_part if not chosen.isdisjoint(part.part_of)]
    print(f"{len(items)} items, {len(parts):,} parts, {trials} trials a row")
    print("| Fault | It strikes | Named overall | Named overall or in a task | Another cause |")
    for fault, share in [(None, 0), *((fault, share) for share in (1, 0.5) for fault in FAULTS)]:
        tally = Counter()
        for seed in range(trials):
            yes_rate = np.random.default_rng(seed).uniform(0.2, 0.8)
            model = Planted(facts, fault, share=share, slips=SLIPS, yes_rate=yes_rate, seed=seed)
            found = causes_found(model, items, parts)
            named = {cause for causes in found for cause in causes}
            tally.update(overall=fault in found[0], any=fault in named, other=bool(named - {fault}))
        shares = " | ".join(f"{count / trials:.1%}" for count in tally.values())
        print(f"| {fault} | {share:.0%} | {shares} |", flush=True)


def solvers(_):
    chains = eartest.open_dataset("chains-1")
    for depth in (*"1234", None):
        items = [item for item in chains if depth in (None, *item.facets["depth"])]
        found = [f"no order {mean(without_order(chains, item) for item in items):.1%}"]
        for step in range(int(depth or 4)):
            having = [item for item in items if int(item.facets["depth"][0]) > step]
            found.append(
                f"no step {step + 1} {mean(without_step(chains, i, step) for i in having):.1%}"
            )
        print(f"Depth {depth or 'any'}, {len(items):,} items: {', '.join(found)}")


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (planted, solvers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--trials", type=int, default=200)
    arguments = parser.parse_args()
    measures[arguments.measure](arguments.trials)
