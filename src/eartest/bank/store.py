"""Opening a bank folder, and looking things up in it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from eartest.audio.io import Samples, decode_vorbis
from eartest.bank import codec
from eartest.bank.clips import BUNDLED as BUNDLED
from eartest.bank.clips import RETIRED, SPLITS, TEST, Clip, ClipKind, digest
from eartest.bank.division import Division
from eartest.bank.fact_tables import read_facts, write_facts
from eartest.bank.facts import Facts, Line, Speaker, Thing, with_language_groups
from eartest.errors import EartestError, MissingAudioError, unknown
from eartest.files import PathLike, write_file

_UNKNOWN_THING = Thing(label="")
BETWEEN_SENTENCES = re.compile(r"(?<=[.?]) ")


class Bank:
    """Clips, and the facts about them from which templates work out their answers.

    `open_bank` reads one from a folder, with the clips of every split. `in_split` gives the view
    of it from which a set is made.

    Args:
        clips: Each clip, by its id.
        facts: What is known about things, countries, lines and speakers.
        folders: For each clip's id, the bank folder that holds its file.

    Attributes:
        split: The split that it is a view of, or None.

    Raises:
        EartestError: If a clip's speaker is not among the facts.
    """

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
        questions = sorted(self._of_kind["question"], key=self._precedence)
        self._questions = {clip.text: clip for clip in questions}
        self._speech = {(clip.speaker, clip.text): clip for clip in self._of_kind["speech"]}
        self._whole = self
        self.split: str | None = None
        self._divisions: dict[bool, Division] = {}

    def _precedence(self, question: Clip) -> tuple[bool, bool, bool]:
        """A user's recording comes before a bundled or a synthetic one, and a spare asker last."""
        asker = self.facts.speakers.get(question.speaker)
        is_spare = asker is not None and (
            asker.use == "spare" or bool(asker.voice and not asker.asks)
        )
        is_synthetic = asker is not None and bool(asker.voice)
        return not is_spare, self.folders.get(question.id) != BUNDLED, not is_synthetic

    # A view sets its own lines and speakers, and must not pay for listing a whole corpus's.
    @cached_property
    def _lines(self) -> list[Line]:
        return list(self.facts.lines.values())

    @cached_property
    def _speakers(self) -> list[Speaker]:
        return [speaker for _, speaker in sorted(self.facts.speakers.items())]

    def in_split(self, split: str | None) -> "Bank":
        """Give the view of the bank that one split may use.

        A view has all the `facts`, and every question that is not retired. Its `lines` and
        `speakers` are those that belong to the split or have clips in the view.

        Args:
            split: `test` or `train`, for the bundled clips of that split and its share of the
                user's own, which are divided by speaker and source recording. None, for the
                bundled test clips and all of the user's own that are not kept for training; a
                bank that is a view already then stays as it is.

        Returns:
            A bank that holds only those clips.

        Raises:
            EartestError: If there is no such split, or splits.csv is faulty.
        """
        if split is not None and split not in SPLITS:
            raise unknown("split", split, SPLITS)
        whole = self._whole
        if split is None and whole is not self:
            return self
        return whole._view(split, lambda clip: whole._is_in(split, clip))

    def _view(self, split: str | None, holds: Callable[[Clip], bool]) -> "Bank":
        whole, marks = self._whole, ("", split or TEST)
        clips = {clip.id: clip for clip in whole.clips.values() if holds(clip)}
        view = Bank(clips, whole.facts, whole.folders)
        texts = {clip.text for clip in view.of_kind("speech")}
        names = {clip.speaker for clip in clips.values()}
        view._lines = [line for line in whole._lines if line.split in marks or line.text in texts]
        elsewhere = {clip.speaker for clip in whole.of_kind("speech") if not clip.split} - names
        view._speakers = [
            speaker
            for speaker in whole._speakers
            if speaker.speaker in names
            or (speaker.split in marks and speaker.speaker not in elsewhere)
        ]
        view._whole = whole
        view.split = split
        return view

    def _is_in(self, split: str | None, clip: Clip) -> bool:
        if clip.kind == "question" or self.folders.get(clip.id) == BUNDLED:
            return clip.split in ("", split or TEST)
        return self._division(split).split_of(clip) == (split or TEST)

    def _division(self, split: str | None) -> Division:
        for_testing = split is None
        if for_testing not in self._divisions:
            folder = next((folder for folder in self.folders.values() if folder != BUNDLED), None)
            clips = list(self.clips.values())
            self._divisions[for_testing] = Division(
                clips, self.facts, folder, for_testing=for_testing
            )
        return self._divisions[for_testing]

    def check_splits(self, split: str | None = None) -> None:
        """Read splits.csv again, and check that each of its rows fits a clip, or a removed one.

        Args:
            split: The split that is about to be used.

        Raises:
            EartestError: If a row is faulty or misspelt.
        """
        self._whole._divisions.clear()
        self._whole._division(split).require_known_rows()

    def record_split(self, split: str | None = TEST, used: Iterable[Clip] = ()) -> None:
        """Write into splits.csv how the user's clips are divided, so that none of them moves.

        Args:
            split: The split of a set that was made. With None, only the `used` clips are placed.
            used: The user's clips that the set holds.

        Raises:
            OSError: If there is something new to record, and the folder cannot be written.
        """
        self._whole._division(split).save(split or TEST, used)
        self._whole._divisions.clear()

    def is_own(self, clip: Clip) -> bool:
        """Tell the user's clips from those that come with eartest.

        Args:
            clip: One of the bank's clips.

        Returns:
            False for a bundled clip, and for the copy of one that a saved set holds.
        """
        bundled = _bundled().clips.get(clip.id)
        return bundled is None or bundled.sha256 != clip.sha256

    def with_only(self, clips: Iterable[Clip], *, all_lines: bool = True) -> "Bank":
        """Give a view that holds some of its clips.

        Args:
            clips: The clips to keep.
            all_lines: Keep the lines that are said in none of those clips too.

        Returns:
            A bank with all its facts, and the speakers who are heard in those clips.
        """
        view = Bank({clip.id: clip for clip in clips}, self.facts, self.folders)
        heard = {clip.speaker for clip in view.clips.values()}
        view._lines = self._lines
        if not all_lines:
            texts = {clip.text for clip in view.of_kind("speech")}
            view._lines = [line for line in self._lines if line.text in texts]
        view._speakers = [speaker for speaker in self._speakers if speaker.speaker in heard]
        return view

    def of_kind(self, *kinds: ClipKind) -> list[Clip]:
        """List the clips of some kinds.

        Args:
            *kinds: Any of `question`, `speech`, `sound`, `scene` and `tune`.

        Returns:
            The clips of each kind in turn, in the order of their ids.
        """
        return [clip for kind in kinds for clip in self._of_kind[kind]]

    def question(self, text: str) -> Clip | None:
        """Find the clip in which a question is asked.

        Args:
            text: The question's exact words.

        Returns:
            The clip, or None if the question is not voiced.
        """
        return self._questions.get(text)

    def spoken(self, text: str) -> tuple[Clip, ...]:
        """Find the clips that ask a question: one of the whole, or else one of each sentence.

        Args:
            text: The question's exact words.

        Returns:
            The clips in turn, or none if some of it is not voiced.
        """
        texts = [text] if text in self._questions else BETWEEN_SENTENCES.split(text)
        clips = tuple(self._questions[each] for each in texts if each in self._questions)
        return clips if len(clips) == len(texts) else ()

    def said(self, speaker: Speaker, line: Line) -> Clip | None:
        """Find the clip in which a speaker says a line.

        Args:
            speaker: Who speaks.
            line: What they say.

        Returns:
            The clip, or None if they have not recorded that line.
        """
        return self._speech.get((speaker.speaker, line.text))

    def thing(self, clip: Clip) -> Thing:
        """Look up what is heard in a sound or a scene.

        Args:
            clip: The sound or scene.

        Returns:
            The facts about its label. All are empty if things.csv does not list it.
        """
        return self.facts.things.get(clip.label, _UNKNOWN_THING)

    def line(self, clip: Clip) -> Line:
        """Look up the line that is said in a clip.

        Args:
            clip: A clip of English speech.

        Returns:
            The line, with its use and what it is about.

        Raises:
            KeyError: If lines.csv does not list the clip's text, as for imported speech.
        """
        return self.facts.lines[clip.text]

    def speaker(self, clip: Clip) -> Speaker:
        """Look up who speaks in a clip.

        Args:
            clip: A clip of speech, or a question.

        Returns:
            The speaker, with their gender, age, accent and language.

        Raises:
            KeyError: If nobody speaks in the clip.
        """
        return self.facts.speakers[clip.speaker]

    def lines(self, use: str) -> list[Line]:
        """List the lines that have one use.

        Args:
            use: `neutral`, `thing`, `subject`, `person`, `figure`, `quiz`, `scene`, `dialogue` or
                `foreign`.

        Returns:
            The lines, in the order of lines.csv.
        """
        return [line for line in self._lines if line.use == use]

    def speakers(self, use: str = "evidence") -> list[Speaker]:
        """List the English speakers who have one use.

        Args:
            use: `evidence`, `questions` or `accent`.

        Returns:
            The speakers, in the order of their names.
        """
        return [each for each in self._speakers if each.use == use and not each.is_foreign]

    def encoded(self, clip: Clip) -> bytes:
        """Read a clip's file, and check it against its checksum.

        Args:
            clip: One of the bank's clips.

        Returns:
            The file's content, which is Ogg Vorbis.

        Raises:
            EartestError: If the file is missing or has changed.
        """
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
        """Decode a clip.

        Args:
            clip: One of the bank's clips.

        Returns:
            Its audio: mono float32 at 16 kHz.

        Raises:
            EartestError: If the file is missing or has changed.
        """
        return decode_vorbis(self.encoded(clip), clip.file)

    def notices(self) -> str:
        """Gather the licence texts that have to travel with the clips.

        Returns:
            The NOTICES.txt of each folder that holds clips of this bank, joined.
        """
        paths = (folder / codec.NOTICES_FILE for folder in sorted(set(self.folders.values())))
        return "\n".join(path.read_text(encoding="utf-8") for path in paths if path.exists())

    def save_copy(self, folder: Path, clips: Iterable[Clip]) -> None:
        """Write a bank that stands alone, with all the facts and some of the clips.

        Args:
            folder: Where to write it.
            clips: The clips to copy.

        Raises:
            EartestError: If a clip's file is missing or has changed.
        """
        clips = list(clips)
        for clip in clips:
            write_file(folder / clip.file, self.encoded(clip))
        write_facts(folder, self.facts)
        codec.write_index(folder, clips)
        codec.write_credits(folder, clips, self.notices())
        codec.write_manifest(folder, inherits="nothing")


def open_bank(folder: PathLike | None = None) -> Bank:
    """Open a bank, with whatever it inherits from the bundled one.

    Args:
        folder: The bank's folder, or None for the bundled bank.

    Returns:
        The bank, with the clips of every split. Audio is read only when it is asked for.

    Raises:
        EartestError: If the folder is not a bank, its format is newer than this version reads,
            or its index or one of its tables is faulty.
    """
    return _bundled() if folder is None else _read(Path(folder))


def undivided(bank: Bank) -> Bank:
    """The bundled test clips and all the others, whichever split those have gone to."""

    def holds(clip: Clip) -> bool:
        is_bundled = bank.folders.get(clip.id) == BUNDLED
        return clip.split in ("", TEST) if is_bundled else clip.split != RETIRED

    return bank._view(None, holds)


def inherited_facts() -> Facts:
    """What a bank that replaces the bundled audio starts from: everything but the speakers."""
    return replace(_bundled().facts, speakers={})


@cache
def _bundled() -> Bank:
    return _read(BUNDLED)


def _read(folder: Path) -> Bank:
    inherits = codec.read_inheritance(folder)
    clips = codec.read_index(folder)
    facts = read_facts(folder)
    # The bundled clips must be known as such, by whatever path their folder is opened.
    folders = dict.fromkeys(clips, BUNDLED if folder.samefile(BUNDLED) else folder)
    if inherits == "everything":
        bundled = _bundled()
        clips = bundled.clips | clips
        facts = bundled.facts.extended_by(facts)
        folders = {**bundled.folders, **folders}
    elif inherits == "facts":
        facts = inherited_facts().extended_by(facts)
    if inherits != "nothing":  # Such a bank is a copy, whose facts have been through this.
        facts = with_language_groups(facts, labels={clip.label for clip in clips.values()})
    return Bank(clips, facts, folders)
