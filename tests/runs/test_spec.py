"""A run's spec: it is passed whole, stored without keys, named in a signature, and repeated."""

import dataclasses
import hashlib
import json
import shutil
import sys
import warnings
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from fake_server import FakeServer
from helpers import DATA, Coin, Fixed, read_lines, stored_run, write_lines, written_set

import eartest
from eartest import Condition, Decoding, EartestError, ModelOptions, RunSpec, reader
from eartest.cli import app
from eartest.runs.spec import RunKeywords

COIN = "python:helpers:Coin"
KEY = "sk-secret-0123456789abcdefghijklmnop"


def test_the_keywords_are_the_fields_of_the_spec():
    assert ["model", "dataset", *RunKeywords.__annotations__] == [
        field.name for field in dataclasses.fields(RunSpec)
    ]


def test_a_misspelt_keyword_is_refused(small):
    for function in (eartest.evaluate, eartest.dry_run, eartest.diagnose):
        with pytest.raises(TypeError, match="limt"):
            function(Coin(), small, limt=2)


def test_a_series_takes_no_goal(small):
    with pytest.raises(EartestError, match="single run"):
        eartest.diagnose(Coin(), small, until_width=0.1)


def test_the_command_line_and_python_build_the_same_spec(small, server, cli):
    flags = "--limit 2 --task sr --repeats 2 --mode descriptive --seed 3 --reverb 0.5 --name net"
    flags += (
        " --extra top_k=2 --retries 1 --price-input 2 --price-output 0 --max-cost 9 --timeout 7"
    )
    where = ["--dataset", small.location, "--base-url", server.url]
    assert cli("run", "openai:fake", *flags.split(), *where, "--out", "typed")[0] == 0
    spec = RunSpec(
        "openai:fake",
        small,
        name="net",
        options=ModelOptions(server.url, extra={"top_k": 2}, timeout=7),
        limit=np.int64(2),
        tasks=["sr"],
        repeats=2,
        condition=Condition("descriptive", reverb=np.float64(0.5), decoding=Decoding(seed=3)),
        prices=eartest.Prices(2, 0),
        max_cost=9,
        retries=1,
    )
    called = eartest.evaluate(spec, out="called").score.run
    assert eartest.open_run("typed").spec == eartest.open_run("called").spec == called.spec
    assert (called.spec.dataset, called.spec.out) == (small.location, None)
    with pytest.raises(dataclasses.FrozenInstanceError):
        spec.limit = 4


def test_every_flag_that_asks_a_model_is_in_a_section_of_the_help():
    for command in ("run", "diagnose", "stress"):
        loose = [each.name for each in app.commands[command].params if not hasattr(each, "section")]
        assert loose == ["model", "as_json", *["others"] * (command == "stress")]


def test_no_key_reaches_a_stored_spec(server, monkeypatch):
    written_set("set")
    monkeypatch.setenv("MY_KEY", KEY)
    options = ModelOptions(f"{server.url}?api-version=7&k={KEY}", api_key_env="MY_KEY")
    spec = eartest.evaluate("openai:fake", "set", options=options, out="a").score.run.spec
    assert spec.options == ModelOptions(f"{server.url}?api-version=7", api_key_env="MY_KEY")
    pasted = dataclasses.replace(options, api_key_env=KEY)
    assert eartest.evaluate("openai:fake", "set", options=pasted, out="a").reused == 4

    with pytest.raises(EartestError, match="cannot hold a key"):
        eartest.load_model("openai:m", ModelOptions(extra={"headers": [{"X-Api-Key": KEY}]}))
    Path("worker.py").write_text(
        "import json, sys\nprint('{\"eartest_worker\": 1}')\nfor line in sys.stdin:\n"
        "    print(json.dumps({'reply_to': json.loads(line)['id'], 'replies': ['Yes']}))"
    )
    command = f"command:{sys.executable} worker.py --token {KEY}"
    eartest.evaluate(command, "set", out="b")
    server.respond = lambda body: {"text": "Words."}
    eartest.evaluate(f"cascade:openai:asr+{command}", "set", options=ModelOptions(server.url))
    for path in Path().rglob("*"):
        assert KEY not in str(path)
        assert path.is_dir() or KEY.encode() not in path.read_bytes()
    with pytest.raises(EartestError, match=r"was not stored.*--model"):
        eartest.rerun("b")


def test_whatever_an_own_model_was_once_logged_with_still_counts(small):
    stored_run("run", small, lambda *_: None, items=small.items[:1])
    odd = {"text": "Yes \ud800", "status": "done", "input_tokens": 10.5, "details": {"x": np.nan}}
    write_lines("run/replies.jsonl", [{"id": small[0].id, "repeat": 0} | odd])
    score = eartest.score("run")
    assert (score.overall.yes_rate, score.usage.input_tokens) == (1, 10.5)


def test_a_signature_differs_whenever_two_scores_are_not_comparable(small, full):
    def signature(dataset=small, model=Coin, **keywords):
        keywords = {"limit": 2, "in_memory": True} | keywords
        return eartest.evaluate(model(), dataset, **keywords).score.signature

    conditions = [
        *({"mode": "descriptive"}, {"prompt": "A|b\n"}, {"prompt": "B"}, {"system": "B"}),
        *({"shot": "same-template"}, {"control": "noisy"}, {"control": "noisy", "snr": 0}),
        *({"reverb": 0.5}, {"telephone": 32}),
    ]
    decodings = [{"max_tokens": 9}, {"temperature": 0}, {"top_p": 0.5}, {"seed": 0}]
    one_clip = type("OneClip", (Coin,), {"max_clips": 1})
    plain = signature()
    others = [
        signature(full),
        signature(limit=4),
        signature(tasks=["sr"]),
        signature(repeats=2),
        signature(until_width=0.99),
        signature(model=one_clip, condition=Condition(shot="same-template")),
        *(signature(condition=Condition(**each)) for each in conditions),
        *(signature(condition=Condition(decoding=Decoding(**each))) for each in decodings),
    ]
    assert len({plain, *others}) == len(others) + 1
    assert all(each.isascii() and not any(map(str.isspace, each)) for each in others)
    assert signature(model=Fixed) == signature(limit=1) == plain
    assert others[0].startswith("set:edition-2|items:2@")
    assert others[0].endswith(f"|repeats:1|mode:yesno|reader:3|eartest:{version('eartest')}")


def test_a_signature_names_missing_replies_and_stands_with_every_score(small, cli):
    stored_run(
        "run", small, lambda item, _: None if item is small[0] else "Yes", items=small.items[:8]
    )
    line = json.loads(cli("score", "run", "--json")[1])["signature"]
    assert "|missing:1|" in line
    assert f"\nSignature:\n{line}\n" in cli("score", "run")[1]
    assert line in str(eartest.score("run"))
    assert f"Signature: {line}" in eartest.compare("run", "run").notes
    assert f"Signature: {line}" in eartest.compare_many(["run"] * 3).notes
    assert line in eartest.build_report(["run"], "report", items=False).read_text()
    result = eartest.evaluate(Coin(), small, limit=2)
    assert result.score.signature in (result.folder / "report.html").read_text()


def test_the_readers_version_rises_with_any_change_in_its_readings():
    files = ("replies.jsonl", "descriptive_replies.jsonl", "reasoned_replies.jsonl")
    texts = [line["reply"] for name in files for line in read_lines(DATA / name)]
    readings = json.dumps([eartest.read_answer(text) for text in texts])
    assert (reader.VERSION, hashlib.sha256(readings.encode()).hexdigest()[:8]) == (3, "cb350b74")


def test_a_run_is_repeated_from_its_spec_alone_on_another_machine(server, cli):
    eartest.generate("set", seed=3, per_task=4, tasks=["sr", "aa"], dials={"events": 5})
    flags = "--dataset set --limit 4 --repeats 2 --control noisy --snr 3 --seed 5 --system Listen."
    run = ["run", "openai:fake", "--base-url", server.url, "--name", "net", "--json"]
    first = json.loads(cli(*run, *flags.split(), "--extra", "top_k=2", "--out", "run")[1])
    sent, server.requests = server.requests, []
    Path("theirs").mkdir()
    shutil.copy("run/run.json", "theirs")
    for folder in ("set", "run"):
        shutil.rmtree(folder)

    code, out, said = cli("rerun", "theirs", "--json")
    assert (code, json.loads(out)["signature"], "Warning" in said) == (0, first["signature"], False)
    assert "|extra:" in first["signature"]
    assert sorted(map(json.dumps, server.requests)) == sorted(map(json.dumps, sent))
    assert cli("rerun", "theirs/run.json")[0] == 0
    assert len(server.requests) == 2 * len(sent)
    assert sorted(path.name for path in Path("runs").iterdir()) == [
        "theirs-rerun",
        "theirs-rerun-2",
    ]
    assert [path.name for path in Path("theirs").iterdir()] == ["run.json"]


def test_a_repeat_that_was_stopped_resumes(small):
    eartest.evaluate(COIN, small, limit=4, out="run")
    log = eartest.rerun("run").folder / "replies.jsonl"
    write_lines(log, read_lines(log)[:1])
    assert eartest.rerun("run")[1:4] == (log.parent, 1, 3)


def test_one_run_of_a_curve_is_repeated_without_its_set(small, monkeypatch):
    monkeypatch.setattr("eartest.workflows.stress.write_report", lambda *_, **__: "report")
    curve = eartest.stress(COIN, small, vary="pitch=6,1", limit=4, out="curve")
    shutil.rmtree("curve/sets")
    with pytest.raises(EartestError, match="Name one of its runs"):
        eartest.rerun("curve")
    again = eartest.rerun("curve/pitch_1").score
    assert again.to_json()["overall"] == eartest.score("curve/pitch_1").to_json()["overall"]
    assert "|pitch:1|" in again.signature
    assert f"Signature of pitch_1: {again.signature}" in curve.notes


def test_rerun_says_what_it_cannot_restore(small, server, cli, monkeypatch):
    written_set("set")
    monkeypatch.setenv("MY_KEY", KEY)
    keyed = ModelOptions(server.url, api_key_env="MY_KEY")
    eartest.evaluate("openai:fake", small, limit=2, out="keyed", options=keyed)
    eartest.evaluate(Coin(), small, limit=2, out="object")
    eartest.evaluate(COIN, "set", out="imported")
    stored_run(
        "trusting",
        small,
        lambda *_: "Yes",
        name="hf:lab/net",
        items=small.items[:2],
        options=ModelOptions(trust_remote_code=True),
    )
    monkeypatch.delenv("MY_KEY")
    Path("set").rename("moved")
    for arguments, cause in {
        ("keyed",): "set the environment variable MY_KEY",
        ("object",): "Python object",
        ("imported",): "Say where it is with --dataset",
        ("imported", "--dataset", small.location): "Check --dataset",
        ("imported", "--out", "imported"): "holds the run to repeat",
        ("trusting",): "pass --trust-remote-code",
        (DATA / "formats/1/listening",): "is a listening test",
    }.items():
        code, _, error = cli("rerun", *arguments)
        assert (code, cause in error) == (2, True), error
    assert cli("rerun", "object", "--model", COIN)[0] == 0
    assert cli("rerun", "imported", "--dataset", "moved")[0] == 0


def test_rerun_asks_the_stored_server_whatever_the_environment_says(small, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    eartest.evaluate("openai:fake", small, limit=2, out="run")
    with FakeServer() as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        eartest.rerun("run")
        assert (len(server.requests), other.requests) == (4, [])
        other.listing = lambda: {"data": [{"id": "fake", "root": "other-weights"}]}
        with pytest.warns(UserWarning, match="weights was 'fake', now 'other-weights'; address"):
            eartest.rerun("run", options=ModelOptions(other.url))


def test_a_gated_run_is_repeated_with_its_goal_or_else_on_the_items_that_counted(small):
    stored_run("reference", small, lambda item, _: item.answer)
    first = eartest.evaluate(COIN, against="reference", max_drop=0.1, out="run").score
    assert eartest.rerun("run").score.conclusion == first.conclusion
    shutil.rmtree("reference")
    with pytest.warns(UserWarning, match="is not here"):
        again = eartest.rerun("run").score
    assert (again.conclusion, set(again.run.positions)) == (None, set(first.run.positions))


@pytest.mark.filterwarnings("ignore:Not as in")
def test_a_run_of_an_older_format_is_repeated_as_far_as_it_says(server):
    shutil.copytree(DATA / "formats/1/default-run", "run")
    manifest = json.loads(Path("run/run.json").read_text())
    manifest["identity"] |= {"model": "openai:fake", "temperature": 0.5}
    Path("run/run.json").write_text(json.dumps(manifest))
    with pytest.raises(EartestError, match="does not say which server"):
        eartest.rerun("run")
    again = eartest.rerun("run", options=ModelOptions(server.url)).score
    assert again.signature == eartest.score("run").signature
    assert [request["temperature"] for request in server.requests] == [0.5] * 18


def test_a_repeat_that_reaches_the_stored_cost_limit_goes_on_under_a_higher_one(small, cli):
    capped = {"prices": eartest.Prices(1e5, 0), "max_cost": 1, "limit": 4, "out": "run"}
    with warnings.catch_warnings(action="ignore"):
        eartest.evaluate("python:helpers:Fixed", small, **capped)
    assert [cli("rerun", "run", *more)[0] for more in ([], ["--max-cost", 9])] == [1, 0]
