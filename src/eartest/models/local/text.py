"""A local text-only language model: the second half of a cascade, or a judge."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from eartest.models.interface import FatalModelError, Reply, Request
from eartest.models.local.generating import (
    AnswerLogits,
    batches_of,
    decoded_reply,
    generation_settings,
    replies_by_request,
    rows_needed,
)
from eartest.models.local.weights import LocalWeights, load_weights, loading, running


class TextModel(LocalWeights):
    _model: Any = None

    def start(self) -> None:
        if self._model is not None:
            return
        trust = self._options.trust_remote_code
        with loading(self.repo) as transformers:
            config = transformers.AutoConfig.from_pretrained(self.repo, trust_remote_code=trust)
            self._is_encoder_decoder = config.is_encoder_decoder
            if self._is_encoder_decoder:
                model_class, padding_side = transformers.AutoModelForSeq2SeqLM, "right"
            else:
                model_class, padding_side = transformers.AutoModelForCausalLM, "left"
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(
                self.repo, padding_side=padding_side, trust_remote_code=trust
            )
            self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
            self._model = load_weights(model_class.from_pretrained, self.repo, self._options)
            self._logits = AnswerLogits(self._model, self._tokenizer)

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        if any(request.audios for request in requests):
            raise FatalModelError(
                f"{self.repo} takes no audio. Use it in a cascade: cascade:ASR+{self.repo}"
            )
        self.start()
        batches = batches_of(requests, self._model.generation_config)
        return [replies for batch in batches for replies in self._answer_together(batch)]

    def _answer_together(self, requests: Sequence[Request]) -> list[list[Reply]]:
        settings = generation_settings(requests[0].decoding, self._model.generation_config)
        sampling = settings["do_sample"]
        rows = []
        for request in requests:
            rows += [self._prompt(request)] * rows_needed(request, sampling=sampling)
        replies = self._replies(rows, settings, logprobs=requests[0].decoding.logprobs)
        return replies_by_request(requests, replies, sampling=sampling)

    def _replies(
        self, rows: list[str], settings: Mapping[str, Any], *, logprobs: bool
    ) -> Iterator[Reply]:
        model, tokenizer = self._model, self._tokenizer
        # A chat template writes the special tokens itself.
        inputs = tokenizer(
            rows, return_tensors="pt", padding=True, add_special_tokens=not tokenizer.chat_template
        )
        with running(self.repo, self._options), self._logits.recording(wanted=logprobs):
            output = model.generate(
                **inputs.to(model.device), **settings, pad_token_id=int(tokenizer.pad_token_id)
            )
        # The output opens with the decoder's start token, or else with the whole prompt.
        first_new = 1 if self._is_encoder_decoder else inputs.input_ids.shape[1]
        new_tokens = output[:, first_new:].tolist()
        prompt_lengths = inputs.attention_mask.sum(dim=1).tolist()
        for row, (tokens, length) in enumerate(zip(new_tokens, prompt_lengths, strict=True)):
            reply = decoded_reply(tokens, tokenizer, model.generation_config, input_tokens=length)
            yield replace(reply, p_yes=self._logits.p_yes(new_tokens, row, reply))

    def _prompt(self, request: Request) -> str:
        messages = []
        if request.system:
            messages.append({"role": "system", "content": request.system})
        if request.example:
            messages.append({"role": "user", "content": request.example.prompt})
            messages.append({"role": "assistant", "content": request.example.answer})
        messages.append({"role": "user", "content": request.prompt})
        if not self._tokenizer.chat_template:
            return "\n\n".join(message["content"] for message in messages)
        # Qwen3 thinks unless told not to, which would use up the token limit.
        prompt = self._tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, tokenize=False, enable_thinking=False
        )
        return str(prompt)
