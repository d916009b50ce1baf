"""The answers that follow from the slots of official records."""

import re
from collections.abc import Callable

from eartest.bank.facts import Facts
from eartest.items import Item, slot_values
from eartest.tables import as_label

_COUNTING: dict[str, Callable[[int, int], bool]] = {
    "aa_0": lambda a, b: a == b,
    "aa_1": lambda a, b: a == 2 * b,
    "aa_2": lambda a, b: a % 2 == 0,
    "aa_3": lambda a, b: a % 2 == 1,
    "aa_4": lambda a, b: a > b,
    "aa_5": lambda a, b: a < b,
}
_LANGUAGES_HEARD = {"crli_0": 1, "crli_1": 2, "crli_2": 3, "crli_4": 1}


def speaker_genders(item: Item) -> list[str] | None:
    """Official speaker codes look like E2mA: accent, age, gender, letter."""
    codes = [
        re.fullmatch(r"[A-Z]\d([mf])[A-Z]?", speaker) for speaker in slot_values(item, "speaker")
    ]
    known = [{"m": "man", "f": "woman"}[code[1]] for code in codes if code]
    return known if known and len(known) == len(codes) else None


def answer_from_slots(item: Item, facts: Facts) -> bool | None:
    """None where the slots do not settle it."""
    speakers = slot_values(item, "speaker")
    if item.task == "aa":
        return _counted(item)
    if item.task == "crli" and speakers:
        return _languages(
            item, [as_label(speaker.partition("_")[0]) for speaker in speakers], facts
        )
    match item.template, speakers:
        case "crsi_0" | "crsi_1", [first, second]:
            return first == second
        case "crsi_2", [_, _, _, _]:
            return set(speakers[:2]) == set(speakers[2:])
        case "crsi_3", [_, _, _, _] if set(speakers[:2]) == set(speakers[2:]):
            return speakers[:2] == speakers[2:]
        case "sfc_2", [_, _] if genders := speaker_genders(item):
            return genders[0] == genders[1]
    return None


def _counted(item: Item) -> bool | None:
    first, second = item.slots.get("n_sound_A"), item.slots.get("n_sound_B")
    if not isinstance(first, int) or not isinstance(second, int) or item.template not in _COUNTING:
        return None
    # The counts apply in this order only if the question names A, and names it before B.
    place_of_a = item.question.find(str(item.slots.get("sound_A")))
    place_of_b = item.question.find(str(item.slots.get("sound_B")))
    if place_of_a < 0 or 0 <= place_of_b < place_of_a:
        return None
    return _COUNTING[item.template](first, second)


def _languages(item: Item, languages: list[str], facts: Facts) -> bool | None:
    if item.template in _LANGUAGES_HEARD:
        asked, heard = _LANGUAGES_HEARD[item.template], len(set(languages))
        # The official wording has no "exactly", so three languages leave "two languages?" open.
        return None if 1 < asked < heard else heard == asked
    home = facts.home_of(languages[0])
    if home and item.template == "crli_3" and "capital" in item.slots:
        return as_label(home.capital) == as_label(str(item.slots["capital"]))
    named = as_label(str(item.slots.get("country", "")))
    if home and item.template == "crli_5" and (named in facts.countries or named in home.borders):
        return home.is_neighbour(named)
    return None
