"""What two datasets have in common, and so what training on one gives away about the other."""

from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from eartest.audio.soundprint import Soundprint, soundprint
from eartest.bank.clips import TEST, Clip
from eartest.bank.recordings import bundled_prints, same_recordings
from eartest.bank.store import Bank
from eartest.bank.wording import words_of
from eartest.datasets.audit.cues import Measure
from eartest.datasets.base import Dataset
from eartest.errors import EartestError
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
        copies = _copies(audited, other)
        ours, theirs = _from_recipes(audited, {}), _from_recipes(other, copies)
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


def leak(audited: Dataset, other: Dataset, shared: Mapping[str, Shared | None]) -> str | None:
    """What sets of two splits share, apart from lines, since both splits may read one script."""
    split, other_split = audited.split or TEST, other.split or TEST
    found = [
        f"{counts.shared:,} of its {counts.total:,} {kind.replace('_', ' ')}"
        for kind, counts in shared.items()
        if counts and counts.shared and kind != "lines"
    ]
    if split == other_split or not found:
        return None
    return f"it is a {split} set, and the {other_split} set has {', '.join(found)}"


def _copies(audited: Dataset, other: Dataset) -> dict[str, list[Clip]]:
    """By the checksum of a clip of `other`, the audited clips that hold the same recording."""
    sets = [(each.recipes.bank, _evidence(each)) for each in (audited, other) if each.recipes]
    if not any(bank.is_own(clip) for bank, clips in sets for clip in clips):
        return {}  # Bundled clips name their source recordings.
    ours, theirs = (_prints(bank, clips) for bank, clips in sets)
    clips = {clip.sha256: clip for clip in _evidence(audited)}
    copies: dict[str, list[Clip]] = {name: [clip] for name, clip in clips.items()}
    for name, others in same_recordings(ours, theirs).items():
        for other_name in others - {name}:
            copies.setdefault(other_name, []).append(clips[name])
    return copies


def _evidence(dataset: Dataset) -> list[Clip]:
    assert dataset.recipes is not None
    used = {t.clip for item in dataset.items for t in item.evidence_tracks}
    return [clip for clip in dataset.recipes.bank.clips.values() if clip.id in used]


def _prints(bank: Bank, clips: Iterable[Clip]) -> dict[str, Soundprint]:
    prints = {}
    for clip in clips:
        known = None if bank.is_own(clip) else bundled_prints().get(clip.sha256)
        with suppress(EartestError):  # The check of the audio names a clip that cannot be read.
            prints[clip.sha256] = known or soundprint(bank.samples(clip))
    return prints


def _from_recipes(dataset: Dataset, copies: Mapping[str, list[Clip]]) -> dict[str, set[Hashable]]:
    """Clips go by their content. Each also stands for its `copies`, whatever those are called."""
    assert dataset.recipes is not None
    bank = dataset.recipes.bank
    clips = bank.clips
    found: dict[str, set[Hashable]] = {kind: set() for kind in KINDS}
    for item in dataset.items:
        tracks = [t for t in item.evidence_tracks if t.clip in clips]
        heard = [copies.get(clips[t.clip].sha256, [clips[t.clip]])[0] for t in tracks]
        played = tuple((clip.sha256, t.change) for clip, t in zip(heard, tracks, strict=True))
        found["items"].add((item.question, played))
    for held in _evidence(dataset):
        for clip in (held, *copies.get(held.sha256, ())):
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
