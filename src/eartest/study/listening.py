"""The state of a listening test. It is rebuilt from its logs, so a restart loses nothing."""

import secrets
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from eartest.audio.io import encode_wav
from eartest.datasets.base import Dataset
from eartest.datasets.subsets import select
from eartest.errors import EartestError
from eartest.items import Item
from eartest.runs import folder as run_folder
from eartest.runs.folder import RunSettings
from eartest.runs.log import LogWriter, read_log
from eartest.study.design import Study, playlist, practice_items

_LISTENERS_FILE = "listeners.jsonl"
_PLAYS_FILE = "plays.jsonl"
_CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # None that look alike.
_CODE_LENGTH = 8
_MOST_LISTENERS = 1000


@dataclass
class _Listener:
    number: int
    items: list[Item]
    answered: set[str]

    @property
    def position(self) -> int:
        return next(
            (index for index, item in enumerate(self.items) if item.id not in self.answered),
            len(self.items),
        )


class ListeningTest:
    """The browser knows a clip by its place in the listener's order, and by nothing else."""

    def __init__(self, dataset: Dataset, study: Study, folder: Path) -> None:
        self.study, self._dataset, self._folder = study, dataset, folder
        self.tested = select(dataset.items, subset="human")
        if study.blocks > len(self.tested):
            raise EartestError(
                f"The human subset of this dataset has {len(self.tested)} items, too few for the study."
            )
        self._practice = practice_items(dataset.items, self.tested, study.practice)
        self._lock = threading.Lock()
        self._listeners: dict[str, _Listener] = {}
        self._plays: Counter[tuple[int, str]] = Counter()
        self._logs: dict[str, LogWriter] = {}
        identity = {"model": "people", "dataset": dataset.fingerprint, **asdict(study)}
        self._settings = RunSettings(identity, dataset.location, dataset.origin, len(dataset))

    @contextmanager
    def running(self) -> Iterator[None]:
        run_folder.require_run_or_empty(self._folder)
        with run_folder.sole_writer(self._folder), ExitStack() as stack:
            earlier = run_folder.read_settings(self._folder)
            if (
                earlier
                and earlier.listeners != []
                and (changed := run_folder.differences(earlier.identity, self._settings.identity))
            ):
                raise EartestError(
                    f"{self._folder} holds another study or run: {changed}. Choose another --out."
                )
            self._restore()
            self._dataset.audio(
                self.tested[0]
            )  # Missing audio should stop the host, not a listener.
            self._save_settings()
            run_folder.write_items(self._folder, self.tested)
            for name in (_LISTENERS_FILE, _PLAYS_FILE, run_folder.REPLIES_FILE):
                self._logs[name] = stack.enter_context(LogWriter(self._folder / name, durable=True))
            yield

    def _restore(self) -> None:
        for record in read_log(self._folder / _LISTENERS_FILE):
            self._seat(record["code"])
        seated = list(self._listeners.values())
        for record in read_log(self._folder / run_folder.REPLIES_FILE):
            seated[record["repeat"]].answered.add(record["id"])
        self._plays.update(
            (record["repeat"], record["id"]) for record in read_log(self._folder / _PLAYS_FILE)
        )

    def _seat(self, code: str) -> None:
        number = len(self._listeners)
        self._listeners[code] = _Listener(
            number, [*self._practice, *playlist(self.tested, self.study, number, code)], set()
        )

    def _save_settings(self) -> None:
        self._settings.listeners = [
            f"listener {number + 1}" for number in range(len(self._listeners))
        ]
        self._settings.repeats = max(len(self._listeners), 1)
        run_folder.write_settings(self._folder, self._settings)

    def enrol(self) -> str:
        with self._lock:
            if len(self._listeners) >= _MOST_LISTENERS:
                raise EartestError(f"This study is full: it takes {_MOST_LISTENERS} listeners.")
            code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(_CODE_LENGTH))
            self._logs[_LISTENERS_FILE].append(
                [{"code": code, "listener": len(self._listeners) + 1}]
            )
            self._seat(code)
            self._save_settings()
            return code

    def knows(self, code: str) -> bool:
        return code in self._listeners

    def state(self, code: str) -> dict[str, Any]:
        listener = self._listeners[code]
        position = listener.position
        plays = (
            self._plays[listener.number, listener.items[position].id]
            if position < len(listener.items)
            else 0
        )
        progress = {
            "position": position,
            "total": len(listener.items),
            "practice": len(self._practice),
        }
        return progress | {"plays": plays, "most_plays": 1 + self.study.replays}

    def audio(self, code: str, position: int) -> bytes | None:
        """Only the clip now due."""
        item = self._due(code, position)
        return encode_wav(self._dataset.audio(item)) if item else None

    def played(self, code: str, position: int) -> None:
        with self._lock:
            if item := self._due(code, position):
                number = self._listeners[code].number
                self._logs[_PLAYS_FILE].append([{"id": item.id, "repeat": number}])
                self._plays[number, item.id] += 1

    def answer(self, code: str, position: int, answer: str, seconds: float) -> None:
        """An answer that is sent twice, or from a stale tab, is no longer due and changes nothing."""
        with self._lock:
            if item := self._due(code, position):
                listener = self._listeners[code]
                record = {
                    "id": item.id,
                    "repeat": listener.number,
                    "text": answer,
                    "seconds": round(seconds, 2),
                }
                self._logs[run_folder.REPLIES_FILE].append(
                    [record | {"plays": self._plays[listener.number, item.id]}]
                )
                listener.answered.add(item.id)

    def _due(self, code: str, position: int) -> Item | None:
        listener = self._listeners[code]
        return (
            listener.items[position]
            if position == listener.position < len(listener.items)
            else None
        )
