import csv
import io
import json

import numpy as np
import pytest
from helpers import opposite, right_with, stored_run
from scipy.special import expit
from simulated import Simulation

import eartest
from eartest.datasets.subsets import select
from eartest.scoring.compare import Paired
from eartest.scoring.metrics import measure
from eartest.scoring.weak_spots import weak_spots


@pytest.fixture(scope="module")
def simulation(full):
    return Simulation(full.items)


def test_a_weak_voice_sound_and_count_are_named_and_nothing_else(simulation):
    chances = np.full(9000, 0.88)
    chances[simulation.having("voice", "bf_emma")] = 0.5
    chances[simulation.having("sound", "dog")] = 0.5
    chances[simulation.having("count", *"56789")] = 0.5
    spots = {spot.facet: spot for spot in weak_spots(simulation.outcomes(chances))}
    assert {facet: spot.title for facet, spot in spots.items()} == {
        "voice": "bf_emma",
        "sound": "dog",
        "count": "5 or more",
    }
    voice = spots["voice"]
    assert (voice.accuracy, voice.like_items) == pytest.approx((0.5, 0.87), abs=0.05)


@pytest.mark.slow
def test_hard_templates_and_a_leaning_to_yes_make_no_weak_facet(full):
    simulation, false_spots = Simulation(select(full.items, limit=1800)), 0
    for draw in range(40):
        logits = simulation.skill_by_template(mean=[0, 1, 4][draw % 3], sd=1.5)
        logits += np.where(simulation.labels, 1.5, -1.5)
        spots = weak_spots(simulation.outcomes(expit(logits), twins_agree=0.5))
        false_spots += any(spot.facet != "template" for spot in spots)
    assert false_spots <= 5


def test_weak_templates_are_named_but_not_those_of_a_weak_task(simulation, full):
    chances = np.full(9000, 0.92)
    for rows in (*map(simulation.template_rows.get, ("aa_2", "aa_3")), simulation.task_rows["sr"]):
        chances[rows] = 0.5
    spots = weak_spots(simulation.outcomes(chances))
    assert {(s.facet, s.value) for s in spots} == {("template", "aa_2"), ("template", "aa_3")}
    for spot in spots:
        assert (spot.accuracy, spot.like_items) == pytest.approx((0.5, 0.92), abs=0.12)
        assert sum(map(spot.covers, full.items)) == spot.n


@pytest.mark.slow
def test_hard_tasks_and_a_leaning_to_yes_make_no_weak_spot(full):
    simulation, false_spots = Simulation(select(full.items, limit=900)), 0
    for _ in range(30):
        logits = simulation.skill_by_task(mean=1, sd=1.5) + np.where(simulation.labels, 1, -1)
        false_spots += bool(weak_spots(simulation.outcomes(expit(logits), twins_agree=0.5)))
    assert false_spots <= 3


@pytest.mark.slow
def test_the_general_interval_covers_new_sources_and_the_plain_one_does_not(simulation):
    rows, general, plain, differ = simulation.task_rows["crsi"], 0, 0, 0
    for _ in range(100):
        logits = simulation.skill_by_template(mean=1, sd=0.5)
        truth = simulation.on_new_sources(logits)[rows].mean()
        one, other = (simulation.outcomes(simulation.with_sources(logits)) for _ in range(2))
        metrics = measure(one, rows)
        general += metrics.ci95_general[0] <= truth <= metrics.ci95_general[1]
        plain += metrics.ci95[0] <= truth <= metrics.ci95[1]
        differ += Paired(one, other).contrast(rows).significant_in_general
    assert (general >= 85, plain <= 60, differ <= 12) == (True, True, True)


def test_the_general_interval_stays_narrow_where_sources_do_not_matter(simulation):
    metrics = measure(simulation.outcomes(np.full(9000, 0.7)), np.arange(9000))
    assert np.ptp(metrics.ci95) <= np.ptp(metrics.ci95_general) < 1.6 * np.ptp(metrics.ci95)


def test_the_command_breaks_a_score_down_and_names_spots_unasked(full, cli):
    def deaf_to_dogs(item, repeat):
        return opposite(item.answer) if "dog" in item.facets.get("sound", ()) else item.answer

    items = select(full.items, limit=900)
    run = stored_run("run", full, deaf_to_dogs, items=items)
    printed = json.loads(cli("score", run, "--by", "Sound", "--by", "count", "--json")[1])
    dogs = printed["by"]["sound"]["dog"]
    assert dogs["n"] == sum("dog" in item.facets.get("sound", ()) for item in items)
    assert (dogs["accuracy"], list(printed["by"])) == (0, ["sound", "count"])
    assert [(spot["facet"], spot["value"]) for spot in printed["weak_spots"]] == [("sound", "dog")]
    assert "A weak spot of model is sound dog" in cli("score", run)[1]
    assert "Weak spots" in cli("score", run, "--details")[1]
    code, _, error = cli("score", run, "--by", "voices")
    assert (code, "Did you mean 'voice'" in error) == (2, True)


def test_responses_carry_facets_pairs_and_slots(small):
    rows = csv.DictReader(io.StringIO(eartest.responses_csv(stored_run("r", small, right_with(1)))))
    for row, item in zip(rows, small.items, strict=True):
        assert row["voice"] == "|".join(item.facets.get("voice", ()))
        assert (row["pair_id"], json.loads(row["slots"] or "{}")) == (item.pair_id, item.slots)
