"""A reward for reinforcement learning, which ms-swift and TRL can call."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any, TypeGuard

from eartest.errors import EartestError
from eartest.items import checked_answer
from eartest.reader import read_answer
from eartest.reader.visible import begins_in_thoughts, marks_thoughts, thoughts_opened_by

Completion = str | Sequence[Mapping[str, Any]]
_TOLD = ("prompts", "is_truncated", "finish_reason")


def reward(
    completions: Sequence[Completion], solution: Sequence[str | None] | None = None, **columns: Any
) -> list[float | None]:
    """Give 1 to each completion whose answer is the label, and 0 to every other.

    The answer is what `read_answer` reads, so a hedge earns nothing. Nor do unfinished thoughts,
    or a completion that the trainer says was cut off.

    Args:
        completions: The model's replies. Each is text, or a list of messages of which the last
            from the assistant counts.
        solution: The label of each, `yes` or `no`, as the `chat` export has it. None marks a row
            of another task.
        columns: Whatever else a trainer passes. Without `solution`, the labels are taken from
            `answer`, as the other exports call them. `prompts` show whether the thoughts were
            opened for the model, and `is_truncated` or `finish_reason` whether it was cut off.

    Returns:
        One reward for each completion, or None where its label is None.

    Raises:
        EartestError: If the completions are not a list of replies, or there is not one label
            for each.
    """
    if isinstance(completions, str | bytes | Mapping) or not isinstance(completions, Sized):
        raise EartestError('The reward needs a list of completions, as in reward(["No"], ["no"]).')
    labels = columns.get("answer") if solution is None else solution
    if not _is_column(labels, len(completions)):
        raise EartestError(
            "The reward needs a list with a label for each completion. "
            "Keep the column `solution` in the training data."
        )
    texts = [_text_of(completion) for completion in completions]
    # A trainer does not show the chat template. One reply that closes thoughts gives it away.
    may_be_thoughts = any(map(begins_in_thoughts, texts))
    rewards: list[float | None] = []
    for number, (text, label) in enumerate(zip(texts, labels, strict=True)):
        if label is None:
            rewards.append(None)
            continue
        row = {
            name: each[number]
            for name in _TOLD
            if _is_column(each := columns.get(name), len(texts))
        }
        is_cut_off = row.get("is_truncated") or row.get("finish_reason") == "length"
        reply = thoughts_opened_by(_end_of(row.get("prompts"))) + text
        answer = read_answer(reply, cut_off=may_be_thoughts and not marks_thoughts(reply))
        is_right = answer == checked_answer(label, f"{number + 1} of the batch")
        rewards.append(float(is_right and not is_cut_off))
    return rewards


def _is_column(value: Any, length: int) -> TypeGuard[Sequence[Any]]:
    is_list = isinstance(value, Sized) and not isinstance(value, str | bytes | Mapping)
    return is_list and len(value) == length


def _end_of(prompt: object) -> str:
    """The text that the completion continues."""
    match prompt:
        case str():
            return prompt
        case [*_, {"role": "assistant", "content": content}]:
            return _text_of([{"content": content}])
    return ""


def _text_of(completion: Completion) -> str:
    if isinstance(completion, str):
        return completion
    try:
        replies = [each for each in completion if each.get("role", "assistant") == "assistant"]
        content = (replies[-1].get("content") if replies else None) or ""
        if isinstance(content, str):
            return content
        return "".join(part.get("text") or "" for part in content if part.get("type") == "text")
    except (AttributeError, TypeError):
        raise EartestError(
            f"A completion must be text or a list of messages, and not {completion!r:.80}."
        ) from None
