"""Names that tell the runs of a report apart, and which of them may be ranked."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from eartest.dials import DIALS
from eartest.scoring.curves import settings_of
from eartest.scoring.score import Score


def distinctly_named(scores: Sequence[Score]) -> list[Score]:
    names = [full_name(score) for score in scores]
    uses = Counter(names)
    renamed = []
    for number, (score, name) in enumerate(zip(scores, names, strict=True), 1):
        if uses[name] > 1:
            name = f"{name} #{number} ({score.run and score.run.folder.name})"
        renamed.append(replace(score, name=name))
    return renamed


def full_name(score: Score) -> str:
    """The model's name, with whatever was unusual in how it was asked."""
    if score.run is None:
        return score.name
    condition = score.run.spec.condition
    mode = None if condition.mode == "yesno" else condition.mode
    parts = [part for part in (mode, condition.shot) if part] + _alterations(score)
    return f"{score.run.name} ({', '.join(parts)})" if parts else score.run.name


def _alterations(score: Score) -> list[str]:
    """Its control and its dials."""
    if score.run is None:
        return []
    control = score.run.spec.condition.control
    dials = [
        f"{'noisy' if name == 'snr' else name} {DIALS[name].shown(value)}"
        for name, value in settings_of(score.run).items()
    ]
    return dials if control in (None, "noisy") else [control, *dials]


def standing(score: Score) -> str:
    """Why a score is not ranked. Empty if it is."""
    if not score.complete:
        return f"incomplete: {score.overall.coverage:.1%} of replies"
    return "control" if _alterations(score) else ""


def best_first(scores: Iterable[Score]) -> list[Score]:
    """Complete runs on the plain items, then controls in the order given, then incomplete runs."""

    def place(score: Score) -> tuple[int, float]:
        if not score.complete:
            return 2, -score.overall.coverage
        return (1, 0) if standing(score) else (0, -(score.overall.accuracy or 0))

    return sorted(scores, key=place)
