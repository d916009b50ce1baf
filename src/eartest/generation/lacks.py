"""Why a user's template gets no items, found by looking at what it offers."""

from collections.abc import Iterator
from itertools import islice
from typing import cast

from eartest.bank.store import Bank
from eartest.generation.layout import fits
from eartest.items import MAX_SECONDS
from eartest.notes import some_of
from eartest.ordering import grouped
from eartest.tasks.template import Candidate, Evidence, Question, Recording, Template

_LOOKED_AT = 20_000


def what_is_lacking(bank: Bank, template: Template) -> str:
    if not any(template.questions(bank)):
        return "it asks no question of this bank"
    offered = list(islice(_offered(bank, template), _LOOKED_AT))
    if not offered:
        held = {clip.label for clip in bank.of_kind("sound", "scene")}
        return (
            f"the bank has none of the clips that its candidates need. It has {len(held)} kinds of "
            f"sound and {len(bank.speakers())} English speakers, which `eartest bank show` lists"
        )
    if isinstance(offered[0][1], Recording):
        return "each of its candidates must be a tuple of recordings, as in `(sound,)`"
    recorded = [(question, cast(Evidence, each)) for question, each in offered if None not in each]
    if not recorded:
        return "the bank has no recording of the lines that it needs (`eartest bank script`)"
    by_answer = grouped(recorded, lambda each: _answer(bank, template, *each))
    unclear = _sources(by_answer.get("unclear", []))
    for wanted, other in (("yes", "no"), ("no", "yes")):
        if wanted not in by_answer:
            has = f"it says {other} to {_sources(by_answer[other])}" if other in by_answer else ""
            lacks = unclear and f"it has no answer for {unclear}, which may lack facts"
            told = ", and ".join(filter(None, [has, lacks]))
            return f"the bank has nothing that its rule says {wanted} to: {told}"
    if not any(fits(bank.spoken(question.text), evidence) for question, evidence in recorded):
        return f"the bank has no clips that are short enough for an item of {MAX_SECONDS} s"
    shape = "two texts that cross with two sounds" if template.crossed else "a yes and a no"
    return f"the bank lacks {shape} with one question, one pool and the same words"


def _offered(bank: Bank, template: Template) -> Iterator[tuple[Question, Candidate]]:
    for question in template.questions(bank):
        for pool in template.pools(bank, question.slots):
            yield from (
                (question, each) for each in template.candidates(bank, question.slots, pool)
            )


def _answer(bank: Bank, template: Template, question: Question, evidence: Evidence) -> str:
    holds = template.rule(bank, question.slots, evidence)
    return "unclear" if holds is None else "yes" if holds else "no"


def _sources(offered: list[tuple[Question, Evidence]]) -> str:
    clips = (clip for _, evidence in offered for recording in evidence for clip in recording.clips)
    return some_of(sorted({clip.label or clip.speaker for clip in clips}))
