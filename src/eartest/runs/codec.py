"""The stored form of a run: its manifest, its items, and the lines of its log.

Format 2 adds each item's facets and slots, each reply's P(yes), and the tokens that a failed
request was billed for. Whatever it adds to the manifest is left out where it has its default.
"""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from eartest.datasets.base import Origin
from eartest.datasets.generated.codec import interned
from eartest.items import Facets, Item, checked_answer
from eartest.models.interface import Decoding
from eartest.models.tokens import Tokens
from eartest.records import as_record
from eartest.runs.condition import Condition, Prices
from eartest.runs.manifest import (
    Conclusion,
    LogEntry,
    LoggedFailure,
    LoggedReply,
    RunIdentity,
    RunManifest,
)

FORMAT = 2
FIRST_WITH_FACETS = 2
_TOKEN_FIELDS = ("input_tokens", "output_tokens", "audio_tokens")

Json = dict[str, Any]
_Number = int | float  # Not float alone, which would turn a stored 10 into 10.0.


@dataclass
class _StoredIdentity:
    model: str
    dataset: str
    name: str | None = None
    model_settings: Json = field(default_factory=dict)
    mode: str = "yesno"
    prompt: str | None = None
    system: str | None = None
    shot: str | None = None
    control: str | None = None
    snr: _Number | None = None
    max_tokens: int = 512
    temperature: _Number | None = None
    top_p: _Number | None = None
    seed: int | None = None
    logprobs: bool = False
    reverb: _Number | None = None
    telephone: int | None = None


@dataclass
class _StoredManifest:
    identity: _StoredIdentity
    dataset_location: str = ""
    dataset_origin: Origin = "imported"
    dataset_items: int = 0
    repeats: int = 1
    paper_protocol: bool = False
    listeners: list[str] | None = None
    served: dict[str, str] = field(default_factory=dict)
    keeps_seconds: _Number | None = None
    prices: Prices | None = None
    versions: dict[str, str] = field(default_factory=dict)
    dataset_edited: bool = False
    dataset_dials: dict[str, _Number] = field(default_factory=dict)
    dataset_is_train: bool = False
    begun: str | None = None
    conclusion: Conclusion | None = None


def encode_identity(identity: RunIdentity) -> Json:
    if identity.study is not None:
        return {"model": identity.model, "dataset": identity.dataset, **identity.study}
    return {
        "model": identity.model,
        "name": identity.name,
        "model_settings": dict(identity.model_settings),
        **identity.condition.identity(),
        "dataset": identity.dataset,
    }


def encode_manifest(manifest: RunManifest) -> Json:
    served = {"listed": manifest.listed_model, "replied": manifest.replying_model}
    prices = manifest.prices
    optional = {
        "dataset_edited": manifest.dataset_edited,
        "dataset_dials": dict(manifest.dataset_dials),
        "dataset_is_train": manifest.dataset_is_train,
        "begun": manifest.begun,
        "conclusion": manifest.conclusion and _encode_conclusion(manifest.conclusion),
    }
    return {
        "format": FORMAT,
        "identity": encode_identity(manifest.identity),
        "dataset_location": manifest.dataset_location,
        "dataset_origin": manifest.dataset_origin,
        "dataset_items": manifest.dataset_items,
        "repeats": manifest.repeats,
        "paper_protocol": manifest.paper_protocol,
        "listeners": manifest.listeners,
        "served": _without_nulls(served),
        "keeps_seconds": manifest.keeps_seconds,
        "prices": prices
        and {"input": prices.input, "output": prices.output, "audio": prices.audio},
        "versions": manifest.versions,
        **{name: value for name, value in optional.items() if value},
    }


def _encode_conclusion(conclusion: Conclusion) -> Json:
    record = {
        "until_width": conclusion.until_width,
        "against": conclusion.against,
        "max_drop": conclusion.max_drop,
        "finding": conclusion.finding,
        "difference": conclusion.difference,
        "ci95": conclusion.ci95,
    }
    return _without_nulls(record)


def decode_manifest(record: Json, source: str) -> RunManifest:
    stored = as_record(_StoredManifest, record, source)
    if stored.listeners is None:
        identity = _model_identity(stored.identity)
    else:
        study = {k: v for k, v in record["identity"].items() if k not in ("model", "dataset")}
        identity = RunIdentity(stored.identity.model, stored.identity.dataset, study=study)
    return RunManifest(
        identity,
        dataset_location=stored.dataset_location,
        dataset_origin=stored.dataset_origin,
        dataset_items=stored.dataset_items,
        repeats=stored.repeats,
        paper_protocol=stored.paper_protocol,
        listeners=stored.listeners,
        listed_model=stored.served.get("listed"),
        replying_model=stored.served.get("replied"),
        keeps_seconds=stored.keeps_seconds,
        prices=stored.prices,
        versions=stored.versions,
        dataset_edited=stored.dataset_edited,
        dataset_dials=stored.dataset_dials,
        dataset_is_train=stored.dataset_is_train,
        begun=stored.begun,
        conclusion=stored.conclusion,
    )


def _model_identity(stored: _StoredIdentity) -> RunIdentity:
    decoding = Decoding(
        max_tokens=stored.max_tokens,
        temperature=stored.temperature,
        top_p=stored.top_p,
        seed=stored.seed,
        logprobs=stored.logprobs,
    )
    condition = Condition(
        mode=stored.mode,
        prompt=stored.prompt,
        system=stored.system,
        shot=stored.shot,
        control=stored.control,
        snr=stored.snr,
        decoding=decoding,
        reverb=stored.reverb,
        telephone=stored.telephone,
    )
    return RunIdentity(stored.model, stored.dataset, stored.name, stored.model_settings, condition)


def differences(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> str:
    """In words, the settings that differ between two stored forms. Empty if none does."""
    wanted = json.loads(json.dumps(wanted))  # So that a tuple equals the list it is stored as.
    changed = [key for key in {**stored, **wanted} if stored.get(key) != wanted.get(key)]
    return "; ".join(f"{key} was {stored.get(key)!r}, now {wanted.get(key)!r}" for key in changed)


def encode_item(item: Item) -> Json:
    record: Json = {
        "id": item.id,
        "task": item.task,
        "template": item.template,
        "question": item.question,
        "answer": item.answer,
        "pair_id": item.pair_id,
        "four_id": item.four_id,
        "transcript": item.transcript,
    }
    if facets := dict(item.facets.items()):
        record["facets"] = facets
    if item.slots:
        record["slots"] = dict(item.slots)
    return record


def decode_items(records: Iterable[Json]) -> Iterator[Item]:
    """Texts and facets that recur are held once, since a run may have 90,000 items."""
    known_facets: dict[str, Facets] = {}
    known_slots: dict[str, Json] = {}
    for record in records:
        slots, stored = record.get("slots", {}), record.get("facets", {})
        if (key := repr(stored)) not in known_facets:
            known_facets[key] = {
                sys.intern(name): tuple(map(sys.intern, values)) for name, values in stored.items()
            }
        yield Item(
            id=record["id"],
            task=sys.intern(record["task"]),
            template=sys.intern(record["template"]),
            question=sys.intern(record["question"]),
            answer=checked_answer(record["answer"], record["id"]),
            slots=known_slots.setdefault(repr(slots), slots),
            pair_id=interned(record["pair_id"]),
            four_id=interned(record["four_id"]),
            transcript=interned(record["transcript"]),
            facets=known_facets[key],
        )


def encode_entry(entry: LogEntry) -> Json:
    if isinstance(entry, LoggedFailure):
        failure = {"id": entry.item_id, "repeat": entry.repeat, "error": entry.error}
        return failure | _without_nulls(dict(zip(_TOKEN_FIELDS, entry.tokens, strict=True)))
    record = {
        "id": entry.item_id,
        "repeat": entry.repeat,
        "text": entry.text,
        "status": entry.status,
        "input_tokens": entry.input_tokens,
        "output_tokens": entry.output_tokens,
        "audio_tokens": entry.audio_tokens,
        "seconds": entry.seconds,
        "audio_cut": entry.audio_cut or None,
        "example": entry.example,
        "details": dict(entry.details) if entry.details else None,
        "plays": entry.plays,
        "p_yes": entry.p_yes,
    }
    return _without_nulls(record)


def decode_entry(record: Json) -> LogEntry | None:
    """None for a line that is neither a reply nor a failure, which readers pass over."""
    item_id, repeat = str(record.get("id")), record.get("repeat")
    if not isinstance(repeat, int):
        return None
    if not isinstance(record.get("text"), str):
        if "error" not in record:
            return None
        tokens = Tokens(*map(record.get, _TOKEN_FIELDS))
        return LoggedFailure(item_id, repeat, str(record["error"]), tokens)
    return LoggedReply(
        item_id,
        repeat,
        record["text"],
        status=record.get("status", "ok"),
        input_tokens=record.get("input_tokens"),
        output_tokens=record.get("output_tokens"),
        audio_tokens=record.get("audio_tokens"),
        seconds=record.get("seconds"),
        audio_cut=bool(record.get("audio_cut")),
        example=record.get("example"),
        details=record.get("details"),
        plays=record.get("plays"),
        p_yes=record.get("p_yes"),
    )


def _without_nulls(record: Mapping[str, Any]) -> Json:
    return {key: value for key, value in record.items() if value is not None}
