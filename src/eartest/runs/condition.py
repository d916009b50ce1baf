"""How each item is put to a model."""

import math
import re
from collections.abc import Collection
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Self

from eartest.audio.degrading import LONGEST_REVERB, TELEPHONE_RATES
from eartest.audio.io import Decibels, Seconds
from eartest.errors import EartestError, unknown
from eartest.files import safe_file_name
from eartest.models.interface import Decoding
from eartest.tables import as_label

DESCRIPTIVE_PROMPT = "Answer the question from the audio."
YESNO_PROMPT = f'{DESCRIPTIVE_PROMPT} Answer only "Yes" or "No".'
PROMPTS = {"yesno": YESNO_PROMPT, "descriptive": DESCRIPTIVE_PROMPT}
SHOTS = ("same-template", "other-template")
CONTROLS = ("question-only", "transcript", "described", "text-question", "noisy")
TEXT_ONLY = ("transcript", "described")
WORDING = ("mode", "prompt", "system", "shot", *(each.name for each in fields(Decoding)))
"""The settings that leave the item itself as it is. Any other makes it easier or harder."""
QUESTION_SLOT = re.compile(r"\{\{ *question *\}\}|\{ *question *\}", re.IGNORECASE)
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
        asker: Have this speaker ask the questions, such as the bundled `am_eric`. One of your own
            is looked for in the `bank` of the model's options, or else in the dataset's bank.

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
    asker: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "asker", self.asker and as_label(self.asker))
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
        if self.control in TEXT_ONLY and (self.reverb or self.telephone or self.asker):
            raise EartestError(f"The control {self.control} sends no audio to alter.")

    @property
    def text(self) -> str:
        """The prompt that is sent."""
        return PROMPTS[self.mode] if self.prompt is None else self.prompt

    @property
    def noise_snr(self) -> Decibels:
        """The ratio that the `noisy` control uses."""
        return _DEFAULT_SNR if self.snr is None else self.snr

    @property
    def has_question_slot(self) -> bool:
        """Whether a prompt holds `{question}`."""
        return any(QUESTION_SLOT.search(text or "") for text in (self.text, self.system))

    def with_written_question(self) -> Self:
        """For a dataset whose audio does not hold the questions."""
        if self.has_question_slot:
            return self
        return replace(self, prompt=f"{self.text}\n\nThe question is: {{question}}")

    def joins_example(self, max_clips: int | None) -> bool:
        """Whether a model with this limit gets the example's audio and the item's as one."""
        return max_clips == 1 and self.shot is not None and self.control not in TEXT_ONLY

    def variants(self) -> list[str]:
        """Its settings that are not the usual ones, as words for the name of a run's folder."""
        mode = None if self.mode == "yesno" else self.mode
        reverb = self.reverb and f"reverb-{self.reverb:g}"
        telephone = self.telephone and f"telephone-{self.telephone}"
        asker = self.asker and f"asker-{safe_file_name(self.asker)}"
        logprobs = "logprobs" if self.decoding.logprobs else None
        variants = (mode, self.shot, self.control, reverb, telephone, asker, logprobs)
        return [variant for variant in variants if variant]

    def filled_in(self) -> Self:
        """With the defaults spelt out, so that a stored condition keeps its meaning."""
        snr = self.noise_snr if self.control == "noisy" else None
        return replace(self, prompt=self.text, snr=snr)

    def settings(self) -> dict[str, Any]:
        """Every setting by its name, those of the decoding included."""
        settings = asdict(self.filled_in())
        decoding: dict[str, Any] = settings.pop("decoding")
        return settings | decoding

    def unusual(self) -> dict[str, Any]:
        """The settings that differ from the defaults of its mode."""
        usual = Condition(self.mode).settings()
        return {name: value for name, value in self.settings().items() if value != usual[name]}


def _require_known(what: str, value: str | None, known: Collection[str]) -> None:
    if value is not None and value not in known:
        raise unknown(what, value, known)
