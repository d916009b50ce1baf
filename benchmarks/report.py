"""Building and opening a report on three runs of 9,000 items and five repeats."""

import json
import random
import shutil
import tempfile
import time
from pathlib import Path

from common import BIN, measure
from playwright.sync_api import sync_playwright

import eartest
from eartest.models.identity import ModelIdentity
from eartest.runs.manifest import DatasetFacts, Manifest
from eartest.runs.run import Run

FAILURES = [
    "I cannot hear the audio.",
    "The speaker is a man.",
    "It might be a dog.",
    "Es ist ein Hund in der Aufnahme.",
]


def write_run(folder: Path, dataset: eartest.Dataset, chance: random.Random) -> None:
    manifest = Manifest(ModelIdentity(folder.name), DatasetFacts.of(dataset))
    Run(eartest.RunSpec(folder.name, repeats=5), manifest, dataset.items, folder).store()
    with (folder / "replies.jsonl").open("w") as log:
        for item in dataset.items:
            for repeat in range(5):
                answer = (
                    f"{chance.choice([item.answer, 'yes', 'no']).title()}, I counted "
                    f"{chance.randrange(10**6)} of them."
                )
                text = chance.choice(FAILURES) if chance.random() < 0.1 else answer
                print(
                    json.dumps({"id": item.id, "repeat": repeat, "text": text, "seconds": 0.2}),
                    file=log,
                )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        root, items = Path(name), eartest.open_dataset()
        for run in "abc":
            write_run(root / run, items, random.Random(run))
        cost = measure(BIN / "eartest", "report", *"abc", "--out", "report", cwd=root)
        size = sum(file.stat().st_size for file in (root / "report").rglob("*")) / 1e6
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        started = time.perf_counter()
        page.goto((root / "report/index.html").as_uri())
        page.wait_for_selector(".unit")
        print(
            f"Built in {cost.seconds:.1f} s with {cost.cpu_seconds:.1f} s of CPU, {size:.1f} MB, "
            f"opens in {time.perf_counter() - started:.2f} s"
        )
