"""clips.jsonl: one JSON object for each clip."""

import json
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, get_args

from eartest.bank.clips import RETIRED, SPLITS, Clip, ClipKind
from eartest.errors import EartestError
from eartest.files import read_text, write_file
from eartest.records import json_line
from eartest.tables import composed

INDEX_FILE = "clips.jsonl"


class _JsonType(NamedTuple):
    described: str
    classes: tuple[type, ...]


_TEXT = _JsonType("text", (str,))
_WHOLE_NUMBER = _JsonType("a whole number", (int,))
_NUMBER = _JsonType("a number", (int, float))
_TRUTH = _JsonType("true or false", (bool,))
_REQUIRED = object()


class _Key(NamedTuple):
    holds: _JsonType
    default: object = _REQUIRED


# In the order in which they are written. A key that has its default is left out.
_KEYS = {
    "id": _Key(_TEXT),
    "kind": _Key(_TEXT),
    "frames": _Key(_WHOLE_NUMBER),
    "rms": _Key(_NUMBER),
    "peak": _Key(_NUMBER),
    "sha256": _Key(_TEXT),
    "label": _Key(_TEXT, default=""),
    "countable": _Key(_TRUTH, default=False),
    "speaker": _Key(_TEXT, default=""),
    "text": _Key(_TEXT, default=""),
    "heard": _Key(_TEXT, default=""),
    "heard_language": _Key(_TEXT, default=""),
    "checked_by": _Key(_TEXT, default=""),
    "source": _Key(_TEXT, default=""),
    "author": _Key(_TEXT, default=""),
    "licence": _Key(_TEXT, default=""),
    # Since format 2:
    "split": _Key(_TEXT, default=""),
    "take_of": _Key(_TEXT, default=""),
    "tagged": _Key(_TEXT, default=""),
    "loudness": _Key(_NUMBER, default=None),
}
_DEFAULTS = {name: key.default for name, key in _KEYS.items() if key.default is not _REQUIRED}
_KINDS = get_args(ClipKind)
_SAFE_IN_A_PATH = re.compile(r"[\w-]+")


def read_index(folder: Path) -> dict[str, Clip]:
    """The clips that the folder itself holds, by id."""
    path = folder / INDEX_FILE
    if not path.exists():
        return {}
    clips = {}
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if not line.strip():
            continue
        try:
            clip = _decode(json.loads(line))
        except ValueError as error:
            raise EartestError(
                f"{path}, line {number} is damaged ({error}). Restore the file."
            ) from error
        clips[clip.id] = clip
    return clips


def write_index(folder: Path, clips: Iterable[Clip]) -> None:
    ordered = sorted(clips, key=lambda clip: (clip.kind, clip.id))
    write_file(folder / INDEX_FILE, "".join(json_line(_encode(clip)) for clip in ordered))


def _encode(clip: Clip) -> dict[str, object]:
    values = {name: getattr(clip, name) for name in _KEYS}
    return {name: value for name, value in values.items() if value != _KEYS[name].default}


def _decode(record: object) -> Clip:
    if not isinstance(record, dict):
        raise ValueError("it is not a JSON object")
    for name, value in record.items():
        _check_value(name, value)
    values: dict[str, Any] = _DEFAULTS | record
    if missing := _KEYS.keys() - values.keys():
        raise ValueError(f"it has no {min(missing)!r}")
    for name in ("label", "speaker"):  # Format 1 took labels from folder names as they were.
        values[name] = composed(values[name])
    clip = Clip(**values)
    # These become parts of a path, and banks and datasets are passed around.
    if clip.kind not in _KINDS or not _SAFE_IN_A_PATH.fullmatch(clip.id + clip.sha256):
        raise ValueError("bad kind or id")
    if clip.split not in ("", *SPLITS, RETIRED):
        raise ValueError(f"there is no split {clip.split!r}")
    return clip


def _check_value(name: str, value: object) -> None:
    if name not in _KEYS:
        raise ValueError(f"a clip has no {name!r}")
    holds = _KEYS[name].holds
    # Not isinstance, for which true is a whole number.
    if type(value) not in holds.classes or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError(f"{name!r} must be {holds.described}, not {json.dumps(value)}")
