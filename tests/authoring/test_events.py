from pathlib import Path

import corpus_trees
import numpy as np
import pytest
import soundfile
from helpers import tone

import eartest
from eartest.audio.mix import with_noise
from eartest.authoring.events import is_cut_out, single_event


def call(seconds=0.4, hertz=500, gain=1.0):
    return gain * tone(hertz, seconds) * np.hanning(round(seconds * 16_000)) ** 0.5


def recording(*parts, snr=45):
    """A number is a pause of so many seconds."""
    arrays = [np.zeros(round(p * 16_000)) if np.isscalar(p) else p for p in parts]
    return with_noise(np.concatenate(arrays).astype(np.float32), snr, seed=0)


def test_the_loudest_clear_event_is_cut_out():
    span = single_event(recording(0.5, call(gain=0.6), 0.6, call(), 0.5, call(gain=0.8), 0.5))
    assert (span.start / 16_000, span.seconds) == pytest.approx((1.5, 0.4), abs=0.05)


DOUBTFUL = {
    "two in one breath": recording(0.5, call(0.2), 0.05, call(0.2), 0.5),
    "cut by the start of the file": recording(call()[3200:], 1),
    "cut by its end": recording(1, call()[:3200]),
    "in noise": recording(1, call(), 1, snr=5),
    "too long to be one": recording(0.5, call(3), 0.5),
    "a click": recording(1, call(0.02), call(0.3, gain=0.05), 1),
    "faint beside a volley": recording(0.5, call(), 0.1, call(), 1, call(gain=0.2), 0.5),
    "short beside a long sound": recording(0.5, call(3, gain=0.7), 0.5, call(0.2), 0.5),
}


@pytest.mark.parametrize("name", DOUBTFUL)
def test_a_doubtful_event_is_left_out(name):
    assert single_event(DOUBTFUL[name]) is None


def test_added_sounds_can_be_counted_and_stay_in_one_split_with_their_events():
    for label, lowest in (("dog", 200), ("cat", 700), ("cow", 2000), ("hen", 4000)):
        Path("sounds", label).mkdir(parents=True)
        for number in range(4):
            one = call(0.3 + 0.1 * number, lowest * 1.25**number)
            calls = recording(0.3, one, 0.5, 0.8 * one, 0.7, 0.6 * one, 0.3)
            soundfile.write(f"sounds/{label}/{number}.wav", calls, 16_000)
    added = eartest.add_to_bank("bank", "sounds")
    assert added.clips == 16
    assert "cut out of 12 of the sounds" in " ".join(added.notices)  # Hens are never counted.
    assert eartest.add_to_bank("bank", "sounds").clips == 0

    for split in ("train", "test"):
        made = eartest.generate(bank="bank", only_own=True, split=split, tasks=["aa"], per_task=12)
        events = [clip for clip in made.clips() if clip.kind == "sound"]
        assert len(made) == 12
        assert all(map(is_cut_out, events))
        view = eartest.open_bank("bank").in_split(split)
        assert all(event.take_of in view.clips for event in events)


def test_an_imported_corpus_gives_counting_and_its_events_are_not_under_the_cap():
    classes = {"dog": "dog", "sheep": "sheep", "cow": "cow"}
    root = corpus_trees.esc50(".", classes)
    for number, path in enumerate(sorted(root.rglob("*.wav"))):
        one = call(0.4, 250 * 1.3**number)
        soundfile.write(path, recording(0.3, one, 0.5, 0.8 * one, 0.3), 16_000)
    assert "aa" in eartest.import_corpus("bank", root, per_label=1).tasks
    assert eartest.import_corpus("bank", root, per_label=2).added == dict.fromkeys(classes, 1)
    bank = eartest.open_bank("bank")
    events = [clip for clip in bank.clips.values() if is_cut_out(clip)]
    assert len(events) == 6
    assert all(event.author and event.licence for event in events)
    assert eartest.remove_from_bank("bank", corpus="esc50").clips == 12
