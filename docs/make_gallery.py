"""Write gallery.md: one pair of twins for each template."""

from collections.abc import Sequence
from pathlib import Path

import eartest
from eartest.datasets.describe import describe
from eartest.models.reference.hearing import EARS
from eartest.models.reference.reading import read_account
from eartest.models.reference.words import Questions
from eartest.models.reference.worlds import chance_of_yes
from eartest.ordering import grouped
from eartest.tasks.names import in_template_order, task_title

OPENING = """# Gallery

This page shows one pair of twins for each template in the default set. `docs/make_gallery.py`
writes it. Where a question is about both the words and the sound, a template that comes in crossed
fours needs both. The others are marked, because the sound alone decides them.

A template is also marked if one of [the reference system's ears](reference.md#removing-an-ear)
settles it alone: given the question and all that this ear can hear, the rule is sure of the
answer."""
ITEMS_TRIED, SURE = 12, 0.9
# Their questions ask about the words too, but no two texts and two sounds make a chequerboard.
SOUND_DECIDES = ("tsr_2", "tsr_3", "tsr_5", "tsr_6")


def gallery(dataset: eartest.Dataset) -> str:
    lines, questions = [OPENING], Questions(dataset.bank.facts)
    items_of = grouped(dataset.items, lambda item: item.template)
    templates_of = grouped(in_template_order(items_of), lambda name: items_of[name][0].task)
    for task, templates in templates_of.items():
        lines += ["", f"## {task}: {task_title(task)}"]
        for name in templates:
            lines += entry(dataset, items_of[name], questions)
    return "\n".join([*lines, ""])


def settles(ear: str, dataset: eartest.Dataset, item: eartest.Item, questions: Questions) -> bool:
    facts, asked = dataset.bank.facts, questions.written_in(item.question)
    hearing = read_account(describe(dataset.bank, item), facts).without(set(EARS) - {ear})
    chance = chance_of_yes(hearing, asked, questions.example(asked), facts)
    return chance is not None and (chance if item.answer == "yes" else 1 - chance) >= SURE


def entry(
    dataset: eartest.Dataset, items: Sequence[eartest.Item], questions: Questions
) -> list[str]:
    first = items[0]
    about = f"{len(items)} items"
    if first.four_id:
        about += ", in crossed fours"
    elif first.template in SOUND_DECIDES:
        about += "; the sound alone decides, or nearly"
    for ear in EARS:
        if all(settles(ear, dataset, item, questions) for item in items[:ITEMS_TRIED]):
            about += f"; the `{ear}` ear settles it alone"
    lines = ["", f"**{first.template}** ({about}). {first.question}", ""]
    for twin in sorted(items[:2], key=lambda item: item.answer, reverse=True):
        account = " ".join(describe(dataset.bank, twin).splitlines())
        lines.append(f"- *{twin.answer.title()}.* {account}")
    return lines


if __name__ == "__main__":
    page = gallery(eartest.open_dataset())
    Path(__file__).with_name("gallery.md").write_text(page, encoding="utf-8")
