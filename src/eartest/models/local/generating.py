"""What the transformers back ends share in generating: settings, repeats and reading tokens."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from eartest.models.interface import Decoding, Reply, Request


def generation_settings(decoding: Decoding, defaults: Any) -> dict[str, Any]:
    """Arguments for `generate`. Also seeds torch, if the model will sample and a seed is given."""
    if decoding.temperature is None:
        sampling = bool(defaults.do_sample)
    else:
        sampling = decoding.temperature > 0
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
    text = tokenizer.decode(tokens[:end], skip_special_tokens=True).strip()
    if end is None:
        return Reply(text, status="cut_off", input_tokens=input_tokens, output_tokens=len(tokens))
    return Reply(
        text, status="ok" if text else "empty", input_tokens=input_tokens, output_tokens=end + 1
    )
