"""Text and temporal localization reasoning: speech over a background.

Free speech serves the two templates in which the words play no part.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import cycle, permutations, product, starmap

from eartest.bank.clips import Clip
from eartest.bank.facts import Speaker, Thing
from eartest.bank.store import Bank
from eartest.ordering import grouped
from eartest.tasks.evidence import Dialogue, cast, dialogues, speech, with_next
from eartest.tasks.free_speech import Picker, TakesFreeSpeech
from eartest.tasks.known import is_known_topic, same_scene, same_topic
from eartest.tasks.template import Candidate, Evidence, Question, Recording, Slots, Template

Couple = tuple[Speaker, Speaker]
Talk = tuple[Dialogue, Couple]


def _scenes(bank: Bank) -> list[Thing]:
    return list(dict.fromkeys(bank.thing(clip) for clip in bank.of_kind("scene")))


def _talks(bank: Bank, about: str = "") -> list[Talk]:
    return [
        (dialogue, couple)
        for dialogue in dialogues(bank, about)
        for couple in with_next(cast(bank, dialogue), 2)
    ]


@lru_cache(maxsize=3)
def _takes(bank: Bank) -> dict[str, list[Clip]]:
    """The clips of each scene."""
    return grouped(bank.of_kind("scene"), lambda clip: clip.label)


def _two_turns(picker: Picker) -> tuple[Clip, Clip]:
    speakers = picker.voices.speakers
    opening = picker.clip(picker.speaker(speakers).speaker)
    replier = picker.speaker(speakers, besides=[opening])
    return opening, picker.clip(replier.speaker, besides=[opening])


def _is_in(bank: Bank, recording: Recording, scene: str) -> bool | None:
    return None if recording.scene is None else same_scene(bank.facts, recording.scene.label, scene)


class _OverScenes(Template):
    needs = (
        "two speakers who have recorded the script's lines about scenes, "
        "and two such scenes that things.csv describes"
    )


class AtPlace(TakesFreeSpeech):
    id = "ttlr_0"
    needs = "two speakers, and two scenes that have a `where` in things.csv"

    def questions(self, bank: Bank) -> Iterable[Question]:
        for scene in _scenes(bank):
            if scene.where:
                text = f"Does it sound as if the following conversation takes place {scene.where}?"
                yield Question(text, {"scene": scene.label})

    def pools(self, bank: Bank, slots: Slots) -> Sequence[Talk]:
        return _talks(bank)

    def candidates(self, bank: Bank, slots: Slots, pool: Talk) -> Iterable[Candidate]:
        dialogue, couple = pool
        return ((speech(bank, couple, dialogue, scene),) for scene in bank.of_kind("scene"))

    def pick(self, picker: Picker, slots: Slots) -> Sequence[Evidence]:
        takes, turns = _takes(picker.bank), _two_turns(picker)
        labels = (slots["scene"], picker.one_of(list(takes)))
        return [(Recording(turns, picker.one_of(takes[label])),) for label in labels]

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        return _is_in(bank, evidence[0], slots["scene"])


class DescribesScene(_OverScenes):
    id = "ttlr_1"
    crossed = True

    def questions(self, bank: Bank) -> Iterable[Question]:
        yield Question(
            "In the recording that follows, does the background match what the speaker describes?"
        )

    def pools(self, bank: Bank, slots: Slots) -> Sequence[Speaker]:
        return bank.speakers()

    def candidates(self, bank: Bank, slots: Slots, pool: Speaker) -> Iterable[Candidate]:
        for line, scene in product(bank.lines("scene"), bank.of_kind("scene")):
            yield (speech(bank, [pool], [line], scene),)

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        return _is_in(bank, evidence[0], bank.line(evidence[0].clip).about)


class Occasion(_OverScenes):
    id = "ttlr_2"
    crossed = True

    def questions(self, bank: Bank) -> Iterable[Question]:
        yield Question(
            "In the conversation that follows, do the words and the background suggest the same "
            "place or occasion?"
        )

    def pools(self, bank: Bank, slots: Slots) -> Sequence[Couple]:
        talks = (talk for scene in _scenes(bank) for talk in _talks(bank, scene.label))
        return list(dict.fromkeys(couple for _, couple in talks))

    def candidates(self, bank: Bank, slots: Slots, pool: Couple) -> Iterable[Candidate]:
        occasions = [scene.label for scene in _scenes(bank) if scene.occasion]
        talks = [dialogue for label in occasions for dialogue in dialogues(bank, label)]
        scenes = [scene for scene in bank.of_kind("scene") if scene.label in occasions]
        return ((speech(bank, pool, talk, scene),) for talk, scene in product(talks, scenes))

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        return _is_in(bank, evidence[0], bank.line(evidence[0].clip).about)


class SameSurroundings(TakesFreeSpeech):
    id = "ttlr_3"
    needs = "two speakers, and two scenes with two takes each and a `where` in things.csv"

    def questions(self, bank: Bank) -> Iterable[Question]:
        yield Question(
            "Two people speak next. Do they sound as if they are in the same kind of surroundings?"
        )

    def pools(self, bank: Bank, slots: Slots) -> Sequence[Talk]:
        return _talks(bank)

    def candidates(self, bank: Bank, slots: Slots, pool: Talk) -> Iterable[Candidate]:
        dialogue, couple = pool
        first, second = (
            [speech(bank, [speaker], [line], scene) for scene in bank.of_kind("scene")]
            for speaker, line in zip(couple, dialogue, strict=True)
        )
        return product(first, second)

    def pick(self, picker: Picker, slots: Slots) -> Sequence[Evidence]:
        """Only scenes with two takes are used, because the others could only be a no."""
        scenes = [takes for takes in _takes(picker.bank).values() if len(takes) > 1]
        here, elsewhere = picker.one_of(scenes), picker.one_of(scenes)
        first = picker.one_of(here)
        again = picker.from_elsewhere([take for take in here if take is not first], [first])
        opening, reply = _two_turns(picker)
        return [
            (Recording((opening,), first), Recording((reply,), second))
            for second in (again, picker.one_of(elsewhere))
        ]

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        first, second = evidence
        return None if second.scene is None else _is_in(bank, first, second.scene.label)


class WhoIsWhere(_OverScenes):
    id = "ttlr_4"
    crossed = True

    def questions(self, bank: Bank) -> Iterable[Question]:
        return map(self._question, self._places(bank), cycle(self._subjects(bank)))

    def wordings(self, bank: Bank) -> Iterable[Question]:
        return starmap(self._question, product(self._places(bank), self._subjects(bank)))

    def _places(self, bank: Bank) -> list[Thing]:
        return [scene for scene in _scenes(bank) if scene.where]

    def _subjects(self, bank: Bank) -> list[str]:
        topics = {line.about for line in bank.lines("subject")}
        return sorted(about for about in topics if is_known_topic(bank.facts, about))

    def _question(self, scene: Thing, about: str) -> Question:
        text = (
            "Does it sound as if the one who talks about "
            f"{about.replace('_', ' ')} is {scene.where}?"
        )
        return Question(f"Two people speak next. {text}", {"about": about, "scene": scene.label})

    def pools(self, bank: Bank, slots: Slots) -> Sequence[Talk]:
        lines = bank.lines("subject")
        asked = [line for line in lines if line.about == slots["about"]]
        others = [line for line in lines if line.about != slots["about"]]
        pools: list[Talk] = []
        for turn, two_lines in enumerate(product(asked, others)):
            if couples := list(permutations(cast(bank, two_lines), 2)):
                pools.append((two_lines, couples[turn % len(couples)]))
        return pools

    def candidates(self, bank: Bank, slots: Slots, pool: Talk) -> Iterable[Candidate]:
        two_lines, couple = pool
        asked = [scene for scene in bank.of_kind("scene") if scene.label == slots["scene"]]
        others = [scene for scene in bank.of_kind("scene") if scene.label != slots["scene"]]
        scene_orders = [*product(asked, others), *product(others, asked)]
        for lines, scenes in product(permutations(two_lines), scene_orders):
            turns = zip(couple, lines, scenes, strict=True)
            yield tuple(speech(bank, [speaker], [line], scene) for speaker, line, scene in turns)

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        if any(_is_in(bank, recording, slots["scene"]) is None for recording in evidence):
            return None
        meant = [same_topic(bank.facts, bank.line(r.clip).about, slots["about"]) for r in evidence]
        if None in meant or meant.count(True) != 1:
            return None
        return _is_in(bank, evidence[meant.index(True)], slots["scene"])


TEMPLATES = [AtPlace(), DescribesScene(), Occasion(), SameSurroundings(), WhoIsWhere()]
