"""Opening a bank folder, and looking things up in it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Literal

from eartest.audio.io import Samples, read_audio
from eartest.bank.clips import Clip, ClipKind, digest, read_index, write_index
from eartest.bank.facts import Facts, Line, Speaker, Thing
from eartest.errors import EartestError, MissingAudioError
from eartest.files import PathLike, read_versioned, write_file, write_json
from eartest.tables import format_table

FORMAT = 1
BUNDLED = Path(__file__).parent / "data"
MANIFEST_FILE = "bank.json"
CREDITS_FILE = "credits.csv"
NOTICES_FILE = "NOTICES.txt"
Inheritance = Literal["everything", "facts", "nothing"]

_UNKNOWN_THING = Thing("")


class Bank:
    """Clips and facts. `folders` says which folder holds each clip's file."""

    def __init__(
        self, clips: Mapping[str, Clip], facts: Facts, folders: Mapping[str, Path]
    ) -> None:
        self.clips = dict(sorted(clips.items()))
        self.facts = facts
        self.folders = folders
        self._of_kind: dict[str, list[Clip]] = defaultdict(list)
        for clip in self.clips.values():
            self._of_kind[clip.kind].append(clip)
            if clip.speaker and clip.speaker not in facts.speakers:
                raise EartestError(
                    f"The bank has clips by {clip.speaker!r}, whom speakers.csv does not list."
                )
        self._questions = {clip.text: clip for clip in self._of_kind["question"]}
        self._speech = {(clip.speaker, clip.text): clip for clip in self._of_kind["speech"]}

    def of_kind(self, *kinds: ClipKind) -> list[Clip]:
        return [clip for kind in kinds for clip in self._of_kind[kind]]

    def question(self, text: str) -> Clip | None:
        return self._questions.get(text)

    def said(self, speaker: Speaker, line: Line) -> Clip | None:
        return self._speech.get((speaker.speaker, line.text))

    def thing(self, clip: Clip) -> Thing:
        return self.facts.things.get(clip.label, _UNKNOWN_THING)

    def line(self, clip: Clip) -> Line:
        return self.facts.lines[clip.text]

    def speaker(self, clip: Clip) -> Speaker:
        return self.facts.speakers[clip.speaker]

    def lines(self, use: str) -> list[Line]:
        return [line for line in self.facts.lines.values() if line.use == use]

    def speakers(self, use: str = "evidence") -> list[Speaker]:
        """The English speakers with this use."""
        return [
            s
            for _, s in sorted(self.facts.speakers.items())
            if s.use == use and s.language == "english"
        ]

    def encoded(self, clip: Clip) -> bytes:
        path = self.folders[clip.id] / clip.file
        if not path.is_file():
            raise MissingAudioError(
                f"The clip {path} is missing. Restore it, or make the bank or dataset again."
            )
        content = path.read_bytes()
        if digest(content) != clip.sha256:
            raise EartestError(f"The clip {path} is corrupt: its checksum has changed. Restore it.")
        return content

    def samples(self, clip: Clip) -> Samples:
        return read_audio(self.encoded(clip), clip.file)

    def notices(self) -> str:
        """Licence texts that have to travel with the clips."""
        paths = (folder / NOTICES_FILE for folder in sorted(set(self.folders.values())))
        return "\n".join(path.read_text(encoding="utf-8") for path in paths if path.exists())

    def save_copy(self, folder: Path, clips: Iterable[Clip]) -> None:
        """Write a bank that stands alone, with all facts and these clips."""
        clips = list(clips)
        for clip in clips:
            write_file(folder / clip.file, self.encoded(clip))
        self.facts.write(folder)
        write_index(folder, clips)
        write_credits(folder, clips, self.notices())
        write_manifest(folder, "nothing")


def write_manifest(folder: Path, inherits: Inheritance) -> None:
    write_json(folder / MANIFEST_FILE, {"format": FORMAT, "inherits": inherits})


def write_credits(folder: Path, clips: Iterable[Clip], notices: str = "") -> None:
    rows = sorted((clip.id, clip.author, clip.licence, clip.source) for clip in clips)
    write_file(folder / CREDITS_FILE, format_table(["clip", "author", "licence", "source"], rows))
    if notices:
        write_file(folder / NOTICES_FILE, notices)


def inheritance(folder: Path) -> str:
    if not (folder / MANIFEST_FILE).is_file():
        raise EartestError(
            f"{folder} is not a bank: it has no {MANIFEST_FILE}. Make one with `eartest bank add`."
        )
    inherits = read_versioned(folder / MANIFEST_FILE, FORMAT).get("inherits")
    if inherits not in ("everything", "facts", "nothing"):
        raise EartestError(
            f'In {folder / MANIFEST_FILE}, "inherits" must be "everything", "facts" or "nothing".'
        )
    return str(inherits)


def open_bank(folder: PathLike | None = None) -> Bank:
    """Open a bank folder, or the bundled bank."""
    return _bundled() if folder is None else _read(Path(folder))


@cache
def _bundled() -> Bank:
    return _read(BUNDLED)


def _read(folder: Path) -> Bank:
    inherits = inheritance(folder)
    clips, facts = read_index(folder), Facts.read(folder)
    folders = dict.fromkeys(clips, folder)
    if inherits == "everything":
        base = _bundled()
        return Bank(base.clips | clips, base.facts.extended_by(facts), {**base.folders, **folders})
    if inherits == "facts":
        facts = replace(_bundled().facts, speakers={}).extended_by(facts)
    return Bank(clips, facts, folders)
