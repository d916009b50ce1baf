"""Adding a user's recordings to a bank. Every file is checked before anything is written."""

import re
from collections.abc import Iterable
from dataclasses import fields, replace
from pathlib import Path
from typing import NamedTuple, cast

from eartest.audio.io import SAMPLE_RATE, read_audio
from eartest.authoring.editing import create_bank, editing, open_or_blank
from eartest.authoring.prepare import encode_clip, prepare, slug, speech_id
from eartest.authoring.sources import Offer, list_offers
from eartest.bank.clips import Clip, ClipKind, digest
from eartest.bank.facts import Facts, Line, Speaker, Thing, add_records, read_things
from eartest.bank.store import Bank
from eartest.errors import EartestError
from eartest.files import PathLike, write_file
from eartest.tasks.registry import all_templates

_LONGEST_FILE = {"scene": 300, "tune": 300}
_LONGEST_OTHER = 30
_PROBLEMS_NAMED = 20


class Added(NamedTuple):
    clips: int
    notices: list[str]


def add_to_bank(
    bank: PathLike,
    source: PathLike,
    *,
    kind: str | None = None,
    facts: PathLike | None = None,
    licence: str = "",
    author: str = "",
    replace: bool = False,
    skip_missing: bool = False,
) -> Added:
    """Adding a file again changes nothing. A new take of a speaker's line replaces the old one."""
    folder = Path(bank)
    before = open_or_blank(folder, replace)
    things = {} if facts is None else read_things(Path(facts))
    listed = list_offers(Path(source), kind)
    offers = [offer for offer in listed if not skip_missing or offer.path.exists()]
    offers = _as_scripted(
        before,
        [o._replace(licence=o.licence or licence, author=o.author or author) for o in offers],
    )
    speakers = _speakers(before, offers)
    notices = (
        [f"{len(listed) - len(offers):,} files are not recorded yet."]
        if len(offers) < len(listed)
        else []
    )
    encoded = _encode_all(offers, notices)
    _require_one_label_each(before, (clip for clip, _ in encoded))

    create_bank(folder, replace)
    with editing(folder) as editor:
        known = before.facts.things | things
        new = {
            o.label: Thing(o.label)
            for o in offers
            if o.label and o.kind != "tune" and o.label not in known
        }
        english = [
            offer.text
            for offer in offers
            if offer.kind == "speech" and offer.speaker and offer.speaker.language == "english"
        ]
        own = Facts.read(folder)
        add_records(folder / "things.csv", Thing, own.things, things | new)
        add_records(folder / "speakers.csv", Speaker, own.speakers, speakers)
        add_records(
            folder / "lines.csv",
            Line,
            own.lines,
            {t: Line(t) for t in english if t not in before.facts.lines},
        )
        # Encoding differs from run to run, so a clip that is there already is left alone.
        fresh = {
            clip.id: (clip, content)
            for clip, content in encoded
            if not _is_held(editor.clips, clip)
        }
        for clip, content in fresh.values():
            write_file(folder / clip.file, content)
        editor.update(clip for clip, _ in fresh.values())
    if new:
        notices.append(
            f"No facts are known about {', '.join(new)}. Fill them in at {folder / 'things.csv'}."
        )
    if any(not offer.licence for offer in offers):
        notices.append(
            "Some clips have no licence, so sets that use them are not marked as free to share."
        )
    return Added(len(fresh), notices)


def _is_held(clips: dict[str, Clip], clip: Clip) -> bool:
    held = clips.get(clip.id)
    facets = ("kind", "countable", "source", "author", "licence")
    return held is not None and all(getattr(held, name) == getattr(clip, name) for name in facets)


def _as_scripted(bank: Bank, offers: list[Offer]) -> list[Offer]:
    """Match typed text to the script's, whatever its case and punctuation."""

    def bare(text: str) -> str:
        return re.sub(r"\W+", "", text.casefold())

    questions = [q.text for template in all_templates().values() for q in template.questions(bank)]
    wording = {bare(text): text for text in (*bank.facts.lines, *questions)}
    return [
        offer._replace(text=wording.setdefault(bare(offer.text), offer.text)) for offer in offers
    ]


def _speakers(bank: Bank, offers: Iterable[Offer]) -> dict[str, Speaker]:
    """Later rows may fill in what earlier ones left empty, but not contradict it."""
    speakers: dict[str, Speaker] = {}
    for offer in offers:
        if (new := offer.speaker) is None:
            continue
        old = speakers.get(new.speaker) or bank.facts.speakers.get(new.speaker) or new
        if old.voice or old.author:  # Only synthetic and bundled voices carry these.
            raise EartestError(
                f"{offer.path}: the bank has a voice called {new.speaker!r} already. Use another name."
            )
        if (old.use == "questions") != (new.use == "questions"):
            raise EartestError(
                f"{offer.path}: {new.speaker!r} cannot both ask questions and speak evidence."
            )
        told = {
            f.name: getattr(new, f.name)
            for f in fields(Speaker)
            if getattr(new, f.name) and f.name != "use"
        }
        for name, value in told.items():
            if getattr(old, name) not in ("", value):
                raise EartestError(
                    f"{offer.path}: the {name} of {new.speaker!r} is both {getattr(old, name)} and {value}."
                )
        speakers[new.speaker] = replace(old, **told)
    return speakers


def _encode_all(offers: Iterable[Offer], notices: list[str]) -> list[tuple[Clip, bytes]]:
    encoded, problems, shortened = [], [], []
    for offer in offers:
        try:
            clip, content, seconds = _encode(offer)
        except EartestError as error:
            problems.append(str(error))
            if len(problems) == _PROBLEMS_NAMED:
                break
            continue
        encoded.append((clip, content))
        if (
            clip.kind == "sound"
            and seconds > clip.frames / SAMPLE_RATE + 1
            and clip.frames >= 5 * SAMPLE_RATE
        ):
            shortened.append(offer.path.name)
    if problems:
        raise EartestError("\n".join(problems) + " Nothing was added.")
    if shortened:
        notices.append(
            f"Only the first 5 s of sound are kept from {', '.join(shortened[:_PROBLEMS_NAMED])}."
        )
    return encoded


def _encode(offer: Offer) -> tuple[Clip, bytes, float]:
    kind = cast(ClipKind, "sound" if offer.kind == "event" else offer.kind)
    raw = read_audio(offer.path, max_seconds=_LONGEST_FILE.get(kind, _LONGEST_OTHER))
    speaker, countable = offer.speaker, offer.kind == "event"
    foreign = speaker is not None and speaker.language != "english"
    samples = prepare(raw, kind, str(offer.path), countable=countable, foreign=foreign)
    mark = digest(offer.path.read_bytes())[:10]
    clip_id = (
        speech_id(speaker.speaker, offer.text or mark) if speaker else f"{slug(offer.label)}-{mark}"
    )
    details = {
        "label": offer.label,
        "text": offer.text,
        "speaker": speaker.speaker if speaker else "",
    }
    credit = {
        "source": f"{offer.path.name} ({mark})",
        "author": offer.author,
        "licence": offer.licence,
    }
    return *encode_clip(samples, clip_id, kind, countable=countable, **details, **credit), len(
        raw
    ) / SAMPLE_RATE


def _require_one_label_each(bank: Bank, clips: Iterable[Clip]) -> None:
    """The same recording under two labels would make items whose answer cannot be heard."""
    seen: dict[str, Clip] = {}
    for clip in (*bank.of_kind("sound", "scene", "tune"), *clips):
        if clip.label and (mark := re.search(r"\(([0-9a-f]{10})\)$", clip.source)):
            first = seen.setdefault(mark[1], clip)
            if first.label != clip.label:
                raise EartestError(
                    f"{clip.source} is labelled both {first.label} and {clip.label}. Nothing was added."
                )
