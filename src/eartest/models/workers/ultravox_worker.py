"""An eartest worker for Ultravox."""

import inspect
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eartest.models.workers import serving
else:
    import serving

_OLD_CODE_SECONDS = 30


class Ultravox:
    def __init__(self, repo: str, device: str | None, dtype: str) -> None:
        import torch
        import transformers

        device = serving.choose_device(device)
        placement = {"device_map": "auto"} if device == "auto" else {"device": device}
        precision = "auto" if dtype == "auto" else getattr(torch, dtype)
        self._pipeline = transformers.pipeline(
            model=repo, trust_remote_code=True, torch_dtype=precision, **placement
        )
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
    with serving.loading(arguments.repo, "ultravox-requirements.txt"):
        model = Ultravox(arguments.repo, arguments.device, arguments.dtype)
    limits = {} if model.takes_long_audio else {"keeps_seconds": _OLD_CODE_SECONDS, "max_clips": 1}
    serving.serve(model.answer, default_temperature=0, **limits)


if __name__ == "__main__":
    main()
