"""A model that speaks, with a speech recogniser that writes down its replies."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from eartest.audio.io import Decibels, Samples, to_frames
from eartest.audio.level import peak_db
from eartest.errors import EartestError
from eartest.models.interface import Backend, Decoding, Reply, Request, RequestError
from eartest.models.options import ModelOptions
from eartest.models.served.services import over_http, read_address
from eartest.models.speech import speech_of
from eartest.models.tokens import Tokens

TRANSCRIBER_SETTING = "transcribe_replies"
"""Where a run's identity holds the recogniser."""
WRITTEN_DETAIL = "written"
"""Where a reply's details hold any text that the model gave with its speech."""
# One word is too little to detect a language from, and every question is asked in English.
_LANGUAGE = "en"
_SILENT_PEAK: Decibels = -50
_SHORTEST_WORD = to_frames(0.1)


class Transcribed(Backend):
    """`asr` is named as a cascade's first half is. `is_served` is true of a speaker on a server."""

    def __init__(
        self, speaker: Backend, asr: str, options: ModelOptions, *, is_served: bool
    ) -> None:
        # Only a run that transcribes needs what these import.
        from eartest.models.asr.cascade import load_transcriber, lock_unless_concurrent

        if not asr.removeprefix("openai:").strip():
            raise EartestError(
                "--transcribe-replies needs a speech recogniser, such as openai/whisper-small."
            )
        self.name = f"{speaker.name} via {asr}"
        self.speaker = speaker
        self._transcriber = load_transcriber(asr, _beside_server(options) if is_served else options)
        self._transcriber_lock = lock_unless_concurrent(self._transcriber)
        self._adopt_limits()

    def _adopt_limits(self) -> None:
        self.batch_size = self.speaker.batch_size
        self.concurrency = self.speaker.concurrency
        self.keeps_seconds = self.speaker.keeps_seconds
        self.max_clips = self.speaker.max_clips
        self.takes_text_alone = self.speaker.takes_text_alone

    def identity(self) -> dict[str, Any]:
        return {**self.speaker.identity(), TRANSCRIBER_SETTING: self._transcriber.identity()}

    def continue_from(self, identity: Mapping[str, Any]) -> None:
        self.speaker.continue_from({k: v for k, v in identity.items() if k != TRANSCRIBER_SETTING})

    def check_decoding(self, decoding: Decoding) -> None:
        self.speaker.check_decoding(decoding)

    def served_as(self) -> str | None:
        return self.speaker.served_as()

    def start(self) -> None:
        self.speaker.start()
        self._transcriber.start()
        self._adopt_limits()

    def close(self) -> None:
        self.speaker.close()

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        spoken = self.speaker.answer_batch(requests)
        try:
            return [[self._written_down(reply) for reply in replies] for replies in spoken]
        except RequestError as error:
            error.tokens = _billed([reply for replies in spoken for reply in replies])
            raise

    def _written_down(self, reply: Reply) -> Reply:
        unspoken = replace(reply, audio=None, sample_rate=None)
        if reply.status == "blocked":
            return unspoken
        speech, written = speech_of(reply), reply.text.strip()
        if speech is None and written and reply.status != "cut_off":
            raise RequestError(
                f"{self.speaker.name} replied with text and no speech. "
                "Have it speak, or leave out --transcribe-replies."
            )
        heard = "" if speech is None else self._hear(speech)
        details = {**reply.details, WRITTEN_DETAIL: written} if written else reply.details
        if reply.status == "cut_off":
            return replace(unspoken, text=heard, details=details)
        return replace(unspoken, text=heard, status="ok" if heard else "empty", details=details)

    def _hear(self, speech: Samples) -> str:
        """The words in it, if any. Recognisers invent some for silence, so they never get that."""
        if len(speech) < _SHORTEST_WORD or peak_db(speech - speech.mean()) < _SILENT_PEAK:
            return ""
        with self._transcriber_lock:
            [transcript] = self._transcriber.transcribe([speech], _LANGUAGE)
        return transcript.text if any(map(str.isalnum, transcript.text)) else ""


def _beside_server(options: ModelOptions) -> ModelOptions:
    """The recogniser's options. A key that is named for the model goes to no other host."""
    base_url = over_http(options.base_url)
    if options.asr_base_url is None:
        return replace(options, base_url=base_url)
    shares_host = (
        base_url and read_address(base_url).host == read_address(options.asr_base_url).host
    )
    return options if shares_host else replace(options, api_key_env=None)


def _billed(replies: Sequence[Reply]) -> Tokens:
    return Tokens(
        input=sum(reply.input_tokens or 0 for reply in replies),
        output=sum(reply.output_tokens or 0 for reply in replies),
        audio=sum(reply.audio_tokens or 0 for reply in replies),
    )
