import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import opposite, read_lines, tone, write_lines

import eartest
from eartest.audio.io import encode_flac
from eartest.datasets.audit.cues import Measure, measure
from eartest.datasets.audit.defects import check_records
from eartest.datasets.audit.shortcuts import guess_within
from eartest.datasets.audit.views import Sample
from eartest.datasets.generated.dataset import GeneratedDataset
from eartest.tasks.registry import all_templates

WAVEFORM_VIEWS = ("length_loudness", "timing", "level", "noise_floor", "copies", "waveform")


@pytest.mark.slow
def test_the_default_set_is_clean_and_shares_nothing_with_the_train_split(full, train):
    """Without audio, because the whole audit takes three minutes."""
    result = eartest.audit(full, against=train, audio=False)
    assert result.defects == []
    for name, row in result.templates.items():
        assert row.guesses["question"] == 0.5
        assert row.guesses["words"] == 0.5 or name.startswith("crli")
    assert result.tasks["crli"].guesses["words"] > 0.9  # A language detector reads them.
    for task in ("sti", "tsr", "ttlr", "sfc"):
        assert result.tasks[task].guesses["all_but_words"] <= 0.75
    assert all(counts.shared == 0 < counts.total for counts in result.against.shared.values())
    assert len(result.against.tasks) == 9
    for task, guesses in result.against.tasks.items():
        assert task == "atd" or guesses["recipe"] <= 0.6, task


@pytest.mark.slow
def test_the_waveforms_of_the_train_split_do_not_give_away_what_edition_1_did(full, train):
    def part(dataset):
        items = [item for item in dataset.items if item.template in ("aa_0", "crsi_0", "sr_9")]
        return GeneratedDataset(items, dataset.bank, 0)

    result = eartest.audit(part(full), against=part(train))
    assert result.defects == []
    assert max(result.against.overall[view] for view in WAVEFORM_VIEWS) <= 0.6
    assert "length_loudness" not in result.overall.above_chance
    frames = sum(item.frames for item in part(full).items)
    assert result.overall.hours == pytest.approx(frames / 16_000 / 3600)


def test_the_labels_of_edition_1_still_follow_the_rules(first_edition):
    assert list(check_records(first_edition, all_templates())) == []


@pytest.mark.slow
def test_the_waveform_views_find_the_shortcuts_of_edition_1(first_edition):
    items = [item for item in first_edition.items if item.template == "aa_0"]
    dataset = GeneratedDataset(items, first_edition.bank, 0)
    guesses = eartest.audit(dataset).overall.guesses
    assert min(guesses["copies"], guesses["waveform"]) > 0.95


@pytest.mark.slow
def test_another_seed_of_the_same_split_gives_much_away(cli):
    for seed in (1, 2):
        eartest.generate(f"seed-{seed}", seed=seed, per_task=600, tasks=["sr"])
    code, out, _ = cli("audit", "seed-1", "--against", "seed-2", "--no-audio", "--json")
    against = json.loads(out)["against"]
    assert code == 0
    assert all(against["shared"][kind]["shared"] > 20 for kind in ("items", "clips"))
    assert against["tasks"]["sr"]["recipe"] > 0.7
    assert against["tasks"]["sr"]["waveform"] is None
    assert "Shared with" in cli("audit", "seed-1", "--against", "seed-2", "--no-audio")[1]


def test_an_export_shares_its_items_and_voices_with_its_source():
    source = eartest.generate(per_task=8, tasks=["crsi"])
    eartest.export(source, "copy", limit=4)
    shared = eartest.audit("copy", against=source).against.shared
    assert (shared["items"].shared, shared["items"].total, shared["clips"]) == (4, 4, None)
    assert shared["voices"].shared == shared["voices"].total > 0


@pytest.mark.slow
@pytest.mark.parametrize("cue", ["timing", "level", "noise_floor", "copies"])
def test_each_waveform_view_finds_its_own_planted_cue(small, cue):
    random = np.random.default_rng(0)

    def burst(seconds=1.0, level=0.1, floor=0.003):
        envelope = np.where(np.arange(int(seconds * 16_000)) % 8000 < 4000, level, floor)
        return (random.standard_normal(len(envelope)) * envelope).astype(np.float32)

    def audio(is_yes):
        first = burst()
        planted = {
            "timing": burst(seconds=1.5),
            "level": burst(level=0.2),
            "noise_floor": burst(floor=0.01),
            "copies": first * np.float32(0.99),
        }
        return np.concatenate(
            [first, np.zeros(9000, np.float32), planted[cue] if is_yes else burst()]
        )

    items = [item for item in small.items if item.task == "aa"]
    measures = {item.id: measure(audio(item.answer == "yes")) for item in items}
    guesses = guess_within(Sample(small, items, measures))
    assert min(guesses[cue].accuracy, guesses["waveform"].accuracy) > 0.9
    assert cue == "timing" or guesses["timing"].accuracy < 0.7


@pytest.mark.parametrize("view", ["question", "words", "all_but_words", "length", "loudness"])
def test_the_guesser_finds_a_planted_leak(full, view):
    def leaked(item):
        yes = item.answer == "yes"
        if view == "question":
            return replace(item, question=item.question + " Really?" * yes)
        if view == "words":
            return replace(item, transcript=item.transcript + (" Indeed." if yes else " Hardly."))
        if view == "all_but_words":
            return replace(
                item,
                tracks=(*item.tracks, replace(item.tracks[-1], clip="cat-2" if yes else "crow-1")),
            )
        return item

    random = np.random.default_rng(0)
    items = [leaked(item) for item in full.items if item.template == "sti_1"]
    shifts = {"length": (2, 0), "loudness": (0, 2)}.get(view, (0, 0))
    measures = {
        i.id: Measure(*(random.random(2) + np.multiply(shifts, i.answer == "yes"))) for i in items
    }
    guess = guess_within(Sample(full, items, measures))["length_loudness" if any(shifts) else view]
    assert guess.accuracy > 0.9
    assert guess.beats_chance


def defects_of(dataset):
    return {(defect.item, defect.kind) for defect in eartest.audit(dataset).defects}


@pytest.mark.parametrize(
    ("kind", "spoil"),
    [
        ("wrong label", lambda item, twin: replace(item, answer=opposite(item.answer))),
        ("unfilled slot", lambda item, twin: replace(item, question="Is it a <sound>?")),
        ("wrong words", lambda item, twin: replace(item, transcript="Something else.")),
        ("broken pair", lambda item, twin: replace(item, frames=item.frames + 1)),
        ("over 30 s", lambda item, twin: replace(item, frames=31 * 16_000)),
        ("duplicate", lambda item, twin: replace(item, tracks=twin.tracks)),
        ("broken recipe", lambda item, twin: replace(item, tracks=item.tracks[:1])),
    ],
)
def test_a_planted_defect_in_a_recipe_is_named(small, kind, spoil):
    twin, item, *rest = small.items[:6]
    assert (item.id, kind) in defects_of(
        GeneratedDataset([twin, spoil(item, twin), *rest], small.bank, 0)
    )


def test_the_command_names_an_edited_label_and_a_lost_clip(cli):
    eartest.generate("set", tasks=["aa", "atd", "ttlr"], per_task=4)
    first, *rest = read_lines("set/items.jsonl")
    write_lines("set/items.jsonl", [first | {"answer": opposite(first["answer"])}, *rest])
    next(Path("set/bank/clips/tune").iterdir()).unlink()
    next(Path("set/bank/clips/scene").iterdir()).write_bytes(b"junk")
    code, out, _ = cli("audit", "set")
    assert code == 1
    assert all(
        text in out
        for text in (first["id"], "wrong label", "missing audio", "unreadable audio", "edited")
    )


def test_official_records_are_checked_by_general_rules():
    speakers = {"speaker_A": "E5fA", "speaker_B": "A2f"}
    records = {
        "fine": (
            "crli_5",
            "Does Sweden border it?",
            {"country": "Sweden", "speaker_A": "Finnish_B"},
            "yes",
        ),
        "border": (
            "crli_5",
            "Does Latvia border it?",
            {"country": "Latvia", "speaker_A": "Estonian_A"},
            "no",
        ),
        "capital": (
            "crli_3",
            "Is Warsaw its capital?",
            {"capital": "Warsaw", "speaker_A": "Hungarian_A"},
            "yes",
        ),
        "count": (
            "aa_4",
            "More owls than cats?",
            {"sound_A": "owl", "n_sound_A": 1, "sound_B": "cat", "n_sound_B": 3},
            "yes",
        ),
        "voice": ("crsi_0", "Is it one person?", speakers, "yes"),
        "two_women": ("sti_1", "Is the woman talking about art?", speakers, "yes"),
        "no_man": ("sti_2", "Is it the question asked by a man?", speakers, "no"),
        "slot": ("atd_0", "Is it a <change> version?", {}, "no"),
        **{name: ("sr_0", name, {}, "no") for name in ("long", "absent", "corrupt", "copy")},
    }
    Path("art").mkdir()
    fields = ("template_id", "question", "slots", "answer")
    Path("art/metadata.json").write_text(
        json.dumps([dict(zip(fields, r, strict=True), instance_id=n) for n, r in records.items()])
    )
    for number, name in enumerate(records):
        Path(f"art/{name}.flac").write_bytes(
            encode_flac(tone(200 + number, 31 if name == "long" else 1))
        )
    Path("art/absent.flac").unlink()
    Path("art/corrupt.flac").write_text("junk")
    shutil.copy("art/fine.flac", "art/copy.flac")
    assert defects_of("art") == {
        *((name, "wrong label") for name in ("border", "capital", "count", "voice")),
        ("two_women", "ambiguous"),
        ("no_man", "ambiguous"),
        ("slot", "unfilled slot"),
        ("long", "over 30 s"),
        ("absent", "missing audio"),
        ("corrupt", "unreadable audio"),
        ("copy", "duplicate"),
    }
