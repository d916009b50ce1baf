"""Train items without end, which move towards what a model is just learning."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any, NamedTuple, Self

from eartest.audio.io import Decibels, Samples
from eartest.bank.clips import TRAIN
from eartest.bank.store import open_bank
from eartest.datasets.recipes import Recipes
from eartest.dials import recipe_settings
from eartest.errors import EartestError, unknown
from eartest.files import PathLike
from eartest.generation.chains import chain_families, voiced_script
from eartest.generation.drawing import open_supply, shortfall, voiced_families
from eartest.generation.finishing import items_of
from eartest.generation.generate import named_templates
from eartest.generation.own_clips import own_evidence, own_part, require_divisible
from eartest.generation.pairing import Family
from eartest.items import Item
from eartest.ordering import grouped, rank
from eartest.records import as_record
from eartest.tasks.chain import Chain
from eartest.tasks.names import CHAIN, select_tasks
from eartest.tasks.registry import OwnTemplates, all_templates
from eartest.tasks.sentences import Script
from eartest.tasks.template import Template

_STATE_FORMAT = 1
_CACHE_MEGABYTES = 100
_QUESTION_JITTER: Decibels = 3
_REMEMBERED = 100  # Rewards of a strand.
_LEAST_WEIGHT, _UNTOLD_WEIGHT, _UNTOLD_COUNTS_AS = 0.05, 0.1, 5


class Sample(NamedTuple):
    """One item of a stream.

    Args:
        item: Its question, `answer`, facets and recipe.
        audio: Mono float32 at 16 kHz.
        strand: Its template, and for a chain its depth too, as in `chain_know/3`.
    """

    item: Item
    audio: Samples
    strand: str


def stream(
    *,
    seed: int = 0,
    tasks: Iterable[str] = (),
    bank: PathLike | None = None,
    only_own: bool = False,
    templates: OwnTemplates = (),
    only: Iterable[str] = (),
    dials: Mapping[str, float] | Iterable[str] = (),
    shard: tuple[int, int] | None = None,
) -> "Stream":
    """Give fresh items of the train split without end. It needs no model and no PyTorch.

    An item returns only when its task has run out, and then with other pauses, levels and speeds.

    Args:
        seed: The same seed, settings and rewards give the same samples.
        tasks: Only the tasks with these codes. The default is all of them, with `chain`.
        bank: The folder of your own bank. Its splits.csv records what is used for training.
        only_own: Use no bundled audio but the spoken questions.
        templates: Your own templates, or their files.
        only: Only the templates with these ids.
        dials: Fixed amounts, as in `generate`.
        shard: This process's number from 0, and how many there are. The default comes from the
            variables `RANK` and `WORLD_SIZE`. The workers of a `DataLoader` divide it further.

    Returns:
        An iterator of samples, in which twins follow each other.

    Raises:
        EartestError: If a name is unknown, or the bank has no item of a task that was named.
    """
    number, total = shard or (int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1)))
    if not 0 <= number < total:
        raise EartestError(f"A shard is (NUMBER, TOTAL), counted from 0, and not {shard}.")
    own = [templates] if isinstance(templates, str | os.PathLike) else list(templates)
    folder = None if bank is None else str(Path(bank).resolve())
    tasks, only = ([names] if isinstance(names, str) else names for names in (tasks, only))
    asked = _Asked(str(seed), [*tasks], [*only], only_own, recipe_settings(dials))
    return Stream(_Stock(asked, folder, own), (number, total))


@dataclass(frozen=True)
class _Asked:
    seed: str
    tasks: list[str]
    only: list[str]
    only_own: bool
    dials: dict[str, int | float]


@dataclass
class _State:
    format: int
    asked: _Asked
    families: int = 0
    rounds: dict[str, int] = field(default_factory=dict)
    """By task, how often it has run out."""
    places: dict[str, int] = field(default_factory=dict)
    """By strand, how many of this round's families have gone by, in all the shards."""
    spent: list[str] = field(default_factory=list)
    unfinished: tuple[str, int] | None = None
    """The strand whose next family has been begun, and how many of its items were given."""
    rewards: dict[str, tuple[float, int]] = field(default_factory=dict)
    """By strand, the mean of the latest rewards and their number."""


class _Stock:
    """Each strand's families, in an order that all the shards share."""

    def __init__(self, asked: _Asked, folder: str | None, own: OwnTemplates) -> None:
        self.asked, self._folder, self._own = asked, folder, own
        whole = open_bank(folder)
        require_divisible(whole, TRAIN)
        if own_evidence(whole):
            whole.record_split(TRAIN)
        view = whole.in_split(TRAIN)
        self.bank = own_part(view) if asked.only_own else view
        self.recipes = Recipes(self.bank, _CACHE_MEGABYTES)
        self._open: dict[str, tuple[int, int, Iterator[Family | None]]] = {}
        self.strands = dict(self._strands())
        self.of_task = grouped(self.strands, lambda strand: self.strands[strand].task)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Stock, (self.asked, self._folder, self._own)

    def _strands(self) -> Iterator[tuple[str, Template]]:
        asked, is_any = self.asked, False
        named = named_templates(all_templates(self._own), asked.only)
        templates_of = grouped((each.tuned(asked.dials) for each in named), lambda t: t.task)
        for task in select_tasks(asked.tasks, templates_of):
            able = [each for each in templates_of[task] if open_supply(self.bank, each, 0)]
            if not able and (asked.tasks or asked.only):
                reason = shortfall(self.bank, templates_of[task][0])
                raise EartestError(f"The train split has no item of {task}: {reason}.")
            for template in able:
                is_any = True
                if isinstance(template, Chain):
                    for depth in sorted(template.depths):
                        yield f"{template.id}/{depth}", template.tuned({"depth": depth})
                else:
                    yield template.id, template
        if not is_any:
            raise EartestError("The train split of this bank has no items.")

    @cached_property
    def _script(self) -> Script:
        return voiced_script(self.bank)

    def family(self, strand: str, turn: int, place: int) -> Family | None:
        """The one at a place in a round, which is its `turn`. None if there are fewer."""
        template, seed = self.strands[strand], f"{self.asked.seed}/{turn}"
        if isinstance(template, Chain):  # Chains do not run out, so each is found by itself.
            random = Random(f"{seed}/{strand}/{place}")
            return next(chain_families(self.bank, template, random, self._script), None)
        opened_in, passed, rest = self._open.pop(strand, (None, 0, iter(())))
        if opened_in != turn or passed > place:
            passed, rest = 0, voiced_families(self.bank, template, seed, frugal=True)
        family = next(islice(rest, place - passed, None), None)
        if family:
            self._open[strand] = turn, place + 1, rest
        return family


class Stream:
    """What `stream` returns: an endless iterator of samples, which can be pickled."""

    def __init__(self, stock: _Stock, shard: tuple[int, int]) -> None:
        self._stock, self._shard = stock, shard
        self._state = _State(_STATE_FORMAT, stock.asked)
        self._in_hand: tuple[object, list[Item]] = None, []

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Sample:
        state, shard = self._state, _within_worker(self._shard)
        while True:
            strand, given = state.unfinished or (self._next_strand(shard), 0)
            turn, passed = self._round_of(strand), state.places.get(strand, 0)
            # The offset keeps a small template from always going to the same shards.
            place = passed + (shard[0] - passed - turn - rank(strand)) % shard[1]
            if given and place != passed:  # Another shard finishes that family.
                given = 0
            if items := self._items(strand, turn, place):
                break
            self._run_out(strand)
        is_last = given + 1 >= len(items)
        state.places[strand] = place + is_last
        state.unfinished = None if is_last else (strand, given + 1)
        item = items[given]
        return Sample(item, self._stock.recipes.render(item.tracks, item.frames or 0), strand)

    def tell(self, samples: Iterable[Sample | Item | str], rewards: Iterable[float | None]) -> None:
        """Say how the model did, so that more come from the strands that it is just learning.

        A strand's weight is highest at a mean reward of 0.75, and lowest at chance or at 1. It is
        never 0. Only this copy of the stream is told, and not those in a loader's workers.

        Args:
            samples: Samples, their items or their strands.
            rewards: For each, from 0 for a wrong reply to 1 for a right one. None is passed over.

        Raises:
            EartestError: If a reward is out of range, a strand is unknown, or the numbers differ.
        """
        if isinstance(samples, Sample | Item | str):
            raise EartestError("`tell` takes a list of samples, and a list of their rewards.")
        strands, given = [*map(_strand_of, samples)], [*rewards]
        if len(strands) != len(given):
            raise EartestError(f"{len(strands)} samples came with {len(given)} rewards.")
        told = [
            (s, float(reward))
            for s, reward in zip(strands, given, strict=True)
            if reward is not None
        ]
        for strand, reward in told:
            if strand not in self._stock.strands:
                raise unknown("strand", strand, self._stock.strands)
            if not 0 <= reward <= 1:
                raise EartestError(f"A reward lies between 0 and 1, and {reward} does not.")
        for strand, reward in told:
            mean, seen = self._state.rewards.get(strand, (0, 0))
            seen = min(seen + 1, _REMEMBERED)
            self._state.rewards[strand] = mean + (reward - mean) / seen, seen

    def state_dict(self) -> dict[str, Any]:
        """Give its place and what it has been told, to save with a checkpoint.

        Returns:
            Values that JSON can hold.
        """
        return asdict(self._state)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on from a saved state, with the very samples that would have followed.

        Args:
            state: What `state_dict` gave for this shard.

        Raises:
            EartestError: If it is the state of a stream with another seed or other settings.
        """
        if state.get("format") != _STATE_FORMAT:
            raise EartestError("This is no state of a stream, or is that of a newer release.")
        loaded = as_record(_State, dict(state), "the state of the stream")
        if loaded.asked != self._stock.asked or loaded.places.keys() - self._stock.strands.keys():
            raise EartestError(
                "This state is that of a stream with another seed or other settings."
            )
        self._state = loaded

    def _round_of(self, strand: str) -> int:
        return self._state.rounds.get(self._stock.strands[strand].task, 0)

    def _next_strand(self, shard: tuple[int, int]) -> str:
        """Untold, the tasks give about as many items, and so do the strands of each."""
        state, of_task = self._state, self._stock.of_task
        state.families += 1
        random = Random(f"{state.asked.seed}/{shard}/{state.families}")
        weights = {
            # A crossed template gives four items at a time, and any other two.
            strand: _weight(*state.rewards.get(strand, (0, 0))) / (1 + template.crossed)
            for strand, template in self._stock.strands.items()
        }
        of_tasks = [sum(map(weights.__getitem__, own)) / len(own) for own in of_task.values()]
        [strands] = random.choices(list(of_task.values()), of_tasks)
        left = [strand for strand in strands if strand not in state.spent]
        return random.choices(left, [weights[strand] for strand in left])[0]

    def _run_out(self, strand: str) -> None:
        state, task = self._state, self._stock.strands[strand].task
        state.unfinished = None
        if task == CHAIN:  # One search has failed, and the next may not.
            state.places[strand] = state.places.get(strand, 0) + 1
            return
        state.spent.append(strand)
        if set(strands := self._stock.of_task[task]) <= set(state.spent):
            state.rounds[task] = state.rounds.get(task, 0) + 1
            state.spent = [each for each in state.spent if each not in strands]
            state.places |= dict.fromkeys(strands, 0)

    def _items(self, strand: str, turn: int, place: int) -> Sequence[Item]:
        if self._in_hand[0] != (strand, turn, place):
            stock, items = self._stock, []
            if family := stock.family(strand, turn, place):
                seed = f"{stock.asked.seed}/{turn}/{place}"
                items = list(items_of(stock.bank, family, seed, stock.asked.dials))
            self._in_hand = (strand, turn, place), list(map(_with_question_varied, items))
        return self._in_hand[1]


def _within_worker(shard: tuple[int, int]) -> tuple[int, int]:
    """PyTorch is asked only if the program has imported it."""
    loading = sys.modules.get("torch.utils.data")
    if worker := loading and loading.get_worker_info():
        return shard[0] + shard[1] * worker.id, shard[1] * worker.num_workers
    return shard


def _weight(mean: float, seen: int) -> float:
    skill = max(2 * mean - 1, 0)
    learning = (4 * skill * (1 - skill)) ** 2  # Squared, so that luck at chance counts for little.
    told = (seen * learning + _UNTOLD_COUNTS_AS * _UNTOLD_WEIGHT) / (seen + _UNTOLD_COUNTS_AS)
    return _LEAST_WEIGHT + told


def _strand_of(sample: Sample | Item | str) -> str:
    if isinstance(sample, Item):
        return "/".join([sample.template, *sample.facets.get("depth", ())])
    return sample if isinstance(sample, str) else sample.strand


def _with_question_varied(item: Item) -> Item:
    """An item with one short sound has few other amounts, and may return hundreds of times."""
    gain = -round(Random(item.pair_id).random() * _QUESTION_JITTER, 4)
    tracks = [replace(t, gain=gain) if t.role == "question" else t for t in item.tracks]
    return replace(item, tracks=tuple(tracks))
