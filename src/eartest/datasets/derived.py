"""The derivation of an item that is in a dataset."""

from collections.abc import Mapping

from eartest.datasets.base import Dataset
from eartest.datasets.recipes import evidence_of
from eartest.items import Item
from eartest.tasks.derivation import derivation
from eartest.tasks.registry import OwnTemplates, all_templates
from eartest.tasks.sentences import Fact
from eartest.tasks.template import Template


def derive(dataset: Dataset, item: Item, *, templates: OwnTemplates = ()) -> list[Fact]:
    """List the facts that an item's answer rests on.

    Args:
        dataset: An edition or a generated set.
        item: One of its items.
        templates: Your own templates or their files, if they are not installed as plug-ins.

    Returns:
        Each fact with its `statement`, and its `skill`, which is `hear` or `know`. There are none
        if the set has no recipes, the template is unknown, or its rule cannot be followed.

    Raises:
        EartestError: If a plug-in does not load.
    """
    return facts_of(dataset, item, all_templates(templates))


def facts_of(dataset: Dataset, item: Item, templates: Mapping[str, Template]) -> list[Fact]:
    if dataset.recipes is None or item.template not in templates:
        return []
    bank = dataset.recipes.bank
    evidence = evidence_of(bank, item.tracks)
    return derivation(templates[item.template], bank, item.slots, evidence, item.answer == "yes")
