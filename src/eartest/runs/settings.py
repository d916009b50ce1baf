"""What a run asks, and how."""

from dataclasses import asdict, dataclass
from typing import Any

from eartest.audio.io import Decibels
from eartest.errors import EartestError, unknown
from eartest.models.interface import Decoding

DESCRIPTIVE_PROMPT = "Answer the question from the audio."
YESNO_PROMPT = f'{DESCRIPTIVE_PROMPT} Answer only "Yes" or "No".'
PROMPTS = {"yesno": YESNO_PROMPT, "descriptive": DESCRIPTIVE_PROMPT}
SHOTS = ("same-template", "other-template")
CONTROLS = ("question-only", "transcript", "described", "text-question", "noisy")
PAPER_REPEATS = 5
MAX_REPEATS = 1000
_DEFAULT_SNR: Decibels = 10


@dataclass(frozen=True)
class Protocol:
    """All of this is part of a run's identity."""

    mode: str = "yesno"
    prompt: str | None = None
    system: str | None = None
    shot: str | None = None
    control: str | None = None
    snr: Decibels | None = None
    decoding: Decoding = Decoding()

    def __post_init__(self) -> None:
        for what, value, known in (
            ("mode", self.mode, PROMPTS),
            ("shot", self.shot, SHOTS),
            ("control", self.control, CONTROLS),
        ):
            if value is not None and value not in known:
                raise unknown(what, value, known)
        if self.snr is not None and self.control != "noisy":
            raise EartestError("--snr applies only with --control noisy.")

    @property
    def text(self) -> str:
        return PROMPTS[self.mode] if self.prompt is None else self.prompt

    @property
    def noise_snr(self) -> Decibels:
        return _DEFAULT_SNR if self.snr is None else self.snr

    def identity(self) -> dict[str, Any]:
        asked = {"mode": self.mode, "prompt": self.text, "system": self.system, "shot": self.shot}
        snr = self.noise_snr if self.control == "noisy" else None
        return asked | {"control": self.control, "snr": snr} | asdict(self.decoding)


@dataclass(frozen=True)
class Prices:
    """For a million tokens, in any currency. Audio tokens cost as other input unless priced."""

    input: float = 0
    output: float = 0
    audio: float | None = None

    def cost(self, input_tokens: int, output_tokens: int, audio_tokens: int) -> float:
        audio = self.input if self.audio is None else self.audio
        return (
            (input_tokens - audio_tokens) * self.input
            + audio_tokens * audio
            + output_tokens * self.output
        ) / 1e6
