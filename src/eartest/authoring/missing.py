"""What is still to be spoken in a bank, and by whom."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from eartest.bank.clips import RETIRED, SPLITS, TEST, TRAIN, Clip
from eartest.bank.facts import Line, Speaker
from eartest.bank.store import Bank, open_bank
from eartest.datasets.base import Dataset
from eartest.errors import EartestError
from eartest.generation.chains import chain_script, has_chains
from eartest.generation.pairing import has_items
from eartest.tasks import chain
from eartest.tasks.registry import OwnTemplates, all_templates
from eartest.tasks.sentences import KINDS, script_of


class Cue(NamedTuple):
    """Words for a speaker to record."""

    kind: Literal["question", "speech"]
    speaker: Speaker
    text: str


def missing_lines(bank: Bank) -> list[Cue]:
    """The lines that speakers should have recorded, speaker by speaker. `bank` is not a view."""
    own_split = _split_of_own_speakers(bank)
    return [
        Cue(kind="speech", speaker=speaker, text=line.text)
        for _, speaker in sorted(bank.facts.speakers.items())
        for line in bank.facts.lines.values()
        if _should_say(speaker, line, own_split) and bank.said(speaker, line) is None
    ]


def _should_say(speaker: Speaker, line: Line, own_split: str) -> bool:
    if speaker.corpus or speaker.asks or RETIRED in (speaker.split, line.split):
        return False
    if speaker.speaker in line.said_by:
        return True
    if speaker.is_foreign or line.use == "foreign":
        return False
    if speaker.use == "accent" and line.use != "neutral":
        return False
    if speaker.split:  # A bundled voice, which has been cast in all the bundled lines it says.
        return speaker.default_cast and not line.said_by and not line.split
    # Twins need the same words from several people, so a user's speakers all say the same lines.
    return line.split in ("", own_split)


def _split_of_own_speakers(bank: Bank) -> str:
    """Whose lines the user's speakers record: the test split's, unless they began on train's."""
    recorded = Counter(
        bank.line(clip).split
        for clip in bank.of_kind("speech")
        if clip.text in bank.facts.lines
        and not (bank.speaker(clip).split or bank.speaker(clip).corpus)
    )
    return TRAIN if recorded[TRAIN] > recorded[TEST] else TEST


def unchecked_speech(bank: Bank, clips: Iterable[Clip]) -> list[Clip]:
    """The spoken clips among `clips` that Whisper has yet to hear.

    A corpus comes with its transcripts. Dropping what Whisper mishears there would drop the
    accents and ages for which it was imported.
    """
    return [
        clip
        for clip in clips
        if clip.speaker and not clip.checked_by and not bank.speaker(clip).corpus
    ]


def unasked_by(bank: Bank, asker: Speaker, dataset: Dataset) -> list[Cue]:
    """What an asker has yet to voice, of the clips that a set's questions are made of."""
    if dataset.recipes is None:
        raise EartestError("Another asker needs recipes, as an edition or a generated set has.")
    clips = dataset.recipes.bank.clips
    texts = (clips[t.clip].text for item in dataset for t in item.tracks if t.role == "question")
    voiced = {clip.text for clip in bank.of_kind("question") if clip.speaker == asker.speaker}
    return [Cue("question", asker, text) for text in dict.fromkeys(texts) if text not in voiced]


def missing_questions(bank: Bank, own: OwnTemplates = ()) -> list[str]:
    """The questions that have evidence for both answers in some view, but no recording.

    Chains and parts add the sentences that they are made of.
    """
    views = [bank.in_split(split) for split in (None, *SPLITS)]
    distinct_views = {tuple(view.clips): view for view in views}.values()
    missing: dict[str, None] = {}  # A set that keeps its order.
    templates = all_templates(own).values()
    for view in distinct_views:
        for template in templates:
            for question in template.questions(view):
                is_settled = question.text in missing or view.spoken(question.text)
                if not is_settled and has_items(view, template, question):
                    missing[question.text] = None
        unvoiced = [text for text in chain_script(view).values() if not view.question(text)]
        if unvoiced and any(has_chains(view, template) for template in chain.TEMPLATES):
            missing |= dict.fromkeys(unvoiced)
    # Parts are asked in the bundled sentences wherever a bank has none of its own.
    for text in script_of(bank.facts, KINDS.values()).values():
        if not (bank.question(text) or open_bank().question(text)):
            missing[text] = None
    return list(missing)
