"""Making a dataset from a bank: draw groups from each template, then lay them out as items."""

import hashlib
import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from random import Random

from eartest.bank.store import Bank, open_bank
from eartest.datasets.generated import GeneratedDataset
from eartest.errors import EartestError
from eartest.files import PathLike, require_unused
from eartest.generation.layout import Recipe, evidence_of, lay_out
from eartest.generation.pairing import Group, groups, has_items
from eartest.items import Answer, Item
from eartest.tasks.names import select_tasks
from eartest.tasks.registry import all_templates
from eartest.tasks.template import Question, Template

MAX_TEMPLATE_SHARE = 0.4
_CROSSED_SHARE = 0.62
_SHARES_MATTER_FROM = 100


def generate(
    out: PathLike | None = None,
    *,
    seed: int = 0,
    per_task: int = 1000,
    tasks: Iterable[str] = (),
    bank: PathLike | Bank | None = None,
    templates: Iterable[Template] = (),
    plug_ins: bool = True,
) -> GeneratedDataset:
    """Generate `per_task` items for each task, and save them if `out` is given. `templates` are added to ours."""
    if per_task < 2 or per_task % 2:
        raise EartestError(
            f"Items come in pairs, so the number per task must be even and at least 2, not {per_task}."
        )
    if out is not None:
        require_unused(Path(out))
    bank = bank if isinstance(bank, Bank) else open_bank(bank)
    known, named = all_templates(templates, plug_ins).values(), list(tasks)
    notices: list[str] = []
    drawn: list[Group] = []
    for task in select_tasks(named, (template.task for template in known)):
        supplies = _supplies(
            bank, [template for template in known if template.task == task], seed, notices
        )
        if supplies or named:
            chosen = _draw(task, supplies, per_task)
            notices += _share_notices(task, chosen)
            drawn += chosen
    if not drawn:
        raise EartestError(
            "This bank supports no template. `eartest bank show` says what it lacks."
        )
    items = [item for group in drawn for item in _items(bank, group, seed)]
    if len({item.id for item in items}) < len(items):
        repeated = Counter((item.id, item.template) for item in items).most_common(1)[0][0][1]
        raise EartestError(
            f"The template {repeated} offers the same evidence in two pools. Pools must not overlap."
        )
    dataset = GeneratedDataset(items, bank, seed, notices)
    if out is not None:
        dataset.save(out)
    return dataset


def shortfall(bank: Bank, template: Template) -> str:
    """Why a template yields no items from a bank."""
    if any(has_items(bank, template, question) for question in template.questions(bank)):
        return "its questions are not voiced yet (`eartest bank speak`)"
    return f"it needs {template.needs}"


def supply(bank: Bank, template: Template, seed: int = 0) -> Iterator[Group]:
    voiced = [question for question in template.questions(bank) if bank.question(question.text)]
    # Seeding with text hashes it, so that neighbouring seeds have nothing in common.
    return groups(bank, template, voiced, Random(f"{seed}/{template.id}"))


def _supplies(
    bank: Bank, templates: Sequence[Template], seed: int, notices: list[str]
) -> list[tuple[Template, Iterator[Group]]]:
    supplies: list[tuple[Template, Iterator[Group]]] = []
    for template in templates:
        rest = supply(bank, template, seed)
        if first := next(rest, None):
            supplies.append((template, chain([first], rest)))
        else:
            notices.append(f"{template.id} is left out: {shortfall(bank, template)}.")
    return supplies


def _draw(
    task: str, supplies: Sequence[tuple[Template, Iterator[Group]]], wanted: int
) -> list[Group]:
    """Always draw from the template that is furthest below its share; small ones run out and the rest go on."""
    kinds = Counter(template.crossed for template, _ in supplies)
    shares = {True: _CROSSED_SHARE, False: 1 - _CROSSED_SHARE}
    queue = [(0.0, not template.crossed, index) for index, (template, _) in enumerate(supplies)]
    heapq.heapify(queue)
    chosen, count = [], 0
    while count < wanted:
        if not queue:
            raise EartestError(
                f"The task {task} has {count:,} distinct items in this bank, and {wanted:,} were asked for. "
                "Ask for fewer, or add to the bank."
            )
        filled, rank, index = heapq.heappop(queue)
        template, remaining = supplies[index]
        if group := next(remaining, None):
            chosen.append(group._replace(pairs=group.pairs[: (wanted - count) // 2]))
            count += 2 * len(chosen[-1].pairs)
            filled += len(group.pairs) * kinds[template.crossed] / shares[template.crossed]
            heapq.heappush(queue, (filled, rank, index))
    return chosen


def _share_notices(task: str, chosen: Sequence[Group]) -> Iterator[str]:
    sizes = Counter(group.template.id for group in chosen for _ in range(2 * len(group.pairs)))
    total, (largest, size) = sizes.total(), sizes.most_common(1)[0]
    if total < _SHARES_MATTER_FROM:
        return
    if len(sizes) > 2 and size > MAX_TEMPLATE_SHARE * total:
        yield f"{largest} makes up {size / total:.0%} of {task}, because its other templates ran out."
    in_fours = sum(4 for group in chosen if len(group.pairs) == 2)
    if 0 < in_fours <= total / 2:
        yield f"Only {in_fours / total:.0%} of {task} comes in crossed fours, because those ran out."


def _items(bank: Bank, group: Group, seed: int) -> Iterator[Item]:
    template, question = group.template, group.question
    spoken = bank.question(question.text)
    assert spoken is not None
    four_id = None
    for twins in group.pairs:
        contents = [
            repr([(str(r.change), r.scene and r.scene.id, [c.id for c in r.clips]) for r in twin])
            for twin in twins
        ]
        ids = [f"{template.id}_{_hash(seed, question.text, content)}" for content in contents]
        pair_id = f"pair_{_hash(*sorted(ids))}"
        four_id = four_id or (pair_id.replace("pair", "four") if len(group.pairs) == 2 else None)
        recipes = lay_out(bank, spoken, twins, Random(pair_id))
        # In the order of their ids, which are hashes, so that position says nothing of the answer.
        for item_id, recipe in sorted(zip(ids, recipes, strict=True)):
            answer = _answer(bank, template, question, recipe)
            words = " ".join(
                text for track in recipe.tracks if (text := bank.clips[track.clip].text)
            )
            yield Item(
                item_id,
                template.task,
                template.id,
                question.text,
                answer,
                dict(question.slots),
                pair_id,
                four_id,
                words,
                recipe.frames,
                recipe.tracks,
            )


def _answer(bank: Bank, template: Template, question: Question, recipe: Recipe) -> Answer:
    answer = template.rule(bank, question.slots, evidence_of(bank, recipe.tracks))
    if answer is None:
        raise EartestError(f"The rule of {template.id} gave two answers for the same evidence.")
    return "yes" if answer else "no"


def _hash(*parts: object) -> str:
    return hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=6).hexdigest()
