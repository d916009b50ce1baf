"""What a generated set was asked for. A dataset stores it, so that it can be made again."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class GenerationSpec:
    """The arguments of `generate`, in a form that can be stored.

    Attributes:
        version: The release of eartest that made the set.
        seed: Usually a whole number, but only its text counts.
        per_task: None if no size was given.
        bank: The folder of the user's bank, or None for the bundled one.
        templates: The ids of the user's own and plug-in templates that took part.
        aims: What was made more common.
        retuned_from: For a set that `stress` derived from another, that other set.
        parts_of: For a set of parts, the set whose parts they are.
    """

    version: str
    seed: Any
    per_task: int | None = None
    tasks: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    split: str | None = None
    only_own: bool = False
    dials: dict[str, int | float] = field(default_factory=dict)
    bank: str | None = None
    templates: tuple[str, ...] = ()
    aims: tuple[str, ...] = ()
    retuned_from: "RetunedFrom | None" = None
    parts_of: "SourceSet | None" = None


@dataclass(frozen=True, kw_only=True)
class SourceSet:
    """A set from which another was made.

    Attributes:
        generation: None for an edition, which its fingerprint names.
        from_folder: Whether it was opened from its folder, whose bank has only the clips it uses.
    """

    fingerprint: str
    generation: GenerationSpec | None
    from_folder: bool


@dataclass(frozen=True, kw_only=True)
class RetunedFrom(SourceSet):
    """The set whose questions were made again with another setting of `dial`."""

    dial: str
