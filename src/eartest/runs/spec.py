"""The one description of a run: everything that was asked for."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypedDict, get_type_hints
from urllib.parse import parse_qsl, urlencode

from eartest.asking.cluster import Cluster
from eartest.asking.dispatch import DEFAULT_RETRIES
from eartest.datasets.sources import DatasetSource
from eartest.errors import EartestError
from eartest.files import PathLike
from eartest.models.options import ModelOptions
from eartest.models.own import AnyModel
from eartest.models.workers.redaction import without_keys
from eartest.records import as_record
from eartest.runs.condition import Condition
from eartest.runs.cost import Prices

PAPER_REPEATS = 5
MAX_REPEATS = 1000
# These concern one call, and not the run.
_NOT_STORED = ("out", "fresh", "in_memory", "show_progress")


@dataclass(frozen=True)
class RunSpec:
    """Everything that is asked of a run. `evaluate` builds one from its keywords, or takes one.

    A run stores its spec, as `run.spec`, without the last four fields and without any key.

    Args:
        model: A name that `load_model` takes, a function of a request, or a `Model`.
        dataset: Anything that `open_dataset` takes. None gives the newest edition, or the one
            that the run was begun on.
        name: A name for this checkpoint, and your word that it is the same model as before. The
            run then resumes although the model's address or source has changed.
        options: Where and how a named model runs.
        cluster: Run copies of the model on this Ray cluster.
        limit: Ask only so many items, even over tasks and answers, in whole pairs and fours.
        tasks: Ask only the tasks with these codes.
        subset: `human` asks only the 216 items of the listening test.
        ids: Ask only the items with these ids.
        repeats: Replies for each item. The default is one, or five with `paper`.
        condition: The prompt, example, control and decoding. The default is the paper's.
        paper: Follow the paper's protocol: default to the official data and five repeats, and say
            whether the run is comparable with the paper.
        until_width: Stop once the overall 95% interval is this narrow from end to end, as in 0.05.
        against: Stop once the model is clearly better or worse than this stored run or predictions
            file. Only its items are asked, and its dataset is the default.
        max_drop: With `against`, stop once a drop of more than this is ruled out or certain.
        prices: Prices of tokens, with which the score gives a cost.
        max_cost: Stop, resumably, once the whole run has cost this much. It needs `prices`.
        retries: Further tries for a request that fails.
        out: The run folder. The default lies under `runs/`, named by model and dataset.
        fresh: Start anew, and move the run that would have been continued aside.
        in_memory: Keep the run in memory, with no folder. It always begins anew, and a warning says
            if replies are missing. `score.run.save(folder)` stores it afterwards.
        show_progress: Show progress on stderr.

    Raises:
        EartestError: If a number is out of range, or two settings exclude each other.
    """

    model: AnyModel
    dataset: DatasetSource = None
    _: KW_ONLY
    name: str | None = None
    options: ModelOptions = field(default_factory=ModelOptions)
    cluster: Cluster | None = None
    limit: int | None = None
    tasks: Sequence[str] = ()
    subset: str | None = None
    ids: Sequence[str] = ()
    repeats: int | None = None
    condition: Condition = field(default_factory=Condition)
    paper: bool = False
    until_width: float | None = None
    against: PathLike | None = None
    max_drop: float | None = None
    prices: Prices | None = None
    max_cost: float | None = None
    retries: int = DEFAULT_RETRIES
    out: PathLike | None = None
    fresh: bool = False
    in_memory: bool = False
    show_progress: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "tasks", tuple(self.tasks))
        object.__setattr__(self, "ids", tuple(self.ids))
        if not 1 <= self.replies_each <= MAX_REPEATS:
            raise EartestError(
                f"--repeats must be between 1 and {MAX_REPEATS}, not {self.repeats}."
            )
        if self.until_width is not None and not 0 < self.until_width < 1:
            raise EartestError(
                f"--until-width is a share between 0 and 1, not {self.until_width:g}. "
                "For an interval that is five points from end to end, write 0.05."
            )
        if self.max_drop is not None:
            require_valid_drop(self.max_drop)
            if self.against is None:
                raise EartestError("--max-drop applies only with --against RUN.")
        prices = self.prices or Prices()
        if self.max_cost is not None and None in (prices.input, prices.output):
            raise EartestError(
                "--max-cost needs prices: --price-input and --price-output, for a million tokens. "
                "Give 0 for what is free."
            )
        if self.in_memory and self.out is not None:
            raise EartestError("A run is either `in_memory` or in the folder `out`. Give only one.")

    @property
    def replies_each(self) -> int:
        """`repeats`, with its default filled in."""
        if self.repeats is None:
            return PAPER_REPEATS if self.paper else 1
        return self.repeats

    @property
    def has_goal(self) -> bool:
        """Whether the run may stop early."""
        return self.until_width is not None or self.against is not None


class RunKeywords(TypedDict, total=False):
    """The keywords of `RunSpec`, for type checkers. None stands for the default."""

    name: str | None
    options: ModelOptions | None
    cluster: Cluster | None
    limit: int | None
    tasks: Sequence[str]
    subset: str | None
    ids: Sequence[str]
    repeats: int | None
    condition: Condition | None
    paper: bool
    until_width: float | None
    against: PathLike | None
    max_drop: float | None
    prices: Prices | None
    max_cost: float | None
    retries: int
    out: PathLike | None
    fresh: bool
    in_memory: bool
    show_progress: bool


def spec_of(model: AnyModel | RunSpec, dataset: DatasetSource, keywords: RunKeywords) -> RunSpec:
    """The spec that a public function's arguments give. Beside a spec, they override its fields."""
    given: dict[str, Any] = {"dataset": dataset, **keywords}
    for name in ("dataset", "options", "condition"):
        if given.get(name) is None:
            given.pop(name, None)
    return replace(model if isinstance(model, RunSpec) else RunSpec(model), **given)


def require_valid_drop(max_drop: float) -> None:
    if not 0 <= max_drop < 1:
        raise EartestError(
            f"--max-drop is a share between 0 and 1, not {max_drop:g}. For two points write 0.02."
        )


def with_items(spec: RunSpec, ids: Sequence[str]) -> RunSpec:
    """The spec that selects just these items."""
    return replace(spec, limit=None, tasks=(), subset=None, ids=ids)


def storable(spec: RunSpec, dataset: str) -> RunSpec:
    """The spec as a run keeps it: with text in place of objects, and with no key.

    A model that has no name to load it by is left empty.
    """
    options, key_variable = spec.options, spec.options.api_key_env
    return replace(
        spec,
        model=without_keys(spec.model) if isinstance(spec.model, str) else "",
        dataset=dataset,
        against=spec.against and str(Path(spec.against).resolve()),
        condition=spec.condition.filled_in(),
        cluster=spec.cluster and replace(spec.cluster, address=_public_part(spec.cluster.address)),
        options=replace(
            options,
            base_url=options.base_url and _public_part(options.base_url),
            asr_base_url=options.asr_base_url and _public_part(options.asr_base_url),
            # People paste the key itself in place of its variable's name.
            api_key_env=key_variable if key_variable and key_variable in os.environ else None,
        ),
        **{name: getattr(RunSpec, name) for name in _NOT_STORED},
    )


def _public_part(url: str) -> str:
    """Any field of a query may be a secret, except the one that Azure needs."""
    root, _, query = url.partition("?")
    public = urlencode([field for field in parse_qsl(query) if field[0] == "api-version"])
    return f"{root}?{public}" if public else root


def encode_spec(spec: RunSpec) -> dict[str, Any]:
    """`spec` must be `storable`."""
    return {name: getattr(spec, name) for name in _stored_fields()}


def decode_spec(record: dict[str, Any], source: object) -> RunSpec:
    kinds: dict[str, Any] = get_type_hints(RunSpec)
    kinds.update(model=str, dataset=str | None, against=str | None)
    values = {
        name: as_record(kinds[name], record[name], f"{name!r} in {source}", strict=False)
        for name in _stored_fields()
        if name in record
    }
    return RunSpec(**values)


def _stored_fields() -> list[str]:
    return [each.name for each in fields(RunSpec) if each.name not in _NOT_STORED]
