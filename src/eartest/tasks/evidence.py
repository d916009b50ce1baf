"""Pieces that templates build their candidates and rules from."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, permutations, product
from typing import TypeVar

from eartest.audio.io import to_frames
from eartest.bank.clips import Clip
from eartest.bank.facts import Line, Speaker, Thing
from eartest.bank.store import Bank
from eartest.tasks.template import Candidate, Evidence, Question, Recording

T = TypeVar("T")
Dialogue = tuple[Line, ...]

_ENOUGH_TO_RECOGNISE = to_frames(2.4)
_MOST_REPEATS = 4


def sound(clip: Clip) -> Recording:
    """A sound on its own. A short one repeats, so that it can be recognised."""
    repeats = min(_MOST_REPEATS, _ENOUGH_TO_RECOGNISE // clip.frames)
    return Recording((clip,) * max(1, repeats))


def sounds(bank: Bank, kind: str = "") -> list[Recording]:
    """List a bank's sounds and scenes, each as a recording that a template can offer.

    Args:
        bank: The bank that the template was given.
        kind: Only things of this kind, such as `animal` or `vehicle`.

    Returns:
        One recording for each take. A short take repeats, so that it can be recognised.

    Raises:
        Nothing.
    """
    return [
        sound(clip)
        for clip in bank.of_kind("sound", "scene")
        if not kind or bank.thing(clip).kind == kind
    ]


def speech(
    bank: Bank, speakers: Iterable[Speaker], lines: Iterable[Line], scene: Clip | None = None
) -> Recording | None:
    """Make one recording in which each speaker in turn says a line.

    Args:
        bank: The bank that the template was given.
        speakers: Who speaks, in order.
        lines: What each of them says.
        scene: A clip to play behind them.

    Returns:
        The recording, or None if the bank lacks one of the clips. A candidate that holds None is
        skipped.

    Raises:
        ValueError: If there are not as many lines as speakers.
    """
    clips = []
    for speaker, line in zip(speakers, lines, strict=True):
        clip = bank.said(speaker, line)
        if clip is None:
            return None
        clips.append(clip)
    return Recording(tuple(clips), scene)


def one_each(bank: Bank, speakers: Iterable[Speaker], lines: Iterable[Line]) -> Candidate:
    """One recording for each speaker and line."""
    clips = (bank.said(speaker, line) for speaker, line in zip(speakers, lines, strict=True))
    return tuple(Recording((clip,)) if clip else None for clip in clips)


def dialogues(bank: Bank, about: str = "") -> list[Dialogue]:
    """The two-line dialogues that suggest a scene, or those that suggest none."""
    found: dict[str, Dialogue] = {}
    for line in bank.lines("dialogue"):
        found[line.dialogue] = (*found.get(line.dialogue, ()), line)
    return [lines for lines in found.values() if len(lines) == 2 and lines[0].about == about]


def with_next(things: Sequence[T], reach: int) -> list[tuple[T, T]]:
    """Each thing with the `reach` that follow it round a ring: varied pairs, but not all pairs."""
    steps = range(1, min(reach, len(things) - 1) + 1)
    return [
        (thing, things[(index + step) % len(things)])
        for index, thing in enumerate(things)
        for step in steps
    ]


def cast(bank: Bank, lines: Sequence[Line], use: str = "evidence") -> list[Speaker]:
    """The speakers who have recorded all of these lines. Not every voice says every line."""
    return [
        speaker for speaker in bank.speakers(use) if all(bank.said(speaker, line) for line in lines)
    ]


def man_and_woman(bank: Bank, lines: Sequence[Line]) -> Iterator[Candidate]:
    """Two lines in either order, one said by a man and one by a woman."""
    for order, speakers in product(permutations(lines), permutations(cast(bank, lines), 2)):
        if {speaker.gender for speaker in speakers} == {"man", "woman"}:
            yield one_each(bank, speakers, order)


def can_tell_apart(bank: Bank, names: Iterable[str]) -> bool:
    """Whether no two of these languages or voices are listed as confusable."""
    return all(bank.facts.same(a, b) is not None for a, b in combinations(set(names), 2))


def genders(bank: Bank, evidence: Evidence) -> list[str]:
    return [bank.speaker(clip).gender for recording in evidence for clip in recording.clips]


def spoken_by_the(bank: Bank, gender: str, evidence: Evidence) -> Clip | None:
    """The clip of "the man" or "the woman", if that means exactly one speaker."""
    heard = genders(bank, evidence)
    if heard.count(gender) != 1 or "" in heard:
        return None
    clips = [clip for recording in evidence for clip in recording.clips]
    return clips[heard.index(gender)]


def said_by_the(bank: Bank, gender: str, evidence: Evidence) -> Line | None:
    """The line of the script that "the man" or "the woman" says."""
    clip = spoken_by_the(bank, gender, evidence)
    return None if clip is None else bank.line(clip)


def both(first: bool | None, second: bool | None) -> bool | None:
    """Unclear if either is: an item should not rest beside a fact that people could argue about."""
    return None if first is None or second is None else first and second


def equal(first: str, second: str) -> bool | None:
    return first == second if first and second else None


def has(thing: Thing, fact: str) -> bool | None:
    match fact:
        case "mammal":
            return equal(thing.animal_class, "mammal")
        case "indoors" | "outdoors":
            return equal(thing.setting, fact)
        case "ridden":
            return thing.ridden
        case "flies":
            return thing.flies
    raise ValueError(f"no such fact: {fact}")


def compares(thing: Thing, size: str, other: Thing) -> bool | None:
    """Whether `thing` is `size` (bigger or smaller) than `other`."""
    return thing.is_bigger_than(other) if size == "bigger" else other.is_bigger_than(thing)


def for_each(wording: str, slot: str, values: Iterable[str]) -> list[Question]:
    return [Question(wording.format(value.replace("_", " ")), {slot: value}) for value in values]
