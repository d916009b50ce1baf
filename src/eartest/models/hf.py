"""A model from the Hugging Face Hub or a folder, run in this process by transformers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from eartest.audio.io import Samples
from eartest.errors import EartestError
from eartest.models.hf_families import FAMILIES, Family
from eartest.models.hf_prompts import EmbeddedPrompt, embed, generate
from eartest.models.interface import Backend, FatalModelError, Reply, Request
from eartest.models.local import loading, weights_identity
from eartest.models.options import ModelOptions
from eartest.models.text import TextModel, decoded_reply, generation_settings, repeated

_AUDIO_SECTIONS = (
    "audio_config",
    "thinker_config",
    "audio",
    "audio_processor",
    "audio_model_id",
    "sound_config",
)


class HfModel(Backend):
    def __init__(self, repo: str, options: ModelOptions | None = None) -> None:
        self.name = f"hf:{repo}"
        self.repo = repo
        self._options = options or ModelOptions()
        self.batch_size = self._options.batch_size or 8
        self.keeps_seconds = self._options.keeps_seconds
        self.max_clips = self._options.max_clips
        self._loaded: _AudioModel | TextModel | None = None

    def identity(self) -> dict[str, Any]:
        return weights_identity(self.repo, self._options)

    def start(self) -> None:
        if self._loaded is not None:
            return
        with loading(self.repo) as transformers:
            # Read as plain JSON, so that choosing a family never runs a repository's code.
            config, _ = transformers.PreTrainedConfig.get_config_dict(self.repo)
            family = _family(self.repo, config)
            if family is None:
                text_model = TextModel(self.repo, self._options)
                text_model.start()
                self._loaded = text_model
                return
            processor = family.load_processor(transformers, self.repo, self._options)
            model = family.load_model(transformers, self.repo, self._options)
            self.keeps_seconds = self._options.keeps_seconds or family.keeps_seconds(processor)
            self.max_clips = self._options.max_clips or family.max_clips
            self._loaded = _AudioModel(family, processor, model, self.batch_size)

    def close(self) -> None:
        self._loaded = None

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        self.start()
        assert self._loaded is not None
        with _running(self.repo):
            return self._loaded.answer_batch(requests) if requests else []


def _family(repo: str, config: Mapping[str, Any]) -> Family | None:
    """None for a model that takes no audio."""
    if not any(config.get(section) for section in _AUDIO_SECTIONS):
        return None
    if family := FAMILIES.get(config.get("model_type", "")):
        return family
    # Another family may need an adapter or cut long clips, and neither would show in its replies.
    titles = ", ".join(dict.fromkeys(family.title for family in FAMILIES.values()))
    raise FatalModelError(
        f"{repo} is an audio model of type {config.get('model_type')!r}, and hf: runs only {titles}. "
        "Ultravox and Qwen-Audio-Chat have presets. Serve any other model, or wrap it in a command: worker."
    )


@contextmanager
def _running(repo: str) -> Iterator[None]:
    import torch

    try:
        with torch.inference_mode():
            yield
    except EartestError:
        raise
    except torch.OutOfMemoryError as error:
        raise FatalModelError(
            f"{repo} ran out of memory. Run again with a smaller --batch-size."
        ) from error
    except Exception as error:
        versions = ", ".join(f"{name} {version(name)}" for name in ("transformers", "torch"))
        cause = " ".join(str(error).split())[:400]
        raise FatalModelError(
            f"{repo} failed with {versions}: {type(error).__name__}: {cause}"
        ) from error


class _AudioModel:
    def __init__(self, family: Family, processor: Any, model: Any, batch_size: int) -> None:
        self._family = family
        self._processor = processor
        self._model = model
        self._batch_size = batch_size
        self._takes_system_turn = family.takes_system_turn(processor)
        # An Omni checkpoint's generation settings need not name a stop token, and its replies would run on.
        tokenizer, defaults = processor.tokenizer, model.generation_config
        given = (
            defaults.eos_token_id
            if isinstance(defaults.eos_token_id, list)
            else [defaults.eos_token_id]
        )
        end_of_turn = tokenizer.convert_tokens_to_ids(family.end_of_turn)
        stops = {
            *given,
            tokenizer.eos_token_id,
            None if end_of_turn == tokenizer.unk_token_id else end_of_turn,
        }
        defaults.eos_token_id = sorted(stop for stop in stops if stop is not None)
        defaults.pad_token_id = defaults.eos_token_id[0]

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        settings = generation_settings(requests[0].decoding, self._model.generation_config)
        wanted = [request.n if settings["do_sample"] else 1 for request in requests]
        prompts = [self._embed(request) for request in requests]
        rows = [prompt for prompt, count in zip(prompts, wanted, strict=True) for _ in range(count)]
        replies = self._replies(rows, settings)
        if settings["do_sample"]:
            return [[next(replies) for _ in range(count)] for count in wanted]
        return [
            repeated(reply, request.n) for reply, request in zip(replies, requests, strict=True)
        ]

    def _replies(
        self, rows: Sequence[EmbeddedPrompt], settings: Mapping[str, Any]
    ) -> Iterator[Reply]:
        # Repeats count towards the batch size, so that asking for more of them takes no more memory.
        for first in range(0, len(rows), self._batch_size):
            batch = rows[first : first + self._batch_size]
            for prompt, tokens in zip(batch, generate(self._model, batch, settings), strict=True):
                tokenizer, defaults = self._processor.tokenizer, self._model.generation_config
                reply = decoded_reply(tokens, tokenizer, defaults, len(prompt.token_ids))
                yield replace(reply, audio_tokens=prompt.audio_tokens)

    def _embed(self, request: Request) -> EmbeddedPrompt:
        inputs = self._processor.apply_chat_template(
            self._conversation(request),
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        )
        return embed(self._model, inputs, len(request.clips))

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

    def _turn(self, role: str, text: str, clip: Samples | None = None) -> dict[str, Any]:
        audio = [] if clip is None else [self._family.audio_part(clip)]
        return {"role": role, "content": [{"type": "text", "text": text}, *audio]}
