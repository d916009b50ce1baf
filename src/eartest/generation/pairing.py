"""Matching a template's candidates into families: pairs of twins, or crossed fours.

A template offers candidate evidence for a question, and its rule labels each candidate. This
module sorts them into yes and no, and matches them so that half of an item never gives its answer
away. No candidate is used twice.

A pair is a yes and a no with the same words. A crossed four is two texts by two sounds, whose
answers form a chequerboard. Each row is a pair, and each column has both answers too:

                 sound 1   sound 2
        text A     yes       no
        text B     no        yes
"""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations, islice
from random import Random
from typing import Any, NamedTuple, cast

from eartest.bank.clips import Clip
from eartest.bank.store import Bank
from eartest.errors import EartestError
from eartest.generation.layout import fits
from eartest.generation.picking import parts_of, picked
from eartest.generation.sampling import is_sampled, sample_for
from eartest.ordering import in_turn, shuffled
from eartest.tasks.free_speech import TakesFreeSpeech
from eartest.tasks.registry import is_built_in
from eartest.tasks.template import Candidate, Evidence, Question, Template

_HARD_SHARE = 0.9
_HARD_SEARCH = 400  # Bounds the cost of a pair in a large pool.
_FAMILIES_A_SAMPLE = 3
_PATIENCE = 40
_KEPT_OPEN = 16  # Pools of one question, however frugal.


class Twins(NamedTuple):
    """Evidence for the same question, with opposite answers."""

    yes: Evidence
    no: Evidence


class Family(NamedTuple):
    """One pair of twins, or the two pairs of a crossed four."""

    template: Template
    question: Question
    pairs: tuple[Twins, ...]

    @property
    def size(self) -> int:
        """Its number of items."""
        return 2 * len(self.pairs)

    def differs_in_words(self, twins: Twins) -> bool:
        """Whether twins that should say the same words do not. Unknown words count as others."""
        yes, no = (
            [clip.text or clip for part in twin for clip in part.clips if clip.kind == "speech"]
            for twin in twins
        )
        return self.template.twins_share_words and yes != no


def families(
    bank: Bank,
    template: Template,
    questions: Iterable[Question],
    random: Random,
    *,
    frugal: bool = False,
) -> Iterator[Family]:
    """Every family that a template has, one from each question in turn.

    A pool is opened only when its first turn comes, so taking only a few families is cheap. To take
    very many, be `frugal`: pools are then opened anew at each turn, and memory does not grow.
    """
    return in_turn(
        _of_every_source(bank, template, question, random, frugal)
        for question in shuffled(questions, random)
    )


def has_items(bank: Bank, template: Template, question: Question) -> bool:
    """Whether the bank gives this question at least one family."""
    return next(families(bank, template, [question], Random(0)), None) is not None


def _of_every_source(
    bank: Bank, template: Template, question: Question, random: Random, frugal: bool
) -> Iterator[Family]:
    """One in turn from the candidates that it lists, and from each corpus of free speech."""
    spoken = bank.spoken(question.text)
    if not is_built_in(template):  # A plug-in may look any clip up.
        return _all_families(bank, template, question, spoken, random, frugal)
    scripted, all_voices = parts_of(bank)
    if is_sampled(scripted, template):
        listed = _sampled_families(scripted, template, question, spoken, random)
    else:
        listed = _all_families(scripted, template, question, spoken, random, frugal)
    if not all_voices or not isinstance(template, TakesFreeSpeech):
        return listed

    def match(candidates: Iterable[Candidate]) -> Iterator[Family]:
        labels = _labelled(bank, template, question, spoken, candidates)
        return _matched(bank, template, question, labels, random, by_words=False)

    of_voices = (picked(template, question.slots, voices, match, random) for voices in all_voices)
    return in_turn([listed, *of_voices])


def _sampled_families(
    bank: Bank, template: Template, question: Question, spoken: Sequence[Clip], random: Random
) -> Iterator[Family]:
    """A few from each of many small samples of the bank, until samples bring nothing new."""
    used: set[Evidence] = set()
    barren_samples = 0
    while barren_samples < _PATIENCE:
        sample = sample_for(bank, template, random)
        offered = _all_families(sample, template, question, spoken, random, frugal=False)
        new: list[Family] = []
        for family in offered:
            evidence = [twin for twins in family.pairs for twin in twins]
            if used.isdisjoint(evidence):
                used.update(evidence)
                new.append(family)
                if len(new) == _FAMILIES_A_SAMPLE:
                    break
        barren_samples = 0 if new else barren_samples + 1
        yield from new


def _all_families(
    bank: Bank,
    template: Template,
    question: Question,
    spoken: Sequence[Clip],
    random: Random,
    frugal: bool,
) -> Iterator[Family]:
    """One from each of the question's pools in turn. Twins always come from the same pool.

    The template names each pool with a value of its own choice, which it gets back as `pool`.
    """

    def of_pool(pool: Any, random: Random = random) -> Iterator[Family]:
        candidates = template.candidates(bank, question.slots, pool)
        labels = _labelled(bank, template, question, spoken, candidates)
        by_words = template.twins_share_words
        return _matched(bank, template, question, labels, random, by_words=by_words)

    pools = shuffled(template.pools(bank, question.slots), random)
    if frugal and len(pools) > _KEPT_OPEN:
        seed = random.random()
        return _reopening(lambda at: of_pool(pools[at], Random(f"{seed}/{at}")), len(pools))
    return in_turn(map(of_pool, pools))


def _reopening(open_pool: Callable[[int], Iterator[Family]], pools: int) -> Iterator[Family]:
    """As `in_turn`, for pools that give the same families whenever they are opened."""
    unfinished, taken = list(range(pools)), 0
    while unfinished:
        waiting, unfinished = unfinished, []
        for number in waiting:
            if family := next(islice(open_pool(number), taken, None), None):
                unfinished.append(number)
                yield family
        taken += 1


def _matched(
    bank: Bank,
    template: Template,
    question: Question,
    labels: dict[Evidence, bool],
    random: Random,
    *,
    by_words: bool,
) -> Iterator[Family]:
    if template.crossed:
        return (Family(template, question, four) for four in _crossed_fours(labels, random))
    is_hard = partial(template.is_hard, bank, question.slots)
    pairs = _pairs(labels, by_words, is_hard, random)
    return (Family(template, question, (twins,)) for twins in pairs)


def _labelled(
    bank: Bank,
    template: Template,
    question: Question,
    spoken: Sequence[Clip],
    candidates: Iterable[Candidate],
) -> dict[Evidence, bool]:
    """Whether the rule says yes, for each candidate that is recorded, clear and short enough."""
    labels = {}
    for candidate in candidates:
        if None in candidate:  # The bank has no recording of one of its lines.
            continue
        evidence = cast(Evidence, candidate)
        label = template.rule(bank, question.slots, evidence)
        if isinstance(label, str):  # "no" would count as true.
            raise EartestError(
                f"The rule of {template.id} must give True, False or None, not text."
            )
        if label is not None and fits(spoken, evidence):
            labels[evidence] = bool(label)
    return labels


def _text(evidence: Evidence) -> Hashable:
    """The half of the evidence that a transcript shows."""
    return tuple([clip.text for recording in evidence for clip in recording.clips if clip.text])


def _sound(evidence: Evidence) -> Hashable:
    """The other half: who speaks or what sounds, over which scene, how changed and timed."""
    parts = []
    for recording in evidence:
        sources = tuple([clip.speaker or clip.id for clip in recording.clips])
        parts.append((sources, *recording[1:]))
    return tuple(parts)


@dataclass
class _Unmatched:
    """Candidates that may be each other's twins."""

    yeses: list[Evidence] = field(default_factory=list)
    noes: list[Evidence] = field(default_factory=list)


def _pairs(
    labels: dict[Evidence, bool],
    share_words: bool,
    is_hard: Callable[[Evidence, Evidence], bool],
    random: Random,
) -> Iterator[Twins]:
    """Pair the candidates within each text, and take one pair from each text in turn."""
    by_text: dict[Hashable, _Unmatched] = defaultdict(_Unmatched)
    for evidence in shuffled(labels, random):
        # Where twins need not share words, as in `crli`, all candidates count as one text.
        unmatched = by_text[_text(evidence) if share_words else None]
        if labels[evidence]:
            unmatched.yeses.append(evidence)
        else:
            unmatched.noes.append(evidence)
    return in_turn(_match(unmatched, is_hard, random) for unmatched in by_text.values())


def _match(
    unmatched: _Unmatched, is_hard: Callable[[Evidence, Evidence], bool], random: Random
) -> Iterator[Twins]:
    """Give each yes a no: mostly a hard one, which is a near miss, and otherwise the first."""
    yeses, noes = unmatched.yeses, unmatched.noes
    while yeses and noes:
        yes = yeses.pop()
        chosen = 0
        if random.random() < _HARD_SHARE:
            for index, no in enumerate(islice(noes, _HARD_SEARCH)):
                if is_hard(yes, no):
                    chosen = index
                    break
        # The last one fills the gap, since removing from the middle of a long list is slow.
        noes[chosen], noes[-1] = noes[-1], noes[chosen]
        yield Twins(yes, noes.pop())


@dataclass
class _Row:
    """The unused candidates with one text, each under its sound.

    Two candidates with the same text and sound would be heard as one, so only one is kept.
    """

    yeses: dict[Hashable, Evidence] = field(default_factory=dict)
    noes: dict[Hashable, Evidence] = field(default_factory=dict)


def _crossed_fours(labels: dict[Evidence, bool], random: Random) -> list[tuple[Twins, Twins]]:
    """Take one chequerboard from each two rows in turn, until no two rows have one left."""
    # The order of the search decides how many fours it finds. A size of set that works with one
    # seed must work with all, so the search has an order of its own and its result is shuffled.
    search_order = Random(len(labels))
    rows: dict[Hashable, _Row] = defaultdict(_Row)
    for evidence in shuffled(labels, search_order):
        row = rows[_text(evidence)]
        if labels[evidence]:
            row.yeses[_sound(evidence)] = evidence
        else:
            row.noes[_sound(evidence)] = evidence

    fours = []
    to_try = deque(shuffled(combinations(rows.values(), 2), search_order))
    while to_try:
        row_a, row_b = to_try.popleft()
        if four := _take_chequerboard(row_a, row_b):
            fours.append(four)
            to_try.append((row_a, row_b))
    return shuffled(fours, random)


def _take_chequerboard(row_a: _Row, row_b: _Row) -> tuple[Twins, Twins] | None:
    """Remove the four candidates of the picture at the top of this file, if there are such."""
    sound_1 = next((sound for sound in row_a.yeses if sound in row_b.noes), None)
    sound_2 = next((sound for sound in row_b.yeses if sound in row_a.noes), None)
    if sound_1 is None or sound_2 is None:
        return None
    return (
        Twins(yes=row_a.yeses.pop(sound_1), no=row_a.noes.pop(sound_2)),
        Twins(yes=row_b.yeses.pop(sound_2), no=row_b.noes.pop(sound_1)),
    )
