import csv
from collections import Counter

import pytest

from eartest.audio.level import count_onsets, peak_db, rms_db
from eartest.authoring.missing import missing_lines, missing_questions
from eartest.bank.facts import Facts
from eartest.bank.store import BUNDLED


def labels(clips):
    return {clip.label for clip in clips}


def test_it_holds_enough_and_stays_small(bank):
    assert len(labels(bank.of_kind("sound"))) >= 35
    assert len(labels(clip for clip in bank.of_kind("sound") if clip.countable)) >= 8
    assert len(labels(bank.of_kind("scene"))) >= 8
    assert len(labels(bank.of_kind("tune"))) >= 12
    assert len({clip.text for clip in bank.of_kind("speech") if not clip.heard_language}) >= 150
    speakers = Counter(
        bank.facts.speakers[name].language for name in {c.speaker for c in bank.of_kind("speech")}
    )
    assert sum(count >= 2 for language, count in speakers.items() if language != "english") >= 5
    assert sum(file.stat().st_size for file in BUNDLED.rglob("*")) < 30_000_000


def test_every_file_is_listed_and_measured(bank):
    assert {BUNDLED / clip.file for clip in bank.clips.values()} == set(BUNDLED.rglob("*.ogg"))
    for clip in bank.clips.values():
        samples = bank.samples(clip)
        assert (len(samples), rms_db(samples), peak_db(samples)) == pytest.approx(
            (clip.frames, clip.rms, clip.peak), abs=0.01
        )
        assert clip.peak < (-11 if clip.kind == "tune" else 0), clip.id
        assert not clip.countable or count_onsets(samples) == 1, clip.id


def test_every_clip_is_credited(bank):
    with (BUNDLED / "credits.csv").open(encoding="utf-8") as file:
        credits = {row["clip"]: row for row in csv.DictReader(file)}
    assert credits.keys() == bank.clips.keys()
    assert all(all(row.values()) and "GPL" not in row["licence"] for row in credits.values())


def test_all_speech_is_checked_and_the_asker_speaks_no_evidence(bank):
    assert all(clip.heard and clip.checked_by for clip in bank.of_kind("speech", "question"))
    askers = {clip.speaker for clip in bank.of_kind("question")}
    assert len(askers) == 1
    assert not askers & {clip.speaker for clip in bank.of_kind("speech")}
    assert missing_questions(bank) == []
    assert missing_lines(bank) == []


def test_facts_are_consistent(bank):
    facts = bank.facts
    assert labels(bank.of_kind("sound", "scene")) <= facts.things.keys()
    assert {
        line.about for use in ("thing", "scene") for line in bank.lines(use)
    } <= facts.things.keys()
    assert all(
        facts.things[place].where
        for thing in facts.things.values()
        for place in thing.heard_at | thing.never_at
    )
    for country in facts.countries.values():
        for other in facts.countries.values():
            assert country.is_neighbour(other.country) == other.is_neighbour(country.country), (
                country,
                other,
            )


def test_facts_survive_being_written(bank, tmp_path):
    bank.facts.write(tmp_path)
    assert Facts.read(tmp_path) == bank.facts
