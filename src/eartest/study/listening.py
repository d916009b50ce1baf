"""The state of a listening test. It is rebuilt from its logs, so a restart loses nothing."""

import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from eartest.audio.io import encode_wav
from eartest.datasets.base import Dataset
from eartest.datasets.generated.editions import edition_with, open_edition
from eartest.datasets.imported.fingerprints import same_dataset
from eartest.datasets.subsets import select
from eartest.errors import EartestError, MissingAudioError
from eartest.items import Item
from eartest.models.identity import ModelIdentity, differences
from eartest.records import LogWriter, read_log
from eartest.runs.folders import require_run_or_empty, sole_writer
from eartest.runs.log import LoggedReply
from eartest.runs.manifest import DatasetFacts, Manifest
from eartest.runs.run import Run, read_run_to_resume
from eartest.runs.spec import RunSpec
from eartest.study import codec
from eartest.study.coverage import Progress, neediest_block
from eartest.study.design import Study, playlist, practice_items, shortfall

_CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # None that look alike.
_CODE_LENGTH = 8
_MOST_LISTENERS = 1000
_GONE_AFTER_SECONDS = 600


@dataclass
class _Listener:
    enrolment: codec.Enrolment
    items: list[Item]
    answers: dict[str, str] = field(default_factory=dict)
    plays: dict[str, list[int | None]] = field(default_factory=lambda: defaultdict(list))
    """For each item, the tickets of the plays that were started."""
    last_seen: float | None = None
    """By the monotonic clock. None if they have not come back since the server started."""

    @property
    def position(self) -> int:
        """The place of the first item without an answer."""
        for position, item in enumerate(self.items):
            if item.id not in self.answers:
                return position
        return len(self.items)

    def due(self, position: int) -> Item | None:
        """The item at this place, if it is the one to be heard now."""
        return self.items[position] if position == self.position < len(self.items) else None

    def progress(self, practice: int) -> Progress:
        if self.last_seen is None or time.monotonic() - self.last_seen > _GONE_AFTER_SECONDS:
            promise = 0.0
        else:
            promise = 1 if self.position > practice else 0.5  # Some only come for a look.
        return Progress(self.enrolment.block, set(self.answers), promise)


class ListeningTest:
    """The browser knows an item by its place in the listener's order, and by nothing else."""

    def __init__(self, dataset: Dataset, study: Study, folder: Path) -> None:
        self.study = study
        self.tested = select(dataset.items, subset="human")
        self.shortfall = shortfall(dataset.items, self.tested)
        if not self.tested:
            raise EartestError(f"There is nothing to hear: {self.shortfall}")
        if study.blocks > len(self.tested):
            raise EartestError(
                f"The human subset of this dataset has {len(self.tested)} items, too few for "
                f"{study.blocks} blocks. Lower blocks in the study file."
            )
        self._dataset = dataset
        self._folder = folder
        self._practice = practice_items(dataset.items, self.tested, study.practice)
        self._lock = threading.Lock()
        self._listeners: dict[str, _Listener] = {}
        facts = DatasetFacts.of(dataset)
        manifest = Manifest(ModelIdentity("people"), facts, study=asdict(study), listeners=[])
        self._run = Run(RunSpec("", facts.source, subset="human"), manifest, self.tested, folder)

    @contextmanager
    def running(self) -> Iterator[None]:
        folder = self._folder
        require_run_or_empty(folder)
        with sole_writer(folder):
            earlier = read_run_to_resume(folder)
            listeners = earlier.manifest.listeners if earlier else []
            if earlier and listeners != []:  # One that nobody began may change.
                self._require_same_study(earlier.manifest)
            self._restore(len(listeners or ()))
            # Missing audio should stop the host, and not a listener.
            self._dataset.audio(self.tested[0])
            self._run.store()
            with (
                LogWriter(folder / codec.LISTENERS_FILE, durable=True) as self._listeners_log,
                LogWriter(folder / codec.PLAYS_FILE, durable=True) as self._plays_log,
                self._run.appending(durable=True) as self._store_answers,
            ):
                yield

    def _require_same_study(self, earlier: Manifest) -> None:
        if earlier.study is None:
            raise EartestError(f"{self._folder} holds a model's run. Choose another --out.")
        if changed := differences(asdict(Study()) | earlier.study, asdict(self.study)):
            raise EartestError(
                f"The study in {self._folder} was begun with other settings: {changed}. "
                "To go on with it, give --study a file with the settings that it began with."
            )
        before, now = earlier.dataset.fingerprint, self._dataset.fingerprint
        if not same_dataset(before, now):
            raise EartestError(
                f"The study in {self._folder} was begun on another dataset: dataset was "
                f"{before!r}, now {now!r}. To go on with it, name "
                f"{earlier.dataset.source or 'that dataset'}, as it was then."
            )

    def _restore(self, listed_listeners: int) -> None:
        answers = [entry for entry in self._run.log() if isinstance(entry, LoggedReply)]
        plays = list(read_log(codec.Play, self._folder / codec.PLAYS_FILE))
        numbers = {answer.repeat for answer in answers} | {play.listener for play in plays}
        known = max(listed_listeners, max(numbers, default=-1) + 1)
        enrolments = codec.read_enrolments(self._folder, self.study, known)
        seated = [self._seat(enrolment) for enrolment in enrolments]
        for answer in answers:
            seated[answer.repeat].answers.setdefault(answer.item_id, answer.text)
        for play in plays:
            seated[play.listener].plays[play.item_id].append(play.ticket)

    def _seat(self, enrolment: codec.Enrolment) -> _Listener:
        scored = playlist(self.tested, self.study, enrolment.block, enrolment.code)
        self._listeners[enrolment.code] = _Listener(enrolment, [*self._practice, *scored])
        count = len(self._listeners)
        self._run.manifest.listeners = [f"listener {number}" for number in range(1, count + 1)]
        return self._listeners[enrolment.code]

    def enrol(self, ticket: str | None = None) -> str:
        """Add a listener, and return the code with which they can come back.

        A `ticket` that has been seen before gets the same code again, and adds nobody.
        """
        with self._lock:
            for code, listener in self._listeners.items():
                if ticket is not None and listener.enrolment.ticket == ticket:
                    return code
            self._require_room()
            code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(_CODE_LENGTH))
            others = [other.progress(len(self._practice)) for other in self._listeners.values()]
            block = neediest_block(self.tested, self.study, others)
            enrolment = codec.Enrolment(len(self._listeners), code, block, ticket)
            self._listeners_log.append([enrolment.stored()])
            self._seat(enrolment).last_seen = time.monotonic()
            self._run.store_manifest()
            return code

    def _require_room(self) -> None:
        if len(self._listeners) >= _MOST_LISTENERS:
            raise EartestError(f"This study is full: it takes {_MOST_LISTENERS} listeners.")
        # The open logs follow a folder that is renamed, but the manifest would be left behind.
        if not (self._folder / codec.LISTENERS_FILE).exists():
            raise EartestError(
                f"{self._folder} has moved or lost {codec.LISTENERS_FILE}, so nobody can join. "
                "Start the server again, with --out naming the whole folder."
            )

    def knows(self, code: str) -> bool:
        return code in self._listeners

    def state(self, code: str) -> dict[str, Any]:
        listener = self._listeners[code]
        listener.last_seen = time.monotonic()
        position = listener.position
        item = listener.due(position)
        return {
            "position": position,
            "total": len(listener.items),
            "practice": len(self._practice),
            "plays": len(listener.plays[item.id]) if item else 0,
            "most_plays": 1 + self.study.replays,
        }

    def audio(self, code: str, position: int) -> bytes | None:
        """Only the item now due."""
        item = self._listeners[code].due(position)
        if item is None:
            return None
        try:
            return encode_wav(self._dataset.audio(item))
        except MissingAudioError:
            # An edition's clips lie in the cache, which may be deleted at any time.
            if (edition := edition_with(self._dataset.fingerprint)) is None:
                raise
            self._dataset = open_edition(edition)
            return encode_wav(self._dataset.audio(item))

    def start_play(self, code: str, position: int, ticket: int | None = None) -> bool:
        """Count a play of the item now due, if one is left, and say whether it may start.

        A `ticket` that has been seen before may start, and is not counted again.
        """
        listener = self._listeners[code]
        with self._lock:
            if (item := listener.due(position)) is None:
                return False
            started = listener.plays[item.id]
            if ticket is not None and ticket in started:
                return True
            if len(started) > self.study.replays:
                return False
            self._plays_log.append([codec.Play(item.id, listener.enrolment.number, ticket)])
            started.append(ticket)
            return True

    def answer(self, code: str, position: int, answer: str, seconds: float) -> str | None:
        """Store an answer to the item now due, and return the answer that stands at `position`.

        An answer sent twice, or from a stale tab, is no longer due and changes nothing.
        """
        listener = self._listeners[code]
        with self._lock:
            if item := listener.due(position):
                reply = LoggedReply(
                    item_id=item.id,
                    repeat=listener.enrolment.number,
                    text=answer,
                    seconds=round(seconds, 2),
                    plays=len(listener.plays[item.id]),
                )
                self._store_answers([reply])
                listener.answers[item.id] = answer
            if 0 <= position < listener.position:
                return listener.answers[listener.items[position].id]
            return None
