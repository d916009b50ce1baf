"""What runs would ask and cost, without sending or writing anything."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

from eartest.audio.io import SAMPLE_RATE, Seconds
from eartest.runs.log import LogEntry, LoggedReply
from eartest.runs.requests import RequestBuilder
from eartest.runs.resuming import Backlog
from eartest.runs.run import Run

_SECONDS_AN_HOUR = 3600
# Guesses for a model of which no token count is stored. Gemini and Qwen take 32 and 25 a second.
_AUDIO_TOKENS_A_SECOND = 32
_TEXT_TOKENS = 40
_OUTPUT_TOKENS = {"yesno": 3, "descriptive": 100}


@dataclass
class Estimate:
    items: int = 0
    replies: int = 0
    reused: int = 0
    fewest_requests: int = 0
    """Where one request brings all of an item's repeats. Otherwise there is one for each reply."""
    audio_hours: float = 0
    most_audio_hours: float = 0
    cost: float | None = None
    """Of what is still to ask, in the fewest requests. None without prices."""
    most_cost: float | None = None
    """The same, with a request for each reply."""
    assumptions: tuple[str, ...] = ()

    def to_json(self) -> dict[str, object]:
        return asdict(self)


def sum_of(estimates: Sequence[Estimate]) -> Estimate:
    """Of several models that have the same prices."""
    total = replace(estimates[0])
    for other in estimates[1:]:
        for name, value in vars(other).items():
            if value is not None:
                setattr(total, name, getattr(total, name) + value)
    return replace(total, assumptions=tuple(dict.fromkeys(total.assumptions)))


class _Usual(NamedTuple):
    """The mean tokens of stored requests and replies."""

    replies: int
    input: float
    audio: float
    output: float


def estimate(backlogs: Sequence[Backlog], logs: Sequence[Iterable[LogEntry]]) -> Estimate:
    """The sum over `backlogs`, which have the same model and prices. Each has a log to go by."""
    total, assumptions = Estimate(), []
    stored = [_usual(log) for log in logs]
    for backlog, own_usual in zip(backlogs, stored, strict=True):
        run, replies = backlog.run, backlog.to_ask
        requests, seconds_once, seconds_each_repeat = _audio_to_send(backlog)
        total.items += len(run.items)
        total.replies += replies
        total.reused += backlog.stored
        total.fewest_requests += requests
        total.audio_hours += seconds_once / _SECONDS_AN_HOUR
        total.most_audio_hours += seconds_each_repeat / _SECONDS_AN_HOUR
        if run.spec.prices:
            # A run that has no replies yet is most like the first of the others that has some.
            usual = own_usual or next(filter(None, stored), None)
            fewest = _cost(run, usual, replies, requests, seconds_once)
            most = _cost(run, usual, replies, replies, seconds_each_repeat)
            total.cost, total.most_cost = (total.cost or 0) + fewest, (total.most_cost or 0) + most
            assumptions.append(_assumption(run, usual))
    if total.replies and any(backlog.plan.goal for backlog in backlogs):
        assumptions.append("These are the most that it can take: it may stop long before.")
    total.assumptions = tuple(dict.fromkeys(assumptions))
    return total


def _audio_to_send(backlog: Backlog) -> tuple[int, Seconds, Seconds]:
    """The fewest requests, their audio, and the audio if each repeat takes a request."""
    if not backlog.to_ask:
        return 0, 0, 0
    plan = backlog.plan
    builder = RequestBuilder(plan.dataset, plan.items, backlog.run.spec.condition, plan.asker)
    sends = [
        (builder.frames(item, plan.model.backend.max_clips) / SAMPLE_RATE, len(repeats))
        for item, repeats in backlog.missing_repeats()
    ]
    return len(sends), sum(length for length, _ in sends), sum(length * n for length, n in sends)


def _usual(log: Iterable[LogEntry]) -> _Usual | None:
    replies = (entry.tokens for entry in log if isinstance(entry, LoggedReply))
    counted = [tokens for tokens in replies if tokens.input is not None]
    # The first reply to a request carries all of the request's tokens, and the others carry 0.
    requests = sum(bool(tokens.input) for tokens in counted)
    if not requests:
        return None
    return _Usual(
        replies=len(counted),
        input=sum(tokens.input or 0 for tokens in counted) / requests,
        audio=sum(tokens.audio or 0 for tokens in counted) / requests,
        output=sum(tokens.output or 0 for tokens in counted) / len(counted),
    )


def _cost(run: Run, usual: _Usual | None, replies: int, requests: int, seconds: Seconds) -> float:
    if usual:
        sent, audio, output = usual.input * requests, usual.audio * requests, usual.output
    else:
        audio = _AUDIO_TOKENS_A_SECOND * seconds
        sent, output = _TEXT_TOKENS * requests + audio, _guessed_output(run)
    assert run.spec.prices is not None
    return run.spec.prices.cost(round(sent), round(output * replies), round(audio))


def _guessed_output(run: Run) -> int:
    condition = run.spec.condition
    return min(_OUTPUT_TOKENS[condition.mode], condition.decoding.max_tokens)


def _assumption(run: Run, usual: _Usual | None) -> str:
    if usual:
        return (
            f"It assumes the mean of {usual.replies:,} stored replies: {usual.input:,.0f} input "
            f"tokens a request, {usual.audio:,.0f} of them audio, and {usual.output:,.1f} output "
            "tokens a reply."
        )
    return (
        f"No token counts are stored, so it assumes {_AUDIO_TOKENS_A_SECOND} tokens a second of "
        f"audio, {_TEXT_TOKENS} of text a request, and {_guessed_output(run)} output tokens "
        "a reply with no thinking. A first run with --limit 18 would measure them."
    )
