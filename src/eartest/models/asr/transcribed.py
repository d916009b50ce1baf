"""A model that speaks, with a speech recogniser that writes down its replies."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from eartest.audio.io import Decibels, Samples, to_frames
from eartest.audio.level import peak_db
from eartest.errors import EartestError
from eartest.models.asr.with_recogniser import WithRecogniser, recogniser_named
from eartest.models.identity import TRANSCRIBER_SETTING
from eartest.models.interface import Backend, Reply, Request, RequestError
from eartest.models.options import ModelOptions
from eartest.models.served.services import over_http, read_address
from eartest.models.speech import WRITTEN_DETAIL, speech_of
from eartest.models.tokens import Tokens

# One word is too little to detect a language from, and every question is asked in English.
_LANGUAGE = "en"
_SILENT_PEAK: Decibels = -50
_SHORTEST_WORD = to_frames(0.1)


class Transcribed(WithRecogniser):
    """`is_served` is true of a speaker that is on the server in `options`."""

    def __init__(self, speaker: Backend, options: ModelOptions, *, is_served: bool) -> None:
        asr = options.transcribe_replies or ""
        if not asr.removeprefix("openai:").strip():
            raise EartestError(
                "--transcribe-replies needs a speech recogniser, such as openai/whisper-small."
            )
        own_options = _beside_server(options) if is_served else options
        super().__init__(speaker, recogniser_named(asr, own_options))
        self.name = f"{speaker.name} via {asr}"

    def identity(self) -> dict[str, Any]:
        return {**self.inner.identity(), TRANSCRIBER_SETTING: self.recogniser.identity()}

    def continue_from(self, identity: Mapping[str, Any]) -> None:
        self.inner.continue_from({k: v for k, v in identity.items() if k != TRANSCRIBER_SETTING})

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        spoken = self.inner.answer_batch(requests)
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
                f"{self.inner.name} replied with text and no speech. "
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
        with self.recogniser_lock:
            [transcript] = self.recogniser.transcribe([speech], _LANGUAGE)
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
