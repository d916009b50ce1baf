"""Small trees in the exact shape of public corpora, filled with bundled recordings.

Each builder takes a parent folder and returns the corpus's top folder. The ids and uploaders are
made up. The voices are synthetic, so the ages that the tables give them cannot be heard.
"""

import json
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

import soundfile

import eartest
from eartest.audio.io import resample

# For each class of the corpus, the bundled label whose recordings stand in for it.
ESC50_CLASSES = {
    "dog": "dog",
    "rooster": "rooster",
    "pig": "pig",
    "cow": "cow",
    "frog": "frog",
    "cat": "cat",
    "hen": "hen",
    "sheep": "sheep",
    "crow": "crow",
    "rain": "rain",
    "sea_waves": "sea",
    "crackling_fire": "fire",
    "crickets": "crickets",
    "chirping_birds": "songbird",
    "toilet_flush": "toilet",
    "crying_baby": "baby",
    "keyboard_typing": "typing",
    "clock_tick": "clock",
    "glass_breaking": "glass_break",
    "helicopter": "helicopter",
    "siren": "siren",
    "train": "train",
    "church_bells": "church_bell",
    "airplane": "airplane",
}
ESC10 = {"dog", "rooster", "rain", "sea_waves", "crackling_fire", "crying_baby", "clock_tick"}
ESC10 |= {"helicopter", "chainsaw", "sneezing"}
FIRST_SOUND_ID = 900_001  # Of the first source recording, in each corpus of sounds.


class FsdClip(NamedTuple):
    labels: str
    recording: str
    part: str = "dev"
    licence: str = "http://creativecommons.org/publicdomain/zero/1.0/"
    votes: tuple[float, ...] = (1.0, 1.0)


DOG = "Bark,Dog,Domestic_animals_and_pets,Animal"
FSD50K_CLIPS = (
    FsdClip(DOG, "dog"),
    FsdClip(DOG, "dog", "eval", "http://creativecommons.org/licenses/by-nc/3.0/"),
    FsdClip("Meow,Cat,Domestic_animals_and_pets,Animal", "cat", votes=(1.0, 1.0, 0.5, -1)),
    FsdClip(
        "Frog,Wild_animals,Animal", "frog", "eval", "http://creativecommons.org/licenses/by/3.0/"
    ),
    FsdClip(
        "Train,Rail_transport,Vehicle",
        "train",
        licence="http://creativecommons.org/licenses/sampling+/1.0/",
    ),
    FsdClip(DOG, "dog", votes=(1.0, 0.5, 0.5)),
    FsdClip(f"Meow,Cat,{DOG}", "cat"),
)


class Voice(NamedTuple):
    """A bundled voice, and what a corpus's table says of it."""

    bundled: str
    gender: str
    age: str = ""
    accent: str = ""


VCTK_SPEAKERS = {
    "p225": Voice("bf_alice", "F", "23", "English    Southern  England"),
    "p226": Voice("bm_daniel", "M", "22", "English    Surrey"),
    "p228": Voice("bf_emma", "F", "22", "English    Southern  England"),
    "p232": Voice("bm_fable", "M", "23", "English    Southern  England"),
    "p280": Voice("af_bella", "F", "25", "Unknown  France (mic2 files unavailable)"),
    "p294": Voice("af_heart", "F", "33", "American  San  Francisco"),
    "p311": Voice("am_adam", "M", "21", "American  Iowa"),
    "p315": Voice(
        "am_onyx", "M", "18", "American  New  England  (Text and mic2 files unavailable)"
    ),
    "p334": Voice("am_michael", "M", "18", "American  Chicago"),
    "p362": Voice("af_sarah", "F", "29", "American"),
    "s5": Voice("bf_isabella", "F", "22", "British (new speaker)"),
}
LIBRISPEECH_READERS = {
    "19": Voice("af_aoede", "F"),
    "60": Voice("am_fenrir", "M"),
    "84": Voice("af_sarah", "F"),
    "174": Voice("am_liam", "M"),
}
COMMON_VOICE_PEOPLE = {
    "en": (
        Voice("af_heart", "female_feminine", "twenties", "United States English"),
        Voice("am_adam", "male_masculine", "fourties", "United States English"),
        Voice("bf_alice", "female_feminine", "seventies", "England English"),
        Voice("bm_daniel", "male_masculine", "eighties", "England English"),
        Voice("af_bella", "female_feminine", "teens"),
        Voice("am_onyx", "", "sixties"),
    ),
    "es": (Voice("ef_dora", "female_feminine", "thirties"), Voice("em_alex", "male_masculine")),
    "ja": (Voice("jf_alpha", "female_feminine"), Voice("jm_kumo", "male_masculine")),
    "zh-CN": (Voice("zf_xiaoxiao", "female_feminine"), Voice("zm_yunxi", "male_masculine")),
}
COMMON_VOICE_COLUMNS = {
    "new": "client_id path sentence_id sentence sentence_domain up_votes down_votes age gender "
    "accents variant locale segment",
    "old": "client_id path sentence up_votes down_votes age gender accent",
}
OLD_ACCENTS = {"United States English": "us", "England English": "england"}


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def write_lines(path, lines):
    write_text(path, "".join(f"{line}\n" for line in lines))


def write_audio(path, clip, rate, *, seconds=None, gain=0.9):
    samples = gain * eartest.open_bank().samples(clip)
    if seconds:
        samples = samples[: int(seconds * eartest.SAMPLE_RATE)]
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, resample(samples, eartest.SAMPLE_RATE, rate), rate)


def recordings_of(label):
    return [clip for clip in eartest.open_bank().of_kind("sound", "scene") if clip.label == label]


@cache
def utterances_of(voice):
    """First the lines that the most voices say, in an order that is the same for all."""
    speech = eartest.open_bank().of_kind("speech")
    readers = Counter(clip.text for clip in speech)
    own = [clip for clip in speech if clip.speaker == voice]
    return sorted(own, key=lambda clip: (-readers[clip.text], clip.text))


def esc50(parent, classes=ESC50_CLASSES, takes=3):
    """A class has fewer `takes` if fewer are bundled. Cuts of one recording share its id."""
    root = Path(parent, "ESC-50-master")
    rows = ["filename,fold,target,category,esc10,src_file,take"]
    credits = ["## Licensing/attribution details for individual clips:"]
    sound_ids, cuts = {}, Counter()
    for target, (category, label) in enumerate(classes.items()):
        credits += ["", f"{101 + target} - {category}:"]
        for clip in recordings_of(label)[:takes]:
            sound = sound_ids.setdefault(clip.take_of, FIRST_SOUND_ID + len(sound_ids))
            fold, take = 1 + sound % 5, "ABCDEFGHIJ"[cuts[sound]]
            cuts[sound] += 1
            name = f"{fold}-{sound}-{take}-{target}.wav"
            write_audio(root / "audio" / name, clip, 44_100, seconds=5)
            rows.append(f"{name},{fold},{target},{category},{category in ESC10},{sound},{take}")
            credits.append(
                f"- [{fold}-{sound}-{take}.ogg]: clip derived from {label} (near) by night.wav "
                f"(http://www.freesound.org/people/user%20{sound}/sounds/{sound}/) "
                f"by user {sound} [CC-BY]"
            )
    write_lines(root / "meta" / "esc50.csv", rows)
    write_lines(root / "LICENSE", credits)
    return root


def fsd50k(parent, clips=FSD50K_CLIPS):
    root = Path(parent, "FSD50K")
    rows = {"dev": ["fname,labels,mids,split"], "eval": ["fname,labels,mids"]}
    uploads, ratings, used = {"dev": {}, "eval": {}}, {}, Counter()
    for sound, clip in enumerate(clips, FIRST_SOUND_ID):
        recording = recordings_of(clip.recording)[used[clip.recording]]
        used[clip.recording] += 1
        write_audio(
            root / f"FSD50K.{clip.part}_audio" / f"{sound}.wav", recording, 44_100, gain=0.8
        )
        mids = [f"/m/{label.lower()}" for label in clip.labels.split(",")]
        split = ",train" if clip.part == "dev" else ""
        rows[clip.part].append(f'{sound},"{clip.labels}","{",".join(mids)}"{split}')
        ratings[sound] = {mids[0]: clip.votes}
        uploads[clip.part][sound] = {
            "title": f"{clip.recording}.wav",
            "description": "",
            "tags": [clip.recording],
            "license": clip.licence,
            "uploader": f"user {sound}",
        }
    metadata = root / "FSD50K.metadata"
    for part in rows:
        write_lines(root / "FSD50K.ground_truth" / f"{part}.csv", rows[part])
        write_text(metadata / f"{part}_clips_info_FSD50K.json", json.dumps(uploads[part]))
    write_text(metadata / "pp_pnp_ratings_FSD50K.json", json.dumps(ratings))
    return root


def urbansound8k(parent):
    """A dog and a siren, and a car horn that is in the background."""
    root = Path(parent, "UrbanSound8K")
    rows, credits = ["slice_file_name,fsID,start,end,salience,fold,classID,class"], []
    clips = (("dog_bark", 3, "dog", 1), ("siren", 8, "siren", 1), ("car_horn", 1, "car_horn", 2))
    for fold, (name, class_id, label, salience) in enumerate(clips, 1):
        sound = FIRST_SOUND_ID + fold - 1
        file = f"{sound}-{class_id}-0-0.wav"
        write_audio(root / f"audio/fold{fold}" / file, recordings_of(label)[0], 48_000, seconds=4)
        rows.append(f"{file},{sound},0.0,4.0,{salience},{fold},{class_id},{name}")
        credits.append(f"{sound} by user {sound}")
    write_lines(root / "metadata" / "UrbanSound8K.csv", rows)
    write_lines(root / "FREESOUNDCREDITS.txt", credits)
    return root


def librispeech(parent, readers=LIBRISPEECH_READERS, utterances=6):
    """Each reader has two chapters, and no two readers say the same words."""
    root = Path(parent, "LibriSpeech")
    table = ["; Some pipe(|) separated metadata.", ";", ";ID  |SEX| SUBSET  |MINUTES| NAME"]
    said = set()
    for place, (reader, voice) in enumerate(readers.items()):
        subset = ("train-clean-100", "dev-clean")[place // 2 % 2]
        name = "|ABC|Reader" if reader == "60" else f"Reader {reader}"
        table.append(f"{reader:<4} | {voice.gender} | {subset:<16} | 20.18 | {name}")
        clips = [clip for clip in utterances_of(voice.bundled) if clip.text not in said][
            :utterances
        ]
        said |= {clip.text for clip in clips}
        for half in (0, 1):
            chapter = f"{reader}0{half}"
            folder, transcript = root / subset / reader / chapter, []
            for number, clip in enumerate(clips[half::2]):
                stem = f"{reader}-{chapter}-{number:04d}"
                write_audio(folder / f"{stem}.flac", clip, 16_000)
                words = "".join(c for c in clip.text.upper() if c.isalpha() or c in " '")
                transcript.append(f"{stem} {words}")
            write_lines(folder / f"{reader}-{chapter}.trans.txt", transcript)
    write_lines(root / "SPEAKERS.TXT", table)
    return root


def vctk(parent, speakers=VCTK_SPEAKERS, utterances=8, release="0.92"):
    """Everyone reads the same texts. Release 0.80 has one microphone, and bare ids in its table."""
    is_old = release == "0.80"
    root = Path(parent, "VCTK-Corpus" if is_old else "VCTK-Corpus-0.92")
    table = ["ID  AGE  GENDER  ACCENTS  REGION  " + ("" if is_old else "COMMENTS")]
    for name, voice in speakers.items():
        listed = name.removeprefix("p") if is_old else name
        table.append(f"{listed}  {voice.age}  {voice.gender}    {voice.accent}")
        for number, clip in enumerate(utterances_of(voice.bundled)[:utterances], 1):
            stem = f"{name}_{number:03d}"
            if name != "p315":
                write_lines(root / "txt" / name / f"{stem}.txt", [clip.text])
            if is_old:
                write_audio(root / "wav48" / name / f"{stem}.wav", clip, 48_000)
                continue
            for microphone in (1,) if name in ("p280", "p315") else (1, 2):
                path = root / "wav48_silence_trimmed" / name / f"{stem}_mic{microphone}.flac"
                write_audio(path, clip, 48_000, gain=0.9 / microphone)
    write_lines(root / "speaker-info.txt", table)
    return root


def common_voice(parent, people=COMMON_VOICE_PEOPLE, utterances=5, columns="new"):
    """Returns the release's folder, which has a folder for each locale."""
    root = Path(parent, "cv-corpus-20.0-2024-12-06")
    names = COMMON_VOICE_COLUMNS[columns].split()
    for locale, voices in people.items():
        rows = ["\t".join(names)]
        for voice in voices:
            for clip in utterances_of(voice.bundled)[:utterances]:
                file = f"common_voice_{locale}_{17_000_000 + len(rows)}.mp3"
                write_audio(root / locale / "clips" / file, clip, 32_000)
                cells = {
                    "client_id": voice.bundled.encode().hex().ljust(128, "0"),
                    "path": file,
                    "sentence_id": clip.text.encode().hex()[:64],
                    "sentence": clip.text,
                    "up_votes": "2",
                    "down_votes": "0",
                    "age": voice.age,
                    "gender": voice.gender if columns == "new" else voice.gender.split("_")[0],
                    "accents": voice.accent,
                    "accent": OLD_ACCENTS.get(voice.accent, ""),
                    "locale": locale,
                }
                rows.append("\t".join(cells.get(name, "") for name in names))
        write_lines(root / locale / "validated.tsv", rows)
        write_lines(root / locale / "train.tsv", rows[:2])
        for table in ("dev", "test", "other", "invalidated"):
            write_lines(root / locale / f"{table}.tsv", rows[:1])
    return root
