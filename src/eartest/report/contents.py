"""Everything that a report says, before it is laid out as a page or exported."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from eartest.display.tables import Table
from eartest.ordering import grouped
from eartest.report import findings, score_tables, sentences
from eartest.report.checkpoints import checkpoint_series
from eartest.report.figures import Figure, ShownCurve, figures, shown_curves
from eartest.report.leaderboard import by_task_table, leaderboard_table
from eartest.report.sentences import Statement
from eartest.report.standings import standings_of
from eartest.report.withholding import without_items
from eartest.scoring.curves import Curve, curves_among
from eartest.scoring.diagnosis import PLAIN, Diagnosis, diagnose_scores, series_among
from eartest.scoring.naming import CONTROL_MEANINGS
from eartest.scoring.ranking import why_unranked
from eartest.scoring.score import Score, task_table
from eartest.scoring.suite import Suite, suite_table
from eartest.scoring.tables import columns_of, discrimination_table, weak_spots_table
from eartest.tasks.names import TASK_MEANINGS


@dataclass(frozen=True)
class Contents:
    names: list[str]
    what_was_run: list[tuple[list[str], str]]
    """The names of runs, and the one sentence that says how they were run."""
    what_was_found: list[Statement]
    suite: Table | None
    leaderboard: Table
    by_task: Table
    """On the page, the heat map stands for it."""
    figures: dict[str, Figure]
    curves: list[ShownCurve]
    checkpoints: list[ShownCurve]
    diagnoses: list[Table]
    explanations: list[Table]
    """Weak spots and probabilities."""
    further: list[Table]
    per_run: list[Table]
    tasks: dict[str, str]
    controls: dict[str, str]
    columns: dict[str, str]

    @property
    def tables(self) -> list[Table]:
        of_curves = (table for each in (*self.curves, *self.checkpoints) for table in each.tables)
        of_all_runs = (
            *filter(None, [self.suite]),
            self.leaderboard,
            self.by_task,
            *self.explanations,
            *self.further,
        )
        return [*of_all_runs, *self.per_run, *self.diagnoses, *of_curves]


def contents_of(
    scores: Sequence[Score],
    *,
    items: bool,
    subsets: bool,
    curves: Sequence[Curve] | None,
    on_parts: Sequence[Score] = (),
    suite: Suite | None = None,
) -> Contents:
    """The scores must have distinct names. Without `items`, no reply or label shows.

    The scores `on_parts` serve only the diagnoses.
    """
    standings = standings_of(scores if items else [without_items(score) for score in scores])
    if not items and standings.shared_items:
        compared = {name: without_items(score) for name, score in standings.compared.items()}
        standings = replace(standings, compared=compared)
    scores = standings.scores
    curves = list(curves_among(scores)) if curves is None else curves
    diagnoses = {
        series[PLAIN].name: diagnose_scores(series, [])
        for series in series_among([*scores, *on_parts])
    }
    diagnosis_tables = [
        replace(table, title=f"{model}: {table.title}", owner=model)
        for model, diagnosis in diagnoses.items()
        for table in reversed(findings.diagnosis_tables(diagnosis))
    ]
    explanations = [
        weak_spots_table({score.name: score.weak_spots for score in scores}),
        discrimination_table({score.name: score.overall for score in scores}, first_column="run"),
    ]
    further = [
        score_tables.beside_the_paper(scores),
        score_tables.failures(scores, examples=3 if items else 0),  # A reply may quote its item.
        score_tables.judges(scores),
        score_tables.agreement(scores),
        score_tables.controls(scores),
    ]
    per_run = []
    for score in scores:
        further += score_tables.listening(score)
        per_run += [task_table(score), score_tables.template_table(score)]
    if subsets:
        further.append(score_tables.subsets(scores))

    leaderboard, by_task = leaderboard_table(standings), by_task_table(standings)
    used = {score.run.spec.condition.control for score in scores if score.run}
    alike = grouped(scores, sentences.what_was_run)
    return Contents(
        names=[score.name for score in scores],
        what_was_run=[([s.name for s in runs], text) for text, runs in alike.items()],
        what_was_found=[
            *(sentences.about_suite(suite) if suite else sentences.about_leader(standings)),
            *_what_was_found(scores, diagnoses, curves, items=items, in_suite=bool(suite)),
        ],
        suite=suite_table(suite) if suite else None,
        leaderboard=leaderboard,
        by_task=by_task,
        figures=figures(standings),
        curves=list(shown_curves(curves)),
        checkpoints=list(checkpoint_series(scores)),
        diagnoses=diagnosis_tables,
        explanations=list(filter(None, explanations)),
        further=list(filter(None, further)),
        per_run=[table for table in per_run if table.rows],
        tasks={code: text for code, text in TASK_MEANINGS.items() if code in by_task.header},
        controls={name: text for name, text in CONTROL_MEANINGS.items() if name in used},
        columns=columns_of([leaderboard, *per_run, *filter(None, explanations)]),
    )


def _what_was_found(
    scores: Sequence[Score],
    diagnoses: dict[str, Diagnosis],
    curves: Sequence[Curve],
    *,
    items: bool,
    in_suite: bool,
) -> Iterator[Statement]:
    for score in scores:
        if why_unranked(score) == "control" and (diagnoses or curves or in_suite):
            continue  # The diagnosis, the curve or the suite's table speaks for it.
        yield from sentences.about_run(score, items=items)
    for model, diagnosis in diagnoses.items():
        yield sentences.about_diagnosis(model, diagnosis, scores)
    for curve in curves:
        yield sentences.about_curve(curve, scores)
