"""Checks that name single items."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from eartest.audio.io import Decibels
from eartest.bank.facts import Facts
from eartest.bank.store import Bank, open_bank
from eartest.bank.wording import is_free_speech
from eartest.datasets.audit import cues
from eartest.datasets.audit.cues import Measure
from eartest.datasets.base import Dataset
from eartest.datasets.recipes import evidence_of
from eartest.errors import EartestError, MissingAudioError
from eartest.items import MAX_SECONDS, Item, evidence_identity, slot_values, transcript_of
from eartest.ordering import grouped
from eartest.progress import progress
from eartest.tables import as_label
from eartest.tasks.evidence import genders
from eartest.tasks.names import SKILLS
from eartest.tasks.template import Template

_UNFILLED = re.compile(r"<\w+>|\{\w*\}")
_ONE_SPEAKER = re.compile(r"\b(?P<article>the|by a) (?P<gender>man|woman)\b")
_SILENT: Decibels = -80


class Defect(NamedTuple):
    item: str
    kind: str
    detail: str


def check_audio(dataset: Dataset, show_progress: bool) -> tuple[dict[str, Measure], list[Defect]]:
    """Read every item's audio once. Gives its measure by id, and the defects that show in it."""
    measures, defects = {}, []
    first_with: dict[bytes, str] = {}
    with progress("Reading audio", len(dataset), show_progress) as advance:
        for item in dataset.reading_order(dataset.items):
            advance(1)
            try:
                samples = dataset.audio(item)
            except MissingAudioError as error:
                defects.append(Defect(item.id, "missing audio", str(error)))
                continue
            except EartestError as error:
                defects.append(Defect(item.id, "unreadable audio", str(error)))
                continue
            asked = [track.end for track in item.tracks if track.role == "question"]
            measure = measures[item.id] = cues.measure(samples, max(asked, default=0))
            if measure.seconds > MAX_SECONDS:
                defects.append(Defect(item.id, "over 30 s", f"lasts {measure.seconds:.1f} s"))
            if measure.loudness < _SILENT:
                defects.append(Defect(item.id, "silent audio", "holds no sound"))
            elif not item.tracks:  # Recipes are compared directly.
                first = first_with.setdefault(measure.digest, item.id)
                if first != item.id:
                    defects.append(Defect(item.id, "duplicate", f"has the same audio as {first}"))
    return measures, defects


def check_records(dataset: Dataset, templates: Mapping[str, Template]) -> Iterator[Defect]:
    """Defects that show without the audio."""
    first_with: dict[Hashable, str] = {}
    for item in dataset.items:
        if slot := _UNFILLED.search(item.question):
            yield Defect(item.id, "unfilled slot", f"the question holds {slot[0]}")
        if identity := _identity(item):
            first = first_with.setdefault(identity, item.id)
            if first != item.id:
                yield Defect(item.id, "duplicate", f"repeats {first}")
        if dataset.recipes:
            yield from _against_recipe(dataset.recipes.bank, item, templates.get(item.template))
        else:
            yield from _against_slots(item)

    paired = (item for item in dataset.items if item.pair_id)
    for twins in grouped(paired, lambda item: item.pair_id).values():
        template = templates.get(twins[0].template)
        is_excused = all(_may_say_other_words(dataset, item) for item in twins)
        share_words = template is not None and template.twins_share_words and not is_excused
        if problem := _twin_problem(twins, share_words):
            yield from (Defect(item.id, "broken pair", problem) for item in twins)


def _may_say_other_words(dataset: Dataset, item: Item) -> bool:
    """The mark is not taken on trust where the recipe shows that the speakers read the script."""
    if not item.has_other_words_than_twin or dataset.recipes is None:
        return item.has_other_words_than_twin
    bank = dataset.recipes.bank
    clips = (bank.clips.get(track.clip) for track in item.tracks)
    return any(clip and is_free_speech(bank.facts, clip) for clip in clips)


def _identity(item: Item) -> Hashable:
    """What two equal items have in common, or None where the record does not show it."""
    if item.tracks:
        return item.identity
    # An export's slots describe only its question, and official `aa` slots leave out the order.
    if not item.slots or item.pair_id or item.task == "aa":
        return None
    return item.template, item.question, repr(sorted(item.slots.items()))


def _against_recipe(bank: Bank, item: Item, template: Template | None) -> Iterator[Defect]:
    """Without its template, an item's label is taken on trust."""
    labelled_yes = item.answer == "yes"
    try:
        evidence = evidence_of(bank, item.tracks)
        spoken = [bank.clips[track.clip].text for track in item.tracks]
        answer = template.rule(bank, item.slots, evidence) if template else labelled_yes
    except (LookupError, ValueError) as error:
        yield Defect(item.id, "broken recipe", f"the rule cannot read it ({error!r})")
        return
    asked = transcript_of(spoken[: len(spoken) - len(item.evidence_tracks)])
    if asked != item.question or transcript_of(spoken) != item.transcript:
        yield Defect(item.id, "wrong words", "its question or transcript is not what its clips say")
    only_speech = all(clip.speaker for recording in evidence for clip in recording.clips)
    if answer is None:
        yield Defect(item.id, "ambiguous", "the rule finds it unclear")
    elif answer != labelled_yes:
        yield _wrong_label(item)
    elif only_speech:
        yield from _ambiguous_speaker(item, genders(bank, evidence))


def _against_slots(item: Item) -> Iterator[Defect]:
    answer = answer_from_slots(item, open_bank().facts)
    if answer is not None and answer != (item.answer == "yes"):
        yield _wrong_label(item)
    if heard := speaker_genders(item):
        yield from _ambiguous_speaker(item, heard)


def _wrong_label(item: Item) -> Defect:
    detail = f'"{item.question}" is labelled {item.answer}, and the rule disagrees'
    return Defect(item.id, "wrong label", detail)


def _ambiguous_speaker(item: Item, heard_genders: Sequence[str]) -> Iterator[Defect]:
    """Exactly one speaker must fit "the man", and in `sti` "asked by a man" too."""
    meant = _ONE_SPEAKER.search(item.question)
    if meant is None or (meant["article"] != "the" and item.task != "sti"):
        return
    fitting = heard_genders.count(meant["gender"])
    if fitting != 1:
        yield Defect(item.id, "ambiguous", f'"{meant[0]}" fits {fitting} of its speakers')


def _twin_problem(twins: Sequence[Item], share_words: bool) -> str | None:
    if len(twins) == 1:
        return None  # A subset may hold one twin of a pair.
    if sorted(item.answer for item in twins) != ["no", "yes"]:
        return "twins must be one yes and one no"
    first, second = twins
    if first.task in SKILLS:
        heard = {evidence_identity(item.evidence_tracks) for item in twins}
        return None if len(heard) == 1 else "the two forms of a part have different evidence"
    if first.question != second.question or (share_words and first.transcript != second.transcript):
        return "the twins' words differ"
    return None if first.frames == second.frames else "the twins' lengths differ"


_COUNTING: dict[str, Callable[[int, int], bool]] = {
    "aa_0": lambda a, b: a == b,
    "aa_1": lambda a, b: a == 2 * b,
    "aa_2": lambda a, b: a % 2 == 0,
    "aa_3": lambda a, b: a % 2 == 1,
    "aa_4": lambda a, b: a > b,
    "aa_5": lambda a, b: a < b,
}
_LANGUAGES_HEARD = {"crli_0": 1, "crli_1": 2, "crli_2": 3, "crli_4": 1}


def speaker_genders(item: Item) -> list[str] | None:
    """Official speaker codes look like E2mA: accent, age, gender, letter."""
    codes = [
        re.fullmatch(r"[A-Z]\d([mf])[A-Z]?", speaker) for speaker in slot_values(item, "speaker")
    ]
    known = [{"m": "man", "f": "woman"}[code[1]] for code in codes if code]
    return known if known and len(known) == len(codes) else None


def answer_from_slots(item: Item, facts: Facts) -> bool | None:
    """None where the slots do not settle it."""
    speakers = slot_values(item, "speaker")
    if item.task == "aa":
        return _counted(item)
    if item.task == "crli" and speakers:
        return _languages(
            item, [as_label(speaker.partition("_")[0]) for speaker in speakers], facts
        )
    match item.template, speakers:
        case "crsi_0" | "crsi_1", [first, second]:
            return first == second
        case "crsi_2", [_, _, _, _]:
            return set(speakers[:2]) == set(speakers[2:])
        case "crsi_3", [_, _, _, _] if set(speakers[:2]) == set(speakers[2:]):
            return speakers[:2] == speakers[2:]
        case "sfc_2", [_, _] if genders := speaker_genders(item):
            return genders[0] == genders[1]
    return None


def _counted(item: Item) -> bool | None:
    first, second = item.slots.get("n_sound_A"), item.slots.get("n_sound_B")
    if not isinstance(first, int) or not isinstance(second, int) or item.template not in _COUNTING:
        return None
    # The counts apply in this order only if the question names A, and names it before B.
    place_of_a = item.question.find(str(item.slots.get("sound_A")))
    place_of_b = item.question.find(str(item.slots.get("sound_B")))
    if place_of_a < 0 or 0 <= place_of_b < place_of_a:
        return None
    return _COUNTING[item.template](first, second)


def _languages(item: Item, languages: list[str], facts: Facts) -> bool | None:
    if item.template in _LANGUAGES_HEARD:
        asked, heard = _LANGUAGES_HEARD[item.template], len(set(languages))
        # The official wording has no "exactly", so three languages leave "two languages?" open.
        return None if 1 < asked < heard else heard == asked
    home = facts.home_of(languages[0])
    if home and item.template == "crli_3" and "capital" in item.slots:
        return as_label(home.capital) == as_label(str(item.slots["capital"]))
    named = as_label(str(item.slots.get("country", "")))
    if home and item.template == "crli_5" and (named in facts.countries or named in home.borders):
        return home.is_neighbour(named)
    return None
