"""A reward for reinforcement learning, which ms-swift and TRL can call."""

from collections.abc import Mapping, Sequence
from typing import Any

from eartest.errors import EartestError
from eartest.items import checked_answer
from eartest.reader import read_answer

Completion = str | Sequence[Mapping[str, Any]]


def reward(
    completions: Sequence[Completion], solution: Sequence[str] | None = None, **columns: Any
) -> list[float]:
    """Give 1 to each completion whose answer is the label, and 0 to every other.

    The answer is what `read_answer` reads, so a hedge earns nothing, and the mean reward is the
    accuracy that a run with these replies would have.

    Args:
        completions: The model's replies. Each is text, or a list of messages of which the last
            from the assistant counts.
        solution: The label of each, `yes` or `no`, as the `chat` export has it.
        columns: Whatever else a trainer passes. Without `solution`, the labels are taken from
            `answer`, as the other exports call them.

    Returns:
        One reward for each completion.

    Raises:
        EartestError: If there is not one label, yes or no, for each completion.
    """
    labels = columns.get("answer") if solution is None else solution
    if labels is None or isinstance(labels, str) or len(labels) != len(completions):
        raise EartestError(
            "The reward needs a list with a label for each completion. "
            "Keep the column `solution` in the training data."
        )
    rewards = []
    for number, (completion, label) in enumerate(zip(completions, labels, strict=True), start=1):
        answer = read_answer(_text_of(completion))
        rewards.append(float(answer == checked_answer(label, f"{number} of the batch")))
    return rewards


def _text_of(completion: Completion) -> str:
    if isinstance(completion, str):
        return completion
    replies = [message for message in completion if message.get("role", "assistant") == "assistant"]
    content = (replies[-1].get("content") if replies else None) or ""
    if isinstance(content, str):
        return content
    return "".join(part.get("text") or "" for part in content if part.get("type") == "text")
