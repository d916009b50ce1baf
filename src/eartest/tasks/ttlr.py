"""Text and temporal localization reasoning: speech over a background."""

from collections.abc import Iterable, Sequence
from itertools import permutations, product

from eartest.bank.facts import Line, Speaker, Thing
from eartest.bank.store import Bank
from eartest.tasks.evidence import Dialogue, both, dialogues, speech, with_next
from eartest.tasks.template import Candidate, Evidence, Question, Recording, Slots, Template

Couple = tuple[Speaker, Speaker]
Talk = tuple[Dialogue, Couple]


def _scenes(bank: Bank) -> list[Thing]:
    return list(dict.fromkeys(bank.thing(clip) for clip in bank.of_kind("scene")))


def _talks(bank: Bank, about: str = "") -> list[Talk]:
    return list(product(dialogues(bank, about), with_next(bank.speakers(), 2)))


def _is_in(bank: Bank, recording: Recording, scene: str) -> bool | None:
    return None if recording.scene is None else bank.facts.same(recording.scene.label, scene)


class _OverScenes(Template):
    needs = (
        "two scenes that things.csv describes, and two speakers who have "
        "recorded the lines for them"
    )


class AtPlace(_OverScenes):
    id = "ttlr_0"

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


class Occasion(AtPlace):
    id = "ttlr_2"

    def questions(self, bank: Bank) -> Iterable[Question]:
        for scene in _scenes(bank):
            if scene.occasion:
                text = (
                    "Do both the words and the background of the following "
                    f"conversation suggest {scene.occasion}?"
                )
                yield Question(text, {"scene": scene.label})

    def pools(self, bank: Bank, slots: Slots) -> Sequence[Talk]:
        return _talks(bank, slots["scene"])

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        talk_fits = bank.facts.same(bank.line(evidence[0].clip).about, slots["scene"])
        return both(talk_fits, _is_in(bank, evidence[0], slots["scene"]))


class SameSurroundings(_OverScenes):
    id = "ttlr_3"

    def questions(self, bank: Bank) -> Iterable[Question]:
        yield Question(
            "Two people speak next. Do they sound as if they are in the same kind of surroundings?"
        )

    def pools(self, bank: Bank, slots: Slots) -> Sequence[Talk]:
        return _talks(bank)

    def candidates(self, bank: Bank, slots: Slots, pool: Talk) -> Iterable[Candidate]:
        turns = zip(pool[1], pool[0], strict=True)
        return product(
            *(
                [speech(bank, [who], [line], scene) for scene in bank.of_kind("scene")]
                for who, line in turns
            )
        )

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        first, second = evidence
        return None if second.scene is None else _is_in(bank, first, second.scene.label)


class WhoIsWhere(_OverScenes):
    id = "ttlr_4"
    crossed = True

    def questions(self, bank: Bank) -> Iterable[Question]:
        subjects = sorted({line.about for line in bank.lines("subject")})
        for index, scene in enumerate(scene for scene in _scenes(bank) if scene.where and subjects):
            about = subjects[index % len(subjects)]
            text = (
                "Does it sound as if the one who talks about "
                f"{about.replace('_', ' ')} is {scene.where}?"
            )
            yield Question(f"Two people speak next. {text}", {"about": about, "scene": scene.label})

    def pools(self, bank: Bank, slots: Slots) -> Sequence[tuple[tuple[Line, Line], Couple]]:
        lines, couples = bank.lines("subject"), list(permutations(bank.speakers(), 2))
        texts = [
            (a, b)
            for a in lines
            if a.about == slots["about"]
            for b in lines
            if b.about != slots["about"]
        ]
        return [
            (pair, couples[index % len(couples)]) for index, pair in enumerate(texts) if couples
        ]

    def candidates(
        self, bank: Bank, slots: Slots, pool: tuple[tuple[Line, Line], Couple]
    ) -> Iterable[Candidate]:
        texts, couple = pool
        asked = [scene for scene in bank.of_kind("scene") if scene.label == slots["scene"]]
        others = [scene for scene in bank.of_kind("scene") if scene.label != slots["scene"]]
        for lines, scenes in product(
            permutations(texts), [*product(asked, others), *product(others, asked)]
        ):
            yield tuple(speech(bank, [couple[n]], [lines[n]], scenes[n]) for n in (0, 1))

    def rule(self, bank: Bank, slots: Slots, evidence: Evidence) -> bool | None:
        meant = [
            recording for recording in evidence if bank.line(recording.clip).about == slots["about"]
        ]
        if len(meant) != 1 or any(
            _is_in(bank, recording, slots["scene"]) is None for recording in evidence
        ):
            return None
        return _is_in(bank, meant[0], slots["scene"])


TEMPLATES = [AtPlace(), DescribesScene(), Occasion(), SameSurroundings(), WhoIsWhere()]
