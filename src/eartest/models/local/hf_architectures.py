"""What differs between the architectures of audio language models in transformers."""

import base64
import copy
from collections.abc import Mapping
from functools import cache, partial
from typing import Any

from eartest.audio.io import SAMPLE_RATE, Samples, Seconds, encode_wav
from eartest.errors import needs_extra
from eartest.models.local.weights import load_weights
from eartest.models.options import ModelOptions


class Architecture:
    """How to load and prompt one kind of model. The defaults suit Qwen2-Audio."""

    title = "Qwen2-Audio"
    model_class = "Qwen2AudioForConditionalGeneration"
    processor_class = "Qwen2AudioProcessor"
    end_of_turn = "<|im_end|>"
    encoder = "audio_tower"
    """The module that turns audio into embeddings."""
    max_clips: int | None = None

    def keeps_seconds(self, processor: Any) -> Seconds | None:
        return float(processor.feature_extractor.n_samples / SAMPLE_RATE)

    def takes_system_turn(self, processor: Any) -> bool:
        return True

    def audio_part(self, audio: Samples) -> dict[str, Any]:
        # Some chat templates look for the type, and some for the key.
        return {"type": "audio", "audio": audio}

    def load_processor(self, transformers: Any, repo: str, options: ModelOptions) -> Any:
        processor_class = getattr(transformers, self.processor_class)
        # The image and video parts are never used here, and they would need torchvision.
        unused = {
            name: "unused"
            for name in processor_class.get_attributes()
            if name.startswith(("image", "video"))
        }

        def check_class(processor: Any, name: str, part: Any) -> Any:
            if name in unused:
                return str
            return processor_class.check_argument_for_proper_class(processor, name, part)

        # A subclass that accepts the stand-ins. It keeps its parent's name.
        overrides = {"check_argument_for_proper_class": check_class}
        lenient_class: Any = type(self.processor_class, (processor_class,), overrides)
        return lenient_class.from_pretrained(
            repo, trust_remote_code=options.trust_remote_code, **unused
        )

    def load_model(self, transformers: Any, repo: str, options: ModelOptions) -> Any:
        config = transformers.AutoConfig.from_pretrained(
            repo, trust_remote_code=options.trust_remote_code
        )
        model_class = getattr(transformers, self.model_class)
        from_pretrained = partial(model_class.from_pretrained, config=self.needed_part(config))
        return load_weights(from_pretrained, repo, options)

    def needed_part(self, config: Any) -> Any:
        """The configuration of as much of the checkpoint as turns text and audio into text."""
        return config


class _AudioFlamingo3(Architecture):
    title = "Audio Flamingo 3"
    model_class = "AudioFlamingo3ForConditionalGeneration"
    processor_class = "AudioFlamingo3Processor"
    max_clips = 1

    def keeps_seconds(self, processor: Any) -> Seconds | None:
        window = processor.feature_extractor.chunk_length
        return float(processor.max_audio_len // window * window)


class _Voxtral(Architecture):
    title = "Voxtral"
    model_class = "VoxtralForConditionalGeneration"
    processor_class = "VoxtralProcessor"
    end_of_turn = "</s>"

    def keeps_seconds(self, processor: Any) -> Seconds | None:
        return None

    def takes_system_turn(self, processor: Any) -> bool:
        version = processor.tokenizer.tokenizer.instruct_tokenizer.tokenizer.version
        return int(version.value.removeprefix("v")) >= 13

    def audio_part(self, audio: Samples) -> dict[str, Any]:
        return {"type": "audio", "base64": base64.b64encode(encode_wav(audio)).decode()}

    def load_processor(self, transformers: Any, repo: str, options: ModelOptions) -> Any:
        with needs_extra("voxtral"):
            import mistral_common  # noqa: F401
        return super().load_processor(transformers, repo, options)


class _Qwen25Omni(Architecture):
    title = "Qwen2.5-Omni"
    model_class = "Qwen2_5OmniThinkerForConditionalGeneration"
    processor_class = "Qwen2_5OmniProcessor"

    def needed_part(self, config: Any) -> Any:
        # The rest of the checkpoint turns the reply into speech.
        return getattr(config, "thinker_config", config)


class _Qwen3Omni(_Qwen25Omni):
    title = "Qwen3-Omni"
    model_class = "Qwen3OmniMoeThinkerForConditionalGeneration"
    processor_class = "Qwen3OmniMoeProcessor"

    def keeps_seconds(self, processor: Any) -> Seconds | None:
        return None


class _Gemma4(Architecture):
    title = "Gemma 4"
    model_class = "Gemma4ForConditionalGeneration"
    processor_class = "Gemma4Processor"
    end_of_turn = "<turn|>"

    def keeps_seconds(self, processor: Any) -> Seconds | None:
        return 30.0  # A default argument of the feature extractor, which no checkpoint sets.


class _Gemma4Unified(_Gemma4):
    model_class = "Gemma4UnifiedForConditionalGeneration"
    processor_class = "Gemma4UnifiedProcessor"
    encoder = "embed_audio"

    def keeps_seconds(self, processor: Any) -> Seconds | None:
        return None


class _Gemma3n(_Gemma4):
    title = "Gemma 3n"
    model_class = "Gemma3nForConditionalGeneration"
    processor_class = "Gemma3nProcessor"
    end_of_turn = "<end_of_turn>"

    def needed_part(self, config: Any) -> Any:
        config = copy.copy(config)
        config.vision_config = without_vision_tower(config.vision_config)
        return config


def without_vision_tower(vision_config: Any) -> Any:
    """Drop the tower, which needs timm, but keep the settings that embed some text tokens."""
    needed = ("hidden_size", "vocab_size", "vocab_offset", "rms_norm_eps")
    return _empty_tower_config()(**{name: getattr(vision_config, name) for name in needed})


@cache
def _empty_tower_config() -> Any:
    import transformers

    class EmptyTowerConfig(transformers.Gemma3nVisionConfig):  # type: ignore[misc]
        pass

    class EmptyTower(transformers.PreTrainedModel):  # type: ignore[misc]
        config_class = EmptyTowerConfig
        _supports_sdpa = True

        def __init__(self, config: Any) -> None:
            super().__init__(config)
            self.post_init()

    transformers.AutoModel.register(EmptyTowerConfig, EmptyTower)
    return EmptyTowerConfig


ARCHITECTURES: Mapping[str, Architecture] = {
    "qwen2_audio": Architecture(),
    "audioflamingo3": _AudioFlamingo3(),
    "voxtral": _Voxtral(),
    "qwen2_5_omni": _Qwen25Omni(),
    "qwen2_5_omni_thinker": _Qwen25Omni(),
    "qwen3_omni_moe": _Qwen3Omni(),
    "qwen3_omni_moe_thinker": _Qwen3Omni(),
    "gemma3n": _Gemma3n(),
    "gemma4": _Gemma4(),
    "gemma4_unified": _Gemma4Unified(),
}
"""By the `model_type` in a checkpoint's config.json."""
