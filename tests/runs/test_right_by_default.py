"""What a model is sent, what is taken from it and what is kept are right with no option given."""

import json
import os
import pickle
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, EARTEST, Coin, Fixed, official_layout, stored_run, written_set

import eartest
from eartest import Condition, EartestError, ModelOptions, Prices, Reply
from eartest.datasets.subsets import select
from eartest.files import new_folder


@pytest.mark.parametrize("shot", [None, "same-template"])
def test_no_request_sees_what_another_did_to_its_audio(small, shot):
    heard, failed = [], set()

    def muting(request):
        heard.append(all(audio.any() for audio in request.audios))
        size = len(request.audio)
        for audio in request.audios:
            audio[:] = 0
        if size not in failed:
            failed.add(size)
            raise eartest.RetryableError("Once more.", wait=0)
        return "Yes"

    eartest.evaluate(muting, small, limit=4, repeats=3, condition=Condition(shot=shot))
    assert len(heard) > 12
    assert all(heard)


class Bare(eartest.Backend):
    name = "bare"

    def answer_batch(self, requests):
        return ["Yes" for _ in requests]


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda request: Reply(None), "must be a str, not NoneType"),
        (lambda request: Reply(["Yes"]), "must be a str, not list"),
        (lambda request: Reply(b"Yes"), "must be a str, not bytes"),
        (lambda request: Reply("Yes", 0.8), "status is one of"),
        (lambda request: Reply("Yes", input_tokens=[3]), "input_tokens must be one number"),
        (lambda request: Reply("Yes", p_yes=np.ones(2)), "p_yes must be one number"),
        (eartest.batched(lambda requests: {"yes": 0.9, "no": 0.1}, 2), "returned dict"),
        (eartest.batched(lambda requests: {"Yes", "No"}, 2), "returned set"),
        (eartest.batched(lambda requests: None, 2), "returned NoneType"),
        (Bare(), "list of `Reply`"),
    ],
)
def test_a_reply_of_the_wrong_shape_is_an_error(small, model, cause):
    with pytest.raises(EartestError, match=cause):
        eartest.evaluate(model, small, limit=2, in_memory=True)


def test_numpy_values_are_fine_in_a_reply(small):
    reply = Reply(
        np.str_("Yes"), input_tokens=np.int64(9), output_tokens=np.float32(1), p_yes=np.float32(0.5)
    )
    score = eartest.evaluate(lambda request: reply, small, limit=2).score
    assert (score.overall.yes_rate, score.usage.input_tokens, score.usage.output_tokens) == (
        1,
        18,
        2,
    )
    assert json.dumps(score.to_json(details=True))


def test_a_crash_in_a_function_is_told_and_incomplete_also_with_a_folder(small):
    words = iter(["Yes"] * 3)
    with pytest.warns(UserWarning, match="incomplete.*IndexError.*out='runs"):
        score = eartest.evaluate(lambda request: next(words, None) or [][0], small, limit=8).score
    assert not score.complete


def needs_audio(request):
    return "Yes" if request.audio.max() > 0.3 else "No"


def test_a_crash_under_a_control_makes_a_diagnosis_incomplete(small, cli, monkeypatch):
    monkeypatch.setattr("eartest.report.browser.SAMPLE_ITEMS", 2)
    model = f"python:{__name__}:needs_audio"
    code, out, _ = cli("diagnose", model, "--dataset", small.location, "--limit", 2, "--json")
    found = json.loads(out)
    assert (code, found["complete"]) == (1, False)
    assert not [note for note in found["notes"] if "Not run" in note]
    assert any("described" in note and "AttributeError" in note for note in found["notes"])


@pytest.mark.parametrize("prices", [Prices(input=1), Prices(output=1), Prices(audio=1)])
def test_a_cost_cap_needs_both_prices(small, prices):
    with pytest.raises(EartestError, match="Give 0 for what is free"):
        eartest.dry_run(Fixed(), small, prices=prices, max_cost=1)


@pytest.mark.parametrize(
    ("model", "options"),
    [("cascade:openai:asr+openai:llm", {}), ("openai:m", {"transcribe_replies": "openai:asr"})],
)
def test_a_cost_cap_is_refused_with_a_served_recogniser(small, server, model, options):
    capped = {"prices": Prices(1, 1), "max_cost": 1, "options": ModelOptions(server.url, **options)}
    with pytest.raises(EartestError, match="served speech recogniser"):
        eartest.evaluate(model, small, **capped)
    assert server.requests == []


def test_a_cost_cap_needs_the_count_of_priced_output(small):
    with pytest.warns(UserWarning, match="no token counts"):
        eartest.evaluate(
            lambda _: Reply("Yes", input_tokens=1), small, prices=Prices(1, 1), max_cost=1
        )


@pytest.mark.parametrize(
    "condition",
    [
        Condition(),
        Condition("descriptive"),
        Condition(prompt="Well?"),
        Condition(prompt="{question}"),
    ],
)
def test_a_question_that_is_only_written_reaches_the_model_once(condition):
    questions, model = [record["question"] for record in written_set("set")], Coin()
    assert eartest.evaluate(model, "set", condition=condition, out="run").asked == 4
    counts = [[request.prompt.count(each) for request in model.requests] for each in questions]
    assert [sorted(each) for each in counts] == [[0, 0, 0, 1]] * 4
    with pytest.warns(UserWarning, match="Nothing was asked"):
        assert eartest.evaluate(model, "set", condition=condition, out="run").reused == 4


def test_a_set_that_is_known_to_speak_its_questions_is_asked_as_the_paper_does(small):
    records = written_set("set")
    spoken = [each | {"transcript": f"{each['question'].upper()} Beep."} for each in records]
    Path("set/metadata.json").write_text(json.dumps(spoken))
    eartest.export(small, "exported", limit=2)
    for source in ("set", "exported", official_layout(Path("part"), 1), small):
        assert eartest.open_dataset(source).speaks_its_questions()


def test_a_stored_run_that_never_sent_its_questions_goes_on_so_and_says_it():
    shutil.copytree(DATA / "formats/2/wav-run", "run")
    with pytest.warns(UserWarning, match="begun without the written questions"):
        assert eartest.evaluate(Fixed(), DATA / "formats/1/wav", out="run").reused == 1


def test_a_limit_never_splits_a_four_and_stays_even_and_nested(full):
    order = select(full.items, limit=300)
    for limit in (1, 10, 18, 33, 34, 50, 62, 70):
        chosen = select(full.items, limit=limit)
        assert chosen == order[: len(chosen)]
        assert limit <= len(chosen) <= limit + 3
        assert set(Counter(item.four_id for item in chosen if item.four_id).values()) <= {4}
    assert len(select(full.items, limit=18)) == 18
    assert len(select(full.items, tasks=["sti"], limit=6)) == 8
    for limit in (36, 216, 900):
        chosen = select(full.items, limit=limit)
        assert set(Counter(item.task for item in chosen).values()) == {limit // 9}
        assert set(Counter(item.four_id for item in chosen if item.four_id).values()) == {4}


@pytest.mark.filterwarnings("ignore:Nothing was asked")
def test_a_stored_run_whose_limit_split_a_four_resumes_without_a_request():
    shutil.copytree(DATA / "formats/1/default-run", "run")
    for _ in range(2):
        result = eartest.evaluate(Fixed(), out="run", limit=18)
        assert (result.reused, result.asked, len(result.score.tasks)) == (18, 0, 9)


@pytest.mark.parametrize("damage", ["items.jsonl", "bank/things.csv", "bank/**/*.ogg", "label"])
def test_a_cached_edition_that_is_damaged_is_rebuilt(damage, monkeypatch, tmp_path):
    monkeypatch.setenv("EARTEST_CACHE", str(tmp_path / "cache"))
    folder = Path(eartest.open_dataset("edition-1").location)
    path = next(folder.glob("items.jsonl" if damage == "label" else damage))
    whole = path.read_bytes()
    cut = whole[: whole.index(b"\n", len(whole) // 9) + 1]
    path.write_bytes(whole.replace(b'"aa_0"', b'"aa_1"', 1) if damage == "label" else cut)
    assert path.read_bytes() != whole
    assert len(eartest.open_dataset("edition-1")) == 9000
    assert path.read_bytes() == whole


def test_the_draft_of_a_killed_export_is_never_read_and_is_cleared(small):
    for name in ("sets/killed", "sets/test"):
        eartest.export(small, name, limit=2, format="parquet")
    Path("sets/killed").rename("sets/.killed.0123abcd.draft")
    assert all(".draft" not in str(file) for file in eartest.open_dataset("sets")._record_files)
    with new_folder(Path("sets/under-way")) as live:
        eartest.export(small, "sets/other", limit=2)
        assert live.exists()
    assert sorted(path.name for path in Path("sets").iterdir()) == ["other", "test", "under-way"]


@pytest.mark.parametrize("kind", ["folder", "in memory", "art", "parquet"])
def test_a_dataset_can_be_pickled(small, kind):
    if kind in ("art", "parquet"):
        eartest.export(small, "set", limit=2, format=kind)
        dataset = eartest.open_dataset("set")
    else:
        dataset = small if kind == "folder" else eartest.generate(per_task=2, only=["atd_0"])
    audio = dataset.audio(dataset[1])
    copy = pickle.loads(pickle.dumps(dataset))
    assert (copy.fingerprint, copy[1]) == (dataset.fingerprint, dataset[1])
    assert np.array_equal(copy.audio(copy[1]), audio)
    assert dict(copy[1].facets) == dict(dataset[1].facets)


def test_output_to_a_file_is_utf_8_under_any_code_page(small):
    stored_run("run", small, lambda *_: "是的, żółw", items=small.items[:2])
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.check_output([*EARTEST, "responses", "run"], env=environment)
    assert "是的, żółw" in printed.decode()
