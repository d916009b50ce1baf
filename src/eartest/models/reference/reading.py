"""Reading a written account, which the control `described` sends in place of audio."""

import re
from collections.abc import Mapping, Sequence

from eartest.audio.effects import Change
from eartest.bank.facts import GENDERS, Facts
from eartest.models.reference.hearing import (
    AGES,
    Comparison,
    Hearing,
    Moment,
    Passage,
    Relation,
    Turn,
)

_RECORDING = re.compile(r"^Recording \d+: (.+?)(?: In the background: (.+)\.)?$", re.MULTILINE)
_TIMED = re.compile(r"^From (\S+) to (\S+) s(?:, (\d+) dB louder[^:]*)?: (.+)$", re.MULTILINE)
_TURN = re.compile(r'voice (\S+) \((.*?)\) says: "(.*?)"(?= Then voice | This recording |$)')
_UNCHANGED = re.compile(r'tune \S+|.*"')  # What is left of a recording without its changes.
_SOUNDS = re.compile(r"(?:the sound of|separate sounds, in this order:) (.+)\.")
_SPEED = re.compile(r"at (\d+)% of its original speed")
_CHANGES = {
    "stopping ": Change.TRUNCATED,
    "above its original volume": Change.LOUDER,
    "below its original volume": Change.QUIETER,
    "above its original pitch": Change.HIGHER,
    "below its original pitch": Change.LOWER,
    "from its end to its beginning": Change.REVERSED,
}


def read_account(text: str, facts: Facts) -> Hearing:
    """A hearing without doubts. It has no passages if the text names a sound that is not known."""
    labels = {(t.name or label.replace("_", " ")): label for label, t in facts.things.items()}
    recordings, timed = _RECORDING.findall(text), _TIMED.findall(text)
    if timed:
        recordings = [(" Then ".join(what for *_, what in timed if what.startswith("voice")), "")]
    try:
        passages = tuple(_passage(told, scene, labels) for told, scene in recordings)
        if timed:
            passages = (_scene(passages[0].turns, timed, labels),)
    except KeyError:
        return Hearing(())
    voices = [voice for told, _ in recordings for voice, _, _ in _TURN.findall(told)]
    comparison = None
    versions = [match for told, _ in recordings if (match := _UNCHANGED.match(told))]
    if len(versions) == len(recordings) == 2:
        first, second = (_change(match.string[match.end() :]) for match in versions)
        comparison = Comparison({Relation(versions[0][0] == versions[1][0], (first, second)): 1})
    return Hearing(passages, {tuple(map(voices.index, voices)): 1}, comparison)


def _passage(told: str, scene: str, labels: Mapping[str, str]) -> Passage:
    if sounds := _SOUNDS.fullmatch(told):
        names = [sounds[1]] if sounds[1] in labels else sounds[1].split(", ")
        kinds = list(dict.fromkeys(names))
        sources = tuple({labels[name]: 1.0} for name in kinds)
        return Passage(sources=sources, events=tuple(map(kinds.index, names)))
    turns = tuple(_turn(about, text) for _, about, text in _TURN.findall(told))
    return Passage(turns, {labels[scene]: 1} if scene else None, is_tune=not turns)


def _scene(
    turns: tuple[Turn, ...], timed: Sequence[tuple[str, ...]], labels: Mapping[str, str]
) -> Passage:
    moments: list[Moment] = []
    sources: list[dict[str, float]] = []
    for first, last, gain, what in timed:
        moment = Moment(float(first), float(last) - float(first), float(gain or 0), None, None)
        if not (sound := _SOUNDS.fullmatch(what)):
            moments.append(moment._replace(turn=sum(m.turn is not None for m in moments)))
            continue
        if moments and moment.start < moments[-1].start + moments[-1].seconds:
            moment = moments.pop()._replace(overlap=1)
        moments.append(moment._replace(source=len(sources)))
        sources.append({labels[sound[1]]: 1})
    return Passage(turns, sources=tuple(sources), moments=tuple(moments))


def _turn(about: str, text: str) -> Turn:
    traits = about.split(", ")
    stated = {
        "gender": [trait for trait in traits if trait in GENDERS],
        "age": [trait for trait in traits if trait in AGES],
        "accent": re.findall(r"speaking [^,]+, (.+) accent", about),
    }
    language = dict.fromkeys(re.findall(r"speaking ([^,]+)", about.lower()), 1.0)
    return Turn(text, language, {trait: dict.fromkeys(each, 1) for trait, each in stated.items()})


def _change(told: str) -> Change | None:
    if speed := _SPEED.search(told):
        return Change.FASTER if int(speed[1]) > 100 else Change.SLOWER
    return next((change for words, change in _CHANGES.items() if words in told), None)
