"""The whole audit: properties, balance, shortcuts and defects."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from eartest.datasets.audit.defects import Defect, Measure, listen, read
from eartest.datasets.audit.shortcuts import VIEWS, Guess, guess_template
from eartest.datasets.audit.slots import slot_values
from eartest.datasets.base import Dataset
from eartest.datasets.generated import GeneratedDataset
from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.items import Item
from eartest.ordering import grouped
from eartest.tasks.names import in_task_order, in_template_order
from eartest.tasks.registry import all_templates
from eartest.tasks.template import Template


@dataclass(frozen=True)
class Properties:
    items: int
    yes: int
    no: int
    templates: int
    unbalanced_questions: int
    speakers: int | None
    utterances: int | None
    sounds: int | None
    hours: float | None
    guesses: dict[str, float | None]
    """Held-out accuracy from each partial view."""
    above_chance: list[str]


@dataclass(frozen=True)
class Audit:
    fingerprint: str
    overall: Properties
    tasks: dict[str, Properties]
    templates: dict[str, Properties]
    defects: list[Defect]
    notices: list[str]

    def to_json(self) -> dict[str, Any]:
        return {
            "fingerprint": self.fingerprint,
            "overall": vars(self.overall),
            "tasks": {code: vars(row) for code, row in self.tasks.items()},
            "templates": {code: vars(row) for code, row in self.templates.items()},
            "defects": [defect._asdict() for defect in self.defects],
            "notices": self.notices,
        }


def audit(
    dataset: DatasetSource,
    *,
    audio: bool = True,
    templates: Iterable[Template] = (),
    show_progress: bool = False,
) -> Audit:
    """Check a dataset. Nothing in it is changed."""
    opened, known = open_dataset(dataset), all_templates(templates)
    measures, unheard = listen(opened, show_progress) if audio else ({}, [])
    defects = list({defect[:2]: defect for defect in (*read(opened, known), *unheard)}.values())
    by_task, by_template = (
        grouped(opened.items, key) for key in (lambda i: i.task, lambda i: i.template)
    )
    guesses = {name: guess_template(opened, items, measures) for name, items in by_template.items()}
    notices = [] if audio else ["The audio was not checked."]
    if not isinstance(opened, GeneratedDataset):
        notices.append("Labels are checked only where the slots settle them. No label was changed.")
    else:
        notices += [
            f"The labels of {name} are unchecked: its plug-in is not installed."
            for name in by_template.keys() - known
        ]
        if opened.stated_fingerprint not in (None, opened.fingerprint):
            defects.append(
                Defect(
                    "(dataset)",
                    "edited",
                    "its items no longer match the fingerprint in its manifest",
                )
            )
    return Audit(
        opened.fingerprint,
        _properties(opened, opened.items, measures, guesses),
        {
            code: _properties(opened, by_task[code], measures, guesses)
            for code in in_task_order(by_task)
        },
        {
            name: _properties(opened, by_template[name], measures, guesses)
            for name in in_template_order(by_template)
        },
        defects,
        notices,
    )


def _properties(
    dataset: Dataset,
    items: Sequence[Item],
    measures: Mapping[str, Measure],
    guesses: Mapping[str, dict[str, Guess]],
) -> Properties:
    def yeses(members: Sequence[Item]) -> int:
        return sum(item.answer == "yes" for item in members)

    templates = {item.template for item in items}
    pooled = {}
    for view in VIEWS:
        if parts := [guesses[name][view] for name in templates if view in guesses[name]]:
            pooled[view] = Guess(
                sum(part.right for part in parts), sum(part.items for part in parts)
            )
    heard = all(item.id in measures for item in items)
    return Properties(
        len(items),
        yeses(items),
        len(items) - yeses(items),
        len(templates),
        sum(
            2 * yeses(asked) != len(asked)
            for asked in grouped(items, lambda item: item.question).values()
        ),
        *_variety(dataset, items),
        hours=sum(measures[item.id].seconds for item in items) / 3600 if heard else None,
        guesses={view: pooled[view].accuracy if view in pooled else None for view in VIEWS},
        above_chance=[view for view, guess in pooled.items() if guess.beats_chance],
    )


def _variety(dataset: Dataset, items: Sequence[Item]) -> tuple[int | None, int | None, int | None]:
    """Distinct speakers, utterances and kinds of sound in the evidence."""
    if isinstance(dataset, GeneratedDataset):
        used = {track.clip for item in items for track in item.tracks if track.role != "question"}
        clips = [clip for clip in dataset.bank.clips.values() if clip.id in used]
        counts = [
            len({getattr(clip, name) for clip in clips} - {""})
            for name in ("speaker", "text", "label")
        ]
    elif dataset.origin == "generated":
        return None, None, None
    else:
        slots = (("speaker",), ("utterance", "dialogue"), ("sound",))
        counts = [
            len({value for item in items for value in slot_values(item, *names)}) for names in slots
        ]
    return counts[0], counts[1], counts[2]
