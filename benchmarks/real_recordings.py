"""The reference system on sets that are made from real recordings, which people labelled.

It needs a folder that holds clones of three GitHub repositories: b08202033/SAKURA,
resemble-ai/Resemblyzer and amu-cai/nEMO. Each corpus is divided into a train and a test split. The
system learns from the first, and is scored on the second.

Every fifth animal of SAKURA served to set the system's constants, and is left out here.
"""

import argparse
import csv
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from random import Random

import soundfile
from reference import YAMNET, score_each

import eartest
from eartest.audio.io import read_audio
from eartest.audio.soundprint import soundprint
from eartest.authoring.making import LONGEST_SPEECH, prepare
from eartest.bank.clips import Clip
from eartest.bank.recordings import same_recordings
from eartest.models.reference.model import Ears
from eartest.workflows.by_ear import suspects_in

PER_TASK = 120
GENDERS = {"m": "man", "f": "woman"}
Row = dict[str, object]


def rows_in(table: Path, delimiter: str = ",") -> list[dict[str, str]]:
    return list(csv.DictReader(table.read_text("utf-8").splitlines(), delimiter=delimiter))


def animals(clones: Path) -> list[Row]:
    folder = clones / "SAKURA/data/Animal"
    return [
        {"file": folder / "audio" / row["file"], "label": row["attribute_label"]}
        for number, row in enumerate(rows_in(folder / "metadata.csv"))
        if number % 5
    ]


def languages(clones: Path) -> list[Row]:
    """SAKURA does not say who speaks, so each clip stands for a speaker. `crli` allows that."""
    folder = clones / "SAKURA/data/Language"
    return [
        {"file": folder / "audio" / row["file"], "speaker": f"s{number}", "language": language}
        for number, row in enumerate(rows_in(folder / "metadata.csv"))
        if (language := row["attribute_label"]) != "English"
    ]


def librispeech(clones: Path) -> list[Row]:
    """This copy has no transcripts, so a number stands for the words of each clip."""
    folder = clones / "Resemblyzer/audio_data/librispeech_test-other"
    readers = (line.split("|") for line in (folder / "SPEAKERS.TXT").read_text().splitlines())
    genders = {cells[0].strip(): cells[1].strip().lower() for cells in readers if len(cells) > 1}
    return [
        {
            "file": path,
            "speaker": f"reader {path.parent.name}",
            "gender": GENDERS[genders[path.parent.name]],
            "text": f"Utterance {number}.",
            "take_of": path.stem.rpartition("-")[0],
        }
        for number, path in enumerate(sorted(folder.rglob("*.flac")))
    ]


def nemo(clones: Path) -> list[Row]:
    """The sentences that its nine actors read in a neutral voice."""
    return [
        {
            "file": clones / "nEMO/samples" / row["file_id"],
            "speaker": row["speaker_id"].strip(),
            "gender": GENDERS[row["gender"][0]],
            "age": "adult",  # They are 23 to 28 years old.
            "language": "Polish",
            "text": row["raw_text"],
        }
        for row in rows_in(clones / "nEMO/data.tsv", "\t")
        if row["emotion"] == "neutral" and int(Path(row["file_id"]).stem.split("_")[2]) <= 40
    ]


CORPORA = {
    animals: ["aa", "sr"],
    languages: ["crli"],
    librispeech: ["atd", "crsi", "sfc"],
    nemo: ["crsi", "sfc"],
}


def bank_of(rows: Iterable[Row], folder: Path) -> Path:
    usable = [row for row in rows if soundfile.info(row["file"]).duration <= LONGEST_SPEECH]
    folder.mkdir(parents=True)
    with (folder / "files.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(usable[0]))
        writer.writeheader()
        writer.writerows(usable)
    eartest.add_to_bank(folder / "bank", folder / "files.csv")
    return folder / "bank"


def score(name: str, rows: list[Row], tasks: list[str], folder: Path) -> None:
    bank = bank_of(rows, folder)
    made = {"bank": bank, "only_own": True, "per_task": PER_TASK, "split": "test"}
    clips = eartest.generate(folder / "set", tasks=tasks, **made).clips()
    print(f"{name}: {sum(clip.kind != 'question' for clip in clips)} clips are played.")
    variants = {name: eartest.ModelOptions(bank=bank)}
    if "sr" in tasks:
        variants[f"{name} with YAMNet"] = eartest.ModelOptions(bank=bank, tagger=YAMNET)
    score_each(folder / "set", variants, out=None)


def planted_errors(rows: list[Row], folder: Path, draws: int = 5) -> None:
    """Ten of 100 clips get the label of another animal, chosen at random."""
    labels, ears = (
        sorted({row["label"] for row in rows}),
        Ears("", eartest.ModelOptions(tagger=YAMNET)),
    )
    rows = distinct(rows)
    for seed in range(draws):
        random = Random(seed)
        chosen = [dict(row) for row in random.sample(rows, 100)]
        for row in chosen[:10]:
            row["label"] = random.choice([label for label in labels if label != row["label"]])
        bank = bank_of(chosen, folder / str(seed))
        dataset = eartest.generate(bank=bank, only_own=True, tasks=["sr"], per_task=2000)
        played = files_of(dataset.bank.clips, (clip.id for clip in dataset.clips()))
        named = files_of(dataset.bank.clips, (each.clip for each in suspects_in(dataset, ears)))
        wrong = {row["file"].name for row in chosen[:10]}
        print(
            f"Of {len(wrong & played)} wrong labels that the set plays, {len(named & wrong)} are "
            f"named, and so are {len(named - wrong)} others.",
            flush=True,
        )


def distinct(rows: list[Row]) -> list[Row]:
    """A bank refuses one recording under two labels, and some of these clips overlap."""
    clips = {str(row["file"]): prepare(read_audio(row["file"]), "sound", "") for row in rows}
    prints = {name: soundprint(samples) for name, samples in clips.items()}
    copies = same_recordings(prints, prints)
    return [row for row in rows if copies.get(str(row["file"]), set()) <= {str(row["file"])}]


def files_of(clips: Mapping[str, Clip], ids: Iterable[str]) -> set[str]:
    return {clips[clip].source.partition(" (")[0] for clip in ids}


if __name__ == "__main__":
    parts = [corpus.__name__ for corpus in CORPORA] + ["planted"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--only", choices=parts, action="append")
    arguments = parser.parse_args()
    wanted, clones = arguments.only or parts, arguments.clones.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        for corpus, tasks in CORPORA.items():
            if corpus.__name__ in wanted:
                score(corpus.__name__, corpus(clones), tasks, Path(scratch, corpus.__name__))
        if "planted" in wanted:
            planted_errors(animals(clones), Path(scratch, "planted"))
