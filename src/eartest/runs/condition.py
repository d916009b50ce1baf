"""How a model is asked, and what its tokens cost."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from eartest.audio.degrading import LONGEST_REVERB, TELEPHONE_RATES
from eartest.audio.io import Decibels, Seconds
from eartest.errors import EartestError, unknown
from eartest.models.interface import Decoding
from eartest.models.tokens import Tokens

DESCRIPTIVE_PROMPT = "Answer the question from the audio."
YESNO_PROMPT = f'{DESCRIPTIVE_PROMPT} Answer only "Yes" or "No".'
PROMPTS = {"yesno": YESNO_PROMPT, "descriptive": DESCRIPTIVE_PROMPT}
SHOTS = ("same-template", "other-template")
CONTROLS = ("question-only", "transcript", "described", "text-question", "noisy")
TEXT_ONLY = ("transcript", "described")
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
        reverb: Play the audio in a room whose echo takes so many seconds to fall by 60 dB.
        telephone: Send the audio over a telephone line of 64, 40, 32, 24 or 16 kbit/s.

    Raises:
        EartestError: If a name is unknown, an amount is out of range or has no audio to act on,
            or `snr` is given without the `noisy` control.
    """

    mode: str = "yesno"
    prompt: str | None = None
    system: str | None = None
    shot: str | None = None
    control: str | None = None
    snr: Decibels | None = None
    decoding: Decoding = Decoding()
    reverb: Seconds | None = None
    telephone: int | None = None

    def __post_init__(self) -> None:
        _require_known("mode", self.mode, PROMPTS)
        _require_known("shot", self.shot, SHOTS)
        _require_known("control", self.control, CONTROLS)
        if self.snr is not None and self.control != "noisy":
            raise EartestError("--snr applies only with --control noisy.")
        if self.snr is not None and not math.isfinite(self.snr):
            raise EartestError(f"--snr must be a number of decibels, not {self.snr}.")
        if self.reverb is not None and not 0 < self.reverb <= LONGEST_REVERB:
            raise EartestError(f"--reverb takes over 0 and up to {LONGEST_REVERB} seconds.")
        if self.telephone is not None and self.telephone not in TELEPHONE_RATES:
            raise unknown("telephone rate", f"{self.telephone:g}", map(str, TELEPHONE_RATES))
        if self.control in TEXT_ONLY and (self.reverb or self.telephone):
            raise EartestError(f"The control {self.control} sends no audio to alter.")

    @property
    def text(self) -> str:
        """The prompt that is sent."""
        return PROMPTS[self.mode] if self.prompt is None else self.prompt

    @property
    def noise_snr(self) -> Decibels:
        """The ratio that the `noisy` control uses."""
        return _DEFAULT_SNR if self.snr is None else self.snr

    def variants(self) -> list[str]:
        """Its settings that are not the usual ones, as words for the name of a run's folder."""
        mode = None if self.mode == "yesno" else self.mode
        reverb = self.reverb and f"reverb-{self.reverb:g}"
        telephone = self.telephone and f"telephone-{self.telephone}"
        logprobs = "logprobs" if self.decoding.logprobs else None
        variants = (mode, self.shot, self.control, reverb, telephone, logprobs)
        return [variant for variant in variants if variant]

    def identity(self) -> dict[str, object]:
        """Its settings with their defaults filled in, as a run folder stores it."""
        # These are left out unless they are set, so that a run without them keeps its identity.
        optional = {
            "logprobs": self.decoding.logprobs,
            "reverb": self.reverb,
            "telephone": self.telephone,
        }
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
            **{name: value for name, value in optional.items() if value},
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

    def cost_of(self, billed: Iterable[Tokens]) -> float:
        """What the tokens of several requests cost. A count that was not reported is free."""
        return sum(self.cost(each.input or 0, each.output or 0, each.audio or 0) for each in billed)
