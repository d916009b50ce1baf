"""Made-up corpora hold bundled clips, and a test set leaves out copies of the training ones."""

import corpus_trees


def use_no_training_clips(monkeypatch):
    recordings_of = corpus_trees.recordings_of
    monkeypatch.setattr(
        corpus_trees,
        "recordings_of",
        lambda label: [clip for clip in recordings_of(label) if clip.split != "train"],
    )
