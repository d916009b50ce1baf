"""What many tests say together: their corrected p-values, and which contestants are tied."""

from collections.abc import Iterable, Mapping, Sequence
from string import ascii_lowercase
from typing import TypeVar

Key = TypeVar("Key")


def holm(p_values: Mapping[Key, float]) -> dict[Key, float]:
    """Holm's correction: the smallest p is multiplied by their number, the next by one less."""
    adjusted = {}
    highest = 0.0
    for position, name in enumerate(sorted(p_values, key=lambda name: p_values[name])):
        highest = max(highest, min(1.0, p_values[name] * (len(p_values) - position)))
        adjusted[name] = highest
    return adjusted


def letters(names: Sequence[str], p_values: Mapping[tuple[str, str], float]) -> dict[str, str]:
    """Two names share a letter unless their p-value is under 0.05 after Holm's correction.

    Each group grows from a pair that has no letter yet, by every name that fits in.
    """
    told_apart = {frozenset(pair) for pair, p in holm(p_values).items() if p < 0.05}

    def fits(name: str, group: Iterable[str]) -> bool:
        return all(frozenset((name, member)) not in told_apart for member in group)

    groups: list[set[str]] = []
    for place, name in enumerate(names):
        for other in names[place:]:
            group = {name, other}
            if fits(name, group) and not any(group <= known for known in groups):
                for further in names:
                    if fits(further, group):
                        group.add(further)
                groups.append(group)
    symbols = [ascii_lowercase[n % 26] + "'" * (n // 26) for n in range(len(groups))]
    return {
        name: "".join(s for s, group in zip(symbols, groups, strict=True) if name in group)
        for name in names
    }
