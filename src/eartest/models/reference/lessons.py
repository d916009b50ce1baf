"""All that the ears learn from the train split. It is learnt once, and kept in the cache."""

import hashlib
import io
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from filelock import FileLock

from eartest.files import cache_folder, write_file
from eartest.models.identity import short_hash
from eartest.models.reference.scenes import OverlapFinder
from eartest.models.reference.sounds import KnownSounds
from eartest.models.reference.speech import SpeechFinder
from eartest.models.reference.syllabus import Syllabus
from eartest.models.reference.voices import VoicesEar
from eartest.models.reference.whisper import ShortWhisper
from eartest.notes import Note, tell


@dataclass(frozen=True)
class Lessons:
    speech: SpeechFinder
    voices: VoicesEar
    sounds: KnownSounds
    overlaps: OverlapFinder


def lessons_from(syllabus: Syllabus, whisper: ShortWhisper) -> Lessons:
    key = repr([syllabus.fingerprint(), code_hash(), whisper.cache_identity()])
    path = cache_folder() / "lessons" / hashlib.sha256(key.encode()).hexdigest()[:32]
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):
        with suppress(OSError, ValueError, msgspec.DecodeError):
            return msgspec.msgpack.decode(path.read_bytes(), type=Lessons, dec_hook=_array)
        tell(Note("The reference system learns from the train split, once."))
        random = np.random.default_rng(0)
        lessons = Lessons(
            SpeechFinder.learn(whisper, syllabus.speech, syllabus.others, random),
            VoicesEar.learn(whisper, syllabus.speech, random),
            KnownSounds.learn(whisper, syllabus.others, random),
            OverlapFinder.learn(whisper, syllabus.speech, syllabus.others, random),
        )
        with suppress(OSError):  # A full disk costs only time.
            write_file(path, msgspec.msgpack.encode(lessons, enc_hook=_stored))
        return lessons


def code_hash() -> str:
    return short_hash(*(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))))


def _stored(array: np.ndarray) -> bytes:
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def _array(_: type, content: Any) -> Any:
    return np.load(io.BytesIO(content))
