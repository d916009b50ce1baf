"""The paper's published results, and whether a run may stand beside them."""

from typing import NamedTuple

from eartest.runs.folder import RunSettings
from eartest.runs.settings import PAPER_REPEATS, YESNO_PROMPT

HUMAN_ACCURACY = 0.929
# Christop et al., EACL 2026. Yes/No mode: overall accuracy, relevance, then the nine tasks in order.
PUBLISHED = {
    "Whisper large-v3 + Llama-3.3-70B": (.5404, .9991, .505, .483, .458, .505, .665, .525, .557, .643, .521),
    "Whisper large-v3 + Qwen3-32B": (.5621, .9994, .510, .504, .551, .501, .625, .654, .532, .653, .528),
    "Audio Flamingo 3": (.5473, 1.0, .516, .492, .569, .517, .554, .700, .494, .566, .517),
    "GAMA": (.2155, .4256, .036, .376, .276, .349, .338, .050, .299, .068, .147),
    "Qwen-Audio-Chat": (.3312, .6409, .498, .521, .008, .123, .201, .549, .181, .525, .375),
    "Qwen2-Audio-7B-Instruct": (.4431, .8541, .488, .517, .501, .212, .532, .432, .524, .358, .425),
    "Qwen2-Audio, 1-shot, same template": (.471, .873, .493, .282, .517, .454, .534, .517, .527, .543, .373),
    "Qwen2-Audio, 1-shot, other template": (.3526, .6808, .441, .245, .464, .340, .477, .176, .467, .392, .172),
    "Ultravox v0.4.1 (Llama-3.1-8B)": (.4682, .8919, .475, .288, .516, .489, .478, .438, .507, .511, .512),
    "Ultravox v0.6 (Llama-3.3-70B)": (.5309, .9974, .480, .501, .579, .504, .559, .526, .521, .590, .513),
}  # fmt: skip
_PAPER_MAX_TOKENS = 512


class Standing(NamedTuple):
    comparable: bool
    decoding: str
    deviations: list[str]


def standing(settings: RunSettings, items: int, coverage: float, audio_cut: int) -> Standing | None:
    """None unless the run asked for the paper's protocol."""
    if not settings.paper_protocol:
        return None
    identity = settings.identity
    ruling_out = {
        "the data is not the official release": settings.dataset_origin != "official",
        f"{items:,} of {settings.dataset_items:,} items": items != settings.dataset_items,
        f"{settings.repeats} runs, not {PAPER_REPEATS}": settings.repeats != PAPER_REPEATS,
        "another prompt": identity["prompt"] != YESNO_PROMPT,
        "a system prompt": identity["system"] is not None,
        f"the control {identity['control']}": identity["control"] is not None,
        "the run is incomplete": coverage < 1,
    }
    decoding = {name: identity[name] for name in ("max_tokens", "temperature", "top_p", "seed")}
    extra = identity["model_settings"].get("extra")
    worth_saying = {
        f"max_tokens {decoding['max_tokens']}, not {_PAPER_MAX_TOKENS}": decoding["max_tokens"]
        != _PAPER_MAX_TOKENS,
        "sampling settings given": decoding["temperature"] is not None
        or decoding["top_p"] is not None,
        f"extra request fields {extra}": bool(extra),
        "one-shot, with our own examples and wording": identity["shot"] is not None,
        "our own cascade prompt": "asr" in identity["model_settings"],
        f"{audio_cut:,} replies heard only part of their audio": audio_cut > 0,
    }
    return Standing(
        not any(ruling_out.values()),
        ", ".join(
            f"{name} {'unset' if value is None else value}" for name, value in decoding.items()
        ),
        [deviation for deviation, applies in (ruling_out | worth_saying).items() if applies],
    )
