"""The fields that a user adds to each request with `--extra`."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from eartest.errors import EartestError

_KEY_FIELD = re.compile(r"api.?key|authorization", re.IGNORECASE)


def check_extra(extra: Mapping[str, Any], reserved: Collection[str] = ()) -> None:
    if taken := extra.keys() & reserved:
        raise _set_by_eartest(min(taken))
    if _holds_a_key(extra):
        raise EartestError(
            "--extra is stored with the run, so it cannot hold a key. Use --api-key-env."
        )


def _holds_a_key(value: object) -> bool:
    if isinstance(value, Mapping):
        return any(_KEY_FIELD.search(str(name)) or _holds_a_key(value[name]) for name in value)
    return isinstance(value, list | tuple) and any(map(_holds_a_key, value))


def with_extra(ours: Mapping[str, Any], extra: Mapping[str, Any], path: str = "") -> dict[str, Any]:
    """Nested settings with the user's added. One that would replace any of ours is refused."""
    merged = dict(ours)
    for name, value in extra.items():
        if name not in ours:
            merged[name] = value
        elif isinstance(ours[name], Mapping) and isinstance(value, Mapping):
            merged[name] = with_extra(ours[name], value, f"{path}{name}.")
        else:
            raise _set_by_eartest(path + name)
    return merged


def _set_by_eartest(name: str) -> EartestError:
    return EartestError(f"--extra cannot set {name!r}, which eartest sets itself.")
