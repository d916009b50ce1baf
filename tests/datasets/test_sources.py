import json
import shutil
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from helpers import official_layout, opposite, read_lines, write_lines
from hypothesis import given
from hypothesis import strategies as st

import eartest
from eartest import EartestError
from eartest.datasets.subsets import select
from eartest.ordering import grouped


@pytest.fixture(scope="module")
def official(tmp_path_factory):
    return eartest.open_dataset(official_layout(tmp_path_factory.mktemp("ART")))


@pytest.fixture(scope="module")
def parquet(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "parquet"
    eartest.export(small, folder, format="parquet", limit=36)
    return folder


@pytest.mark.parametrize("form", ["art", "parquet"])
def test_an_export_opens_with_the_same_items_and_audio(small, form):
    assert eartest.export(small, "out", format=form, limit=18) == 18
    copy, originals = eartest.open_dataset("out"), {item.id: item for item in small.items}
    assert (len(copy), copy.origin) == (18, "generated")
    for item in copy.items:
        original = originals[item.id]
        assert (item.answer, item.pair_id, item.transcript, item.slots) == (
            original.answer,
            original.pair_id,
            original.transcript,
            original.slots,
        )
        assert np.abs(copy.audio(item) - small.audio(original)).max() < 2e-5
    assert "cc-by-sa-4.0" in Path("out/README.md").read_text()
    assert "Piper" in Path("out/credits.csv").read_text()


def test_hugging_face_datasets_loads_the_export(parquet, tmp_path):
    import datasets

    for config, rows in (("all", 36), ("sound_reasoning", 4)):
        loaded = datasets.load_dataset(str(parquet), config, split="test", cache_dir=str(tmp_path))
        assert len(loaded) == rows
        assert isinstance(loaded.features["audio"], datasets.Audio)


def test_a_clone_and_its_dataset_folder_are_the_official_data(official):
    assert official.origin == "official"
    assert (
        eartest.open_dataset(Path(official.location, "dataset")).fingerprint == official.fingerprint
    )
    assert (
        eartest.open_dataset(Path(official.location, "dataset", "sound_reasoning")).origin
        == "imported"
    )


def test_a_changed_label_changes_the_fingerprint_and_maybe_is_refused(small, tmp_path):
    shutil.copytree(small.location, "copy")
    first, *rest = read_lines("copy/items.jsonl")
    write_lines("copy/items.jsonl", [first | {"answer": opposite(first["answer"])}, *rest])
    assert eartest.open_dataset("copy").fingerprint != small.fingerprint
    write_lines("copy/items.jsonl", [first | {"answer": "Maybe"}, *rest])
    with pytest.raises(EartestError, match=f"{first['id']} has the answer 'Maybe'"):
        eartest.open_dataset("copy")

    path = official_layout(tmp_path / "art", 2) / "dataset/sound_reasoning/metadata.json"
    before, text = eartest.open_dataset("art").fingerprint, path.read_text()
    path.write_text(
        "\ufeff" + text.replace('"yes"', '" YES"').replace('"answer"', '"Answer"'), encoding="utf-8"
    )
    assert eartest.open_dataset("art").fingerprint == before
    path.write_text(text.replace('"yes"', '"no"', 1))
    assert eartest.open_dataset("art").fingerprint != before
    path.write_text(text.replace('"yes"', '"Maybe"', 1))
    with pytest.raises(EartestError, match="sr_0000000 has the answer 'Maybe'"):
        eartest.open_dataset("art")


def test_repeated_parquet_rows_count_once_and_other_columns_are_named(parquet):
    shutil.copytree(parquet, "copy")
    shutil.copytree("copy/sound_reasoning", "copy/all")
    assert len(eartest.open_dataset("copy")) == 36
    pyarrow.parquet.write_table(pyarrow.table({"id": ["a"], "label": ["yes"]}), "other.parquet")
    with pytest.raises(EartestError, match=r"lacks the columns instance_id.*It has: id, label"):
        eartest.open_dataset("other.parquet")


@pytest.fixture
def hub(parquet, monkeypatch):
    files = [
        SimpleNamespace(rfilename=str(path.relative_to(parquet)))
        for path in parquet.rglob("*.parquet")
    ]
    monkeypatch.setattr(
        huggingface_hub,
        "dataset_info",
        lambda repo, revision: SimpleNamespace(siblings=files, sha="abc"),
    )

    def snapshot(repo, local_dir, **settings):
        assert (settings["revision"], settings["repo_type"]) == ("abc", "dataset")
        return shutil.copytree(parquet, local_dir, dirs_exist_ok=True) if local_dir else parquet

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot)


def test_a_download_records_its_revision_and_is_counted(hub):
    assert eartest.download("saved", repo="someone/set") == ("abc", 36)
    assert json.loads(Path("saved/download.json").read_text())["revision"] == "abc"
    assert (
        eartest.open_dataset("saved").fingerprint == eartest.open_dataset("someone/set").fingerprint
    )
    shutil.rmtree("saved/sound_reasoning")
    with pytest.raises(EartestError, match="32 of the 36"):
        eartest.open_dataset("saved")
    with pytest.raises(EartestError, match="36 items, not 9,000"):
        eartest.download("official")


@given(st.integers(1, 250), st.integers(0, 250))
def test_limits_are_nested_balanced_and_keep_pairs(small, limit, more):
    chosen = select(small.items, limit=limit)
    assert chosen == select(small.items, limit=limit + more)[: len(chosen)]
    last_family = [item for item in chosen if item.family == chosen[-1].family]
    assert len(chosen) - len(last_family) < limit <= len(chosen)
    assert set(Counter(item.pair_id for item in chosen).values()) == {2}
    sizes = Counter(item.task for item in chosen).values()
    assert max(sizes) - min(sizes) <= 4


def test_a_limit_on_the_official_data_is_not_a_prefix(official):
    assert set(
        Counter((item.task, item.answer) for item in select(official.items, limit=90)).values()
    ) == {5}
    assert Counter(item.answer for item in select(official.items, limit=8)) == {"yes": 4, "no": 4}


@pytest.mark.parametrize("which", ["full", "official"])
def test_the_human_subset(request, which):
    chosen = select(request.getfixturevalue(which).items, subset="human")
    assert set(Counter(item.task for item in chosen).values()) == {24}
    assert len({item.family for item in chosen}) == 216
    for members in grouped(chosen, lambda item: item.template).values():
        assert 2 * sum(item.answer == "yes" for item in members) == len(members)
