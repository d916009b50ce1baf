"""What a run took: tokens, money and time."""

from array import array
from dataclasses import dataclass

import numpy as np

from eartest.notes import Note
from eartest.runs.cost import Prices
from eartest.runs.log import LoggedReply
from eartest.runs.run import Run


@dataclass(frozen=True)
class Usage:
    """Over everything in the log, since all of it was paid for. None where nothing was reported."""

    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    median_seconds: float | None
    p95_seconds: float | None


def usage_notes(usage: Usage | None) -> list[Note]:
    parts = []
    if usage and usage.input_tokens is not None:
        parts.append(f"Tokens: {usage.input_tokens:,} in, {usage.output_tokens or 0:,} out.")
    if usage and usage.cost is not None:
        parts.append(f"Cost: {usage.cost:.4f}.")
    if usage and usage.median_seconds is not None:
        parts.append(
            f"Latency: median {usage.median_seconds:.2f} s, "
            f"95th percentile {usage.p95_seconds:.2f} s."
        )
    return [Note(" ".join(parts))] if parts else []


def usage_of(run: Run, prices: Prices | None = None) -> Usage:
    """Without `prices`, those that the run was last given apply."""
    input_tokens = output_tokens = audio_tokens = None
    seconds = array("f")
    for entry in run.log():
        tokens = entry.tokens
        input_tokens = _plus(input_tokens, tokens.input)
        output_tokens = _plus(output_tokens, tokens.output)
        audio_tokens = _plus(audio_tokens, tokens.audio)
        if isinstance(entry, LoggedReply) and entry.seconds is not None:
            seconds.append(entry.seconds)

    prices = prices or run.spec.prices
    cost = None
    if prices and (input_tokens, output_tokens, audio_tokens) != (None, None, None):
        cost = prices.cost(input_tokens or 0, output_tokens or 0, audio_tokens or 0)
    median, p95 = np.percentile(seconds, [50, 95]).tolist() if seconds else (None, None)
    return Usage(input_tokens, output_tokens, cost, median_seconds=median, p95_seconds=p95)


def _plus(total: int | None, count: int | None) -> int | None:
    return total if count is None else (total or 0) + count
