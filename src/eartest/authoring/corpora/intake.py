"""Taking the chosen files into a bank, so that the work can stop at any moment and go on."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from eartest.audio.io import SAMPLE_RATE, Samples, Seconds, read_audio
from eartest.authoring.corpora.choosing import Omissions, Queues, Wanted
from eartest.authoring.corpora.entries import Layout
from eartest.authoring.editing import BankEditor
from eartest.authoring.events import event_id, is_cut_out, with_event
from eartest.authoring.making import (
    LONGEST_SPEECH,
    SHORTEST,
    NewClip,
    encode_clip,
    file_mark,
    mark_of,
    prepare,
)
from eartest.bank.clips import AFTER_CORPUS, Clip, corpus_of
from eartest.bank.fact_tables import SPEAKERS, THINGS
from eartest.bank.facts import Facts, Speaker, Thing
from eartest.bank.wording import words_of
from eartest.errors import EartestError
from eartest.files import write_file
from eartest.ordering import grouped
from eartest.progress import Advance
from eartest.signals import uninterrupted

# Saving rewrites the whole index, so saves grow rarer as it grows, and time stays linear.
_FEWEST_UNSAVED = 50
_UNSAVED_SHARE = 0.1
_LONGEST_FILE: Seconds = 60
_PADDING: Seconds = 0.2  # What an encoder may add to a file.
_LONGEST_NAME = 80

_DAMAGED = "damaged or unusable audio"
_NOTHING_TO_HEAR = "silent, or too short once trimmed"
_TOO_LONG = f"too long: a file of over {_LONGEST_FILE:g} s"
_LONG_SPEECH = f"speech of over {LONGEST_SPEECH:g} s"
_SAME_FILE = "a copy of another clip's file"
_SAME_NAME = "listed twice"
_SAME_WORDS = "words that the speaker has said already"


class _Unusable(Exception):
    """A file cannot become a clip. The `reason` is one that other files may share."""

    def __init__(self, reason: str, example: str) -> None:
        super().__init__(reason, example)
        self.reason = reason
        self.example = example


class Intake:
    """Writes each clip's file at once, and lists the clips from time to time."""

    def __init__(self, editor: BankEditor, layout: Layout, facts: Facts) -> None:
        self._editor = editor
        self._layout = layout
        self._facts = facts
        self._marks = {file_mark(clip) for clip in editor.clips.values()}
        self._unsaved: list[Clip] = []
        self._new_speakers: dict[str, Speaker] = {}
        self._new_things: dict[str, Thing] = {}

    def mend_credits(self, queues: Queues) -> None:
        """Fill in what an earlier import lacked, because the corpus's credits were missing."""
        for wanted in (each for queue in queues.values() for each in queue):
            entry, clip_id = wanted.entry, _imported_id(self._layout, wanted)
            for held in filter(None, map(self._editor.clips.get, (clip_id, event_id(clip_id)))):
                if (entry.author and not held.author) or (entry.licence and not held.licence):
                    self._unsaved.append(replace(held, author=entry.author, licence=entry.licence))

    def take(self, wanted: Wanted) -> None:
        made = convert(self._layout, wanted, self._facts)
        clip = made[0].clip
        if file_mark(clip) in self._marks:
            raise _Unusable(_SAME_FILE, wanted.entry.name)
        self._marks.add(file_mark(clip))
        if (speaker := wanted.entry.speaker) and speaker.speaker not in self._facts.speakers:
            self._new_speakers[speaker.speaker] = speaker
        if clip.kind in ("sound", "scene") and clip.label not in self._facts.things:
            self._new_things[clip.label] = Thing(clip.label)  # For the user to fill in.
        for new in made:
            write_file(self._editor.folder / new.clip.file, new.content)
            self._unsaved.append(new.clip)
        if len(self._unsaved) >= max(_FEWEST_UNSAVED, _UNSAVED_SHARE * len(self._editor.clips)):
            self.save()

    def save(self) -> None:
        """The tables come first, since a bank does not open with a speaker who is not listed."""
        if not self._unsaved:
            return
        folder = self._editor.folder
        # A row that is there already may have been edited since, and stays as it is.
        SPEAKERS.add(folder, self._new_speakers | SPEAKERS.read(folder))
        THINGS.add(folder, self._new_things | THINGS.read(folder))
        self._editor.update(added=self._unsaved)
        self._unsaved = []


class Filler:
    """Goes down each queue until its label or speaker has enough, so bad files are made up for.

    Args:
        layout: The corpus.
        own_clips: The clips that the bank's folder holds.
        cap: The most clips that one label or speaker may have from this corpus.
        omissions: Takes the files that are left out.
    """

    def __init__(
        self, layout: Layout, own_clips: Iterable[Clip], cap: int | None, omissions: Omissions
    ) -> None:
        self._layout = layout
        self._cap = cap
        self._omissions = omissions
        self._held = {
            c.id: c for c in own_clips if corpus_of(c) == layout.name and not is_cut_out(c)
        }
        self._held_by_name = grouped(self._held.values(), lambda clip: clip.speaker or clip.label)
        self._ids_met: set[str] = set()
        self.added: dict[str, int] = {}
        self.already_there = 0

    def steps(self, queues: Queues) -> int:
        """How many clips would be added if every file were good."""
        return sum(self._room(name, queue) for name, queue in queues.items())

    def fill(
        self, queues: Mapping[str, list[Wanted]], take: Callable[[Wanted], None], advance: Advance
    ) -> None:
        for name, queue in queues.items():
            added = self._fill_one(name, queue, take, advance)
            if unfilled := self._room(name, queue) - added:
                advance(unfilled)
            if added:
                self.added[name] = added

    def _room(self, name: str, queue: list[Wanted]) -> int:
        lacking = sum(_imported_id(self._layout, wanted) not in self._held for wanted in queue)
        if self._cap is None:
            return lacking
        return min(lacking, max(0, self._cap - len(self._held_by_name.get(name, ()))))

    def _fill_one(
        self, name: str, queue: list[Wanted], take: Callable[[Wanted], None], advance: Advance
    ) -> int:
        option = "--per-speaker" if self._layout.is_speech else "--per-label"
        said = {words_of(clip.text) for clip in self._held_by_name.get(name, ())}
        room, added = self._room(name, queue), 0
        for wanted in queue:
            clip_id, words = _imported_id(self._layout, wanted), words_of(wanted.entry.text)
            if clip_id in self._ids_met:
                self._omissions.add(_SAME_NAME, wanted.entry.name)
            elif clip_id in self._held:
                self.already_there += 1
            elif added == room:
                self._omissions.add(f"beyond {option}", wanted.entry.name)
            elif words and words in said:
                self._omissions.add(_SAME_WORDS, wanted.entry.name)
            elif self._took(wanted, take):
                said.add(words)
                added += 1
                advance(1)
            self._ids_met.add(clip_id)
        return added

    def _took(self, wanted: Wanted, take: Callable[[Wanted], None]) -> bool:
        try:
            with uninterrupted():
                _require_fitting_length(wanted)
                take(wanted)
        except _Unusable as unusable:
            self._omissions.add(unusable.reason, unusable.example)
            return False
        return True


def _imported_id(layout: Layout, wanted: Wanted) -> str:
    """Known before the file is read, so that an import resumes without reading it again."""
    name = re.sub(r"[^a-z0-9]+", "_", Path(wanted.entry.name).stem.casefold())
    return f"{layout.name}{AFTER_CORPUS}{name[-_LONGEST_NAME:]}"


def _require_fitting_length(wanted: Wanted) -> None:
    """Go by the file's header if it says, so that a dry run has little to read."""
    from eartest.audio.decoding import stated_seconds  # FFmpeg is slow to load.

    name = wanted.entry.name
    try:
        with wanted.entry.path.open("rb") as file:
            seconds = stated_seconds(file, name)
    except (EartestError, OSError) as error:
        raise _Unusable(_DAMAGED, name) from error
    _require_seconds(wanted, len(_read(wanted)[1]) / SAMPLE_RATE if seconds is None else seconds)


def _require_seconds(wanted: Wanted, seconds: float | Fraction) -> None:
    name = wanted.entry.name
    if wanted.kind == "speech" and seconds > LONGEST_SPEECH:
        raise _Unusable(_LONG_SPEECH, name)  # Cutting it would make its text wrong.
    if seconds > _LONGEST_FILE + _PADDING:
        raise _Unusable(_TOO_LONG, name)
    if seconds < (shortest := SHORTEST.get(wanted.kind, 0)):
        raise _Unusable(f"a {wanted.kind} of under {shortest:g} s", name)


def _read(wanted: Wanted) -> tuple[bytes, Samples]:
    try:
        content = wanted.entry.path.read_bytes()
        return content, read_audio(content, wanted.entry.name)
    except (EartestError, OSError) as error:
        raise _Unusable(_DAMAGED, wanted.entry.name) from error


def convert(layout: Layout, wanted: Wanted, facts: Facts) -> list[NewClip]:
    """The file's clip, and any event that is cut out of it."""
    entry = wanted.entry
    content, recorded = _read(wanted)
    _require_seconds(wanted, len(recorded) / SAMPLE_RATE)  # A header may be wrong.
    is_foreign = entry.speaker is not None and entry.speaker.is_foreign
    try:
        prepared = prepare(recorded, wanted.kind, entry.name, foreign=is_foreign)
    except EartestError as error:
        raise _Unusable(_NOTHING_TO_HEAR, entry.name) from error
    origin = f"{layout.title}, {entry.name}" + (f", from {entry.address}" if entry.address else "")
    whole = encode_clip(
        prepared,
        wanted.kind,
        id=_imported_id(layout, wanted),
        source=f"{origin}; trimmed and levelled ({mark_of(content)})",
        author=entry.author,
        licence=entry.licence,
        label=wanted.label,
        speaker=entry.speaker.speaker if entry.speaker else "",
        text=entry.text,
        take_of=entry.take_of,
    )
    return with_event(whole, recorded, facts)
