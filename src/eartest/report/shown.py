"""Items as a page shows them, with their audio. The page's script reads these records as JSON."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from eartest.audio.io import SAMPLE_RATE, Samples, Seconds
from eartest.bank.store import Bank
from eartest.datasets.base import Dataset
from eartest.datasets.derived import facts_of
from eartest.datasets.recipes import evidence_of
from eartest.files import write_file
from eartest.items import Item, Track
from eartest.ordering import rank
from eartest.tasks.registry import all_templates


@dataclass
class ShownReply:
    run: str
    text: str
    outcome: str
    kind: str
    heard: str
    """A cascade's transcript."""
    p_yes: str
    rulings: list[str]
    spots: list[str]
    """The weak spots of its run that its item lies in."""
    parts: str = ""
    """How its model did on the item's parts."""
    times: int = field(default=1, compare=False)


@dataclass
class ShownTrack:
    role: str
    what: str
    start: Seconds
    seconds: Seconds


@dataclass
class ShownItem:
    id: str
    dataset: str
    """Empty unless the report has several."""
    task: str
    template: str
    question: str
    answer: str
    facets: dict[str, tuple[str, ...]]
    replies: list[ShownReply] = field(default_factory=list)
    audio: str | None = None
    seconds: Seconds | None = None
    tracks: list[ShownTrack] = field(default_factory=list)
    facts: list[tuple[str, str]] = field(default_factory=list)
    """Its derivation: the skill and the statement of each fact."""
    parts: list["ShownItem"] = field(default_factory=list)

    @classmethod
    def of(cls, item: Item, dataset: str = "") -> Self:
        facets = dict(item.facets.items())
        return cls(item.id, dataset, item.task, item.template, item.question, item.answer, facets)


def add_evidence(dataset: Dataset, shown: Mapping[str, ShownItem], folder: Path) -> None:
    """Write the audio of the items under `folder`, and add their timelines and derivations."""
    audio_folder, templates = f"audio/{dataset.fingerprint}", all_templates()

    def add(item: Item) -> None:
        samples, name = dataset.audio(item), f"{audio_folder}/{rank(item.id):x}.mp3"
        write_file(folder / name, encode_mp3(samples))
        entry = shown[item.id]
        entry.audio, entry.seconds = name, len(samples) / SAMPLE_RATE
        if dataset.recipes:
            entry.tracks = list(_shown_tracks(dataset.recipes.bank, item))
            entry.facts = [(f.skill, f.statement) for f in facts_of(dataset, item, templates)]

    sampled = [item for item in dataset.items if item.id in shown]
    dataset.write_credits(folder / audio_folder, sampled)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(add, dataset.reading_order(sampled)))


def encode_mp3(samples: Samples) -> bytes:
    """Every browser plays it. libsndfile offers only LAME's slow search, not its quick one."""
    import av  # Slow to import, and a run's own page has no audio.

    encoder = av.CodecContext.create("libmp3lame", "w")
    assert isinstance(encoder, av.AudioCodecContext)
    encoder.sample_rate, encoder.layout, encoder.format = SAMPLE_RATE, "mono", "fltp"
    encoder.bit_rate, encoder.options = 32_000, {"compression_level": "7"}
    frame = av.AudioFrame.from_ndarray(np.clip(samples, -1, 1)[None], "fltp", "mono")
    frame.sample_rate = SAMPLE_RATE
    return b"".join(map(bytes, [*encoder.encode(frame), *encoder.encode(None)]))


def _shown_tracks(bank: Bank, item: Item) -> Iterable[ShownTrack]:
    timed = (each for recording in evidence_of(bank, item.tracks) for each in recording.timed())
    louder = {clip.id: f" (+{gain:.0f} dB)" for clip, _, gain in timed if round(gain)}
    for track in item.tracks:
        what = _what(bank, track) + louder.get(track.clip, "")
        yield ShownTrack(track.role, what, track.start / SAMPLE_RATE, track.frames / SAMPLE_RATE)


def _what(bank: Bank, track: Track) -> str:
    clip = bank.clips[track.clip]
    if track.role == "question":
        return "question"
    if clip.speaker:
        return f"{clip.speaker}: {clip.text}"
    return f"{clip.label} {track.change}" if track.change else clip.label
