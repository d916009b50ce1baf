"""bank.json: the version of the format, and what the bank takes from the bundled one."""

from pathlib import Path
from typing import Literal, cast, get_args

from eartest.errors import EartestError
from eartest.records import read_versioned, write_json

FORMAT = 2
MANIFEST_FILE = "bank.json"
Inheritance = Literal["everything", "facts", "nothing"]


def read_inheritance(folder: Path) -> Inheritance:
    """Refuses a folder that is not a bank, or whose format is too new."""
    path = folder / MANIFEST_FILE
    if not path.is_file():
        raise EartestError(
            f"{folder} is not a bank: it has no {MANIFEST_FILE}. Make one with `eartest bank add`."
        )
    inherits = read_versioned(path, FORMAT).get("inherits")
    if inherits not in get_args(Inheritance):
        raise EartestError(f'In {path}, "inherits" must be "everything", "facts" or "nothing".')
    return cast(Inheritance, inherits)


def upgrade_manifest(folder: Path) -> None:
    """Before a change, so that an older eartest asks to be upgraded and does not report damage."""
    if read_versioned(folder / MANIFEST_FILE, FORMAT)["format"] < FORMAT:
        write_manifest(folder, read_inheritance(folder))


def write_manifest(folder: Path, inherits: Inheritance) -> None:
    write_json(folder / MANIFEST_FILE, {"format": FORMAT, "inherits": inherits})
