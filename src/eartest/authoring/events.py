"""Cutting one event that can be counted out of a recording of a sound, such as one bark."""

from dataclasses import replace

import numpy as np

from eartest.audio.bursts import STEP, Span, joined, spans_where
from eartest.audio.io import Decibels, Samples, Seconds
from eartest.audio.level import count_onsets, envelope_db
from eartest.authoring.making import NewClip, encode_clip, prepare
from eartest.bank.clips import Clip
from eartest.bank.facts import Facts
from eartest.errors import EartestError

_ENDING = "-event"
_QUIET: Decibels = -30  # Against the loudest moment, as the next is.
_NEARLY_LOUDEST: Decibels = -6
_APART: Seconds = 0.25
_MARGIN: Seconds = 0.06
_SHORTEST, _LONGEST = 0.15, 2.0
_DIP: Decibels = 7  # Two barks in one breath dip by more than this between them.
_BODY, _FEWEST_STEPS_OF_BODY = 12, 7  # A click is not for long within 12 dB of its peak.
_MOST_OF_IT = 0.85


def with_event(sound: NewClip, recorded: Samples, facts: Facts) -> list[NewClip]:
    """The clip, and after it any event that is cut from its recording.

    Only labels whose `events` are named can be counted. A clip that is just one event is marked.
    """
    clip = sound.clip
    thing = facts.things.get(clip.label)
    if clip.kind != "sound" or clip.countable or not (thing and thing.events):
        return [sound]
    span = single_event(recorded)
    if span is None:
        return [sound]
    try:
        prepared = prepare(span.of(recorded, _MARGIN), "sound", clip.id, countable=True)
    except EartestError:
        return [sound]
    if len(prepared) >= _MOST_OF_IT * clip.frames:
        return [sound._replace(clip=replace(clip, countable=True))]
    event = encode_clip(
        prepared,
        "sound",
        id=event_id(clip.id),
        countable=True,
        source=f"One event of {clip.source}",
        take_of=clip.take_of or clip.id,  # Which keeps the two in one split.
        **{name: getattr(clip, name) for name in ("label", "author", "licence")},
    )
    return [sound, event]


def event_id(clip_id: str) -> str:
    return clip_id + _ENDING


def is_cut_out(clip: Clip) -> bool:
    return clip.countable and clip.id.endswith(_ENDING)


def single_event(samples: Samples) -> Span | None:
    """The loudest stretch that is plainly one event, with quiet on both sides of it.

    A much fainter one may have another source, and so may a short one beside a long sound.
    """
    samples = samples - samples.mean()
    envelope = envelope_db(samples)
    stretches = joined(spans_where(envelope > _QUIET, STEP), _APART)

    def levels(span: Span) -> Samples:
        return envelope[span.start // STEP : span.end // STEP]

    def peak(span: Span) -> Decibels:
        return float(levels(span).max())

    def energy(span: Span) -> float:
        return float(np.square(span.of(samples)).sum())

    clear = [
        span
        for span in stretches
        if span.start > 0
        and span.end < len(samples)
        and _SHORTEST <= span.seconds <= _LONGEST
        and peak(span) >= _NEARLY_LOUDEST
        and np.count_nonzero(levels(span) > peak(span) - _BODY) >= _FEWEST_STEPS_OF_BODY
        and count_onsets(span.of(samples, _MARGIN), rise=_DIP) == 1
    ]
    in_long_ones = sum(energy(span) for span in stretches if span.seconds > _LONGEST)
    return max(clear, key=peak) if clear and in_long_ones < max(map(energy, clear)) else None
