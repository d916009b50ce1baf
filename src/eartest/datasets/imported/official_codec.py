"""One record of the official release, as its folders, its Parquet copy and our exports store it.

The format is the paper's, so it has no version. Exports add fields, and all of them are optional.
"""

import hashlib
import json
import re
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from eartest.datasets.imported.splits import split_named
from eartest.datasets.imported.transfers import composed
from eartest.errors import EartestError
from eartest.items import Facets, Item, checked_answer

_TEXT_FIELDS = ("instance_id", "template_id", "question")
REQUIRED_FIELDS = (*_TEXT_FIELDS, "answer")
FIELDS = (
    *REQUIRED_FIELDS,
    *("slots", "pair_id", "four_id", "transcript", "facets", "split", "licence", "license"),
)
_PLAIN_NAME = re.compile(r"\w[\w.-]*")


class Record(NamedTuple):
    """An item, with the split and the licence that are stated for it."""

    item: Item
    split: str | None
    licence: str | None


def encode_record(record: Record) -> dict[str, Any]:
    item = record.item
    question_hash = hashlib.sha256(item.question.encode()).hexdigest()[:6]
    return {
        "template_id": item.template,
        "question_id": f"{item.template}_{question_hash}",
        "instance_id": item.id,
        "question": item.question,
        "slots": dict(item.slots),
        "answer": item.answer,
        "pair_id": item.pair_id,
        "four_id": item.four_id,
        "transcript": item.transcript,
        "facets": dict(item.facets.items()),
        "split": record.split,
        "licence": record.licence,
    }


def encode_row(record: Record) -> dict[str, str | None]:
    """For Parquet, where objects are JSON text because their keys vary from item to item."""
    return {
        name: json.dumps(value) if isinstance(value, dict) else value
        for name, value in encode_record(record).items()
    }


def decode_record(record: object, source: str) -> Record:
    """Read a record or a Parquet row, whose field names may be in any letter case."""
    if not isinstance(record, Mapping):
        raise EartestError(f"{source} must be a list of records, and holds {str(record)[:40]!r}.")
    fields = {key.strip().casefold(): value for key, value in record.items()}
    for name in _TEXT_FIELDS:
        if not isinstance(fields.get(name), str) or not fields[name].strip():
            which = fields.get("instance_id") or f"with the fields {', '.join(fields)}"
            raise EartestError(f"In {source}, the record {which} has no text in {name!r}.")
    item_id = composed(fields["instance_id"].strip())
    template = composed(fields["template_id"].strip().lower())
    if not _PLAIN_NAME.fullmatch(item_id) or not _PLAIN_NAME.fullmatch(template):
        raise EartestError(
            f"In {source}, {item_id!r} or its template id is not a plain name. Both name files."
        )
    slots = _object(fields.get("slots"), "slots", item_id)
    item = Item(
        id=item_id,
        task=template.partition("_")[0],
        template=template,
        question=fields["question"],
        answer=checked_answer(fields.get("answer"), item_id),
        slots=slots,
        pair_id=_optional_text(fields.get("pair_id")),
        four_id=_optional_text(fields.get("four_id")),
        transcript=_optional_text(fields.get("transcript")),
        facets=_facets(fields.get("facets"), item_id) or _as_facets(slots),
    )
    licence = _optional_text(fields.get("licence") or fields.get("license"))
    return Record(item, split_named(fields.get("split")), licence and sys.intern(licence))


def _optional_text(value: object) -> str | None:
    return str(value) if value else None


def _object(value: Any, what: str, item_id: str) -> dict[str, Any]:
    """An object, or one written as JSON text, without its null values."""
    try:
        parsed = json.loads(value) if isinstance(value, str) and value else value
        entries = dict(parsed or {})
    except (ValueError, TypeError) as error:
        raise EartestError(f"The {what} of the item {item_id} are not a JSON object.") from error
    return {key: entry for key, entry in entries.items() if entry is not None}


def _facets(value: Any, item_id: str) -> Facets:
    try:
        return _as_facets(_object(value, "facets", item_id))
    except EartestError:
        return {}  # Another tool's column of the same name, which means something else.


def _as_facets(slots: Mapping[str, Any]) -> Facets:
    facets = {}
    for name, value in slots.items():
        values = value if isinstance(value, list) else [value]
        if values:
            facets[name] = tuple(map(str, values))
    return facets
