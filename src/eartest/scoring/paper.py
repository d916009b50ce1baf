"""The paper's published results, and whether a run may stand beside them."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import NamedTuple

from eartest.runs.condition import WORDING, YESNO_PROMPT
from eartest.runs.run import Run
from eartest.runs.spec import PAPER_REPEATS

HUMAN_ACCURACY = 0.929
# Christop et al., EACL 2026, in Yes/No mode: accuracy, relevance, then the nine tasks in order.
PUBLISHED = {
    "Whisper large-v3 + Llama-3.3-70B":
        (.5404, .9991, .505, .483, .458, .505, .665, .525, .557, .643, .521),
    "Whisper large-v3 + Qwen3-32B":
        (.5621, .9994, .510, .504, .551, .501, .625, .654, .532, .653, .528),
    "Audio Flamingo 3":
        (.5473, 1.0, .516, .492, .569, .517, .554, .700, .494, .566, .517),
    "GAMA":
        (.2155, .4256, .036, .376, .276, .349, .338, .050, .299, .068, .147),
    "Qwen-Audio-Chat":
        (.3312, .6409, .498, .521, .008, .123, .201, .549, .181, .525, .375),
    "Qwen2-Audio-7B-Instruct":
        (.4431, .8541, .488, .517, .501, .212, .532, .432, .524, .358, .425),
    "Qwen2-Audio, 1-shot, same template":
        (.471, .873, .493, .282, .517, .454, .534, .517, .527, .543, .373),
    "Qwen2-Audio, 1-shot, other template":
        (.3526, .6808, .441, .245, .464, .340, .477, .176, .467, .392, .172),
    "Ultravox v0.4.1 (Llama-3.1-8B)":
        (.4682, .8919, .475, .288, .516, .489, .478, .438, .507, .511, .512),
    "Ultravox v0.6 (Llama-3.3-70B)":
        (.5309, .9974, .480, .501, .579, .504, .559, .526, .521, .590, .513),
}  # fmt: skip
_PAPER_MAX_TOKENS = 512


class Standing(NamedTuple):
    comparable: bool
    decoding: str
    deviations: list[str]


def standing(run: Run, items: int, coverage: float, audio_cut: int) -> Standing | None:
    """None unless the run asked for the paper's protocol."""
    if not run.spec.paper:
        return None
    ruling_out = list(_ruling_out(run, items, coverage))
    decoding = asdict(run.spec.condition.decoding)
    del decoding["logprobs"]  # Asking for them changes no reply.
    return Standing(
        comparable=not ruling_out,
        decoding=", ".join(
            f"{name} {'unset' if value is None else value}" for name, value in decoding.items()
        ),
        deviations=[*ruling_out, *_worth_saying(run, audio_cut)],
    )


def _ruling_out(run: Run, items: int, coverage: float) -> Iterator[str]:
    """Deviations with which a run is not comparable."""
    manifest, condition = run.manifest, run.spec.condition
    if manifest.dataset.origin != "official":
        yield "the data is not the official release"
    if items != manifest.dataset.items:
        yield f"{items:,} of {manifest.dataset.items:,} items"
    if run.repeats != PAPER_REPEATS:
        yield f"{run.repeats} runs, not {PAPER_REPEATS}"
    if condition.text != YESNO_PROMPT:
        yield "another prompt"
    if condition.system is not None:
        yield "a system prompt"
    if condition.control is not None:
        yield f"the control {condition.control}"
    if condition.unusual().keys() - {*WORDING, "control", "snr"}:
        yield "altered audio"
    if recogniser := manifest.model.reply_transcriber:
        yield f"spoken replies, transcribed by {recogniser}"
    if manifest.conclusion:
        yield "the run could stop early"
    if coverage < 1:
        yield "the run is incomplete"


def _worth_saying(run: Run, audio_cut: int) -> Iterator[str]:
    """Deviations with which it still is."""
    model, decoding = run.manifest.model, run.spec.condition.decoding
    if decoding.max_tokens != _PAPER_MAX_TOKENS:
        yield f"max_tokens {decoding.max_tokens}, not {_PAPER_MAX_TOKENS}"
    if decoding.temperature is not None or decoding.top_p is not None:
        yield "sampling settings given"
    if extra := model.settings.get("extra"):
        yield f"extra request fields {extra}"
    if run.spec.condition.shot is not None:
        yield "one-shot, with our own examples and wording"
    if model.is_cascade:
        yield "our own cascade prompt"
    if model.name.startswith("gemini-live:"):
        yield "the prompt as a system instruction, and the service's transcript of the reply"
    if audio_cut:
        yield f"{audio_cut:,} replies heard only part of their audio"
