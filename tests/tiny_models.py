"""Tiny random checkpoints of the real audio model classes, laid out as the published ones are."""

import base64
import json
from collections.abc import Callable
from pathlib import Path

import tokenizers
import torch
import transformers
from safetensors.torch import load_file, save_file

from eartest.models.local.hf_architectures import without_vision_tower

WIDTH = 32
# With the usual small weights, every prompt would get the same reply.
SPREAD = {"initializer_range": 0.3}
TEXT = {
    "hidden_size": WIDTH,
    "intermediate_size": WIDTH,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    **SPREAD,
}
WHISPER_STYLE = {
    "d_model": 8,
    "encoder_layers": 1,
    "encoder_attention_heads": 1,
    "encoder_ffn_dim": 8,
    **SPREAD,
}
LLAMA_STYLE = {
    "hidden_size": 8,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
    "intermediate_size": 32,
    **SPREAD,
}
QWEN_TOKENS = {
    "pad_token": "<|endoftext|>",
    "eos_token": "<|im_end|>",
    "turn_token": "<|im_start|>",
    "audio_bos_token": "<|audio_bos|>",
    "audio_eos_token": "<|audio_eos|>",
    "vision_bos_token": "<|vision_bos|>",
    "vision_eos_token": "<|vision_eos|>",
    "image_token": "<|IMAGE|>",
    "video_token": "<|VIDEO|>",
    "audio_token": "<|AUDIO|>",
}
QWEN_AUDIO_SLOT = "<|audio_bos|><|AUDIO|><|audio_eos|>"


def chat_template(slot: str, opening: str = "<|im_start|>", closing: str = "<|im_end|>") -> str:
    return (
        "{% for turn in messages %}OPENING{{ turn.role }} "
        "{% if turn.content is string %}{{ turn.content }}{% else %}{% for part in turn.content %}"
        "{% if part.type == 'audio' %}SLOT{% else %}{{ part.text }}{% endif %}"
        "{% endfor %}{% endif %}CLOSING{% endfor %}"
        "{% if add_generation_prompt %}OPENINGassistant {% endif %}"
    ).replace("OPENING", opening).replace("CLOSING", closing).replace("SLOT", slot)  # fmt: skip


def _tokenizer(special: dict[str, str]):
    """One token for each printable ASCII character, then the special tokens in the order given."""
    characters = ["\n", *map(chr, range(32, 127))]
    vocabulary = {token: index for index, token in enumerate([*characters, *special.values()])}
    backend = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    backend.decoder = tokenizers.decoders.Fuse()
    standard = {
        name: token
        for name, token in special.items()
        if name in ("pad_token", "eos_token", "bos_token")
    }
    extra = {name: token for name, token in special.items() if name not in standard}
    return transformers.TokenizersBackend(
        tokenizer_object=backend, extra_special_tokens=extra, **standard
    )


def _save(folder: Path, model, tokenizer, extractor, template: str) -> None:
    model.save_pretrained(folder)
    extractor.save_pretrained(folder)
    tokenizer.chat_template = template
    tokenizer.save_pretrained(folder)
    # Without this, some model types get their usual tokenizer class in place of the saved one.
    _edit_json(folder / "config.json", tokenizer_class="TokenizersBackend")


def _edit_json(file: Path, **changes) -> None:
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def _edit_weights(folder: Path, edit: Callable[[dict], dict]) -> None:
    file = folder / "model.safetensors"
    weights = {name: weight.clone() for name, weight in load_file(file).items()}
    save_file(edit(weights), file, metadata={"format": "pt"})


def _whisper_features(seconds: int = 30):
    return transformers.WhisperFeatureExtractor(feature_size=128, chunk_length=seconds)


def _qwen2_audio(folder: Path) -> None:
    tokenizer = _tokenizer(QWEN_TOKENS)
    config = transformers.Qwen2AudioConfig(
        audio_config=WHISPER_STYLE,
        text_config={"model_type": "qwen2", "vocab_size": len(tokenizer), **TEXT},
        audio_token_index=tokenizer.audio_token_id,
    )
    model = transformers.Qwen2AudioForConditionalGeneration(config)
    model.generation_config.update(do_sample=True, repetition_penalty=1.1)
    _save(folder, model, tokenizer, _whisper_features(), chat_template(QWEN_AUDIO_SLOT))


def _audio_flamingo_3(folder: Path) -> None:
    tokenizer = _tokenizer(QWEN_TOKENS | {"audio_token": "<sound>"})
    config = transformers.AudioFlamingo3Config(
        audio_config=LLAMA_STYLE,
        text_config={"model_type": "qwen2", "vocab_size": len(tokenizer), **TEXT},
        audio_token_id=tokenizer.audio_token_id,
    )
    model = transformers.AudioFlamingo3ForConditionalGeneration(config)
    _save(folder, model, tokenizer, _whisper_features(), chat_template("<sound>"))


def _voxtral(folder: Path) -> None:
    from mistral_common.tokens.tokenizers.base import SpecialTokens

    names = [token.value for token in SpecialTokens if token.value != "[AUDIO]"]
    names.insert(24, "[AUDIO]")  # The processor fixes this id.
    special = [
        {"rank": rank, "token_str": name, "is_control": True} for rank, name in enumerate(names)
    ]
    single_bytes = [base64.b64encode(bytes([value])).decode() for value in range(256)]
    size = len(special) + len(single_bytes)
    tekken = {
        "config": {
            "version": "v7",
            "pattern": r"[\s\S]",
            "default_vocab_size": size,
            "default_num_special_tokens": len(special),
        },
        "vocab": [
            {"rank": i, "token_bytes": token, "token_str": None}
            for i, token in enumerate(single_bytes)
        ],
        "special_tokens": special,
        "audio": {
            "sampling_rate": 16_000,
            "frame_rate": 12.5,
            "chunk_length_s": 30.0,
            "audio_encoding_config": {"num_mel_bins": 128, "hop_length": 160, "window_size": 400},
        },
    }
    config = transformers.VoxtralConfig(
        audio_config=LLAMA_STYLE,
        text_config={"model_type": "llama", "vocab_size": size, "head_dim": 16, **TEXT},
        audio_token_id=24,
    )
    transformers.VoxtralForConditionalGeneration(config).save_pretrained(folder)
    _whisper_features().save_pretrained(folder)
    (folder / "tekken.json").write_text(json.dumps(tekken))


def _save_omni(folder: Path, thinker, whole_config, tokenizer, extractor) -> None:
    """The published checkpoints hold a thinker and a talker, and name no stop token."""
    _save(folder, thinker, tokenizer, extractor, chat_template(QWEN_AUDIO_SLOT))
    whole_config(thinker_config=thinker.config.to_dict()).save_pretrained(folder)
    _edit_json(folder / "config.json", tokenizer_class="TokenizersBackend")
    (folder / "generation_config.json").write_text("{}")

    def with_talker(weights: dict) -> dict:
        thinker_weights = {
            "thinker." + name.removeprefix("thinker."): weight for name, weight in weights.items()
        }
        return thinker_weights | {"talker.codec_head.weight": torch.ones(2, 2)}

    _edit_weights(folder, with_talker)


def _omni_settings(tokenizer) -> tuple[dict, dict, dict]:
    rope = {"rope_type": "default", "rope_theta": 10_000.0, "mrope_section": [4, 2, 2]}
    text = {"vocab_size": len(tokenizer), "rope_parameters": rope, **TEXT}
    vision = {
        "depth": 1,
        "hidden_size": 8,
        "intermediate_size": 8,
        "num_heads": 1,
        "out_hidden_size": WIDTH,
    }
    ids = {
        "audio_start_token_id": tokenizer.audio_bos_token_id,
        "vision_start_token_id": tokenizer.vision_bos_token_id,
        "audio_token_id": tokenizer.audio_token_id,
        "image_token_id": tokenizer.image_token_id,
        "video_token_id": tokenizer.video_token_id,
    }
    return text, vision, ids


def _qwen2_5_omni(folder: Path) -> None:
    tokenizer = _tokenizer(QWEN_TOKENS)
    text, vision, ids = _omni_settings(tokenizer)
    audio = {"output_dim": WIDTH, **WHISPER_STYLE}
    config = transformers.Qwen2_5OmniThinkerConfig(
        audio_config=audio, vision_config=vision, text_config=text, **ids
    )
    thinker = transformers.Qwen2_5OmniThinkerForConditionalGeneration(config)
    # The published window is 300 s. All audio is padded to it, so a shorter one is quicker.
    _save_omni(folder, thinker, transformers.Qwen2_5OmniConfig, tokenizer, _whisper_features(40))


def _qwen3_omni(folder: Path) -> None:
    tokenizer = _tokenizer(QWEN_TOKENS)
    text, vision, ids = _omni_settings(tokenizer)
    config = transformers.Qwen3OmniMoeThinkerConfig(
        audio_config={"output_dim": WIDTH, "downsample_hidden_size": 4, **WHISPER_STYLE},
        vision_config={"deepstack_visual_indexes": [0], **vision},
        text_config={
            "num_experts": 2,
            "num_experts_per_tok": 2,
            "moe_intermediate_size": 8,
            **text,
        },
        **ids,
    )
    thinker = transformers.Qwen3OmniMoeThinkerForConditionalGeneration(config)
    _save_omni(folder, thinker, transformers.Qwen3OmniMoeConfig, tokenizer, _whisper_features())


def _gemma_tokens(end_of_turn: str) -> dict[str, str]:
    """Gemma 3n takes the last four for two vision tokens and two audio tokens."""
    names = ("pad", "eos", "bos", "turn", "boi", "boa", "eoi", "image", "eoa", "audio")
    return {"turn_end_token": end_of_turn} | {f"{name}_token": f"<{name}>" for name in names}


def _gemma_text(tokenizer) -> dict:
    return TEXT | {
        "vocab_size": len(tokenizer),
        "vocab_size_per_layer_input": len(tokenizer),
        "hidden_size_per_layer_input": 4,
        "head_dim": 16,
        "layer_types": ["sliding_attention", "full_attention"],
        "sliding_window": 64,
        "num_kv_shared_layers": 0,
        "tie_word_embeddings": False,
        **{
            f"{name}_token_id": getattr(tokenizer, f"{name}_token_id")
            for name in ("pad", "eos", "bos")
        },
    }


def _gemma_3n(folder: Path) -> None:
    tokenizer = _tokenizer(_gemma_tokens("<end_of_turn>"))
    config = transformers.Gemma3nConfig(
        text_config=_gemma_text(tokenizer)
        | {"laurel_rank": 2, "activation_sparsity_pattern": [0.0, 0.0]},
        vision_config={"hidden_size": 8, "vocab_size": 2, "vocab_offset": tokenizer.eoi_token_id},
        audio_config={
            "hidden_size": 8,
            "vocab_size": 2,
            "vocab_offset": tokenizer.eoa_token_id,
            "conf_num_attention_heads": 1,
            "conf_num_hidden_layers": 1,
            "sscp_conv_channel_size": [2, 2],
        },
        audio_token_id=tokenizer.audio_token_id,
        image_token_id=tokenizer.image_token_id,
        tie_word_embeddings=False,
    )
    config.vision_config = without_vision_tower(config.vision_config)
    model = _stirred(transformers.Gemma3nForConditionalGeneration(config))
    template = chat_template("<audio>", "<turn>", "<end_of_turn>")
    _save(folder, model, tokenizer, transformers.Gemma3nAudioFeatureExtractor(), template)
    _edit_weights(
        folder,
        lambda weights: weights | {"model.vision_tower.timm_model.stem.weight": torch.ones(2, 2)},
    )


def _gemma_4(folder: Path) -> None:
    tokenizer = _tokenizer(_gemma_tokens("<turn|>") | {"video_token": "<|video|>"})
    config = transformers.Gemma4Config(
        text_config=_gemma_text(tokenizer) | {"global_head_dim": 16},
        audio_config={
            "hidden_size": 8,
            "num_hidden_layers": 1,
            "num_attention_heads": 1,
            "subsampling_conv_channels": [128, 2],
            "output_proj_dims": 8,
        },
        audio_token_id=tokenizer.audio_token_id,
        image_token_id=tokenizer.image_token_id,
        video_token_id=tokenizer.video_token_id,
        tie_word_embeddings=False,
    )
    model = _stirred(transformers.Gemma4ForConditionalGeneration(config))
    template = chat_template("<audio>", "<turn>", "<turn|>")
    _save(folder, model, tokenizer, transformers.Gemma4AudioFeatureExtractor(), template)


def _gemma_4_unified(folder: Path) -> None:
    tokenizer = _tokenizer(_gemma_tokens("<turn|>") | {"video_token": "<|video|>"})
    text = {
        name: value for name, value in _gemma_text(tokenizer).items() if "per_layer" not in name
    }
    config = transformers.Gemma4UnifiedConfig(
        text_config=text | {"global_head_dim": 16},
        audio_config={"audio_embed_dim": 640},
        audio_token_id=tokenizer.audio_token_id,
        image_token_id=tokenizer.image_token_id,
        video_token_id=tokenizer.video_token_id,
        tie_word_embeddings=False,
    )
    model = _stirred(transformers.Gemma4UnifiedForConditionalGeneration(config))
    template = chat_template("<audio>", "<turn>", "<turn|>")
    _save(folder, model, tokenizer, transformers.Gemma4UnifiedAudioFeatureExtractor(), template)


def _stirred(model):
    """Some of Gemma's weights start at zero, and its audio would count for little."""
    for weight in model.parameters():
        if weight.ndim > 1:
            torch.nn.init.normal_(weight, std=0.3)
    return model


def _text_only(folder: Path) -> None:
    tokenizer = _tokenizer(QWEN_TOKENS)
    tokenizer.chat_template = chat_template("")
    tokenizer.save_pretrained(folder)
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer), eos_token_id=tokenizer.eos_token_id, **TEXT
    )
    transformers.LlamaForCausalLM(config).save_pretrained(folder)


AUDIO_ARCHITECTURES = {
    "qwen2-audio": _qwen2_audio,
    "audio-flamingo-3": _audio_flamingo_3,
    "voxtral": _voxtral,
    "qwen2.5-omni": _qwen2_5_omni,
    "qwen3-omni": _qwen3_omni,
    "gemma-3n": _gemma_3n,
    "gemma-4": _gemma_4,
    "gemma-4-unified": _gemma_4_unified,
}


def save_tiny_model(architecture: str, folder: Path) -> Path:
    """`architecture` is a key of AUDIO_ARCHITECTURES, or "text"."""
    torch.manual_seed(0)
    (AUDIO_ARCHITECTURES | {"text": _text_only})[architecture](folder)
    return folder
