"""What two datasets have in common, and so what training on one gives away about the other."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from eartest.bank.wording import words_of
from eartest.datasets.audit.cues import Measure
from eartest.datasets.base import Dataset
from eartest.items import slot_values

KINDS = ("items", "clips", "source_recordings", "voices", "lines")


@dataclass(frozen=True)
class Shared:
    """Of the audited set's `total` distinct ones, so many are in the other set too."""

    shared: int
    total: int


def overlap(
    audited: Dataset,
    other: Dataset,
    audited_measures: Mapping[str, Measure],
    other_measures: Mapping[str, Measure],
) -> dict[str, Shared | None]:
    """None where one of the two does not say. The spoken questions and their voice are left out."""
    if audited.recipes and other.recipes:
        ours, theirs = _from_recipes(audited), _from_recipes(other)
    else:
        ours, theirs = (
            _from_records(audited, audited_measures),
            _from_records(other, other_measures),
        )
    return {
        kind: Shared(len(ours[kind] & theirs[kind]), len(ours[kind]))
        if kind in ours and kind in theirs
        else None
        for kind in KINDS
    }


def _from_recipes(dataset: Dataset) -> dict[str, set[Hashable]]:
    """Clips go by their content, so that neither another id nor another seed hides one."""
    assert dataset.recipes is not None
    bank = dataset.recipes.bank
    clips = bank.clips
    found: dict[str, set[Hashable]] = {kind: set() for kind in KINDS}
    for item in dataset.items:
        tracks = [t for t in item.tracks if t.role != "question" and t.clip in clips]
        played = tuple((clips[track.clip].sha256, track.change) for track in tracks)
        found["items"].add((item.question, played))
        for clip in (clips[track.clip] for track in tracks):
            found["clips"].add(clip.sha256)
            if clip.speaker:
                found["voices"].add(clip.speaker)
                found["lines"].add(words_of(clip.text) or clip.sha256)
            if clip.take_of or not clip.speaker:
                found["source_recordings"].add(clip.take_of or clip.sha256)
    # A user's file is its own source. An old bundled clip without one could be a cut of any.
    if not all(clip.take_of or bank.is_own(clip) for clip in clips.values() if clip.label):
        del found["source_recordings"]
    return found


def _from_records(dataset: Dataset, measures: Mapping[str, Measure]) -> dict[str, set[Hashable]]:
    """Without recipes, items go by their samples, and the rest by what the records name."""
    voices: set[Hashable] = set()
    lines: set[Hashable] = set()
    for item in dataset.items:
        voices.update(item.facets.get("voice") or slot_values(item, "speaker"))
        lines.update(slot_values(item, "utterance", "dialogue"))
    items: set[Hashable] = {measure.digest for measure in measures.values()}
    named = {"items": items, "voices": voices, "lines": lines}
    return {kind: values for kind, values in named.items() if values}
