import functools
import json
from pathlib import Path

import numpy as np
import pytest

import eartest
from eartest import EartestError, Reply


def loud(request):
    share = float(np.mean(np.abs(request.audio) > 0.05))
    return Reply("Yes" if share > 0.15 else "No", p_yes=share)


def replies_of(result):
    return result.score.to_frame().drop(columns="seconds").to_dict("list")


@pytest.fixture(scope="module")
def result(small):
    return eartest.evaluate(loud, small, limit=36, in_memory=True)


def test_a_run_in_memory_writes_nothing_and_scores_as_one_in_a_folder(small):
    in_memory = eartest.evaluate(loud, small, limit=36, in_memory=True)
    assert in_memory.folder is None
    assert list(Path().iterdir()) == []
    stored = eartest.evaluate(loud, small, limit=36, out="run")
    assert in_memory.score.to_json() == stored.score.to_json()
    assert 0 < stored.score.overall.yes_rate < 1
    assert stored.score.name == "loud"


def test_a_run_in_memory_neither_reuses_nor_touches_a_stored_one(small, server):
    arguments = {"limit": 18, "options": eartest.ModelOptions(base_url=server.url)}
    folder = eartest.evaluate("openai:m", small, **arguments).folder
    log = (folder / "replies.jsonl").read_bytes()
    for fresh in (False, True):
        again = eartest.evaluate("openai:m", small, in_memory=True, fresh=fresh, **arguments)
        assert (again.reused, again.asked) == (0, 18)
    assert list(Path("runs").iterdir()) == [folder]
    assert (folder / "replies.jsonl").read_bytes() == log


def test_a_changed_function_is_asked_again(small):
    for word, yes_rate in (("Yes", 1), ("No", 0)):
        for in_memory in (False, True):
            model = functools.partial(lambda word, request: word, word)
            result = eartest.evaluate(model, small, limit=18, in_memory=in_memory)
            assert result.score.overall.yes_rate == yes_rate


def test_a_saved_run_opens_and_resumes(result, small):
    assert eartest.score(result.score.run.save("kept")).to_json() == result.score.to_json()
    resumed = eartest.evaluate(loud, small, limit=54, out="kept")
    assert (resumed.reused, resumed.asked) == (36, 18)
    with pytest.raises(EartestError, match="kept"):
        result.score.run.save("kept")


def test_runs_in_memory_compare_and_report_but_hold_no_verdicts(result):
    unsaved = eartest.generate(seed=9, per_task=4, tasks=["sr"])
    first = eartest.evaluate(loud, unsaved, in_memory=True).score.run
    second = eartest.evaluate(lambda request: "No", against=first, in_memory=True).score.run
    assert second.manifest.dataset.fingerprint == unsaved.fingerprint
    assert eartest.compare(first, second).complete
    assert list(eartest.build_report([first, second], "report").parent.glob("audio/*/*.mp3"))
    with pytest.raises(EartestError, match=r"run\.save"):
        eartest.judge(result.score.run, lambda request: "Yes")
    assert [path.name for path in Path().iterdir()] == ["report"]


def test_a_run_in_memory_stops_at_its_goal_as_a_stored_one_does(small):
    in_memory = eartest.evaluate(loud, small, until_width=0.5, in_memory=True).score
    stored = eartest.evaluate(loud, small, until_width=0.5).score
    assert in_memory.overall.n < len(small)
    assert in_memory.to_json() == stored.to_json()


def test_a_partial_score_in_memory_warns(small):
    words = iter(["Yes"] * 5)
    with pytest.warns(UserWarning, match="incomplete.*IndexError"):
        result = eartest.evaluate(
            lambda request: next(words, None) or [][0], small, limit=18, in_memory=True
        )
    assert result.score.to_flat_dict()["coverage"] == 5 / 18


def test_a_batch_function_gets_batches_and_its_replies_reach_their_items(result, small):
    sizes = []

    def answer_all(requests):
        sizes.append(len(requests))
        return map(loud, requests)

    batch = eartest.evaluate(eartest.batched(answer_all, 16), small, limit=36, in_memory=True)
    assert sizes == [16, 16, 4]
    assert replies_of(batch) == replies_of(result)
    assert batch.score.name == "answer_all"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda requests: ["Yes" for _ in requests], r"eartest\.batched"),
        (lambda request: True, "returned bool"),
        (eartest.batched(lambda requests: "No", 2), "one reply"),
        (eartest.batched(lambda requests: ["No"], 2), "1 replies to 2 requests"),
        (eartest.batched(lambda requests: [0.5, 0.5], 2), "returned float"),
        (3, "not a model"),
    ],
)
def test_a_function_of_the_wrong_shape_is_named(model, message, small):
    with pytest.raises(EartestError, match=message):
        eartest.evaluate(model, small, limit=2, in_memory=True)


def test_memory_and_a_folder_exclude_each_other(small):
    with pytest.raises(EartestError, match="only one"):
        eartest.evaluate(loud, small, out="run", in_memory=True)


@pytest.mark.parametrize("name", ["agree", "make"])
def test_the_command_line_takes_a_function_or_what_makes_one(name, cli, small, monkeypatch):
    Path(f"own_{name}.py").write_text(
        "def agree(request): return 'Yes'\ndef make(word='Yes'): return lambda request: word\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    model = f"python:own_{name}:{name}"
    code, out, _ = cli("run", model, "--dataset", small.location, "--limit", 2, "--json")
    assert (code, json.loads(out)["overall"]["yes_rate"]) == (0, 1)


def test_a_dataset_iterates_and_indexes(small):
    assert list(small) == list(small.items)
    assert small[-1] == small.items[-1]


def test_the_flat_dict_holds_only_numbers(result):
    score, flat = result.score, result.score.to_flat_dict("art/")
    assert {type(value) for value in flat.values()} == {float}
    assert (flat["art/ci95_low"], flat["art/ci95_high"]) == score.overall.ci95
    assert flat["art/auc"] == score.overall.auc
    assert flat["art/sr/accuracy"] == score.tasks["sr"].accuracy
    assert "art/repeat_sd" not in flat


def test_the_frame_has_a_row_for_each_reply_with_its_facets(result, small):
    frame = result.score.to_frame()
    by_task = frame.groupby("task").correct.mean().to_dict()
    assert by_task == {code: metrics.accuracy for code, metrics in result.score.tasks.items()}
    items = {item.id: item for item in small}
    for row in frame.fillna({"voice": ""}).itertuples():
        assert row.voice == "|".join(items[row.item].facets.get("voice", ()))


def test_a_score_shows_as_a_table_in_which_a_name_stays_text(small):
    result = eartest.evaluate(loud, small, limit=18, name="<script>x", in_memory=True)
    accuracy = f"{result.score.overall.accuracy:.1%}"
    page = result._repr_html_()
    assert f'<td>overall</td><td class="number">18</td><td class="number">{accuracy}' in page
    assert "<script>" not in page
    assert "&lt;script&gt;x" in page
    assert ["overall", "18", accuracy] in [row.split()[:3] for row in str(result.score).split("\n")]
