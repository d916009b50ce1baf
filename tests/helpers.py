"""Test models and stored runs."""

import hashlib
import json
import socket
import sys
import time
from pathlib import Path

import numpy as np
import soundfile

import eartest
from eartest.models.identity import ModelIdentity
from eartest.runs.condition import Condition
from eartest.runs.controls import stimulus
from eartest.runs.manifest import DatasetFacts, Manifest
from eartest.runs.run import Run

DATA = Path(__file__).parent / "data"
ROOT = Path(__file__).parent.parent
EARTEST = [sys.executable, "-m", "eartest"]


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def write_lines(path, records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def key_of(prompt, audio):
    return hashlib.sha256(prompt.encode() + (b"" if audio is None else audio.tobytes())).digest()


class Coin:
    """Its answer is fixed by the request, and has nothing to do with the label."""

    def __init__(self):
        self.requests = []

    def answer(self, request):
        self.requests.append(request)
        return "Yes" if key_of(request.prompt, request.audio)[0] % 2 else "No"


class Able(Coin):
    """Right under the given controls (None is the plain item), and a coin under the rest."""

    def __init__(self, dataset, items, *controls):
        super().__init__()
        self.known = {
            key_of(*stimulus(dataset, i, Condition(control=c))): i.answer
            for i in items
            for c in controls
        }

    def answer(self, request):
        return self.known.get(key_of(request.prompt, request.audio)) or super().answer(request)


def stored_run(
    folder,
    dataset,
    reply,
    *,
    items=None,
    repeats=1,
    name="model",
    condition=None,
    listeners=None,
    **settings,
):
    """Write a run in which `reply(item, repeat)` gives each text, or None for a missing reply."""
    folder, items = Path(folder), dataset.items if items is None else items
    spec = eartest.RunSpec(name, repeats=repeats, condition=condition or Condition(), **settings)
    manifest = Manifest(ModelIdentity(name), DatasetFacts.of(dataset), listeners=listeners)
    Run(spec, manifest, items, folder).store()
    replies = (
        {"id": item.id, "repeat": n, "text": reply(item, n)}
        for item in items
        for n in range(repeats)
    )
    write_lines(
        folder / "replies.jsonl", (record for record in replies if record["text"] is not None)
    )
    return folder


def opposite(answer):
    return {"yes": "no", "no": "yes"}[answer]


def right_with(chance, seed=0):
    random = np.random.default_rng(seed)
    return lambda item, repeat: item.answer if random.random() < chance else opposite(item.answer)


def tone(hertz, seconds=1.0, rate=16_000):
    return (0.3 * np.sin(2 * np.pi * hertz * np.arange(int(seconds * rate)) / rate)).astype(
        np.float32
    )


def pitch(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * 16_000 / len(samples)


def official_layout(folder, per_answer=500):
    """Metadata in the official release's shape: all yes items first, and no audio."""
    from eartest.tasks.names import TASK_FOLDERS

    for task, name in TASK_FOLDERS.items():
        records = [
            {
                "template_id": f"{task}_{n % 3}",
                "question_id": f"{task}_{n % 3}00",
                "instance_id": f"{task}_{n:07d}",
                "question": f"Is this question {n % 3}?",
                "slots": {"sound": f"sound {n}"},
                "answer": "yes" if n < per_answer else "no",
            }
            for n in range(2 * per_answer)
        ]
        (folder / "dataset" / name).mkdir(parents=True)
        (folder / "dataset" / name / "metadata.json").write_text(json.dumps(records))
    return folder


class Fixed:
    name = "fixed"

    def answer(self, request):
        return eartest.Reply("Yes", input_tokens=10, output_tokens=1)


def written_set(folder, suffix=".flac"):
    """Four items in the official layout, whose audio is a tone and does not hold the question."""
    records = [
        {
            "instance_id": f"qa_{n}",
            "template_id": "qa_0",
            "question": rf"Is tone \{n} {{high}}?",
            "answer": ["yes", "no"][n % 2],
            "transcript": f"Words {n}",
        }
        for n in range(4)
    ]
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "metadata.json").write_text(json.dumps(records))
    if suffix:
        for n in range(4):
            soundfile.write(Path(folder, f"qa_{n}{suffix}"), tone(200 + 100 * n, 0.2), 16_000)
    return records
