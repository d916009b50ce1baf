"""A run's errands: ask for the replies that an item lacks, and store each as it arrives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from eartest.asking.loop import Errand
from eartest.audio.io import SAMPLE_RATE, Seconds
from eartest.errors import EartestError
from eartest.items import Item
from eartest.models.interface import Backend, Reply, Request, RequestError
from eartest.models.tokens import Tokens
from eartest.runs.codec import encode_entry
from eartest.runs.manifest import LoggedFailure, LoggedReply
from eartest.runs.requests import RequestBuilder
from eartest.runs.run import Appendable, Run
from eartest.runs.symptoms import EarlyWarnings


class OtherModelError(EartestError):
    def __init__(self, before: str, now: str) -> None:
        super().__init__(
            f"This run's replies came from {before!r}, but the server now reports {now!r}. "
            "Give the new model its own --name or --out, or pass --fresh."
        )


@dataclass(frozen=True)
class RunContext:
    """What all the errands of a run work with."""

    run: Run
    backend: Backend
    builder: RequestBuilder
    log: Appendable
    early_warnings: EarlyWarnings
    say: Callable[[str], None]


class ItemErrand(Errand[LoggedReply]):
    """The missing repeats of one item. A model may give them all at once, or one at a time."""

    _request: Request
    """Built by `prepare`."""

    def __init__(self, context: RunContext, item: Item, repeats: list[int]) -> None:
        self._context = context
        self.item = item
        self._repeats = repeats

    @property
    def owed(self) -> int:
        return len(self._repeats)

    def prepare(self) -> None:
        self._request = self._context.builder.build(self.item, self._context.backend.max_clips)

    def next_request(self) -> Request:
        decoding = self._request.decoding
        if decoding.seed is not None:
            # One seed for every request would make the repeats copies of each other.
            decoding = replace(decoding, seed=decoding.seed + self._repeats[0])
        return replace(self._request, n=len(self._repeats), decoding=decoding)

    def receive(self, replies: Sequence[Reply], seconds: Seconds) -> list[LoggedReply]:
        self._require_same_model(replies[0].served_model)
        example = self._context.builder.examples.get(self.item.id)
        logged = [
            LoggedReply(
                self.item.id,
                repeat,
                reply.text,
                status=reply.status,
                input_tokens=reply.input_tokens,
                output_tokens=reply.output_tokens,
                audio_tokens=reply.audio_tokens,
                seconds=round(seconds, 4),
                audio_cut=self._is_cut(),
                example=example.id if example else None,
                details=reply.details,
                p_yes=reply.p_yes,
            )
            for repeat, reply in zip(self._repeats, replies, strict=False)
        ]
        self._context.log.append(map(encode_entry, logged))
        self._repeats = self._repeats[len(logged) :]
        for reply in logged:
            for note in self._context.early_warnings.after(reply):
                self._context.say(note)
        return logged

    def record_billed_try(self, error: RequestError) -> None:
        tokens = error.tokens or Tokens()
        failure = LoggedFailure(self.item.id, self._repeats[0], str(error), tokens)
        self._context.log.append([encode_entry(failure)])

    def record_failure(self, error: EartestError) -> None:
        failure = LoggedFailure(self.item.id, self._repeats[0], str(error))
        self._context.log.append([encode_entry(failure)])

    def _is_cut(self) -> bool:
        keeps = self._context.backend.keeps_seconds
        if keeps is None:
            return False
        return any(len(audio) > keeps * SAMPLE_RATE for audio in self._request.audios)

    def _require_same_model(self, reported: str | None) -> None:
        run = self._context.run
        if not reported or reported == run.manifest.replying_model:
            return
        if run.manifest.replying_model is not None:
            raise OtherModelError(run.manifest.replying_model, reported)
        run.manifest.replying_model = reported
        run.store_manifest()
