"""What a new set's user is told about the parts that the bank could not fill, or fill well."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from eartest.generation.drawing import Drawn
from eartest.generation.pairing import Family
from eartest.ordering import grouped
from eartest.tasks.template import Evidence

MAX_TEMPLATE_SHARE = 0.4
_SHARES_MATTER_FROM = 100


def notices_of(of_task: Mapping[str, Drawn], wanted: int) -> list[str]:
    """At most one line for a task that is left out, and one for each reason within a task."""
    notices = []
    for task, drawn in of_task.items():
        if drawn.families:
            notices += [*_left_out_templates(drawn), *_lopsided(task, drawn.families)]
        else:
            notices.append(f"The task {task} is left out: {drawn.why_empty}.")
        notices += drawn.unknown
    short = [f"{task} has {d.size:,}" for task, d in of_task.items() if 0 < d.size < wanted]
    if short:
        notices.append(
            f"The bank has fewer than {wanted:,} items for some tasks: {', '.join(short)}."
        )
    if "crsi" in of_task:
        notices += _from_one_session(of_task["crsi"].families)
    return notices


def _left_out_templates(drawn: Drawn) -> Iterator[str]:
    for reason, names in grouped(drawn.left_out, drawn.left_out.__getitem__).items():
        subject = f"{names[0]} is" if len(names) == 1 else f"Each of {', '.join(names)} is"
        yield f"{subject} left out: {reason}."


def _lopsided(task: str, chosen: Sequence[Family]) -> Iterator[str]:
    """Say so where templates ran out and left the task lopsided."""
    sizes: Counter[str] = Counter()
    for family in chosen:
        sizes[family.template.id] += family.size
    total = sizes.total()
    if total < _SHARES_MATTER_FROM:
        return
    [(largest, size)] = sizes.most_common(1)
    # With only one or two templates, the largest is bound to pass the limit.
    if len(sizes) > 2 and size > MAX_TEMPLATE_SHARE * total:
        yield (
            f"{largest} makes up {size / total:.0%} of {task}, because its other templates ran out."
        )
    in_fours = sum(family.size for family in chosen if family.size == 4)
    if 0 < in_fours <= total / 2:
        yield (
            f"Only {in_fours / total:.0%} of {task} comes in crossed fours, because those ran out."
        )


def _from_one_session(chosen: Sequence[Family]) -> Iterator[str]:
    def sessions_heard_twice(evidence: Evidence) -> int:
        first, *later = ({clip.take_of for clip in part.clips} - {""} for part in evidence)
        return sum(len(first & sessions) for sessions in later)

    pairs = [twins for family in chosen for twins in family.pairs]
    told = sum(sessions_heard_twice(yes) > sessions_heard_twice(no) for yes, no in pairs)
    if told:
        yield (
            f"In {told:,} of the {len(pairs):,} pairs of crsi, the speaker who is heard twice has "
            "only one chapter or session, so the room or the subject may give the answer away."
        )
