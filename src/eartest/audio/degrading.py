"""Rooms, telephone lines and MP3, for any audio. Stored runs depend on exactly what these do."""

import io

import numpy as np
import soundfile

from eartest.audio.io import SAMPLE_RATE, Samples, Seconds, resample, to_frames, to_pcm
from eartest.audio.level import amplitude, rms_db
from eartest.audio.mix import unclipped

LONGEST_REVERB: Seconds = 10
TELEPHONE_RATES = (64, 40, 32, 24, 16)
"""In kbit/s. The first is G.711's mu-law, and the others are G.726."""

_FIRST_ECHO = to_frames(0.005)
_ECHO_EQUALS_DIRECT_AT: Seconds = 0.5
_LINE_RATE = 8000
_LINE_HERTZ = (250, 300, 3400, 3600)  # The band is whole between the middle two.


def with_reverb(samples: Samples, seconds: Seconds, seed: int) -> Samples:
    """Add an echo of decaying noise, which falls by 60 dB in `seconds`. Length and level stay.

    As in a room of a fixed size, the echo's energy grows in proportion to that time.
    """
    from scipy.fft import irfft, next_fast_len, rfft

    frames = max(to_frames(seconds), 1)
    decay = np.power(10, -3 * np.arange(frames) / frames)
    echo = np.random.default_rng(seed).standard_normal(frames) * decay
    echo *= np.sqrt(seconds / _ECHO_EQUALS_DIRECT_AT / (echo @ echo))
    response = np.concatenate([[1], np.zeros(_FIRST_ECHO), echo]).astype(np.float32)
    size = next_fast_len(len(samples) + len(response), real=True)
    heard = irfft(rfft(samples, size) * rfft(response, size), size)[: len(samples)]
    return unclipped(heard * np.float32(amplitude(rms_db(samples) - rms_db(heard))))


def over_telephone(samples: Samples, kilobits: int) -> Samples:
    """Filter to the telephone band, encode at one of `TELEPHONE_RATES`, and decode again."""
    from scipy.fft import irfft, next_fast_len, rfft, rfftfreq

    narrow = resample(samples, SAMPLE_RATE, _LINE_RATE)
    size = next_fast_len(len(narrow), real=True)
    band = np.interp(rfftfreq(size, 1 / _LINE_RATE), _LINE_HERTZ, (0, 1, 1, 0))
    sent = irfft(rfft(narrow, size) * band, size).astype(np.float32)
    received = resample(_through_codec(unclipped(sent), kilobits), _LINE_RATE, SAMPLE_RATE)
    return unclipped(np.pad(received, (0, 2))[: len(samples)])


def through_mp3(samples: Samples) -> Samples:
    coded = io.BytesIO()
    soundfile.write(coded, samples, SAMPLE_RATE, format="MP3")
    coded.seek(0)
    return np.asarray(soundfile.read(coded)[0], np.float32)


def _through_codec(samples: Samples, kilobits: int) -> Samples:
    import av

    encoded = io.BytesIO()
    with av.open(encoded, "w", format="wav") as file:
        codec = "pcm_mulaw" if kilobits == TELEPHONE_RATES[0] else "g726"
        stream = file.add_stream(codec, rate=_LINE_RATE, layout="mono")
        assert isinstance(stream, av.AudioStream)
        stream.bit_rate = 1000 * kilobits
        frame = av.AudioFrame.from_ndarray(to_pcm(samples)[None], format="s16", layout="mono")
        frame.sample_rate = _LINE_RATE
        file.mux([*stream.encode(frame), *stream.encode(None)])
    encoded.seek(0)
    with av.open(encoded, "r") as file:
        decoded = np.concatenate([frame.to_ndarray()[0] for frame in file.decode(audio=0)])
    return np.asarray(decoded / 32768, np.float32)
