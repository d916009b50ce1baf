"""Decoding to, and encoding from, 16 kHz mono floats."""

import io
import struct
from pathlib import Path
from typing import TypeAlias

import numpy as np
import soundfile
from numpy.typing import NDArray

from eartest.errors import EartestError, MissingAudioError

SAMPLE_RATE = 16_000
Samples: TypeAlias = NDArray[np.float32]
Seconds: TypeAlias = float
Decibels: TypeAlias = float

_VORBIS_COMPRESSION = 0.85  # About 31 kbit/s on speech.


def to_frames(seconds: Seconds) -> int:
    return round(seconds * SAMPLE_RATE)


def read_audio(source: Path | bytes, name: str = "", max_seconds: Seconds = 600) -> Samples:
    """Decode WAV, FLAC, MP3 or Ogg of any rate and channel count."""
    name = name or (str(source) if isinstance(source, Path) else "the audio")
    if isinstance(source, Path) and not source.is_file():
        raise MissingAudioError(f"{name} is missing.")
    try:
        with soundfile.SoundFile(
            source if isinstance(source, Path) else io.BytesIO(source)
        ) as file:
            rate, limit = file.samplerate, int(max_seconds * file.samplerate)
            channels = file.read(min(file.frames, limit + 1), dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise EartestError(f"{name} is corrupt, or is not WAV, FLAC, MP3 or Ogg audio.") from error
    if len(channels) > limit:
        raise EartestError(f"{name} is longer than the limit of {max_seconds:g} s. Cut it.")
    if not len(channels) or not np.isfinite(channels).all():
        raise EartestError(f"{name} is corrupt: it holds no valid samples.")
    mono: Samples = channels[:, 0] if channels.shape[1] == 1 else channels.mean(axis=1)
    return resample(mono, rate, SAMPLE_RATE)


def resample(samples: Samples, rate: float, new_rate: float) -> Samples:
    if rate == new_rate:
        return samples
    import soxr

    return np.asarray(soxr.resample(samples, rate, new_rate), dtype=np.float32)


def to_pcm(samples: Samples) -> NDArray[np.int16]:
    scaled = samples * np.float32(32768)
    np.rint(scaled, out=scaled)
    return np.clip(scaled, -32768, 32767, out=scaled).astype(np.int16)


def encode_wav(samples: Samples) -> bytes:
    """Encode audio as a 16-bit WAV file, such as a server takes.

    Args:
        samples: Mono floats between -1 and 1, at `SAMPLE_RATE`, as in `Request.audio`.

    Returns:
        The file's bytes.

    Raises:
        Nothing: samples beyond full scale are limited to it.
    """
    # The header is packed here, and not by a library, because this runs once a request.
    size = 2 * len(samples)
    riff = struct.pack("<4sI4s", b"RIFF", 36 + size, b"WAVE")
    # PCM, one channel, frames a second, bytes a second, bytes a frame, bits a sample.
    layout = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 1, SAMPLE_RATE, 2 * SAMPLE_RATE, 2, 16)
    header = riff + layout + struct.pack("<4sI", b"data", size)
    return header + to_pcm(samples).astype("<i2", copy=False).data


def encode_flac(samples: Samples) -> bytes:
    output = io.BytesIO()
    soundfile.write(output, to_pcm(samples), SAMPLE_RATE, format="FLAC")
    return output.getvalue()


def encode_vorbis(samples: Samples) -> bytes:
    output = io.BytesIO()
    soundfile.write(
        output, samples, SAMPLE_RATE, format="OGG", compression_level=_VORBIS_COMPRESSION
    )
    return output.getvalue()


def encode_mp3(samples: Samples) -> bytes:
    """For reports: every browser plays it."""
    output = io.BytesIO()
    soundfile.write(output, samples, SAMPLE_RATE, format="MP3", compression_level=0.5)
    return output.getvalue()
