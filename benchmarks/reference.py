"""The reference system, by default on edition 2, exported as plain audio files.

Name what to measure:

    speed      its time and memory, beside plain Whisper transcribing the same audio
    ears       its accuracy by default, with YAMNet, and with YAMNet but without each ear
    degraded   its accuracy after another level, noise 30 dB down and MP3 coding
    depths     its accuracy at each depth of chains-1, with YAMNet and by default
    deaf       what `diagnose` says of it without its `sounds` ear
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import soundfile

import eartest
import eartest.models.reference.listener as listening
from eartest.audio.degrading import through_mp3
from eartest.audio.io import SAMPLE_RATE, Samples, read_audio
from eartest.audio.level import amplitude
from eartest.audio.mix import with_noise
from eartest.display.terminal import as_text
from eartest.models.reference.hearing import EARS
from eartest.models.reference.listener import Heard, Listener
from eartest.models.reference.model import Reference
from eartest.models.reference.words import Asked
from eartest.report.findings import diagnosis_tables
from eartest.workflows import diagnose

YAMNET = "python:yamnet:scores"
ITEMS, TIMED_ITEMS, PEER_ITEMS, ITEMS_A_DEPTH = 1800, 108, 18, 120


class Remembering:
    """A listener that hears each audio once, since the ears are removed after it has listened.

    What holds no sound or scene is the same with any tagger, so that is shared with `earlier`.
    """

    def __init__(self, listener: Listener, earlier: "Remembering | None" = None) -> None:
        self.listener, self.questions = listener, listener.questions
        self.heard: dict[int, Heard] = {
            key: heard
            for key, heard in (earlier.heard if earlier else {}).items()
            if not any(passage.sources or passage.scene for passage in heard.hearing.passages)
        }

    def hear(self, audios: Sequence[Samples], written: Sequence[Asked | None]) -> list[Heard]:
        keys = [hash(audio.tobytes()) for audio in audios]
        new = [number for number, key in enumerate(keys) if key not in self.heard]
        heard = self.listener.hear([audios[n] for n in new], [written[n] for n in new])
        self.heard |= {keys[number]: each for number, each in zip(new, heard, strict=True)}
        return [self.heard[key] for key in keys]


def print_row(name: str, score: eartest.Score) -> None:
    low, high = score.overall.ci95
    tasks = " ".join(f"{code} {each.accuracy:.1%}" for code, each in score.tasks.items())
    unanswered = 1 - score.overall.relevance
    print(
        f"{name}: {score.overall.accuracy:.1%} ({low:.1%} to {high:.1%}) on {score.overall.n:,}; "
        f"{tasks}; no answer {unanswered:.1%}; AUC {score.overall.auc:.1%}",
        flush=True,
    )


def score_each(
    dataset: Path, variants: Mapping[str, eartest.ModelOptions], out: Path | None
) -> None:
    listeners: dict[str | None, Remembering] = {}
    for name, options in variants.items():
        model = Reference("", options)
        if options.tagger not in listeners:
            listeners[options.tagger] = Remembering(model.ears.listener, listeners.get(None))
        model.ears.listener = listeners[options.tagger]
        kept = {"out": out / name.replace(" ", "-")} if out else {"in_memory": True}
        print_row(name, eartest.evaluate(model, dataset, **kept).score)


def ears(dataset: Path, out: Path | None) -> None:
    variants = {"default": eartest.ModelOptions(), "yamnet": eartest.ModelOptions(tagger=YAMNET)}
    for ear in EARS:
        variants[f"yamnet without {ear}"] = eartest.ModelOptions(tagger=YAMNET, without=[ear])
    score_each(dataset, variants, out)


def degraded(dataset: Path, out: Path | None) -> None:
    random = np.random.default_rng(0)
    files = sorted(dataset.rglob("*.flac"))
    assert len(files) == ITEMS, "Some of the audio would be left as it is."
    for seed, path in enumerate(files):
        quieter = read_audio(path) * np.float32(amplitude(random.uniform(-20, -3)))
        soundfile.write(path, through_mp3(with_noise(quieter, 30, seed)), SAMPLE_RATE)
    score_each(dataset, {"degraded": eartest.ModelOptions()}, out)


def depths(out: Path) -> None:
    for name, tagger in {"yamnet": YAMNET, "default": None}.items():
        options = eartest.ModelOptions(tagger=tagger)
        asked = {"options": options, "limit": ITEMS_A_DEPTH, "out": out / name}
        print(eartest.stress("reference", vary="depth", **asked), flush=True)


def deaf(out: Path) -> None:
    """To save time, each recording is heard once, and only the controls of the verdict are run."""
    listening._REMEMBERED, diagnose.CONTROLS = 10_000, ("text-question", "described")
    options = eartest.ModelOptions(without=["sounds"])
    print(as_text(diagnosis_tables(eartest.diagnose("reference", options=options, out=out))))


def speed(dataset: Path, out: Path | None) -> None:
    """The whole command is timed. It is run once before, so that it has nothing left to learn."""
    from transformers import pipeline

    items = eartest.open_dataset(dataset)
    command = [sys.executable, "-m", "eartest", "run", "reference", "--dataset", dataset, "--json"]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*command, "--limit", "4"], cwd=folder, check=True, capture_output=True)
        started = time.perf_counter()
        printed = subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout
        ours = sum(len(items.audio(item)) for item in items) / (time.perf_counter() - started)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6

    listen = pipeline("automatic-speech-recognition", "openai/whisper-base", num_beams=1)
    audios = [items.audio(item) for item in items.items[:: len(items) // PEER_ITEMS]]
    started = time.perf_counter()
    for audio in audios:
        listen(audio, generate_kwargs={"max_new_tokens": 224, "num_beams": 1})
    plain = sum(map(len, audios)) / (time.perf_counter() - started)
    print(
        f"{json.loads(printed)['overall']['n']} items at {ours / SAMPLE_RATE:.0f} times real time, "
        f"in {peak:.2f} GB. That is {ours / plain:.1f} times as fast as plain Whisper transcribes."
    )


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (speed, ears, degraded, depths, deaf)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--out", type=Path, help="Keep the runs in this folder.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.measure in ("depths", "deaf"):  # These need recipes.
            sys.exit(measures[arguments.measure](arguments.out or Path(folder)))
        exported = Path(folder, "items")
        limit = TIMED_ITEMS if arguments.measure == "speed" else ITEMS
        eartest.export("edition-2", exported, limit=limit)
        measures[arguments.measure](exported, arguments.out)
