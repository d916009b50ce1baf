"""The questions of a generated set, at each setting of one dial."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from eartest.audio.io import to_frames
from eartest.datasets.base import Dataset
from eartest.datasets.facets import RecipeFacets
from eartest.datasets.generated import GeneratedDataset
from eartest.datasets.recipes import evidence_of
from eartest.datasets.subsets import select
from eartest.dials import Dial
from eartest.errors import EartestError
from eartest.generation.drawing import open_supply
from eartest.generation.generate import generate
from eartest.generation.layout import lay_out
from eartest.items import MAX_SECONDS, Item
from eartest.ordering import grouped
from eartest.tasks import aa


def sets_along(
    dataset: Dataset, dial: Dial, settings: Sequence[float], *, tasks: Sequence[str], limit: int
) -> list[GeneratedDataset]:
    """One set for each setting, of up to `limit` items whose answer hangs on the dial."""
    if not isinstance(dataset, GeneratedDataset):
        raise EartestError(
            f"The dial {dial.name} needs recipes, which only an edition or a folder from `eartest "
            "generate` has. snr, reverb and telephone work on any set."
        )
    affected = [item for item in select(dataset.items, tasks=tasks) if _hangs_on(item, dial)]
    if not affected:
        raise EartestError(f"None of the items that were chosen depends on {dial.meaning}.")
    chosen = select(affected, limit=limit)
    if dial.name == "events":
        return _counting_sets(dataset, settings, chosen)

    pairs = [pair for pair in grouped(chosen, lambda item: item.pair_id).values() if len(pair) == 2]
    all_dials = [{**dataset.dials, dial.name: setting} for setting in settings]
    versions = [
        [item for pair in pairs for item in _laid_out_anew(dataset, pair, dials)]
        for dials in all_dials
    ]
    too_long = {
        item.pair_id
        for items in versions
        for item in items
        if (item.frames or 0) > to_frames(MAX_SECONDS)
    }
    return [
        GeneratedDataset(
            [item for item in items if item.pair_id not in too_long],
            dataset.bank,
            dataset.seed,
            split=dataset.split,
            dials=dials,
        )
        for items, dials in zip(versions, all_dials, strict=True)
    ]


def _hangs_on(item: Item, dial: Dial) -> bool:
    """A tune that is changed in one way may be a no to a question about another, at any size."""
    return item.slots.get("change") in dial.changes if dial.changes else dial.alters(item)


def _laid_out_anew(
    dataset: GeneratedDataset, pair: Sequence[Item], dials: dict[str, float]
) -> Iterator[Item]:
    """With the pair's own random draws, so that nothing but the dial's amount differs."""
    bank = dataset.bank
    question = bank.clips[pair[0].tracks[0].clip]
    evidence = [evidence_of(bank, item.tracks) for item in pair]
    recipes = lay_out(bank, question, evidence, Random(pair[0].pair_id), dials)
    for item, (tracks, frames) in zip(pair, recipes, strict=True):
        facets = RecipeFacets(bank, item.task, tracks, frames)
        yield replace(item, tracks=tracks, frames=frames, facets=facets)


def _counting_sets(
    dataset: GeneratedDataset, settings: Sequence[float], chosen: Sequence[Item]
) -> list[GeneratedDataset]:
    """Other numbers need other events. Only templates that work at every setting are used."""
    asked = {item.template for item in chosen}
    usable = [
        template.id
        for template in aa.TEMPLATES
        if template.id in asked
        and all(
            open_supply(dataset.bank, template.tuned({"events": events}), dataset.seed)
            for events in settings
        )
    ]
    if not usable:
        raise EartestError(
            f"The set's sounds cannot make items of {max(settings):g} events that last at most "
            f"{MAX_SECONDS} s. Try fewer."
        )
    return [
        generate(
            seed=dataset.seed,
            per_task=len(chosen),
            bank=dataset.bank,
            only=usable,
            dials={"events": events},
            plug_ins=False,
        )
        for events in settings
    ]
