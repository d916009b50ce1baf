"""Telling the clips that were imported from a corpus from all others."""

from eartest.bank.clips import Clip

AFTER_CORPUS = "--"  # No id that `bank add` makes has two hyphens in a row.


def corpus_of(clip: Clip) -> str:
    """The layout from which a clip was imported. Empty for every other clip."""
    corpus, is_imported, _ = clip.id.partition(AFTER_CORPUS)
    return corpus if is_imported else ""
