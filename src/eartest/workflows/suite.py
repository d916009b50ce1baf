"""Several models under several conditions, with one budget and one report."""

import gc
import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from eartest.asking.loop import StopRule
from eartest.datasets.base import Dataset
from eartest.errors import EartestError
from eartest.files import PathLike, safe_file_name
from eartest.notes import Note, tell
from eartest.progress import Advance, progress
from eartest.report.html import write_report
from eartest.runs.cost import Budget, CostCap
from eartest.runs.estimate import Estimate
from eartest.runs.folders import runs_in
from eartest.runs.log import LoggedReply, read_entries
from eartest.runs.manifest import read_manifest
from eartest.runs.plan import ModelUnderTest
from eartest.runs.run import REPLIES_FILE
from eartest.runs.spec import RunSpec
from eartest.scoring.score import Score
from eartest.scoring.suite import Suite
from eartest.workflows.series import ALONE, Layout, Series

Specs = Mapping[str, Mapping[str, RunSpec]]
_REPORT = "report"
_POLL_SECONDS = 0.1


def suite(
    runs: Specs, out: PathLike, *, max_cost: float | None = None, show_progress: bool = False
) -> Suite:
    """Run several models under several conditions, and say whether their ranking holds.

    Models on servers run side by side, and the others in turn. A model that fails does not stop
    the rest. The same call again asks only for what is missing.

    Args:
        runs: A `RunSpec` for each run, by the model's name and then by the condition's. The first
            condition orders the table.
        out: Its folder, which gets a run in each `MODEL/CONDITION`, and a `report`.
        max_cost: Stop, resumably, once all the runs in `out` have cost this much together. Each
            model on a server then needs `prices`. Any other is free without them.
        show_progress: Show progress on stderr.

    Returns:
        The scores, the failures, and whether the ranking holds.

    Raises:
        EartestError: Before anything is asked, if no model can run under some condition, two names
            would share a folder, a spec has a goal or a folder of its own, or prices are missing.
    """
    entrants = _entrants(runs, Path(out), max_cost, is_dry=False)
    budget = None if max_cost is None else Budget(max_cost, _spent_in(Path(out), entrants), "suite")
    datasets = [series.plans[ALONE].dataset for each in entrants for series in each.series.values()]
    total = sum(_size(series) for each in entrants for series in each.series.values())
    for entrant in entrants:  # The rest may take hours, and this can be mended meanwhile.
        for reason in dict.fromkeys(entrant.failures.values()):
            tell(Note(f"{entrant.name} cannot run. {reason}"), show_progress=show_progress)
    with progress("Asking", total, show_progress) as advance:
        watch = _Watch(advance)
        try:
            _run_all(entrants, lambda entrant: entrant.run(budget, watch, show_progress), watch)
        except KeyboardInterrupt:
            stopped = f"Interrupted. The replies so far are in {out}, and the same command resumes."
            tell(Note(stopped), show_progress=show_progress)
            raise

    conditions = list(dict.fromkeys(name for own in runs.values() for name in own))
    scores = {each.name: each.scores for each in entrants}
    result = Suite(conditions, scores, {e.name: e.failures for e in entrants if e.failures})
    named = [
        _named(score, model, condition)
        for model, own in scores.items()
        for condition, score in own.items()
        if score.overall.coverage
    ]
    if not named:
        return result
    report = write_report(named, Path(out, _REPORT), datasets=datasets, suite=result)
    return replace(result, report=report)


def dry_run_suite(
    runs: Specs, out: PathLike, *, max_cost: float | None = None
) -> dict[str, dict[str, Estimate | str]]:
    """Say what `suite` would ask. Nothing is sent or written.

    Args:
        runs: As in `suite`.
        out: Its folder, whose replies need not be asked again.
        max_cost: If it is given, the prices are checked.

    Returns:
        By model and condition, what `dry_run` returns, or else why that run cannot begin.

    Raises:
        EartestError: For the reasons of `suite`.
    """
    estimates: dict[str, dict[str, Estimate | str]] = {}
    for entrant in _entrants(runs, Path(out), max_cost, is_dry=True):
        own = estimates[entrant.name] = dict(entrant.failures)
        for condition, series in entrant.series.items():
            try:
                own[condition] = series.estimate()
            except EartestError as error:
                own[condition] = str(error)
    return estimates


class _Watch(StopRule[LoggedReply]):
    """Shows the progress of all the runs, and stops them all when the user does."""

    def __init__(self, advance: Advance) -> None:
        self.advance, self.interrupted = advance, threading.Event()

    def observe(self, results: Sequence[LoggedReply]) -> None:
        self.advance(len(results))

    def reason_to_stop(self) -> str | None:
        return "It was interrupted." if self.interrupted.is_set() else None


@dataclass
class _Entrant:
    """One model, with a run for each condition."""

    name: str
    is_dry: bool
    series: dict[str, Series] = field(default_factory=dict)
    scores: dict[str, Score] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    _loaded: list[tuple[object, ModelUnderTest]] = field(default_factory=list)

    def plan(self, condition: str, spec: RunSpec) -> None:
        try:
            if spec.options.api_key_env and spec.options.api_key_env not in os.environ:
                # It is not quoted, since people paste the key itself in its place.
                raise EartestError("The variable that api_key_env names is not set.")
            self.series[condition] = Series(spec, Layout(), is_dry=self.is_dry, shared=self._load)
        except EartestError as error:
            self.failures[condition] = str(error)

    def _load(self, spec: RunSpec) -> ModelUnderTest:
        """Conditions that leave the model's options alone share its weights."""
        settings = spec.model, spec.options, spec.cluster
        for known, model in self._loaded:
            if known == settings:
                model.backend.check_decoding(spec.condition.decoding)
                return model
        self._loaded.append((settings, model := ModelUnderTest(spec, may_reach=not self.is_dry)))
        return model

    @property
    def is_served(self) -> bool:
        """Whether it needs nothing of this machine but the network."""
        used = {name for each in self.series.values() for name in each.model.backend.option_names}
        is_heard_here = any(each.spec.options.transcribe_replies for each in self.series.values())
        return "base_url" in used and "device" not in used and not is_heard_here

    def run(self, budget: Budget | None, watch: _Watch, show_progress: bool) -> None:
        self._loaded.clear()
        while self.series and not watch.interrupted.is_set():
            model = next(iter(self.series.values())).model
            conditions = [name for name, each in self.series.items() if each.model is model]
            try:
                for condition in conditions:
                    tell(Note(f"Running {self.name}: {condition}"), show_progress=show_progress)
                    self._ask(condition, budget, watch)
                    if reason := self.failures.get(condition):
                        stopped = Note(f"Stopped {self.name}: {condition}. {reason}")
                        tell(stopped, show_progress=show_progress)
                    if self._would_not_start(condition):
                        rest = conditions[conditions.index(condition) :]
                        self.failures |= dict.fromkeys(rest, self.failures[condition])
                        break
            finally:
                model.backend.close()
                self.series = {n: each for n, each in self.series.items() if n not in conditions}
                del model
                gc.collect()  # The next model needs the memory.

    def _ask(self, condition: str, budget: Budget | None, watch: _Watch) -> None:
        series = self.series[condition]
        rules: list[StopRule[LoggedReply]] = [watch]
        if budget and (prices := series.spec.prices) and any(vars(prices).values()):
            rules.append(CostCap(prices, budget))
        try:
            with series.running():
                done = series.run(ALONE, rules)
            if done.reused:
                watch.advance(done.reused)
            has_only_failed = done.score.run and done.score.run.failed_ids()
            if done.score.overall.coverage or not has_only_failed:
                self.scores[condition] = done.score
            if done.stopped:
                self.failures[condition] = done.stopped
        except (EartestError, OSError) as error:
            self.failures[condition] = str(error)
        except Exception as error:  # Such as a user's own model, or a library that it loads.
            self.failures[condition] = f"It raised {type(error).__name__}: {error}"

    def _would_not_start(self, condition: str) -> bool:
        """It is not waited for again. A run that is refused says nothing of the others."""
        model = self.series[condition].model
        return condition in self.failures and model.was_tried and not model.is_started


def _entrants(runs: Specs, out: Path, max_cost: float | None, *, is_dry: bool) -> list[_Entrant]:
    if not any(runs.values()):
        raise EartestError("A suite needs at least one model.")
    _require_own_folders([_REPORT, *runs])
    entrants = [_Entrant(name, is_dry) for name in runs]
    opened: dict[tuple[str | None, bool], Dataset] = {}
    for entrant in entrants:
        _require_own_folders(runs[entrant.name])
        for condition, spec in runs[entrant.name].items():
            if spec.has_goal or spec.in_memory or spec.out or spec.max_cost is not None:
                raise EartestError("A run of a suite takes no goal, folder or cost cap of its own.")
            source = (None if spec.dataset is None else repr(spec.dataset)), spec.paper
            folder = out / safe_file_name(entrant.name) / safe_file_name(condition)
            dataset = opened.get(source, spec.dataset)
            entrant.plan(condition, replace(spec, dataset=dataset, out=folder, show_progress=False))
            # Only recipes are known to be safe to read from several threads.
            if (series := entrant.series.get(condition)) and series.plans[ALONE].dataset.recipes:
                opened[source] = series.plans[ALONE].dataset
        if max_cost is not None:
            _require_prices(entrant)
    for entrant in entrants:
        for condition, reason in entrant.failures.items():
            if not any(condition in other.series for other in entrants):
                raise EartestError(f"No model can run under {condition}. {entrant.name}: {reason}")
    return entrants


def _require_own_folders(names: Iterable[str]) -> None:
    taken: dict[str, str] = {}
    for name in names:
        if (folder := safe_file_name(name).casefold()) in taken:
            raise EartestError(f"{name!r} would share a folder with {taken[folder]!r}. Rename it.")
        taken[folder] = name


def _require_prices(entrant: _Entrant) -> None:
    for series in entrant.series.values():
        prices, places = series.spec.prices, series.model.backend.whereabouts()
        if "recogniser address" in places:
            raise EartestError(f"max_cost cannot count the served recogniser of {entrant.name}.")
        is_billed = "base_url" in series.model.backend.option_names
        if (prices or is_billed) and (prices is None or None in (prices.input, prices.output)):
            raise EartestError(
                f"max_cost needs price_input and price_output for {entrant.name}, for a million "
                "tokens. Give 0 for what is free."
            )


def _spent_in(out: Path, entrants: Sequence[_Entrant]) -> float:
    """Also by models that have since left the suite, at the prices that they had."""
    specs = {series.spec.out: series.spec for each in entrants for series in each.series.values()}
    spent = 0.0
    for folder in (run for model in out.glob("*/") for run in runs_in(model)):
        with suppress(EartestError):  # A damaged run is reported as its model's failure.
            if prices := (specs.get(folder) or read_manifest(folder)[0]).prices:
                spent += prices.cost_of(each.tokens for each in read_entries(folder / REPLIES_FILE))
    return spent


def _size(series: Series) -> int:
    return len(series.plans[ALONE].items) * series.spec.replies_each


def _run_all(entrants: Sequence[_Entrant], run: Callable[[_Entrant], None], watch: _Watch) -> None:
    """Local models stay on the caller's thread, as they do in a single run."""
    local = [each for each in entrants if not each.is_served]
    served = [each for each in entrants if each.is_served]
    threads = [threading.Thread(target=run, args=[each], daemon=True) for each in served]
    try:
        for thread in threads:
            thread.start()
        for entrant in local:
            run(entrant)
        for thread in threads:
            while thread.is_alive():
                thread.join(_POLL_SECONDS)
    finally:
        watch.interrupted.set()


def _named(score: Score, model: str, condition: str) -> Score:
    """Two models of a suite may have one name on their servers."""
    assert score.run is not None
    run = replace(score.run, spec=replace(score.run.spec, name=model))
    return replace(score, name=f"{model} ({condition})", run=run)
