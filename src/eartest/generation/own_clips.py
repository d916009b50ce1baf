"""The user's own part of a bank: its share of a set, and what they are told of its division."""

from collections.abc import Sequence

from eartest.bank.clips import TEST, TRAIN, Clip, corpus_of
from eartest.bank.codec import belongs_to_a_set
from eartest.bank.split_record import SPLITS_FILE
from eartest.bank.store import Bank
from eartest.datasets.generated.dataset import GeneratedDataset, OwnShare, open_generated
from eartest.errors import EartestError
from eartest.items import Item

_HOW_TO_FREE = (
    "A set without --split is a test set, and keeps the clips that it used. To train on some of "
    f"them, discard that set and change or delete their rows in the bank's {SPLITS_FILE}."
)


def has_own_clips(bank: Bank) -> bool:
    return any(map(bank.is_own, bank.clips.values()))


def own_evidence(bank: Bank) -> list[Clip]:
    return [clip for clip in bank.clips.values() if clip.kind != "question" and bank.is_own(clip)]


def own_part(view: Bank) -> Bank:
    """The user's clips, with every question."""
    own = own_evidence(view)
    if not own:
        where = f"The {view.split} split of this bank" if view.split else "This bank"
        is_all_for_testing = view.split == TRAIN and own_evidence(view.in_split(TEST))
        raise EartestError(
            f"{where} has no clips of your own. Give --bank a folder that `eartest bank add` or "
            "`eartest bank import` has filled, or leave out --only-own."
            + (f" {_HOW_TO_FREE}" if is_all_for_testing else "")
        )
    return view.with_only([*own, *view.of_kind("question")])


def own_share(bank: Bank, items: Sequence[Item]) -> OwnShare:
    frames = own_frames = imported_frames = own_items = 0
    for item in items:
        evidence = item.evidence_tracks
        own = [track for track in evidence if bank.is_own(bank.clips[track.clip])]
        frames += sum(track.frames for track in evidence)
        own_frames += sum(track.frames for track in own)
        imported_frames += sum(t.frames for t in own if corpus_of(bank.clips[t.clip]))
        own_items += len(own) == len(evidence)
    return OwnShare(own_frames / frames, own_items / len(items), imported_frames / frames)


def require_divisible(bank: Bank, split: str | None) -> None:
    """Raise if a set of this split could take what belongs to the other."""
    if not (own := own_evidence(bank)):
        return
    bank.check_splits(split)
    folder = bank.folders.get(own[0].id)
    if folder and belongs_to_a_set(folder):
        its_split = open_generated(folder.resolve().parent).split or TEST
        if its_split != (split or TEST):
            raise EartestError(
                f"{folder} holds the clips of a {its_split} set, so it gives no {split or TEST} "
                "set. Give --bank the bank from which that set was made."
            )


def record_split(bank: Bank, dataset: GeneratedDataset) -> list[str]:
    """Record in their bank which of the user's clips a set holds, and give the notices about it."""
    if not (own := own_evidence(bank)):
        return []
    notices = _of_division(bank, len(own)) if dataset.split else _of_withheld(bank, len(own))
    try:
        bank.record_split(dataset.split, set(own).intersection(dataset.clips()))
    except OSError as error:
        problem = f"The split could not be recorded in the bank's {SPLITS_FILE} ({error.strerror})"
        if dataset.split == TRAIN:
            raise EartestError(
                f"{problem}, so a later test set could hold the same clips. "
                "Make the bank's folder writable, or use a copy of it."
            ) from error
        notices.append(f"{problem}. Check any later training set with `eartest audit --against`.")
    return notices


def _of_division(bank: Bank, total: int) -> list[str]:
    sizes = {side: len(own_evidence(bank.in_split(side))) for side in (TEST, TRAIN)}
    divided = (
        f"Your own clips are divided: {sizes[TEST]:,} are in the test split and "
        f"{sizes[TRAIN]:,} in the train split."
    )
    if (unused := total - sum(sizes.values())) > 0:
        divided += (
            f" The other {unused:,} are in neither, as the other split has their words or sound."
        )
    return [divided if sizes[TRAIN] else f"{divided} {_HOW_TO_FREE}"]


def _of_withheld(bank: Bank, total: int) -> list[str]:
    if (withheld := total - len(own_evidence(bank.in_split(None)))) <= 0:
        return []
    return [
        f"This is a test set, so it leaves out {withheld:,} of your own clips: those that the "
        f"bank's {SPLITS_FILE} keeps for training, and any copies of bundled training clips."
    ]
