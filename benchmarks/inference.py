"""Weak spots and general intervals on simulated models, and the time that `--by` takes."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from common import BIN, measure
from scipy.special import expit

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from helpers import right_with, stored_run
from simulated import Simulation

import eartest
from eartest.scoring import metrics
from eartest.scoring.compare import Paired
from eartest.scoring.weak_spots import weak_spots

DRAWS = int(sys.argv[1]) if sys.argv[1:] else 200
dataset = eartest.open_dataset()
simulation = Simulation(dataset.items)
random = simulation.random
english = [name for name, rows in simulation.facets["voice"].items() if name[0] in "ab"]
large_counts = [count for count in simulation.facets["count"] if int(count) > 4]

named: Counter[str] = Counter()
for _ in range(DRAWS // 4):
    voice = str(random.choice(english))
    chances = expit(simulation.skill_by_template(mean=1.8, sd=0.5))
    for facet, values in {"voice": [voice], "sound": ["dog"], "count": large_counts}.items():
        chances[simulation.having(facet, *values)] = 0.5
    found = {(spot.facet, spot.value) for spot in weak_spots(simulation.outcomes(chances))}
    planted = {
        "voice": {("voice", voice)},
        "sound": {("sound", "dog")},
        "count": {("count", count) for count in large_counts},
    }
    named.update(name for name, spots in planted.items() if spots & found)
    named["something else"] += bool(found.difference(*planted.values()))
print("Named, of a planted voice, dog and counts over 4:")
print({name: f"{times / (DRAWS // 4):.0%}" for name, times in named.items()})

by_size: dict[str, list[bool]] = {"under 20": [], "20 to 49": [], "50 or more": []}
for sound, rows in simulation.facets["sound"].items():
    chances = expit(simulation.skill_by_template(mean=1.8, sd=0.5))
    chances[rows] = 0.5
    spots = weak_spots(simulation.outcomes(chances))
    size = list(by_size)[(len(rows) >= 20) + (len(rows) >= 50)]
    by_size[size].append(any(spot.value == sound for spot in spots))
print("Each sound in turn, by its items:", {k: f"{sum(v)} of {len(v)}" for k, v in by_size.items()})

false_spots = 0
for draw in range(DRAWS):
    logits = simulation.skill_by_template(mean=[0, 1, 2, 4.5][draw % 4], sd=0.7)
    logits += np.where(simulation.labels, 1, -1) * random.choice([0, 1.5])  # A leaning to yes.
    false_spots += bool(weak_spots(simulation.outcomes(expit(logits), random.choice([0, 0.7]))))
print(f"A false weak spot: {false_spots / DRAWS:.1%}")

groups = {**simulation.task_rows, "overall": np.arange(len(dataset))}
covered: Counter[str] = Counter()
for _ in range(DRAWS):
    logits = simulation.skill_by_template(mean=1, sd=0.5)
    truth = simulation.on_new_sources(logits)
    one, other = (simulation.outcomes(simulation.with_sources(logits)) for _ in range(2))
    for name, rows in groups.items():
        result = metrics.measure(one, rows)
        covered[name] += result.ci95_general[0] <= truth[rows].mean() <= result.ci95_general[1]
    covered["overall, by ci95"] += result.ci95[0] <= truth.mean() <= result.ci95[1]
    contrast = Paired(one, other).contrast(groups["overall"])
    covered["equal models differ on this set"] += contrast.significant
    covered["equal models differ in general"] += contrast.significant_in_general
print("Coverage of ci95_general:", {name: f"{n / DRAWS:.1%}" for name, n in covered.items()})

with tempfile.TemporaryDirectory() as name:
    stored_run(Path(name, "run"), dataset, right_with(0.8), repeats=10)
    facets = [f"--by={facet}" for facet in simulation.facets]
    cost = measure(BIN / "eartest", "score", "run", *facets, cwd=Path(name))
    print(f"All facets on 90,000 replies: {cost.seconds:.1f} s")
