"""Reading a suite's file, whose keys are the options of `eartest run`."""

import json
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from eartest.cli.options import Flags, take_spec
from eartest.errors import EartestError
from eartest.files import read_text

if TYPE_CHECKING:
    from eartest.runs.spec import RunSpec

KeyPath = tuple[str, ...]

_PLAIN = "plain"
_MODELS, _CONDITIONS = "models", "conditions"
_MOST_RUNS = 1000
_OF_THE_WHOLE = ("out", "max_cost")
_REFUSED = {
    "fresh": "would keep the suite from resuming. To ask anew, rename a table",
    **dict.fromkeys(("dry_run", "as_json", "details"), "is a flag of the command, and no key"),
    **dict.fromkeys(("until_width", "against", "max_drop"), "stops early, which a suite does not"),
}
_SECRETS = ("api_key", "key", "token")


class SuiteFile(NamedTuple):
    runs: dict[str, dict[str, "RunSpec"]]
    out: Path | None
    max_cost: float | None


def read_suite(path: Path, run: click.Command) -> SuiteFile:
    """A condition's keys override the model's, and those override the ones at the top."""
    file = _File(path, run)
    top, models, conditions = file.flags(()), file.tables(_MODELS), file.tables(_CONDITIONS)
    out, max_cost = (top.pop(name, None) for name in _OF_THE_WHOLE)
    plain = next((name for name in conditions if name.lower() == _PLAIN), _PLAIN)
    conditions = {_PLAIN: conditions.pop(plain, {})} | conditions
    if not models:
        raise EartestError(f'{path} names no model. Add [models.NAME], with model = "openai:NAME".')
    if len(models) * len(conditions) > _MOST_RUNS:
        raise EartestError(f"{path} asks for over {_MOST_RUNS:,} runs. Divide it.")
    runs: dict[str, dict[str, RunSpec]] = {}
    for model, own in models.items():
        for condition, changes in conditions.items():
            flags = top | own | changes
            if "model" not in flags:
                raise EartestError(
                    f'In {path}, [models.{model}] needs model = "openai:NAME" or the like.'
                )
            if "extra" in flags:  # Fields add up, and the later value of each one holds.
                fields = (text for each in (top, own, changes) for text in each.get("extra", ()))
                flags["extra"] = tuple({text.partition("=")[0]: text for text in fields}.values())
            runs.setdefault(model, {})[condition] = file.spec(flags, f"{model} under {condition}")
    return SuiteFile(runs, out, max_cost)


def _spelt(key: str) -> str:
    return key.strip().lstrip("-").lower().replace("-", "_")


class _File:
    def __init__(self, path: Path, run: click.Command) -> None:
        self._path, self._text = path, read_text(path, max_megabytes=1)
        try:
            self._content = tomllib.loads(self._text)
        except tomllib.TOMLDecodeError as error:
            raise EartestError(f"{path} is not valid TOML: {error}.") from error
        self._context = run.make_context("run", ["MODEL"])
        self._places: list[tuple[str | None, object, KeyPath]] = []
        self._defaults = {
            name: value
            for name, value in self._context.params.items()
            if name not in ("model", "dry_run", "as_json", "details")
        }
        self._options = {
            _spelt(name): option
            for option in run.params
            for name in (*option.opts, option.name or "")
        }

    def tables(self, kind: str) -> dict[str, Flags]:
        found: dict[str, Flags] = {}
        for key in (key for key in self._content if _spelt(key) == kind):
            tables = self._content[key]
            with self._at((key,)):
                if not isinstance(tables, dict) or not all(
                    isinstance(t, dict) for t in tables.values()
                ):
                    raise EartestError(f"Give each of the {kind} a table, as in [{kind}.NAME].")
            found |= {name: self.flags((key, name)) for name in tables}
        return found

    def flags(self, table: KeyPath) -> Flags:
        flags: Flags = {}
        for key, value in _within(self._content, table).items():
            if table or _spelt(key) not in (_MODELS, _CONDITIONS):
                with self._at((*table, key)):
                    option = self._option(key, value, table)
                    if option.name in flags:
                        raise EartestError(f"{key} is given twice, in two spellings.")
                    flags[option.name or ""] = read = self._value(option, key, value)
                    self._places.append((option.name, read, (*table, key)))
        return flags

    def spec(self, flags: Flags, of_what: str) -> "RunSpec":
        """An error is put at the line of a key without which there is none."""
        try:
            return take_spec(self._defaults | flags)
        except EartestError as error:
            for name, value, keys in reversed(self._places):
                if (
                    name != "model"
                    and flags.get(name or "") == value
                    and self._do_without(flags, name)
                ):
                    with self._at(keys):
                        raise
            raise EartestError(f"In {self._path}, for {of_what}: {error}") from error

    def _do_without(self, flags: Flags, left_out: str | None) -> bool:
        with suppress(EartestError):
            return bool(
                take_spec(self._defaults | {k: v for k, v in flags.items() if k != left_out})
            )
        return False

    def _option(self, key: str, value: object, table: KeyPath) -> click.Parameter:
        if _spelt(key) in _SECRETS:
            raise EartestError(
                "A key must not stand in this file. Put it in an environment variable, and give "
                'that variable\'s name, as in api_key_env = "MY_KEY".'
            )
        if _spelt(key) == "model" and isinstance(value, dict):
            raise EartestError(f"The table is [{_MODELS}.NAME].")
        if _spelt(key) not in self._options:
            close = get_close_matches(_spelt(key), [*self._options, _MODELS, _CONDITIONS], n=1)
            hint = f"Did you mean {close[0]!r}?" if close else "`eartest run --help` lists them."
            raise EartestError(f"Unknown key {key!r}. {hint}")
        option = self._options[_spelt(key)]
        if option.name in _REFUSED:
            raise EartestError(f"{key} {_REFUSED[option.name]}.")
        if table and option.name in _OF_THE_WHOLE:
            raise EartestError(f"{key} is for the whole suite. Move it above the first table.")
        if option.name in ("model", "name") and (not table or _spelt(table[0]) != _MODELS):
            raise EartestError(f"{key} belongs in a table [{_MODELS}.NAME].")
        return option

    def _value(self, option: click.Parameter, key: str, value: object) -> object:
        """It is read as its flag would be."""
        if option.name == "extra" and isinstance(value, dict):
            value = [f"{field}={json.dumps(each, default=str)}" for field, each in value.items()]
        values = value if isinstance(value, list) and option.multiple else [value]
        if any(isinstance(each, list | dict) for each in values):
            raise EartestError(
                f"{key} takes {'a list of values' if option.multiple else 'one value'}."
            )
        texts = [str(each) for each in values]
        try:
            return option.type_cast_value(self._context, texts if option.multiple else texts[0])
        except click.BadParameter as error:
            raise EartestError(f"The value of {key} is not valid: {error.message}") from error

    @contextmanager
    def _at(self, keys: KeyPath) -> Iterator[None]:
        try:
            yield
        except EartestError as error:
            raise EartestError(f"{self._path}, line {self._line_of(keys)}: {error}") from error

    def _line_of(self, keys: KeyPath) -> int:
        """The parser keeps no lines, so this finds the shortest opening that has the key."""
        lines = self._text.split("\n")
        mentions = [number for number, line in enumerate(lines, 1) if keys[-1] in line] or [1]
        for first in mentions:
            for last in range(first, len(lines) + 1):  # A value may take several lines.
                with suppress(tomllib.TOMLDecodeError):
                    opening = tomllib.loads("\n".join([*lines[:last], ""]))
                    if keys[-1] in _within(opening, keys[:-1]):
                        return first
                    break
        return mentions[0]


def _within(content: Mapping[str, Any], keys: Sequence[str]) -> Mapping[str, Any]:
    for key in keys:
        content = content.get(key, {})
    return content
