"""Banks that hold only the records of their own clips, for tests that mix none of their audio."""

from random import Random

from eartest.bank import codec
from eartest.bank.clips import Clip, digest
from eartest.bank.fact_tables import SPEAKERS
from eartest.bank.facts import Speaker
from eartest.bank.store import open_bank


def made_up_clip(name, kind, **fields):
    random = Random(name)
    frames = random.randrange(32_000, 64_000)
    peak = -3 - 6 * random.random()
    return Clip(name, kind, frames, -23, peak, digest(name.encode()), **fields)


def readers(count, corpus="books", language="english", **traits):
    """Men and women in turn. Each two take the next value of every other trait."""
    return [
        Speaker(
            f"{corpus or 'own'}_{language}_{number}",
            gender=("man", "woman")[number % 2],
            language=language,
            corpus=corpus,
            **{trait: values[number // 2 % len(values)] for trait, values in traits.items()},
        )
        for number in range(count)
    ]


def utterances(speakers, each=6, *, shared=0, sessions=0, wording="Line {number} by {name}."):
    """Everybody begins with the same `shared` sentences, and goes on with words of their own."""
    return [
        made_up_clip(
            f"{speaker.speaker}-{number}",
            "speech",
            speaker=speaker.speaker,
            text=f"Passage {number}."
            if number < shared
            else wording.format(number=number, name=speaker.speaker.replace("_", "")),
            take_of=f"{speaker.speaker}/{number % sessions}" if sessions else "",
        )
        for speaker in speakers
        for number in range(each)
    ]


def takes(labels, each=4, kind="sound", cuts=1):
    """Every `cuts` takes in a row are cut from one source recording."""
    return [
        made_up_clip(f"{label}-own{n}", kind, label=label, take_of=f"{label}/{n // cuts}")
        for label in labels
        for n in range(each)
    ]


def write_bank(folder, clips, speakers=()):
    folder.mkdir(exist_ok=True)
    codec.write_index(folder, clips)
    SPEAKERS.write(folder, speakers)
    codec.write_manifest(folder, inherits="everything")
    return open_bank(folder)
