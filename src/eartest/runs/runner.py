"""One run from start to finish: work out what is missing, ask for it, and say how it ended."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from eartest.asking.loop import Ending, Errand, StopRule, ask_all
from eartest.audio.io import SAMPLE_RATE, Seconds
from eartest.errors import EartestError
from eartest.items import Item
from eartest.models.interface import Reply, Request, RequestError
from eartest.models.tokens import Tokens
from eartest.notes import Note, tell
from eartest.progress import progress
from eartest.runs.folders import require_run_or_empty, sole_writer
from eartest.runs.log import LoggedFailure, LoggedReply
from eartest.runs.manifest import REPLYING_MODEL
from eartest.runs.plan import Plan
from eartest.runs.requests import RequestBuilder
from eartest.runs.resuming import Backlog
from eartest.runs.run import Append, Run
from eartest.runs.symptoms import EarlyWarnings

StopRules = Sequence[StopRule[LoggedReply]]


class Execution(NamedTuple):
    run: Run
    kept: Run
    """The run as its folder has it, which may be wider than what was asked for."""
    reused: int
    asked: int
    stopped: str | None
    """Why replies are missing, if any are."""


class OtherModelError(EartestError):
    pass


def execute(
    plan: Plan, folder: Path | None, *, stop_rules: StopRules, replies_elsewhere: int
) -> Execution:
    """Ask for what is missing. A failing model raises only if there is nothing to score.

    "Elsewhere" is in the other runs of its series, which share a result.
    """
    if folder:
        require_run_or_empty(folder)
    with sole_writer(folder) if folder else nullcontext():
        backlog = Backlog(plan, folder)
        builder = RequestBuilder(plan.dataset, plan.items, backlog.run.spec.condition, plan.asker)
        for doubt in backlog.doubts():
            tell(doubt)
        if backlog.to_ask:
            start_model(plan)
            # Some models know their weights and their limits only once they have started.
            plan.require_support()
            backlog.check()
        backlog.store()
        if backlog.stored:
            to_ask = f"{'at most ' if plan.goal and backlog.to_ask else ''}{backlog.to_ask:,}"
            reusing = f"Reusing {backlog.stored:,} stored replies in {folder}; {to_ask} to ask."
            if not plan.spec.name:
                reusing += " If the weights have changed since, pass --fresh."
            tell(Note(reusing), show_progress=plan.spec.show_progress)
        ending = _ask(backlog, builder, stop_rules) if backlog.to_ask else Ending()
        still_missing, until_known = backlog.missing - ending.stored, backlog.until_known
        if until_known and until_known.finding:
            # Replies that came in beyond the deciding round stay in the log, and do not count.
            backlog.run = backlog.run.narrowed_to(until_known.counted_items())
            backlog.run.manifest.conclusion = until_known.conclusion()
            backlog.store()
            still_missing, ending.rule_reason = until_known.missing_replies(), None
    if isinstance(ending.error, OtherModelError):
        raise ending.error
    ending.raise_unless_scorable(earlier_results=backlog.stored + replies_elsewhere)
    stopped = _why_stopped(ending, still_missing)
    return Execution(backlog.run, backlog.kept, backlog.stored, ending.stored, stopped)


def start_model(plan: Plan) -> None:
    if not plan.model.is_started:
        starting = Note(f"Starting {plan.model.backend.name} ...")
        tell(starting, show_progress=plan.spec.show_progress)
        plan.model.start()


def _ask(backlog: Backlog, builder: RequestBuilder, stop_rules: StopRules) -> Ending:
    run, spec = backlog.run, backlog.plan.spec
    rules = [*filter(None, [backlog.until_known]), *stop_rules]
    with (
        run.appending() as append,
        progress("Asking", backlog.missing, spec.show_progress) as advance,
    ):
        recorder = _Recorder(backlog, builder, append)
        return ask_all(
            backlog.plan.model.backend,
            (_ItemErrand(recorder, item, repeats) for item, repeats in backlog.missing_repeats()),
            stop_rules=rules,
            retries=spec.retries,
            advance=advance,
            show_progress=spec.show_progress,
        )


def _why_stopped(ending: Ending, still_missing: int) -> str | None:
    if ending.error:
        return str(ending.error)
    if not still_missing:
        return None
    failed = f"{still_missing:,} replies failed. The last failure: {ending.last_failure}"
    return ending.rule_reason or failed


class _Recorder:
    """What all the errands of a run share."""

    def __init__(self, backlog: Backlog, builder: RequestBuilder, append: Append) -> None:
        self.backend = backlog.plan.model.backend
        self.builder = builder
        self.append = append
        self._backlog = backlog
        self._early_warnings = EarlyWarnings(backlog.run)

    def record(self, replies: Sequence[LoggedReply], served_model: str | None) -> None:
        self._require_same_model(served_model)
        self.append(replies)
        for reply in replies:
            for note in self._early_warnings.after(reply):
                tell(note)

    def _require_same_model(self, reported: str | None) -> None:
        weights = self._backlog.run.manifest.model.weights
        before = weights.get(REPLYING_MODEL)
        if not reported or reported == before:
            return
        if before is not None:
            raise OtherModelError(
                f"This run's replies came from {before!r}, but the server now reports "
                f"{reported!r}. Pass --fresh to move the run aside and ask anew."
            )
        weights[REPLYING_MODEL] = reported
        self._backlog.kept.store_manifest()


class _ItemErrand(Errand[LoggedReply]):
    """The missing repeats of one item. A model may give them all at once, or one at a time."""

    _request: Request
    """Built by `prepare`."""

    def __init__(self, recorder: _Recorder, item: Item, repeats: list[int]) -> None:
        self.key = item.id
        self._recorder = recorder
        self._item = item
        self._repeats = repeats

    @property
    def owed(self) -> int:
        return len(self._repeats)

    def prepare(self) -> None:
        self._request = self._recorder.builder.build(self._item, self._recorder.backend.max_clips)

    def next_request(self) -> Request:
        decoding = self._request.decoding
        if decoding.seed is not None:
            # One seed for every request would make the repeats copies of each other.
            decoding = replace(decoding, seed=decoding.seed + self._repeats[0])
        return replace(self._request, n=len(self._repeats), decoding=decoding)

    def receive(self, replies: Sequence[Reply], seconds: Seconds) -> list[LoggedReply]:
        example = self._recorder.builder.examples.get(self._item.id)
        logged = [
            LoggedReply(
                item_id=self._item.id,
                repeat=repeat,
                text=reply.text,
                status=reply.status,
                input_tokens=reply.input_tokens,
                output_tokens=reply.output_tokens,
                audio_tokens=reply.audio_tokens,
                seconds=round(seconds, 4),
                audio_cut=self._is_cut(),
                example=example.id if example else None,
                details=dict(reply.details) if reply.details else None,
                p_yes=reply.p_yes,
            )
            for repeat, reply in zip(self._repeats, replies, strict=False)
        ]
        self._recorder.record(logged, replies[0].served_model)
        self._repeats = self._repeats[len(logged) :]
        return logged

    def record_billed_try(self, error: RequestError) -> None:
        self._record_error(error, error.tokens or Tokens())

    def record_failure(self, error: EartestError) -> None:
        self._record_error(error, Tokens())

    def _record_error(self, error: EartestError, billed: Tokens) -> None:
        failure = LoggedFailure(
            item_id=self._item.id,
            repeat=self._repeats[0],
            error=str(error),
            input_tokens=billed.input,
            output_tokens=billed.output,
            audio_tokens=billed.audio,
        )
        self._recorder.append([failure])

    def _is_cut(self) -> bool:
        keeps = self._recorder.backend.keeps_seconds
        if keeps is None:
            return False
        return any(len(audio) > keeps * SAMPLE_RATE for audio in self._request.audios)
