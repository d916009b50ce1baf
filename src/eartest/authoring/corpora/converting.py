"""Turning one file of a corpus into a clip, or saying why it cannot be one."""

import re
from dataclasses import replace
from pathlib import Path

from eartest.audio.io import Seconds, read_audio
from eartest.authoring.corpora.choosing import Wanted
from eartest.authoring.corpora.entries import Layout
from eartest.authoring.editing import BankEditor
from eartest.authoring.encode import Credit, NewClip, encode_clip, mark_of
from eartest.authoring.prepare import LONGEST_SPEECH, SHORTEST, prepare
from eartest.bank.clips import AFTER_CORPUS
from eartest.errors import EartestError

_LONGEST_FILE: Seconds = 60
_LONGEST_NAME = 80

_DAMAGED = "damaged or unusable audio"
_NOTHING_TO_HEAR = "silent, or too short once trimmed"
_TOO_LONG = f"speech of over {LONGEST_SPEECH:g} s"


class Unusable(Exception):
    """A file cannot become a clip. The `reason` is one that other files may share."""

    def __init__(self, reason: str, example: str) -> None:
        super().__init__(reason, example)
        self.reason = reason
        self.example = example


def imported_id(layout: Layout, wanted: Wanted) -> str:
    """Known before the file is read, so that an import resumes without reading it again."""
    name = re.sub(r"[^a-z0-9]+", "_", Path(wanted.entry.name).stem.casefold())
    return f"{layout.name}{AFTER_CORPUS}{name[-_LONGEST_NAME:]}"


def remove_leftovers(editor: BankEditor) -> None:
    """Delete the files that a killed import wrote and never listed."""
    listed = {editor.folder / clip.file for clip in editor.clips.values()}
    for path in set(editor.folder.glob(f"clips/*/*{AFTER_CORPUS}*")) - listed:
        path.unlink()


def require_fitting_length(wanted: Wanted) -> None:
    """Go by the file's header, which is all that a dry run reads."""
    from eartest.audio.decoding import stated_seconds  # FFmpeg is slow to load.

    name = wanted.entry.name
    try:
        with wanted.entry.path.open("rb") as file:
            seconds = stated_seconds(file, name)
    except (EartestError, OSError) as error:
        raise Unusable(_DAMAGED, name) from error
    if seconds is None:
        return
    if wanted.kind == "speech" and seconds > LONGEST_SPEECH:
        raise Unusable(_TOO_LONG, name)  # Cutting it would make its text wrong.
    if seconds < (shortest := SHORTEST.get(wanted.kind, 0)):
        raise Unusable(f"a {wanted.kind} of under {shortest:g} s", name)


def convert(layout: Layout, wanted: Wanted) -> NewClip:
    entry = wanted.entry
    try:
        content = entry.path.read_bytes()
        recorded = read_audio(content, entry.name, max_seconds=_LONGEST_FILE)
    except (EartestError, OSError) as error:
        raise Unusable(_DAMAGED, entry.name) from error
    is_foreign = entry.speaker is not None and entry.speaker.language != "english"
    try:
        prepared = prepare(recorded, wanted.kind, entry.name, foreign=is_foreign)
    except EartestError as error:
        raise Unusable(_NOTHING_TO_HEAR, entry.name) from error
    origin = f"{layout.title}, {entry.name}" + (f", from {entry.address}" if entry.address else "")
    new = encode_clip(
        prepared,
        clip_id=imported_id(layout, wanted),
        kind=wanted.kind,
        credit=Credit(
            source=f"{origin}; trimmed and levelled ({mark_of(content)})",
            author=entry.author,
            licence=entry.licence,
        ),
        label=wanted.label,
        speaker=entry.speaker.speaker if entry.speaker else "",
        text=entry.text,
    )
    return new._replace(clip=replace(new.clip, take_of=entry.take_of))
