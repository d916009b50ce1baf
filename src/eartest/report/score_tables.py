"""Tables of scores. A function gives None where its table would have no rows."""

from collections.abc import Sequence
from statistics import median

from eartest.display.tables import Cell, Table, number, percent
from eartest.runs.condition import Condition
from eartest.scoring.agreement import JudgeScore, Listening, Tally
from eartest.scoring.caveats import paper_notes
from eartest.scoring.naming import PLAIN, TRAIN_SPLIT
from eartest.scoring.paper import HUMAN_ACCURACY, PUBLISHED
from eartest.scoring.score import Score
from eartest.scoring.subsets import subset_study
from eartest.scoring.tables import ACCURACY_COLUMNS, accuracy_cells, metrics_table
from eartest.tasks.names import TASK_FOLDERS

_WORST_SHOWN = 20
_WORST_IN_A_SUMMARY = 5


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


def beside_the_paper(scores: Sequence[Score]) -> Table | None:
    ours = [score for score in scores if score.comparable]
    if not ours:
        return None
    rows: list[list[Cell]] = []
    notes = ["Published rows: Christop et al., EACL 2026."]
    for score in ours:
        overall = [score.overall.strict_accuracy, score.overall.relevance]
        tasks = [m.strict_accuracy if m else None for m in map(score.tasks.get, TASK_FOLDERS)]
        rows.append([score.name, "this run", *map(percent, overall + tasks)])
        notes += [f"{score.name}: {note}" for note in paper_notes(score.paper, score.overall)]
    rows += [[name, "published", *map(percent, values)] for name, values in PUBLISHED.items()]
    unpublished = [percent(None)] * (1 + len(TASK_FOLDERS))
    rows.append(["People, on 216 items", "published", percent(HUMAN_ACCURACY), *unpublished])
    header = ["system", "source", "all", "relevance", *TASK_FOLDERS]
    return Table("paper", "Strict accuracy beside the paper", header, rows, notes)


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


def listening(score: Score, *, brief: bool = False) -> list[Table]:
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
    worst_items = score.listening.items[:shown]
    tables = [
        _listener_summary(score.name, score.listening)
        if brief and _has_many_listeners(score)
        else table("listener", "listeners", score.listening.listeners),
        table("template", "templates that listeners miss most", worst_templates),
        table("item", "items that listeners miss most", worst_items),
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
    tested = {run.name for _, run in runs if run.spec.condition.control}
    rows: list[list[Cell]] = [
        [
            f"{run.name} ({TRAIN_SPLIT})" if score.on_train_split else run.name,
            _control(run.spec.condition),
            *accuracy_cells(score.overall),
        ]
        for score, run in runs
        if run.name in tested
    ]
    header = ["model", "control", *ACCURACY_COLUMNS]
    return Table("controls", "Controls", header, rows) if rows else None


def _control(condition: Condition) -> str:
    if condition.control == "noisy":
        return f"noisy {condition.noise_snr:zg} dB"
    return condition.control or PLAIN


def subsets(scores: Sequence[Score]) -> Table | None:
    rows: list[list[Cell]] = []
    for score in scores:
        if study := subset_study(score):
            shares = map(percent, (study.mean, study.sd, study.low, study.high))
            rows.append([score.name, number(study.items), number(study.draws), *shares])
    header = ["run", "items", "subsets", "mean", "sd", "2.5%", "97.5%"]
    title = "Accuracy over random subsets of 24 items a task"
    return Table("subsets", title, header, rows) if rows else None
