"""What runs would ask and cost, without sending or writing anything."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from eartest.audio.io import SAMPLE_RATE, Seconds
from eartest.runs.manifest import LoggedReply
from eartest.runs.plan import Backlog, RunPlan
from eartest.runs.requests import RequestBuilder
from eartest.runs.runner import goal_rule, settle_settings

_SECONDS_AN_HOUR = 3600
# Guesses for a model of which no token count is stored. Gemini and Qwen take 32 and 25 a second.
_AUDIO_TOKENS_A_SECOND = 32
_TEXT_TOKENS = 40
_OUTPUT_TOKENS = {"yesno": 3, "descriptive": 100}


class _Counts(NamedTuple):
    items: int
    replies: int
    reused: int
    fewest_requests: int
    """Where one request brings all of an item's repeats. Otherwise there is one for each reply."""
    audio_hours: float
    most_audio_hours: float


class Estimate(_Counts):
    """The costs are attributes and not fields, so that it unpacks as it did when released."""

    cost: float | None = None
    """Of what is still to ask, in the fewest requests. None without prices."""
    most_cost: float | None = None
    """The same, with a request for each reply."""
    assumptions: tuple[str, ...] = ()

    def to_json(self) -> dict[str, object]:
        costs = {"cost": self.cost, "most_cost": self.most_cost, "assumptions": self.assumptions}
        return self._asdict() | costs


@dataclass
class _Work:
    """What one run still has to ask."""

    plan: RunPlan
    backlog: Backlog
    requests: int = 0
    seconds_once: Seconds = 0
    seconds_each_repeat: Seconds = 0


class _Usual(NamedTuple):
    """The mean tokens of stored requests and replies."""

    replies: int
    input: float
    audio: float
    output: float


def estimate(plans: Iterable[RunPlan]) -> Estimate:
    """The sum over `plans`, which have the same model and prices."""
    works = [_work(plan) for plan in plans]
    result = Estimate(
        items=sum(len(work.plan.items) for work in works),
        replies=sum(work.backlog.missing for work in works),
        reused=sum(work.backlog.stored for work in works),
        fewest_requests=sum(work.requests for work in works),
        audio_hours=sum(work.seconds_once for work in works) / _SECONDS_AN_HOUR,
        most_audio_hours=sum(work.seconds_each_repeat for work in works) / _SECONDS_AN_HOUR,
    )
    if any(work.backlog.run.manifest.prices for work in works):
        stored = [_usual(work) for work in works]
        # A run that has no replies yet is most like the first of the others that has some.
        usuals = [usual or next(filter(None, stored), None) for usual in stored]
        priced = list(zip(works, usuals, strict=True))
        result.cost = sum(_cost(w, usual, w.requests, w.seconds_once) for w, usual in priced)
        result.most_cost = sum(
            _cost(w, usual, w.backlog.missing, w.seconds_each_repeat) for w, usual in priced
        )
        result.assumptions = tuple(dict.fromkeys(_assumption(*each) for each in priced))
    if result.replies and any(work.plan.goal for work in works):
        result.assumptions += ("These are the most that it can take: it may stop long before.",)
    return result


def _work(plan: RunPlan) -> _Work:
    settle_settings(plan)
    work = _Work(plan, Backlog(plan))
    until_known = goal_rule(plan, work.backlog)
    if until_known and until_known.finding:
        work.backlog.missing = 0
        return work
    builder = RequestBuilder(plan.dataset, plan.items, plan.condition)
    for item, repeats in work.backlog.missing_repeats():
        seconds = builder.frames(item, plan.backend.max_clips) / SAMPLE_RATE
        work.requests += 1
        work.seconds_once += seconds
        work.seconds_each_repeat += seconds * len(repeats)
    return work


def _usual(work: _Work) -> _Usual | None:
    entries = () if work.plan.fresh else work.backlog.run.log()
    counted = [
        e.tokens for e in entries if isinstance(e, LoggedReply) and e.tokens.input is not None
    ]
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


def _cost(work: _Work, usual: _Usual | None, requests: int, seconds: Seconds) -> float:
    if usual:
        sent, audio, output = usual.input * requests, usual.audio * requests, usual.output
    else:
        audio = _AUDIO_TOKENS_A_SECOND * seconds
        sent, output = _TEXT_TOKENS * requests + audio, _guessed_output(work.plan)
    prices = work.backlog.run.manifest.prices
    return (
        prices.cost(round(sent), round(output * work.backlog.missing), round(audio))
        if prices
        else 0
    )


def _guessed_output(plan: RunPlan) -> int:
    return min(_OUTPUT_TOKENS[plan.condition.mode], plan.condition.decoding.max_tokens)


def _assumption(work: _Work, usual: _Usual | None) -> str:
    if usual:
        return (
            f"It assumes the mean of {usual.replies:,} stored replies: {usual.input:,.0f} input "
            f"tokens a request, {usual.audio:,.0f} of them audio, and {usual.output:,.1f} output "
            "tokens a reply."
        )
    return (
        f"No token counts are stored, so it assumes {_AUDIO_TOKENS_A_SECOND} tokens a second of "
        f"audio, {_TEXT_TOKENS} of text a request, and {_guessed_output(work.plan)} output tokens "
        "a reply with no thinking. A first run with --limit 18 would measure them."
    )
