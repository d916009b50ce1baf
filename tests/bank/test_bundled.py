import csv
import re
from collections import Counter, defaultdict
from itertools import combinations, product
from pathlib import Path

import pytest
from helpers import DATA

from eartest.audio.level import count_onsets, loudness_db, peak_db, rms_db
from eartest.authoring.missing import missing_lines, missing_questions
from eartest.bank.fact_tables import read_facts, write_facts
from eartest.bank.facts import GENDERS
from eartest.bank.store import BUNDLED


def labels(clips):
    return {clip.label for clip in clips}


def english(view):
    return [clip for clip in view.of_kind("speech") if view.speaker(clip).language == "english"]


def words(text):
    return set(re.findall(r"\w+", text.casefold()))


@pytest.fixture(scope="module")
def views(bank):
    return bank.in_split("test"), bank.in_split("train")


def test_it_holds_enough_and_stays_small(views):
    test, train = views
    takes = [clip for view in views for clip in view.of_kind("sound", "scene")]
    assert len(takes) >= 150
    assert len(labels(takes)) >= 50
    assert len(test.of_kind("sound", "scene")) >= 85
    assert len(test.speakers()) >= 14
    assert len(train.speakers()) >= 8
    assert len({clip.text for clip in english(test)}) >= 150
    # The wheel, which must stay under 60 MB, is about 1 MB larger than its audio.
    assert sum(file.stat().st_size for file in BUNDLED.rglob("*.ogg")) < 58_500_000


def test_the_splits_share_no_take_voice_tune_or_line(bank, views):
    def parts(view):
        speech = view.of_kind("speech")
        return {
            *(("file", clip.sha256) for clip in view.of_kind("sound", "scene", "tune", "speech")),
            *(("take", clip.take_of) for clip in view.of_kind("sound", "scene", "tune")),
            *(("tune", clip.label) for clip in view.of_kind("tune")),
            *(("voice", view.speaker(clip).voice or clip.speaker) for clip in speech),
            *(("line", clip.text) for clip in speech),
        }

    assert parts(views[0]) & parts(views[1]) == set()
    assert {clip.kind for clip in bank.clips.values() if not clip.split} == {"question"}
    assert all(clip.split == bank.speaker(clip).split for clip in bank.of_kind("speech"))


def test_no_test_line_is_nearly_a_train_line(views):
    test, train = ({clip.text for clip in english(view)} for view in views)
    for ours, theirs in product(map(words, test), map(words, train)):
        assert len(ours & theirs) <= len(ours | theirs) / 2, (ours, theirs)


def test_each_split_has_both_genders_in_both_accents_from_one_engine(views):
    for view in views:
        accented = [speaker for speaker in view.speakers() if speaker.accent]
        assert all(speaker.voice.startswith("kokoro:") for speaker in accented)
        assert {(speaker.accent, speaker.gender) for speaker in accented} >= set(
            product(("American", "British"), GENDERS)
        )
        assert min(Counter(speaker.accent for speaker in accented).values()) >= 3
    genders = Counter(speaker.gender for speaker in views[0].speakers())
    assert min(genders["man"], genders["woman"]) >= 6


def test_test_lines_of_one_use_share_two_men_and_two_women(views):
    test = views[0]
    casts = defaultdict(set)
    for line in test.facts.lines.values():
        if line.split == "test" and line.use != "foreign":
            cast = frozenset(speaker for speaker in test.speakers() if test.said(speaker, line))
            casts["occasion" if line.dialogue and line.about else line.use].add(cast)
    assert casts["neutral"] == {frozenset(test.speakers())}
    for use, (cast, *other_casts) in casts.items():
        genders = Counter(speaker.gender for speaker in cast)
        assert not other_casts, use
        assert min(genders["man"], genders["woman"]) >= (5 if use == "dialogue" else 2), use


def test_each_split_has_four_languages_of_two_speakers_and_no_diphone_voice(views):
    for view in views:
        clips = [clip for clip in view.of_kind("speech") if clip.heard_language]
        assert all(
            clip.text and clip.heard_language == view.speaker(clip).language for clip in clips
        )
        speakers = {view.speaker(clip) for clip in clips}
        counts = Counter(speaker.language for speaker in speakers)
        assert len(counts) >= 4
        assert min(counts.values()) >= 2
        assert all(view.facts.same(a, b) is False for a, b in combinations(counts, 2))
        assert not [s for s in speakers if "diphone" in s.author or "czech" in s.author]


def test_the_clips_of_the_first_release_are_all_kept(bank):
    """Edition 1 is made of them. The list gives the first 8 digits of each checksum."""
    released = (DATA / "releases" / "0.1.0-clips.txt").read_text().split()
    assert len(released) == 1393
    assert set(released) <= {Path(clip.file).stem for clip in bank.clips.values()}


@pytest.mark.slow
def test_every_file_is_listed_and_measured(bank):
    assert {BUNDLED / clip.file for clip in bank.clips.values()} == set(BUNDLED.rglob("*.ogg"))
    for clip in bank.clips.values():
        samples = bank.samples(clip)
        assert (len(samples), rms_db(samples), peak_db(samples)) == pytest.approx(
            (clip.frames, clip.rms, clip.peak), abs=0.01
        )
        assert clip.peak < (-11 if clip.kind == "tune" else 0), clip.id
        assert not clip.countable or count_onsets(samples) == 1, clip.id
        if clip.kind == "scene":
            assert clip.loudness == pytest.approx(loudness_db(samples), abs=0.1), clip.id


def test_every_clip_is_credited(bank):
    with (BUNDLED / "credits.csv").open(encoding="utf-8") as file:
        credits = {row["clip"]: row for row in csv.DictReader(file)}
    assert credits.keys() == bank.clips.keys()
    assert all(all(row.values()) and "GPL" not in row["licence"] for row in credits.values())


def test_all_speech_is_checked_and_the_askers_speak_no_evidence(bank):
    assert all(clip.heard and clip.checked_by for clip in bank.of_kind("speech", "question"))
    askers = {clip.speaker for clip in bank.of_kind("question")}
    assert not askers & {clip.speaker for clip in bank.of_kind("speech")}
    assert missing_lines(bank) == []


def test_every_question_of_both_splits_is_voiced(bank):
    assert missing_questions(bank) == []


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
    for line in facts.lines.values():
        assert {facts.speakers[name].split for name in line.said_by} == {line.split}, line
    for country in facts.countries.values():
        for other in facts.countries.values():
            assert country.is_neighbour(other.country) == other.is_neighbour(country.country), (
                country,
                other,
            )


def test_facts_survive_being_written(bank, tmp_path):
    write_facts(tmp_path, bank.facts)
    assert read_facts(tmp_path) == bank.facts
