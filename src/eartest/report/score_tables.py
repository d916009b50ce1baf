"""Tables of scores."""

from collections.abc import Mapping, Sequence

from eartest.report.tables import Cell, Table, interval, number, percent
from eartest.scoring.metrics import Metrics
from eartest.scoring.paper import HUMAN_ACCURACY, PUBLISHED
from eartest.scoring.score import Score, subset_study
from eartest.tasks.names import TASK_FOLDERS, in_task_order

_METRICS = (
    "n",
    "accuracy",
    "95% low",
    "95% high",
    "strict",
    "relevance",
    "relative",
    "yes rate",
    "pairs",
)
_WORST_SHOWN = 20


def _metrics_table(
    name: str, title: str, first: str, rows: Sequence[tuple[str, Metrics]], notes: Sequence[str]
) -> Table:
    optional = {
        "repeat sd": any(m.repeat_sd is not None for _, m in rows),
        "coverage": any(m.coverage < 1 for _, m in rows),
    }

    def cells(m: Metrics) -> list[Cell]:
        shares = [m.strict_accuracy, m.relevance, m.relative_accuracy, m.yes_rate, m.pair_accuracy]
        shares += [
            value
            for value, shown in zip((m.repeat_sd, m.coverage), optional.values(), strict=True)
            if shown
        ]
        return [number(m.n), percent(m.accuracy), *interval(m.ci95), *map(percent, shares)]

    header = [first, *_METRICS, *(column for column, shown in optional.items() if shown)]
    return Table(name, title, header, [[label, *cells(m)] for label, m in rows], notes)


def task_table(score: Score) -> Table:
    rows = [*score.tasks.items(), ("overall", score.overall)]
    return _metrics_table(
        "tasks", score.name, "task", rows, [*paper_notes(score), *score.notes, *_usage_notes(score)]
    )


def template_table(score: Score) -> Table:
    return _metrics_table(
        "templates", f"{score.name}, by template", "template", list(score.templates.items()), ()
    )


def leaderboard(scores: Sequence[Score]) -> Table:
    ranked = sorted(scores, key=lambda score: -(score.overall.accuracy or 0))
    return _metrics_table(
        "leaderboard",
        "Leaderboard",
        "run",
        [(s.name, s.overall) for s in ranked],
        shared_notes(scores),
    )


def shared_notes(scores: Sequence[Score]) -> list[str]:
    """Each note once, with the runs that it is about unless that is all of them."""
    about: dict[str, list[str]] = {}
    for score in scores:
        for note in (*paper_notes(score), *score.notes):
            about.setdefault(note, []).append(score.name)
    notes = [
        note if len(names) == len(scores) else f"{note} ({', '.join(names)})"
        for note, names in about.items()
    ]
    if (
        len(
            {frozenset(item.id for item in score.outcomes.items) for score in scores}
            if scores[1:]
            else ()
        )
        > 1
    ):
        notes.insert(
            0,
            "Warning: these runs were not asked the same items, so their scores do not compare directly.",
        )
    return notes


def by_task(scores: Sequence[Score]) -> Table:
    codes = in_task_order(code for score in scores for code in score.tasks)
    rows: list[list[Cell]] = [
        [
            s.name,
            percent(s.overall.accuracy),
            *(percent(s.tasks[c].accuracy if c in s.tasks else None) for c in codes),
        ]
        for s in scores
    ]
    return Table(
        "by_task", "Accuracy by task", ["run", "overall", *codes], rows, shared_notes(scores)
    )


def paper_notes(score: Score) -> list[str]:
    if score.paper is None:
        return []
    deviations = "; ".join(score.paper.deviations) or "none"
    if not score.comparable:
        return [f"Warning: NOT comparable with the paper: {deviations}."]
    return [
        f"Comparable with the paper. Cite strict accuracy: {percent(score.overall.strict_accuracy)}. "
        f"Decoding: {score.paper.decoding}. Deviations: {deviations}."
    ]


def beside_the_paper(scores: Sequence[Score]) -> Table | None:
    ours = [score for score in scores if score.comparable]
    if not ours:
        return None
    rows: list[list[Cell]] = [
        [
            s.name,
            "this run",
            *map(percent, (s.overall.strict_accuracy, s.overall.relevance)),
            *(percent(s.tasks[code].strict_accuracy) for code in TASK_FOLDERS),
        ]
        for s in ours
    ]
    rows += [[name, "published", *map(percent, values)] for name, values in PUBLISHED.items()]
    rows.append(
        [
            "People, on 216 items",
            "published",
            percent(HUMAN_ACCURACY),
            *[percent(None)] * (1 + len(TASK_FOLDERS)),
        ]
    )
    notes = [
        "Published rows: Christop et al., EACL 2026.",
        *(f"{s.name}: {paper_notes(s)[0]}" for s in ours),
    ]
    return Table(
        "paper",
        "Strict accuracy beside the paper",
        ["system", "source", "all", "relevance", *TASK_FOLDERS],
        rows,
        notes,
    )


def _usage_notes(score: Score) -> list[str]:
    usage, parts = score.usage, []
    if usage and usage.input_tokens is not None:
        parts.append(f"Tokens: {usage.input_tokens:,} in, {usage.output_tokens or 0:,} out.")
    if usage and usage.cost is not None:
        parts.append(f"Cost: {usage.cost:.4f}.")
    if usage and usage.median_seconds is not None:
        parts.append(
            f"Latency: median {usage.median_seconds:.2f} s, 95th percentile {usage.p95_seconds:.2f} s."
        )
    return [" ".join(parts)] if parts else []


def failures(scores: Sequence[Score], examples: int = 3) -> Table | None:
    rows: list[list[Cell]] = [
        [
            score.name,
            kind.replace("_", " "),
            percent(share),
            " / ".join(f'"{e.reply}"' for e in shown[:examples]),
        ]
        for score in scores
        for kind, (share, shown) in score.failures.items()
    ]
    header = ["run", "kind", "share of replies", "examples"][: 4 if examples else 3]
    return (
        Table("failures", "Replies without an answer", header, [row[: len(header)] for row in rows])
        if rows
        else None
    )


def judges(scores: Sequence[Score]) -> Table | None:
    rows: list[list[Cell]] = [
        [
            s.name,
            name,
            number(j.judged),
            percent(j.coverage),
            *(
                percent(v if j.source == "judge" else None)
                for v in (j.accuracy, j.relevance, j.relative_accuracy)
            ),
            number(j.unreadable),
            _counts(j.kinds),
        ]
        for s in scores
        if s.judging
        for name, j in s.judging.judges.items()
    ]
    header = [
        "run",
        "judge",
        "judged",
        "coverage",
        "accuracy",
        "relevance",
        "relative",
        "unreadable",
        "kinds of failure",
    ]
    notes = [
        "Unreadable verdicts count as not correct. People review a stratified sample, which gives no accuracy."
    ]
    return Table("judges", "Judges", header, rows, notes) if rows else None


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in counts.items())


def agreement(scores: Sequence[Score]) -> Table | None:
    rows: list[list[Cell]] = [
        [
            score.name,
            pair.first,
            pair.second,
            number(pair.n),
            percent(pair.share),
            number(pair.kappa, ".2f"),
        ]
        for score in scores
        for part in (score.judging, score.listening)
        if part
        for pair in part.agreement
    ]
    return (
        Table(
            "agreement", "Agreement", ["run", "between", "and", "n", "share", "Cohen's kappa"], rows
        )
        if rows
        else None
    )


def listening(score: Score, clips: bool = True) -> list[Table]:
    if score.listening is None:
        return []
    parts = {
        "listener": ("listeners", score.listening.listeners),
        "template": (
            "templates that listeners miss most",
            score.listening.templates[:_WORST_SHOWN],
        ),
        "clip": (
            "clips that listeners miss most",
            score.listening.clips[:_WORST_SHOWN] if clips else [],
        ),
    }
    return [
        Table(
            f"listening_{first}s",
            f"{score.name}: {title}",
            [first, "answers", "wrong", "unclear", "missed"],
            [
                [t.name, number(t.answers), number(t.wrong), number(t.unclear), percent(t.missed)]
                for t in tallies
            ],
        )
        for first, (title, tallies) in parts.items()
        if tallies
    ]


def controls(scores: Sequence[Score]) -> Table | None:
    """The runs of each model that was also run under a control."""
    named = [
        (score, score.run.name, score.run.settings.identity.get("control"))
        for score in scores
        if score.run
    ]
    tested = {model for _, model, control in named if control}
    rows: list[list[Cell]] = [
        [
            model,
            control or "none",
            number(s.overall.n),
            percent(s.overall.accuracy),
            *interval(s.overall.ci95),
        ]
        for s, model, control in named
        if model in tested
    ]
    return (
        Table("controls", "Controls", ["model", "control", *_METRICS[:4]], rows) if rows else None
    )


def subsets(scores: Sequence[Score]) -> Table | None:
    rows: list[list[Cell]] = [
        [score.name, number(s.items), number(s.draws), *map(percent, (s.mean, s.sd, s.low, s.high))]
        for score in scores
        if (s := subset_study(score))
    ]
    header = ["run", "items", "subsets", "mean", "sd", "2.5%", "97.5%"]
    return (
        Table("subsets", "Accuracy over random subsets of 24 items a task", header, rows)
        if rows
        else None
    )
