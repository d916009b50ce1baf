"""The audio of a spoken reply, from the forms in which models give it."""

from collections.abc import Sequence

import numpy as np
from pybase64 import b64decode

from eartest.audio.io import SAMPLE_RATE, Samples, read_audio, resample
from eartest.errors import EartestError
from eartest.models.interface import FatalModelError, Reply, RetryableError

ONLY_SPEECH = (
    "replied with speech and no words. To score its speech, name a recogniser, "
    "as in --transcribe-replies openai/whisper-small."
)
WRITTEN_DETAIL = "written"
"""Where the details of a transcribed reply hold any text that the model gave with its speech."""
SERVICE_RATE = 24_000
"""The rate of the bare samples that services speak in."""
_FULL_SCALE = 32768
_HIGHEST_FLOAT = 2  # A vocoder may pass full scale a little.
_COMPRESSED = (b"OggS", b"fLaC", b"ID3\x03", b"ID3\x04")
_NAME = "The spoken reply"


def is_only_speech(reply: Reply) -> bool:
    return reply.audio is not None and not reply.text.strip() and reply.status != "blocked"


def from_pcm(content: bytes | bytearray) -> Samples:
    """Decode bare 16-bit samples."""
    samples = np.frombuffer(content, "<i2", count=len(content) // 2)
    return samples.astype(np.float32) / np.float32(_FULL_SCALE)


def decode_chat_speech(pieces: Sequence[str], *, is_streamed: bool) -> Samples | None:
    """The audio in a chat completion, at `SAMPLE_RATE`. None if it has none.

    A whole completion holds a file. A stream holds bare samples, a WAV file in each piece, or
    one file whose header is in its first piece.
    """
    if not pieces:
        return None
    try:
        contents = [b64decode(piece) for piece in pieces]
    except ValueError as error:
        raise RetryableError(f"{_NAME} is not valid base64.") from error
    if not is_streamed:
        return np.concatenate([_from_file(content) for content in contents])
    whole = b"".join(contents)
    if whole.startswith(_COMPRESSED):
        return _from_file(whole)
    if not whole.startswith(b"RIFF"):
        return resample(from_pcm(whole), SERVICE_RATE, SAMPLE_RATE)
    files: list[bytearray] = []
    for content in contents:
        if content.startswith(b"RIFF") or not files:
            files.append(bytearray())
        files[-1] += content
    return np.concatenate([_from_file(_with_true_sizes(file)) for file in files])


def _with_true_sizes(wav: bytearray) -> bytes:
    """A header that is sent ahead of its samples cannot know how many will follow."""
    samples_start = wav.find(b"data", 12) + 8
    if samples_start >= 20 and int.from_bytes(wav[4:8], "little") != len(wav) - 8:
        wav[4:8] = (len(wav) - 8).to_bytes(4, "little")
        wav[samples_start - 4 : samples_start] = max(len(wav) - samples_start, 0).to_bytes(
            4, "little"
        )
    return bytes(wav)


def speech_of(reply: Reply) -> Samples | None:
    """A reply's audio as mono floats at `SAMPLE_RATE`. None if it has none."""
    if reply.audio is None:
        return None
    if isinstance(reply.audio, bytes):
        return _from_file(reply.audio) if reply.audio else np.zeros(0, np.float32)
    samples = np.atleast_1d(np.asarray(reply.audio).squeeze())
    if samples.dtype == np.int16:
        samples = samples.astype(np.float32) / np.float32(_FULL_SCALE)
    is_mono_float = samples.ndim == 1 and samples.dtype.kind == "f"
    if not is_mono_float or not (np.abs(samples) <= _HIGHEST_FLOAT).all():
        raise FatalModelError(
            "A reply's audio must be one channel of floats from -1 to 1 or of 16-bit integers, or "
            f"the bytes of an audio file. It is {samples.dtype} of shape {samples.shape}."
        )
    assert reply.sample_rate is not None
    return resample(samples.astype(np.float32), reply.sample_rate, SAMPLE_RATE)


def _from_file(content: bytes) -> Samples:
    try:
        return read_audio(content, _NAME)
    except EartestError as error:
        raise RetryableError(str(error)) from error
