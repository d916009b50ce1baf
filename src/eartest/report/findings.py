"""Tables for an audit, a comparison, a diagnosis and the dry run of a suite."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from eartest.datasets.generated.editions import dataset_title
from eartest.display.tables import Cell, Table, in_points, interval, number, percent
from eartest.notes import warning
from eartest.ordering import grouped
from eartest.runs.estimate import Estimate
from eartest.scoring.compare import Comparison, Contrast
from eartest.scoring.composition import Composition
from eartest.scoring.diagnosis import (
    COMBINING,
    HEARING,
    KNOWING,
    REASONING,
    SPEECH,
    Diagnosis,
    Finding,
)
from eartest.scoring.naming import CONTROL_MEANINGS
from eartest.scoring.ranking import Ranking
from eartest.scoring.readings import Span
from eartest.scoring.tables import ACCURACY_COLUMNS
from eartest.scoring.usage import Usage
from eartest.stats.intervals import Interval

if TYPE_CHECKING:  # It imports scikit-learn, which only an audit should wait for.
    from eartest.datasets.audit.summary import Against, Audit, Properties

_VIEW_TITLES = {
    "question": "question alone",
    "words": "words alone",
    "all_but_words": "all but words",
    "length_loudness": "length, loudness",
    "timing": "timing",
    "level": "level",
    "noise_floor": "noise floor",
    "copies": "sample copies",
    "waveform": "those four",
    "recipe": "recipe lookup",
}
_HOW_TO_READ_GUESSES = (
    "Each percentage is the accuracy of a simple classifier that sees only that part of an item. "
    "Guessing gives 50%. Above chance is no defect: the sound is meant to decide most answers, "
    "and a classifier can learn a few clips by heart."
)
_CONTRAST_COLUMNS = ["n", "first", "second", "difference", "95% low", "95% high", "p"]
_CONTRAST_COLUMNS += ["detectable", "general low", "general high", ""]
_LOSS_TITLES = {
    SPEECH: "spoken question",
    HEARING: "hearing",
    KNOWING: "knowing",
    COMBINING: "combining",
    REASONING: "reasoning",
}
_NAMED_PER_KIND = 25
_ESTIMATE_FORMS = (",", ",", ",", ".2f", ".4g")


def audit_tables(audit: "Audit") -> list[Table]:
    tasks = {**audit.tasks, "overall": audit.overall}
    header = ["task", "items", "templates", "speakers", "utterances", "sounds", "hours"]
    rows: list[list[Cell]] = []
    for name, row in tasks.items():
        counts = (row.items, row.templates, row.speakers, row.utterances, row.sounds)
        rows.append([name, *map(number, counts), number(row.hours, ".2f")])
    return [
        Table("properties", f"Dataset {dataset_title(audit.fingerprint)}", header, rows),
        _guesses("template", audit.templates),
        _guesses("task", tasks, notes=[_HOW_TO_READ_GUESSES]),
        *(_against(audit.against) if audit.against else ()),
        _defects(audit),
    ]


def _guesses(
    first_column: str, properties: Mapping[str, "Properties"], notes: Sequence[str] = ()
) -> Table:
    rows: list[list[Cell]] = [
        [
            name,
            *map(number, (row.yes, row.no, row.unbalanced_questions)),
            *_guess_cells(row.guesses),
            "; ".join(_VIEW_TITLES[view] for view in row.above_chance),
        ]
        for name, row in properties.items()
    ]
    header = [
        first_column,
        "yes",
        "no",
        "unbalanced questions",
        *_VIEW_TITLES.values(),
        "above chance",
    ]
    title = f"Balance, and held-out accuracy from a partial view, by {first_column}"
    return Table(f"{first_column}_guesses", title, header, rows, notes)


def _guess_cells(accuracies: Mapping[str, float | None]) -> list[Cell]:
    return [percent(accuracies[view]) for view in _VIEW_TITLES]


def _against(against: "Against") -> list[Table]:
    other = dataset_title(against.fingerprint)
    shared: list[list[Cell]] = []
    for kind, counts in against.shared.items():
        figures = (counts.shared, counts.total) if counts else (None, None)
        shared.append([kind.replace("_", " "), *map(number, figures)])
    left_out = "The spoken questions are left out. n/a: one of the two sets does not say."
    tasks = {**against.tasks, "overall": against.overall}
    return [
        Table("shared", f"Shared with {other}", ["what", "shared", "of"], shared, [left_out]),
        Table(
            "transfer",
            f"Accuracy from a partial view, of guessers trained on {other}",
            ["task", *_VIEW_TITLES.values()],
            [[name, *_guess_cells(accuracies)] for name, accuracies in tasks.items()],
            [
                "Only templates that both sets have are counted.",
                "The recipe lookup also sees the change that was made to a recording, so it can "
                "score high on atd although no clip is shared.",
            ],
        ),
    ]


def _what_is_shared(against: "Against") -> str:
    known = {kind.replace("_", " "): counts for kind, counts in against.shared.items() if counts}
    if in_both := [kind for kind, counts in known.items() if counts.shared]:
        return f"The two sets share some {', '.join(in_both)}."
    if len(known) < len(against.shared):
        return "The two sets share nothing that could be compared."
    return "The two sets share nothing."


def _defects(audit: "Audit") -> Table:
    by_kind = grouped(audit.defects, lambda defect: defect.kind)
    named: list[list[Cell]] = [
        [defect.item, defect.kind, defect.detail]
        for of_kind in by_kind.values()
        for defect in of_kind[:_NAMED_PER_KIND]
    ]
    counts = ", ".join(f"{kind}: {len(of_kind):,}" for kind, of_kind in by_kind.items())
    notes = [*audit.notices, f"Defects found ({counts})." if counts else "No defects found."]
    if len(named) < len(audit.defects):
        notes.append("--json lists them all.")
    if audit.against:
        notes.append(_what_is_shared(audit.against))
    return Table("defects", "Defects", ["item", "kind", "detail"], named, notes)


def comparison_tables(comparison: Comparison) -> list[Table]:
    first, second = comparison.names
    contrasts = {**comparison.tasks, "overall": comparison.overall}
    detectable = (
        "Detectable: the smallest true difference that this many items would find four times in "
        "five."
    )
    differences = Table(
        "comparison",
        f"First: {first}. Second: {second}",
        ["task", *_CONTRAST_COLUMNS],
        [[name, *_contrast_cells(contrast)] for name, contrast in contrasts.items()],
        [*comparison.notes, detectable],
    )
    usages = zip(comparison.names, comparison.usage, strict=True)
    costs = Table(
        "usage",
        "Cost and latency",
        ["run", "tokens in", "tokens out", "cost", "median s", "95th percentile s"],
        [[name, *_usage_cells(usage)] for name, usage in usages],
    )
    return [differences, costs]


def ranking_tables(ranking: Ranking, *, pairs: bool) -> list[Table]:
    """The tests against a baseline are always shown."""
    header = ["run", *ACCURACY_COLUMNS, "group", ""]
    places: list[list[Cell]] = [
        [
            run.name,
            number(run.n),
            percent(run.accuracy),
            *interval(run.ci95),
            run.groups,
            "" if run.complete else "incomplete",
        ]
        for run in ranking.runs
    ]
    letters = "Runs that share a letter cannot be told apart. --pairs shows the test of each two."
    notes = ranking.notes if ranking.baseline else [letters, *ranking.notes]
    tests = Table(
        "pairs",
        f"Each run against {ranking.baseline}" if ranking.baseline else "Each two runs",
        ["between", "and", *_CONTRAST_COLUMNS],
        [[pair.first, pair.second, *_contrast_cells(pair.contrast)] for pair in ranking.pairs],
    )
    order = Table("ranking", "The runs, best first", header, places, notes)
    return [order, tests] if pairs or ranking.baseline else [order]


def estimates_table(estimates: Mapping[str, Mapping[str, Estimate | str]]) -> Table:
    runs = [(model, *each) for model, own in estimates.items() for each in own.items()]
    able = [(model, name, each) for model, name, each in runs if isinstance(each, Estimate)]
    figures = [(e.reused, e.replies, e.fewest_requests, e.audio_hours, e.cost) for *_, e in able]
    rows: list[list[Cell]] = [
        [model, name, *map(number, own, _ESTIMATE_FORMS)]
        for (model, name, _), own in zip(able, figures, strict=True)
    ]
    if able:
        known = (
            [each for each in column if each is not None] for column in zip(*figures, strict=True)
        )
        rows.append(
            ["all", "", *map(number, (sum(k) if k else None for k in known), _ESTIMATE_FORMS)]
        )
    unable = grouped((run for run in runs if isinstance(run[2], str)), lambda run: run[::2])
    notes = [
        warning(f"{model} cannot run under {', '.join(name for _, name, _ in own)}. {reason}")
        for (model, reason), own in unable.items()
    ]
    assumptions = grouped(((m, text) for m, _, e in able for text in e.assumptions), lambda a: a[1])
    said = [f"{', '.join(dict(models))}: {text}" for text, models in assumptions.items()]
    header = ["model", "condition", "stored", "to ask", "requests", "hours of audio", "cost"]
    return Table("estimates", "What the suite would ask", header, rows, [*notes, *said])


def _contrast_cells(contrast: Contrast) -> list[Cell]:
    return [
        number(contrast.n),
        percent(contrast.first),
        percent(contrast.second),
        percent(contrast.difference, "+"),
        *interval(contrast.ci95, "+"),
        number(contrast.p_adjusted, ".3f"),
        percent(contrast.detectable),
        *interval(contrast.ci95_general, "+"),
        _verdict(contrast),
    ]


def _verdict(contrast: Contrast) -> str:
    if contrast.significant and contrast.p_general is not None:
        return "differs in general" if contrast.significant_in_general else "differs on this set"
    return "differs" if contrast.significant else ""


def _usage_cells(usage: Usage) -> list[Cell]:
    return [
        number(usage.input_tokens),
        number(usage.output_tokens),
        number(usage.cost, ".4f"),
        number(usage.median_seconds, ".2f"),
        number(usage.p95_seconds, ".2f"),
    ]


def diagnosis_tables(diagnosis: Diagnosis) -> list[Table]:
    findings = {**diagnosis.tasks, "overall": diagnosis.overall}
    accuracies = Table(
        "conditions",
        "Accuracy in % under each control [95% interval]",
        ["task", *diagnosis.overall.conditions],
        [[name, *map(_span_cell, each.spans.values())] for name, each in findings.items()],
        [f"{name}: {CONTROL_MEANINGS[name]}" for name in diagnosis.overall.conditions],
    )
    causes = [c for c in _LOSS_TITLES if any(c in finding.losses for finding in findings.values())]
    losses = Table(
        "diagnosis",
        "Points lost at each step [95% interval]",
        ["task", *map(_LOSS_TITLES.__getitem__, causes), "verdict"],
        [[name, *_loss_cells(each, causes), each.verdict] for name, each in findings.items()],
        diagnosis.notes,
    )
    composed = {name: each.composition for name, each in findings.items() if each.composition}
    composition = Table(
        "composition",
        "Accuracy in % on the parts and on the whole [95% interval]",
        ["task", "heard parts", "known parts", "whole", "whole given parts", "n"],
        [[name, *_composition_cells(each)] for name, each in composed.items()],
        ["whole given parts: on the n items whose every part was right, some of them by luck."],
    )
    return [accuracies, composition, losses] if composed else [accuracies, losses]


def _composition_cells(composition: Composition) -> list[Cell]:
    spans = (composition.spans[name] for name in ("hear", "know", "whole", "whole_given_parts"))
    return [*map(_span_cell, spans), number(composition.n)]


def _span_cell(span: Span | None) -> Cell:
    return _points(span.least, span.most, span.ci95) if span else number(None)


def _loss_cells(finding: Finding, causes: Sequence[str]) -> list[Cell]:
    losses = (finding.losses.get(cause) for cause in causes)
    return [
        _points(each.size, each.at_most, each.ci95) if each else number(None) for each in losses
    ]


def _points(least: float, most: float, bounds: Interval | None) -> Cell:
    figure = in_points(least, most)
    return f"{figure} [{100 * bounds[0]:z.0f}, {100 * bounds[1]:z.0f}]" if bounds else figure
