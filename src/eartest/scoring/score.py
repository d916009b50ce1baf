"""A run's score: metrics overall, by task and by template, and notes on them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from eartest.datasets.generated.editions import edition_with
from eartest.datasets.generated.facets import FACETS
from eartest.datasets.subsets import whole_fours
from eartest.display.rendering import render
from eartest.display.tables import Table
from eartest.errors import EartestError, unknown
from eartest.files import PathLike
from eartest.notes import Note, warning
from eartest.runs.cost import Prices
from eartest.runs.manifest import Conclusion
from eartest.runs.matching import signature
from eartest.runs.opening import Predictions, open_run
from eartest.runs.run import Run
from eartest.scoring.agreement import Judging, Listening, judging_of, listening_of, verdicts_on
from eartest.scoring.caveats import (
    ON_TRAIN_SPLIT,
    caveats,
    paper_notes,
    probability_notes,
    protocol_warnings,
    run_warnings,
    unread_notes,
    why_it_stopped,
    words_only_caveat,
)
from eartest.scoring.metrics import Metrics, allowing_for_the_stop, measure
from eartest.scoring.naming import TRAIN_SPLIT, full_name
from eartest.scoring.outcomes import Failure, Outcomes
from eartest.scoring.paper import Standing, standing
from eartest.scoring.readings import Reading, Span
from eartest.scoring.responses import responses_frame
from eartest.scoring.tables import (
    discrimination_table,
    facet_tables,
    metrics_table,
    weak_spots_table,
    with_meanings,
)
from eartest.scoring.usage import Usage, usage_notes, usage_of
from eartest.scoring.verdicts import Cell, Verdict
from eartest.scoring.weak_spots import WeakSpot
from eartest.stats.intervals import Rows
from eartest.tasks.names import in_task_order, in_template_order

if TYPE_CHECKING:
    import pandas

_ITEM_FIELDS = {"task": "task", "template": "template", "question": "question", "label": "answer"}
"""What a score can be broken down by, besides facets."""
_TRACKED = ("accuracy", "pair_accuracy", "auc")  # A tracker draws a chart for each, in each task.


@dataclass
class Score:
    """How a model, or a group of listeners, did on a set of items.

    `print` and a notebook show it as a table.

    Args:
        name: The run's name.
        overall: The metrics over all items, such as `accuracy` and `ci95`.
        tasks: The same, by task code.
        templates: The same, by template id.
        outcomes: What became of each item and repeat.
        notes: What to know before citing it. Each is a string with a `level`.
        signature: One line to cite with it, which differs whenever two scores are not comparable.
        run: The run, unless this scores a predictions file.
        usage: Tokens, cost and latency.
        paper: Whether it may stand beside the paper's results, if the run asked for that.
        judging: Accuracy by judges and reviewers, if any have ruled.
        listening: Agreement between listeners, if people answered.
        edition: The name of the dataset, if it is an edition of the default set.
        crossed_fours: The metrics on only those items that come in crossed fours, by task code and
            `overall`. Neither the words nor the sound alone can answer them.
        by: The metrics by facet and value, for the facets that were asked for.
        weak_spots: The few facets on which it is reliably worse than on like items.
        conclusion: For a run that could stop early, its goal, its `finding` and any `difference`
            from another run.
        on_train_split: Whether its items are from a train split, so that it is no test score.
        reading: What the replies show for certain, given any judges. Findings rest on it.
    """

    name: str
    overall: Metrics
    tasks: dict[str, Metrics]
    templates: dict[str, Metrics]
    outcomes: Outcomes = field(repr=False)
    notes: list[Note]
    signature: str
    run: Run | None = field(default=None, repr=False)
    usage: Usage | None = None
    paper: Standing | None = None
    judging: Judging | None = None
    listening: Listening | None = None
    edition: str | None = None
    crossed_fours: dict[str, Metrics] = field(default_factory=dict)
    by: dict[str, dict[str, Metrics]] = field(default_factory=dict)
    weak_spots: list[WeakSpot] = field(default_factory=list)
    conclusion: Conclusion | None = None
    on_train_split: bool = False
    reading: Reading = field(repr=False, compare=False, kw_only=True)

    @property
    def complete(self) -> bool:
        """Whether every wanted reply is stored."""
        return self.overall.coverage == 1

    @property
    def comparable(self) -> bool:
        """Whether it followed the paper's protocol on the official data."""
        return self.paper is not None and self.paper.comparable

    @property
    def failures(self) -> dict[str, tuple[float, list[Failure]]]:
        """For each kind of reply without an answer, its share of all replies, and examples."""
        replies = self.outcomes.statuses.total()
        return {
            kind: (count / replies, self.outcomes.examples[kind])
            for kind, count in self.outcomes.kinds.most_common()
        }

    def span(self, task: str | None = None) -> Span | None:
        """Its `least` and `most` accuracy, whatever its unread replies meant. None without replies.

        It is that of one `task`, or else of all items, and it uses the rulings of judges.
        """
        if task is None:
            return self.reading.span(np.arange(self.overall.n), self.overall)
        return self.reading.span(self.outcomes.rows_by("task")[task], self.tasks[task])

    def to_json(self, details: bool = False) -> dict[str, Any]:
        """What `eartest score --json` prints. `details` adds templates, usage and judges."""
        summary = {
            "overall": asdict(self.overall),
            "signature": self.signature,
            "edition": self.edition,
            **({"on_train_split": True} if self.on_train_split else {}),
            "tasks": {code: asdict(metrics) for code, metrics in self.tasks.items()},
            "by": {
                facet: {value: asdict(metrics) for value, metrics in values.items()}
                for facet, values in self.by.items()
            },
            "weak_spots": [asdict(spot) for spot in self.weak_spots],
            **({"conclusion": asdict(self.conclusion)} if self.conclusion else {}),
            "notes": [*self.notes, *protocol_warnings(self.paper)],
        }
        if not details:
            return summary
        return summary | {
            "name": self.name,
            "templates": {name: asdict(metrics) for name, metrics in self.templates.items()},
            "crossed_fours": {
                name: asdict(metrics) for name, metrics in self.crossed_fours.items()
            },
            "failures": {kind: share for kind, (share, _) in self.failures.items()},
            "statuses": dict(self.outcomes.statuses),
            "audio_cut": self.outcomes.audio_cut,
            "paper": self.paper and self.paper._asdict(),
            "usage": self.usage and asdict(self.usage),
            "judging": self.judging and asdict(self.judging),
            "listening": self.listening and self.listening.to_json(),
        }

    def to_flat_dict(self, prefix: str = "") -> dict[str, float]:
        """Its numbers for a tracker, under keys such as `accuracy`, `ci95_low` and `sr/accuracy`.

        It has every overall figure, and each task's `accuracy`, `pair_accuracy` and `auc`. Each key
        begins with `prefix`. A figure that is undefined is left out. A score on a train split also
        has `on_train_split`, which is 1.
        """
        numbers = self.overall.flat() | ({"on_train_split": 1.0} if self.on_train_split else {})
        for code, metrics in self.tasks.items():
            of_task = metrics.flat()
            numbers |= {f"{code}/{name}": of_task[name] for name in _TRACKED if name in of_task}
        return {f"{prefix}{name}": value for name, value in numbers.items()}

    def to_frame(self) -> "pandas.DataFrame":
        """A pandas DataFrame with a row for each reply, and the columns of `responses_csv`."""
        if self.run is None:
            raise EartestError(
                "This score keeps no replies. For a predictions file, make it with "
                "score(open_run(FILE, dataset=DATASET))."
            )
        return responses_frame(self.run)

    def __str__(self) -> str:
        from eartest.display.terminal import as_text  # Slow to import, and seldom needed.

        return as_text(_summary(self))

    def _repr_html_(self) -> str:
        return render("eartest.display", "notebook.html", tables=_summary(self))


def fully_named(score: Score) -> Score:
    if score.run:
        return replace(score, name=full_name(score.run))
    return replace(score, name=f"{score.name} ({TRAIN_SPLIT})") if score.on_train_split else score


def series_notes(scores: Collection[Score]) -> Iterator[Note]:
    """For a finding that is drawn from several runs."""
    if any(score.on_train_split for score in scores):
        yield ON_TRAIN_SPLIT
    if any(score.reading.is_judged for score in scores):
        yield Note("The finding uses the rulings of judges and reviewers.")
    if any(score.reading.unread.any() for score in scores):
        yield Note(
            "Some replies give no clear answer. A range runs from all of them being wrong to all "
            "being right, and the finding holds throughout. `eartest judge` on each run's folder "
            "can narrow it."
        )


def task_table(score: Score) -> Table:
    return metrics_table(
        "tasks",
        f"{score.name} on {score.edition}" if score.edition else score.name,
        first_column="task",
        rows={**score.tasks, "overall": score.overall},
        notes=[
            *paper_notes(score.paper, score.overall),
            *score.notes,
            *usage_notes(score.usage),
            f"Signature: {score.signature}",
        ],
        owner=score.name,
    )


def _summary(score: Score) -> list[Table]:
    score = fully_named(score)
    rows = {**score.tasks, "overall": score.overall}
    has_probabilities = score.overall.auc is not None
    tables = [
        *facet_tables(score.name, score.by),
        task_table(score),
        discrimination_table(rows, first_column="task") if has_probabilities else None,
        weak_spots_table({score.name: score.weak_spots}),
    ]
    return with_meanings(tables)


def score(run: PathLike | Run, *, prices: Prices | None = None, by: Sequence[str] = ()) -> Score:
    """Score a stored run. It needs neither the model nor the dataset.

    Args:
        run: A run or its folder.
        prices: Prices of tokens, in place of those that the run was given.
        by: Facets by which to break the score down, such as `sound`, `voice` or `count`.

    Returns:
        The score, on the items and repeats that the run has.

    Raises:
        EartestError: If the folder is not a run or is damaged, or no item has such a facet.
    """
    opened = open_run(run)
    outcomes = Outcomes.of(opened)
    verdicts = verdicts_on(opened, outcomes)
    result = _measured(opened, outcomes, verdicts.values(), by)
    if conclusion := opened.manifest.conclusion:
        result.conclusion = conclusion
        result.overall = allowing_for_the_stop(result.overall, outcomes)
        result.notes.insert(0, why_it_stopped(conclusion, len(opened.items)))
    if isinstance(opened, Predictions) and (foreign := opened.foreign_ids):
        ignored = f"{len(foreign):,} ids are not in the dataset and were ignored"
        result.notes.insert(0, warning(f"{ignored}, such as {foreign[0]}."))
    result.usage = usage_of(opened, prices)
    result.paper = standing(opened, len(opened.items), result.overall.coverage, outcomes.audio_cut)
    result.judging = judging_of(opened, outcomes, verdicts)
    result.listening = listening_of(opened, outcomes)
    result.notes[:0] = [*run_warnings(opened), *probability_notes(opened, outcomes)]
    if caveat := words_only_caveat(opened, outcomes):
        result.notes.insert(0, caveat)
    if not outcomes.people:
        result.notes += unread_notes(result.reading)
    if result.judging:
        result.notes += result.judging.warnings
    return result


def _measured(
    run: Run, outcomes: Outcomes, verdicts: Iterable[Mapping[Cell, Verdict]], by: Sequence[str]
) -> Score:
    task_rows, template_rows = outcomes.rows_by("task"), outcomes.rows_by("template")
    overall = measure(outcomes, np.arange(len(outcomes.items)))
    tasks = {code: measure(outcomes, task_rows[code]) for code in in_task_order(task_rows)}
    templates = {
        template: measure(outcomes, template_rows[template])
        for template in in_template_order(template_rows)
    }
    edition = edition_with(run.manifest.dataset.fingerprint)
    reading = Reading(outcomes, verdicts)
    return Score(
        run.name,
        overall,
        tasks,
        templates,
        outcomes,
        notes=list(caveats(outcomes, overall, run.manifest.dataset.origin, edition)),
        signature=signature(run, outcomes.missing),
        run=run,
        edition=edition.name if edition else None,
        crossed_fours=_crossed_fours(outcomes, task_rows),
        by=_by_facets(outcomes, by),
        weak_spots=reading.weak_spots(),
        on_train_split=run.manifest.dataset.is_train,
        reading=reading,
    )


def _by_facets(outcomes: Outcomes, wanted: Sequence[str]) -> dict[str, dict[str, Metrics]]:
    spellings = {facet.casefold(): facet for facet in outcomes.facets}
    entries = [wanted] if isinstance(wanted, str) else wanted
    found = {}
    for name in (name.strip().casefold() for entry in entries for name in entry.split(",")):
        if name in spellings:
            facet, rows_of = spellings[name], outcomes.facets[spellings[name]]
        elif name in _ITEM_FIELDS:
            facet, rows_of = name, outcomes.rows_by(_ITEM_FIELDS[name])
        elif name in FACETS and outcomes.facets:
            facet, rows_of = name, {}  # None of the items that were asked has it.
        elif outcomes.facets:
            raise unknown("facet", name, [*outcomes.facets, *_ITEM_FIELDS])
        else:
            raise EartestError(
                f"This run's items have no facets, so there is no {name!r}. A run of release 0.1.0 "
                "takes them from its dataset, which must be where it was."
            )
        found[facet] = {value: measure(outcomes, rows) for value, rows in rows_of.items()}
    return found


def _crossed_fours(outcomes: Outcomes, task_rows: dict[str, Rows]) -> dict[str, Metrics]:
    whole = whole_fours(outcomes.items)
    in_a_four = np.array([item.four_id in whole for item in outcomes.items])
    groups = {code: task_rows[code] for code in in_task_order(task_rows)}
    groups["overall"] = np.arange(len(outcomes.items))
    return {
        name: measure(outcomes, rows[in_a_four[rows]])
        for name, rows in groups.items()
        if in_a_four[rows].any()
    }
