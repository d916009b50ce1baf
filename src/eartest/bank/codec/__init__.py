"""How a bank is stored. Every key and column is named here, and none is taken from a class."""

from eartest.bank.codec.fact_tables import (
    LINES,
    SPEAKERS,
    THINGS,
    read_facts,
    speaker_from,
    write_facts,
)
from eartest.bank.codec.index import read_index, write_index
from eartest.bank.codec.manifest import (
    MANIFEST_FILE,
    read_inheritance,
    upgrade_manifest,
    write_manifest,
)

__all__ = [
    "LINES",
    "MANIFEST_FILE",
    "SPEAKERS",
    "THINGS",
    "read_facts",
    "read_index",
    "read_inheritance",
    "speaker_from",
    "upgrade_manifest",
    "write_facts",
    "write_index",
    "write_manifest",
]
