import io

import numpy as np
import pytest
import soundfile
from helpers import pitch, tone
from hypothesis import given
from hypothesis import strategies as st

from eartest import EartestError
from eartest.audio.effects import (
    Excerpt,
    LowPass,
    Pitch,
    Reverse,
    Rotate,
    Stretch,
    Truncate,
    Varispeed,
    Volume,
)
from eartest.audio.io import encode_flac, encode_wav, read_audio
from eartest.audio.level import count_onsets, level, peak_db, rms_db, trim
from eartest.audio.mix import with_noise

EFFECTS = [
    Truncate(0.45),
    Stretch(0.6),
    Stretch(1.7),
    Volume(3),
    Reverse(),
    Pitch(7),
    Pitch(-4),
    Excerpt(1000, 9000),
    Rotate(500),
    Varispeed(0.92),
    Varispeed(1.1),
    LowPass(4500),
]


@pytest.mark.parametrize("form", ["WAV", "FLAC", "MP3", "OGG"])
def test_stereo_at_another_rate_keeps_its_pitch_and_length(form):
    right = tone(440, rate=44_100)
    file = io.BytesIO()
    soundfile.write(file, np.stack([0 * right, right], axis=1), 44_100, format=form)
    samples = read_audio(file.getvalue())
    assert samples.shape == (16_000,)
    assert pitch(samples) == 440


@pytest.mark.parametrize("encode", [encode_wav, encode_flac])
def test_lossless_forms_round_trip(encode):
    assert np.abs(read_audio(encode(tone(300))) - tone(300)).max() < 2e-5


def test_bad_audio_is_named_with_its_cause():
    with pytest.raises(EartestError, match=r"a\.wav is corrupt"):
        read_audio(b"not audio", "a.wav")
    with pytest.raises(EartestError, match="longer than the limit of 1 s"):
        read_audio(encode_wav(tone(300, 2)), max_seconds=1)


@pytest.mark.parametrize(
    ("effect", "seconds", "hertz", "gain"),
    [
        (Truncate(0.5), 1, 600, 0),
        (Stretch(1 / 1.5), 4 / 3, 600, 0),
        (Stretch(1.5), 3, 600, 0),
        (Volume(10), 2, 600, 10),
        (Volume(-10), 2, 600, -10),
        (Reverse(), 2, 600, 0),
        (Pitch(5), 2, 801, 0),
        (Pitch(-5), 2, 449.5, 0),
        (Excerpt(4000, 16_000), 1, 600, -0.15),
        (Rotate(1000), 2, 600, 0),
        (Varispeed(1.25), 1.6, 750, 0),
        (LowPass(1000), 2, 600, 0),
    ],
)
def test_each_effect_alters_only_what_it_says(effect, seconds, hertz, gain):
    original = tone(600, 2) / 4
    changed = effect.apply(original)
    assert len(changed) == round(seconds * 16_000)
    assert pitch(changed) == pytest.approx(hertz, abs=2)
    assert rms_db(changed) - rms_db(original) == pytest.approx(gain, abs=0.2)


@given(st.integers(4000, 20_000), st.sampled_from(EFFECTS))
def test_an_effect_has_the_length_that_recipes_assume(frames, effect):
    assert len(effect.apply(tone(300, 2)[:frames])) == effect.frames_after(frames)


def test_an_excerpt_and_a_rotation_start_where_they_say():
    ramp = np.arange(16_000, dtype=np.float32)
    assert Excerpt(3000, 8000).apply(ramp)[1000] == 4000
    assert Rotate(3000).apply(ramp)[[0, 13_000]].tolist() == [3000, 0]


def test_a_low_pass_removes_what_lies_above_it():
    assert rms_db(LowPass(4500).apply(tone(4700))[1000:-1000]) < -80


@given(st.integers(0, 1000), st.integers(1, 9))
def test_levelling_reaches_the_target_or_the_cap(seed, spikiness):
    levelled = level(
        np.random.default_rng(seed).standard_normal(4000, np.float32) ** spikiness, -20, -3
    )
    assert max(rms_db(levelled) + 20, peak_db(levelled) + 3) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("events", [1, 2, 4])
def test_onsets_are_counted(events):
    burst = np.pad(tone(500, 0.2), 3000)
    assert count_onsets(np.tile(burst, events)) == events
    assert 3200 <= len(trim(burst)) < 4600


def test_noise_lies_at_the_given_ratio():
    clean = tone(300) / 4
    assert rms_db(clean) - rms_db(with_noise(clean, 7, seed=1) - clean) == pytest.approx(7, abs=0.1)
