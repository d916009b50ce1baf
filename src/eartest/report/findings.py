"""Tables for an audit, a comparison and a diagnosis."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from eartest.ordering import grouped
from eartest.report.tables import Cell, Table, interval, number, percent
from eartest.scoring.compare import Comparison
from eartest.scoring.diagnosis import HEARING, REASONING, SPEECH, Diagnosis, Loss

if TYPE_CHECKING:  # It imports scikit-learn, which only an audit should wait for.
    from eartest.datasets.audit.summary import Audit, Properties

_VIEWS = ("question alone", "words alone", "all but words", "length, loudness")
_NAMED_PER_KIND = 25


def audit_tables(audit: "Audit") -> list[Table]:
    rows = {**audit.tasks, "overall": audit.overall}
    header = ["task", "items", "templates", "speakers", "utterances", "sounds", "hours"]
    properties: list[list[Cell]] = [
        [
            name,
            *map(number, (p.items, p.templates, p.speakers, p.utterances, p.sounds)),
            number(p.hours, ".2f"),
        ]
        for name, p in rows.items()
    ]
    by_kind = grouped(audit.defects, lambda defect: defect.kind)
    named: list[list[Cell]] = [
        list(defect) for defects in by_kind.values() for defect in defects[:_NAMED_PER_KIND]
    ]
    counts = [f"{kind}: {len(defects):,}" for kind, defects in by_kind.items()]
    summary = f"Defects found ({', '.join(counts)})." if counts else "No defects found."
    cut = ["--json lists them all."] if len(named) < len(audit.defects) else []
    return [
        Table("properties", f"Dataset {audit.fingerprint}", header, properties),
        _guesses("template", audit.templates),
        _guesses("task", rows),
        Table(
            "defects", "Defects", ["item", "kind", "detail"], named, [*audit.notices, summary, *cut]
        ),
    ]


def _guesses(first: str, rows: Mapping[str, "Properties"]) -> Table:
    cells: list[list[Cell]] = [
        [
            name,
            *map(number, (p.yes, p.no, p.unbalanced_questions)),
            *map(percent, p.guesses.values()),
            ", ".join(p.above_chance),
        ]
        for name, p in rows.items()
    ]
    header = [first, "yes", "no", "unbalanced questions", *_VIEWS, "above chance"]
    return Table(
        f"{first}_guesses",
        f"Balance, and held-out accuracy from a partial view, by {first}",
        header,
        cells,
    )


def comparison_tables(comparison: Comparison) -> list[Table]:
    rows: list[list[Cell]] = [
        [
            name,
            number(c.n),
            percent(c.first),
            percent(c.second),
            percent(c.difference, "+"),
            *interval(c.ci95, "+"),
            number(c.p_adjusted, ".3f"),
            percent(c.detectable),
            "differs" if c.significant else "",
        ]
        for name, c in {**comparison.tasks, "overall": comparison.overall}.items()
    ]
    header = [
        "task",
        "n",
        "first",
        "second",
        "difference",
        "95% low",
        "95% high",
        "p",
        "detectable",
        "",
    ]
    usage: list[list[Cell]] = [
        [
            name,
            number(u.input_tokens),
            number(u.output_tokens),
            number(u.cost, ".4f"),
            number(u.median_seconds, ".2f"),
            number(u.p95_seconds, ".2f"),
        ]
        for name, u in zip(comparison.names, comparison.usage, strict=True)
    ]
    detectable = "Detectable: the smallest true difference that this many items would find four times in five."
    return [
        Table(
            "comparison",
            "First: {}. Second: {}".format(*comparison.names),
            header,
            rows,
            [*comparison.notes, detectable],
        ),
        Table(
            "usage",
            "Cost and latency",
            ["run", "tokens in", "tokens out", "cost", "median s", "95th percentile s"],
            usage,
        ),
    ]


def diagnosis_tables(diagnosis: Diagnosis) -> list[Table]:
    findings = {**diagnosis.tasks, "overall": diagnosis.overall}
    accuracy: list[list[Cell]] = [
        [
            name,
            *(
                _ranged(Loss(m.accuracy, m.ci95) if m.accuracy is not None else None)
                for m in f.conditions.values()
            ),
        ]
        for name, f in findings.items()
    ]
    losses: list[list[Cell]] = [
        [name, *(_ranged(f.losses.get(cause)) for cause in (SPEECH, HEARING, REASONING)), f.verdict]
        for name, f in findings.items()
    ]
    header = ["task", "spoken question", "hearing", "reasoning", "verdict"]
    return [
        Table(
            "conditions",
            "Accuracy in % under each control [95% interval]",
            ["task", *diagnosis.overall.conditions],
            accuracy,
        ),
        Table(
            "diagnosis", "Points lost at each step [95% interval]", header, losses, diagnosis.notes
        ),
    ]


def _ranged(loss: Loss | None) -> Cell:
    if loss is None:
        return number(None)
    return f"{loss.size * 100:.0f}" + (
        " [{:.0f}, {:.0f}]".format(*(100 * bound for bound in loss.ci95)) if loss.ci95 else ""
    )
