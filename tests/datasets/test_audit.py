import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import opposite, read_lines, tone, write_lines

import eartest
from eartest.audio.io import encode_flac
from eartest.datasets.audit.defects import Measure
from eartest.datasets.audit.shortcuts import guess_template
from eartest.datasets.generated import GeneratedDataset


def test_the_default_set_is_clean_and_has_no_shortcut(full):
    result = eartest.audit(full)
    assert result.defects == []
    for name, row in result.templates.items():
        assert row.guesses["question"] == 0.5
        assert row.guesses["words"] == 0.5 or name.startswith("crli")
        assert "length_loudness" not in row.above_chance, name
    assert all(
        result.tasks[task].guesses["all_but_words"] <= 0.75
        for task in ("sti", "tsr", "ttlr", "sfc")
    )
    assert result.overall.hours == pytest.approx(
        sum(item.frames for item in full.items) / 16_000 / 3600
    )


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
                tracks=(*item.tracks, item.tracks[-1]._replace(clip="dog-1" if yes else "cat-1")),
            )
        return item

    random = np.random.default_rng(0)
    items = [leaked(item) for item in full.items if item.template == "sti_1"]
    shifts = {"length": (2, 0), "loudness": (0, 2)}.get(view, (0, 0))
    measures = {
        i.id: Measure(*(random.random(2) + np.multiply(shifts, i.answer == "yes"))) for i in items
    }
    guess = guess_template(full, items, measures)["length_loudness" if any(shifts) else view]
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


def test_the_command_names_an_edited_label_and_a_lost_clip(small, cli):
    shutil.copytree(small.location, "set")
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
