"""A listening study's settings, and which items each listener hears."""

import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from eartest.datasets.subsets import HUMAN_PER_TASK, select
from eartest.errors import EartestError, unknown
from eartest.files import read_text
from eartest.items import Item
from eartest.ordering import rank
from eartest.tasks.names import in_task_order

_CONSENT = (
    "Your answers, and how long each took, are stored under a number, without your name. "
    "Taking part is voluntary, and you may stop at any time."
)
# A family has up to four items, and a template with an odd number of families leaves one unused.
_ENOUGH_PER_TASK = 160


@dataclass(frozen=True)
class Study:
    consent: str = _CONSENT
    practice: int = 3
    replays: int = 2
    blocks: int = 1
    overlap: int = 2
    """In how many blocks each item lies."""

    def __post_init__(self) -> None:
        if not isinstance(self.consent, str) or not self.consent.strip():
            raise EartestError("In the study file, consent must be text in quotes.")
        for name, least in {"practice": 0, "replays": 0, "blocks": 1, "overlap": 1}.items():
            if type(value := getattr(self, name)) is not int or value < least:
                raise EartestError(
                    f"In the study file, {name} must be a whole number from {least} up, "
                    f"not {value!r}."
                )


def read_study(path: Path) -> Study:
    try:
        settings = {
            key.lower(): value
            for key, value in tomllib.loads(read_text(path, max_megabytes=1)).items()
        }
    except tomllib.TOMLDecodeError as error:
        raise EartestError(f"{path} is not valid TOML: {error}.") from error
    known = [field.name for field in fields(Study)]
    for key in settings.keys() - known:
        raise unknown("study setting", key, known)
    return Study(**settings)


def shortfall(everything: Sequence[Item], tested: Sequence[Item]) -> str | None:
    """In words, which tasks of a dataset give too few items and what it takes. None if none do."""
    counts = Counter(item.task for item in tested)
    tasks = in_task_order({item.task for item in everything})
    short = [f"{task} has {counts[task]}" for task in tasks if counts[task] < HUMAN_PER_TASK]
    if not short:
        return None
    return (
        f"a listening test takes {HUMAN_PER_TASK} unrelated items a task, half of them yes, and "
        f"this dataset is too small for that: {', '.join(short)}. "
        f"A set from `eartest generate --per-task {_ENOUGH_PER_TASK}` is large enough."
    )


def practice_items(everything: Sequence[Item], tested: Sequence[Item], count: int) -> list[Item]:
    """From different tasks, and related to no tested item. A small set may give fewer."""
    families = {item.family for item in tested}
    spare = {item.family: item for item in everything if item.family not in families}
    return select(list(spare.values()), limit=count) if spare and count else []


def parts(tested: Sequence[Item], study: Study) -> list[list[Item]]:
    """The items, cut into as many equal parts as there are blocks."""
    cut: list[list[Item]] = [[] for _ in range(study.blocks)]
    for index, item in enumerate(tested):
        cut[index * study.blocks // len(tested)].append(item)
    return cut


def parts_of_block(block: int, study: Study) -> list[int]:
    """A block is `overlap` parts in a row, and the first part follows the last."""
    return [(block + step) % study.blocks for step in range(min(study.overlap, study.blocks))]


def playlist(tested: Sequence[Item], study: Study, block: int, code: str) -> list[Item]:
    """The items of a block, in an order that belongs to the listener with this code."""
    cut = parts(tested, study)
    items = [item for part in parts_of_block(block, study) for item in cut[part]]
    return sorted(items, key=lambda item: rank(code + item.id))
