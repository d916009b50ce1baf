"""Checks that name single items."""

import hashlib
import re
from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

from eartest.audio.io import SAMPLE_RATE, Decibels, Seconds
from eartest.audio.level import rms_db
from eartest.bank.store import open_bank
from eartest.datasets.audit.slots import answer_from_slots, speaker_genders
from eartest.datasets.base import Dataset
from eartest.datasets.generated import GeneratedDataset
from eartest.errors import EartestError
from eartest.generation.layout import evidence_of
from eartest.items import MAX_SECONDS, Item
from eartest.ordering import grouped
from eartest.progress import progress
from eartest.tasks.evidence import genders
from eartest.tasks.template import Template

_UNFILLED = re.compile(r"<\w+>|\{\w*\}")
_ONE_SPEAKER = re.compile(r"\b(?:the|by a) (man|woman)\b")
_SILENT: Decibels = -80


class Defect(NamedTuple):
    item: str
    kind: str
    detail: str


class Measure(NamedTuple):
    seconds: Seconds
    loudness: Decibels


def listen(dataset: Dataset, show_progress: bool) -> tuple[dict[str, Measure], list[Defect]]:
    measures, defects = {}, []
    first_with: dict[bytes, str] = {}
    with progress("Reading audio", len(dataset), show_progress) as advance:
        for item in dataset.reading_order(dataset.items):
            advance(1)
            try:
                samples = dataset.audio(item)
            except EartestError as error:
                kind = "missing audio" if " is missing" in str(error) else "unreadable audio"
                defects.append(Defect(item.id, kind, str(error)))
                continue
            measure = measures[item.id] = Measure(len(samples) / SAMPLE_RATE, rms_db(samples))
            if measure.seconds > MAX_SECONDS:
                defects.append(Defect(item.id, "over 30 s", f"lasts {measure.seconds:.1f} s"))
            if measure.loudness < _SILENT:
                defects.append(Defect(item.id, "silent audio", "holds no sound"))
            elif not item.tracks:  # Recipes are compared directly.
                other = first_with.setdefault(hashlib.sha256(samples.tobytes()).digest(), item.id)
                if other != item.id:
                    defects.append(Defect(item.id, "duplicate", f"has the same audio as {other}"))
    return measures, defects


def read(dataset: Dataset, templates: Mapping[str, Template]) -> Iterator[Defect]:
    """Defects that show without the audio."""
    first_with: dict[Hashable, str] = {}
    for item in dataset.items:
        if slot := _UNFILLED.search(item.question):
            yield Defect(item.id, "unfilled slot", f"the question holds {slot[0]}")
        if (identity := _identity(item)) and first_with.setdefault(identity, item.id) != item.id:
            yield Defect(item.id, "duplicate", f"repeats {first_with[identity]}")
        if isinstance(dataset, GeneratedDataset):
            yield from _against_recipe(dataset, item, templates.get(item.template))
        else:
            yield from _against_slots(item)
    for twins in grouped(
        (item for item in dataset.items if item.pair_id), lambda item: item.pair_id
    ).values():
        template = templates.get(twins[0].template)
        if problem := _twin_problem(twins, template is not None and template.twins_share_words):
            yield from (Defect(item.id, "broken pair", problem) for item in twins)


def _identity(item: Item) -> Hashable:
    if item.tracks:
        return item.identity
    # An export's slots describe its question only, and official `aa` slots leave out the order of events.
    describes_evidence = item.slots and not item.pair_id and item.task != "aa"
    return (
        (item.template, item.question, repr(sorted(item.slots.items())))
        if describes_evidence
        else None
    )


def _against_recipe(
    dataset: GeneratedDataset, item: Item, template: Template | None
) -> Iterator[Defect]:
    bank = dataset.bank
    try:
        evidence = evidence_of(bank, item.tracks)
        spoken = [bank.clips[track.clip].text for track in item.tracks]
        answer = template.rule(bank, item.slots, evidence) if template else item.answer == "yes"
    except (LookupError, ValueError) as error:
        yield Defect(item.id, "broken recipe", f"the rule cannot read it ({error!r})")
        return
    if spoken[:1] != [item.question] or " ".join(filter(None, spoken)) != item.transcript:
        yield Defect(item.id, "wrong words", "its question or transcript is not what its clips say")
    if answer is None:
        yield Defect(item.id, "ambiguous", "the rule finds it unclear")
    elif answer != (item.answer == "yes"):
        yield _wrong_label(item)
    elif (
        all(clip.speaker for recording in evidence for clip in recording.clips)
        and "the " in item.question
    ):
        yield from _ambiguous_speaker(item, genders(bank, evidence))


def _against_slots(item: Item) -> Iterator[Defect]:
    answer = answer_from_slots(item, open_bank().facts)
    if answer is not None and answer != (item.answer == "yes"):
        yield _wrong_label(item)
    if heard := speaker_genders(item):
        yield from _ambiguous_speaker(item, heard)


def _wrong_label(item: Item) -> Defect:
    return Defect(
        item.id,
        "wrong label",
        f'"{item.question}" is labelled {item.answer}, and the rule disagrees',
    )


def _ambiguous_speaker(item: Item, heard: list[str]) -> Iterator[Defect]:
    meant = _ONE_SPEAKER.search(item.question)
    if meant and (meant[0].startswith("the") or item.task == "sti") and heard.count(meant[1]) != 1:
        yield Defect(
            item.id, "ambiguous", f'"{meant[0]}" fits {heard.count(meant[1])} of its speakers'
        )


def _twin_problem(twins: list[Item], share_words: bool) -> str:
    if len(twins) == 1:
        return ""  # A subset may hold one twin of a pair.
    if sorted(item.answer for item in twins) != ["no", "yes"]:
        return "twins must be one yes and one no"
    first, second = twins
    if first.question != second.question or (share_words and first.transcript != second.transcript):
        return "the twins' words differ"
    return "" if first.frames == second.frames else "the twins' lengths differ"
