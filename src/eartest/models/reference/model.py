"""The model `reference`, and its ears as the first half of a cascade."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import msgspec

from eartest.audio.io import Samples, Seconds, to_frames
from eartest.errors import unknown
from eartest.items import MAX_SECONDS
from eartest.models.asr.transcriber import Transcript
from eartest.models.identity import short_hash
from eartest.models.interface import ACCOUNT_DETAIL, Backend, Reply, Request
from eartest.models.options import WEIGHTS, ModelOptions
from eartest.models.reference.hearing import EARS, Hearing
from eartest.models.reference.lessons import code_hash, lessons_from
from eartest.models.reference.listener import Heard, Listener
from eartest.models.reference.reading import read_account
from eartest.models.reference.syllabus import Syllabus
from eartest.models.reference.taggers import tagger_named
from eartest.models.reference.whisper import ShortWhisper
from eartest.models.reference.words import Asked
from eartest.models.reference.worlds import account_of, chance_of_yes
from eartest.tasks.template import Evidence

DEFAULT_WHISPER = "openai/whisper-base"
_LONGEST_ITEM: Seconds = 2 * MAX_SECONDS
_BATCH_SIZE = 8

_TOO_LONG = f"I cannot tell. The audio is longer than {_LONGEST_ITEM} seconds."
_UNKNOWN_QUESTION = "I cannot tell. I did not recognise the question."
_UNFIT_EVIDENCE = "I cannot tell. What I heard does not fit the question."


class Ears:
    """Writes an account of any audio. It is a `Transcriber`, whose transcript is that account."""

    concurrency = 1
    option_names = WEIGHTS | {"tagger", "without", "bank"}
    keeps_seconds: Seconds = 120

    def __init__(self, whisper: str, options: ModelOptions) -> None:
        for ear in options.without:
            if ear not in EARS:
                raise unknown("ear", ear, EARS)
        self.removed = [ear for ear in EARS if ear in options.without]
        self._whisper = ShortWhisper(whisper.removeprefix("hf:") or DEFAULT_WHISPER, options)
        self._tagger = tagger_named(options.tagger, options) if options.tagger else None
        self._syllabus = Syllabus(options.bank)
        self.facts = self._syllabus.facts

    @property
    def name_ending(self) -> str:
        """What tells its runs from those with the usual ears."""
        tagger = "-with-tagger" if self._tagger else ""
        return tagger + "-".join(["-without", *self.removed] if self.removed else [])

    def identity(self) -> dict[str, Any]:
        facts = self.facts
        tables = [facts.things, facts.countries, facts.lines, facts.confusable]
        return {
            "whisper": self._whisper.identity(),
            "tagger": self._tagger and self._tagger.identity(),
            "without": self.removed,
            "facts": short_hash(msgspec.json.encode(tables, order="deterministic")),
            "train_split": self._syllabus.fingerprint(),
        }

    def whereabouts(self) -> dict[str, str]:
        of_tagger = self._tagger.whereabouts() if self._tagger else {}
        places = {f"tagger {name}": place for name, place in of_tagger.items()}
        return self._whisper.whereabouts() | places | {"source": code_hash()}

    def served_as(self) -> str | None:
        of_tagger = self._tagger.served_as() if self._tagger else None
        return " ".join(filter(None, [self._whisper.served_as(), of_tagger])) or None

    def cache_identity(self) -> dict[str, Any]:
        return self.identity() | self.whereabouts() | {"revisions": self.served_as()}

    def start(self) -> None:
        _ = self.listener

    @cached_property
    def listener(self) -> Listener:
        if self._tagger:
            self._tagger.start()
        self._whisper.start()
        lessons = lessons_from(self._syllabus, self._whisper)
        return Listener(self._whisper, lessons, self.facts, self._tagger)

    def hear(self, audios: Sequence[Samples], written: Sequence[Asked | None]) -> list[Heard]:
        kept = [audio[: to_frames(self.keeps_seconds)] for audio in audios]
        return [
            heard._replace(hearing=heard.hearing.without(self.removed))
            for heard in self.listener.hear(kept, written)
        ]

    def account(self, heard: Heard) -> str:
        question = heard.question and f"Question: {heard.question}"
        evidence = account_of(heard.hearing, self.facts).written()
        return "\n".join(filter(None, [question, evidence])) or "Nothing stands out from the noise."

    def transcribe(
        self, audios: Sequence[Samples], language: str | None = None
    ) -> list[Transcript]:
        return [Transcript(self.account(each)) for each in self.hear(audios, [None] * len(audios))]


class Reference(Backend):
    """It recognises the question, and runs that template's rule on what its ears have heard."""

    may_speak = False
    option_names = Ears.option_names | {"batch_size"}

    def __init__(self, whisper: str, options: ModelOptions) -> None:
        self.ears = Ears(whisper, options)
        self.name = f"reference{whisper and ':'}{whisper}{self.ears.name_ending}"
        self.batch_size = options.batch_size or _BATCH_SIZE

    def identity(self) -> dict[str, Any]:
        return self.ears.identity()

    def whereabouts(self) -> dict[str, str]:
        return self.ears.whereabouts()

    def served_as(self) -> str | None:
        return self.ears.served_as()

    def start(self) -> None:
        self.ears.start()

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        questions = self.ears.listener.questions
        written = [questions.written_in(request.prompt) for request in requests]
        audible = {
            number: request.audio
            for number, request in enumerate(requests)
            if request.audio is not None and len(request.audio) <= to_frames(_LONGEST_ITEM)
        }
        hearings = self.ears.hear([*audible.values()], [written[number] for number in audible])
        heard = dict(zip(audible, hearings, strict=True))
        replies = []
        for number, request in enumerate(requests):
            if number in heard:
                reply = self._reply_to_audio(heard[number])
            elif request.audio is None:
                reply = self._reply_to_text(request.prompt, written[number])
            else:
                reply = Reply(_TOO_LONG)
            replies.append([reply] * request.n)
        return replies

    def _reply_to_audio(self, heard: Heard) -> Reply:
        reply = self._reply(heard.asked, heard.example, heard.hearing)
        return replace(reply, details={ACCOUNT_DETAIL: self.ears.account(heard)})

    def _reply_to_text(self, prompt: str, asked: Asked | None) -> Reply:
        example = self.ears.listener.questions.example(asked) if asked else None
        return self._reply(asked, example, read_account(prompt, self.ears.facts))

    def _reply(self, asked: Asked | None, example: Evidence | None, hearing: Hearing) -> Reply:
        if asked is None:
            return Reply(_UNKNOWN_QUESTION)
        chance = (
            chance_of_yes(hearing, asked, example, self.ears.facts) if example is not None else None
        )
        if chance is None:
            return Reply(_UNFIT_EVIDENCE)
        return Reply("Yes" if chance > 0.5 else "No", p_yes=chance)
