"""From a family's evidence to its items, each with an id, a recipe and a checked label."""

import hashlib
from collections.abc import Iterator
from random import Random

from eartest.bank.store import Bank
from eartest.datasets.generated.facets import RecipeFacets
from eartest.datasets.recipes import evidence_of
from eartest.dials import Dials
from eartest.errors import EartestError
from eartest.generation.layout import Recipe, lay_out
from eartest.generation.pairing import Family
from eartest.items import DIFFERENT_WORDS, Answer, Item, transcript_of
from eartest.tasks.template import Evidence, Recording

# The same evidence sounded otherwise in edition 1, so it must not get the same id.
_ID_SALT = "edition-2"


def items_of(bank: Bank, family: Family, seed: int | str, dials: Dials) -> Iterator[Item]:
    template, question = family.template, family.question
    spoken_question = bank.spoken(question.text)
    four_id = None
    for twins in family.pairs:
        yes_id, no_id = _item_id(family, twins.yes, seed), _item_id(family, twins.no, seed)
        pair_hash = _hash(*sorted([yes_id, no_id]))
        pair_id = f"pair_{pair_hash}"
        if family.size == 4 and four_id is None:  # A four is named after its first pair.
            four_id = f"four_{pair_hash}"
        yes_recipe, no_recipe = lay_out(bank, spoken_question, twins, Random(pair_id), dials)
        slots = {**question.slots, **(DIFFERENT_WORDS if family.differs_in_words(twins) else {})}
        labelled: dict[str, tuple[Answer, Recipe]] = {
            yes_id: ("yes", yes_recipe),
            no_id: ("no", no_recipe),
        }
        # In the order of their ids, which are hashes, so that position says nothing of the answer.
        for item_id, (label, recipe) in sorted(labelled.items()):
            _require_label(bank, family, recipe, label)
            yield Item(
                id=item_id,
                task=template.task,
                template=template.id,
                question=question.text,
                answer=label,
                slots=dict(slots),
                pair_id=pair_id,
                four_id=four_id,
                transcript=transcript_of(bank.clips[track.clip].text for track in recipe.tracks),
                frames=recipe.frames,
                tracks=recipe.tracks,
                facets=RecipeFacets(bank, template.task, recipe.tracks, recipe.frames),
            )


def _item_id(family: Family, evidence: Evidence, seed: int | str) -> str:
    contents = [
        (str(each.change), each.scene and each.scene.id, _clip_ids(each), *each.starts, *each.gains)
        for each in evidence
    ]
    return f"{family.template.id}_{_hash(_ID_SALT, seed, family.question.text, contents)}"


def _clip_ids(recording: Recording) -> list[str]:
    return [clip.id for clip in recording.clips]


def _require_label(bank: Bank, family: Family, recipe: Recipe, label: Answer) -> None:
    """Run the rule again on the finished recipe, so that no slip in the layout mislabels it."""
    is_yes = family.template.rule(bank, family.question.slots, evidence_of(bank, recipe.tracks))
    if is_yes is None or bool(is_yes) != (label == "yes"):
        raise EartestError(
            f"The rule of {family.template.id} gave two answers for the same evidence."
        )


def _hash(*parts: object) -> str:
    return hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=6).hexdigest()
