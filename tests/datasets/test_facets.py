import json
import pickle
import shutil
from pathlib import Path

import pytest
from helpers import DATA, Coin

import eartest

VERSION_1 = DATA / "formats" / "1"
RAINY_TALK = {
    "scene": ("stadium",),
    "voice": ("bryce", "kristin"),
    "gender": ("man", "woman"),
    "accent": ("American",),
    "language": ("english",),
    "duration": ("10-15 s",),
}
FIDDLES = {"sound": ("fiddle",), "change": ("faster", "higher"), "duration": ("15-20 s",)}


def facets_by_id(items):
    return {item.id: dict(item.facets) for item in items}


def test_facets_name_what_is_heard_and_leave_out_the_asker():
    facets = facets_by_id(eartest.open_dataset(VERSION_1 / "dataset").items)
    assert facets["atd_3_3c056e5eafec"] == FIDDLES
    assert facets["ttlr_0_d4d6affef856"] == RAINY_TALK


def test_only_counting_items_have_a_count(small):
    for item in small.items:
        events = (str(len(item.tracks) - 1),)
        assert item.facets.get("count") == (events if item.task == "aa" else None)


def test_a_pickled_item_has_its_facets_and_not_the_bank(small):
    pickled = pickle.dumps(small.items[0])
    assert len(pickled) < 3000
    assert pickle.loads(pickled).facets == small.items[0].facets


@pytest.mark.parametrize("form", ["art", "parquet"])
def test_an_export_and_a_run_on_it_keep_the_facets(small, form):
    eartest.export(small, "copy", format=form, limit=18)
    eartest.evaluate(Coin(), "copy", out="run")
    shutil.rmtree("copy")
    kept = facets_by_id(eartest.open_run("run").items)
    assert len(kept) == 18
    assert kept.items() <= facets_by_id(small.items).items()


def test_an_imported_items_facets_are_its_slots():
    item = eartest.open_dataset(VERSION_1 / "official").items[1]
    assert item.facets == {"sound": ("tone 1",), "n_sound_A": ("1",)}


def test_a_released_run_gets_its_facets_from_its_dataset_if_that_is_still_there():
    shutil.copytree(VERSION_1 / "run", "run")
    assert not any(item.facets for item in eartest.open_run("run").items)
    shutil.copytree(VERSION_1 / "dataset", "dataset")
    assert eartest.open_run("run").items[0].facets == FIDDLES

    edited = Path("dataset/items.jsonl")
    edited.write_text(edited.read_text().replace("-2.16", "-3"))
    assert not any(item.facets for item in eartest.open_run("run").items)


def test_a_released_run_on_the_default_set_gets_its_facets_without_the_old_cache():
    assert all(item.facets for item in eartest.open_run(VERSION_1 / "default-run").items)


def test_opening_a_released_run_never_downloads_its_dataset(monkeypatch):
    monkeypatch.setattr("eartest.datasets.imported.hub.open_hub", lambda repo: pytest.fail(repo))
    manifest = shutil.copytree(VERSION_1 / "official-run", Path("run")) / "run.json"
    stored = json.loads(manifest.read_text())
    manifest.write_text(json.dumps(stored | {"dataset_location": "amu-cai/ART"}))
    assert eartest.score("run").overall.n == 4
