"""The eight changes to a tune that questions ask about. `effects` holds how they are made."""

from enum import StrEnum


class Change(StrEnum):
    TRUNCATED = "truncated"
    FASTER = "faster"
    SLOWER = "slower"
    LOUDER = "louder"
    QUIETER = "quieter"
    REVERSED = "reversed"
    HIGHER = "higher"
    LOWER = "lower"


INVERSES = {
    Change.FASTER: Change.SLOWER,
    Change.SLOWER: Change.FASTER,
    Change.LOUDER: Change.QUIETER,
    Change.QUIETER: Change.LOUDER,
    Change.HIGHER: Change.LOWER,
    Change.LOWER: Change.HIGHER,
    Change.REVERSED: Change.REVERSED,
}
