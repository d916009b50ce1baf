"""FSD50K: whole Freesound recordings, each with its own licence and several labels."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import msgspec

from eartest.authoring.corpora.entries import (
    FAULTY_ROW,
    IN_THE_BACKGROUND,
    Entry,
    Layout,
    file_name,
    freesound_address,
    freesound_take,
    unlisted_files,
)
from eartest.errors import EartestError
from eartest.records import as_record, read_json
from eartest.tables import read_table

T = TypeVar("T")
Ratings = dict[str, list[float]]  # For each label of one clip, what each rater said.

_PARTS = ("dev", "eval")
_TABLES = "FSD50K.ground_truth"
_METADATA = "FSD50K.metadata"
_PREDOMINANT = 1.0
_AMONG_OTHER_SOUNDS = 0.5
# By how the licence's address ends.
_LICENCES = {
    "publicdomain/zero/1.0": "CC0-1.0",
    "licenses/by/3.0": "CC-BY-3.0",
    "licenses/by/4.0": "CC-BY-4.0",
    "licenses/by-nc/3.0": "CC-BY-NC-3.0",
    "licenses/by-nc/4.0": "CC-BY-NC-4.0",
    "licenses/sampling+/1.0": "LicenseRef-Sampling-Plus-1.0",
}


class _Upload(msgspec.Struct):
    uploader: str = ""
    license: str = ""


def _read(root: Path) -> Iterator[Entry]:
    ratings = _by_clip(_ratings_file(root), dict[str, Ratings])
    for part in _PARTS:
        audio, table = _audio_folder(root, part), root / _TABLES / f"{part}.csv"
        if table.is_file():
            uploads = _by_clip(_uploads_file(root, part), dict[str, _Upload])
            yield from _read_part(audio, table, uploads, ratings)
        elif audio.is_dir():
            raise EartestError(
                f"{table} is missing, and it holds the labels. Unpack {_TABLES}.zip in {root}."
            )


def _read_part(
    audio: Path, table: Path, uploads: Mapping[str, _Upload], ratings: Mapping[str, Ratings]
) -> Iterator[Entry]:
    listed = set()
    for row in read_table(table, ["fname", "labels"]):
        sound_id = file_name(row.text("fname")).removesuffix(".wav")
        listed.add(f"{sound_id}.wav")
        labels = tuple(filter(None, map(str.strip, row.text("labels").split(","))))
        upload = uploads.get(sound_id, _Upload())
        yield Entry(
            audio,
            f"{sound_id}.wav",
            author=upload.uploader,
            licence=_licence_at(upload.license),
            address=freesound_address(sound_id),
            take_of=freesound_take(sound_id),
            labels=labels,
            fault=_fault(ratings.get(sound_id, {})) if labels else FAULTY_ROW,
        )
    yield from unlisted_files(audio, listed)


def _fault(ratings: Ratings) -> str:
    is_alone = all(
        votes.count(_PREDOMINANT) > votes.count(_AMONG_OTHER_SOUNDS) for votes in ratings.values()
    )
    return "" if is_alone else IN_THE_BACKGROUND


def _licence_at(address: str) -> str:
    """An address that is not known is kept, so that nobody takes the clip for a free one."""
    return _LICENCES.get(address.partition("creativecommons.org/")[2].strip("/"), address)


def _by_clip(path: Path, shape: type[dict[str, T]]) -> dict[str, T]:
    try:
        return as_record(shape, read_json(path), path) if path.is_file() else {}
    except EartestError as error:
        raise EartestError(f"{path} is damaged. Unpack {_METADATA}.zip again.") from error


def _audio_folder(root: Path, part: str) -> Path:
    return root / f"FSD50K.{part}_audio"


def _uploads_file(root: Path, part: str) -> Path:
    return root / _METADATA / f"{part}_clips_info_FSD50K.json"


def _ratings_file(root: Path) -> Path:
    """The corpus's README gives the file a shorter name than it has."""
    documented = root / _METADATA / "pp_pnp_ratings.json"
    return documented if documented.is_file() else documented.with_stem("pp_pnp_ratings_FSD50K")


def _is_root(folder: Path) -> bool:
    own_folders = (folder / _TABLES, *(_audio_folder(folder, part) for part in _PARTS))
    return any(map(Path.is_dir, own_folders))


def _notices(root: Path) -> Iterator[str]:
    for part in _PARTS:
        uploads = _uploads_file(root, part)
        if _audio_folder(root, part).is_dir() and not uploads.is_file():
            yield (
                f"{uploads} is missing, so those clips have no licence or author. "
                f"Unpack {_METADATA}.zip and import again."
            )
    if not _ratings_file(root).is_file():
        yield (
            f"{_ratings_file(root)} is missing, so clips whose sound is only in the background "
            "cannot be left out."
        )


LAYOUT = Layout(
    name="fsd50k",
    title="FSD50K",
    is_speech=False,
    landmark=_TABLES,
    is_root=_is_root,
    audio_folders=r"FSD50K\.(dev|eval)_audio",
    table_folders=r"FSD50K\.(ground_truth|metadata|doc)",
    audio_file=r"FSD50K\.(dev|eval)_audio/\d+\.wav",
    columns=frozenset({"fname", "labels", "mids"}),
    read=_read,
    notices=_notices,
)
