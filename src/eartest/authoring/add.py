"""Adding a user's recordings to a bank. Every file is checked before anything is written."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from eartest.audio.io import SAMPLE_RATE, Seconds, decode_vorbis, read_audio, to_frames
from eartest.audio.soundprint import soundprint
from eartest.authoring.editing import adding_to, open_or_blank
from eartest.authoring.events import is_cut_out, with_event
from eartest.authoring.making import (
    LONGEST_SOUND,
    NewClip,
    encode_clip,
    mark_of,
    prepare,
    sound_id,
    speech_id,
)
from eartest.authoring.meanings import require_one_meaning_each
from eartest.authoring.sources import Listing, Offer, list_offers
from eartest.bank.clips import SPLITS, Clip
from eartest.bank.fact_tables import LINES, SPEAKERS, THINGS
from eartest.bank.facts import TRAITS, Facts, Line, Speaker, Thing
from eartest.bank.labels import Match, match_labels
from eartest.bank.store import Bank, open_bank
from eartest.errors import EartestError
from eartest.files import PathLike
from eartest.notes import Note, some_of
from eartest.tables import composed
from eartest.tasks.registry import all_templates
from eartest.tasks.sentences import KINDS, script_of

_LONGEST_SCENE_OR_TUNE_FILE: Seconds = 300
_LONGEST_OTHER_FILE: Seconds = 30
_MOST_FILES_NAMED = 20


class Added(NamedTuple):
    """How many clips were new to the bank, and what its owner should know."""

    clips: int
    notices: list[Note]


class _Accepted(NamedTuple):
    offer: Offer
    new: NewClip
    was_shortened: bool
    events: list[NewClip]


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
    """Trim, level and add recordings, making the bank if it is new.

    Adding a file again changes nothing. A new take of a speaker's line replaces the old one.

    Args:
        bank: The bank's folder.
        source: A folder with a subfolder for each label, or a CSV file that lists recordings.
        kind: `sound`, `event`, `scene` or `tune`, where the source does not say. The default is
            `sound`.
        facts: A CSV file of facts about the labels, with the columns of things.csv. What the
            bank says in other columns is kept.
        licence: The recordings' licence, where the source does not say.
        author: Whom to credit, where the source does not say.
        replace: Whether a new bank replaces the bundled audio instead of extending it.
        skip_missing: Whether to pass over listed files that are not recorded yet.

    Returns:
        The number of `clips` that were new, and `notices` for the bank's owner.

    Raises:
        EartestError: If a file is silent, corrupt, cut short or of the wrong length, or a table is
            faulty or contradicts the bank. Nothing is added then.
    """
    folder = Path(bank)
    before = open_or_blank(folder, replaces=replace)
    things = _read_things(facts, folder)  # A fault in the table should not wait for the slow work.
    listing = list_offers(Path(source), kind, own_languages=_languages_of(before))
    offers = [
        offer._replace(licence=offer.licence or licence, author=offer.author or author)
        for offer in listing.offers
        if offer.path.exists() or not skip_missing
    ]
    meant = _labels_of_aliases(before, things, offers)
    offers = [o._replace(label=meant.get((o.kind, o.label), o.label)) for o in offers]
    offers = _worded_as_scripted(before, offers)
    _speakers_of(before, offers)  # Nor should a contradiction.
    accepted = _accept_all(offers, before.facts.extended_by(Facts(things=things)))
    new_clips = [each.new for each in accepted]
    prints = {new.clip: soundprint(decode_vorbis(new.content)) for new in new_clips}
    require_one_meaning_each(folder, prints)

    with adding_to(folder, replaces=replace) as editor:
        # Another process may have changed the bank meanwhile, so it is read and checked again.
        current = open_bank(folder)
        speakers = _speakers_of(current, offers)
        require_one_meaning_each(folder, prints)
        described = _read_things(facts, folder)
        undescribed = _things_without_facts(offers, known=current.facts.things | described)
        overwritten = THINGS.add(folder, described | undescribed)
        SPEAKERS.add(folder, speakers)
        LINES.add(folder, _unlisted_lines(current, offers))
        # Another encoder gives other bytes, so a clip that is there already is left alone.
        events = [event for each in accepted for event in each.events]
        latest = {new.clip.id: new for new in new_clips + events}.values()
        fresh = [
            new for new in latest if not _is_same_take(new.clip, held=editor.clips.get(new.clip.id))
        ]
        editor.store(fresh)

    notices = [
        *(
            f"{alias} is a name for {label}, so its clips are added as {label}."
            for (_, alias), label in meant.items()
        ),
        *_notices_of_facts(folder, undescribed=list(undescribed), overwritten=overwritten),
        *_notices_of_files(listing, accepted),
    ]
    return Added(
        clips=sum(not is_cut_out(new.clip) for new in fresh), notices=list(map(Note, notices))
    )


def _read_things(facts: PathLike | None, folder: Path) -> dict[str, Thing]:
    if facts is None:
        return {}
    if not Path(facts).is_file():
        raise EartestError(f"There is no facts file at {facts}.")
    return THINGS.read_changes(Path(facts), folder)


def _languages_of(bank: Bank) -> set[str]:
    spoken = {speaker.language for speaker in bank.facts.speakers.values()}
    return spoken | {country.language for country in bank.facts.countries.values()}


def _labels_of_aliases(
    bank: Bank, things: dict[str, Thing], offers: Iterable[Offer]
) -> dict[tuple[str, str], str]:
    """By kind and label. A label that has facts or clips of its own is no alias."""
    facts = bank.facts.extended_by(Facts(things=things))
    in_use = {clip.label for clip in bank.clips.values()}
    meant: dict[tuple[str, str], str] = {}
    for kind, label in sorted({(o.kind, o.label) for o in offers if o.kind in ("sound", "scene")}):
        if not facts.describes(label) and label not in in_use:
            match = match_labels(facts, [label])
            if isinstance(match, Match) and match.known:
                meant[kind, label] = match.label
    return meant


def _worded_as_scripted(bank: Bank, offers: Iterable[Offer]) -> list[Offer]:
    """Match typed text to the script's, whatever its case and punctuation."""

    def letters_of(text: str) -> str:
        return re.sub(r"\W+", "", composed(text).casefold())

    scripted = [*bank.facts.lines, *script_of(bank.facts, KINDS.values()).values()]
    for split in (None, *SPLITS):
        view = bank.in_split(split)
        for template in all_templates().values():
            scripted += [question.text for question in template.questions(view)]
    wordings = {letters_of(text): text for text in scripted}
    # A line that is not in the script is worded as the first row that has it.
    return [
        offer._replace(text=wordings.setdefault(letters_of(offer.text), offer.text))
        for offer in offers
    ]


def _speakers_of(bank: Bank, offers: Iterable[Offer]) -> dict[str, Speaker]:
    speakers: dict[str, Speaker] = {}
    for offer in offers:
        if offer.speaker is None:
            continue
        name = offer.speaker.speaker
        known = speakers.get(name) or bank.facts.speakers.get(name) or offer.speaker
        speakers[name] = _filled_in(known, told=offer.speaker, path=offer.path)
    return speakers


def _filled_in(known: Speaker, *, told: Speaker, path: Path) -> Speaker:
    """A later row may say what earlier ones left empty, but not contradict them."""
    name = known.speaker
    if known.voice or known.author:  # Only synthetic and bundled voices carry these.
        raise EartestError(
            f"{path}: the bank has a voice called {name!r} already. Use another name."
        )
    if known.asks != told.asks:
        raise EartestError(f"{path}: {name!r} cannot both ask questions and speak evidence.")
    traits = {}
    for trait in (*TRAITS, "language"):
        old, new = getattr(known, trait), getattr(told, trait)
        if old and new and old != new:
            raise EartestError(f"{path}: the {trait} of {name!r} is both {old} and {new}.")
        traits[trait] = old or new
    return dataclasses.replace(known, **traits)


def _accept_all(offers: Iterable[Offer], facts: Facts) -> list[_Accepted]:
    """Encode every offer, or name the bad files together, so that they can be mended at once."""
    accepted, problems = [], []
    for offer in offers:
        try:
            accepted.append(_accept(offer, facts))
        except EartestError as error:
            problems.append(str(error))
            if len(problems) == _MOST_FILES_NAMED:
                break
    if problems:
        raise EartestError("\n".join(problems) + " Nothing was added.")
    return accepted


def _accept(offer: Offer, facts: Facts) -> _Accepted:
    may_be_long = offer.kind in ("scene", "tune")
    longest = _LONGEST_SCENE_OR_TUNE_FILE if may_be_long else _LONGEST_OTHER_FILE
    recorded = read_audio(offer.path, max_seconds=longest)
    prepared = prepare(
        recorded, offer.kind, str(offer.path), countable=offer.countable, foreign=offer.is_foreign
    )
    mark = mark_of(offer.path.read_bytes())
    speaker = offer.speaker.speaker if offer.speaker else ""
    new = encode_clip(
        prepared,
        offer.kind,
        id=speech_id(speaker, offer.text or mark) if speaker else sound_id(offer.label, mark),
        source=f"{offer.path.name} ({mark})",
        author=offer.author,
        licence=offer.licence,
        label=offer.label,
        countable=offer.countable,
        speaker=speaker,
        text=offer.text,
        take_of=offer.take_of,
    )
    is_full_length = offer.kind == "sound" and new.clip.frames >= to_frames(LONGEST_SOUND)
    seconds_lost = (len(recorded) - new.clip.frames) / SAMPLE_RATE
    new, *events = with_event(new, recorded, facts)
    return _Accepted(offer, new, is_full_length and seconds_lost > 1, events)


def _things_without_facts(offers: Iterable[Offer], known: dict[str, Thing]) -> dict[str, Thing]:
    """An empty row for each new label, for the user to fill in."""
    labels = [offer.label for offer in offers if offer.kind in ("sound", "scene")]
    return {label: Thing(label) for label in labels if label and label not in known}


def _unlisted_lines(bank: Bank, offers: Iterable[Offer]) -> dict[str, Line]:
    texts = [offer.text for offer in offers if offer.kind == "speech" and not offer.is_foreign]
    return {text: Line(text) for text in texts if text not in bank.facts.lines}


def _is_same_take(clip: Clip, *, held: Clip | None) -> bool:
    take = attrgetter("kind", "countable", "source", "author", "licence")
    return held is not None and take(held) == take(clip) and clip.take_of in ("", held.take_of)


def _notices_of_facts(
    folder: Path, *, undescribed: Sequence[str], overwritten: Sequence[str]
) -> Iterator[str]:
    table = folder / THINGS.file
    if undescribed:
        yield f"No facts are known about {', '.join(undescribed)}. Fill them in at {table}."
    if overwritten:
        yield f"The facts file has changed what {table} said: {some_of(overwritten)}."


def _notices_of_files(listing: Listing, accepted: Sequence[_Accepted]) -> Iterator[str]:
    if unrecorded := len(listing.offers) - len(accepted):
        yield f"{unrecorded:,} files are not recorded yet."
    if listing.skipped:
        yield f"Skipped as hidden, empty or not audio: {some_of(listing.skipped)}."
    kept = {each.new.clip.id: each for each in accepted}
    if repeats := [each.offer.path for each in accepted if kept[each.new.clip.id] is not each]:
        yield f"Skipped, since a later file holds the same sound or line: {some_of(repeats)}."
    if shortened := [each.offer.path.name for each in accepted if each.was_shortened]:
        yield f"Only {LONGEST_SOUND:g} s of sound are kept from {some_of(shortened)}."
    if cut := sum(bool(each.events) for each in accepted):
        yield f"One event was also cut out of {cut:,} of the sounds, so that it can be counted."
    if any(not each.offer.licence for each in accepted):
        yield "Some clips have no licence, so sets that use them are not marked as free to share."
