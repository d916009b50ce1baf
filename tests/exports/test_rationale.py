"""A rationale is true of its item: its words alone give the label, and its amounts are heard."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import eartest
from eartest.audio.effects import Change, Pitch, Reverse, Volume
from eartest.bank.facts import Speaker
from eartest.datasets.recipes import recordings_of
from eartest.exports.rationale import rationale
from eartest.items import Track
from eartest.ordering import grouped
from eartest.rewards import reward
from eartest.tasks.registry import all_templates

TEMPLATES = all_templates(plug_ins=False)
PER_TEMPLATE = 24
CHANGES = {
    "cut off": Change.TRUNCATED,
    "sped up": Change.FASTER,
    "slowed down": Change.SLOWER,
    "dB louder": Change.LOUDER,
    "dB quieter": Change.QUIETER,
    "is raised": Change.HIGHER,
    "is lowered": Change.LOWER,
    "backwards": Change.REVERSED,
}
SPEECH = re.compile(
    r"Voice (?P<voice>\d), an? (?:(?P<age>adult|elderly) )?(?P<noun>\w+)"
    r'(?: whose accent is (?P<accent>[^,]+))?, says in (?P<language>[^:]+): "(?P<text>[^"]+)"'
)
GENDERS = {"man": "man", "boy": "man", "woman": "woman", "girl": "woman"}


class Reader:
    """Rebuilds evidence from a rationale. It has the bank's facts, and never sees the item."""

    def __init__(self, bank):
        facts = replace(bank.facts, speakers=dict(bank.facts.speakers))
        self.bank = eartest.Bank(bank.clips, facts, bank.folders)
        self.any_speech = bank.of_kind("speech")[0]
        self.tunes = [replace(bank.of_kind("tune")[0], label=f"tune {n}") for n in range(3)]
        self.sounds = {
            bank.thing(clip).name: replace(clip, countable=True)
            for clip in bank.of_kind("sound", "scene")
        }

    def evidence(self, text):
        return tuple(map(self.recording, re.findall(r"^Recording \d: (.*)", text, re.M)))

    def recording(self, line):
        line, _, background = line.partition(" In the background is the sound of ")
        scene = self.sounds[background.removesuffix(".")] if background else None
        if tune := re.match(r"Tune (\d) plays", line):
            change = next((change for words, change in CHANGES.items() if words in line), None)
            return eartest.Recording((self.tunes[int(tune[1])],), scene, change)
        if one := re.fullmatch(r"The sound of (.+) plays(?: (twice)| (\d) times)?\.", line):
            times = 2 if one[2] else int(one[3] or 1)
            return eartest.Recording((self.sounds[one[1]],) * times, scene)
        if run := re.fullmatch(r"These sounds play in turn: (.+)\. That makes (.+)\.", line):
            names = run[1].split(", ")
            totals = run[2].replace(" once", " 1 times").replace(" twice", " 2 times")
            assert totals == ", ".join(f"{name} {n} times" for name, n in Counter(names).items())
            return eartest.Recording(tuple(self.sounds[name] for name in names), scene)
        assert not SPEECH.sub("", line).strip(), line
        return eartest.Recording(tuple(map(self.speech, SPEECH.finditer(line))), scene)

    def speech(self, said):
        name = f"voice {said['voice']}"
        self.bank.facts.speakers[name] = Speaker(
            name,
            gender=GENDERS.get(said["noun"], ""),
            age="child" if said["noun"] in ("boy", "girl", "child") else said["age"] or "",
            accent=said["accent"] or "",
            language=said["language"].lower(),
        )
        return replace(self.any_speech, speaker=name, text=said["text"])


def check(dataset, per_template):
    """Returns the templates that were checked."""
    reader = Reader(dataset.bank)
    by_template = grouped(dataset, lambda item: item.template)
    for template, items in by_template.items():
        for item in items[:per_template]:
            text = rationale(dataset.bank, item, eartest.derive(dataset, item))
            holds = TEMPLATES[template].rule(reader.bank, item.slots, reader.evidence(text))
            assert holds is (item.answer == "yes"), text
            assert text.startswith(f'The question is: "{item.question}"\n')
            assert reward([text, text], ["yes", "no"]) == [holds, not holds], text
    return set(by_template)


@pytest.fixture(scope="module")
def with_ages(bank):
    """No bundled voice has an age."""
    ages = ("child", "adult", "elderly")
    speakers = {
        name: replace(speaker, age=ages[number % 3])
        for number, (name, speaker) in enumerate(bank.facts.speakers.items())
    }
    (question,) = TEMPLATES["sfc_3"].questions(bank)
    stand_in = replace(bank.of_kind("question")[0], text=question.text)
    clips = bank.clips | {stand_in.id: stand_in}
    aged = eartest.Bank(clips, replace(bank.facts, speakers=speakers), bank.folders)
    return eartest.generate(bank=aged, only=["sfc_3"], per_task=PER_TEMPLATE)


def test_its_words_alone_give_the_label_in_every_template(full, with_ages):
    checked = check(full, PER_TEMPLATE) | check(with_ages, PER_TEMPLATE)
    assert checked == {name for name, template in TEMPLATES.items() if template.task != "chain"}


def test_it_shows_the_inference(full, chains):
    item = next(i for i in full if i.template == "sr_7" and i.facets["sound"] == ("cow",))
    assert rationale(full.bank, item, eartest.derive(full, item)).splitlines()[2:] == [
        "What matters in the audio: The recording is the sound of a cow.",
        "What is known: A cow is a mammal.",
        "Final answer: Yes",
    ]
    for item in chains.items[:200]:
        text = rationale(chains.bank, item, eartest.derive(chains, item))
        assert text.count("From ") >= len(item.evidence_tracks) - 1
        assert reward([text], [item.answer]) == [1]


def test_the_lengths_and_levels_that_it_states_are_those_of_the_audio(small):
    measured = set()
    for item in small:
        lines = rationale(small.bank, item, ()).splitlines()[1:-1]
        plain = "Tune 1 plays."
        stated = re.search(r"(cut off|sped up|slowed down|made) \D*([\d.]+)", "".join(lines))
        if not stated or not all(plain in line for line in lines):
            continue
        tracks = recordings_of(item.tracks)
        if lines[1].endswith(plain):
            tracks.reverse()
        elif not lines[0].endswith(plain):
            continue
        audio = small.audio(item)
        original, changed = (audio[track.start : track.end] for (track,) in tracks)
        gain = 20 * np.log10(changed.std() / original.std())
        heard = {
            "cut off": 100 * len(changed) / len(original),
            "sped up": 100 * len(original) / len(changed),
            "slowed down": 100 * len(original) / len(changed),
            "made": -gain if "quieter" in "".join(lines) else gain,
        }
        assert heard[stated[1]] == pytest.approx(float(stated[2]), abs=0.51), lines
        measured.add(stated[1])
    assert measured == {"cut off", "sped up", "slowed down", "made"}


def told(bank, clips, effects=()):
    """What is said of one recording that no bundled template makes."""
    tracks = [Track(clip.id, "sound", 1, n, 1, effects=effects) for n, clip in enumerate(clips)]
    held = eartest.Bank({clip.id: clip for clip in clips}, bank.facts, bank.folders)
    item = eartest.Item("id", "x", "x_0", "Is it?", "yes", tracks=tracks)
    return rationale(held, item, ()).splitlines()[1].removeprefix("Recording 1: ")


def test_it_claims_no_more_than_is_known_and_heard(bank):
    speech = next(clip for clip in bank.of_kind("speech") if clip.speaker == "john")
    dog, cat = (next(c for c in bank.of_kind("sound") if c.label == n) for n in ("dog", "cat"))
    speaks = "Voice 1, a man, speaks in English."
    assert told(bank, [replace(speech, text="")]) == speaks
    assert told(bank, [speech], (Reverse(),)) == f"{speaks} It is played backwards."
    assert told(bank, [speech, dog]).endswith(f'"{speech.text}" The sound of a dog plays.')
    assert told(bank, [dog, dog], (Volume(-6),)) == (
        "The sound of a dog plays twice. It is made 6 dB quieter."
    )
    assert told(bank, [replace(dog, label="snow_plough")], (Pitch(1),)) == (
        "The sound of snow plough plays. Its pitch is raised by 1 semitone."
    )
    assert told(bank, [replace(dog, countable=False), cat]) == (
        "These sounds play in turn: a dog, a cat."
    )
