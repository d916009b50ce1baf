"""A local text-only language model: the second half of a cascade, or a judge."""

from collections.abc import Sequence
from typing import Any

from eartest.models.interface import Backend, Decoding, FatalModelError, Reply, Request
from eartest.models.local import load_weights, loading, weights_identity
from eartest.models.options import ModelOptions


class TextModel(Backend):
    def __init__(self, repo: str, options: ModelOptions | None = None) -> None:
        self.name = f"hf:{repo}"
        self.repo = repo
        self._options = options or ModelOptions()
        self.batch_size = self._options.batch_size or 8
        self._model: Any = None

    def identity(self) -> dict[str, Any]:
        return weights_identity(self.repo, self._options)

    def start(self) -> None:
        if self._model is not None:
            return
        with loading(self.repo) as transformers:
            trust = {"trust_remote_code": self._options.trust_remote_code}
            self._seq2seq = transformers.AutoConfig.from_pretrained(
                self.repo, **trust
            ).is_encoder_decoder
            side = "right" if self._seq2seq else "left"
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(
                self.repo, padding_side=side, **trust
            )
            self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
            auto = (
                transformers.AutoModelForSeq2SeqLM
                if self._seq2seq
                else transformers.AutoModelForCausalLM
            )
            self._model = load_weights(auto, self.repo, self._options)

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        import torch

        if any(request.clips for request in requests):
            raise FatalModelError(
                f"{self.repo} takes no audio. Use it in a cascade: cascade:ASR+{self.repo}"
            )
        self.start()
        settings = generation_settings(requests[0].decoding, self._model.generation_config)
        wanted = [request.n if settings["do_sample"] else 1 for request in requests]
        prompts = [
            self._prompt(request)
            for request, count in zip(requests, wanted, strict=True)
            for _ in range(count)
        ]
        plain = not self._tokenizer.chat_template
        inputs = self._tokenizer(
            prompts, return_tensors="pt", padding=True, add_special_tokens=plain
        )
        with torch.inference_mode():
            output = self._model.generate(
                **inputs.to(self._model.device), **settings, pad_token_id=self._pad_id
            )
        rows = output[:, 1 if self._seq2seq else inputs.input_ids.shape[1] :].tolist()
        sizes = inputs.attention_mask.sum(dim=1).tolist()
        replies = iter(self._reply(row, size) for row, size in zip(rows, sizes, strict=True))
        if settings["do_sample"]:
            return [[next(replies) for _ in range(count)] for count in wanted]
        return [
            repeated(reply, request.n) for reply, request in zip(replies, requests, strict=True)
        ]

    @property
    def _pad_id(self) -> int:
        return int(self._tokenizer.pad_token_id)

    def _prompt(self, request: Request) -> str:
        turns = [("system", request.system)] if request.system else []
        if request.example:
            turns += [("user", request.example.prompt), ("assistant", request.example.answer)]
        turns.append(("user", request.prompt))
        if not self._tokenizer.chat_template:
            return "\n\n".join(text for _, text in turns)
        messages = [{"role": role, "content": text} for role, text in turns]
        # Qwen3 thinks unless told not to, which would use up the token limit. Other templates ignore this.
        settings = {"add_generation_prompt": True, "tokenize": False, "enable_thinking": False}
        return str(self._tokenizer.apply_chat_template(messages, **settings))

    def _reply(self, tokens: list[int], input_tokens: int) -> Reply:
        return decoded_reply(tokens, self._tokenizer, self._model.generation_config, input_tokens)


def generation_settings(decoding: Decoding, defaults: Any) -> dict[str, Any]:
    """Arguments for `generate`. With no temperature given, the model's own setting decides whether it samples."""
    samples = bool(defaults.do_sample) if decoding.temperature is None else decoding.temperature > 0
    given = {"temperature": decoding.temperature, "top_p": decoding.top_p} if samples else {}
    if samples and decoding.seed is not None:
        import torch

        torch.manual_seed(decoding.seed)
    return {"max_new_tokens": decoding.max_tokens, "do_sample": samples} | {
        k: float(v) for k, v in given.items() if v
    }


def decoded_reply(
    tokens: list[int], tokenizer: Any, generation_config: Any, input_tokens: int
) -> Reply:
    """Read one row of new tokens, which may be padded past its end."""
    stops = generation_config.eos_token_id
    stops = {tokenizer.eos_token_id, *(stops if isinstance(stops, list) else [stops])}
    end = next((index for index, token in enumerate(tokens) if token in stops), None)
    text = tokenizer.decode(tokens[:end], skip_special_tokens=True).strip()
    if end is None:
        return Reply(text, "cut_off", input_tokens, len(tokens))
    return Reply(text, "ok" if text else "empty", input_tokens, end + 1)


def repeated(reply: Reply, count: int) -> list[Reply]:
    """Greedy decoding gives the same reply every time, so repeats cost nothing."""
    return [reply, *[Reply(reply.text, reply.status, 0, 0, details=reply.details)] * (count - 1)]
