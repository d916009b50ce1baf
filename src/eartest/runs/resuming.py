"""Whether the replies in a folder answer the very requests that would be sent today."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from eartest.datasets.base import Dataset
from eartest.datasets.imported.fingerprints import checksum, quick_part, same_dataset
from eartest.notes import Note, warning
from eartest.runs.condition import Condition
from eartest.runs.controls import TEXT_ONLY, has_question_slot
from eartest.runs.manifest import LoggedFailure, LoggedReply, RunIdentity, RunManifest
from eartest.runs.run import has_replies, identity_changes, read_entries, read_manifest
from eartest.runs.stimuli import Stimuli, read_stimuli

_MOST_GUESSES = 16


def stimulus_checksums(dataset: Dataset, condition: Condition) -> dict[str, str]:
    """By item id. Recipes need none: their fingerprint is the same while a clip is missing."""
    if dataset.recipes is not None:
        return {}
    if condition.control == "transcript":
        return {item.id: checksum(ascii(item.transcript).encode()) for item in dataset.items}
    return dict(dataset.audio_checksums())


def records_hash(dataset: Dataset) -> str | None:
    return quick_part(dataset.items) if dataset.recipes is None else None


def joins_example(condition: Condition, max_clips: int | None) -> bool:
    return max_clips == 1 and condition.shot is not None and condition.control not in TEXT_ONLY


class EarlierRun:
    """A folder that holds replies."""

    def __init__(self, folder: Path, manifest: RunManifest) -> None:
        self.folder = folder
        self.manifest = manifest
        self.stimuli: Stimuli | None = read_stimuli(folder)

    def changes(self, wanted: RunIdentity, dataset: Dataset) -> str:
        """In words, why its replies are not those wanted. Empty if they are."""
        stored = self.manifest.identity
        if self._is_on(dataset):
            stored = replace(stored, dataset=wanted.dataset)
        return (
            identity_changes(stored, wanted)
            or self._changed_stimulus(dataset, wanted.condition)
            or self._unfilled_question(wanted.condition)
        )

    def change_in_joining(self, joined: bool) -> str:
        if self.stimuli is None or self.stimuli.joined == joined:
            return ""
        if joined:
            return "its examples were sent apart, and a max_clips of 1 would join each to its item"
        return "each example was joined to its item, as with --max-clips 1, and now would not be"

    def doubts(self) -> Iterator[Note]:
        """What cannot be checked or put right in a run of format 1."""
        if self.stimuli is not None:
            return
        condition = self.manifest.identity.condition
        if condition.shot:
            yield warning(
                f"{self.folder} does not say whether it was begun with --max-clips 1. "
                "Resume it with the setting that it had."
            )
        if condition.decoding.seed is not None:
            yield warning(
                f"The replies in {self.folder} were sampled with one seed for every item, so they "
                "are not independent. --fresh asks them again."
            )

    def _is_on(self, dataset: Dataset) -> bool:
        """Whether it was asked on this dataset, but for the state of its audio files."""
        fingerprint = self.manifest.identity.dataset
        if same_dataset(fingerprint, dataset.fingerprint):
            return True
        if self.stimuli is not None:
            records = self.stimuli.records
            return records is not None and records == records_hash(dataset)
        # Without checksums, guess which files were missing: all that failed, or else one of them.
        entries = read_entries(self.folder)
        failed = {entry.item_id for entry in entries if isinstance(entry, LoggedFailure)}
        failed -= self._heard
        guesses = [failed, *({item_id} for item_id in sorted(failed)[:_MOST_GUESSES])]
        return any(dataset.fingerprint_without(guess) == fingerprint for guess in guesses if guess)

    def _changed_stimulus(self, dataset: Dataset, condition: Condition) -> str:
        """Only what a reply rests on counts, so a file that failed may be restored or mended."""
        if self.stimuli is None or not self.stimuli.checksums:
            return ""
        before, now = self.stimuli.checksums, stimulus_checksums(dataset, condition)
        comparable = self._heard & before.keys() & now.keys()
        changed = sorted(item_id for item_id in comparable if before[item_id] != now[item_id])
        if not changed:
            return ""
        what = "transcript" if condition.control == "transcript" else "audio"
        others = f" and of {len(changed) - 1:,} more" if len(changed) > 1 else ""
        return f"the dataset's {what} of {changed[0]}{others} has changed since it was asked"

    def _unfilled_question(self, condition: Condition) -> str:
        has_slot = has_question_slot(condition.text) or has_question_slot(condition.system)
        if self.stimuli is None and has_slot:
            return "its prompt was sent with {question} not filled in"
        return ""

    @cached_property
    def _heard(self) -> set[str]:
        """The ids of the items that have a reply, and of the examples that came with them."""
        heard: set[str] = set()
        for entry in read_entries(self.folder):
            if isinstance(entry, LoggedReply):
                heard.update(filter(None, (entry.item_id, entry.example)))
        return heard


def earlier_run(folder: Path) -> EarlierRun | None:
    manifest = read_manifest(folder)
    return EarlierRun(folder, manifest) if manifest and has_replies(folder) else None
