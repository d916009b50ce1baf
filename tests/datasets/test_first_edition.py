"""Edition 1 is what it was when it was frozen. Never regenerate data/releases/."""

import hashlib

import numpy as np
from helpers import DATA

from eartest.datasets.describe import describe

DEFAULT_FINGERPRINT = "f8ab8ab170178e8e"


def test_edition_1_is_the_released_default_set(first_edition):
    assert first_edition.fingerprint == DEFAULT_FINGERPRINT
    # The `described` control sends these words, so a stored run depends on them.
    accounts = "".join(describe(first_edition.bank, item) for item in first_edition.items)
    assert hashlib.sha256(accounts.encode()).hexdigest()[:16] == "a72448357d8f63bb"


def test_edition_1_sounds_as_released(first_edition):
    """Every 499th sample of two items a template, and of each change."""
    items = {item.id: item for item in first_edition.items}
    with np.load(DATA / "releases" / "0.1.0-samples.npz") as released:
        assert len(released) > 100
        for item_id, samples in released.items():
            assert np.abs(first_edition.audio(items[item_id])[::499] * 32768 - samples).max() < 4, (
                item_id
            )
