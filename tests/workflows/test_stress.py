import json
from pathlib import Path

import numpy as np
import pytest
from fake_server import completion
from helpers import Coin, Fixed, right_with, stored_run, tone

import eartest
from eartest.audio.degrading import over_telephone, with_reverb
from eartest.audio.level import rms_db
from eartest.datasets.audit.defects import check_records
from eartest.datasets.generated.dataset import GeneratedDataset
from eartest.dials import DIALS
from eartest.generation.retuning import sets_along
from eartest.ordering import grouped
from eartest.tasks.registry import all_templates

WITH_THE_QUESTION = eartest.Condition(prompt="{question}")


@pytest.fixture(autouse=True)
def _short_report(monkeypatch):
    monkeypatch.setattr("eartest.report.browser.SAMPLE_ITEMS", 4)


class LevelMeter:
    """Measures the two tunes in the waveform, and hears no difference under `least` decibels."""

    def __init__(self, least):
        self.least = least

    def answer(self, request):
        sounding = np.flatnonzero(request.audio)
        breaks = np.flatnonzero(np.diff(sounding) > 14_000)[-2:]
        starts, ends = sounding[breaks + 1], sounding[[breaks[1], -1]]
        first, second = (request.audio[a:b] for a, b in zip(starts, ends, strict=True))
        shared = min(len(first), len(second))
        likeness = np.corrcoef(first[:shared], second[:shared])[0, 1]
        gain = (rms_db(first) - rms_db(second)) * (1 if "louder" in request.prompt else -1)
        gain = abs(gain) if "either" in request.prompt else gain
        gain = -gain if "Is the second" in request.prompt else gain
        return "Yes" if likeness > 0.99 and gain >= self.least else "No"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("least", "verdict", "bounds"),
    [(3.5, "falls", (3, 4)), (1, "never falls", (None, 2)), (9, "never reaches", (6, None))],
)
def test_a_threshold_is_recovered_from_the_waveform(least, verdict, bounds):
    curve = eartest.stress(
        LevelMeter(least), vary="level=2,6,4,3", limit=36, condition=WITH_THE_QUESTION
    )
    assert [point.setting for point in curve.points] == [6, 4, 3, 2]
    assert (curve.verdict, curve.threshold_ci95) == (verdict, bounds)
    assert curve.threshold == (pytest.approx(3.5, abs=0.2) if verdict == "falls" else None)


@pytest.mark.slow
@pytest.mark.parametrize("dial", [d for d in DIALS.values() if d.in_recipes], ids=lambda d: d.name)
def test_twins_keep_their_words_and_labels_over_the_whole_range_of_a_dial(full, chains, dial):
    settings = sorted({dial.lowest, *dial.usual, dial.highest})
    retuned = sets_along(
        chains if dial.name == "depth" else full, dial, settings, tasks=(), limit=40
    )
    sets = [GeneratedDataset(made.items, made.dataset.bank, 0) for made in retuned]
    assert len({made.fingerprint for made in sets}) == len(settings)
    for setting, made in zip(settings, sets, strict=True):
        assert len(made) == 40
        assert list(check_records(made, all_templates())) == []
        assert {i.template for i in made.items} == {i.template for i in sets[0].items}
        for one, other in grouped(made.items, lambda item: item.pair_id).values():
            assert (one.transcript, one.frames) == (other.transcript, other.frames)
            assert one.answer != other.answer
            assert one.frames <= 30 * 16_000
        if dial.name == "events":
            assert {item.facets["count"] for item in made.items} == {(str(setting),)}
        elif dial.name == "depth":
            assert {item.facets["depth"] for item in made.items} == {(str(setting),)}
        else:
            assert [item.id for item in made.items] == [item.id for item in sets[0].items]


def test_generate_makes_one_such_set(cli):
    made = ("--per-task", 40, "--template", "ATD_0")
    assert cli("generate", "set", "--set", "Pitch = 1.5 semitones", *made)[0] == 0
    dataset = eartest.open_dataset("set")
    effects = [effect for item in dataset.items for t in item.tracks for effect in t.effects]
    assert {abs(e.semitones) for e in effects if hasattr(e, "semitones")} == {1.5}
    assert ({item.template for item in dataset.items}, dataset.dials) == ({"atd_0"}, {"pitch": 1.5})
    refusals = {"pitch=0": "from 0.1 to 12", "snr=5": "--control noisy", "scene=-5": "No item"}
    for setting, cause in refusals.items():
        code, _, error = cli("generate", "other", "--set", setting, *made)
        assert (code, cause in error, Path("other").exists()) == (2, True, False)


def test_a_room_decays_in_its_time():
    click = np.zeros(32_000, np.float32)
    click[0] = 1
    heard = with_reverb(click, 1, seed=0)
    assert rms_db(heard[1000:2000]) - rms_db(heard[9000:10_000]) == pytest.approx(30, abs=1.5)
    assert (len(heard), rms_db(heard)) == pytest.approx((32_000, rms_db(click)), abs=0.01)


def test_a_telephone_cuts_the_band_and_distorts_more_at_lower_rates():
    kept = tone(1000) / 2 + tone(1700) / 3
    sound = kept + tone(100) / 2 + tone(6000) / 2
    errors = [rms_db((over_telephone(sound, rate) - kept)[2000:-2000]) for rate in (64, 24, 16)]
    assert errors == sorted(errors)
    assert errors[0] < rms_db(kept) - 30 < errors[-1] < rms_db(kept) - 5


@pytest.mark.parametrize("vary", ["noise=off, 0", "reverb=0,1", "telephone=off,16"])
def test_a_dial_on_the_audio_works_on_an_export_and_resumes(small, vary):
    eartest.export(small, "export", limit=4)
    model = Coin()
    eartest.stress(model, "export", vary=vary, name="coin")
    assert len({request.audio.tobytes() for request in model.requests}) == 8
    with pytest.warns(UserWarning, match="Nothing was asked"):
        eartest.stress(model, "export", vary=vary, name="coin")
    with pytest.raises(eartest.EartestError, match="needs recipes"):
        eartest.stress(model, "export", vary="pitch")


@pytest.mark.slow
@pytest.mark.parametrize(
    # A diagnosis has six runs of four items, and eight parts.
    ("command", "requests"),
    [(("stress", "--vary", "pitch=6,3,1"), 12), (("diagnose",), 32)],
)
def test_runs_share_a_cost_limit_and_have_a_dry_run(server, cli, command, requests):
    server.respond = lambda body: completion("Yes")  # 100 tokens in, which cost 1.
    arguments = [*command, "openai:fake", "--base-url", server.url, "--limit", 4, "--out", "out"]
    arguments += ["--concurrency", 1, "--price-output", 0, "--price-input", 10_000, "--json"]
    assert json.loads(cli(*arguments, "--dry-run")[1])["replies"] == requests
    assert (server.requests, Path("out").exists()) == ([], False)
    assert (cli(*arguments, "--max-cost", 6)[0], len(server.requests)) == (1, 6)
    assert (cli(*arguments, "--max-cost", 6)[0], len(server.requests)) == (1, 6)
    assert json.loads(cli(*arguments, "--dry-run")[1])["cost"] == pytest.approx(requests - 6)
    assert (cli(*arguments, "--max-cost", 99)[0], len(server.requests)) == (0, requests)
    assert cli("report", "out", "--out", "again")[0] == 0
    page = Path("again/index.html").read_text()
    assert ("never reaches 75%" if "stress" in command else "The diagnosis of openai:fake") in page
    assert "was not found" not in page


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "later"), [("pitch=6,1", "pitch=6,3,1"), ("events=4,6", "events=4,6,8")]
)
def test_more_items_and_settings_reuse_what_was_asked(small, first, later):
    model = Coin()
    eartest.stress(model, small, vary=first, limit=4, out="out")
    eartest.stress(model, small, vary=later, limit=8, out="out")
    assert len(model.requests) == 3 * 8


def test_the_cost_limit_counts_settings_that_are_not_named_again(small):
    settings = {"limit": 2, "out": "out", "prices": eartest.Prices(1e5, 0), "max_cost": 6}
    assert eartest.stress(Fixed(), small, vary="reverb=off,1", **settings).complete
    later = eartest.stress(Fixed(), small, vary="reverb=2,3", **settings)
    assert [point.metrics.coverage for point in later.points] == [1, 0]


@pytest.mark.slow
@pytest.mark.parametrize("accuracies", [(0.96, 0.58, 0.97), (0.5, 0.91, 0.54)])
def test_a_curve_that_dips_or_peaks_is_called_uneven(small, accuracies):
    runs = [
        stored_run(f"{n}", small, right_with(right), condition=eartest.Condition(reverb=n))
        for n, right in enumerate(accuracies, 1)
    ]
    assert "has no threshold" in eartest.build_report(runs, "report", items=False).read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("with_no_echo", "with_echo", "sentence"),
    [
        (0.3, 0.3, "It is clearly below at off. No easier setting is clearly above."),
        (1.0, 0.3, "It is clearly above at off, and clearly below at 1 s."),
        (1.0, 1.0, "It is clearly above at 2 s. No harder setting is clearly below."),
    ],
)
def test_off_counts_as_a_setting_that_was_tried(small, with_no_echo, with_echo, sentence):
    runs = [
        stored_run(f"{n}", small, right_with(right), condition=eartest.Condition(reverb=n))
        for n, right in [(None, with_no_echo), (1, with_echo), (2, with_echo)]
    ]
    assert sentence in eartest.build_report(runs, "report", items=False).read_text()
