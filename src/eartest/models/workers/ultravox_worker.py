"""An eartest worker for Ultravox."""

import gc
import inspect
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eartest.models.workers import serving
else:
    import serving

_OLD_CODE_SECONDS = 30


def _load_pipeline(repo: str, device: str, dtype: str) -> Any:
    """Load the model whole and then move it, or load it by a device map: whichever its code allows.

    Either way leaves some copies of the code with empty ("meta") weights. The older ones fail with
    a device map, and the newer ones fail without it if the checkpoint has another precision.
    """
    import torch
    import transformers

    def load(**placement: str) -> Any:
        precision = "auto" if dtype == "auto" else getattr(torch, dtype)
        return transformers.pipeline(
            model=repo, trust_remote_code=True, torch_dtype=precision, **placement
        )

    try:
        return load(device_map="auto") if device == "auto" else load(device=device)
    except (NotImplementedError, ValueError) as error:
        # Neither torch nor accelerate has a class for this error.
        if "meta tensor" not in str(error) and "meta device" not in str(error):
            raise
    gc.collect()  # The first attempt may still hold memory.
    if device != "auto":
        return load(device_map=device)
    pipeline = load(device="cpu")
    _spread_over_gpus(pipeline.model)
    return pipeline


def _spread_over_gpus(model: Any) -> None:
    """Place a model that is already loaded, as `device_map="auto"` would have."""
    accelerate = import_module("accelerate")
    # The encoder reads the weights of its own parts directly, so they must share a device.
    kept_whole = [*model._no_split_modules, type(model.audio_tower).__name__]
    memory = accelerate.utils.get_balanced_memory(model, no_split_module_classes=kept_whole)
    device_map = accelerate.infer_auto_device_map(
        model, max_memory=memory, no_split_module_classes=kept_whole
    )
    accelerate.dispatch_model(model, device_map)


class Ultravox:
    def __init__(self, repo: str, device: str | None, dtype: str) -> None:
        self._pipeline = _load_pipeline(repo, serving.choose_device(device), dtype)
        # Each repository carries its own copy of the code. One revision brought both long audio
        # and several audios in a prompt.
        self.takes_long_audio = "audios" in inspect.signature(self._pipeline.processor).parameters
        tokenizer = self._pipeline.tokenizer
        self._stops = {tokenizer.eos_token_id, tokenizer.get_vocab().get("<|eot_id|>")} - {None}

    def answer(self, request: serving.Message, temperature: float) -> serving.Message:
        model, decoding = self._pipeline.model, request["decoding"]
        audios = [serving.read_audio(path) for path in serving.audio_paths(request)]
        # The pipeline's own generation ignores top_p and does not say whether the reply ended.
        inputs = self._pipeline.preprocess(
            {
                "turns": _turns(request),
                "audio": self._audio(audios),
                "sampling_rate": serving.SAMPLE_RATE,
            }
        )
        if audios and not ("audio_values" in inputs and "audio_token_start_idx" in inputs):
            sys.exit("Ultravox's processor dropped the audio.")
        sampling = {}
        if temperature:
            sampling["temperature"] = temperature
            if decoding["top_p"]:
                sampling["top_p"] = decoding["top_p"]
        output = model.generate(
            **inputs.to(model.device),
            **sampling,
            do_sample=temperature > 0,
            max_new_tokens=decoding["max_tokens"],
            repetition_penalty=1.1,  # The pipeline's default.
            eos_token_id=sorted(self._stops),
            pad_token_id=min(self._stops),
        )
        input_tokens = inputs["input_ids"].shape[1]
        tokens = output[0, input_tokens:].tolist()
        text = self._pipeline.tokenizer.decode(tokens, skip_special_tokens=True)
        audio_tokens = int(inputs["audio_token_len"].sum()) if audios else 0
        return serving.reply(
            text,
            finished=tokens[-1] in self._stops,
            input_tokens=input_tokens,
            output_tokens=len(tokens),
            audio_tokens=audio_tokens,
        )

    def _audio(self, audios: list[Any]) -> Any:
        """The audio in the form that this revision takes: a list, or one short array."""
        if not audios:
            return None
        if self.takes_long_audio:
            return audios
        if len(audios) > 1:
            raise ValueError("this revision of Ultravox takes one audio")
        return audios[0][: _OLD_CODE_SECONDS * serving.SAMPLE_RATE]


def _turns(request: serving.Message) -> list[serving.Message]:
    turns = [{"role": "system", "content": request["system"]}] if request["system"] else []
    for turn in serving.user_turns(request):
        marker = " <|audio|>" if turn["audio"] else ""
        turns.append({"role": "user", "content": turn["prompt"] + marker})
        if "answer" in turn:
            turns.append({"role": "assistant", "content": turn["answer"]})
    return turns


def main() -> None:
    arguments = serving.parse_arguments(__doc__, repo="a repository id or a folder")
    memory_advice = serving.advice_on_memory(arguments.device)
    with serving.loading(arguments.repo, "ultravox-requirements.txt", memory_advice):
        model = Ultravox(arguments.repo, arguments.device, arguments.dtype)
    limits = {} if model.takes_long_audio else {"keeps_seconds": _OLD_CODE_SECONDS, "max_clips": 1}
    serving.serve(model.answer, default_temperature=0, memory_advice=memory_advice, **limits)


if __name__ == "__main__":
    main()
