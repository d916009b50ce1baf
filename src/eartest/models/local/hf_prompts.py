"""Embedding each prompt alone, then generating from many at once.

Several feature extractors and audio encoders give an audio other values when it is padded to match
a longer one, and one processor refuses a batch in which only some prompts have audio. So audios
never share a batch. An embedded prompt also serves any number of sampled replies.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from eartest.models.interface import FatalModelError


@dataclass(frozen=True, eq=False)
class EmbeddedPrompt:
    token_ids: Any
    embeddings: Any
    """One row for each token, with the audio in place."""
    audio_tokens: int


class _EmbeddedError(Exception):
    """Ends a forward pass where the language model would begin."""


def embed(model: Any, encoder: Any, inputs: Any, *, audio_count: int) -> EmbeddedPrompt:
    """Run the model on one processed conversation, as far as the input of its language model."""
    token_ids = inputs["input_ids"][0]
    is_audio = token_ids == model.config.audio_token_id
    if audio_count and inputs.get("input_features") is None:
        raise FatalModelError("The processor dropped the audio: its output has no audio features.")
    places = _count_stretches(is_audio)
    if places != audio_count:
        raise FatalModelError(
            f"The processor made room for {places} clips in a prompt that has {audio_count}."
        )
    embeddings: Any = None
    encoder_ran = False

    def note_encoder(_module: Any, _args: Any, _output: Any) -> None:
        nonlocal encoder_ran
        encoder_ran = True

    def take_embeddings(_module: Any, _args: Any, kwargs: dict[str, Any]) -> None:
        nonlocal embeddings
        embeddings = kwargs["inputs_embeds"][0]
        raise _EmbeddedError

    with (
        encoder.register_forward_hook(note_encoder),
        model.model.language_model.register_forward_pre_hook(take_embeddings, with_kwargs=True),
        suppress(_EmbeddedError),
    ):
        model(**inputs.to(model.device, dtype=model.dtype))
    if audio_count and not encoder_ran:
        raise FatalModelError("The model dropped the audio: its audio encoder did not run.")
    if not embeddings.isfinite().all():
        raise FatalModelError(
            f"The audio encoder overflowed in {model.dtype}. Try --dtype bfloat16 or float32."
        )
    return EmbeddedPrompt(
        token_ids=token_ids, embeddings=embeddings, audio_tokens=int(is_audio.sum())
    )


def _count_stretches(is_audio: Any) -> int:
    """How many unbroken stretches of audio tokens there are."""
    follows_text = is_audio[1:] & ~is_audio[:-1]
    return int(is_audio[0]) + int(follows_text.sum())


def generate(
    model: Any, prompts: Sequence[EmbeddedPrompt], settings: Mapping[str, Any]
) -> list[list[int]]:
    """The new tokens for each prompt, padded on the right."""
    import torch

    width = max(len(prompt.token_ids) for prompt in prompts)
    # A row is padded with its own first token: a repetition penalty would count the pad token,
    # which can end a reply.
    token_ids = torch.stack([prompt.token_ids[0].repeat(width) for prompt in prompts])
    mask = torch.zeros_like(token_ids)
    for row, prompt in enumerate(prompts):
        token_ids[row, -len(prompt.token_ids) :] = prompt.token_ids
        mask[row, -len(prompt.token_ids) :] = 1
    placed = False

    def put_embeddings(_module: Any, _args: Any, kwargs: dict[str, Any]) -> None:
        nonlocal placed
        embeddings = kwargs["inputs_embeds"]
        if embeddings.shape[:2] != token_ids.shape:
            raise FatalModelError(
                "The model does not read each prompt once and whole, so the audio cannot be placed."
            )
        for row, prompt in enumerate(prompts):
            embeddings[row, -len(prompt.token_ids) :] = prompt.embeddings
        placed = True
        hook.remove()  # Later steps read only the new tokens.

    language_model = model.model.language_model
    with language_model.register_forward_pre_hook(put_embeddings, with_kwargs=True) as hook:
        output = model.generate(
            input_ids=token_ids.to(model.device),
            attention_mask=mask.to(model.device),
            num_beams=1,
            num_return_sequences=1,
            **settings,
        )
    if not placed:
        raise FatalModelError(
            "The model dropped the audio: it generated without the embedded prompts."
        )
    return list(output[:, width:].tolist())
