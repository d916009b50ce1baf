from pathlib import Path

import numpy as np
from helpers import tone

import eartest
from eartest.datasets.recipes import Recipes
from eartest.datasets.sample_cache import SampleCache
from eartest.datasets.subsets import select


def test_an_edition_sounds_exactly_the_same_from_a_warm_cache(full, monkeypatch):
    items = select(full.items, limit=54)
    plain = [Recipes(full.bank).render(item.tracks, item.frames) for item in items]
    for item in items:
        full.audio(item)
    monkeypatch.setattr(eartest.Bank, "samples", None)  # Nothing may be decoded.
    warm = eartest.open_dataset()
    assert all(map(np.array_equal, plain, map(warm.audio, items)))


def test_a_damaged_file_is_made_again():
    cache = SampleCache(Path("cache"))
    cache.get("a", lambda: tone(200))
    [file] = Path("cache").iterdir()
    for damaged in (b"", bytes(4), file.read_bytes()[:-8], bytes(file.stat().st_size)):
        file.write_bytes(damaged)
        assert np.array_equal(cache.get("a", lambda: tone(200)), tone(200))


def test_it_stays_within_its_limit_across_processes():
    for process in range(3):
        cache = SampleCache(Path("cache"), limit_bytes=500_000)
        for number in range(10):
            cache.get(f"{process} {number}", lambda: tone(200))
            assert 0 < sum(file.stat().st_size for file in Path("cache").iterdir()) <= 500_000
