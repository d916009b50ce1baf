"""The facts behind an answer. They are found by running a rule, and watching what it reads."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, cast

from eartest.audio.io import SAMPLE_RATE
from eartest.bank.facts import TRAITS, Thing
from eartest.bank.store import Bank
from eartest.tasks import stating
from eartest.tasks.sentences import Fact, Setting
from eartest.tasks.stating import Place
from eartest.tasks.template import Evidence, Recording, Slots, Template


class Derives(Template):
    """A template that lists its facts itself, as they are not the ones that its rule reads."""

    @abstractmethod
    def facts(self, bank: Bank, slots: Slots, evidence: Evidence) -> Iterable[Fact | None]:
        """For evidence on which the rule has an answer. None stands for no fact."""


def derivation(
    template: Template, bank: Bank, slots: Slots, evidence: Evidence, answer: bool
) -> list[Fact]:
    """What is heard, and then what is known. Empty if the rule cannot be followed to `answer`."""
    # A user's rule may do anything with what it is given, and fail on a stand-in.
    with suppress(Exception):
        if not isinstance(template, Derives):
            watch = _Watch(bank, evidence)
            found = template.rule(watch.bank(), slots, watch.evidence())
            facts = sorted(filter(None, watch.facts()), key=lambda fact: fact.skill)
            return list(dict.fromkeys(facts)) if found == answer else []
    if isinstance(template, Derives) and template.rule(bank, slots, evidence) == answer:
        return list(dict.fromkeys(filter(None, template.facts(bank, slots, evidence))))
    return []


class _StandIn:
    """It acts as `real` does, but each attribute passes through `on_read`."""

    __slots__ = ("_on_read", "_place", "_real")

    def __init__(
        self, real: Any, on_read: Callable[[str, Any], Any], place: Place | None = None
    ) -> None:
        self._real, self._on_read, self._place = real, on_read, place

    def __getattr__(self, name: str) -> Any:
        return self._on_read(name, getattr(self._real, name))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, _StandIn):
            other._on_read("==", None)
        self._on_read("==", None)
        return bool(self._real == _real(other))

    def __hash__(self) -> int:
        return hash(self._real)

    def __getitem__(self, key: Any) -> Any:
        return self._on_read("[]", self._real[key])

    def __contains__(self, key: Any) -> bool:
        self._on_read("in", key)
        return key in self._real

    def __or__(self, other: Any) -> Any:
        return self._real | _real(other)


def _real(value: Any) -> Any:
    return value._real if isinstance(value, _StandIn) else value


class _Watch:
    """Gives a rule stand-ins for its bank and its evidence, and keeps what it reads of them."""

    def __init__(self, bank: Bank, evidence: Evidence) -> None:
        self._bank, self._evidence = bank, evidence
        self._read: list[Fact | None] = []
        self._compared: dict[str, dict[tuple[int, int], Place]] = {}
        """The clips whose speaker, text or source was read. Only their sameness can be heard."""

    def facts(self) -> Iterator[Fact | None]:
        for shared, read in self._compared.items():
            places = [place for _, place in sorted(read.items())]
            for later in places:
                earlier = [place for place in places if place.recording < later.recording]
                value = getattr(later.clip, shared)
                alike = [place for place in earlier if getattr(place.clip, shared) == value]
                yield from (stating.heard_relation(e, later, shared) for e in alike[:1] or earlier)
            if len(places) > 1 and places[0].recording == places[-1].recording:
                yield from (stating.heard_relation(places[0], p, shared) for p in places[1:])
        yield from self._read

    def evidence(self) -> Evidence:
        watched = (
            _StandIn(recording, partial(self._of_recording, number))
            for number, recording in enumerate(self._evidence)
        )
        return cast(tuple[Recording, ...], tuple(watched))

    def _of_recording(self, number: int, name: str, value: Any) -> Any:
        recording, first = self._evidence[number], Place(self._evidence, number, 0)
        match name:
            case "clips":
                return tuple(self._clip(first._replace(turn=turn)) for turn in range(len(value)))
            case "clip":
                return self._clip(first)
            case "scene":
                return value and self._clip(first._replace(turn=None))
            case "change" if value:
                self._read.append(first.fact(f"is {'made ' * value.endswith('er')}{value}"))
            case "starts" | "gains" | "timed" if recording.starts:
                timing = ", ".join(f"{s:g} s (+{gain:g} dB)" for _, s, gain in recording.timed())
                self._read.append(Fact("hear", f"The clips of {first.whole} start at {timing}."))
            case "[]":
                raise NotImplementedError("only a recording's named fields are followed")
        return value

    def _clip(self, place: Place) -> _StandIn:
        def on_read(name: str, value: Any) -> Any:
            if name in ("speaker", "text") and value:
                self._compare(name, place)
            elif name == "==" or (name == "label" and place.clip.kind == "tune"):
                self._compare("id", place)
            elif name == "label" and value:
                self._read.append(stating.heard_source(self._bank, place))
            elif name == "frames":
                self._read.append(place.fact(f"lasts {value / SAMPLE_RATE:.1f} s"))
            return value

        return _StandIn(place.clip, on_read, place)

    def _compare(self, shared: str, place: Place) -> None:
        self._compared.setdefault(shared, {})[place.recording, place.turn or 0] = place

    def bank(self) -> Bank:
        def on_read(name: str, value: Any) -> Any:
            if name == "facts":
                return _StandIn(value, self._of_facts)
            if name in ("thing", "speaker", "line"):
                return partial(self._looked_up, name)
            return value

        return cast(Bank, _StandIn(self._bank, on_read))

    def _looked_up(self, table: str, clip: Any) -> Any:
        found = getattr(self._bank, table)(_real(clip))
        if not isinstance(clip, _StandIn) or (place := clip._place) is None:
            return found
        if table == "thing":
            self._read.append(stating.heard_source(self._bank, place))
            return self._thing(found)

        def on_read(name: str, value: Any) -> Any:
            if name in (*TRAITS, "language"):
                self._read.append(stating.heard_trait(self._bank, place, name))
            elif name in ("speaker", "text", "=="):
                self._compare("speaker" if table == "speaker" else "text", place)
            elif name == "about":
                self._read.append(stating.heard_subject(self._bank, place))
            return value

        return _StandIn(found, on_read)

    def _of_facts(self, name: str, value: Any) -> Any:
        if name in ("countries", "home_of", "lines", "speakers"):
            raise NotImplementedError(f"what a rule reads of {name} is not followed")
        return _StandIn(value, self._of_things) if name == "things" else value

    def _of_things(self, name: str, value: Any) -> Any:
        if name == "get":
            return lambda *key: self._of_things("[]", value(*key))
        return self._thing(value) if isinstance(value, Thing) else value

    def _thing(self, thing: Thing) -> _StandIn:
        def is_bigger_than(other: Any) -> bool | None:
            self._read.append(stating.known_size(thing, _real(other)))
            return thing.is_bigger_than(_real(other))

        def of_places(name: str, value: Any) -> Any:
            if name == "in":
                self._read.append(stating.known_place(self._bank.facts, thing, value))
            return value

        def on_read(name: str, value: Any) -> Any:
            if name == "is_bigger_than":
                return is_bigger_than
            if name in ("heard_at", "never_at"):
                return _StandIn(value, of_places)
            if name in ("min_kg", "max_kg"):
                self._read.append(stating.known_weight(Setting(self._bank, ()), thing))
            elif name != "==":
                self._read.append(stating.known_attribute(thing, name))
            return value

        return _StandIn(thing, on_read)
