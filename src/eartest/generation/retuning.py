"""The questions of a generated set, at each setting of one dial."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from itertools import islice
from random import Random
from typing import NamedTuple

from eartest.audio.io import to_frames
from eartest.datasets.base import Dataset
from eartest.datasets.generated.dataset import GeneratedDataset
from eartest.datasets.generated.facets import RecipeFacets
from eartest.datasets.recipes import evidence_of
from eartest.datasets.spec import GenerationSpec, RetunedFrom
from eartest.datasets.subsets import select
from eartest.dials import Dial, Dials
from eartest.errors import EartestError
from eartest.generation.drawing import open_supply
from eartest.generation.generate import draw_set
from eartest.generation.layout import lay_out
from eartest.items import MAX_SECONDS, Item
from eartest.ordering import grouped, in_turn
from eartest.tasks import aa
from eartest.tasks.names import SKILLS


class Retuned(NamedTuple):
    dataset: GeneratedDataset
    """It depends on its own setting alone, so a run on it resumes with more items or settings."""
    items: list[Item]
    """Those to ask: the ones that every setting has, in the order of `select`."""


def sets_along(
    dataset: Dataset, dial: Dial, settings: Sequence[float], *, tasks: Sequence[str], limit: int
) -> list[Retuned]:
    """For each setting, up to `limit` items whose answer hangs on the dial."""
    if not isinstance(dataset, GeneratedDataset):
        raise EartestError(
            f"The dial {dial.name} needs recipes, which only an edition or a folder from `eartest "
            "generate` has. snr, reverb and telephone work on any set."
        )
    if not any(item.task in tasks or not tasks for item in dataset if _hangs_on(item, dial)):
        raise EartestError(f"None of the items that were chosen depends on {dial.meaning}.")
    sets = [retuned(dataset, dial, {**dataset.dials, dial.name: value}) for value in settings]

    def likeness(item: Item) -> str:
        """Where each setting has other items, those can share only a template."""
        return item.template if dial.name in _OF_OTHER_ITEMS else item.id

    in_all = set.intersection(*({likeness(item) for item in made.items} for made in sets))
    usable = [
        [i for i in made.items if likeness(i) in in_all and (i.task in tasks or not tasks)]
        for made in sets
    ]
    if not all(usable):
        raise EartestError(
            f"The set has no items that last at most {MAX_SECONDS} s at every setting of "
            f"{dial.name}. Try a narrower range."
        )
    size = min(limit, *map(len, usable))
    return [Retuned(made, select(own, limit=size)) for made, own in zip(sets, usable, strict=True)]


def retuned(dataset: GeneratedDataset, dial: Dial, dials: Dials) -> GeneratedDataset:
    """The questions of `dataset` that hang on `dial`, made again with `dials`."""
    affected = [item for item in dataset if _hangs_on(item, dial)]
    make_set = _OF_OTHER_ITEMS.get(dial.name, _laid_out_set)
    made = make_set(dataset, affected, dials)
    made.split = dataset.split
    made.generation = GenerationSpec(
        version=version("eartest"),
        seed=dataset.seed,
        split=dataset.split,
        dials=dict(dials),
        retuned_from=RetunedFrom(
            dial=dial.name,
            fingerprint=dataset.fingerprint,
            generation=dataset.generation,
            from_folder=dataset.stated_fingerprint is not None,
        ),
    )
    return made


def _hangs_on(item: Item, dial: Dial) -> bool:
    """A tune that is changed in one way may be a no to a question about another, at any size."""
    if item.task in SKILLS:  # The two forms of a part are no twins that could be laid out again.
        return False
    return item.slots.get("change") in dial.changes if dial.changes else dial.alters(item)


def _laid_out_set(
    dataset: GeneratedDataset, affected: Sequence[Item], dials: Dials
) -> GeneratedDataset:
    """With each pair's own random draws, so that nothing but the dial's amount differs."""
    bank, items = dataset.bank, []
    for pair_id, pair in grouped(affected, lambda item: item.pair_id or item.id).items():
        question = [bank.clips[t.clip] for t in pair[0].tracks if t.role == "question"]
        evidence = [evidence_of(bank, item.tracks) for item in pair]
        recipes = lay_out(bank, question, evidence, Random(pair_id), dials)
        for item, (tracks, frames) in zip(pair, recipes, strict=True):
            if frames <= to_frames(MAX_SECONDS):
                facets = RecipeFacets(bank, item.task, tracks, frames)
                items.append(replace(item, tracks=tracks, frames=frames, facets=facets))
    return GeneratedDataset(items, bank, dataset.seed, dials=dials)


def _counting_set(
    dataset: GeneratedDataset, affected: Sequence[Item], dials: Dials
) -> GeneratedDataset:
    """New items from the same templates, as many as the set has if the bank allows."""
    bank, seed, events = dataset.bank, dataset.seed, {"events": dials["events"]}
    asked = {item.template for item in affected}
    opened = (open_supply(bank, t.tuned(events), seed) for t in aa.TEMPLATES if t.id in asked)
    supplies = list(filter(None, opened))
    families = islice(in_turn(supply.remaining for supply in supplies), len(affected) // 2)
    size = sum(family.size for family in families)
    if not size:
        return GeneratedDataset([], bank, seed)
    supplying = {supply.template.id for supply in supplies}
    spec = GenerationSpec(
        version=version("eartest"), seed=seed, per_task=size, split=bank.split, dials=events
    )
    return draw_set(spec, bank, [t for t in aa.TEMPLATES if t.id in supplying])


def _chains_of_one_depth(
    dataset: GeneratedDataset, affected: Sequence[Item], dials: Dials
) -> GeneratedDataset:
    depth = str(dials["depth"])
    items = [item for item in affected if item.facets["depth"] == (depth,)]
    if not items:
        raise EartestError(f"The set has no chain of depth {depth}. Use --dataset chains-1.")
    return GeneratedDataset(items, dataset.bank, dataset.seed, dials=dials)


_OF_OTHER_ITEMS = {"events": _counting_set, "depth": _chains_of_one_depth}
