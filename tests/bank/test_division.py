"""Dividing a user's clips between the test split and the train split."""

from dataclasses import replace
from pathlib import Path

import pytest
from made_up_banks import made_up_clip, readers, takes, utterances, write_bank

import eartest
from eartest import EartestError
from eartest.bank import split_record
from eartest.bank.clips import SPLITS

ANIMALS = ["dog", "cat", "rooster", "crow", "cow", "frog"]
RECORD = Path("bank/splits.csv")


def own(bank, split):
    return [clip for clip in bank.in_split(split).clips.values() if bank.is_own(clip)]


def sides(bank):
    return {clip.id: split for split in SPLITS for clip in own(bank, split)}


def values(bank, split, field):
    return {getattr(clip, field) for clip in own(bank, split)} - {""}


def corpora(people=8, each=4):
    speakers = readers(people, accent=["British", "American"])
    clips = takes(ANIMALS, each, cuts=2) + utterances(speakers, 10, shared=6)
    return write_bank(Path("bank"), clips, speakers)


def test_the_splits_share_no_recording_speaker_or_sentence_and_each_has_every_kind():
    bank = corpora()
    for field in ("take_of", "speaker", "text"):
        assert values(bank, "test", field).isdisjoint(values(bank, "train", field))
    for split in SPLITS:
        assert values(bank, split, "label") == set(ANIMALS)
        speakers = [bank.facts.speakers[name] for name in values(bank, split, "speaker")]
        assert sorted(speaker.gender for speaker in speakers) == ["man"] * 2 + ["woman"] * 2
        assert {speaker.accent for speaker in speakers} == {"British", "American"}
    unused = [clip for clip in own(bank, None) if clip.id not in sides(bank)]
    assert {clip.text.split()[0] for clip in unused} == {"Passage"}
    assert len(own(bank, None)) == 6 * 4 + 8 * 10


def test_the_audit_finds_nothing_shared_by_the_two_sets_or_without_a_split():
    bank = corpora()
    options = {"bank": bank, "only_own": True, "per_task": 8, "only": ["sr_7", "crsi_0"]}
    test, train = (eartest.generate(split=split, **options) for split in SPLITS)
    neither = 6 * 4 + 8 * 10 - len(sides(bank))
    assert f"The other {neither} are in neither" in train.notices[-1]
    apart = eartest.audit(test, against=train, audio=False).against.shared
    assert {counts.shared for counts in apart.values()} == {0}
    undivided = eartest.generate(**options)
    assert "leaves out" in undivided.notices[-1]
    apart = eartest.audit(undivided, against=train, audio=False).against.shared
    assert {counts.shared for counts in apart.values()} == {0}


def test_a_recording_keeps_its_speakers_and_labels_together():
    speakers = readers(6)
    speech = [replace(c, take_of=f"talk {c.speaker[-1] in '012'}") for c in utterances(speakers)]
    sounds = [replace(clip, take_of=clip.id[-1]) for clip in takes(ANIMALS)]
    tunes = [made_up_clip(f"{tune}{n}", "tune", label=tune) for tune in "ab" for n in range(4)]
    bank = write_bank(Path("bank"), speech + sounds + tunes, speakers)
    assert len(sides(bank)) == len(speech + sounds + tunes)
    assert values(bank, "test", "take_of").isdisjoint(values(bank, "train", "take_of"))
    for split in SPLITS:
        assert len(values(bank, split, "speaker")) == 3
        assert len(values(bank, split, "label") & {"a", "b"}) == 1


def test_nothing_moves_when_the_bank_grows():
    bank = corpora(people=4, each=4)
    before = sides(bank)
    assert not RECORD.exists()
    eartest.generate(bank=bank, split="train", tasks=["sr"], per_task=2)
    assert before.items() <= sides(corpora(people=20, each=12)).items()
    RECORD.unlink()
    assert not before.items() <= sides(eartest.open_bank("bank")).items()


def test_a_user_may_choose_the_sides():
    corpora()
    rows = [f"Speaker;Books English {number};TRAIN" for number in range(5)]
    others = ["recording;dog/0;test", "words;Passage 1!;test", "speaker;english_6;test"]
    RECORD.write_text("\n".join(["Kind;Name;Split", *rows, "", *others]))
    bank = eartest.open_bank("bank")
    assert values(bank, "train", "speaker") >= {f"books_english_{number}" for number in range(5)}
    assert (sides(bank)["dog-own1"], sides(bank)["dog-own2"]) == ("test", "train")
    assert "Passage 1." in values(bank, "test", "text")
    with pytest.raises(EartestError, match="line 10: no clip has the speaker 'english_6'"):
        eartest.generate(bank=bank, split="test", tasks=["sr"], per_task=2)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("speaker,ana,test\nspeaker,Ana,train", "'ana' is in both splits"),
        ("speaker,ana,dev", "dev"),
        ("voice,ana,test", "voice"),
        ("speaker,,test", "name"),
    ],
)
def test_a_faulty_record_is_named(rows, message):
    bank = corpora()
    RECORD.write_text(f"kind,name,split\n{rows}\n")
    with pytest.raises(EartestError, match=f"splits.csv.*{message}"):
        bank.in_split("test")


def test_a_bank_that_cannot_be_written_gives_a_test_set_but_no_training_set(monkeypatch):
    def refuse(path, content):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(split_record, "write_file", refuse)
    made = eartest.generate(bank=corpora(), split="test", tasks=["sr"], per_task=2)
    assert "could not be recorded in the bank's splits.csv (Permission denied)" in made.notices[-1]
    with pytest.raises(EartestError, match="a later test set could hold the same clips"):
        eartest.generate("set", bank="bank", split="train", tasks=["sr"], per_task=2)
    assert not Path("set").exists()
