"""An export keeps its split, and no way of opening a dataset mixes two splits."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pyarrow
import pyarrow.parquet
import pytest
from helpers import Coin, official_layout, written_set

import eartest
from eartest import EartestError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(scope="module")
def sets():
    return {s: eartest.generate(split=s, tasks=["sr"], per_task=2) for s in ("train", "test")}


def ids(dataset):
    return {item.id for item in dataset}


def records(name, **fields):
    return [
        {"instance_id": f"{name}_{answer}", "template_id": "qa_0", "question": "Is it?"}
        | {"answer": answer, **fields}
        for answer in ("yes", "no")
    ]


def write(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if path.endswith(".json"):
        Path(path).write_text(json.dumps(rows))
    else:
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)


def assert_kept_apart(source, train, test):
    with pytest.warns(UserWarning, match="only test is opened"):
        opened = eartest.open_dataset(source)
    assert (ids(opened), opened.split) == (test, "test")
    for split, expected in (("train", train), ("test", test)):
        opened = eartest.open_dataset(f"{source}:{split}")
        assert (ids(opened), opened.split) == (expected, split)
        assert ids(eartest.open_dataset(opened.location)) == expected


@pytest.mark.parametrize("form", ["art", "parquet", "lmms-eval"])
def test_exports_keep_their_split_whatever_their_folders_are_called(sets, form):
    for split, dataset in sets.items():
        eartest.export(dataset, f"both/{split}", format=form)
        assert f"**{split}** split" in Path(f"both/{split}/README.md").read_text()
    assert_kept_apart("both", ids(sets["train"]), ids(sets["test"]))
    shutil.copytree("both/train", "my-test")
    assert eartest.open_dataset("my-test").split == "train"


def test_hugging_face_datasets_sees_the_train_split(sets, tmp_path):
    import datasets

    eartest.export(sets["train"], "out", format="parquet")
    loaded = datasets.load_dataset("out", cache_dir=str(tmp_path / "cache"))
    assert loaded.num_rows == {"train": 2}


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("train/metadata.json", "test/metadata.json"),
        ("Training set/qa/metadata.json", "Test_Set/qa/metadata.json"),
        ("train-clean-100/metadata.json", "test-clean/metadata.json"),
        ("train_v2/qa/metadata.json", "test_v2/qa/metadata.json"),
        ("birds-train/metadata.json", "birds/metadata.json"),
        ("train/qa/metadata.json", "held out/qa/metadata.json"),
        ("train/metadata.json", "test/qa/metadata.json"),
        ("data/train-00000-of-00001.parquet", "data/test-00000-of-00001.parquet"),
        ("train/0000.parquet", "eval/0000.parquet"),
        ("train/test.parquet", "test/test.parquet"),
        ("qa/train.parquet", "qa/rest.parquet"),
    ],
)
def test_paths_tell_splits_apart(train, test):
    write(f"mine/{train}", records("a"))
    write(f"mine/{test}", records("b"))
    assert_kept_apart("mine", {"a_yes", "a_no"}, {"b_yes", "b_no"})


@pytest.mark.parametrize(
    ("file", "train"), [("metadata.json", " Train"), ("all.parquet", "train-clean-100")]
)
def test_records_tell_splits_apart(file, train):
    write(f"mine/{file}", records("a", split=train) + records("b", split="test"))
    assert_kept_apart("mine", {"a_yes", "a_no"}, {"b_yes", "b_no"})


def test_a_set_that_was_divided_by_hand_goes_by_its_paths():
    write("mine/train.parquet", records("a", split="test"))
    write("mine/test.parquet", records("b", split="test"))
    assert_kept_apart("mine", {"a_yes", "a_no"}, {"b_yes", "b_no"})


def test_other_words_are_not_splits():
    write("mine/train_sounds/metadata.json", records("a", split="fold1"))
    write("mine/birds/metadata.json", records("b", split=3))
    opened = eartest.open_dataset("mine")
    assert (len(opened), opened.split) == (4, "test")


def test_a_split_that_is_absent_or_unclear_is_refused(small):
    write("mine/train/metadata.json", records("a"))
    write("mine/dev/metadata.json", records("b"))
    with pytest.raises(EartestError, match="Name the one to open"):
        eartest.open_dataset("mine")
    with pytest.raises(EartestError, match=r"no test split\. It holds: train, validation"):
        eartest.open_dataset("mine:test")
    assert ids(eartest.open_dataset("mine:validation")) == {"b_yes", "b_no"}
    with pytest.raises(EartestError, match="holds only the test split"):
        eartest.open_dataset(f"{small.location}:train")


def test_the_official_data_is_a_test_set_whatever_its_files_are_called():
    files = official_layout(Path("clone")).rglob("metadata.json")
    write("copy/train-0000.parquet", [r for file in files for r in json.loads(file.read_text())])
    opened = eartest.open_dataset("copy")
    assert (opened.origin, opened.split) == ("official", "test")


def test_a_run_resumes_on_the_split_that_it_began_on():
    Path("mine").mkdir()
    written_set("mine/train")
    write("mine/test/metadata.json", records("b"))
    model = Coin()
    eartest.evaluate(model, dataset="mine:train", limit=2, out="run")
    score = eartest.evaluate(model, dataset="mine:train", out="run").score
    assert (len(model.requests), score.overall.coverage) == (4, 1)


def test_only_one_split_is_fetched_from_the_hub(monkeypatch):
    names = ["data/train-0.parquet", "data/test-0.parquet"]
    write(f"hub/{names[0]}", records("a"))
    write(f"hub/{names[1]}", records("b"))
    info = SimpleNamespace(siblings=[SimpleNamespace(rfilename=name) for name in names], sha="abc")

    def snapshot(repo, allow_patterns, local_dir, **settings):
        assert repo == "lab/set"
        (name,) = set(names) & set(allow_patterns)
        root = local_dir or Path("cache")
        (root / "data").mkdir(parents=True, exist_ok=True)
        shutil.copy(f"hub/{name}", root / name)
        return root

    monkeypatch.setattr(huggingface_hub, "dataset_info", lambda repo, revision: info)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot)
    assert_kept_apart("lab/set", {"a_yes", "a_no"}, {"b_yes", "b_no"})
    assert eartest.download("saved", repo="lab/set:train").items == 2
    assert eartest.open_dataset("saved").split == "train"


@pytest.mark.parametrize("split", ["train", "test"])
def test_a_score_says_if_it_is_on_the_train_split(sets, split):
    eartest.evaluate(Coin(), sets[split], out="run")
    notes = " ".join(eartest.score("run").to_json()["notes"])
    assert ("from a train split" in notes) == (split == "train")
