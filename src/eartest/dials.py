"""The dials that make the same questions easier or harder."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType

from eartest.audio.degrading import LONGEST_REVERB, TELEPHONE_RATES
from eartest.audio.effects import Change
from eartest.errors import EartestError, unknown
from eartest.items import Item

Setting = float | None
"""A dial's value. None leaves the audio as it is, and is written `off`."""

Dials = Mapping[str, float]
"""The value of each dial that is set for a new set, by name."""
NO_DIALS: Dials = MappingProxyType({})

DEPTHS = (1, 2, 3, 4)
_MOST_SETTINGS = 50


@dataclass(frozen=True)
class Dial:
    name: str
    meaning: str
    unit: str
    lowest: float
    highest: float
    usual: tuple[Setting, ...]
    """The settings that are tried if none is named, from easy to hard."""
    harder_upwards: bool = False
    in_recipes: bool = False
    """Whether it is set when a set is generated. The others act on any finished audio."""
    choices: tuple[int, ...] = ()
    """The only values that it takes, if there are few."""
    changes: tuple[Change, ...] = ()
    """The changes to a tune whose size it sets."""

    def alters(self, item: Item) -> bool:
        if self.name == "events":
            return item.task == "aa"
        if self.name == "depth":
            return item.task == "chain"
        if self.name == "scene":
            return any(track.role == "scene" for track in item.tracks)
        return not self.in_recipes or any(track.change in self.changes for track in item.tracks)

    def hardness(self, setting: Setting) -> float:
        if setting is None:
            return -math.inf
        return setting if self.harder_upwards else -setting

    def shown(self, setting: Setting, digits: int = 4) -> str:
        if setting is None:
            return "off"
        amount = f"{setting:z.{digits}g}"
        return f"{amount} {self._unit_of_one if amount == '1' else self.unit}"

    @property
    def _unit_of_one(self) -> str:
        return self.unit.removesuffix("s") if self.unit in ("semitones", "steps") else self.unit

    def read(self, given: str | Setting) -> Setting:
        """A setting from a number, or from text such as `-5`, `10 dB` or `off`."""
        text = str(given).strip().casefold().replace("\N{MINUS SIGN}", "-")
        if text in ("off", "none", "clean") and not self.in_recipes:
            return None
        try:
            value = float(text.removesuffix(self.unit.casefold()).removesuffix(self._unit_of_one))
        except ValueError:
            value = math.nan
        if value == 0 and self.name == "reverb":
            return None
        if self.choices and value not in self.choices:
            allowed = f"one of {', '.join(map(str, self.choices))}"
        elif not self.lowest <= value <= self.highest:
            allowed = f"from {self.lowest:g} to {self.highest:g}"
        else:
            return int(value) if value.is_integer() else value
        raise EartestError(f"{self.name} is {self.meaning}: {allowed} {self.unit}, not {given!r}.")


_ALL = [
    Dial("snr", "the level of the audio over white noise", "dB", -30, 60, (None, 20, 10, 0, -10)),
    Dial(
        "reverb",
        "the time in which a room's echo falls by 60 dB",
        "s",
        0.05,
        LONGEST_REVERB,
        usual=(None, 0.3, 0.6, 1.2, 2.4),
        harder_upwards=True,
    ),
    Dial(
        "telephone",
        "the bit rate of a telephone line",
        "kbit/s",
        min(TELEPHONE_RATES),
        max(TELEPHONE_RATES),
        usual=(None, 64, 32, 16),
        choices=TELEPHONE_RATES,
    ),
    Dial(
        "events",
        "the number of events to be counted",
        "in all",
        3,
        12,
        usual=(3, 4, 6, 8, 10),
        harder_upwards=True,
        in_recipes=True,
        choices=tuple(range(3, 13)),
    ),
    Dial(
        "pitch",
        "the size of a change in pitch",
        "semitones",
        0.1,
        12,
        usual=(12, 6, 3, 1, 0.5),
        changes=(Change.HIGHER, Change.LOWER),
        in_recipes=True,
    ),
    Dial(
        "speed",
        "the factor of a change in speed",
        "times",
        1.01,
        2,
        usual=(2, 1.5, 1.25, 1.1, 1.05),
        changes=(Change.FASTER, Change.SLOWER),
        in_recipes=True,
    ),
    Dial(
        "level",
        "the size of a change in level",
        "dB",
        0.25,
        20,
        usual=(20, 10, 5, 2, 1),
        changes=(Change.LOUDER, Change.QUIETER),
        in_recipes=True,
    ),
    Dial(
        "scene",
        "the level of a scene against the speech",
        "dB",
        -50,
        0,
        usual=(0, -10, -20, -30, -40),
        in_recipes=True,
    ),
    Dial(
        "depth",
        "the number of steps in a chain",
        "steps",
        min(DEPTHS),
        max(DEPTHS),
        usual=DEPTHS,
        harder_upwards=True,
        in_recipes=True,
        choices=DEPTHS,
    ),
]
DIALS = {dial.name: dial for dial in _ALL}
_OTHER_NAMES = {
    "noise": "snr",
    "reverberation": "reverb",
    "codec": "telephone",
    "count": "events",
    "steps": "depth",
    "volume": "level",
}


def dial_named(name: str) -> Dial:
    name = name.strip().casefold()
    name = _OTHER_NAMES.get(name, name)
    if name not in DIALS:
        raise unknown("dial", name, DIALS)
    return DIALS[name]


def read_range(text: str) -> tuple[Dial, list[Setting]]:
    """Read `NAME=VALUE,VALUE,...`, or a name alone. The settings come from easy to hard."""
    name, _, values = text.partition("=")
    dial = dial_named(name)
    given = [value for value in values.split(",") if value.strip()]
    settings = sorted({dial.read(value) for value in given} or dial.usual, key=dial.hardness)
    if not 2 <= len(settings) <= _MOST_SETTINGS:
        example = ",".join("off" if value is None else f"{value:g}" for value in dial.usual)
        raise EartestError(
            f"A curve takes 2 to {_MOST_SETTINGS} settings, as in --vary {dial.name}={example}."
        )
    return dial, settings


def recipe_settings(given: Dials | Iterable[str]) -> dict[str, float]:
    """Checked settings for a new set, by the dials' own names. Each text is `NAME=VALUE`."""
    named = given.items() if isinstance(given, Mapping) else (t.partition("=")[::2] for t in given)
    settings: dict[str, float] = {}
    for name, value in named:
        dial = dial_named(name)
        if not dial.in_recipes:
            flags = "--control noisy --snr" if dial.name == "snr" else f"--{dial.name}"
            raise EartestError(
                f"{dial.name} acts on a set as it is run, so use `eartest run {flags} {value}`."
            )
        setting = dial.read(value)
        assert setting is not None
        if settings.setdefault(dial.name, setting) != setting:
            raise EartestError(f"{dial.name} is set twice, to different values. Keep one.")
    return settings
