"""The runs that one spec asks for: one, or several that share a model, a folder and a budget."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from eartest.datasets.base import Dataset
from eartest.datasets.generated.editions import open_edition
from eartest.datasets.imported.official import OFFICIAL_ID
from eartest.datasets.sources import open_dataset
from eartest.errors import EartestError
from eartest.files import write_file
from eartest.models.own import has_identity
from eartest.notes import Level, Note, incomplete, remark_on, tell, warning
from eartest.report.html import write_light_report
from eartest.runs.cost import Budget, CostCap
from eartest.runs.estimate import Estimate, estimate
from eartest.runs.folders import edition_to_use, runs_in, set_aside, sole_writer
from eartest.runs.goals import Goal, reference_on
from eartest.runs.log import LoggedReply, read_entries
from eartest.runs.matching import why_another_model, why_not_gateable
from eartest.runs.opening import is_predictions, open_run
from eartest.runs.plan import ModelUnderTest, Plan, chosen_items
from eartest.runs.resuming import Backlog, refuse_if
from eartest.runs.rounds import in_rounds, items_of
from eartest.runs.run import REPLIES_FILE, Run, has_replies, read_run_to_resume
from eartest.runs.runner import StopRules, execute, start_model
from eartest.runs.spec import RunSpec
from eartest.scoring.score import Score, score
from eartest.workflows.placing import UNFINISHED_FILE, DefaultFolders, holds

ALONE = ""
"""The subfolder of a run that has its folder to itself."""


class Evaluation(NamedTuple):
    score: Score
    folder: Path | None
    """None for a run in memory."""
    reused: int
    asked: int
    stopped: str | None
    """Why replies are missing, if any are."""

    def _repr_html_(self) -> str:
        return self.score._repr_html_()


class Layout(NamedTuple):
    """How a workflow spreads a spec over several runs."""

    suffix: str = ""
    """What it adds to the default folder's name."""
    default_limit: int | None = None
    spread: Callable[[Plan], dict[str, Plan]] = lambda plan: {ALONE: plan}
    """From the spec's plan to each run's, by its subfolder. It writes nothing."""


class Series:
    """Plans its runs, and then estimates them or carries them out, one at a time."""

    def __init__(
        self,
        spec: RunSpec,
        layout: Layout,
        *,
        is_dry: bool = False,
        shared: Callable[[RunSpec], ModelUnderTest] | None = None,
    ) -> None:
        """A model that is `shared` with other series comes from that function, and stays open."""
        if layout.suffix and (spec.has_goal or spec.in_memory):
            raise EartestError("Only a single run takes a goal, or can be kept in memory.")
        if spec.limit is None:
            spec = replace(spec, limit=layout.default_limit)
        self.spec = spec
        self._owns_model = shared is None
        load = shared or partial(ModelUnderTest, may_reach=not is_dry)
        self.model = load(spec)
        self.evaluations: dict[str, Evaluation] = {}
        self._default_folders = DefaultFolders(spec, self.model, layout.suffix)
        self._reference = spec.against
        if self._reference is not None and not is_predictions(self._reference):
            self._reference = open_run(self._reference)

        dataset = self._open_dataset()
        if dataset.was_edited():
            edited = f"{dataset.location} was edited after it was generated."
            tell(warning(f"{edited} `eartest audit` checks it."))
        if isinstance(spec.model, str) and "bank" in self.model.backend.option_names:
            self.model = load(_with_bank_of(dataset, spec))
            self._default_folders = DefaultFolders(spec, self.model, layout.suffix)
        self._plan = Plan(spec, self.model, dataset, chosen_items(spec, dataset))
        if spec.has_goal:
            self._plan = self._with_goal(self._plan)
        self.plans = layout.spread(self._plan)
        self.folder: Path | None = None

    def estimate(self) -> Estimate:
        self.folder = None if self.spec.fresh else self._choose_folder()
        self._go_on_as_begun()
        backlogs = [Backlog(plan, self._of(part)) for part, plan in self.plans.items()]
        # A run that is not continued still shows how many tokens a request takes.
        measured = self._default_folders.latest or self.folder
        logs = [read_entries(measured / p / REPLIES_FILE) if measured else () for p in self.plans]
        return estimate(backlogs, logs)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Within this, call `run` for each of `plans`."""
        spec = self.spec
        try:
            if spec.fresh or not (spec.name or spec.out):
                # There will be something to ask, and only a started model says all that it is.
                start_model(self._plan)
            self.folder = self._choose_folder()
            if spec.fresh and self.folder:
                self._make_way(self.folder)
            self._go_on_as_begun()
            if ALONE not in self.plans:
                self._begin_several()
            yield
        except KeyboardInterrupt:
            if self.folder and self._owns_model:
                stopped = f"Interrupted. The replies so far are in {self.folder}."
                tell(Note(f"{stopped} {self.how_to_resume()}"), show_progress=spec.show_progress)
            raise
        finally:
            if self._owns_model:
                self.model.backend.close()
        if self.folder and not any(each.stopped for each in self.evaluations.values()):
            (self.folder / UNFINISHED_FILE).unlink(missing_ok=True)

    def run(self, part: str, stop_rules: StopRules = ()) -> Evaluation:
        plan, folder = self.plans[part], self._of(part)
        if part:
            tell(Note(f"Condition: {part}"), show_progress=self.spec.show_progress)
        replies = sum(each.reused + each.asked for each in self.evaluations.values())
        stop_rules = [*self._cost_cap(part), *stop_rules]
        done = execute(plan, folder, stop_rules=stop_rules, replies_elsewhere=replies)
        result = score(done.run)
        if done.stopped and self._owns_model:  # Whoever shares one out reports on its runs.
            # In a training loop nobody reads `stopped`, and a partial score would pass for whole.
            what = f"The run {part} is" if part else "The score is"
            tell(warning(f"{what} incomplete: {done.stopped} {self.how_to_resume()}".strip()))
        if folder:
            kept = result if done.kept is done.run else score(done.kept)
            with suppress(OSError):  # On a full disk the score is still worth printing.
                write_light_report(kept, folder)
            if kept is not result:
                result.notes.append(_kept_extent(done.kept))
        self.evaluations[part] = Evaluation(result, folder, done.reused, done.asked, done.stopped)
        return self.evaluations[part]

    def how_to_resume(self) -> str:
        if self.folder is None:
            return ""
        if not (self.spec.name or self.spec.out or has_identity(self.model.backend)):
            return f"The same call with out={str(self.folder)!r} resumes."
        return f"The same command {'without --fresh ' if self.spec.fresh else ''}resumes."

    def notes(self) -> Iterator[Note]:
        """What to say of several runs as a whole."""
        for part, evaluation in self.evaluations.items():
            warnings = (note for note in evaluation.score.notes if note.level is Level.WARNING)
            yield from (remark_on(note, part) for note in warnings)
            if evaluation.stopped:
                yield incomplete(f"{part}. {evaluation.stopped}")
        yield from self.warn_if_unasked()
        for part, evaluation in self.evaluations.items():
            yield Note(f"Signature of {part}: {evaluation.score.signature}")

    def warn_if_unasked(self) -> Iterator[Note]:
        """A user's own object may have changed unseen. The warning is told, and given to keep."""
        was_asked = any(each.asked or each.stopped for each in self.evaluations.values())
        if not was_asked and not has_identity(self.model.backend):
            note = warning(
                f"Nothing was asked: every reply comes from the earlier run in {self.folder}. If "
                "the object has changed since, give it another `name` or `out`, or pass "
                "`fresh=True`."
            )
            tell(note)
            yield note

    def _of(self, part: str) -> Path | None:
        return self.folder and self.folder / part

    def _open_dataset(self) -> Dataset:
        spec, source = self.spec, self.spec.dataset
        if source is None and spec.paper:
            source = OFFICIAL_ID
        if source is None and isinstance(self._reference, Run):
            source = self._reference.dataset(download=True)
        if source is None:
            return open_edition(edition_to_use(self._folders_to_continue))
        dataset = open_dataset(source)
        if dataset is source:
            dataset.refresh()
        return dataset

    def _folders_to_continue(self, fingerprint: str) -> list[Path]:
        if self.spec.fresh or self.spec.in_memory:
            return []
        if self.spec.out is not None:
            return [Path(self.spec.out)]
        return self._default_folders.to_continue_on(fingerprint)

    def _with_goal(self, plan: Plan) -> Plan:
        spec, items, reference = self.spec, plan.items, None
        if self._reference is not None:
            other = open_run(self._reference, dataset=plan.dataset)
            fingerprint, is_gate = plan.dataset.fingerprint, spec.max_drop is not None
            reference = reference_on(other, items, fingerprint, must_be_complete=is_gate)
            if is_gate and (refusal := why_not_gateable(other, plan.run_in(None))):
                raise EartestError(refusal)
            items = [item for item in items if item.id in reference.accuracies]
        goal = Goal(spec.until_width, reference, spec.max_drop)
        return replace(plan, goal=goal, items=items_of(in_rounds(items)))

    def _choose_folder(self) -> Path | None:
        spec, spared = self.spec, Path(self._reference) if self._reference else None
        if spec.in_memory:
            return None
        if spec.out is None:
            fingerprint = self._plan.dataset.fingerprint
            return self._default_folders.choose(self.plans, fingerprint, spared)
        if holds(Path(spec.out), spared):
            raise EartestError(f"{spec.out} holds the run to set it against. Choose another --out.")
        return Path(spec.out)

    def _go_on_as_begun(self) -> None:
        if folder := self.folder:
            self.plans = {
                part: plan.as_begun_in(folder / part) for part, plan in self.plans.items()
            }

    def _make_way(self, folder: Path) -> None:
        """Move all earlier runs aside at once, so that none is taken for this one's on resuming."""
        is_alone = ALONE in self.plans
        for earlier in (each for each in runs_in(folder) if (each == folder) == is_alone):
            with sole_writer(earlier):
                entries = read_entries(earlier / REPLIES_FILE)
                if any(isinstance(entry, LoggedReply) or any(entry.tokens) for entry in entries):
                    moved = Note(f"The earlier run is now in {set_aside(earlier)}.")
                    tell(moved, show_progress=self.spec.show_progress)

    def _begin_several(self) -> None:
        assert self.folder is not None
        for folder in filter(has_replies, runs_in(self.folder)):
            # Refuse another run, or another model at any setting, before anything is asked.
            if plan := self.plans.get(folder.name):
                Backlog(plan, folder)
            elif earlier := read_run_to_resume(folder):
                refuse_if(why_another_model(earlier, self._plan.run_in(folder, earlier)), folder)
        if self.spec.out is None:
            write_file(self.folder / UNFINISHED_FILE, "")

    def _cost_cap(self, part: str) -> StopRules:
        """Of all the runs in the folder, also at settings that this call does not name."""
        prices, limit, folder = self.spec.prices, self.spec.max_cost, self.folder
        if prices is None or limit is None:
            return []
        runs = [] if folder is None else runs_in(folder) if part else [folder]
        billed = (entry.tokens for each in runs for entry in read_entries(each / REPLIES_FILE))
        return [CostCap(prices, Budget(limit, spent=prices.cost_of(billed)))]


def _with_bank_of(dataset: Dataset, spec: RunSpec) -> RunSpec:
    """For the reference system, which has to know the labels that the dataset uses."""
    from eartest.models.reference.syllabus import bank_to_learn_from

    bank = bank_to_learn_from(dataset, spec.options.bank)
    return replace(spec, options=replace(spec.options, bank=bank))


def _kept_extent(stored: Run) -> Note:
    repeats = f" with {stored.repeats} repeats" if stored.repeats > 1 else ""
    return Note(
        f"This score is of what was asked for. The run in {stored.folder} keeps its extent, and "
        f"has {len(stored.items):,} items{repeats}."
    )
