"""An eartest worker for Qwen-Audio-Chat."""

import copy
import shutil
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eartest.models.workers import serving
else:
    import serving

_PRECISION_FLAGS = {
    "auto": {},
    "float32": {"fp32": True},
    "bfloat16": {"bf16": True},
    "float16": {"fp16": True},
}


class _TokenRecorder:
    """A streamer, which sees the prompt and then each new token.

    chat() returns only text, and drops the last token of a reply that is cut off.
    """

    def __init__(self) -> None:
        self.prompt: list[int] = []
        self.new_tokens: list[int] = []

    def put(self, tokens: Any) -> None:
        if self.prompt:
            self.new_tokens.append(tokens.item())
        else:
            self.prompt = tokens.flatten().tolist()

    def end(self) -> None:
        pass


class QwenAudioChat:
    def __init__(self, repo: str, device: str | None, dtype: str) -> None:
        import transformers

        device = serving.choose_device(device)
        if device == "cpu" and dtype == "auto":
            dtype = "float32"  # Left to itself, the model chooses a precision for the GPU.
        precision = _PRECISION_FLAGS[dtype]
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(repo, trust_remote_code=True)
        self._model, report = transformers.AutoModelForCausalLM.from_pretrained(
            repo, trust_remote_code=True, device_map=device, output_loading_info=True, **precision
        )
        if missing := sorted(report["missing_keys"]):
            raise ValueError(f"the checkpoint lacks {len(missing)} weights, such as {missing[0]}")
        self._model.eval()
        self._defaults = transformers.GenerationConfig.from_pretrained(repo)
        self.default_temperature = self._defaults.temperature if self._defaults.do_sample else 0

    def answer(self, request: serving.Message, temperature: float) -> serving.Message:
        tokenizer = self._tokenizer
        example = request["example"]
        system = {"system": request["system"]} if request["system"] else {}
        seen = _TokenRecorder()
        self._model.chat(
            tokenizer,
            query=self._query(request),
            history=[(self._query(example), example["answer"])] if example else None,
            generation_config=self._settings(request["decoding"], temperature),
            streamer=seen,
            **system,
        )
        if seen.prompt.count(tokenizer.audio_start_id) != len(serving.audio_paths(request)):
            sys.exit("Qwen-Audio-Chat's tokenizer dropped the audio.")
        stops = {tokenizer.im_start_id, tokenizer.im_end_id, tokenizer.eod_id}
        end = next((index for index, token in enumerate(seen.new_tokens) if token in stops), None)
        return serving.reply(
            tokenizer.decode(seen.new_tokens[:end], errors="replace"),
            finished=end is not None,
            input_tokens=len(seen.prompt),
            output_tokens=len(seen.new_tokens),
            audio_tokens=seen.prompt.count(tokenizer.audio_pad_id),
        )

    def _settings(self, decoding: serving.Message, temperature: float) -> Any:
        settings = copy.deepcopy(self._defaults)
        settings.update(
            do_sample=temperature > 0,
            temperature=temperature or 1,
            max_new_tokens=decoding["max_tokens"],
        )
        settings.top_p = decoding["top_p"] or settings.top_p
        return settings

    def _query(self, turn: serving.Message) -> str:
        audio = [{"audio": turn["audio"]}] if turn["audio"] else []
        return str(self._tokenizer.from_list_format([{"text": turn["prompt"]}, *audio]))


def main() -> None:
    arguments = serving.parse_arguments(__doc__, repo="a repository id or a folder")
    if not shutil.which("ffmpeg"):
        sys.exit(
            "Qwen-Audio-Chat reads audio with the ffmpeg program, which is not on PATH. Install it."
        )
    memory_advice = serving.advice_on_memory(arguments.device)
    with serving.loading(arguments.repo, "qwen-audio-chat-requirements.txt", memory_advice):
        model = QwenAudioChat(arguments.repo, arguments.device, arguments.dtype)
    serving.serve(model.answer, model.default_temperature, memory_advice, keeps_seconds=30)


if __name__ == "__main__":
    main()
