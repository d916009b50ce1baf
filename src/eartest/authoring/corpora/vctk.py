"""VCTK: English speakers of many accents, who all begin with the same two passages."""

from collections.abc import Iterator
from pathlib import Path

from eartest.authoring.corpora.entries import (
    NO_TRANSCRIPT,
    Entry,
    Layout,
    age_group,
    gender_named,
    lines_of,
    names_in,
    subfolders,
)
from eartest.bank.accents import accent_named
from eartest.bank.facts import Speaker
from eartest.errors import EartestError
from eartest.ordering import grouped
from eartest.tables import as_label

_TABLE = "speaker-info.txt"
_COLUMNS = ("id", "age", "gender", "accents")
_CREDIT = "CSTR VCTK Corpus (University of Edinburgh)"
# Of releases 0.92 and 0.80. The older has one microphone, and another licence.
_AUDIO_FOLDERS = ("wav48_silence_trimmed", "wav48")
_SECOND_MICROPHONE = "the second microphone's copy"


def _read(root: Path) -> Iterator[Entry]:
    speakers = _speakers(root / _TABLE)
    audio = next((root / name for name in _AUDIO_FOLDERS if (root / name).is_dir()), None)
    if audio is None:
        raise EartestError(f"{root} has no folder {_AUDIO_FOLDERS[0]}. Unpack the audio there.")
    for folder in subfolders(audio):
        name = _speaker_name(folder.name)
        speaker = speakers.get(name) or Speaker(name, corpus=LAYOUT.name)
        yield from _read_speaker(folder, speaker, transcripts=root / "txt" / folder.name)


def _read_speaker(folder: Path, speaker: Speaker, transcripts: Path) -> Iterator[Entry]:
    files = grouped(names_in(folder, ".flac", ".wav"), _utterance_in)
    for utterance, (first, *others) in files.items():
        transcript = transcripts / f"{utterance}.txt"
        text = " ".join(" ".join(lines_of(transcript)).split()) if transcript.is_file() else ""
        yield Entry(
            folder,
            first,
            author=_CREDIT,
            licence="ODC-By-1.0" if first.endswith(f"{utterance}.wav") else "CC-BY-4.0",
            speaker=speaker,
            text=text,
            fault="" if text else NO_TRANSCRIPT,
        )
        yield from (Entry(folder, name, fault=_SECOND_MICROPHONE) for name in others)


def _utterance_in(file_name: str) -> str:
    return Path(file_name).stem.partition("_mic")[0]


def _speakers(table: Path) -> dict[str, Speaker]:
    speakers = {}
    for line in filter(str.strip, lines_of(table)):
        # What follows these columns is a region and a comment, of any number of words.
        row = dict.fromkeys(_COLUMNS, "") | dict(zip(_COLUMNS, line.split(), strict=False))
        name = _speaker_name(row["id"])
        speakers[name] = Speaker(
            name,
            gender=gender_named(row["gender"]),
            age=age_group(int(row["age"])) if row["age"].isdecimal() else "",
            accent=accent_named(row["accents"]),
            corpus=LAYOUT.name,
        )
    return speakers


def _speaker_name(written: str) -> str:
    """The older release's table leaves out the p that its folders have."""
    return as_label(f"{LAYOUT.name}_{'p' if written.isdecimal() else ''}{written}")


LAYOUT = Layout(
    name="vctk",
    title="VCTK",
    is_speech=True,
    landmark=_TABLE,
    is_root=lambda folder: (folder / _TABLE).is_file(),
    audio_folders="|".join(_AUDIO_FOLDERS),
    table_folders="txt",
    audio_file=r"(?P<speaker>p\d{3}|s5)/(?P=speaker)_\d{3}(_mic[12]\.flac|\.wav)",
    columns=frozenset(_COLUMNS),
    read=_read,
)
