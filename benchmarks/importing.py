"""Importing corpora of several sizes, beside a plain loop that decodes and encodes their files."""

import argparse
import io
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr
from common import measure

SIZES = (2_000, 6_000, 20_000)
SECONDS = 0.5
FILES_IN_THE_PLAIN_LOOP = 1_000
LABELS = (
    "Bark,Dog,Domestic_animals_and_pets,Animal",
    "Meow,Cat,Domestic_animals_and_pets,Animal",
    "Frog,Wild_animals,Animal",
    "Crow,Bird,Wild_animals,Animal",
    "Train,Rail_transport,Vehicle",
)
FIRST_ID = 1_000_000
FILES_OF_A_SPEAKER = 200
SHARED_TEXTS = 24


def bursts(rate: int) -> Iterator[np.ndarray]:
    """A different burst of noise each time, since an import leaves out copies."""
    random = np.random.default_rng(0)
    envelope = 0.1 * np.hanning(int(SECONDS * rate))
    while True:
        yield envelope * random.standard_normal(len(envelope))


def write_fsd50k(root: Path, size: int) -> None:
    for name in ("dev_audio", "ground_truth", "metadata"):
        (root / f"FSD50K.{name}").mkdir(parents=True)
    ids = range(FIRST_ID, FIRST_ID + size)
    for sound_id, burst in zip(ids, bursts(44_100), strict=False):
        soundfile.write(root / "FSD50K.dev_audio" / f"{sound_id}.wav", burst, 44_100)
    rows = (f'{sound_id},"{LABELS[sound_id % len(LABELS)]}",,train\n' for sound_id in ids)
    (root / "FSD50K.ground_truth/dev.csv").write_text("fname,labels,mids,split\n" + "".join(rows))
    upload = {"uploader": "someone", "license": "http://creativecommons.org/licenses/by/3.0/"}
    uploads = json.dumps(dict.fromkeys(ids, upload))
    (root / "FSD50K.metadata/dev_clips_info_FSD50K.json").write_text(uploads)


def write_vctk(root: Path, size: int) -> None:
    rows, noise = ["ID  AGE  GENDER  ACCENTS  REGION COMMENTS\n"], bursts(48_000)
    for place in range(size // FILES_OF_A_SPEAKER):
        speaker = f"p{225 + place}"
        rows.append(f"{speaker}  23  {'FM'[place % 2]}    English    Surrey\n")
        audio, texts = root / "wav48_silence_trimmed" / speaker, root / "txt" / speaker
        audio.mkdir(parents=True)
        texts.mkdir(parents=True)
        for number in range(1, FILES_OF_A_SPEAKER + 1):
            stem = f"{speaker}_{number:03d}"
            soundfile.write(audio / f"{stem}_mic1.flac", next(noise), 48_000)
            reader = "everybody" if number <= SHARED_TEXTS else speaker
            (texts / f"{stem}.txt").write_text(f"This is sentence {number} of {reader}.\n")
    (root / "speaker-info.txt").write_text("".join(rows))


WRITERS = {"fsd50k": write_fsd50k, "vctk": write_vctk}


def plain_loop(root: Path) -> float:
    """The CPU seconds that one file takes."""
    paths = [*root.rglob("*.wav"), *root.rglob("*.flac")][:FILES_IN_THE_PLAIN_LOOP]
    started = time.process_time()
    for path in paths:
        samples, rate = soundfile.read(path, dtype="float32")
        resampled = soxr.resample(samples, rate, 16_000)
        soundfile.write(io.BytesIO(), resampled, 16_000, format="OGG", compression_level=0.85)
    return (time.process_time() - started) / len(paths)


def report(layout: str, size: int) -> None:
    command = (sys.executable, "-m", "eartest", "bank", "import", "bank", "corpus")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        WRITERS[layout](folder / "corpus", size)
        plain = plain_loop(folder / "corpus")
        first = measure(*command, cwd=folder)
        clips = len((folder / "bank" / "clips.jsonl").read_text().splitlines())
        again = measure(*command, cwd=folder)
    each = first.cpu_seconds / size
    print(
        f"{layout}, {size:,} files, {clips:,} clips: {first.cpu_seconds:.0f} s of CPU, "
        f"{1000 * each:.1f} ms a file, {each / plain:.1f} times the plain loop, "
        f"{first.megabytes:.0f} MB; once more, with nothing to add: {again.cpu_seconds:.1f} s",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layouts", nargs="+", choices=WRITERS, default=list(WRITERS))
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    options = parser.parse_args()
    for layout in options.layouts:
        for size in options.sizes:
            report(layout, size)


if __name__ == "__main__":
    main()
