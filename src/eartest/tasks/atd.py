"""Audio transformation detection: how one tune differs from another."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

from eartest.audio.changes import INVERSES, Change
from eartest.bank.clips import Clip
from eartest.bank.store import Bank
from eartest.tasks.evidence import with_next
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
_NEEDS = "two tunes"


def _tune(clip: Clip, change: Change | None = None) -> Recording:
    return Recording((clip,), change=change)


def _same_tune(bank: Bank, first: Recording, second: Recording) -> bool | None:
    same = bank.facts.same(first.clip.label, second.clip.label)
    return (
        None if same and first.clip is not second.clip else same
    )  # Two takes are not versions of each other.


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


@dataclass
class Version(Template):
    id: str
    subject: str
    other: str
    directions: tuple[tuple[int, int], ...]
    needs = _NEEDS

    def questions(self, bank: Bank) -> Iterable[Question]:
        for change, version in _VERSIONS.items():
            text = f"Two recordings follow. Is {self.subject} {version.format(self.other)}?"
            yield Question(text, {"change": change.value})

    def pools(self, bank: Bank, slots: Slots) -> Sequence[tuple[Clip, Clip]]:
        return with_next(bank.of_kind("tune"), 1)

    def candidates(self, bank: Bank, slots: Slots, pool: tuple[Clip, Clip]) -> Iterable[Candidate]:
        tune, another = pool
        changed = [
            *(_tune(tune, change) for change in Change),
            _tune(another, Change(slots["change"])),
        ]
        for version in changed:
            yield _tune(tune), version
            yield version, _tune(tune)

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        change = Change(slots["change"])
        answers = [
            _is_version(bank, evidence[subject], change, evidence[other])
            for subject, other in self.directions
        ]
        return None if None in answers else any(answers)

    def is_hard(self, bank: Bank, slots: Slots, yes: Evidence, no: Evidence) -> bool:
        return no[0].clip is no[1].clip


class DifferentChanges(Template):
    id = "atd_3"
    needs = _NEEDS

    def questions(self, bank: Bank) -> Iterable[Question]:
        yield Question(
            "Two recordings follow. Are they the same tune, but altered in different ways?"
        )

    def pools(self, bank: Bank, slots: Slots) -> Sequence[tuple[tuple[Clip, Clip], Change]]:
        return list(product(with_next(bank.of_kind("tune"), 1), self._changes()))

    def candidates(
        self, bank: Bank, slots: Slots, pool: tuple[tuple[Clip, Clip], Change]
    ) -> Iterable[Candidate]:
        tunes, first_change = pool
        for second, change in product(tunes, self._changes()):
            yield _tune(tunes[0], first_change), _tune(second, change)

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        first, second = evidence
        if not first.change or not second.change:
            return None
        return _same_tune(bank, first, second) and first.change is not second.change

    def is_hard(self, bank: Bank, slots: Slots, yes: Evidence, no: Evidence) -> bool:
        return yes[1].change is no[1].change

    @staticmethod
    def _changes() -> list[Change]:
        # Few people can recognise a tune that is reversed while its partner is changed too.
        return [change for change in Change if change is not Change.REVERSED]


TEMPLATES = [
    Version("atd_0", "the first one", "the second one", ((0, 1),)),
    Version("atd_1", "the second one", "the first one", ((1, 0),)),
    Version("atd_2", "either one", "the other", ((0, 1), (1, 0))),
    DifferentChanges(),
]
