import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import tone

import eartest
from eartest.audio.effects import Reverse
from eartest.audio.io import encode_vorbis
from eartest.bank.clips import digest
from eartest.datasets import sample_cache
from eartest.datasets.recipes import Recipes
from eartest.datasets.sample_cache import SampleCache
from eartest.datasets.subsets import select
from eartest.files import write_file
from eartest.items import Track


@pytest.fixture
def samples_folder(monkeypatch):
    monkeypatch.setenv("EARTEST_CACHE", "cache")
    return Path("cache", "samples")


@pytest.mark.parametrize("fixture", ["full", "small"])
def test_a_set_sounds_exactly_the_same_from_a_warm_cache(fixture, request, monkeypatch):
    dataset = request.getfixturevalue(fixture)
    items = select(dataset.items, limit=54)

    def heard():
        recipes = Recipes(dataset.bank)
        return [recipes.render(item.tracks, item.frames).tobytes() for item in items]

    with monkeypatch.context() as uncached:
        uncached.setattr(SampleCache, "get", lambda self, clip, effects, make: make())
        plain = heard()
    assert heard() == plain
    monkeypatch.setattr(eartest.Bank, "samples", None)  # Nothing may be decoded.
    assert heard() == plain


@pytest.mark.parametrize(("clip_id", "is_own"), [("dog-1", True), ("renamed", False)])
def test_only_bundled_audio_is_kept_whatever_its_id(bank, samples_folder, clip_id, is_own):
    dog = bank.clips["dog-1"]
    content = encode_vorbis(tone(440)) if is_own else bank.encoded(dog)
    clip = replace(dog, id=clip_id, sha256=digest(content))
    write_file(Path("bank", clip.file), content)
    own_bank = eartest.Bank({clip_id: clip}, bank.facts, {clip_id: Path("bank")})
    track = Track(clip_id, "sound", 1, start=0, frames=4000, effects=(Reverse(),))
    assert Recipes(own_bank).render([track], 4000).any()
    assert len(list(samples_folder.glob("*"))) == (0 if is_own else 2)


def test_a_warm_cache_does_not_hide_a_missing_or_changed_clip(small):
    item = small.items[0]
    small.audio(item)
    shutil.copytree(small.location, "set")
    file = Path("set/bank", small.bank.clips[item.tracks[1].clip].file)
    file.write_bytes(encode_vorbis(tone(440)))
    with pytest.raises(eartest.EartestError, match="its checksum has changed"):
        eartest.open_dataset("set").audio(item)
    file.unlink()
    with pytest.raises(eartest.EartestError, match="is missing"):
        eartest.open_dataset("set").audio(item)


def test_what_another_release_made_is_not_used(bank, monkeypatch):
    cache, clip = SampleCache(Path("cache")), bank.clips["dog-1"]
    cache.get(clip, (), lambda: tone(200))
    monkeypatch.setattr(sample_cache, "_maker", lambda: "another resampler")
    assert np.array_equal(cache.get(clip, (), lambda: tone(300)), tone(300))


def test_a_damaged_file_is_made_again(bank):
    cache, clip = SampleCache(Path("cache")), bank.clips["dog-1"]
    cache.get(clip, (), lambda: tone(200))
    [file] = Path("cache").iterdir()
    for damaged in (b"", bytes(4), file.read_bytes()[:-8], bytes(file.stat().st_size)):
        file.write_bytes(damaged)
        assert np.array_equal(cache.get(clip, (), lambda: tone(200)), tone(200))


def test_it_stays_within_its_limit_across_processes(bank):
    clips = iter(bank.clips.values())
    for _ in range(3):
        cache = SampleCache(Path("cache"), limit_bytes=500_000)
        for _ in range(10):
            cache.get(next(clips), (), lambda: tone(200))
            assert 0 < sum(file.stat().st_size for file in Path("cache").iterdir()) <= 500_000
