"""What was run and what was found, in words."""

from eartest.datasets.generated.editions import dataset_title
from eartest.notes import Note, incomplete
from eartest.runs.opening import Predictions
from eartest.scoring.caveats import why_it_stopped
from eartest.scoring.diagnosis import CANNOT_TELL, NO_FAILURE, Diagnosis
from eartest.scoring.score import Score
from eartest.scoring.weak_spots import WeakSpot
from eartest.stats.intervals import Interval

_GUESSING = 0.5


def what_was_run(score: Score) -> str:
    return f"{_how_it_was_asked(score)} Signature: {score.signature}"


def _how_it_was_asked(score: Score) -> str:
    run = score.run
    if run is None:
        return f"{score.overall.n:,} items."
    manifest, condition = run.manifest, run.spec.condition
    dataset = dataset_title(run.manifest.dataset.fingerprint)
    where = f"{score.overall.n:,} items of {'' if score.edition else 'the dataset '}{dataset}"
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


def against_guessing(score: Score) -> Note:
    overall = score.overall
    if overall.accuracy is None:
        return incomplete(f"{score.name} has no replies yet.")
    if not score.complete:
        return incomplete(
            f"{score.name} is not ranked. It scores {overall.accuracy:.1%} on the "
            f"{overall.coverage:.1%} of the wanted replies that it has."
        )
    figure = f"{score.name} scores {overall.accuracy:.1%}{_within(overall.ci95)}"
    # Where one label is the more common, always giving it beats a coin.
    yes_share = float(score.outcomes.labels.mean())
    guessing = max(yes_share, 1 - yes_share)
    low, high = overall.ci95 or (0, 1)
    if low > guessing:
        verdict = "beats guessing"
    elif high < _GUESSING:
        verdict = "is worse than guessing"
    else:
        verdict = "cannot be told from guessing"
    parts = [f"{figure}, which {verdict} ({guessing:.0%})."]
    if score.conclusion:
        parts.append(why_it_stopped(score.conclusion, overall.n))
    if overall.ci95_general:
        parts.append(f"On other sounds and voices, expect {_span(overall.ci95_general)}.")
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


def weak_spot(spot: WeakSpot) -> str:
    return (
        f"{spot.facet} {spot.title}: {spot.accuracy:.0%} on {spot.n:,} items, "
        f"against {spot.like_items:.0%} on like items"
    )


def weak_spots(score: Score) -> str | None:
    """None where there was nothing to search."""
    if score.weak_spots:
        return f"Weak spots: {'; '.join(map(weak_spot, score.weak_spots))}."
    if score.outcomes.facets and score.overall.accuracy is not None:
        return f"No weak spot shows in these {score.overall.n:,} items."
    return None


def diagnosis(model: str, found: Diagnosis) -> str:
    overall = found.overall
    caution = "" if found.complete else " Replies are missing, so this may change."
    if overall.void_because:
        return f"There is no diagnosis of {model}, because {overall.void_because}"
    if overall.verdict in (NO_FAILURE, CANNOT_TELL):
        return f"The diagnosis of {model}: {overall.verdict}.{caution}"
    causes = (f"{c}, which costs {100 * overall.losses[c].size:.0f} points" for c in overall.causes)
    return f"The diagnosis of {model}: it {', and it '.join(causes)}.{caution}"
