"""What was run and what was found, in words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import urlencode

from eartest.dials import DIALS
from eartest.display.tables import counted, in_points
from eartest.notes import Note, incomplete
from eartest.report.browser import ALL_RIGHT, HEARD_WRONG, KNOWN_WRONG, OUTCOMES
from eartest.report.standings import Standings
from eartest.runs.opening import Predictions
from eartest.scoring.caveats import why_it_stopped
from eartest.scoring.curves import Curve, clear_points, curve_sentence
from eartest.scoring.diagnosis import (
    COMBINING,
    HEARING,
    KNOWING,
    PLAIN,
    REASONING,
    SPEECH,
    Diagnosis,
    Finding,
)
from eartest.scoring.metrics import Metrics
from eartest.scoring.naming import dataset_name
from eartest.scoring.outcomes import NO_ANSWER, WRONG
from eartest.scoring.score import Score
from eartest.scoring.suite import Suite, failure_notes
from eartest.scoring.weak_spots import WeakSpot
from eartest.stats.intervals import Interval

# Where the errors that show each cause are found: by their parts, or else under a condition.
_PARTS_OF_CAUSE = {HEARING: HEARD_WRONG, KNOWING: KNOWN_WRONG, COMBINING: ALL_RIGHT}
_SHOWN_UNDER = {SPEECH: PLAIN, HEARING: "text-question", REASONING: "described"}


class Link(NamedTuple):
    title: str
    address: str


class Statement(NamedTuple):
    """A finding in words, with links to the items behind it."""

    text: str
    links: list[Link]


def what_was_run(score: Score) -> str:
    return f"{_how_it_was_asked(score)} Signature: {score.signature}"


def _how_it_was_asked(score: Score) -> str:
    run = score.run
    if run is None:
        return f"{counted(score.overall.n, 'item')}."
    manifest, condition = run.manifest, run.spec.condition
    where = f"{counted(score.overall.n, 'item')} of {dataset_name(manifest.dataset)}"
    when = f"begun on {manifest.begun}" if manifest.begun else "on a day that was not recorded"
    if manifest.listeners is not None:
        return f"{where}, in a listening test that {len(manifest.listeners):,} joined."
    if isinstance(run, Predictions):
        return f"{where}, from a predictions file, which does not say how they were asked."
    repeats = "one reply" if run.repeats == 1 else f"{run.repeats} replies"
    control = f"the control {condition.control}" if condition.control else "no control"
    system = f" The system prompt was “{condition.system}”" if condition.system else ""
    return (
        f"{where}, with {repeats} each, {when}. The mode was {condition.mode}, with {control}. "
        f"The prompt was “{condition.text}”{system}"
    )


def _against_guessing(score: Score) -> Note:
    overall, span = score.overall, score.span()
    if overall.accuracy is None or span is None:
        return incomplete(f"{score.name} has no replies yet.")
    if not score.complete:
        return incomplete(
            f"{score.name} is not ranked. It scores {overall.accuracy:.1%} on the "
            f"{overall.coverage:.1%} of the wanted replies that it has."
        )
    if span.is_above(span.guessing):
        verdict = "beats guessing"
    elif span.is_below(span.guessing):
        verdict = "is worse than guessing"
    else:
        verdict = "cannot be told from guessing"
    figure = f"{span}{_within(span.ci95)}, which {verdict} ({span.guessing:.0%})."
    if score.reading.is_as_scored:
        parts = [f"{score.name} scores {figure}"]
    else:
        given = ["the judges' rulings"] if score.reading.is_judged else []
        if span.unread:
            given.append(f"the {span.unread:.1%} of replies with no clear answer")
        parts = [
            f"{score.name} scores {overall.accuracy:.1%}.",
            f"Allowing for {' and '.join(given)}, its accuracy is {figure}",
        ]
    if round(span.guessing, 2) > 0.5:
        common = "yes" if score.outcomes.labels.mean() > 0.5 else "no"
        parts.append(f'The best guess on these items is always to say "{common}".')
    if score.conclusion:
        parts.append(why_it_stopped(score.conclusion, overall.n))
    if span.ci95_general:
        parts.append(f"On other sounds and voices, expect {_span(span.ci95_general)}.")
    if overall.auc is not None:
        parts.append(
            f"Its probabilities have an AUC of {overall.auc:.1%}{_within(overall.auc_ci95)}."
        )
    return Note(" ".join(parts))


def _span(interval: Interval) -> str:
    low, high = interval
    return f"{low:.1%} to {high:.1%}"


def _within(interval: Interval | None) -> str:
    return f" (95% interval {_span(interval)})" if interval else ""


def about_run(score: Score, *, items: bool) -> Iterator[Statement]:
    """Without `items`, nothing is said of weak spots."""
    text = _against_guessing(score)
    searched = items and score.complete and score.outcomes.facets
    if searched and not score.weak_spots:
        text = Note(f"{text} No weak spot shows in these {counted(score.overall.n, 'item')}.")
    yield Statement(text, list(_links_to_errors(score)))
    for spot in score.weak_spots if score.complete else ():
        filters = {"run": score.name, "spots": f"{spot.facet} {spot.title}"}
        yield Statement(_weak_spot(score, spot), [_link("These items", filters)])


def _weak_spot(score: Score, spot: WeakSpot) -> str:
    total = sum(map(spot.covers, score.outcomes.items))
    some = "" if total == spot.n else f"the {spot.n:,} that have like items, out of "
    at_most, at_least = ("at most ", "at least ") if score.reading.unread.any() else ("", "")
    return (
        f"A weak spot of {score.name} is {spot.facet} {spot.title}: {at_most}{spot.accuracy:.0%} "
        f"on {some}its {total:,} items, against {at_least}{spot.like_items:.0%} on like items."
    )


def about_suite(suite: Suite) -> Iterator[Statement]:
    yield Statement(suite.finding, [_link("The replies side by side", {})])
    yield from (Statement(note, []) for note in failure_notes(suite))


def about_leader(standings: Standings) -> Iterator[Statement]:
    ranked = list(standings.compared.values())
    if not ranked:
        return
    best, rivals = standings.leader()
    where = standings.shared_items or "this set"
    runs = [score.run for score in ranked if score.run]
    models = min(len({run.name for run in runs}), len({run.manifest.model.name for run in runs}))
    if rivals:
        highest = f"scores highest on {where}" if standings.shared_items else "scores highest"
        text = f"{best.name} {highest}, but cannot be told apart from {', '.join(rivals)}."
    elif models == 1:
        text = f"Of these runs of one model, {best.name} clearly scores highest on {where}."
    else:
        text = f"{best.name} is clearly the best on {where}."
    if any(score.reading.is_judged for score in ranked):
        text += " That uses the judges' rulings."
    if any(score.reading.unread.any() for score in ranked):
        text += " That allows for the replies with no clear answer."
    yield Statement(text, [_link("Their replies side by side", {})])


def about_diagnosis(model: str, found: Diagnosis, scores: Sequence[Score]) -> Statement:
    overall = found.overall
    links = [
        link for cause in overall.causes or [""] for link in _links_for(cause, overall, scores)
    ]
    if overall.void_because:
        return Statement(f"There is no diagnosis of {model}, because {overall.void_because}", links)
    losses = {cause: overall.losses[cause] for cause in overall.causes}
    verdict = ", and ".join(
        f"it {cause}, which costs {in_points(loss.size, loss.at_most)} points"
        for cause, loss in losses.items()
    )
    text = f"The diagnosis of {model}: {verdict or overall.verdict}."
    if (gap := found.composition) and gap.whole_given_parts is not None:
        text += (
            f" It gets {gap.parts:.1%} of the parts right, and {gap.whole_given_parts:.1%} of the "
            f"{gap.n:,} items whose every part it gets right."
        )
    if unread := max(span.unread if span else 0 for span in overall.spans.values()):
        text += f" Up to {unread:.1%} of a run's replies give no clear answer."
    if not found.complete:
        text += " Replies are missing, so this may change."
    return Statement(text, links)


def _links_for(cause: str, finding: Finding, scores: Sequence[Score]) -> Iterator[Link]:
    """To the errors that show a cause."""
    is_by_parts = COMBINING in finding.losses and cause in _PARTS_OF_CAUSE
    condition = PLAIN if is_by_parts else _SHOWN_UNDER.get(cause, PLAIN)
    for score in _measured_as(finding.conditions[condition], scores):
        if is_by_parts:
            parts = _PARTS_OF_CAUSE[cause]
            filters = {"run": score.name, "outcome": OUTCOMES[WRONG], "parts": parts}
            yield _link(f"Wrong answers with {parts}", filters)
        else:
            yield from _links_to_errors(score, f" under {condition}")


def about_curve(curve: Curve, scores: Sequence[Score]) -> Statement:
    point = clear_points(curve).first_below or curve.points[-1]
    where = f" at {DIALS[curve.dial].shown(point.setting)}"
    links = [
        link
        for score in _measured_as(point.metrics, scores)
        for link in _links_to_errors(score, where)
    ]
    return Statement(curve_sentence(curve), links)


def _measured_as(metrics: Metrics, scores: Sequence[Score]) -> Iterator[Score]:
    return (score for score in scores if score.overall is metrics)


def _links_to_errors(score: Score, where: str = "") -> Iterator[Link]:
    titles = {WRONG: "Wrong answers", NO_ANSWER: "Unread replies"}
    present = [outcome for outcome in titles if (score.outcomes.grid == outcome).any()]
    for outcome in present:
        yield _link(titles[outcome] + where, {"run": score.name, "outcome": OUTCOMES[outcome]})
    if not present and score.overall.coverage:
        yield _link(f"Replies{where}", {"run": score.name})


def _link(title: str, filters: Mapping[str, str]) -> Link:
    return Link(title, "#" + urlencode({"show": "items", **filters}))
