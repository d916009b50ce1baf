"""What the transformers back ends share in generating: settings, repeats, tokens and P(yes)."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Any

from eartest.models.interface import Decoding, Reply, Request
from eartest.models.probability import Alternatives, answer_spelt_by, p_yes
from eartest.reader.visible import marks_thoughts


def _samples(decoding: Decoding, defaults: Any) -> bool:
    return bool(defaults.do_sample) if decoding.temperature is None else decoding.temperature > 0


def batches_of(requests: Sequence[Request], defaults: Any) -> Iterator[list[Request]]:
    """The requests that may share a call of `generate`, in order.

    It draws every row from one random stream, so a request that samples with a seed goes alone.
    """
    for decoding, alike in groupby(requests, lambda request: _in_effect(request, defaults)):
        if decoding.seed is None:
            yield list(alike)
        else:
            yield from ([request] for request in alike)


def _in_effect(request: Request, defaults: Any) -> Decoding:
    decoding = request.decoding
    return decoding if _samples(decoding, defaults) else replace(decoding, seed=None)


def generation_settings(decoding: Decoding, defaults: Any) -> dict[str, Any]:
    """Arguments for `generate`. Also seeds torch, if the model will sample and a seed is given."""
    sampling = _samples(decoding, defaults)
    settings: dict[str, Any] = {"max_new_tokens": decoding.max_tokens, "do_sample": sampling}
    if not sampling:
        return settings
    if decoding.temperature:
        settings["temperature"] = float(decoding.temperature)
    if decoding.top_p:
        settings["top_p"] = float(decoding.top_p)
    if decoding.seed is not None:
        import torch

        torch.manual_seed(decoding.seed)
    return settings


def rows_needed(request: Request, *, sampling: bool) -> int:
    """Greedy decoding gives the same reply every time, so one row serves all its repeats."""
    return request.n if sampling else 1


def replies_by_request(
    requests: Sequence[Request], row_replies: Iterator[Reply], *, sampling: bool
) -> list[list[Reply]]:
    """Hand each request the replies from its `rows_needed` rows, as `n` replies."""
    if sampling:
        return [[next(row_replies) for _ in range(request.n)] for request in requests]
    return [
        _with_free_copies(reply, request.n)
        for request, reply in zip(requests, row_replies, strict=True)
    ]


def _with_free_copies(reply: Reply, count: int) -> list[Reply]:
    copy = replace(reply, input_tokens=0, output_tokens=0, audio_tokens=None)
    return [reply] + [copy] * (count - 1)


def stop_tokens(tokenizer: Any, generation_config: Any) -> set[int]:
    """The tokens that end a reply. A checkpoint names none, one or a list."""
    named = generation_config.eos_token_id
    if not isinstance(named, list):
        named = [named]
    return {token for token in (tokenizer.eos_token_id, *named) if token is not None}


def decoded_reply(
    tokens: list[int], tokenizer: Any, generation_config: Any, *, input_tokens: int
) -> Reply:
    """Read one row of new tokens, which may be padded past its end."""
    stops = stop_tokens(tokenizer, generation_config)
    end = next((index for index, token in enumerate(tokens) if token in stops), None)
    # Special tokens may be all that tells the thoughts from the final words.
    text = tokenizer.decode(tokens[:end], skip_special_tokens=False).strip()
    if not marks_thoughts(text):
        text = tokenizer.decode(tokens[:end], skip_special_tokens=True).strip()
    if end is None:
        return Reply(text, status="cut_off", input_tokens=input_tokens, output_tokens=len(tokens))
    return Reply(
        text, status="ok" if text else "empty", input_tokens=input_tokens, output_tokens=end + 1
    )


class AnswerLogits:
    """Keeps, at each step, the raw logits of only those tokens that spell yes or no."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._model = model
        self._tokenizer = tokenizer
        self._steps: list[Any] = []

    @cached_property
    def _spellings(self) -> dict[int, str]:
        vocabulary = self._tokenizer.get_vocab().items()
        return {number: token for token, number in vocabulary if answer_spelt_by(token)}

    @contextmanager
    def recording(self, *, wanted: bool) -> Iterator[None]:
        """Call `generate` once within this."""
        self._steps = []
        if not wanted:
            yield
            return
        numbers = list(self._spellings)

        def keep(_module: Any, _args: Any, output: Any) -> None:
            self._steps.append(output.logits[:, -1, numbers].float().cpu())

        with self._model.register_forward_hook(keep):
            yield

    def p_yes(self, new_tokens: Sequence[Sequence[int]], row: int, reply: Reply) -> float | None:
        """For one row of the batch that was last recorded."""
        if not self._steps or len(self._steps[0]) != len(new_tokens):
            return None  # A beam search has several rows for each reply.

        def alternatives_at(place: int) -> Alternatives:
            return zip(self._spellings.values(), self._steps[place][row].tolist(), strict=True)

        cut_off = reply.status == "cut_off"
        tokens = new_tokens[row] if cut_off else new_tokens[row][: (reply.output_tokens or 1) - 1]
        pieces = self._pieces(tokens, skip_special=not marks_thoughts(reply.text))
        return p_yes(pieces, alternatives_at, reply.text, cut_off=cut_off)

    def _pieces(self, tokens: Sequence[int], *, skip_special: bool) -> list[str]:
        """Each token's text. Decoded alone, some would lose the space before them."""
        pieces = []
        for place in range(len(tokens)):
            start = max(place - 1, 0)
            before, both = (
                self._tokenizer.decode(tokens[start:end], skip_special_tokens=skip_special)
                for end in (place, place + 1)
            )
            pieces.append(both[len(before) :])
        return pieces
