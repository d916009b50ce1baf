"""The whole audit: properties, balance, shortcuts and defects."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from eartest.datasets.audit.cues import Measure
from eartest.datasets.audit.defects import Defect, check_audio, check_records
from eartest.datasets.audit.overlap import Shared, leak, overlap
from eartest.datasets.audit.shortcuts import Guess, accuracies, guess_across, guess_within, pooled
from eartest.datasets.audit.views import Sample
from eartest.datasets.base import Dataset
from eartest.datasets.generated.dataset import GeneratedDataset
from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.items import Item, other_words_notice, slot_values
from eartest.notes import Note
from eartest.ordering import grouped
from eartest.progress import progress
from eartest.tasks.names import in_task_order, in_template_order
from eartest.tasks.registry import PARTS, OwnTemplates, all_templates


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
    other_words: int = 0
    """The items whose twin says other words, because the speakers had none in common."""


@dataclass(frozen=True)
class Against:
    """What another set gives away about the audited one."""

    fingerprint: str
    shared: dict[str, Shared | None]
    overall: dict[str, float | None]
    """The accuracy from each partial view of a guesser that was trained on the other set."""
    tasks: dict[str, dict[str, float | None]]
    templates: dict[str, dict[str, float | None]]


@dataclass(frozen=True)
class Audit:
    fingerprint: str
    overall: Properties
    tasks: dict[str, Properties]
    templates: dict[str, Properties]
    defects: list[Defect]
    notices: list[Note]
    against: Against | None = None

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"defects": [defect._asdict() for defect in self.defects]}


class _Variety(NamedTuple):
    """How many distinct ones the evidence holds, or None where the dataset does not say."""

    speakers: int | None = None
    utterances: int | None = None
    sounds: int | None = None


def audit(
    dataset: DatasetSource,
    *,
    against: DatasetSource = None,
    audio: bool = True,
    templates: OwnTemplates = (),
    show_progress: bool = False,
) -> Audit:
    """Check a dataset for defective items and for shortcuts. Nothing in it is changed.

    Args:
        dataset: Anything that `open_dataset` takes.
        against: Another dataset, such as one that a model was trained on. The audit then says what
            the two share, and what guessers that learn from the other score on this one. Clips are
            compared by their sound. Between two splits, anything shared but lines is a defect.
        audio: Read every item's audio too. Without it, only the records are checked.
        templates: Your own templates or their files, so that their items' labels are checked.
        show_progress: Show progress on stderr.

    Returns:
        Its `defects`, and its properties `overall` and by `tasks` and `templates`. Among those,
        `guesses` says how well the answer can be guessed from a part of each item.

    Raises:
        EartestError: If the dataset cannot be opened. Faults in single items are defects instead.
    """
    opened, known = open_dataset(dataset), all_templates(templates) | PARTS
    other = None if against is None else open_dataset(against)
    measures, in_audio = check_audio(opened, show_progress) if audio else ({}, [])
    found = (*check_records(opened, known), *in_audio)
    defects = list({(defect.item, defect.kind): defect for defect in found}.values())
    if opened.was_edited():
        detail = "its items no longer match the fingerprint in its manifest"
        defects.append(Defect("(dataset)", "edited", detail))

    by_task = grouped(opened.items, lambda item: item.task)
    by_template = grouped(opened.items, lambda item: item.template)
    samples = _samples(opened, measures)
    guesses = {}
    with progress("Guessing", len(samples), show_progress) as advance:
        for name, sample in samples.items():
            guesses[name] = guess_within(sample)
            advance(1)
    compared = None
    if other is not None:
        other_measures, _ = check_audio(other, show_progress) if audio else ({}, [])
        compared = _against(opened, measures, other, other_measures)
        if leaked := leak(opened, other, compared.shared):
            defects.append(Defect("(dataset)", "shared with another split", leaked))

    def properties(items: Sequence[Item]) -> Properties:
        return _properties(opened, items, measures, guesses)

    return Audit(
        opened.fingerprint,
        overall=properties(opened.items),
        tasks={code: properties(by_task[code]) for code in in_task_order(by_task)},
        templates={name: properties(by_template[name]) for name in in_template_order(by_template)},
        defects=defects,
        notices=_notices(opened, audio, unknown_templates=by_template.keys() - known),
        against=compared,
    )


def _samples(dataset: Dataset, measures: Mapping[str, Measure]) -> dict[str, Sample]:
    by_template = grouped(dataset.items, lambda item: item.template)
    return {name: Sample(dataset, items, measures) for name, items in by_template.items()}


def _against(
    audited: Dataset,
    measures: Mapping[str, Measure],
    other: Dataset,
    other_measures: Mapping[str, Measure],
) -> Against:
    """A template that the other set lacks has nothing to learn from, and is left out."""
    tested, training = _samples(audited, measures), _samples(other, other_measures)
    in_both = in_template_order(tested.keys() & training.keys())
    guesses = {name: guess_across(training[name], tested[name]) for name in in_both}
    by_task = grouped(in_both, lambda name: tested[name].items[0].task)
    return Against(
        other.fingerprint,
        shared=overlap(audited, other, measures, other_measures),
        overall=accuracies(pooled(guesses.values())),
        tasks={
            code: accuracies(pooled(guesses[name] for name in names))
            for code, names in by_task.items()
        },
        templates={name: accuracies(guesses[name]) for name in in_both},
    )


def _notices(dataset: Dataset, audio: bool, unknown_templates: Iterable[str]) -> list[Note]:
    notices = [] if audio else ["The audio was not checked."]
    if in_other_words := other_words_notice(dataset.items):
        notices.append(in_other_words)
    if isinstance(dataset, GeneratedDataset) and dataset.own_share:
        notices.append(str(dataset.own_share))
    if dataset.recipes is None:
        notices.append("Labels are checked only where the slots settle them. No label was changed.")
    else:
        for name in sorted(unknown_templates):
            notices.append(f"The labels of {name} are unchecked: its plug-in is not installed.")
    return [Note(notice) for notice in notices]


def _properties(
    dataset: Dataset,
    items: Sequence[Item],
    measures: Mapping[str, Measure],
    guesses: Mapping[str, Mapping[str, Guess]],
) -> Properties:
    templates = {item.template for item in items}
    summed = pooled(guesses[name] for name in templates)
    by_question = grouped(items, lambda item: item.question).values()
    variety = _variety(dataset, items)
    all_heard = all(item.id in measures for item in items)
    return Properties(
        items=len(items),
        yes=_yeses(items),
        no=len(items) - _yeses(items),
        templates=len(templates),
        unbalanced_questions=sum(2 * _yeses(asked) != len(asked) for asked in by_question),
        speakers=variety.speakers,
        utterances=variety.utterances,
        sounds=variety.sounds,
        hours=sum(measures[item.id].seconds for item in items) / 3600 if all_heard else None,
        guesses=accuracies(summed),
        above_chance=[view for view, guess in summed.items() if guess.beats_chance],
        other_words=sum(item.has_other_words_than_twin for item in items),
    )


def _yeses(items: Sequence[Item]) -> int:
    return sum(item.answer == "yes" for item in items)


def _variety(dataset: Dataset, items: Sequence[Item]) -> _Variety:
    if dataset.recipes:
        used = {track.clip for item in items for track in item.evidence_tracks}
        clips = [clip for clip in dataset.recipes.bank.clips.values() if clip.id in used]
        return _Variety(
            speakers=len({clip.speaker for clip in clips if clip.speaker}),
            utterances=len({clip.text for clip in clips if clip.text}),
            sounds=len({clip.label for clip in clips if clip.label}),
        )
    if dataset.origin == "generated":
        return _Variety()  # An export's slots describe only its questions.

    def distinct(*prefixes: str) -> int:
        return len({value for item in items for value in slot_values(item, *prefixes)})

    return _Variety(distinct("speaker"), distinct("utterance", "dialogue"), distinct("sound"))
