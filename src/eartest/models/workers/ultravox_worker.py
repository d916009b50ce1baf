"""An eartest worker for Ultravox."""

import inspect
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eartest.models.workers import serving
else:
    import serving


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
        # Each repository carries its own copy of the code. Windows and several clips came in the same revision.
        self.takes_long_audio = "audios" in inspect.signature(self._pipeline.processor).parameters
        tokenizer = self._pipeline.tokenizer
        self._stops = {tokenizer.eos_token_id, tokenizer.get_vocab().get("<|eot_id|>")} - {None}

    def answer(self, request: serving.Message, temperature: float) -> serving.Message:
        model, decoding = self._pipeline.model, request["decoding"]
        clips = [
            serving.read_clip(turn["audio"])
            for turn in serving.user_turns(request)
            if turn["audio"]
        ]
        # The pipeline's own generation ignores top_p and does not say whether the reply ended.
        inputs = self._pipeline.preprocess(
            {
                "turns": _turns(request),
                "audio": self._audio(clips),
                "sampling_rate": serving.SAMPLE_RATE,
            }
        )
        if clips and not ("audio_values" in inputs and "audio_token_start_idx" in inputs):
            sys.exit("Ultravox's processor dropped the audio.")
        sampling = {"temperature": temperature, "top_p": decoding["top_p"]} if temperature else {}
        output = model.generate(
            **inputs.to(model.device),
            **{name: value for name, value in sampling.items() if value},
            do_sample=temperature > 0,
            max_new_tokens=decoding["max_tokens"],
            repetition_penalty=1.1,  # The pipeline's default.
            eos_token_id=sorted(self._stops),
            pad_token_id=min(self._stops),
        )
        input_tokens = inputs["input_ids"].shape[1]
        tokens = output[0, input_tokens:].tolist()
        text = self._pipeline.tokenizer.decode(tokens, skip_special_tokens=True)
        audio_tokens = int(inputs["audio_token_len"].sum()) if clips else 0
        return serving.reply(
            text, tokens[-1] in self._stops, input_tokens, len(tokens), audio_tokens
        )

    def _audio(self, clips: list[Any]) -> Any:
        if self.takes_long_audio or not clips:
            return clips or None
        if len(clips) > 1:
            raise ValueError("this revision of Ultravox takes one clip")
        return clips[0][: 30 * serving.SAMPLE_RATE]


def _turns(request: serving.Message) -> list[serving.Message]:
    turns = [{"role": "system", "content": request["system"]}] if request["system"] else []
    for turn in serving.user_turns(request):
        turns.append(
            {"role": "user", "content": turn["prompt"] + (" <|audio|>" if turn["audio"] else "")}
        )
        if "answer" in turn:
            turns.append({"role": "assistant", "content": turn["answer"]})
    return turns


def main() -> None:
    arguments = serving.parse_arguments(__doc__, repo="a repository id or a folder")
    with serving.loading(arguments.repo, "ultravox-requirements.txt"):
        model = Ultravox(arguments.repo, arguments.device, arguments.dtype)
    limits = {} if model.takes_long_audio else {"keeps_seconds": 30, "max_clips": 1}
    serving.serve(model.answer, default_temperature=0, **limits)


if __name__ == "__main__":
    main()
