"""What each service means by an error response."""

import json
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from math import isfinite

from eartest.audio.io import Seconds

# Services nest these at various depths of an error's JSON.
_CODE_FIELDS = ("code", "type", "status", "reason", "quotaid")
_MESSAGE_FIELDS = ("message", "msg", "detail", "error", "help", "raw")


class Meaning(Enum):
    RATE_LIMIT = auto()
    LOADING = auto()
    FAULT = auto()
    """It may pass."""
    REJECTED = auto()
    """This request will not succeed, and others may."""
    BLOCKED = auto()
    """The service's filter refuses this prompt. That is its reply."""
    UNKNOWN_FIELD = auto()
    SPENT = auto()
    BAD_KEY = auto()
    BAD_ADDRESS = auto()


class ErrorResponse:
    """An HTTP status with what its body and headers say, in lower case."""

    def __init__(self, status: int, body: str, headers: Mapping[str, str]) -> None:
        self.status = status
        try:
            fields = list(_fields(json.loads(body.lower())))
        except (ValueError, RecursionError):
            fields = []
        self.is_json = bool(fields)
        """If not, a proxy or a firewall has most likely written it."""
        self.codes = " ".join(value for name, value in fields if name in _CODE_FIELDS)
        messages = [value for name, value in fields if name in _MESSAGE_FIELDS]
        self.message = " ".join(messages) if self.is_json else body.lower()
        self.wait = _wait(dict(fields) | {name.lower(): value for name, value in headers.items()})


@dataclass(frozen=True)
class _Row:
    """It fits a response that meets all its conditions. One of the codes or phrases is enough."""

    meaning: Meaning
    statuses: Collection[int] = range(1000)
    codes: tuple[str, ...] = ()
    phrases: tuple[str, ...] = ()
    subject: str = ""
    """A word that the message must hold besides."""
    is_json: bool | None = None
    gives_wait: bool = False
    dialect: str | None = None

    def fits(self, response: ErrorResponse, dialect: str) -> bool:
        marks = [code in response.codes for code in self.codes]
        marks += [phrase in response.message for phrase in self.phrases]
        return (
            response.status in self.statuses
            and (not marks or any(marks))
            and self.subject in response.message
            and self.is_json in (None, response.is_json)
            and (not self.gives_wait or response.wait is not None)
            and self.dialect in (None, dialect)
        )


# The first row that fits counts.
_ROWS = (
    # Money. OpenAI and Alibaba use `insufficient_quota`, the one for credit and the other for pace.
    _Row(Meaning.SPENT, codes=("billing_not_active", "billing_hard_limit", "credit_balance")),
    _Row(Meaning.SPENT, codes=("spend_limit", "budget_exceeded")),  # OpenAI; LiteLLM.
    _Row(Meaning.SPENT, codes=("arrearage", "billoverdue", "freetieronly")),  # Alibaba.
    _Row(Meaning.SPENT, phrases=("free allocated quota",)),  # Alibaba.
    _Row(Meaning.SPENT, phrases=("credits are depleted", "spending cap", "spend cap")),  # Gemini.
    _Row(Meaning.SPENT, [429], codes=("perday",), phrases=("-per-day",)),  # Gemini; OpenRouter.
    _Row(Meaning.RATE_LIMIT, [429], dialect="alibaba"),
    _Row(Meaning.RATE_LIMIT, [429], phrases=("#token-limit", "allocated quota")),  # Alibaba.
    _Row(Meaning.REJECTED, [429], phrases=("request too large",)),  # For OpenAI's whole minute.
    _Row(Meaning.RATE_LIMIT, [402, 429], gives_wait=True),
    _Row(Meaning.RATE_LIMIT, [402], codes=("in_flight_budget",)),  # OpenRouter.
    _Row(Meaning.SPENT, codes=("insufficient_quota",), phrases=("insufficient_quota",)),
    _Row(Meaning.SPENT, [402]),
    _Row(Meaning.RATE_LIMIT, [429]),
    # Filters. A block is scored, so only a service's own codes and wording count as one.
    _Row(
        Meaning.BLOCKED,
        [400, 403],
        codes=("content_filter", "content_policy_violation", "moderation_blocked"),  # OpenAI.
        phrases=("prompt was flagged", "content management policy"),  # OpenAI; Azure.
        is_json=True,
    ),
    _Row(Meaning.BLOCKED, [400], codes=("data_inspection_failed", "datainspectionfailed")),
    _Row(Meaning.BLOCKED, [403], phrases=("input was flagged",), is_json=True),  # OpenRouter.
    _Row(Meaning.FAULT, [403], phrases=("content filter", "content_filter", "content policy")),
    # Keys, names and fields.
    _Row(Meaning.BAD_KEY, [401]),
    _Row(
        Meaning.BAD_KEY,
        [400, 403],
        codes=("api_key_invalid", "invalid_api_key"),
        phrases=("valid api key", "incorrect api key"),
    ),
    _Row(
        Meaning.BAD_KEY, [400, 403], phrases=("not valid", "invalid", "expired"), subject="api key"
    ),
    _Row(Meaning.BAD_KEY, [403], is_json=True),
    _Row(Meaning.FAULT, [403]),
    _Row(Meaning.BAD_ADDRESS, [*range(300, 400), 404, 405]),  # Redirects are not followed.
    _Row(
        Meaning.BAD_ADDRESS,
        [400, 422],
        codes=("model_not_found", "invalid_model", "unknown_model"),
        phrases=("invalid model", "unknown model", "not a valid model"),
    ),
    _Row(Meaning.BAD_ADDRESS, [400, 422], phrases=("not found", "not exist"), subject="model"),
    _Row(
        Meaning.UNKNOWN_FIELD,
        [400, 422],
        codes=("unknown_parameter", "unsupported_parameter", "extra_forbidden"),
        phrases=("unknown name", "unrecognized request argument"),  # Gemini; OpenAI.
    ),
    # The server's own state.
    _Row(Meaning.LOADING, [503], phrases=("loading model",)),  # llama-server.
    _Row(Meaning.REJECTED, [500], phrases=("audio input is not supported",)),  # llama-server.
    _Row(Meaning.FAULT, [408, 409, 425, 499, *range(500, 600)]),
)


def meaning_of(response: ErrorResponse, dialect: str) -> Meaning:
    return next((row.meaning for row in _ROWS if row.fits(response, dialect)), Meaning.REJECTED)


def _fields(value: object, name: str = "message") -> Iterator[tuple[str, str]]:
    """Each plain value in JSON, under the name of the field that holds it."""
    if isinstance(value, dict):
        for inner_name, inner in value.items():
            yield from _fields(inner, inner_name)
    elif isinstance(value, list):
        for inner in value:
            yield from _fields(inner, name)
    elif value is not None:
        yield name, str(value)


def _wait(fields: Mapping[str, str]) -> Seconds | None:
    """The wait that a server asks for, in a header or in its body."""
    places = (
        ("retry-after-ms", lambda text: float(text) / 1000),
        ("retry-after", float),
        ("retry-after", lambda text: parsedate_to_datetime(text).timestamp() - time.time()),
        ("retrydelay", lambda text: float(text.removesuffix("s"))),  # Gemini.
    )
    for name, read in places:
        try:
            seconds: Seconds = read(fields[name])
        except (KeyError, ValueError):
            continue
        if isfinite(seconds):
            return max(seconds, 0)
    return None
