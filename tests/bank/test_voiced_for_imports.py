"""An import must be useful with no synthesis, so the bundled bank asks more than it needs."""

from dataclasses import replace
from itertools import cycle

import pytest

import eartest
from eartest.bank.accents import ACCENTS
from eartest.bank.store import Bank
from eartest.generation.pairing import has_items
from eartest.tasks.registry import all_templates


def unvoiced(bank, template_id):
    """The questions of a template, which must have some, that have items and no clip."""
    template = all_templates()[template_id]
    questions = list(template.questions(bank))
    assert questions
    return [
        question.text
        for question in questions
        if not bank.question(question.text) and has_items(bank, template, question)
    ]


def with_speakers(bank, speakers):
    changed = {speaker.speaker: speaker for speaker in speakers}
    facts = replace(bank.facts, speakers=bank.facts.speakers | changed)
    return Bank(bank.clips, facts, bank.folders)


def test_a_sound_of_every_thing(bank):
    sound = replace(bank.of_kind("sound")[0], countable=False)
    labels = [thing.label for thing in bank.facts.things.values() if not thing.where]
    imported = {label: replace(sound, id=label, label=label) for label in labels}
    filled = Bank(bank.clips | imported, bank.facts, bank.folders)
    for template in all_templates().values():
        if template.task in ("sr", "tsr"):
            assert unvoiced(filled, template.id) == []


def test_scenes_in_any_order(bank):
    """A scene's place among the others decides which subject it is asked about with."""
    scenes = list({clip.label: clip for clip in bank.of_kind("scene")}.values())
    others = {clip.id: clip for clip in bank.of_kind("question", "speech")}
    for start in range(len(scenes)):
        turned = scenes[start:] + scenes[:start]
        clips = others | {f"{place:02}": scene for place, scene in enumerate(turned)}
        for template_id in ("ttlr_0", "ttlr_4"):
            assert unvoiced(Bank(clips, bank.facts, bank.folders), template_id) == []


def test_every_accent_and_age(bank):
    speakers = bank.speakers()
    assert len(speakers) >= len(ACCENTS)
    described = [
        replace(speaker, accent=accent, age=age)
        for speaker, accent, age in zip(speakers, cycle(ACCENTS), cycle(["adult", "elderly"]))
    ]
    for template_id in ("sfc_0", "sfc_3"):
        assert unvoiced(with_speakers(bank, described), template_id) == []


def test_the_language_of_every_country(bank):
    languages = [country.language for country in bank.facts.countries.values() if country.language]
    foreign = [speaker for speaker in bank.facts.speakers.values() if speaker.language != "english"]
    assert len(foreign) >= len(languages)
    speakers = [
        replace(speaker, language=language) for speaker, language in zip(foreign, cycle(languages))
    ]
    assert unvoiced(with_speakers(bank, speakers), "crli_5") == []
    # Voicing these would change the bundled sets, as the next test would show.
    capitals = [text.split()[4] for text in unvoiced(with_speakers(bank, speakers), "crli_3")]
    assert capitals == ["Warsaw", "Berlin", "Kyiv", "Lisbon"]


@pytest.mark.slow
def test_the_train_split_is_drawn_as_it_was_published():
    """A voiced question takes part in its template's shuffle even where it has no items.

    This leaves out `ttlr`, whose arguable items are no longer made.
    """
    tasks = ["aa", "atd", "crli", "crsi", "sti", "sr", "sfc", "tsr"]
    made = eartest.generate(split="train", per_task=500, tasks=tasks)
    assert made.fingerprint == "a69da888884458b0"
