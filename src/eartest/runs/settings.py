"""How a model is asked, and what its tokens cost."""

from collections.abc import Collection
from dataclasses import dataclass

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
class Condition:
    """How each item is put to a model. A run resumes only under the same condition.

    Args:
        mode: `yesno` asks for one word, and `descriptive` for a free reply.
        prompt: Your own prompt, in place of the mode's.
        system: A system prompt.
        shot: Show one solved example first, from the `same-template` or an `other-template`.
        control: Take one difficulty away or add one: `question-only`, `transcript`, `described`,
            `text-question` or `noisy`.
        snr: Decibels of signal over noise for the `noisy` control. The default is 10.
        decoding: The limit on new tokens, and the sampling settings.

    Raises:
        EartestError: If a name is unknown, or `snr` is given without the `noisy` control.
    """

    mode: str = "yesno"
    prompt: str | None = None
    system: str | None = None
    shot: str | None = None
    control: str | None = None
    snr: Decibels | None = None
    decoding: Decoding = Decoding()

    def __post_init__(self) -> None:
        _require_known("mode", self.mode, PROMPTS)
        _require_known("shot", self.shot, SHOTS)
        _require_known("control", self.control, CONTROLS)
        if self.snr is not None and self.control != "noisy":
            raise EartestError("--snr applies only with --control noisy.")

    @property
    def text(self) -> str:
        """The prompt that is sent."""
        return PROMPTS[self.mode] if self.prompt is None else self.prompt

    @property
    def noise_snr(self) -> Decibels:
        """The ratio that the `noisy` control uses."""
        return _DEFAULT_SNR if self.snr is None else self.snr

    def variants(self) -> list[str]:
        """Its mode, shot and control where they are not the usual ones, to tell runs apart."""
        mode = None if self.mode == "yesno" else self.mode
        return [variant for variant in (mode, self.shot, self.control) if variant]

    def identity(self) -> dict[str, object]:
        """Every setting with its default filled in, as a run folder stores it."""
        return {
            "mode": self.mode,
            "prompt": self.text,
            "system": self.system,
            "shot": self.shot,
            "control": self.control,
            "snr": self.noise_snr if self.control == "noisy" else None,
            "max_tokens": self.decoding.max_tokens,
            "temperature": self.decoding.temperature,
            "top_p": self.decoding.top_p,
            "seed": self.decoding.seed,
        }


Protocol = Condition
"""The released name of `Condition`."""


def _require_known(what: str, value: str | None, known: Collection[str]) -> None:
    if value is not None and value not in known:
        raise unknown(what, value, known)


@dataclass(frozen=True)
class Prices:
    """The price of a million tokens, in any currency.

    Args:
        input: For tokens that are sent.
        output: For tokens that come back, and for thinking.
        audio: For audio tokens, if they are priced apart from other input.
    """

    input: float = 0
    output: float = 0
    audio: float | None = None

    def cost(self, input_tokens: int, output_tokens: int, audio_tokens: int) -> float:
        """What `input_tokens`, of which `audio_tokens` were audio, and `output_tokens` cost."""
        audio_price = self.input if self.audio is None else self.audio
        text_tokens = max(input_tokens - audio_tokens, 0)
        total = text_tokens * self.input + audio_tokens * audio_price + output_tokens * self.output
        return total / 1e6
