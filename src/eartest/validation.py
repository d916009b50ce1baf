"""Checking data from outside against the record that it should fill."""

from functools import cache
from typing import Any, TypeVar

from eartest.errors import EartestError

Record = TypeVar("Record")


def validated(kind: type[Record], data: object, source: str) -> Record:
    """Build the dataclass `kind` from parsed JSON, or say which field of `source` is wrong.

    Fields that `kind` does not have are ignored.
    """
    # Imported here, as it takes a quarter of a second that a new run on a generated set can save.
    from pydantic import ValidationError

    try:
        record: Record = _adapter(kind).validate_python(data)  # type: ignore[arg-type]
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"][:2]))
        where = f" at {field!r}" if field else ""
        raise EartestError(f"{source} is not valid{where}: {fault['msg']}.") from error
    return record


@cache
def _adapter(kind: type) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
