"""All that eartest can see of a model, by which it knows whose stored replies are."""

import ast
import hashlib
import json
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from eartest.models.interface import Backend

TRANSCRIBER_SETTING = "transcribe_replies"
_INSTALLED = {"site-packages", "dist-packages"}


@dataclass(frozen=True)
class ModelIdentity:
    """Its fields hold what the `Backend` methods of like names returned."""

    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    whereabouts: dict[str, str] = field(default_factory=dict)
    weights: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, backend: Backend, weights: Mapping[str, str | None]) -> Self:
        known = {name: value for name, value in weights.items() if value}
        return cls(backend.name, backend.identity(), backend.whereabouts(), known)

    @property
    def is_cascade(self) -> bool:
        return "llm" in self.settings

    @property
    def hears_only_words(self) -> bool:
        return "asr" in self.settings

    @property
    def reply_transcriber(self) -> str | None:
        """The speech recogniser that wrote down the model's spoken replies, if one did."""
        settings = self.settings.get(TRANSCRIBER_SETTING)
        return settings["model"] if settings else None

    def changes_to(self, now: Self) -> str:
        """In words, what shows that `now` is another model. Empty if nothing does."""
        return differences(
            {"model": self.name, "model_settings": self.settings},
            {"model": now.name, "model_settings": now.settings},
        ) or _known_differences(self.weights, now.weights)

    def moves_to(self, now: Self, name: str | None = None) -> str:
        """In words, the changes that the user may vouch for, by giving the model its `name`."""
        moved = _known_differences(self.whereabouts, now.whereabouts)
        if moved and name:
            return f"{moved}. If it is the same model, say so with --name {shlex.quote(name)}"
        return moved

    def leaves_open(self, now: Self) -> bool:
        """Whether `now` has whereabouts that were not stored, as in formats 1 and 2."""
        return bool(now.whereabouts) and not self.whereabouts

    def knowing(self, earlier: Self) -> Self:
        """With what was seen of its weights earlier, which a server that is down cannot say."""
        return replace(self, weights=earlier.weights | self.weights)


def differences(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> str:
    """In words, the settings that differ. Empty if none does."""
    # As they are stored, so that a tuple equals a list.
    stored, wanted = json.loads(json.dumps([stored, wanted]))
    changed = [key for key in {**stored, **wanted} if stored.get(key) != wanted.get(key)]
    return "; ".join(f"{key} was {stored.get(key)!r}, now {wanted.get(key)!r}" for key in changed)


def _known_differences(stored: Mapping[str, str], now: Mapping[str, str]) -> str:
    """A server may be down or not say, and older runs stored less. Neither shows a change."""
    known = [key for key in stored if key in now]
    return differences({key: stored[key] for key in known}, {key: now[key] for key in known})


def short_hash(*contents: bytes) -> str:
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:8]


def source_hash(file: Path, root: Path) -> str:
    """A hash of a program's file, and of the Python modules under `root` that it imports."""
    # Among installed packages, only the program's own counts.
    own = root / file.relative_to(root).parts[0] if root.name in _INSTALLED else root
    sources: dict[Path, bytes] = {}
    waiting = [file]
    while waiting:
        path = waiting.pop()
        if path not in sources and path.is_relative_to(own) and path.is_file():
            sources[path] = path.read_bytes()
            waiting += _files_imported_by(path, sources[path], root)
    return short_hash(*sorted(sources.values()))


def _files_imported_by(path: Path, source: bytes, root: Path) -> Iterator[Path]:
    """Every file that an import in `source` might mean. Most do not exist."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # It is in another language, or for another Python.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            base, names = root, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = path.parents[node.level - 1] if 0 < node.level <= len(path.parents) else root
            names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
        else:
            continue
        for name in names:
            folder = base
            for part in name.split("."):
                yield from (folder / f"{part}.py", folder / part / "__init__.py")
                folder /= part
