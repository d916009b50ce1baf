"""What a reader of a score should know before citing it."""

from collections.abc import Iterator

import numpy as np

from eartest.datasets.base import Origin
from eartest.datasets.generated.editions import DEFAULT_EDITION, Edition
from eartest.datasets.imported.dataset import were_generated
from eartest.models.speech import WRITTEN_DETAIL
from eartest.notes import Note, incomplete, warning
from eartest.reader import read_answer
from eartest.runs.log import LoggedReply
from eartest.runs.manifest import Conclusion
from eartest.runs.run import Run
from eartest.runs.symptoms import AudioCheck, no_probabilities, wordless_warnings
from eartest.scoring.metrics import Metrics
from eartest.scoring.outcomes import MISSING, NO_ANSWER, RIGHT, WRONG, Outcomes
from eartest.scoring.paper import Standing
from eartest.scoring.readings import Reading
from eartest.stats.discrimination import leaning

_LEAST_LEAN = 0.03
_ENOUGH_ANSWERS = 18
_MOST_MISHEARD = 0.02
ABOUT_INTERVALS = (
    "95% intervals treat twins and repeats as one observation, and hold for this set's sounds and "
    "voices only."
)
ON_TRAIN_SPLIT = warning(
    "These items are from a train split. A model that was trained on that split has met their "
    "clips, so do not report this as its test score."
)


def caveats(
    outcomes: Outcomes,
    overall: Metrics,
    origin: Origin,
    edition: Edition | None,
) -> Iterator[Note]:
    if overall.coverage < 1:
        yield _what_is_missing(outcomes, overall)
    if outcomes.audio_cut:
        yield Note(
            f"{outcomes.audio_cut:,} replies heard only the start of their audio, "
            "which is longer than the model keeps."
        )
    unusual = [
        f"{count:,} {status.replace('_', ' ')}"
        for status, count in outcomes.statuses.items()
        if status != "ok"
    ]
    if unusual:
        yield Note(f"Replies that did not end normally: {', '.join(unusual)}.")
    if not outcomes.people:
        yield from wordless_warnings(
            replies=outcomes.statuses.total(),
            cut_off=outcomes.statuses["cut_off"],
            empty=outcomes.statuses["empty"],
            unanswered=int((outcomes.grid == NO_ANSWER).sum()),
        ).values()
    yield from _one_sided(outcomes, overall)
    general = (
        " The general interval is for other sounds and voices." if overall.ci95_general else ""
    )
    yield Note(ABOUT_INTERVALS + general)
    # Format 1 stored any set that has pairs as generated.
    if origin == "generated" and were_generated(outcomes.items):
        unheard = "" if outcomes.people else ", and listeners have not yet checked its items"
        what = f"{edition.name}, a generated set" if edition else "a generated set"
        yield Note(f"This is {what}: scores are not comparable with the paper's{unheard}.")
    if edition and edition != DEFAULT_EDITION:
        yield Note(
            f"New runs use {DEFAULT_EDITION.name}, which has fewer shortcuts. "
            "Scores on two editions do not compare."
        )


def run_warnings(run: Run) -> Iterator[Note]:
    """What only the run's folder shows, and not its outcomes."""
    if run.manifest.dataset.edited:
        yield warning("The dataset was edited after it was generated. `eartest audit` checks it.")
    if run.manifest.model.reply_transcriber:
        yield _transcribed(run)
    if run.manifest.dataset.is_train:
        yield ON_TRAIN_SPLIT
    audio = AudioCheck(run)
    for entry in run.log():
        if isinstance(entry, LoggedReply):
            audio.observe(entry)
        if audio.is_cleared:
            return
    if note := audio.warning():
        yield note


def _transcribed(run: Run) -> Note:
    """Where the model also wrote what it spoke, that shows how well it was heard."""
    compared = differing = 0
    for _, _, reply in run.counted_replies():
        if written := (reply.details or {}).get(WRITTEN_DETAIL):
            compared += 1
            differing += read_answer(written) != reply.answer
    text = (
        f"The replies were spoken, and transcribed by {run.manifest.model.reply_transcriber}, "
        "whose mistakes count against the model."
    )
    if compared:
        text += (
            f" Of {compared:,} that came with the model's own text, "
            f"{differing:,} read differently there."
        )
    return warning(text) if differing > _MOST_MISHEARD * compared else Note(text)


def protocol_warnings(paper: Standing | None) -> list[Note]:
    """For a run that asked for the paper's protocol, and departs from it."""
    if paper is None or paper.comparable:
        return []
    return [warning(f"NOT comparable with the paper: {'; '.join(paper.deviations)}.")]


def paper_notes(paper: Standing | None, overall: Metrics) -> list[Note]:
    """The same, or else what to cite."""
    if paper is None or not paper.comparable:
        return protocol_warnings(paper)
    return [
        Note(
            f"Comparable with the paper. Cite strict accuracy: {overall.strict_accuracy:.1%}. "
            f"Decoding: {paper.decoding}. Deviations: {'; '.join(paper.deviations) or 'none'}."
        )
    ]


def words_only_caveat(run: Run, outcomes: Outcomes) -> Note | None:
    """For a system that only reads a transcript, on twins that it cannot tell apart."""
    control = run.spec.condition.control
    words_only = control == "transcript" or (
        run.manifest.model.hears_only_words and control != "described"
    )
    if not words_only:
        return None
    pairs = ((outcomes.items[one], outcomes.items[other]) for one, other in outcomes.twins)
    alike = 2 * sum(
        bool(one.transcript) and one.transcript == other.transcript and one.answer != other.answer
        for one, other in pairs
    )
    if not alike:
        return None
    total = len(outcomes.items)
    where = "" if alike == total else f" on {alike:,} of the {total:,} items"
    return Note(
        f"About 50% is the expected result{where}: this system reads only words, and "
        f"{'those ' if where else ''}twins share their words but not their answer."
    )


def _what_is_missing(outcomes: Outcomes, overall: Metrics) -> Note:
    if outcomes.people:
        return incomplete(f"{1 - overall.coverage:.1%} of the items have not been heard by anyone.")
    missing = int((outcomes.grid == MISSING).sum())
    return incomplete(
        f"{missing:,} of {outcomes.grid.size:,} replies are missing. "
        "Accuracy leaves them out; strict accuracy counts them as wrong."
    )


def _one_sided(outcomes: Outcomes, overall: Metrics) -> Iterator[Note]:
    """A warning if the answers lean to one side, significantly and against the labels."""
    wrong = (outcomes.grid == WRONG).sum(axis=1)
    answers = wrong + (outcomes.grid == RIGHT).sum(axis=1)
    if overall.yes_rate is None or answers.sum() < _ENOUGH_ANSWERS:
        return
    lean = leaning(wrong, outcomes.labels, outcomes.families) / answers.sum()
    if abs(lean) < _LEAST_LEAN:
        return
    word, share = ("yes", overall.yes_rate) if lean > 0 else ("no", 1 - overall.yes_rate)
    measure = "AUC does" if overall.auc is not None else "d′, and the AUC from --logprobs, do"
    labels = share - abs(lean)
    if labels > 0.5 + _LEAST_LEAN:
        effect = f'Always saying "{word}" scores {labels:.0%}, so accuracy may overstate'
    else:
        effect = "So accuracy may understate"
    yield warning(
        f'{share:.0%} of the answers are "{word}", against {labels:.0%} of the labels. '
        f"{effect} what it hears. {measure} not depend on such a leaning."
    )


def unread_notes(reading: Reading) -> Iterator[Note]:
    """Where findings do not rest on the accuracy in the table."""
    if reading.is_as_scored:
        return
    replies = (reading.least.grid != MISSING).sum()
    least, most = ((each.grid == RIGHT).sum() / replies for each in (reading.least, reading.most))
    judged = "With the rulings of its judges and reviewers, " if reading.is_judged else ""
    if least == most:
        yield Note(f"{judged}accuracy is {least:.1%}. Findings use that figure.")
    else:
        yield Note(
            f"{judged}{most - least:.1%} of the replies give no clear answer. Whatever they meant, "
            f"accuracy is {least:.1%} to {most:.1%}, and findings hold over that whole range."
        )


def probability_notes(run: Run, outcomes: Outcomes) -> Iterator[Note]:
    replies, known = outcomes.statuses.total(), int((~np.isnan(outcomes.p_yes)).sum())
    if replies and not known and run.spec.condition.decoding.logprobs:
        yield no_probabilities(run.manifest.model.name)
    elif 0 < known < replies:
        yield Note(
            f"{replies - known:,} of {replies:,} replies have no P(yes). "
            "AUC and twin ranking leave them out."
        )


def why_it_stopped(conclusion: Conclusion, items: int) -> Note:
    against, drop = conclusion.against, f"{conclusion.max_drop or 0:.1%}"
    match conclusion.finding:
        case None:
            opening = "It has not reached its goal yet"
        case "undecided":
            opening = f"It used all {items:,} items and did not reach its goal"
        case finding:
            reason = {
                "narrow": f"the interval is at most {conclusion.until_width or 0:.1%} wide",
                "better": f"it is clearly better than {against}",
                "worse": f"it is clearly worse than {against}",
                "pass": f"a drop of more than {drop} from {against} is ruled out",
                "regression": f"it is clearly more than {drop} below {against}",
            }[finding]
            if conclusion.fallen_tasks:
                reason += f" in {', '.join(conclusion.fallen_tasks)}"
            opening = f"It stopped after {items:,} items, because {reason}"
    difference = ""
    if conclusion.difference is not None and conclusion.ci95:
        low, high = conclusion.ci95
        difference = (
            f" Its difference from {against} is {conclusion.difference:+z.1%} "
            f"({low:+z.1%} to {high:+z.1%})."
        )
    return Note(
        f"{opening}.{difference} The overall intervals of accuracy are sequential, so they allow "
        "for stopping early; the others do not."
    )
