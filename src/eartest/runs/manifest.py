"""What a run folder holds, as typed records. `codec` says how they are stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from eartest.audio.io import Seconds
from eartest.datasets.base import Origin
from eartest.items import Answer, Item
from eartest.models.asr.transcribed import TRANSCRIBER_SETTING
from eartest.models.interface import Status
from eartest.models.tokens import Tokens
from eartest.reader import read_answer
from eartest.runs.condition import Condition, Prices


@dataclass(frozen=True)
class RunIdentity:
    """What must not change between the parts of a run."""

    model: str
    dataset: str
    """The dataset's fingerprint."""
    name: str | None = None
    """The user's name for this checkpoint."""
    model_settings: Mapping[str, Any] = field(default_factory=dict)
    """Whatever the back end says changes its replies."""
    condition: Condition = field(default_factory=Condition)
    study: Mapping[str, Any] | None = None
    """Where people answered, the settings of the listening test. The condition is then unused."""

    @property
    def is_cascade(self) -> bool:
        return "asr" in self.model_settings

    @property
    def reply_transcriber(self) -> str | None:
        """The speech recogniser that wrote down the model's spoken replies, if one did."""
        settings = self.model_settings.get(TRANSCRIBER_SETTING)
        return settings["model"] if settings else None


Finding = Literal["narrow", "better", "worse", "pass", "regression", "undecided"]


@dataclass(frozen=True)
class Conclusion:
    """The goal of a run that may stop early, and what it found."""

    until_width: float | None = None
    against: str | None = None
    """The name of the run that it was set against."""
    max_drop: float | None = None
    finding: Finding | None = None
    """None until the run has ended."""
    difference: float | None = None
    """Its accuracy less that of the other run."""
    ci95: tuple[float, float] | None = None
    """The sequential interval of that difference."""


@dataclass
class RunManifest:
    """A run's identity, and what was last asked of it."""

    identity: RunIdentity
    dataset_location: str = ""
    dataset_origin: Origin = "imported"
    dataset_items: int = 0
    repeats: int = 1
    paper_protocol: bool = False
    listeners: list[str] | None = None
    """Where people answered, their names. Each takes the place of a repeat."""
    listed_model: str | None = None
    """What the server said that it had loaded."""
    replying_model: str | None = None
    """The model that the server named in its replies."""
    keeps_seconds: Seconds | None = None
    prices: Prices | None = None
    versions: dict[str, str] = field(default_factory=dict)
    dataset_edited: bool = False
    """Whether the dataset was edited after it was generated."""
    dataset_dials: Mapping[str, float] = field(default_factory=dict)
    """The dials that were set when the dataset was generated."""
    begun: str | None = None
    """The day of its first request, as in `2026-01-31`."""
    conclusion: Conclusion | None = None
    """Only for a run that may stop early. Its items are then those that it counted."""
    dataset_is_train: bool = False
    """Whether the items are from a train split."""


class LoggedReply(NamedTuple):
    """One reply of a model, or one answer of a listener."""

    item_id: str
    repeat: int
    text: str
    status: Status = "ok"
    input_tokens: int | None = None
    output_tokens: int | None = None
    audio_tokens: int | None = None
    seconds: Seconds | None = None
    audio_cut: bool = False
    """The audio was longer than the model keeps."""
    example: str | None = None
    """The id of the solved example that was shown first."""
    details: Mapping[str, Any] | None = None
    plays: int | None = None
    """How often a listener played the item."""
    p_yes: float | None = None

    @property
    def tokens(self) -> Tokens:
        input_tokens, audio_tokens = self.input_tokens, self.audio_tokens
        if audio_tokens and audio_tokens > (input_tokens or 0):
            # Format 1 holds Mistral's counts as they came, with the audio apart from the input.
            input_tokens = (input_tokens or 0) + audio_tokens
        return Tokens(input_tokens, self.output_tokens, audio_tokens)

    @property
    def shown_text(self) -> str:
        """What the model's user would have seen. A blocked reply's text is the service's notice."""
        return "" if self.status == "blocked" else self.text

    @property
    def answer(self) -> Answer | None:
        """The yes or no that it gives, if any."""
        return read_answer(self.shown_text)


class LoggedFailure(NamedTuple):
    """A request that brought no reply. Unless a later try did, it is asked again on resume."""

    item_id: str
    repeat: int
    error: str
    tokens: Tokens = Tokens()
    """What it was billed for, all the same."""


LogEntry = LoggedReply | LoggedFailure


class CountedReply(NamedTuple):
    """A reply that counts towards the score, with its item and that item's row in the run."""

    row: int
    item: Item
    reply: LoggedReply
