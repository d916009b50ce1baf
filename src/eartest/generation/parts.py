"""A set's parts: each fact behind its answers, as a question in a true and a false form."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from itertools import chain
from pathlib import Path

from eartest.audio.io import to_frames
from eartest.bank.clips import Clip
from eartest.bank.facts import Facts
from eartest.bank.store import Bank, open_bank
from eartest.datasets.base import Dataset
from eartest.datasets.derived import facts_of
from eartest.datasets.generated.dataset import GeneratedDataset
from eartest.datasets.generated.facets import RecipeFacets
from eartest.datasets.recipes import evidence_of
from eartest.datasets.spec import GenerationSpec, SourceSet
from eartest.errors import EartestError
from eartest.generation.layout import Recipe, with_question
from eartest.items import MAX_SECONDS, Answer, Item, evidence_identity, transcript_of
from eartest.ordering import grouped, rank
from eartest.tasks.names import SKILLS, in_template_order
from eartest.tasks.registry import PARTS, OwnTemplates, all_templates
from eartest.tasks.sentences import (
    KINDS,
    Fact,
    Sentence,
    Sentences,
    Setting,
    answer_to,
    question_of,
    script_of,
)

_MOST_RIVALS = 40


class NoPartsError(EartestError):
    pass


@dataclass
class _Asked:
    """One fact's two forms, if it can be asked, and the items that rest on it."""

    parts: list[Item] = field(default_factory=list)
    part_of: dict[str, int] = field(default_factory=dict)


def parts_of(dataset: Dataset, templates: OwnTemplates = ()) -> GeneratedDataset:
    """The parts of all its items, so that a part is the same whichever items are then chosen."""
    if not isinstance(dataset, GeneratedDataset):
        raise NoPartsError("Parts need recipes, which only an edition or a generated folder has.")
    known = all_templates(templates)
    derived = {item.id: facts_of(dataset, item, known) for item in dataset}
    writer = _Writer(dataset, derived)
    asked: dict[Hashable, _Asked] = {}
    unasked: list[Item] = []
    for item in dataset:
        if len(derived[item.id]) < 2:
            continue
        own = []
        evidence = evidence_identity(item.evidence_tracks)
        for fact in derived[item.id]:
            key = fact.asked, evidence if fact.skill == "hear" else None
            if key not in asked:
                asked[key] = _Asked()
                asked[key].parts = writer.forms(fact, item, asked[key].part_of)
            own.append(asked[key])
        # With a fact left out, a model that lacks it would seem to fail at combining.
        if all(each.parts for each in own):
            for each in own:
                each.part_of[item.id] = 2 * len(own)
        elif all(fact.asked for fact in derived[item.id]):
            unasked.append(item)
    parts = [part for each in asked.values() if each.part_of for part in each.parts]
    notices = _notices(dataset, parts, unasked, writer)
    if strangers := sorted({item.template for item in dataset} - known.keys() - PARTS.keys()):
        notices.append(f"For the parts of {', '.join(strangers)}, give --templates or install it.")
    if not parts:
        raise NoPartsError(" ".join([_why_none(dataset), *notices]))
    spec = GenerationSpec(
        version=version("eartest"),
        seed=dataset.seed,
        split=dataset.split,
        bank=dataset.generation.bank if dataset.generation else None,
        parts_of=SourceSet(
            fingerprint=dataset.fingerprint,
            generation=dataset.generation,
            from_folder=dataset.stated_fingerprint is not None,
        ),
    )
    return GeneratedDataset(
        parts, writer.bank, dataset.seed, notices, dataset.split, generation=spec
    )


def _why_none(dataset: Dataset) -> str:
    if all(item.task in SKILLS for item in dataset):
        return "These items are parts already."
    return "No item of this set rests on several facts that can each be asked alone."


def _notices(
    dataset: Dataset, parts: Sequence[Item], unasked: Sequence[Item], writer: "_Writer"
) -> list[str]:
    with_parts = {whole for part in parts for whole in part.part_of}
    of_template = grouped(dataset, lambda item: item.template)
    without = [x for x, items in of_template.items() if with_parts.isdisjoint(i.id for i in items)]
    notices = []
    if without and parts:
        notices.append(
            f"{len(with_parts):,} of the {len(dataset):,} items have parts. These templates have "
            f"none: {', '.join(in_template_order(without))}."
        )
    if unasked and writer.unvoiced:
        notices.append(
            f"Up to {len(unasked):,} items lack parts because sentences such as "
            f"{min(writer.unvoiced)!r} are not voiced. Run `eartest bank speak` on the set's bank."
        )
    return notices


class _Writer:
    """Words a fact's two forms, and checks each with its own rule."""

    def __init__(self, dataset: GeneratedDataset, derived: Mapping[str, Sequence[Fact]]) -> None:
        self.bank = _with_sentences(dataset)
        self.unvoiced: set[str] = set()
        self._script = script_of(self.bank.facts, KINDS.values())
        self._derived = derived
        self._pairs = grouped(dataset, lambda item: item.pair_id or item.id)
        tests = [
            (item.template, fact.asked[-1])
            for item in dataset
            for fact in derived[item.id]
            if fact.asked
        ]
        self._true_in = grouped(tests, lambda each: (each[0], each[1].kind))

    def forms(self, fact: Fact, item: Item, part_of: Mapping[str, int]) -> list[Item]:
        """Empty unless it can be asked in both forms."""
        is_heard = fact.skill == "hear"
        setting = Setting(self.bank, evidence_of(self.bank, item.tracks) if is_heard else ())
        if not fact.asked or not self._gives(True, fact.asked, setting):
            return []
        denials = [fact.denied] if fact.denied else self._denials(fact, item)
        denied = next((each for each in denials if self._gives(False, each, setting)), None)
        if denied is None:
            return []
        evidence = Recipe(tuple(item.tracks), item.frames or 0) if is_heard else None
        heard = repr(evidence_identity(item.evidence_tracks)) if is_heard else ""
        template = f"{fact.skill}_{fact.asked[-1].kind.name}"
        forms: dict[Answer, Sentences] = {"yes": fact.asked, "no": denied}
        pair_id = f"pair_{rank(question_of(fact.asked, self._script).text + heard):012x}"
        parts = []
        for answer, sentences in forms.items():
            text, slots = question_of(sentences, self._script)
            spoken = [clip for each in sentences for clip in self.bank.spoken(self._script[each])]
            tracks, frames = with_question(spoken, evidence)
            if frames > to_frames(MAX_SECONDS):
                return []
            parts.append(
                Item(
                    id=f"{template}_{rank(pair_id + text):012x}",
                    task=fact.skill,
                    template=template,
                    question=text,
                    answer=answer,
                    slots=slots,
                    pair_id=pair_id,
                    transcript=transcript_of(self.bank.clips[track.clip].text for track in tracks),
                    frames=frames,
                    tracks=tracks,
                    facets=RecipeFacets(self.bank, fact.skill, tracks, frames),
                    part_of=part_of,
                )
            )
        return sorted(parts, key=lambda part: part.id)  # So that position says nothing.

    def _gives(self, answer: bool, sentences: Sentences, setting: Setting) -> bool:
        if any(each not in self._script for each in sentences):
            return False
        unvoiced = {
            text
            for text in map(self._script.__getitem__, sentences)
            if not self.bank.question(text)
        }
        if answer_to(sentences, setting) is not answer:
            return False
        self.unvoiced |= unvoiced
        return not unvoiced

    def _denials(self, fact: Fact, item: Item) -> Iterator[Sentences]:
        """What is true of its twin, or else of another item of its template, or else anything.

        So a false form names a near miss, and each wording is about as often true as false.
        """
        *lead, test = fact.asked
        twins = self._pairs[item.pair_id or item.id] if fact.skill == "hear" else ()
        of_twin = (
            f.asked[-1] for t in twins for f in self._derived[t.id] if [*f.asked[:-1]] == lead
        )
        elsewhere, turn = self._true_in[item.template, test.kind], rank(item.id + fact.statement)
        drawn = (elsewhere[rank(f"{turn} {n}") % len(elsewhere)][1] for n in range(_MOST_RIVALS))
        any_other: Iterable[Sentence] = (each for each in self._script if each.kind is test.kind)
        rivals = chain(of_twin, drawn, any_other)
        return ((*lead, rival) for rival in rivals if rival.kind is test.kind and rival != test)


def _with_sentences(dataset: GeneratedDataset) -> Bank:
    """The set's own clips and facts, with the questions of its source bank and the bundled ones."""
    own, source = dataset.bank, dataset.generation and dataset.generation.bank
    banks = [open_bank(), *([open_bank(source)] if source and Path(source).is_dir() else [])]
    clips: dict[str, Clip] = {}
    folders, askers = {}, Facts()
    for bank in banks:
        for clip in bank.of_kind("question"):
            clips[clip.id], folders[clip.id] = clip, bank.folders[clip.id]
            askers.speakers[clip.speaker] = bank.speaker(clip)
    facts = replace(own.facts, speakers=askers.speakers | own.facts.speakers)
    return Bank(clips | own.clips, facts, {**folders, **own.folders})
