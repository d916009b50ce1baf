"""Choosing from a corpus by its tables alone: which files can serve, and which come first.

No order here depends on a seed, so an import that is stopped or repeated chooses the same files.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple
from unicodedata import east_asian_width

from eartest.authoring.corpora.entries import FAULTY_ROW, Entry, freesound_take
from eartest.bank.clips import ClipKind
from eartest.bank.facts import TRAITS, Facts, Speaker
from eartest.bank.labels import LeftOut, match_labels
from eartest.bank.store import open_bank
from eartest.bank.wording import words_of
from eartest.errors import EartestError
from eartest.ordering import grouped, in_turn, rank

MOST_CLIPS = 100_000
_ENOUGH_UTTERANCES = 10
# About 2 to 6 s. A length in letters is the same for everyone who reads the text.
_HANDY_LETTERS = range(25, 91)
_LETTERS_IN_AN_IDEOGRAPH = 3
_FREESOUND_ADDRESS = re.compile(
    r"freesound\.org/(?:people/[^/]+/sounds/|s/|samplesViewSingle\.php\?id=)(\d+)"
)

_MISSING = "listed but not on disk"
_BAD_TEXT = "a transcript that is not UTF-8"
_BUNDLED = "a recording that the bundled audio uses"
_OVER_MOST_SPEAKERS = "beyond --max-speakers"


class Wanted(NamedTuple):
    """A file that can become a clip. Speech has no `label`."""

    entry: Entry
    kind: ClipKind
    label: str = ""


Queues = dict[str, list[Wanted]]  # For each label or speaker, the best files first.


class Omission(NamedTuple):
    """So many `files` were left out for one `reason`. The `example` names the first."""

    reason: str
    files: int
    example: str


class Omissions:
    """Counts what an import leaves out, by reason."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add(self, reason: str, example: str, files: int = 1) -> None:
        self._counts[reason] += files
        self._examples.setdefault(reason, example)

    def commonest_first(self) -> list[Omission]:
        return [
            Omission(reason, files, self._examples[reason])
            for reason, files in self._counts.most_common()
        ]


def choose_sounds(
    entries: Iterable[Entry], facts: Facts, omissions: Omissions, *, cap: int | None
) -> Queues:
    """Under a cap, every source recording gives one clip before any gives a second."""
    matched = cache(partial(match_labels, facts))
    bundled = _bundled_recordings()
    wanted = []
    for entry in entries:
        match = matched(entry.labels) if entry.labels else LeftOut(FAULTY_ROW)
        if fault := _fault(entry) or (_BUNDLED if entry.take_of in bundled else ""):
            omissions.add(fault, entry.name)
        elif isinstance(match, LeftOut):
            omissions.add(match.reason, f"{entry.name} ({', '.join(entry.labels)})")
        else:
            wanted.append(Wanted(entry, match.kind, match.label))
    wanted.sort(key=lambda each: (rank(each.entry.take_of), each.entry.name))
    by_label = grouped(wanted, lambda each: each.label)
    _require_room(map(len, by_label.values()), cap, "--per-label")
    return {
        label: list(in_turn(grouped(files, lambda each: each.entry.take_of).values()))
        for label, files in sorted(by_label.items())
    }


def _bundled_recordings() -> set[str]:
    """Such a recording would be in two splits at once, under two names."""
    credits = (f"{clip.source} {clip.author}" for clip in open_bank().clips.values())
    return {
        freesound_take(sound_id)
        for credit in credits
        for sound_id in _FREESOUND_ADDRESS.findall(credit)
    }


def _fault(entry: Entry) -> str:
    if entry.fault != FAULTY_ROW and not entry.path.is_file():
        return _MISSING
    return _BAD_TEXT if "\ufffd" in entry.text else entry.fault


def _require_room(sizes: Iterable[int], cap: int | None, options: str) -> None:
    total = sum(min(size, cap or size) for size in sizes)
    if total > MOST_CLIPS:
        raise EartestError(
            f"That would import up to {total:,} clips, and the limit is {MOST_CLIPS:,}. "
            f"Take fewer with {options}."
        )


@dataclass(slots=True)
class _Person:
    """All that a corpus says of one speaker, whose rows need not agree."""

    accounts: set[Speaker]
    first_file: str
    files: int = 0

    def agreed(self) -> Speaker:
        def undisputed(trait: str) -> str:
            told: set[str] = {getattr(account, trait) for account in self.accounts} - {""}
            return told.pop() if len(told) == 1 else ""

        return replace(
            next(iter(self.accounts)),
            gender=undisputed("gender"),
            age=undisputed("age"),
            accent=undisputed("accent"),
        )


def choose_speech(
    read_entries: Callable[[], Iterable[Entry]],
    omissions: Omissions,
    *,
    cap: int | None,
    max_speakers: int | None,
    imported: Collection[str],
) -> Queues:
    """Choose speakers, and put first what they have in common, so that twins can share words.

    Args:
        read_entries: Reads the corpus. It is read twice, and only what is chosen is held.
        omissions: Takes the files that are left out.
        cap: The most clips of one speaker.
        max_speakers: The most speakers of one language.
        imported: The speakers whom the bank has already, and who keep their places.
    """
    people = _people_in(read_entries(), omissions)
    speakers = _chosen_speakers(people, max_speakers, imported)
    for name, person in people.items():
        if name not in speakers:
            omissions.add(_OVER_MOST_SPEAKERS, person.first_file, files=person.files)
    sizes = (people[name].files for name in speakers)
    _require_room(sizes, cap, "--per-speaker and --max-speakers")

    wordings: dict[str, str] = {}
    queues: Queues = {name: [] for name in speakers}
    for entry in read_entries():
        if entry.speaker and entry.speaker.speaker in speakers and not _fault(entry):
            name = entry.speaker.speaker
            text = wordings.setdefault(words_of(entry.text), entry.text)
            queues[name].append(Wanted(entry._replace(speaker=speakers[name], text=text), "speech"))
    _put_shared_texts_first(queues)
    return queues


def _people_in(entries: Iterable[Entry], omissions: Omissions) -> dict[str, _Person]:
    people: dict[str, _Person] = {}
    for entry in entries:
        if fault := _fault(entry):
            omissions.add(fault, entry.name)
        elif entry.speaker:
            person = people.setdefault(entry.speaker.speaker, _Person(set(), entry.name))
            person.accounts.add(entry.speaker)
            person.files += 1
    return people


def _chosen_speakers(
    people: dict[str, _Person], most: int | None, imported: Collection[str]
) -> dict[str, Speaker]:
    def tier(speaker: Speaker) -> tuple[bool, ...]:
        says_little = people[speaker.speaker].files < _ENOUGH_UTTERANCES
        return says_little, not speaker.gender, not speaker.age

    everyone = sorted(
        (person.agreed() for person in people.values()),
        key=lambda speaker: (tier(speaker), rank(speaker.speaker)),
    )
    chosen = []
    for speakers in grouped(everyone, lambda speaker: speaker.language).values():
        tiers = grouped(speakers, tier).values()
        in_order = (speaker for alike in tiers for speaker in _varied(alike, TRAITS))
        chosen += sorted(in_order, key=lambda speaker: speaker.speaker not in imported)[:most]
    return {speaker.speaker: speaker for speaker in chosen}


def _varied(speakers: Sequence[Speaker], traits: Sequence[str]) -> Iterator[Speaker]:
    """Each gender in turn, and within it each age, and within that each accent."""
    if not traits:
        return iter(speakers)
    groups = grouped(speakers, lambda speaker: getattr(speaker, traits[0])).values()
    largest_first = sorted(groups, key=len, reverse=True)
    return in_turn(_varied(group, traits[1:]) for group in largest_first)


def _put_shared_texts_first(queues: Queues) -> None:
    readers = Counter(
        text for queue in queues.values() for text in {each.entry.text for each in queue}
    )

    def preference(wanted: Wanted) -> tuple[float, bool, int]:
        text = wanted.entry.text
        is_handy = _letters_in(text) in _HANDY_LETTERS
        other_readers = readers[text] - 1
        return -other_readers * (1 if is_handy else 0.5), not is_handy, rank(text)

    for queue in queues.values():
        queue.sort(key=preference)


def _letters_in(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(_LETTERS_IN_AN_IDEOGRAPH if east_asian_width(each) == "W" else 1 for each in text)
