"""Coverage and false alarms of every interval, test and gate, on simulated models.

    inference.py [DRAWS [STUDY ...]]

`inference.py time` times `score --by` instead.
"""

import sys
import tempfile
from collections import defaultdict
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from common import BIN, measure
from scipy.special import expit, ndtr

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from helpers import opposite, right_with, stored_run
from simulated import Simulation

import eartest
from eartest.datasets.subsets import select
from eartest.runs.goals import Goal, Reference, UntilKnown
from eartest.runs.log import LoggedReply
from eartest.scoring import diagnosis, metrics
from eartest.scoring.compare import Paired
from eartest.scoring.outcomes import RIGHT, WRONG, Outcomes
from eartest.scoring.readings import Reading
from eartest.scoring.reversals import stability
from eartest.scoring.weak_spots import weak_spots
from eartest.stats.intervals import share_interval
from eartest.stats.ranking import holm, letters

COVERS, ALARM, PASSES, POWER = "at least 95%", "at most 5%", "at most 2.5%", "high"
dataset = eartest.open_dataset()


def simulated(items, seed):
    return Simulation(select(dataset.items, limit=items), seed)


def holds(interval, truth):
    return interval[0] <= truth <= interval[1]


def accuracy(draws):
    random = np.random.default_rng(1)
    for name, families, chances in (
        ("70%, 100 pairs", 100, [0.09, 0.42, 0.49]),
        ("95%, 12 pairs", 12, [0.02, 0.06, 0.92]),
        ("twins nearly always alike, 20 pairs", 20, [0, 0.94, 0.06]),
    ):
        for _ in range(5 * draws):
            hits = random.choice(3, families, p=chances)
            interval = share_interval(hits, np.full(families, 2), np.arange(families))
            yield f"Accuracy: {name}", COVERS, holds(interval, np.dot(chances, [0, 0.5, 1]))


def probabilities(draws):
    """A signal of strength 1.3 in noise, of which twins share half."""
    random = np.random.default_rng(2)
    for size in (216, 8):
        outcomes = Outcomes(select(dataset.items, limit=size, tasks=["sr"]), 1, [])
        outcomes.facets, families, labels = {}, outcomes.families, outcomes.labels
        for _ in range(3 * draws):
            noise = random.normal(size=size) + random.normal(size=size)[families]
            signal = np.where(labels, 0.65, -0.65) + noise / np.sqrt(2)
            outcomes.p_yes[:, 0] = expit(signal)
            outcomes.grid[:, 0] = np.where((signal > 0.3) == labels, RIGHT, WRONG)
            outcomes.strict = outcomes.grid == RIGHT
            found = metrics.measure(outcomes, np.arange(size))
            yield f"AUC: {size} items", COVERS, holds(found.auc_ci95, ndtr(1.3 / np.sqrt(2)))
            yield f"Twin ranking: {size} items", COVERS, holds(found.twin_ranking_ci95, ndtr(1.3))
            yield f"d′: {size} items", COVERS, holds(found.d_prime_ci95, 1.3)


def listeners(draws):
    model = simulated(216, seed=3)
    random, rows = model.random, np.arange(216)
    people = Outcomes(model.items, 6, [], people=True)
    people.facets = {}
    for _ in range(3 * draws):
        people.grid[:] = np.where(random.random((216, 6)) < random.beta(12, 3, 6), RIGHT, WRONG)
        people.strict = people.grid == RIGHT
        yield "Accuracy of six listeners", COVERS, holds(metrics.measure(people, rows).ci95, 0.8)
        test = Paired(people, model.outcomes(0.8)).test(rows)
        yield "Listeners differ from an equal model", ALARM, test.p_value < 0.05


def differences(draws):
    simulation, rows = simulated(540, seed=4), np.arange(540)
    for _ in range(2 * draws):
        runs = {name: simulation.outcomes(0.7, twins_agree=0.5) for name in "abc"}
        pairs = {(a, b): Paired(runs[a], runs[b]) for a, b in combinations(runs, 2)}
        p_values = {pair: paired.test(rows).p_value for pair, paired in pairs.items()}
        paired = pairs["a", "b"]
        by_task = {task: paired.test(own).p_value for task, own in paired.rows_by_task().items()}
        better = Paired(runs["a"], simulation.outcomes(0.8, twins_agree=0.5)).test(rows)
        yield "A difference of ten points", COVERS, holds(better.ci95, 0.1)
        yield "Equal models differ", ALARM, p_values["a", "b"] < 0.05
        yield "Equal models differ in some task", ALARM, min(holm(by_task).values()) < 0.05
        groups = set(letters(list(runs), p_values).values())
        yield "Three equal models get other letters", ALARM, len(groups) > 1


def general(draws):
    """Every sound, scene and voice shifts a model's skill, by a deviation of 0.5 logit."""
    simulation, everything = Simulation(dataset.items, seed=5), np.arange(len(dataset))
    tasks = list(simulation.task_rows.values())
    for draw in range(draws):
        logits = simulation.skill_by_template(mean=1, sd=0.5)
        truth = simulation.on_new_sources(logits)
        one, other = (simulation.outcomes(simulation.with_sources(logits)) for _ in range(2))
        paired = Paired(one, other)
        for name, rows in {"overall": everything, "a task": tasks[draw % len(tasks)]}.items():
            for outcomes in (one, other):
                interval = metrics.measure(outcomes, rows).ci95_general
                yield f"General accuracy: {name}", COVERS, holds(interval, truth[rows].mean())
            differ = paired.general_test(rows).p_value < 0.05
            yield f"Equal models differ in general: {name}", ALARM, differ


def with_aa_fallen(simulation):
    chances = np.full(len(simulation.items), 0.98)
    chances[simulation.task_rows["aa"]] = 0.76
    return chances


def gates(draws):
    """At a margin of five points, which every task of the candidates has lost exactly."""
    simulation = simulated(1440, seed=6)
    for _ in range(2 * draws):
        baseline = simulation.outcomes(0.8)
        three = [Paired(baseline, simulation.outcomes(0.75)) for _ in range(3)]
        gate = three[0].gate(0.05)
        yield "Gate: a false regression", ALARM, gate == "regression"
        yield "Gate: a false pass", PASSES, gate == "pass"
        alarm = any(paired.gate(0.05, candidates=3) == "regression" for paired in three)
        yield "Gate: a false regression among three candidates", ALARM, alarm
    for _ in range(draws // 2):
        paired = Paired(simulation.outcomes(0.98), simulation.outcomes(with_aa_fallen(simulation)))
        yield "Gate: names aa, down from 98% to 76%", POWER, paired.fallen_tasks(0.05) == ["aa"]


def stopping(draws):
    simulation = simulated(1440, seed=7)
    items, random = simulation.items, simulation.random
    logged = [
        [LoggedReply(item_id=i.id, repeat=0, text=text) for text in (opposite(i.answer), i.answer)]
        for i in items
    ]

    def run(ours, theirs=None, **goal):
        right, before = (random.random(len(items)) < chance for chance in (ours, theirs or 0))
        accuracies = dict(zip((item.id for item in items), before.tolist(), strict=True))
        reference = Reference("other", accuracies) if theirs else None
        replies = [both[is_right] for both, is_right in zip(logged, right.tolist(), strict=True)]
        return UntilKnown(Goal(reference=reference, **goal), items, 1, replies), right

    for _ in range(draws):
        rule, _ = run(0.75, 0.8, max_drop=0.05)
        yield "Sequential gate: a false regression", ALARM, rule.finding == "regression"
        yield "Sequential gate: a false pass", PASSES, rule.finding == "pass"
        yield "Sequential difference", COVERS, holds(rule.conclusion().ci95, -0.05)
        yield "Sequential: equal models differ", ALARM, run(0.7, 0.7)[0].finding != "undecided"
        rule, right = run(0.7, 0.55)
        counted = {item.id for item in rule.counted_items()}
        rows = [row for row, item in enumerate(items) if item.id in counted]
        stopped = simulation.outcomes(right).only(rows)
        stopped.facets = {}
        overall = metrics.measure(stopped, np.arange(len(rows)))
        interval = metrics.allowing_for_the_stop(overall, stopped).ci95
        yield "Sequential accuracy", COVERS, holds(interval, 0.7)
        interval = metrics.measure(stopped, stopped.rows_by("task")["sr"]).ci95
        yield "A task's accuracy after a stop", COVERS, holds(interval, 0.7)
    for _ in range(draws // 2):
        rule, _ = run(with_aa_fallen(simulation), 0.98, max_drop=0.05)
        yield "Sequential gate: names aa", POWER, rule.fallen_tasks() == ["aa"]


def thresholds(draws):
    """Accuracy falls smoothly through 75% somewhere among seven settings.

    A curve bounds its threshold by the last setting clearly above and the first clearly below.
    """
    random, tries, families = np.random.default_rng(8), np.full(50, 2), np.arange(50)
    for _ in range(2 * draws):
        truth, width = random.uniform(2, 4), random.choice([0.5, 2])
        above, below = [-np.inf], [np.inf]
        for setting in range(7):
            hits = random.binomial(tries, 0.5 + expit((truth - setting) / width) / 2)
            low, high = share_interval(hits, tries, families)
            above += [setting] * (low > 0.75)
            below += [setting] * (high < 0.75)
        bounds = (max(above), min(below))
        yield "Stress threshold", COVERS, holds(bounds, truth)


def causes(draws):
    """Without parts. Accuracy is given plainly, with the question written, and described."""
    simulation = simulated(540, seed=11)

    def findings(*accuracies):
        readings = [Reading(simulation.outcomes(each, twins_agree=0.5)) for each in accuracies]
        by_control = dict(zip(diagnosis._CONDITIONS, readings, strict=True))
        steps = diagnosis._Steps(
            {
                name: SimpleNamespace(reading=reading, overall=SimpleNamespace(coverage=1))
                for name, reading in by_control.items()
            }
        )
        for rows in (np.arange(540), *simulation.task_rows.values()):
            spans = {name: reading.span(rows) for name, reading in by_control.items()}
            yield steps.finding(rows, diagnosis.Finding("", [], {}, {}, spans))

    for _ in range(draws):
        named = [finding.causes for finding in findings(0.7, 0.7, 0.99)]
        is_false = any(cause != diagnosis.HEARING for found in named for cause in found)
        yield "Diagnosis: a false cause, overall or in any task", ALARM, is_false
        yield (
            "Diagnosis: names hearing, which costs 29 points",
            POWER,
            diagnosis.HEARING in named[0],
        )
        for loss in next(findings(0.7, 0.8, 0.9)).losses.values():
            yield "Diagnosis: a loss of ten points", COVERS, holds(loss.ci95, 0.1)


def reversals(draws):
    """Seven models under three conditions, on 900 items. A quarter of the twins agree."""
    simulation = simulated(900, seed=12)

    def found(accuracies):
        readings = {
            f"model {model}": {
                f"condition {number}": Reading(simulation.outcomes(each, twins_agree=0.25))
                for number, each in enumerate(own)
            }
            for model, own in enumerate(accuracies)
        }
        return {frozenset((r.first.model, r.second.model)) for r in stability(readings).reversals}

    others = [[accuracy] * 3 for accuracy in (0.55, 0.6, 0.65, 0.9, 0.95)]
    for _ in range(draws):
        named = found([[0.8, 0.8, 0.7], [0.7, 0.7, 0.8], *others])
        yield "Suite: names a pair that swaps 80% and 70%", POWER, {"model 0", "model 1"} in named
        named = found([[0.8, 0.8, 0.7], [0.7, 0.7, 0.8], *[[0.75] * 3] * 5])
        yield "Suite: the same, among five models at 75%", POWER, {"model 0", "model 1"} in named
        yield "Suite: a false reversal among equal models", ALARM, bool(found([[0.7] * 3] * 7))
        # Each pair is far apart under one condition and level under two, which is the worst case.
        apart = [[0.5 + 0.08 * model, 0.7, 0.7] for model in range(7)]
        yield "Suite: a false reversal, with two conditions level", ALARM, bool(found(apart))


def false_spots(draws):
    simulation = simulated(900, seed=9)
    for draw in range(draws):
        logits = simulation.skill_by_task(mean=[0, 1, 2, 4][draw % 4], sd=0.7)
        logits += np.where(simulation.labels, 1, -1) * simulation.random.choice([0, 1.5])
        outcomes = simulation.outcomes(expit(logits), simulation.random.choice([0, 0.7]))
        yield "A false weak spot", ALARM, bool(weak_spots(outcomes))


def true_spots(draws):
    """A model that is right 85% of the time guesses on a voice, on dogs and on two templates."""
    simulation = Simulation(dataset.items, seed=10)
    english = [name for name in simulation.facets["voice"] if name[0] in "ab"]
    for _ in range(draws // 20):
        voice = str(simulation.random.choice(english))
        chances = expit(simulation.skill_by_task(mean=1.8, sd=0.3))
        planted = [("voice", voice), ("sound", "dog"), ("template", "aa_2"), ("template", "aa_3")]
        for facet, value in planted:
            chances[simulation.facets.get(facet, simulation.template_rows)[value]] = 0.5
        found = {(spot.facet, spot.value) for spot in weak_spots(simulation.outcomes(chances))}
        for spot in planted:
            yield "A planted weak spot is named", POWER, spot in found


STUDIES = [accuracy, probabilities, listeners, differences, general, gates, stopping, thresholds]
STUDIES += [causes, reversals, false_spots, true_spots]


def print_table(draws, names):
    print("| What | Should be | Found | Simulation error | Trials |\n|---|---|---|---|---|")
    for study in STUDIES:
        if names and study.__name__ not in names:
            continue
        results = defaultdict(list)
        for what, target, happened in study(draws):
            results[what, target].append(happened)
        for (what, target), trials in results.items():
            share, count = np.mean(trials), len(trials)
            # One standard error, at the target, or with a success and a failure added.
            at = {COVERS: 0.95, ALARM: 0.05, PASSES: 0.025}.get(target)
            at = at or (sum(trials) + 1) / (count + 2)
            error = np.sqrt(at * (1 - at) / count)
            print(f"| {what} | {target} | {share:.1%} | {error:.1%} | {count:,} |", flush=True)


def time_facets():
    with tempfile.TemporaryDirectory() as name:
        stored_run(Path(name, "run"), dataset, right_with(0.8), repeats=10)
        facets = [f"--by={facet}" for facet in Simulation(dataset.items).facets]
        cost = measure(BIN / "eartest", "score", "run", *facets, cwd=Path(name))
        print(f"All facets on 90,000 replies: {cost.seconds:.1f} s")


if sys.argv[1:] == ["time"]:
    time_facets()
else:
    print_table(int(sys.argv[1]) if sys.argv[1:] else 200, sys.argv[2:])
