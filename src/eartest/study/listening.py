"""The state of a listening test. It is rebuilt from its logs, so a restart loses nothing."""

import secrets
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from eartest.audio.io import encode_wav
from eartest.datasets.base import Dataset
from eartest.datasets.subsets import select
from eartest.errors import EartestError
from eartest.items import Item
from eartest.runs import folder as run_folder
from eartest.runs.codec import encode_entry
from eartest.runs.log import LogWriter
from eartest.runs.records import LoggedReply, RunIdentity, RunManifest
from eartest.study import codec
from eartest.study.design import Study, playlist, practice_items

_CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # None that look alike.
_CODE_LENGTH = 8
_MOST_LISTENERS = 1000


@dataclass
class _Listener:
    number: int
    """Counted from 0. The run stores it as the repeat."""
    items: list[Item]
    answered: set[str] = field(default_factory=set)
    plays: Counter[str] = field(default_factory=Counter)

    @property
    def position(self) -> int:
        """The place of the first item without an answer."""
        for position, item in enumerate(self.items):
            if item.id not in self.answered:
                return position
        return len(self.items)

    def due(self, position: int) -> Item | None:
        """The item at this place, if it is the one to be heard now."""
        return self.items[position] if position == self.position < len(self.items) else None


class ListeningTest:
    """The browser knows an item by its place in the listener's order, and by nothing else."""

    def __init__(self, dataset: Dataset, study: Study, folder: Path) -> None:
        self.study = study
        self.tested = select(dataset.items, subset="human")
        if study.blocks > len(self.tested):
            raise EartestError(
                f"The human subset of this dataset has {len(self.tested)} items, "
                "too few for the study."
            )
        self._dataset = dataset
        self._folder = folder
        self._practice = practice_items(dataset.items, self.tested, study.practice)
        self._lock = threading.Lock()
        self._listeners: dict[str, _Listener] = {}
        self._manifest = RunManifest(
            RunIdentity("people", dataset.fingerprint, study=codec.encode_study(study)),
            dataset_location=dataset.location,
            dataset_origin=dataset.origin,
            dataset_items=len(dataset),
        )

    @contextmanager
    def running(self) -> Iterator[None]:
        folder = self._folder
        run_folder.require_run_or_empty(folder)
        with run_folder.sole_writer(folder):
            self._require_same_study()
            self._restore()
            # Missing audio should stop the host, and not a listener.
            self._dataset.audio(self.tested[0])
            self._save_manifest()
            run_folder.write_items(folder, self.tested)
            with (
                LogWriter(folder / codec.LISTENERS_FILE, durable=True) as self._listeners_log,
                LogWriter(folder / codec.PLAYS_FILE, durable=True) as self._plays_log,
                LogWriter(folder / run_folder.REPLIES_FILE, durable=True) as self._answers_log,
            ):
                yield

    def _require_same_study(self) -> None:
        earlier = run_folder.read_manifest(self._folder)
        if earlier is None or earlier.listeners == []:  # A study that nobody began may change.
            return
        if changed := run_folder.identity_changes(earlier.identity, self._manifest.identity):
            raise EartestError(
                f"{self._folder} holds another study or run: {changed}. Choose another --out."
            )

    def _restore(self) -> None:
        seated = [self._seat(code) for code in codec.read_codes(self._folder)]
        for answer in run_folder.read_entries(self._folder):
            seated[answer.repeat].answered.add(answer.item_id)
        for play in codec.read_plays(self._folder):
            seated[play.listener].plays[play.item_id] += 1

    def _seat(self, code: str) -> _Listener:
        number = len(self._listeners)
        items = [*self._practice, *playlist(self.tested, self.study, number, code)]
        self._listeners[code] = _Listener(number, items)
        return self._listeners[code]

    def _save_manifest(self) -> None:
        count = len(self._listeners)
        self._manifest.listeners = [f"listener {number}" for number in range(1, count + 1)]
        self._manifest.repeats = max(count, 1)
        run_folder.write_manifest(self._folder, self._manifest)

    def enrol(self) -> str:
        """Add a listener, and return the code with which they can come back."""
        with self._lock:
            if len(self._listeners) >= _MOST_LISTENERS:
                raise EartestError(f"This study is full: it takes {_MOST_LISTENERS} listeners.")
            code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(_CODE_LENGTH))
            self._listeners_log.append([codec.encode_listener(code, len(self._listeners))])
            self._seat(code)
            self._save_manifest()
            return code

    def knows(self, code: str) -> bool:
        return code in self._listeners

    def state(self, code: str) -> dict[str, Any]:
        listener = self._listeners[code]
        position = listener.position
        item = listener.due(position)
        return {
            "position": position,
            "total": len(listener.items),
            "practice": len(self._practice),
            "plays": listener.plays[item.id] if item else 0,
            "most_plays": 1 + self.study.replays,
        }

    def audio(self, code: str, position: int) -> bytes | None:
        """Only the item now due."""
        item = self._listeners[code].due(position)
        return encode_wav(self._dataset.audio(item)) if item else None

    def played(self, code: str, position: int) -> None:
        listener = self._listeners[code]
        with self._lock:
            if item := listener.due(position):
                self._plays_log.append([codec.encode_play(codec.Play(item.id, listener.number))])
                listener.plays[item.id] += 1

    def answer(self, code: str, position: int, answer: str, seconds: float) -> None:
        """An answer sent twice, or from a stale tab, is no longer due and changes nothing."""
        listener = self._listeners[code]
        with self._lock:
            if item := listener.due(position):
                reply = LoggedReply(
                    item.id,
                    repeat=listener.number,
                    text=answer,
                    seconds=round(seconds, 2),
                    plays=listener.plays[item.id],
                )
                self._answers_log.append([encode_entry(reply)])
                listener.answered.add(item.id)
