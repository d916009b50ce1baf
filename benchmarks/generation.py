"""Generating and rendering, and how they scale to a larger bank."""

import os
import sys
import tempfile
import time
from pathlib import Path

from common import BIN, measure


def write_bank(folder: Path) -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
    from large_bank import write_large_bank

    write_large_bank(folder, sounds=10_000, speakers=200, link_audio=True)


def rendering(folder: Path) -> None:
    import eartest
    from eartest.datasets.recipes import Recipes

    os.environ["EARTEST_CACHE"] = str(folder.parent / "cache")  # So that it begins empty.
    dataset = eartest.open_dataset(folder)
    renderer = Recipes(dataset.bank, cache_megabytes=2000)
    for label in ("decoding as it goes", "already decoded"):
        started = time.process_time()
        seconds = (
            sum(len(renderer.render(item.tracks, item.frames)) for item in dataset.items)
            / eartest.SAMPLE_RATE
        )
        print(
            f"Rendering, {label}: {seconds / (time.process_time() - started):,.0f} times real time"
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure(sys.executable, Path(__file__).resolve(), "large-bank", cwd=folder)
        usual = measure(BIN / "eartest", "generate", "usual", cwd=folder)
        print(f"9,000 items: {usual.seconds:.1f} s, {usual.megabytes:.0f} MB")
        chains = ("--task", "chain", "--per-task", 4000)
        deep = measure(BIN / "eartest", "generate", "chains", *chains, cwd=folder)
        print(f"4,000 chains: {deep.seconds:.1f} s ({deep.seconds / usual.seconds:.1f} times)")
        from_large = (BIN / "eartest", "generate", "--bank", "large-bank")
        large = measure(*from_large, "large", cwd=folder)
        print(
            f"From 10,000 sounds and 200 speakers: {large.seconds:.1f} s "
            f"({large.seconds / usual.seconds:.1f} times), {large.megabytes:.0f} MB"
        )
        refusal = measure(*from_large, "huge", "--per-task", 10**9, cwd=folder, status=2)
        print(f"A refusal: {refusal.seconds:.1f} s")
        rendering(folder / "usual")


if __name__ == "__main__":
    write_bank(Path(sys.argv[1])) if sys.argv[1:] else main()
