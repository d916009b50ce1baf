"""Recover the answers of `atd` from the mixed audio and the question, without the recipe."""

import numpy as np
import pytest
from scipy.signal import stft

from eartest.audio.level import rms_db

WORDS = {"cut off": "truncated", "backwards": "reversed"} | {
    w: w for w in ("faster", "slower", "louder", "quieter", "higher", "lower")
}
BANDS_PER_SEMITONE = 2


def recordings(samples):
    sounding = np.flatnonzero(samples)
    breaks = np.flatnonzero(np.diff(sounding) > 14_000)
    starts, ends = sounding[np.r_[0, breaks + 1]], sounding[np.r_[breaks, -1]]
    return [samples[start : end + 1] for start, end in zip(starts, ends, strict=True)][-2:]


def picture(samples):
    """A spectrogram on a musical scale, stretched to a fixed width."""
    hertz, _, spectrum = stft(samples, 16_000, nperseg=1024, noverlap=768)
    centres = 200 * 2 ** (np.arange(44 * BANDS_PER_SEMITONE) / 12 / BANDS_PER_SEMITONE)
    columns = np.abs(spectrum)[:, np.linspace(0, spectrum.shape[1] - 1, 100).round().astype(int)]
    return np.sqrt(np.array([np.interp(centres, hertz, column) for column in columns.T]))


def likeness(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def change_between(subject, other):
    """What was done to `other` to give `subject`, or None."""
    ratio, gain = len(subject) / len(other), rms_db(subject) - rms_db(other)
    one, two = picture(subject), picture(other)
    if abs(ratio - 1) < 0.02:
        shifts = [semitones * BANDS_PER_SEMITONE for semitones in range(3, 9)]
        fits = {
            "louder" if gain > 5 else "quieter" if gain < -5 else None: likeness(one, two),
            "reversed": likeness(one[::-1], two),
            "higher": max(likeness(one[:, n:], two[:, :-n]) for n in shifts),
            "lower": max(likeness(one[:, :-n], two[:, n:]) for n in shifts),
        }
    elif ratio < 1:
        fits = {
            "truncated": likeness(one, picture(other[: len(subject)])),
            "faster": likeness(one, two),
        }
    else:
        fits = {None: likeness(picture(subject[: len(other)]), two), "slower": likeness(one, two)}
    best = max(fits, key=fits.get)
    return best if fits[best] > 0.8 else None


@pytest.mark.slow
def test_the_changes_heard_agree_with_the_labels(full):
    items = [item for item in full.items if item.template in ("atd_0", "atd_1", "atd_2")][:300]
    disagreements = []
    for item in items:
        first, second = recordings(full.audio(item))
        (asked,) = {change for word, change in WORDS.items() if f" {word}" in item.question}
        meant = {"Is the first": [(first, second)], "Is the second": [(second, first)]}
        (orders,) = [o for words, o in meant.items() if words in item.question] or [
            [(first, second), (second, first)]
        ]
        if any(change_between(*order) == asked for order in orders) != (item.answer == "yes"):
            disagreements.append((item.question, item.tracks[1:]))
    assert disagreements == []


def test_every_tune_has_one_bandwidth(full):
    for item in [item for item in full.items if item.task == "atd"][:100]:
        for samples in recordings(full.audio(item)):
            power = np.abs(np.fft.rfft(samples)) ** 2
            assert power[len(power) * 4600 // 8000 :].sum() < 1e-6 * power.sum()
