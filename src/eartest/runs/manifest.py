"""What a run stores of itself, in run.json and stimuli.json.

Format 3 holds the run's spec, and where its model was. Formats 1 and 2 held only its identity.
"""

import sys
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, Literal, Self

from eartest.audio.io import Seconds
from eartest.bank.clips import TRAIN
from eartest.datasets.base import Dataset, Origin
from eartest.datasets.generated.editions import edition_with
from eartest.datasets.spec import GenerationSpec
from eartest.errors import EartestError
from eartest.models.identity import TRANSCRIBER_SETTING, ModelIdentity
from eartest.records import as_record, read_versioned, write_json
from eartest.runs.spec import RunSpec, decode_spec, encode_spec

FORMAT = 3
MANIFEST_FILE = "run.json"
STIMULI_FORMAT = 1
STIMULI_FILE = "stimuli.json"
REPLYING_MODEL = "replying model"
"""Where a model's `weights` hold the name that the server gave it in its replies."""
_RECORDED_PACKAGES = ("eartest", "numpy", "soundfile", "torch", "transformers")

Finding = Literal["narrow", "better", "worse", "pass", "regression", "undecided"]


@dataclass(frozen=True)
class Conclusion:
    """The goal of a run that may stop early, and what it found."""

    until_width: float | None = None
    against: str | None = None
    """The name of the run that it was set against."""
    max_drop: float | None = None
    finding: Finding | None = None
    """None until the run has ended."""
    difference: float | None = None
    """Its accuracy less that of the other run."""
    ci95: tuple[float, float] | None = None
    """The sequential interval of that difference."""
    fallen_tasks: tuple[str, ...] = ()
    """The tasks that failed the gate."""


@dataclass(frozen=True)
class DatasetFacts:
    """What a run knows of its dataset, which may have gone."""

    fingerprint: str
    location: str = ""
    origin: Origin = "imported"
    items: int = 0
    edited: bool = False
    """Whether it was edited after it was generated."""
    dials: dict[str, int | float] = field(default_factory=dict)
    is_train: bool = False
    generation: GenerationSpec | None = None

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        return cls(
            dataset.fingerprint,
            dataset.location,
            dataset.origin,
            items=len(dataset),
            edited=dataset.was_edited(),
            dials=dict(dataset.dials),
            is_train=dataset.split == TRAIN,
            generation=dataset.generation,
        )

    @property
    def source(self) -> str:
        """What `--dataset` takes to open it."""
        edition = edition_with(self.fingerprint)
        return edition.name if edition else self.location


@dataclass
class Manifest:
    """What the model and the dataset of a spec were found to be, and what came of the run."""

    model: ModelIdentity
    dataset: DatasetFacts
    keeps_seconds: Seconds | None = None
    begun: str | None = None
    """The day of its first request, as in `2026-01-31`."""
    versions: dict[str, str] = field(default_factory=dict)
    conclusion: Conclusion | None = None
    """Only for a run that may stop early. Its items are then those that it counted."""
    study: dict[str, Any] | None = None
    """Where people answered, the settings of the listening test. The condition is then unused."""
    listeners: list[str] | None = None
    """Where people answered, their names. Each takes the place of a repeat."""

    @classmethod
    def begun_today(cls, model: ModelIdentity, dataset: Dataset) -> Self:
        today = date.today().isoformat()
        return cls(model, DatasetFacts.of(dataset), begun=today, versions=dict(_versions()))


@cache
def _versions() -> dict[str, str]:
    versions = {"python": sys.version.split()[0]}
    for package in _RECORDED_PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions


@dataclass(frozen=True)
class Stimuli:
    """What a run's replies were given, where its spec and its fingerprint do not say."""

    records: str | None = None
    """A hash of the dataset's ids, questions and labels. None if its items are recipes."""
    joined: bool = False
    """Whether a one-shot example's audio was joined to the item's."""
    joined_on_request: bool = False
    """Whether the user asked for that, as opposed to the model."""
    checksums: dict[str, str] = field(default_factory=dict)
    """By item id, of the audio, or of the transcript that was sent in its place."""


def write_manifest(folder: Path, spec: RunSpec, manifest: Manifest) -> None:
    record = {"format": FORMAT, "spec": encode_spec(spec), **vars(manifest)}
    write_json(folder / MANIFEST_FILE, record)


def read_manifest(folder: Path) -> tuple[RunSpec, Manifest, int]:
    """The spec, the manifest, and the format that they were stored in."""
    path = folder / MANIFEST_FILE
    record = read_versioned(path, FORMAT)
    try:
        upgraded = _upgraded(record) if record["format"] < FORMAT else record
        spec = decode_spec(upgraded["spec"], path)
    except (LookupError, TypeError, AttributeError) as error:
        raise EartestError(f"{error} in {path} is not valid, or is missing.") from error
    return spec, as_record(Manifest, upgraded, path), record["format"]


def _upgraded(old: dict[str, Any]) -> dict[str, Any]:
    """A manifest of format 1 or 2 in today's form. Which items it chose is in items.jsonl alone."""
    identity = dict(old["identity"])
    name, fingerprint = identity.pop("model"), identity.pop("dataset")
    settings, served = identity.get("model_settings", {}), old.get("served", {})
    of_reader = settings.get("llm", settings)
    speaker, _, recogniser = name.partition(" via ")
    options = {
        "extra": of_reader.get("extra", {}),
        "dtype": of_reader.get("dtype") or settings.get("asr", {}).get("dtype", "auto"),
        "transcribe_replies": recogniser if TRANSCRIBER_SETTING in settings else None,
    }
    weights = {"weights": served.get("listed"), REPLYING_MODEL: served.get("replied")}
    facts = {key.removeprefix("dataset_"): old[key] for key in old if key.startswith("dataset_")}
    return old | {
        "spec": {
            "model": speaker,
            "dataset": facts.get("location"),
            "name": identity.get("name"),
            "options": options,
            "repeats": old.get("repeats", 1) if old.get("listeners") is None else None,
            "condition": identity | {"decoding": identity},
            "paper": old.get("paper_protocol", False),
            "prices": old.get("prices"),
        },
        "model": {
            "name": name,
            "settings": settings,
            "weights": {key: value for key, value in weights.items() if value},
        },
        "dataset": {"fingerprint": fingerprint, **facts},
        "study": None if old.get("listeners") is None else identity,
    }


def write_stimuli(folder: Path, stimuli: Stimuli) -> None:
    write_json(folder / STIMULI_FILE, {"format": STIMULI_FORMAT, **vars(stimuli)})


def read_stimuli(folder: Path) -> Stimuli | None:
    """None for a run of format 1, which stored none."""
    path = folder / STIMULI_FILE
    return (
        as_record(Stimuli, read_versioned(path, STIMULI_FORMAT), path) if path.is_file() else None
    )
