"""Decoding to, and encoding from, 16 kHz mono floats."""

import io
import struct
import zlib
from pathlib import Path
from typing import BinaryIO, TypeAlias

import numpy as np
import soundfile
from numpy.typing import NDArray

from eartest.errors import EartestError, MissingAudioError
from eartest.signals import uninterrupted

SAMPLE_RATE = 16_000
Samples: TypeAlias = NDArray[np.float32]
Seconds: TypeAlias = float
Decibels: TypeAlias = float

_VORBIS_COMPRESSION = 0.85  # About 31 kbit/s on speech.
_SHORTEST: Seconds = 0.005
_INAUDIBLE_POWER = 1e-6  # -60 dBFS.
_LEAST_POWER_KEPT = 0.01  # The share that must outlast resampling.
_NEGLIGIBLE_OFFSET = 0.1  # As a share of the sound's own level.
_HIGHEST_OVERSHOOT = 2  # Lossy codecs pass full scale a little.
_OGG_PAGE_HEADER = 27
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def to_frames(seconds: Seconds) -> int:
    return round(seconds * SAMPLE_RATE)


def read_audio(source: Path | bytes, name: str = "", max_seconds: Seconds = 600) -> Samples:
    """Decode a user's audio, in any usual format and at any rate and channel count.

    Args:
        source: The file, or its content.
        name: What errors call it. The default is its path.
        max_seconds: The longest that it may last.

    Returns:
        Its samples, mono at `SAMPLE_RATE`. Silence is valid audio.

    Raises:
        MissingAudioError: If there is no such file.
        EartestError: If it is not audio, is damaged or cut short, is too long or too short, or
            would lose its sound at `SAMPLE_RATE`.
    """
    # FFmpeg is slow to load, and a run on a generated set has no need of it.
    from eartest.audio.decoding import decode

    name = name or (str(source) if isinstance(source, Path) else "the audio")
    with _opened(source, name) as file:
        passages = decode(file, name, max_seconds)
    seconds = sum(len(samples) / rate for samples, rate in passages)
    if seconds < _SHORTEST:
        raise EartestError(f"{name} lasts only {seconds * 1000:.1f} ms, too short to be heard.")
    parts = [_at_our_rate(samples, rate, name) for samples, rate in passages]
    return _within_full_scale(np.concatenate(parts))


def _opened(source: Path | bytes, name: str) -> BinaryIO:
    if not isinstance(source, Path):
        return io.BytesIO(source)
    if source.is_symlink() and not source.exists():
        raise MissingAudioError(f"{name} is a link to {source.readlink()}, which is missing.")
    if not source.is_file():
        raise MissingAudioError(f"{name} is missing.")
    try:
        return source.open("rb")
    except OSError as error:
        raise EartestError(f"{name} cannot be read: {error.strerror}.") from error


def _at_our_rate(samples: Samples, rate: int, name: str) -> Samples:
    offset, power = samples.mean(dtype=np.float64), samples.var()
    # A constant offset is no sound, but it reads as a level, and resampling gives its ends a click.
    if abs(offset) > _NEGLIGIBLE_OFFSET * np.sqrt(power):
        samples = samples - np.float32(offset)
    if rate == SAMPLE_RATE:
        return samples
    resampled = resample(samples, rate, SAMPLE_RATE)
    if power > _INAUDIBLE_POWER and len(resampled) and resampled.var() < _LEAST_POWER_KEPT * power:
        raise EartestError(
            f"{name} has nearly all of its sound above {SAMPLE_RATE // 2000} kHz, "
            f"which audio at {SAMPLE_RATE // 1000} kHz cannot hold. Use another recording."
        )
    return resampled


def _within_full_scale(samples: Samples) -> Samples:
    """A file of floats may be at any scale, and would be clipped to a buzz on its way out."""
    peak = np.abs(samples).max()
    return samples / peak if peak > _HIGHEST_OVERSHOOT else samples


@uninterrupted()
def decode_vorbis(content: bytes, name: str = "the clip") -> Samples:
    """Decode what `encode_vorbis` made.

    Saved sets are mixed from exactly these samples, and another decoder would give others.
    """
    try:
        samples, rate = soundfile.read(io.BytesIO(content), dtype="float32")
    except soundfile.LibsndfileError as error:
        raise EartestError(f"{name} is corrupt: it is not Ogg Vorbis.") from error
    if rate != SAMPLE_RATE or samples.ndim != 1 or not len(samples):
        raise EartestError(f"{name} is not mono audio at 16 kHz. Add it with `eartest bank add`.")
    return np.asarray(samples)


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


@uninterrupted()
def encode_flac(samples: Samples) -> bytes:
    output = io.BytesIO()
    soundfile.write(output, to_pcm(samples), SAMPLE_RATE, format="FLAC")
    return output.getvalue()


@uninterrupted()
def encode_vorbis(samples: Samples) -> bytes:
    """The same samples give the same bytes."""
    output = io.BytesIO()
    soundfile.write(
        output, samples, SAMPLE_RATE, format="OGG", compression_level=_VORBIS_COMPRESSION
    )
    return _with_fixed_serial(output.getvalue())


def _with_fixed_serial(ogg: bytes) -> bytes:
    """libsndfile draws the stream's serial number at random, and has no setting for it."""
    pages, start = [], 0
    while start < len(ogg):
        sizes_at = start + _OGG_PAGE_HEADER
        body_at = sizes_at + ogg[sizes_at - 1]
        page = bytearray(ogg[start : body_at + sum(ogg[sizes_at:body_at])])
        page[14:18] = page[22:26] = bytes(4)  # The serial number, and the checksum.
        # Ogg's checksum is zlib's with the bits in the other order, and without its inversions.
        checksum = zlib.crc32(page.translate(_REVERSED_BITS), 0xFFFFFFFF) ^ 0xFFFFFFFF
        page[22:26] = checksum.to_bytes(4, "big").translate(_REVERSED_BITS)
        pages.append(page)
        start += len(page)
    return b"".join(pages)
