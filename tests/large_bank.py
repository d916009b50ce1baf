"""A large bank, made of copies of the bundled clips under other names."""

from dataclasses import replace
from itertools import cycle, islice

from eartest.bank import codec
from eartest.bank.fact_tables import SPEAKERS
from eartest.bank.store import BUNDLED, open_bank


def write_large_bank(folder, *, sounds, speakers, link_audio=False):
    """A fifth of the speakers are foreign. Each English one says every line of the test split."""
    bank = open_bank().in_split("test")
    originals = {}

    def copy(clip, number, **changes):
        made = replace(clip, id=f"{clip.id}-copy{number}", split="", **changes)
        originals[made] = clip

    for number, clip in enumerate(islice(cycle(bank.of_kind("sound", "scene")), sounds)):
        copy(clip, number)
    for number, clip in enumerate(islice(cycle(bank.of_kind("tune")), sounds // 50)):
        copy(clip, number, label=f"tune_{number}")
    speech = bank.of_kind("speech")
    every_line = {clip.text: clip for clip in speech if not clip.heard_language}.values()
    english = cycle(bank.speakers())
    foreign = cycle(dict.fromkeys(bank.speaker(clip) for clip in speech if clip.heard_language))
    people = []
    for number in range(speakers):
        like = next(english if number % 5 else foreign)
        people.append(replace(like, speaker=f"person_{number}", voice="", split=""))
        said = every_line if number % 5 else [c for c in speech if c.speaker == like.speaker]
        for clip in said:
            copy(clip, number, speaker=f"person_{number}")

    folder.mkdir(parents=True)
    for made, clip in originals.items() if link_audio else ():
        (folder / made.file).parent.mkdir(parents=True, exist_ok=True)
        (folder / made.file).symlink_to(BUNDLED / clip.file)
    codec.write_index(folder, originals)
    SPEAKERS.write(folder, people)
    codec.write_manifest(folder, inherits="everything")
    return folder
