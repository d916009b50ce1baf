"""Finding speech among other sounds, and the places at which another person takes over."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from eartest.audio import mix
from eartest.audio.bursts import Span, joined, parted, pauses, spans_where, whole
from eartest.audio.io import Samples, Seconds, to_frames
from eartest.audio.level import envelope_db, rms_db
from eartest.models.reference.probes import Classifier, Rows
from eartest.models.reference.syllabus import Example
from eartest.models.reference.whisper import FRAME, LONGEST, Layers, ShortWhisper

_LAYERS = [3, 4]
_MIXTURES = 120
_SMOOTHING = 7  # Frames.
_SHORTEST_SPEECH: Seconds = 0.2
_SHORTEST_PAUSE: Seconds = 0.15
_SHORTEST_TURN: Seconds = 0.7
_PAUSE_BETWEEN_TURNS: Seconds = 0.42
_LOGITS_A_SECOND = 40  # What a shorter pause takes from the odds of a new turn.
_SURE_OF_NEW_TURN = 2


@dataclass(frozen=True)
class SpeechFinder:
    frames: Classifier

    @classmethod
    def learn(
        cls,
        whisper: ShortWhisper,
        speech: Sequence[Example],
        others: Sequence[Example],
        random: Generator,
    ) -> Self:
        """From mixtures of the train split's speech with its other clips, which take turns."""
        rows, labels = [], []
        backgrounds = random.permutation(len(others))
        for number in range(_MIXTURES):
            said = [speech[at].samples() for at in random.integers(len(speech), size=2)]
            other = others[backgrounds[number % len(others)]].samples()
            samples, is_speech = _mixture(said[: number % 3], other, random)
            heard = _rows(whisper.layers(samples))
            rows.append(heard[::3])
            labels += np.where(is_speech[::FRAME][: len(heard) : 3], "speech", "other").tolist()
        return cls(Classifier.fit(np.vstack(rows), labels, freedom=0.001))

    def spans(self, layers: Layers) -> list[Span]:
        chances = self.frames.chances(_rows(layers))["speech"]
        smooth = np.convolve(chances, np.ones(_SMOOTHING) / _SMOOTHING, mode="same")
        found = joined(spans_where(smooth[: len(chances)] > 0.5, FRAME), _SHORTEST_PAUSE)
        return [span for span in found if span.seconds >= _SHORTEST_SPEECH]


def _rows(layers: Layers) -> Rows:
    return np.hstack(list(layers[_LAYERS]))


def _mixture(
    said: Sequence[Samples], other: Samples, random: Generator
) -> tuple[Samples, np.typing.NDArray[np.bool_]]:
    """Some sentences, mostly over the other clip, and for each sample whether it is speech."""
    parts = [np.zeros(to_frames(random.uniform(0.1, 2) if said else 3), np.float32)]
    for sentence in said:
        parts += [sentence[: to_frames(4)], np.zeros(to_frames(0.5), np.float32)]
    samples = np.concatenate(parts)
    is_speech = np.zeros(len(samples), bool)
    gain = 0.0
    if said:
        loud = spans_where(envelope_db(samples) > -30, to_frames(0.01))
        for span in joined(loud, _SHORTEST_PAUSE):
            is_speech[span.start : span.end] = True
        under = random.uniform(3, 15) if random.random() < 0.7 else 60
        gain = rms_db(said[0]) - rms_db(other) - under
    mix.add(samples, mix.fit(other, len(samples)), 0, gain)
    return mix.with_noise(samples, random.uniform(20, 60), int(random.integers(2**31))), is_speech


def turns_of(
    speech: Sequence[Span], sameness: Callable[[Span, Span], float], count: int | None
) -> list[Span]:
    """Part speech into `count` turns or, if that is None, wherever the voice plainly changes."""

    def cuts(turn: list[Span]) -> list[tuple[float, int]]:
        """For each pause, the log-odds that another person goes on, and its position."""
        found = []
        for at, pause in enumerate(pauses(turn)):
            before, after = map(whole, parted(turn, [at]))
            if min(before.seconds, after.seconds) >= _SHORTEST_TURN:
                too_short = _LOGITS_A_SECOND * max(_PAUSE_BETWEEN_TURNS - pause, 0)
                found.append((-sameness(before, after) - too_short, at))
        return found

    turns = [list(speech)]
    while len(turns) != count:
        options = [(*cut, number) for number, turn in enumerate(turns) for cut in cuts(turn)]
        if not options or (count is None and max(options)[0] < _SURE_OF_NEW_TURN):
            break
        _, at, number = max(options)
        turns[number : number + 1] = parted(turns[number], [at])
    return [whole(turn) for turn in turns]


def transcribable(turn: Span, speech: Sequence[Span]) -> list[Span]:
    """A turn in pieces that Whisper takes, parted at pauses where it has any."""
    pieces, start = [], turn.start
    while turn.end - start > LONGEST:
        ends = [span.end for span in speech if start < span.end <= start + LONGEST]
        pieces.append(Span(start, max(ends, default=start + LONGEST)))
        start = pieces[-1].end
    return [*pieces, Span(start, turn.end)]
