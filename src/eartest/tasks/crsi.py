"""Cross-recording speaker identification.

The two recordings never share words. A no takes the other voice whose clip is most like the yes's
in gender, length and peak, so that a pace or a level does not give the speaker away.

In free speech, a speaker who is heard twice is heard in two sessions if there are two, and a
conversation is two people who each read a sentence.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

from eartest.bank.facts import Line, Speaker
from eartest.bank.store import Bank
from eartest.tasks.evidence import (
    Dialogue,
    can_tell_apart,
    cast,
    dialogues,
    one_each,
    speech,
    with_next,
)
from eartest.tasks.free_speech import (
    Alike,
    Picker,
    TakesFreeSpeech,
    Voices,
    clip_unlikeness,
    in_a_row,
)
from eartest.tasks.template import Candidate, Evidence, Question, Recording, Slots

_OTHER_GENDER = 10
_MOST_ALIKE_SHARE = 1 / 3


class _Voices(TakesFreeSpeech):
    needs = "three speakers with four short clips each, from the script or from one corpus"

    def usable(self, voices: Voices) -> Voices | None:
        return super().usable(voices.recognisable) if super().usable(voices) else None

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        first, second = ([clip.speaker for clip in recording.clips] for recording in evidence)
        return self.holds(first, second) if can_tell_apart(bank, first + second) else None

    def holds(self, first: list[str], second: list[str]) -> bool | None:
        """The answer, given who speaks in each recording."""
        return set(first) == set(second)

    def is_hard(self, bank: Bank, slots: Slots, yes: Evidence, no: Evidence) -> bool:
        """The second recordings differ in one voice."""
        return sum(a is not b for a, b in zip(yes[1].clips, no[1].clips, strict=True)) == 1


def _unlikeness(bank: Bank, line: Line, one: Speaker, other: Speaker) -> float:
    """How easily two speakers' clips of a line are told apart without hearing who speaks."""
    first, second = bank.said(one, line), bank.said(other, line)
    assert first is not None
    assert second is not None
    return clip_unlikeness(first, second) + _OTHER_GENDER * (one.gender != other.gender)


def _stand_ins(bank: Bank, line: Line, speaker: Speaker, heard: Sequence[Speaker]) -> list[Speaker]:
    """The voice most like `speaker` on a line, if any can be told from all who are `heard`."""
    others = [
        other
        for other in cast(bank, [line])
        if all(bank.facts.same(other.speaker, one.speaker) is False for one in heard)
    ]
    return sorted(others, key=lambda other: _unlikeness(bank, line, speaker, other))[:1]


def _like_voices(picker: Picker) -> Alike:
    """They are of one gender, unless no two of the speakers are."""
    voices = picker.voices
    speaker = picker.speaker(voices.speakers)
    has_choice = any(len(alike) > 1 for alike in voices.with_trait("gender").values())
    return picker.alike(speaker, lambda other: other.gender == speaker.gender or not has_choice)


class _LinesPool(NamedTuple):
    lines: tuple[Line, Line]
    first_speaker: Speaker


@dataclass
class SamePerson(_Voices):
    id: str
    wording: str

    def questions(self, bank: Bank) -> Iterable[Question]:
        yield Question(self.wording)

    def pools(self, bank: Bank, slots: Slots) -> Sequence[_LinesPool]:
        return [
            _LinesPool(lines, speaker)
            for lines in with_next(bank.lines("neutral"), 15)
            for speaker in cast(bank, lines)
        ]

    def candidates(self, bank: Bank, slots: Slots, pool: _LinesPool) -> Iterable[Candidate]:
        speaker = pool.first_speaker
        _, second_line = pool.lines
        for second_speaker in (speaker, *_stand_ins(bank, second_line, speaker, heard=[speaker])):
            yield one_each(bank, (speaker, second_speaker), pool.lines)

    def pick(self, picker: Picker, slots: Slots) -> Sequence[Evidence]:
        seconds = _like_voices(picker)
        first = picker.clip(seconds.one.speaker, besides=seconds)
        return [in_a_row(first, second) for second in seconds]


class _DialoguesPool(NamedTuple):
    first: Dialogue
    second: Dialogue
    couple: tuple[Speaker, Speaker]
    """Who speaks in the first dialogue."""

    def with_second_by(self, bank: Bank, couple: Sequence[Speaker]) -> Candidate:
        return speech(bank, self.couple, self.first), speech(bank, couple, self.second)


def _dialogue_pools(bank: Bank) -> list[_DialoguesPool]:
    return [
        _DialoguesPool(first, second, couple)
        for first, second in with_next(dialogues(bank), 7)
        for couple in permutations(cast(bank, first + second), 2)
    ]


class SamePeople(_Voices):
    id = "crsi_2"

    def questions(self, bank: Bank) -> Iterable[Question]:
        yield Question(
            "Two conversations follow. Are the same two people speaking in both of them?"
        )

    def pools(self, bank: Bank, slots: Slots) -> Sequence[_DialoguesPool]:
        return _dialogue_pools(bank)

    def candidates(self, bank: Bank, slots: Slots, pool: _DialoguesPool) -> Iterable[Candidate]:
        opening, reply = pool.second
        for opener, replier in permutations(pool.couple):
            yield pool.with_second_by(bank, (opener, replier))
            for stand_in in _stand_ins(bank, opening, opener, heard=pool.couple):
                yield pool.with_second_by(bank, (stand_in, replier))
            for stand_in in _stand_ins(bank, reply, replier, heard=pool.couple):
                yield pool.with_second_by(bank, (opener, stand_in))

    def pick(self, picker: Picker, slots: Slots) -> Sequence[Evidence]:
        later = _like_voices(picker)
        partner = picker.speaker(picker.voices.speakers, besides=later).speaker
        partner_later = picker.clip(partner, besides=later)
        earlier = picker.clip(later.one.speaker, besides=[*later, partner_later])
        partner_earlier = picker.clip(partner, besides=[*later, partner_later, earlier])
        first = picker.one_of([(earlier, partner_earlier), (partner_earlier, earlier)])
        partner_opens = picker.one_of([True, False])
        seconds = ((partner_later, c) if partner_opens else (c, partner_later) for c in later)
        return [(Recording(first), Recording(second)) for second in seconds]


class SameOrder(_Voices):
    id = "crsi_3"

    def questions(self, bank: Bank) -> Iterable[Question]:
        yield Question(
            "Two conversations follow. Do the two people speak in the same order in both of them?"
        )

    def pools(self, bank: Bank, slots: Slots) -> Sequence[_DialoguesPool]:
        """The two voices trade places, so the couples that are most alike are kept."""

        def unlikeness(pool: _DialoguesPool) -> float:
            return sum(_unlikeness(bank, line, *pool.couple) for line in pool.second)

        pools = sorted(_dialogue_pools(bank), key=unlikeness)
        return pools[: math.ceil(len(pools) * _MOST_ALIKE_SHARE)]

    def candidates(self, bank: Bank, slots: Slots, pool: _DialoguesPool) -> Iterable[Candidate]:
        return (pool.with_second_by(bank, order) for order in permutations(pool.couple))

    def pick(self, picker: Picker, slots: Slots) -> Sequence[Evidence]:
        openings = _like_voices(picker)
        # Speakers with no words in common trade places, and take their own sentences with them.
        replies = picker.another_sentence(openings) if picker.share_words else openings
        opening = picker.clip(openings.one.speaker, besides=[*openings, *replies])
        reply = picker.clip(openings.other.speaker, besides=[*openings, *replies, opening])
        seconds = [(openings.one, replies.other), (openings.other, replies.one)]
        return [(Recording((opening, reply)), Recording(second)) for second in seconds]

    def holds(self, first: list[str], second: list[str]) -> bool | None:
        return first == second if set(first) == set(second) else None


TEMPLATES = [
    SamePerson("crsi_0", "Two recordings follow. Is the same person speaking in both of them?"),
    SamePerson("crsi_1", "Do the two recordings that follow have the same speaker?"),
    SamePeople(),
    SameOrder(),
]
