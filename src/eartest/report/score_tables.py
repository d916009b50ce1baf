"""Tables of scores. A function gives None where its table would have no rows."""

from collections.abc import Mapping, Sequence
from statistics import median

from eartest.notes import Note
from eartest.report.tables import Cell, Table, interval, number, percent
from eartest.runs.condition import Condition
from eartest.scoring.agreement import JudgeScore, Listening, Tally
from eartest.scoring.caveats import protocol_warnings
from eartest.scoring.metrics import Metrics
from eartest.scoring.paper import HUMAN_ACCURACY, PUBLISHED
from eartest.scoring.score import Score
from eartest.scoring.subsets import subset_study
from eartest.tasks.names import TASK_FOLDERS

ACCURACY_COLUMNS = ("n", "accuracy", "95% low", "95% high")
_GENERAL = ("general low", "general high")
_WORST_SHOWN = 20
_WORST_IN_A_SUMMARY = 5


def accuracy_cells(metrics: Metrics) -> list[Cell]:
    return [number(metrics.n), percent(metrics.accuracy), *interval(metrics.ci95)]


def metrics_table(
    name: str,
    title: str,
    *,
    first_column: str,
    rows: Mapping[str, Metrics],
    notes: Sequence[str],
    owner: str | None = None,
) -> Table:
    # Each further column, with the field of `Metrics` that it shows.
    shares = {
        "strict": "strict_accuracy",
        "relevance": "relevance",
        "relative": "relative_accuracy",
        "yes rate": "yes_rate",
        "pairs": "pair_accuracy",
    }
    if any(metrics.repeat_sd is not None for metrics in rows.values()):
        shares["repeat sd"] = "repeat_sd"
    if any(metrics.coverage < 1 for metrics in rows.values()):
        shares["coverage"] = "coverage"
    has_general = any(metrics.ci95_general for metrics in rows.values())
    header = [first_column, *ACCURACY_COLUMNS, *shares, *(_GENERAL if has_general else ())]
    lines: list[list[Cell]] = [
        [
            label,
            *accuracy_cells(metrics),
            *(percent(getattr(metrics, field)) for field in shares.values()),
            *(interval(metrics.ci95_general) if has_general else ()),
        ]
        for label, metrics in rows.items()
    ]
    return Table(name, title, header, lines, notes, owner)


def task_table(score: Score) -> Table:
    return metrics_table(
        "tasks",
        f"{score.name} on {score.edition}" if score.edition else score.name,
        first_column="task",
        rows={**score.tasks, "overall": score.overall},
        notes=[*paper_notes(score), *score.notes, *_usage_notes(score)],
        owner=score.name,
    )


def template_table(score: Score) -> Table:
    title = f"{score.name}, by template"
    return metrics_table(
        "templates",
        title,
        first_column="template",
        rows=score.templates,
        notes=(),
        owner=score.name,
    )


def crossed_fours(score: Score) -> Table | None:
    if not score.crossed_fours:
        return None
    return metrics_table(
        "crossed_fours",
        f"{score.name}, on crossed fours only",
        first_column="task",
        rows=score.crossed_fours,
        notes=["These items need both the words and the sound: either alone scores 50%."],
    )


def paper_notes(score: Score) -> list[Note]:
    if score.paper is None:
        return []
    deviations = "; ".join(score.paper.deviations) or "none"
    if not score.comparable:
        return protocol_warnings(score.paper)
    strict = percent(score.overall.strict_accuracy)
    return [
        Note(
            f"Comparable with the paper. Cite strict accuracy: {strict}. "
            f"Decoding: {score.paper.decoding}. Deviations: {deviations}."
        )
    ]


def beside_the_paper(scores: Sequence[Score]) -> Table | None:
    ours = [score for score in scores if score.comparable]
    if not ours:
        return None
    rows: list[list[Cell]] = []
    notes = ["Published rows: Christop et al., EACL 2026."]
    for score in ours:
        overall = [score.overall.strict_accuracy, score.overall.relevance]
        tasks = [score.tasks[code].strict_accuracy for code in TASK_FOLDERS]
        rows.append([score.name, "this run", *map(percent, overall + tasks)])
        notes += [f"{score.name}: {note}" for note in paper_notes(score)]
    rows += [[name, "published", *map(percent, values)] for name, values in PUBLISHED.items()]
    unpublished = [percent(None)] * (1 + len(TASK_FOLDERS))
    rows.append(["People, on 216 items", "published", percent(HUMAN_ACCURACY), *unpublished])
    header = ["system", "source", "all", "relevance", *TASK_FOLDERS]
    return Table("paper", "Strict accuracy beside the paper", header, rows, notes)


def _usage_notes(score: Score) -> list[str]:
    usage = score.usage
    parts = []
    if usage and usage.input_tokens is not None:
        parts.append(f"Tokens: {usage.input_tokens:,} in, {usage.output_tokens or 0:,} out.")
    if usage and usage.cost is not None:
        parts.append(f"Cost: {usage.cost:.4f}.")
    if usage and usage.median_seconds is not None:
        parts.append(
            f"Latency: median {usage.median_seconds:.2f} s, "
            f"95th percentile {usage.p95_seconds:.2f} s."
        )
    return [" ".join(parts)] if parts else []


def failures(scores: Sequence[Score], examples: int = 3) -> Table | None:
    rows: list[list[Cell]] = []
    for score in scores:
        for kind, (share, failed) in score.failures.items():
            row: list[Cell] = [score.name, kind.replace("_", " "), percent(share)]
            if examples:
                row.append(" / ".join(f'"{failure.reply}"' for failure in failed[:examples]))
            rows.append(row)
    header = ["run", "kind", "share of replies", *(["examples"] if examples else [])]
    return Table("failures", "Replies without an answer", header, rows) if rows else None


def judges(scores: Sequence[Score]) -> Table | None:
    rows: list[list[Cell]] = [
        [score.name, name, *_judge_cells(judge)]
        for score in scores
        if score.judging
        for name, judge in score.judging.judges.items()
    ]
    header = ["run", "judge", "judged", "coverage", "accuracy", "relevance", "relative"]
    header += ["unreadable", "kinds of failure"]
    note = (
        "Unreadable verdicts count as not correct. "
        "People review a stratified sample, which gives no accuracy."
    )
    return Table("judges", "Judges", header, rows, [note]) if rows else None


def _judge_cells(judge: JudgeScore) -> list[Cell]:
    shares = [judge.accuracy, judge.relevance, judge.relative_accuracy]
    kinds = (f"{kind.replace('_', ' ')} {count:,}" for kind, count in judge.kinds.items())
    return [
        number(judge.judged),
        percent(judge.coverage),
        *(percent(share if judge.source == "judge" else None) for share in shares),
        number(judge.unreadable),
        ", ".join(kinds),
    ]


def agreement(scores: Sequence[Score], *, brief: bool = False) -> Table | None:
    """`brief` leaves out the pairs of listeners, if there are many."""
    rows: list[list[Cell]] = []
    for score in scores:
        listeners = None if brief and _has_many_listeners(score) else score.listening
        for raters in (score.judging, listeners):
            for two in raters.agreement if raters else ():
                figures = [number(two.n), percent(two.share), number(two.kappa, ".2f")]
                rows.append([score.name, two.first, two.second, *figures])
    header = ["run", "between", "and", "n", "share", "Cohen's kappa"]
    return Table("agreement", "Agreement", header, rows) if rows else None


def listening(score: Score, items: bool = True, *, brief: bool = False) -> list[Table]:
    """`brief` gives fewer rows, and a summary in place of the listeners if there are many."""
    if score.listening is None:
        return []

    def table(first_column: str, title: str, tallies: Sequence[Tally]) -> Table:
        header = [first_column, "answers", "wrong", "unclear", "missed"]
        rows = [_tally_cells(tally) for tally in tallies]
        return Table(
            f"listening_{first_column}s", f"{score.name}: {title}", header, rows, owner=score.name
        )

    shown = _WORST_IN_A_SUMMARY if brief else _WORST_SHOWN
    worst_templates = score.listening.templates[:shown]
    worst_items = score.listening.items[:shown] if items else []
    tables = [
        _listener_summary(score.name, score.listening)
        if brief and _has_many_listeners(score)
        else table("listener", "listeners", score.listening.listeners),
        table("template", "templates that listeners miss most", worst_templates),
        # The file and its first column keep their released names.
        table("clip", "items that listeners miss most", worst_items),
    ]
    return [table for table in tables if table.rows]


def _has_many_listeners(score: Score) -> bool:
    return score.listening is not None and len(score.listening.listeners) > _WORST_IN_A_SUMMARY


def _listener_summary(name: str, listening: Listening) -> Table:
    missed = [listener.missed for listener in listening.listeners]
    shared_answers = sum(two.n for two in listening.agreement)
    agreed = sum(two.n * two.share for two in listening.agreement)
    row: list[Cell] = [
        number(len(missed)),
        number(sum(listener.answers for listener in listening.listeners)),
        *map(percent, (min(missed), median(missed), max(missed))),
        percent(agreed / shared_answers if shared_answers else None),
    ]
    header = ["listeners", "answers", "least missed", "median missed", "most missed", "agreement"]
    note = "--details lists each listener, and the agreement of each two."
    return Table("listening_summary", f"{name}: listeners", header, [row], [note])


def _tally_cells(tally: Tally) -> list[Cell]:
    counts = (tally.answers, tally.wrong, tally.unclear)
    return [tally.name, *map(number, counts), percent(tally.missed)]


def controls(scores: Sequence[Score]) -> Table | None:
    """The runs of each model that was also run under a control."""
    runs = [(score, score.run) for score in scores if score.run]
    tested = {run.name for _, run in runs if run.identity.condition.control}
    rows: list[list[Cell]] = [
        [run.name, _control(run.identity.condition), *accuracy_cells(score.overall)]
        for score, run in runs
        if run.name in tested
    ]
    header = ["model", "control", *ACCURACY_COLUMNS]
    return Table("controls", "Controls", header, rows) if rows else None


def _control(condition: Condition) -> str:
    if condition.control == "noisy":
        return f"noisy {condition.noise_snr:g} dB"
    return condition.control or "none"


def subsets(scores: Sequence[Score]) -> Table | None:
    rows: list[list[Cell]] = []
    for score in scores:
        if study := subset_study(score):
            shares = map(percent, (study.mean, study.sd, study.low, study.high))
            rows.append([score.name, number(study.items), number(study.draws), *shares])
    header = ["run", "items", "subsets", "mean", "sd", "2.5%", "97.5%"]
    title = "Accuracy over random subsets of 24 items a task"
    return Table("subsets", title, header, rows) if rows else None
