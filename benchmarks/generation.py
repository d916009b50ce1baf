"""Generating and rendering, and how they scale to a larger bank."""

import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from common import BIN, measure


def write_large_bank(folder: Path) -> None:
    """The bundled bank, with copies of every sound and tune under new ids."""
    from eartest.bank.clips import write_index
    from eartest.bank.store import BUNDLED, open_bank, write_manifest

    copies = []
    for clip in open_bank().of_kind("sound", "tune"):
        for number in range(4):
            label = f"{clip.label}_{number}" if clip.kind == "tune" else clip.label
            copies.append(copy := replace(clip, id=f"{clip.id}-copy{number}", label=label))
            (folder / copy.file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(BUNDLED / clip.file, folder / copy.file)
    write_index(folder, copies)
    write_manifest(folder, "everything")


def rendering(folder: Path) -> None:
    import eartest
    from eartest.datasets.recipes import Recipes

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
        large = measure(
            BIN / "eartest",
            "generate",
            "large",
            "--bank",
            "large-bank",
            "--per-task",
            10_000,
            cwd=folder,
        )
        print(f"9,000 items: {usual.seconds:.1f} s, {usual.megabytes:.0f} MB")
        print(
            f"90,000 items: {large.seconds:.1f} s ({large.seconds / usual.seconds:.1f} "
            f"times), {large.megabytes:.0f} MB"
        )
        rendering(folder / "usual")


if __name__ == "__main__":
    write_large_bank(Path(sys.argv[1])) if sys.argv[1:] else main()
