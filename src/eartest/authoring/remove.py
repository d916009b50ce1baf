"""Taking labels, speakers or a whole import out of a bank."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from eartest.authoring.corpora.finding import corpus_name
from eartest.authoring.editing import editing, require_editable
from eartest.bank import codec
from eartest.bank.clips import Clip, corpus_of
from eartest.bank.fact_tables import SPEAKERS, THINGS, speakers_as_added
from eartest.bank.facts import Speaker
from eartest.bank.store import BUNDLED
from eartest.errors import EartestError, unknown
from eartest.files import PathLike
from eartest.tables import Row, as_label


class Removed(NamedTuple):
    """How many clips were removed, in all and for each label or speaker."""

    clips: int
    by_name: dict[str, int]


class _Removal(NamedTuple):
    clips: list[Clip]
    speakers: set[str]


def remove_from_bank(
    bank: PathLike,
    names: str | Iterable[str] = (),
    *,
    corpus: str | None = None,
    dry_run: bool = False,
) -> Removed:
    """Delete a bank's own clips of some labels or speakers, or those of one import.

    The files that the clips were made from are untouched, and so are the sets that were generated
    from them. Facts and lines stay. A speaker who has no clip left is taken out of speakers.csv,
    unless you have changed their row. A recording keeps its split if it is added again.

    Args:
        bank: The bank's folder.
        names: Labels and speakers. A name that is neither may be that of an imported corpus.
        corpus: A layout, such as `esc50`. Only clips that were imported from it are removed, and
            all of them if there are no `names`.
        dry_run: Whether only to count what would be removed.

    Returns:
        The number of `clips`, which `by_name` gives for each label or speaker.

    Raises:
        EartestError: If the folder is not a bank or is part of a generated set, another process
            is changing it, a table cannot be read, or it has nothing of its own by one of the
            names. Nothing is removed then.
    """
    folder = Path(bank)
    written = [names] if isinstance(names, str) else list(names)
    if not written and corpus is None:
        raise EartestError("Name the labels or speakers to remove, or an import with --corpus.")
    require_editable(folder)
    if folder.samefile(BUNDLED):
        raise EartestError("The bundled bank cannot be changed. Name a bank of your own.")
    # Whatever can be refused is refused before anything changes.
    THINGS.rows(folder)
    speakers_as_added(folder)
    removal = _find(codec.read_index(folder), SPEAKERS.read(folder), written, corpus)
    if not dry_run:
        with editing(folder) as editor:
            removal = _find(editor.clips, SPEAKERS.read(folder), written, corpus)
            editor.update(removed=removal.clips)
            editor.remove_leftovers()
            _tidy_tables(folder, removal, kept=editor.clips.values())
    by_name = dict.fromkeys(removal.speakers, 0) | Counter(map(_name_of, removal.clips))
    return Removed(len(removal.clips), dict(sorted(by_name.items())))


def _name_of(clip: Clip) -> str:
    return clip.speaker or clip.label


def _find(
    own_clips: Mapping[str, Clip],
    own_speakers: Mapping[str, Speaker],
    written: Sequence[str],
    corpus: str | None,
) -> _Removal:
    clips, speakers = list(own_clips.values()), list(own_speakers.values())
    corpora = {*map(corpus_of, clips), *(speaker.corpus for speaker in speakers)} - {""}
    if corpus is not None:
        if corpus_name(corpus) not in corpora:
            raise _not_held("imported corpus", corpus, corpora)
        clips = [clip for clip in clips if corpus_of(clip) == corpus_name(corpus)]
        speakers = [speaker for speaker in speakers if speaker.corpus == corpus_name(corpus)]

    held = {*map(_name_of, clips), *(speaker.speaker for speaker in speakers)}
    names, whole_corpora = set() if written else held, set()
    for name in written:
        if as_label(name) in held:
            names.add(as_label(name))
        elif corpus is None and corpus_name(name) in corpora:
            whole_corpora.add(corpus_name(name))
        else:
            raise _not_held("label or speaker", name, held)
    return _Removal(
        clips=[c for c in clips if _name_of(c) in names or corpus_of(c) in whole_corpora],
        speakers={s.speaker for s in speakers if s.speaker in names or s.corpus in whole_corpora},
    )


def _not_held(what: str, name: str, held: Collection[str]) -> EartestError:
    problem = unknown(what, name, sorted(held)) if held else f"The bank has no {what} of its own."
    return EartestError(f"{problem} Bundled clips cannot be removed. Nothing was changed.")


def _tidy_tables(folder: Path, removal: _Removal, kept: Iterable[Clip]) -> None:
    """Drop the rows of the speakers and labels that are gone, unless their owner wrote in them."""
    still_heard = set(map(_name_of, kept))
    speakers = (removal.speakers - still_heard) & speakers_as_added(folder)
    labels = {clip.label for clip in removal.clips} - still_heard

    def is_empty_and_unused(row: Row) -> bool:
        has_only_a_label = sum(map(bool, row.cells.values())) == 1
        return has_only_a_label and row.label("label") in labels

    SPEAKERS.remove(folder, lambda row: row.label("speaker") in speakers)
    THINGS.remove(folder, is_empty_and_unused)
