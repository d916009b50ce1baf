"""Audio transformation detection: how one tune differs from another.

In a third of the pairs, the no is another tune under the same changes. In the rest it is the same
tune under another change.

Free speech serves the questions that do not say "tune". Both twins then play one utterance twice,
under changes that leave its words whole.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from eartest.audio.effects import INVERSES, Change
from eartest.audio.io import to_frames
from eartest.bank.clips import Clip
from eartest.bank.store import Bank
from eartest.ordering import rank
from eartest.tasks.free_speech import DeadEndError, Picker, TakesFreeSpeech
from eartest.tasks.template import Candidate, Evidence, Question, Recording, Slots, Template

_VERSIONS = {
    Change.TRUNCATED: "a copy of {} with its ending cut off",
    Change.FASTER: "a faster version of {}",
    Change.SLOWER: "a slower version of {}",
    Change.LOUDER: "a louder version of {}",
    Change.QUIETER: "a quieter version of {}",
    Change.REVERSED: "a copy of {} played backwards",
    Change.HIGHER: "a higher pitched version of {}",
    Change.LOWER: "a lower pitched version of {}",
}
_KEEP_THE_WORDS = [c for c in Change if c not in (Change.TRUNCATED, Change.REVERSED)]
_SHORTEST_SPEECH = to_frames(1.5)
_ANOTHER_TUNE_EVERY = 3
FIRST, SECOND = 0, 1


def _tune(clip: Clip, change: Change | None = None) -> Recording:
    return Recording((clip,), change=change)


def _another_tune(bank: Bank, tune: Clip, reason: str) -> Clip | None:
    """One that a listener can tell from it. Each reason makes its own fixed choice."""
    others = [c for c in bank.of_kind("tune") if bank.facts.same(c.label, tune.label) is False]
    return others[rank(tune.id + reason) % len(others)] if others else None


def _same_tune(bank: Bank, first: Recording, second: Recording) -> bool | None:
    if first.clip == second.clip:
        return True
    same = bank.facts.same(first.clip.label, second.clip.label)
    return None if same else same  # Two takes are not versions of each other.


def _is_version(bank: Bank, subject: Recording, change: Change, other: Recording) -> bool | None:
    """Whether `subject` is `other` under `change`. If B is slower than A, A is faster than B."""
    same = _same_tune(bank, subject, other)
    if not same:
        return same
    if subject.change and other.change:
        return None
    if subject.change:
        return subject.change is change
    return other.change is not None and INVERSES.get(other.change) is change


class _VersionPool(NamedTuple):
    tune: Clip
    changed: int
    """Which recording is changed: FIRST or SECOND."""
    another: Clip | None
    """The tune that the noes play in its place, if they play another."""

    def evidence(self, played: Clip, change: Change) -> Evidence:
        original, version = _tune(self.tune), _tune(played, change)
        return (version, original) if self.changed == FIRST else (original, version)


@dataclass
class Version(TakesFreeSpeech):
    id: str
    subject: str
    other: str
    subjects: tuple[int, ...]
    """The recordings that `subject` may mean."""
    needs = "two tunes, or speech that is not from the script"

    def questions(self, bank: Bank) -> Iterable[Question]:
        for change, version in _VERSIONS.items():
            text = f"Two recordings follow. Is {self.subject} {version.format(self.other)}?"
            yield Question(text, {"change": change.value})

    def pools(self, bank: Bank, slots: Slots) -> Sequence[_VersionPool]:
        asked = self.id + slots["change"]
        pools = []
        sides = product((FIRST, SECOND), bank.of_kind("tune"))
        for turn, (changed, tune) in enumerate(sides, start=rank(asked)):
            another = _another_tune(bank, tune, asked) if turn % _ANOTHER_TUNE_EVERY == 0 else None
            pools.append(_VersionPool(tune, changed, another))
        return pools

    def candidates(self, bank: Bank, slots: Slots, pool: _VersionPool) -> Iterable[Candidate]:
        for change in Change:
            of_same_tune = pool.evidence(pool.tune, change)
            if pool.another is None:
                yield of_same_tune
            elif self.rule(bank, slots, of_same_tune):
                yield of_same_tune
                yield pool.evidence(pool.another, change)

    def pick(self, picker: Picker, slots: Slots) -> Sequence[Evidence]:
        clip = picker.one_of(picker.voices.clips)
        if clip.frames < _SHORTEST_SPEECH:
            raise DeadEndError
        pool = _VersionPool(clip, changed=picker.one_of((FIRST, SECOND)), another=None)
        return [pool.evidence(clip, picker.one_of(_KEEP_THE_WORDS)) for _ in ("yes", "no")]

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        first, second = evidence
        change = Change(slots["change"])
        by_subject = {
            FIRST: _is_version(bank, first, change, second),
            SECOND: _is_version(bank, second, change, first),
        }
        answers = [by_subject[subject] for subject in self.subjects]
        return None if None in answers else any(answers)


class _ChangesPool(NamedTuple):
    """Exactly one pair of twins, which share their first recording."""

    first: Recording
    second_if_yes: Recording
    second_if_no: Recording


class DifferentChanges(Template):
    id = "atd_3"
    needs = "two tunes"
    # Few people can recognise a tune that is reversed while its partner is changed too.
    changes = tuple(change for change in Change if change is not Change.REVERSED)

    def questions(self, bank: Bank) -> Iterable[Question]:
        yield Question(
            "Two recordings follow. Are they the same tune, "
            "but with a difference in speed, pitch, volume or length?"
        )

    def pools(self, bank: Bank, slots: Slots) -> Sequence[_ChangesPool]:
        pools = []
        for turn, (tune, change) in enumerate(product(bank.of_kind("tune"), self.changes)):
            first = _tune(tune, change)
            rest = [other for other in self.changes if other is not change]
            one, two, *_ = sorted(rest, key=lambda other: rank(tune.id + change + other))
            pools.append(_ChangesPool(first, _tune(tune, one), second_if_no=first))
            # One such pool for every two of the kind above makes a third.
            if turn % 2 and (another := _another_tune(bank, tune, change)):
                pools.append(_ChangesPool(first, _tune(tune, two), _tune(another, two)))
        return pools

    def candidates(self, bank: Bank, slots: Slots, pool: _ChangesPool) -> Iterable[Candidate]:
        return [(pool.first, pool.second_if_yes), (pool.first, pool.second_if_no)]

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        first, second = evidence
        if not first.change or not second.change:
            return None
        return _same_tune(bank, first, second) and first.change is not second.change


TEMPLATES = [
    Version("atd_0", "the first one", "the second one", subjects=(FIRST,)),
    Version("atd_1", "the second one", "the first one", subjects=(SECOND,)),
    Version("atd_2", "either one", "the other", subjects=(FIRST, SECOND)),
    DifferentChanges(),
]
