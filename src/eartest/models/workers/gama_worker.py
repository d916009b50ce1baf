"""An eartest worker for GAMA, which runs from your own checkout and weights."""

import json
import re
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eartest.models.workers import serving
else:
    import serving

# These, the adapter's shape and the sampling settings are those of GAMA's own inference script.
_FRAMES = 1024
_FRAMES_PER_SECOND = 100
_MEL_BINS = 128
_FILTERBANK_MEAN = -5.081
_FILTERBANK_SCALE = 4.4849
_AUDIO_TOKENS = 96
_PAD = 0
_START = 1
_STOP = 2

_FORKS = ("hf-dev-train/transformers-main/src", "peft-main/src")
_TEMPLATE = "templates/alpaca_short.json"
_ADAPTER_PREFIX = "base_model.model."
_MEMORY_ADVICE = "GAMA runs on one device. Choose a larger one with --device, such as cpu."


def _require_code_for(gpu: str) -> None:
    """End the worker if this torch cannot run on `gpu`, as GAMA's 1.13.1 cannot on an H100.

    Otherwise the weights would load, and then each request would fail with "no kernel image".
    """
    import torch

    major, minor = torch.cuda.get_device_capability(gpu)
    # Such as sm_86 or compute_90. A build for AMD's GPUs has none of these.
    targets = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    for kind, target_major, target_minor in targets:
        is_new_enough = (major, minor) >= (int(target_major), int(target_minor))
        # Machine code (sm) runs within its generation. The driver compiles the rest for later ones.
        if is_new_enough and (kind == "compute" or major == int(target_major)):
            return
    if targets:
        sys.exit(
            f"torch {torch.__version__} has no code for the {torch.cuda.get_device_name(gpu)} "
            f"(sm_{major}{minor}), only for {', '.join(torch.cuda.get_arch_list())}. "
            "Run GAMA on one of those, such as an A100, or with --device cpu."
        )


def _load_with_adapter(base_model: str, checkpoint: str) -> Any:
    import torch
    import transformers

    peft = import_module("peft")
    model, report = transformers.LlamaForCausalLM.from_pretrained(
        base_model, output_loading_info=True
    )
    adapter = peft.LoraConfig(
        r=8,
        lora_alpha=16,
        lora_dropout=0.0,
        target_modules=["q_proj", "v_proj"],
        task_type="CAUSAL_LM",
    )
    model = peft.get_peft_model(model, adapter)
    weights = torch.load(checkpoint, map_location="cpu", weights_only=True)
    not_in_checkpoint = set(model.load_state_dict(weights, strict=False).missing_keys)
    not_in_base = {_ADAPTER_PREFIX + name for name in report["missing_keys"]}
    # Both loaders leave what they do not find at its random starting value.
    missing = [
        name
        for name, _ in model.named_parameters()
        if name in not_in_checkpoint and (name in not_in_base or "lora_" in name)
    ]
    if missing:
        raise ValueError(
            f"neither set of weights holds {len(missing)} of the model's, such as {missing[0]}"
        )
    return model


class Gama:
    def __init__(
        self, checkout: Path, base_model: str, checkpoint: str, device: str | None, dtype: str
    ) -> None:
        sys.path[:0] = [str(checkout / fork) for fork in _FORKS]
        import torch
        import transformers

        self._device = serving.choose_device(None if device == "auto" else device)
        if self._device.startswith("cuda"):
            _require_code_for(self._device)
        self._kaldi = import_module("torchaudio.compliance.kaldi")
        templates = json.loads((checkout / _TEMPLATE).read_text(encoding="utf-8"))
        self._template = templates["prompt_no_input"]
        self._tokenizer = transformers.LlamaTokenizer.from_pretrained(base_model)
        model = _load_with_adapter(base_model, checkpoint)
        self._dtype = torch.float32 if dtype == "auto" else getattr(torch, dtype)
        self._model = model.to(self._device, self._dtype).eval()

    def answer(self, request: serving.Message, temperature: float) -> serving.Message:
        import transformers

        paths = serving.audio_paths(request)
        if len(paths) > 1:
            raise ValueError("GAMA takes one audio")
        # GAMA's fork passes audio only to its sampling loop, so greedy decoding is done by
        # sampling from one candidate.
        settings = transformers.GenerationConfig(
            do_sample=True,
            temperature=temperature or 1.0,
            top_k=500 if temperature else 1,
            top_p=request["decoding"]["top_p"] or 0.95,
            repetition_penalty=1.1,
            max_new_tokens=request["decoding"]["max_tokens"],
            pad_token_id=_PAD,
            bos_token_id=_START,
            eos_token_id=_STOP,
        )
        encoded = self._tokenizer(self._text(request), return_tensors="pt")
        prompt = encoded.input_ids.to(self._device)
        audio = self._filterbank(paths[0]) if paths else None
        output = self._model.generate(
            input_ids=prompt, audio_input=audio, generation_config=settings
        )
        tokens = output[0, prompt.shape[1] :].tolist()
        text = self._tokenizer.decode(tokens, skip_special_tokens=True)
        audio_tokens = _AUDIO_TOKENS * len(paths)
        return serving.reply(
            text,
            finished=tokens[-1] == _STOP,
            input_tokens=prompt.shape[1] + audio_tokens,
            output_tokens=len(tokens),
            audio_tokens=audio_tokens,
        )

    def _text(self, request: serving.Message) -> str:
        """GAMA's template has one turn and no roles, so a system prompt and example go first."""
        parts = [request["system"]] if request["system"] else []
        for turn in serving.user_turns(request):
            parts.append(self._template.format(instruction=turn["prompt"]) + turn.get("answer", ""))
        return "\n\n".join(parts)

    def _filterbank(self, path: str) -> Any:
        import torch

        samples = torch.from_numpy(serving.read_audio(path))[None]
        frames = self._kaldi.fbank(
            samples - samples.mean(),
            num_mel_bins=_MEL_BINS,
            window_type="hanning",
            htk_compat=True,
            dither=0.0,
        )[:_FRAMES]
        padded = torch.zeros(1, _FRAMES, _MEL_BINS)
        padded[0, : len(frames)] = frames
        return ((padded - _FILTERBANK_MEAN) / _FILTERBANK_SCALE).to(self._device, self._dtype)


def main() -> None:
    arguments = serving.parse_arguments(
        __doc__,
        checkout="a clone of GAMA's repository",
        base_model="the folder Llama-2-7b-chat-hf-qformer",
        checkpoint="the pytorch_model.bin of a training stage",
    )
    checkout = Path(arguments.checkout)
    for part in (*_FORKS, _TEMPLATE):
        if not (checkout / part).exists():
            sys.exit(f"{checkout} is not a checkout of GAMA: it has no {part}.")
    with serving.loading("GAMA", "gama-requirements.txt", _MEMORY_ADVICE):
        model = Gama(
            checkout=checkout,
            base_model=arguments.base_model,
            checkpoint=arguments.checkpoint,
            device=arguments.device,
            dtype=arguments.dtype,
        )
    serving.serve(
        model.answer,
        default_temperature=0.1,
        memory_advice=_MEMORY_ADVICE,
        keeps_seconds=_FRAMES / _FRAMES_PER_SECOND,
        max_clips=1,
    )


if __name__ == "__main__":
    main()
