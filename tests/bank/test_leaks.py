"""A recording is known by its sound, and is never in sets of both splits."""

import csv
import shutil
from contextlib import suppress
from pathlib import Path
from random import Random

import numpy as np
import pytest
import soundfile
from made_up_banks import made_up_clip, readers, takes, write_bank

import eartest
from eartest import EartestError
from eartest.audio.io import decode_vorbis, encode_vorbis, read_audio, resample
from eartest.audio.soundprint import matches, soundprint
from eartest.authoring.events import is_cut_out
from eartest.generation.regenerate import regenerate

ANIMALS = ["dog", "cat", "rooster", "crow"]
FORMS = {
    "a.wav": (16_000, 1),
    "b.ogg": (16_000, 0.6),
    "c.mp3": (22_050, 0.5),
    "d.flac": (44_100, 0.1),
}
RECORD = Path("bank/splits.csv")


def recording(number):
    """Noise of one colour and envelope, so that only its fine detail tells it from another."""
    noise = np.convolve(np.random.default_rng(number).standard_normal(9600), np.ones(3), "same")
    return (0.1 * noise * np.hanning(len(noise))).astype(np.float32)


def save(stem, samples, form="a.wav"):
    rate, gain = FORMS[form]
    path = Path(f"{stem}{form}")
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, resample(np.pad(gain * samples, (rate % 997, 0)), 16_000, rate), rate)
    return path


def add(labels, form="a.wav", bank="bank"):
    """`labels` gives the label of each recording, by its number."""
    shutil.rmtree("audio", ignore_errors=True)
    for number, label in labels.items():
        save(f"audio/{label}/{number}_", recording(number), form)
    return eartest.add_to_bank(bank, "audio")


def eight(shift=0):
    return {number: ANIMALS[(number + shift) % 4] for number in range(8)}


def make(split=None, bank="bank", out=None, **options):
    return eartest.generate(out, bank=bank, split=split, only_own=True, only=["sr_7"], **options)


def numbers(clips):
    return {int(clip.source.split("_")[0]) for clip in clips if clip.source[0].isdigit()}


def held(split):
    return numbers(eartest.open_bank("bank").in_split(split).of_kind("sound"))


def test_the_same_samples_give_the_same_bytes():
    samples = np.concatenate([recording(number) for number in range(5)])
    assert encode_vorbis(samples) == encode_vorbis(samples)
    # Both decoders pass over a page whose checksum is wrong.
    assert len(decode_vorbis(encode_vorbis(samples))) == len(samples)
    assert len(read_audio(encode_vorbis(samples))) == len(samples)


@pytest.mark.parametrize("form", FORMS)
def test_a_print_knows_its_recording_in_another_form_and_no_other(bank, form):
    clips = [*bank.of_kind("speech")[:6], *bank.of_kind("sound")[:120:30]]
    originals = [*map(bank.samples, clips), recording(0), recording(1)]
    copies = [read_audio(save("copy", samples, form)) for samples in originals]
    found = matches([*map(soundprint, copies)], [*map(soundprint, originals)])
    assert list(found) == [(place, place) for place in range(len(originals))]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_no_order_of_commands_puts_a_recording_in_both_splits(seed):
    random = Random(seed)
    heard = {"train": set(), "test": set()}
    labels = {}

    def generate(split):
        with suppress(EartestError):  # The split may have too few clips.
            made = make(split, per_task=random.choice([2, None]))
            heard[split or "test"] |= numbers(made.clips())

    for _ in range(5):
        new = {n: labels.get(n) or random.choice(ANIMALS) for n in random.sample(range(24), 9)}
        add(new, random.choice(list(FORMS)))
        labels |= new
        for split in random.sample(["train", "test", None], 2):
            generate(split)
        gone = random.sample(sorted(set(labels.values())), 2)
        eartest.remove_from_bank("bank", gone)
        labels = {number: label for number, label in labels.items() if label not in gone}
    assert heard["train"]
    assert heard["test"]
    assert heard["train"].isdisjoint(heard["test"])


@pytest.mark.slow
@pytest.mark.parametrize("order", [("train", None), (None, "train")])
def test_a_set_without_a_split_shares_nothing_with_a_training_set(order):
    bank = write_bank(Path("bank"), takes(ANIMALS, 8))
    first, second = (make(split, bank, per_task=4) for split in order)
    assert eartest.audit(first, against=second, audio=False).defects == []
    sides = [{clip.id for clip in bank.in_split(split).of_kind("sound")} for split in order]
    assert sides[0].isdisjoint(sides[1])
    assert {clip.id for clip in first.clips() if clip.label} <= sides[0]
    assert regenerate(first.generation, first.fingerprint).items == first.items


def test_a_view_from_before_a_training_set_gives_no_test_set():
    view = write_bank(Path("bank"), takes(ANIMALS, 2)).in_split(None)
    make("train")
    with pytest.raises(EartestError, match="left the test split"):
        make(bank=view)


def test_whoever_never_trains_keeps_every_clip_and_is_told_how_to_train():
    write_bank(Path("bank"), takes(ANIMALS, 1))
    make()
    bank = write_bank(Path("bank"), takes(ANIMALS, 2))
    make(bank=bank)
    assert sum(map(bank.is_own, bank.in_split(None).clips.values())) == 8
    with pytest.raises(EartestError, match="change or delete their rows"):
        make("train")


@pytest.mark.parametrize("first", [None, "train"])
def test_a_line_that_a_training_voice_says_goes_to_the_split_that_uses_it_first(first):
    line = made_up_clip("line", "speech", speaker="own_english_0", text="Hello.", split="train")
    bank = write_bank(Path("bank"), [line], readers(1, corpus=""))
    bank.record_split(first, [bank.clips["line"]])
    bank.check_splits()
    assert [s for s in (None, "train") if "line" in bank.in_split(s).clips] == [first]


@pytest.mark.slow
@pytest.mark.parametrize("form", ["a.wav", "c.mp3"])
def test_a_recording_keeps_its_split_under_another_label_until_its_row_is_changed(form):
    add(eight())
    make("train")
    before = held("train")
    eartest.remove_from_bank("bank", ANIMALS)
    add(eight(shift=1), form)
    assert (held("train"), held(None)) == (before, set(range(8)) - before)
    RECORD.write_text(RECORD.read_text().replace(",train", ",test"))
    assert held("test") == set(range(8))


@pytest.mark.slow
def test_a_bank_that_was_divided_without_prints_keeps_its_splits():
    add(eight())
    make("train")
    before = held("train")
    Path("bank/recordings.jsonl").unlink()
    eartest.remove_from_bank("bank", ANIMALS)
    add(eight(shift=2), "b.ogg")
    make("test")
    assert held("train") == before


@pytest.mark.slow
def test_one_sound_in_two_forms_cannot_have_two_labels():
    add({0: "dog"})
    with pytest.raises(EartestError, match=r"the same recording as .* both dog and cat"):
        add({0: "cat"}, "c.mp3")


@pytest.mark.slow
def test_the_audit_finds_the_same_recordings_in_two_banks(cli):
    add(eight(), bank="one")
    add(eight(), "c.mp3", bank="two")
    test, train = make(bank="one", out="test"), make("train", bank="two", out="train")
    shared = eartest.audit(test, against=train, audio=False).against.shared
    in_both = numbers(test.clips()) & numbers(train.clips())
    assert shared["clips"].shared == shared["source_recordings"].shared == len(in_both) > 0
    for first, second in (("test", "train"), ("train", "test")):
        code, out, _ = cli("audit", first, "--against", second, "--no-audio")
        assert (code, "shared with another split" in out) == (1, True)


@pytest.mark.slow
def test_a_copy_of_a_bundled_clip_is_in_the_split_of_that_clip(bank):
    originals = {
        split: [c for c in bank.in_split(split).of_kind("sound") if c.label in ANIMALS][::2]
        for split in ("test", "train")
    }
    for split, clips in originals.items():
        for clip in clips:
            save(f"audio/{clip.label}/{split}-{clip.id}", bank.samples(clip), "c.mp3")
    eartest.add_to_bank("bank", "audio")
    mine = eartest.open_bank("bank")
    for split in ("test", "train", None):
        own = [clip for clip in mine.in_split(split).clips.values() if mine.is_own(clip)]
        named = split or "test"
        whole = [clip.source.split("-")[0] for clip in own if not is_cut_out(clip)]
        assert whole == [named] * len(originals[named])
        assert all(f"of {named}-" in clip.source for clip in filter(is_cut_out, own))
    bundled = eartest.generate(only=["sr_7"])
    assert eartest.audit(make(), against=bundled, audio=False).against.shared["clips"].shared


@pytest.mark.parametrize("split", [None, "train", "test"])
@pytest.mark.parametrize("row", ["recording,dgo/0", "tune,dog", "speaker,ana", "words,Hello"])
def test_a_misspelt_row_is_refused_and_nothing_is_recorded(row, split):
    write_bank(Path("bank"), takes(ANIMALS))
    RECORD.write_text(table := f"kind,name,split\n{row},test\n")
    with pytest.raises(EartestError, match=r"splits.csv, line 2: no clip has"):
        make(split)
    assert RECORD.read_text() == table


def test_the_record_keeps_its_owners_notes_and_form():
    write_bank(Path("bank"), takes(ANIMALS))
    RECORD.write_text("Kind;Name;Split;Why\nRecording;Dog/0;TEST;noisy\nrecording;dog/1;;ask Al\n")
    make("train", per_task=2)
    rows = list(csv.reader(RECORD.read_text().splitlines(), delimiter=";"))
    assert rows[1] == ["Recording", "Dog/0", "TEST", "noisy"]
    assert (rows[2][2] in ("test", "train"), rows[2][3], len(rows)) == (True, "ask Al", 17)


@pytest.mark.slow
def test_the_bank_inside_a_training_set_gives_no_test_set():
    add(eight())
    make("train", out="set")
    with pytest.raises(EartestError, match="holds the clips of a train set"):
        make(bank="set/bank")
