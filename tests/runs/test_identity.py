"""One model's replies are never taken for another's, and a stored run is never harmed."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from fake_server import FakeServer, completion
from helpers import DATA, Coin, read_lines, right_with, stored_run, write_lines, written_set

import eartest
from eartest import Condition, EartestError, ModelOptions

pytestmark = pytest.mark.filterwarnings("ignore:Nothing was asked")


@pytest.fixture
def other_server():
    with FakeServer() as running:
        running.respond = lambda body: completion("No")
        yield running


def ask(server, dataset, model="openai:fake", **keywords):
    options = ModelOptions(base_url=server.url, concurrency=1)
    return eartest.evaluate(model, dataset, options=options, **{"limit": 4} | keywords)


def break_off(result):
    """As if the run had been killed after its first two replies."""
    log = result.folder / "replies.jsonl"
    write_lines(log, read_lines(log)[:2])
    return result


def counts(result):
    return result.reused, result.asked, result.score.overall.yes_rate


def test_a_finished_run_is_left_alone_and_the_command_asks_anew(small, server):
    first = ask(server, small)
    before = {path: path.read_bytes() for path in first.folder.iterdir()}
    server.respond = lambda body: completion("No")  # New weights, which the server does not report.
    again, larger = ask(server, small), ask(server, small, limit=8)
    assert (counts(again), counts(larger)) == ((0, 4, 0), (0, 8, 0))
    assert [again.folder, larger.folder] == [Path(f"{first.folder}-{n}") for n in (2, 3)]
    assert {path: path.read_bytes() for path in first.folder.iterdir()} == before


def test_only_the_latest_run_is_continued_and_only_while_it_has_something_to_ask(small, server):
    first = break_off(ask(server, small))
    assert (
        eartest.dry_run("openai:fake", small, limit=4, options=first.score.run.spec.options).reused
        == 2
    )
    smaller = ask(server, small, limit=2)
    assert (smaller.reused, smaller.folder != first.folder) == (0, True)
    third = break_off(ask(server, small))
    resumed = ask(server, small)
    assert (resumed.folder, resumed.reused, resumed.asked) == (third.folder, 2, 2)


def test_an_unfinished_run_is_not_continued_on_a_second_server(small, server, other_server):
    first = break_off(ask(server, small))
    assert counts(ask(other_server, small)) == (0, 4, 0)
    resumed = ask(server, small)
    assert (resumed.folder, counts(resumed)) == (first.folder, (2, 2, 1))


def test_an_unfinished_run_is_not_continued_once_the_server_lists_other_weights(small, server):
    break_off(ask(server, small))
    server.listing = lambda: {"data": [{"id": "fake", "root": "/checkpoints/2"}]}
    assert ask(server, small).reused == 0


@pytest.mark.parametrize("change", ["path", "query", "variable"])
def test_any_part_of_the_address_counts(small, server, other_server, monkeypatch, change):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    eartest.evaluate("openai:fake", small, limit=2, out="run")
    moved = {"path": f"{server.url}/b", "query": f"{server.url}?k=b", "variable": other_server.url}
    monkeypatch.setenv("OPENAI_BASE_URL", moved[change])
    with pytest.raises(EartestError, match=r"address was .* --name openai:fake"):
        eartest.evaluate("openai:fake", small, limit=2, out="run")


def test_a_name_vouches_for_another_address_but_not_for_other_weights(small, server, other_server):
    ask(server, small, name="step-1")
    assert ask(other_server, small, name="step-1", limit=6).reused == 4
    other_server.listing = lambda: {"data": [{"id": "fake", "root": "/checkpoints/2"}]}
    with pytest.raises(EartestError, match="weights was 'fake', now '/checkpoints/2'"):
        ask(other_server, small, name="step-1")


def test_the_advice_to_vouch_for_a_moved_server_works(small, server, other_server):
    break_off(ask(server, small, out="run"))
    assert ask(other_server, small, out="run", name="openai:fake").reused == 2


@pytest.fixture
def own_module(monkeypatch):
    """Gives a function that rewrites one of a model's files, as between two commands."""
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("parts").mkdir()
    files = {
        "mine.py": "from parts import words\ndef f(request): return words.WORD\n",
        "parts/__init__.py": "",
        "parts/words.py": "from .deep import WORD\n",
        "parts/deep.py": "WORD = 'Yes'\n",
        "unrelated.py": "",
    }

    def edit(name, more=""):
        Path(name).write_text(files[name] + more)
        for module in ("mine", "parts", "parts.words", "parts.deep"):
            sys.modules.pop(module, None)

    for name in files:
        edit(name)
    yield edit
    edit("unrelated.py")


@pytest.mark.parametrize(
    ("file", "reused"),
    [("mine.py", 0), ("parts/words.py", 0), ("parts/deep.py", 0), ("unrelated.py", 2)],
)
def test_an_edited_module_is_another_model(small, own_module, file, reused):
    break_off(eartest.evaluate("python:mine:f", small, limit=4))
    own_module(file, "WORD = 'No'\n")
    assert eartest.evaluate("python:mine:f", small, limit=4).reused == reused


def test_an_edited_module_needs_a_name_to_go_on_in_a_folder(small, own_module):
    for out, name in (("unnamed", None), ("named", "mine")):
        eartest.evaluate("python:mine:f", small, limit=2, out=out, name=name)
    own_module("mine.py", "# A comment.\n")
    with pytest.raises(EartestError, match="source was"):
        eartest.evaluate("python:mine:f", small, limit=4, out="unnamed")
    assert eartest.evaluate("python:mine:f", small, limit=4, out="named", name="mine").reused == 2


WORKER = (
    f"#!{sys.executable}"
    + """
import json, sys
print('{"eartest_worker": 1}', flush=True)
for line in sys.stdin:
    print(json.dumps({"reply_to": json.loads(line)["id"], "replies": ["WORD"]}), flush=True)
"""
)


@pytest.mark.parametrize("script", ["{python} worker.py", "{python} -m worker", "on-path"])
def test_an_edited_worker_is_another_model(small, script, monkeypatch):
    model = f"command:{script.format(python=sys.executable)}"
    monkeypatch.setenv("PATH", str(Path.cwd()), prepend=os.pathsep)
    Path("worker.py").touch(0o755)
    Path("on-path").symlink_to("worker.py")
    Path("worker.py").write_text(WORKER.replace("WORD", "Yes"))
    break_off(eartest.evaluate(model, small, limit=4))
    Path("worker.py").write_text(WORKER.replace("WORD", "No"))
    assert counts(eartest.evaluate(model, small, limit=4)) == (0, 4, 0)


def test_the_revision_of_a_hub_repository_is_the_one_that_would_be_loaded(monkeypatch):
    repo = Path("hub/models--lab--net").resolve()
    (repo / "refs").mkdir(parents=True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(repo.parent))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for commit in ("a" * 40, "b" * 40):
        (repo / "snapshots" / commit).mkdir(parents=True)
        (repo / "snapshots" / commit / "config.json").write_text("{}")
        (repo / "refs/main").write_text(commit)
        assert eartest.load_model("hf:lab/net").weights() == {"weights": commit}
        cascade = eartest.load_model("cascade:lab/net+lab/net")
        assert cascade.weights() == {"weights": commit, "recogniser weights": commit}
        assert cascade.recogniser.cache_identity()["revision"] == commit


def test_the_chat_template_beside_local_weights_is_part_of_the_model():
    Path("net").mkdir()
    seen = []
    for file in ("chat_template.jinja", "trainer_state.json", "generation_config.json"):
        Path("net", file).write_text("{}")
        seen.append(eartest.load_model("hf:net").whereabouts())
    assert seen[0] == seen[1] != seen[2]


@pytest.mark.parametrize("anew", [{"fresh": True}, {"name": "b"}, {}])
def test_a_swapped_served_recogniser_gives_new_transcripts(server, anew):
    written_set("set")
    cascade = "cascade:openai:asr+python:helpers:Coin"
    for words, keywords in (("Old words.", {}), ("New words.", anew)):
        server.respond = lambda body, words=words: {"text": words}
        result = ask(server, "set", cascade, repeats=2, **keywords)
        assert {each.details["transcript"] for each in result.score.run.log()} == {words}
    assert len(server.requests) == 8  # Within a run, repeats share one transcript.


def test_a_recogniser_on_another_server_is_another_model(server, other_server):
    written_set("set")
    server.respond = other_server.respond = lambda body: {"text": "Words."}
    ask(server, "set", "cascade:openai:asr+python:helpers:Coin", out="run")
    with pytest.raises(EartestError, match="recogniser address was"):
        ask(other_server, "set", "cascade:openai:asr+python:helpers:Coin", out="run")


def test_a_judge_on_another_server_needs_a_name_to_go_on(small, server, other_server):
    eartest.evaluate(Coin(), small, limit=2, out="run")
    eartest.judge("run", "openai:fake", options=ModelOptions(base_url=server.url))
    moved = ModelOptions(base_url=other_server.url)
    with pytest.raises(EartestError, match=r"address was .* --name openai:fake"):
        eartest.judge("run", "openai:fake", options=moved)
    assert eartest.judge("run", "openai:fake", name="openai:fake", options=moved)[:2] == (2, 0)


class Stoppable:
    """For `python:`. It is interrupted when it has given `replies_left` replies."""

    word, replies_left = "Yes", None

    def answer(self, request):
        if Stoppable.replies_left == 0:
            raise KeyboardInterrupt
        if Stoppable.replies_left:
            Stoppable.replies_left -= 1
        return Stoppable.word


@pytest.mark.parametrize("place", [[], ["--out", "series"], ["--name", "net"]])
@pytest.mark.parametrize(
    ("command", "stop_after"),
    [(["diagnose"], 1), (["diagnose"], 2), (["stress", "--vary", "snr=off,10,0"], 1)],
)
def test_a_fresh_series_that_is_stopped_resumes_with_new_replies_only(
    small, cli, monkeypatch, command, stop_after, place
):
    for module in ("diagnose", "stress"):
        monkeypatch.setattr(f"eartest.workflows.{module}.write_report", lambda *_, **__: "report")
    model = f"python:{__name__}:Stoppable"
    arguments = [*command, model, "--dataset", small.location, "--limit", 2, *place]
    monkeypatch.setattr(Stoppable, "word", "Yes")
    assert cli(*arguments)[0] == 0
    monkeypatch.setattr(Stoppable, "word", "No")
    monkeypatch.setattr(Stoppable, "replies_left", stop_after)
    code, _, said = cli(*arguments, "--fresh")
    assert (code, "The same command without --fresh resumes." in said) == (130, True)
    Stoppable.replies_left = None
    code, _, said = cli(*arguments)
    assert (code, f"Reusing {stop_after} stored" in said) == (0, True)
    words = {
        (".old-" in log.parent.name, line["text"])
        for log in Path().rglob("replies.jsonl")
        for line in read_lines(log)
    }
    assert words == {(True, "Yes"), (False, "No")}


def test_a_finished_series_is_not_extended_without_a_name(small, server, monkeypatch):
    monkeypatch.setattr("eartest.workflows.stress.write_report", lambda *_, **__: "report")
    options = ModelOptions(base_url=server.url)
    for vary in ("snr=off,10", "snr=off,10,0"):
        eartest.stress("openai:fake", small, vary=vary, limit=2, options=options)
    assert len(server.requests) == 4 + 6


@pytest.mark.parametrize("vary", ["snr=20,10", "snr=20,5"])
def test_a_series_is_refused_before_any_of_its_runs_is_asked(small, server, other_server, vary):
    asked = {"limit": 2, "out": "series"}
    eartest.stress("openai:fake", small, vary="snr=10,0", options=ModelOptions(server.url), **asked)
    with pytest.raises(EartestError, match="address was"):
        eartest.stress(
            "openai:fake", small, vary=vary, options=ModelOptions(other_server.url), **asked
        )
    assert other_server.requests == []


@pytest.mark.slow
@pytest.mark.parametrize("name", [[], ["--name", "net"]])
def test_the_reference_of_a_gate_is_never_touched(small, server, cli, name):
    run = ["run", "openai:fake", "--base-url", server.url, "--dataset", small.location, *name]
    assert cli(*run, "--limit", 144)[0] == 0
    (reference,) = Path("runs").iterdir()
    labels = {item.id: item.answer for item in small}
    log = reference / "replies.jsonl"
    write_lines(log, [line | {"text": labels[line["id"]]} for line in read_lines(log)])
    before = {path: path.read_bytes() for path in reference.iterdir()}
    gate = [*run, "--against", reference, "--fresh", "--max-drop", 0.2]
    assert [cli(*gate)[0] for _ in range(2)] == [3, 3]
    assert cli(*gate, "--out", reference)[0] == 2
    assert {path: path.read_bytes() for path in reference.iterdir()} == before


@pytest.mark.parametrize(
    "less", [{"limit": 18}, {"until_width": 0.9}, {"tasks": ["sr"], "limit": 2}, {"repeats": 1}]
)
def test_a_finished_run_keeps_its_extent(small, less):
    whole = {"limit": 72, "repeats": 2, "out": "run"}
    stored = eartest.evaluate(Coin(), small, **whole).score
    page = Path("run/report.html").read_text()
    part = eartest.evaluate(Coin(), small, **whole | less).score
    assert part.overall.n * part.run.repeats < 144
    assert any("keeps its extent" in note for note in part.notes)
    assert eartest.score("run").to_json() == stored.to_json()
    assert eartest.open_run("run").spec == stored.run.spec
    assert Path("run/report.html").read_text() == page


def test_a_run_keeps_its_extent_while_a_goal_is_pursued_beyond_it(small):
    eartest.evaluate(Coin(), small, limit=18, out="run")
    halted = type("Coin", (), {"answer": lambda self, request: 1 / 0})()
    assert eartest.evaluate(halted, small, until_width=0.1, out="run").stopped
    assert (eartest.score("run").overall.n, eartest.score("run").complete) == (18, True)


def test_a_run_grows_by_another_task(small):
    for task in ("aa", "sr"):
        assert (
            eartest.evaluate(Coin(), small, tasks=[task], limit=4, out="run").score.overall.n == 4
        )
    stored = eartest.score("run")
    assert (set(stored.tasks), stored.overall.n, stored.complete) == ({"aa", "sr"}, 8, True)
    assert eartest.rerun("run", model=Coin()).score.signature == stored.signature


def test_a_run_that_was_broken_off_may_be_cut_down_to_what_it_has_reached(small):
    break_off(eartest.evaluate(Coin(), small, limit=36, out="run"))
    eartest.evaluate(Coin(), small, limit=4, out="run")
    assert (eartest.score("run").overall.n, eartest.score("run").complete) == (4, True)


@pytest.mark.parametrize(
    ("one", "other", "named"),
    [
        (Condition(), Condition(control="described"), "control was None, now 'described'"),
        (Condition(control="noisy"), Condition(control="noisy", snr=30), "snr was 10, now 30"),
        (Condition(reverb=1), Condition(reverb=0.3), "reverb was 1"),
        (Condition(telephone=16), Condition(), "telephone was 16"),
    ],
)
def test_a_gate_across_conditions_is_refused(small, cli, one, other, named):
    for folder, condition in (("a", one), ("b", other), ("c", one)):
        stored_run(folder, small, right_with(1), condition=condition, items=small.items[:60])
    for runs in (["a", "b"], ["c", "b", "--baseline", "a"]):
        code, _, error = cli("compare", *runs, "--max-drop", 0.5)
        assert (code, named in error) == (2, True)
        assert cli("compare", *runs)[0] == 0
    with pytest.raises(EartestError, match=named):
        eartest.evaluate(Coin(), against="a", max_drop=0.5, condition=other)


def test_a_gate_across_dials_is_refused_but_one_across_prompts_is_not(cli):
    subtle, plain = (
        eartest.generate(f"pitch-{size}", per_task=40, only=["atd_0"], dials={"pitch": size})
        for size in (1, 12)
    )
    stored_run("subtle", subtle, right_with(1))
    stored_run("plain", plain, right_with(1))
    stored_run("reworded", plain, right_with(1), condition=Condition(prompt="Yes or no?"))
    code, _, error = cli("compare", "subtle", "plain", "--max-drop", 0.5)
    assert (code, "pitch was 1" in error) == (2, True)
    with pytest.raises(EartestError, match="pitch was 1"):
        eartest.evaluate(Coin(), plain, against="subtle", max_drop=0.5)
    code, out, _ = cli("compare", "plain", "reworded", "--max-drop", 0.5, "--json")
    assert (code, json.loads(out)["gate"]) == (0, "pass")


def test_a_run_that_does_not_say_where_its_model_was_goes_on_only_in_a_named_folder(
    server, other_server
):
    folder = Path("runs/openai-fake-f8ab8a")
    shutil.copytree(DATA / "formats/1/default-run", folder)
    manifest = (folder / "run.json").read_text().replace('"fixed"', '"openai:fake"')
    (folder / "run.json").write_text(manifest)
    write_lines(folder / "replies.jsonl", read_lines(folder / "replies.jsonl")[:4])
    assert ask(server, "edition-1", limit=6).reused == 0
    with pytest.warns(UserWarning, match="does not say at which address"):
        assert ask(server, None, limit=2, out=folder).asked == 0
    with pytest.raises(EartestError, match="address was"):
        ask(other_server, None, out=folder)
