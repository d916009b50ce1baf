"""Rulings on replies, by judges and by people. Each has its own log in the run folder, beside the replies."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from eartest.errors import EartestError
from eartest.files import read_versioned, write_json
from eartest.runs.folder import Run, differences
from eartest.runs.log import read_log
from eartest.runs.runner import slug
from eartest.scoring.failures import KINDS
from eartest.scoring.reader import visible_text

FORMAT = 1
Source = Literal["judge", "person"]
_FOLDER = "verdicts"
_NEGATION = r"(?:\bnot?|n't|\bnever|\bneither|\bnor)\W+(?:\w+\W+){0,2}?|\bnon-?"


class Verdict(NamedTuple):
    """A field is None where it was not asked, or could not be read."""

    relevant: bool | None
    correct: bool | None = None
    kind: str | None = None

    @property
    def ruling(self) -> str:
        if self.relevant is False:
            return "irrelevant"
        return (
            "unreadable"
            if not self.relevant or self.correct is None
            else "correct"
            if self.correct
            else "incorrect"
        )


class Rater(NamedTuple):
    name: str
    source: Source
    log: Path

    def verdicts(self, run: Run) -> dict[tuple[int, int], Verdict]:
        """By item and repeat."""
        found: dict[tuple[int, int], Verdict] = {}
        for record in read_log(self.log):
            item, repeat = run.positions.get(str(record.get("id"))), record.get("repeat")
            if item is not None and isinstance(repeat, int) and 0 <= repeat < run.settings.repeats:
                found.setdefault(
                    (item, repeat),
                    Verdict(record.get("relevant"), record.get("correct"), record.get("kind")),
                )
        return found


def raters(run: Run) -> Iterator[Rater]:
    for path in sorted((run.folder / _FOLDER).glob("*.json")):
        record = read_versioned(path, FORMAT)
        yield Rater(record["name"], record["source"], path.with_suffix(".jsonl"))


def register(run: Run, name: str, source: Source, identity: dict[str, Any]) -> Rater:
    stem = f"{source}-{slug(name)}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"
    path = run.folder / _FOLDER / f"{stem}.json"
    rater = Rater(name, source, path.with_suffix(".jsonl"))
    if path.exists() and any(read_log(rater.log)):
        if changed := differences(read_versioned(path, FORMAT)["identity"], identity):
            raise EartestError(
                f"{name} has judged this run with other settings: {changed}. Move {rater.log} away to judge anew."
            )
    else:
        write_json(path, {"format": FORMAT, "name": name, "source": source, "identity": identity})
    return rater


def read_ruling(reply: str, word: str, opposites: str) -> bool | None:
    """Whether a judge says `word`. "Incorrect" and "not correct" are both False; a judge that says both is unread."""
    text = (visible_text(reply) or "")[:4000]
    pattern = (
        rf"({_NEGATION})?\b(?:({word})|{opposites})\b(?! (?:answer|one|response) (?:is|was|would))"
    )
    said = {
        bool(match[2]) != bool(match[1])
        for match in re.finditer(pattern, re.sub(r"\bno,", "", text))
    }
    hedged = re.search(
        r"\b(?:partial|partly|whether|if|unsure|cannot|can't|maybe)|\?|:\W*(?:no|false)\b", text
    )
    return said.pop() if len(said) == 1 and not (hedged and True in said) else None


def read_kind(reply: str) -> str | None:
    text = re.sub(r"[\s-]+", "_", (visible_text(reply) or "").replace("recognized", "recognised"))
    named = [kind for kind in KINDS if re.search(rf"(?<![a-z]){kind}(?![a-z]|_language)", text)]
    return named[0] if len(named) == 1 else None
