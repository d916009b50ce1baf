"""Importing corpora of two sizes, beside a plain loop that decodes and encodes the same files."""

import io
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr
from common import measure

SIZES = (2_000, 20_000)
RATE = 44_100
SECONDS = 0.5
LABELS = (
    "Bark,Dog,Domestic_animals_and_pets,Animal",
    "Meow,Cat,Domestic_animals_and_pets,Animal",
    "Frog,Wild_animals,Animal",
    "Crow,Bird,Wild_animals,Animal",
    "Train,Rail_transport,Vehicle",
)
FIRST_ID = 1_000_000


def write_corpus(root: Path, size: int) -> None:
    """FSD50K's shape, with a different burst of noise in each file."""
    for name in ("dev_audio", "ground_truth", "metadata"):
        (root / f"FSD50K.{name}").mkdir(parents=True)
    random = np.random.default_rng(0)
    envelope = 0.1 * np.hanning(int(SECONDS * RATE))
    ids = range(FIRST_ID, FIRST_ID + size)
    for sound_id in ids:
        burst = envelope * random.standard_normal(len(envelope))
        soundfile.write(root / "FSD50K.dev_audio" / f"{sound_id}.wav", burst, RATE)
    rows = (f'{sound_id},"{LABELS[sound_id % len(LABELS)]}",,train\n' for sound_id in ids)
    (root / "FSD50K.ground_truth/dev.csv").write_text("fname,labels,mids,split\n" + "".join(rows))
    upload = {"uploader": "someone", "license": "http://creativecommons.org/licenses/by/3.0/"}
    uploads = json.dumps(dict.fromkeys(ids, upload))
    (root / "FSD50K.metadata/dev_clips_info_FSD50K.json").write_text(uploads)


def plain_loop(root: Path) -> None:
    for path in sorted(root.glob("*/*.wav")):
        samples, rate = soundfile.read(path, dtype="float32")
        resampled = soxr.resample(samples, rate, 16_000)
        soundfile.write(io.BytesIO(), resampled, 16_000, format="OGG", compression_level=0.85)


def main() -> None:
    for size in SIZES:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_corpus(folder / "corpus", size)
            plain = measure(sys.executable, Path(__file__).resolve(), "corpus", cwd=folder)
            command = (sys.executable, "-m", "eartest", "bank", "import", "bank", "corpus")
            first = measure(*command, cwd=folder)
            clips = len((folder / "bank" / "clips.jsonl").read_text().splitlines())
            again = measure(*command, cwd=folder)
        print(
            f"{size:,} files, {clips:,} clips: {first.cpu_seconds:.0f} s of CPU, "
            f"{1000 * first.cpu_seconds / size:.1f} ms a file, "
            f"{first.cpu_seconds / plain.cpu_seconds:.1f} times the plain loop, "
            f"{first.megabytes:.0f} MB; once more, with nothing to add: {again.cpu_seconds:.1f} s"
        )


if __name__ == "__main__":
    plain_loop(Path(sys.argv[1])) if sys.argv[1:] else main()
