"""A model from the Hugging Face Hub or a folder, run in this process by transformers."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from eartest.audio.io import Samples
from eartest.models.interface import FatalModelError, Reply, Request
from eartest.models.local.generating import (
    AnswerLogits,
    batches_of,
    decoded_reply,
    generation_settings,
    replies_by_request,
    rows_needed,
    stop_tokens,
)
from eartest.models.local.hf_architectures import ARCHITECTURES, Architecture
from eartest.models.local.hf_prompts import EmbeddedPrompt, embed, generate
from eartest.models.local.text import TextModel
from eartest.models.local.weights import LocalWeights, loading, running
from eartest.models.options import ModelOptions

# A config.json with any of these describes a model that takes audio.
_AUDIO_SECTIONS = (
    "audio_config",
    "thinker_config",
    "audio",
    "audio_processor",
    "audio_model_id",
    "sound_config",
)
_ABOUT_AUDIO = re.compile(r"audio|speech|sound|whisper|(?:^|_)asr")


class HfModel(LocalWeights):
    def __init__(self, repo: str, options: ModelOptions | None = None) -> None:
        super().__init__(repo, options)
        self.keeps_seconds = self._options.keeps_seconds
        self.max_clips = self._options.max_clips
        self._loaded: _AudioModel | TextModel | None = None

    def start(self) -> None:
        if self._loaded is not None:
            return
        with loading(self.repo) as transformers:
            # Read as plain JSON, so that choosing an architecture runs no repository's code.
            config, _ = transformers.PreTrainedConfig.get_config_dict(self.repo)
            architecture = _architecture(self.repo, config)
            if architecture is None:
                text_model = TextModel(self.repo, self._options)
                text_model.start()
                self._loaded = text_model
                return
            processor = architecture.load_processor(transformers, self.repo, self._options)
            model = architecture.load_model(transformers, self.repo, self._options)
            self.keeps_seconds = self._options.keeps_seconds or architecture.keeps_seconds(
                processor
            )
            self.max_clips = self._options.max_clips or architecture.max_clips
            self._loaded = _AudioModel(architecture, processor, model, self.batch_size)

    def close(self) -> None:
        self._loaded = None

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        self.start()
        assert self._loaded is not None
        with running(self.repo, self._options):
            return self._loaded.answer_batch(requests) if requests else []


def _takes_audio(config: Mapping[str, Any]) -> bool:
    if any(config.get(section) for section in _AUDIO_SECTIONS):
        return True
    if "audio_config" in config:  # Left empty, as in the sizes of Gemma 4 that do not hear.
        return False
    names = [str(config.get("model_type")), *(name for name in config if config[name])]
    return any(map(_ABOUT_AUDIO.search, names))


def _architecture(repo: str, config: Mapping[str, Any]) -> Architecture | None:
    """None for a model that takes no audio."""
    if not _takes_audio(config):
        return None
    if architecture := ARCHITECTURES.get(config.get("model_type", "")):
        return architecture
    # Another might need an adapter or cut long audio, and neither would show in its replies.
    titles = ", ".join(dict.fromkeys(known.title for known in ARCHITECTURES.values()))
    raise FatalModelError(
        f"{repo} is an audio model of type {config.get('model_type')!r}, "
        f"and hf: runs only {titles}. Ultravox and Qwen-Audio-Chat have presets. "
        "Serve any other model, or wrap it in a command: worker."
    )


class _AudioModel:
    def __init__(
        self, architecture: Architecture, processor: Any, model: Any, batch_size: int
    ) -> None:
        self._architecture = architecture
        self._processor = processor
        self._model = model
        self._batch_size = batch_size
        self._takes_system_turn = architecture.takes_system_turn(processor)
        self._logits = AnswerLogits(model, processor.tokenizer)
        self._stop_at_end_of_turn()

    def _stop_at_end_of_turn(self) -> None:
        """An Omni checkpoint need not name a stop token, and its replies would run on."""
        tokenizer, defaults = self._processor.tokenizer, self._model.generation_config
        stops = stop_tokens(tokenizer, defaults)
        end_of_turn = tokenizer.convert_tokens_to_ids(self._architecture.end_of_turn)
        if end_of_turn not in (None, tokenizer.unk_token_id):
            stops.add(end_of_turn)
        defaults.eos_token_id = sorted(stops)
        defaults.pad_token_id = min(stops)

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        batches = batches_of(requests, self._model.generation_config)
        return [replies for batch in batches for replies in self._answer_together(batch)]

    def _answer_together(self, requests: Sequence[Request]) -> list[list[Reply]]:
        settings = generation_settings(requests[0].decoding, self._model.generation_config)
        sampling = settings["do_sample"]
        rows = []
        for request in requests:
            rows += [self._embed(request)] * rows_needed(request, sampling=sampling)
        replies = self._replies(rows, settings, logprobs=requests[0].decoding.logprobs)
        return replies_by_request(requests, replies, sampling=sampling)

    def _replies(
        self, rows: Sequence[EmbeddedPrompt], settings: Mapping[str, Any], *, logprobs: bool
    ) -> Iterator[Reply]:
        tokenizer, defaults = self._processor.tokenizer, self._model.generation_config
        # Repeats count towards the batch size, so that asking for more takes no more memory.
        for first in range(0, len(rows), self._batch_size):
            batch = rows[first : first + self._batch_size]
            with self._logits.recording(wanted=logprobs):
                new_tokens = generate(self._model, batch, settings)
            for row, (prompt, tokens) in enumerate(zip(batch, new_tokens, strict=True)):
                length = len(prompt.token_ids)
                reply = decoded_reply(tokens, tokenizer, defaults, input_tokens=length)
                p_yes = self._logits.p_yes(new_tokens, row, reply)
                yield replace(reply, audio_tokens=prompt.audio_tokens, p_yes=p_yes)

    def _embed(self, request: Request) -> EmbeddedPrompt:
        inputs = self._processor.apply_chat_template(
            self._conversation(request),
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        )
        encoder = getattr(self._model.model, self._architecture.encoder)
        return embed(self._model, encoder, inputs, audio_count=len(request.audios))

    def _conversation(self, request: Request) -> list[dict[str, Any]]:
        turns = []
        if example := request.example:
            turns += [
                self._turn("user", example.prompt, example.audio),
                self._turn("assistant", example.answer),
            ]
        turns.append(self._turn("user", request.prompt, request.audio))
        if request.system and self._takes_system_turn:
            turns.insert(0, self._turn("system", request.system))
        elif request.system:
            first_text = turns[0]["content"][0]
            first_text["text"] = f"{request.system}\n\n{first_text['text']}"
        return turns

    def _turn(self, role: str, text: str, audio: Samples | None = None) -> dict[str, Any]:
        content = [{"type": "text", "text": text}]
        if audio is not None:
            content.append(self._architecture.audio_part(audio))
        return {"role": role, "content": content}
