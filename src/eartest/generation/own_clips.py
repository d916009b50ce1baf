"""The user's own part of a bank: its share of a set, and what they are told of its division."""

from collections.abc import Sequence

from eartest.bank.clips import TEST, TRAIN, Clip, corpus_of
from eartest.bank.division import SPLITS_FILE
from eartest.bank.store import Bank
from eartest.datasets.generated.dataset import OwnShare
from eartest.errors import EartestError
from eartest.items import Item


def has_own_clips(bank: Bank) -> bool:
    return any(map(bank.is_own, bank.clips.values()))


def _own_evidence(bank: Bank) -> list[Clip]:
    return [clip for clip in bank.clips.values() if clip.kind != "question" and bank.is_own(clip)]


def own_part(view: Bank) -> Bank:
    """The user's clips, with every question."""
    own = _own_evidence(view)
    if not own:
        where = f"The {view.split} split of this bank" if view.split else "This bank"
        raise EartestError(
            f"{where} has no clips of your own. Give --bank a folder that `eartest bank add` or "
            "`eartest bank import` has filled, or leave out --only-own."
        )
    return view.with_only([*own, *view.of_kind("question")])


def own_share(bank: Bank, items: Sequence[Item]) -> OwnShare:
    frames = own_frames = imported_frames = own_items = 0
    for item in items:
        evidence = [track for track in item.tracks if track.role != "question"]
        own = [track for track in evidence if bank.is_own(bank.clips[track.clip])]
        frames += sum(track.frames for track in evidence)
        own_frames += sum(track.frames for track in own)
        imported_frames += sum(t.frames for t in own if corpus_of(bank.clips[t.clip]))
        own_items += len(own) == len(evidence)
    return OwnShare(own_frames / frames, own_items / len(items), imported_frames / frames)


def record_split(bank: Bank, split: str) -> list[str]:
    """Record the division of the user's clips in their bank, and give the notices about it."""
    sizes = {side: len(_own_evidence(bank.in_split(side))) for side in (TEST, TRAIN)}
    if not any(sizes.values()):
        return []
    divided = (
        f"Your own clips are divided: {sizes[TEST]:,} are in the test split and "
        f"{sizes[TRAIN]:,} in the train split."
    )
    if unused := len(_own_evidence(bank.in_split(None))) - sum(sizes.values()):
        divided += f" The other {unused:,} are in neither, as the other split has their words."
    if split == TRAIN:
        divided += " Test on a set made with --split test, since one without --split uses them all."
    notices = [divided]
    if unmatched := bank.unmatched_splits():
        notices.append(
            f"No clip fits {len(unmatched):,} of the rows of the bank's {SPLITS_FILE}, such as "
            f"{unmatched[0]!r}. Unless their clips were removed, check the spelling."
        )
    try:
        bank.record_split()
    except OSError as error:
        notices.append(
            f"The split could not be recorded in the bank's {SPLITS_FILE} ({error.strerror}), so "
            "adding clips may move others between the splits. Check later sets with "
            "`eartest audit --against`."
        )
    return notices
