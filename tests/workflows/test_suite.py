import json
import subprocess
import threading
from collections import Counter
from pathlib import Path

import pytest
from fake_server import completion
from helpers import EARTEST, ROOT, Fixed, opposite, wait_until
from simulated import Simulation

import eartest
from eartest.cli.running import run as run_command
from eartest.cli.suite_file import read_suite
from eartest.datasets.subsets import select
from eartest.runs.controls import stimulus
from eartest.scoring.outcomes import NO_ANSWER, WRONG
from eartest.scoring.readings import Reading
from eartest.scoring.reversals import stability

CONDITIONS = "[conditions.phone]\ntelephone = 64\n[conditions.man]\nasker = 'am_eric'\n"


@pytest.fixture(autouse=True)
def _short_report(monkeypatch):
    monkeypatch.setattr("eartest.report.browser.SAMPLE_ITEMS", 2)


def lab(server, models, top="", conditions=CONDITIONS, limit=2):
    tables = "".join(f"[models.{name}]\nmodel = 'openai:{name}'\n" for name in models)
    top = f"base_url = '{server.url}'\ntask = 'sr'\nlimit = {limit}\n{top}\n"
    Path("lab.toml").write_text(top + conditions + tables)
    return "lab.toml"


def calls(server):
    return Counter(request["model"] for request in server.requests)


@pytest.mark.slow
def test_after_a_kill_nothing_is_asked_twice_and_an_eighth_model_costs_only_its_own(server, cli):
    models, may_go_on = [f"m{n}" for n in range(7)], threading.Event()

    def respond(body):
        if calls(server)[body["model"]] > 6:
            may_go_on.wait(60)
        return completion("Yes")

    server.respond = respond
    file = lab(server, models, "concurrency = 1", limit=4)
    with subprocess.Popen([*EARTEST, "suite", file]) as process:
        # All seven wait at once, so they run side by side.
        wait_until(lambda: len(server.requests) == 7 * 7)
        process.kill()
    may_go_on.set()
    code, out, _ = cli("suite", file, "--json")
    assert (code, calls(server)) == (0, dict.fromkeys(models, 3 * 4 + 1))
    assert {m: list(own) for m, own in json.loads(out)["scores"].items()} == {
        model: ["plain", "phone", "man"] for model in models
    }
    server.requests.clear()
    lab(server, [*models, "new"], "concurrency = 1", limit=4)
    estimates = json.loads(cli("suite", file, "--dry-run", "--json")[1])["estimates"]
    assert [sum(e["replies"] for e in own.values()) for own in estimates.values()] == [0] * 7 + [12]
    assert (cli("suite", file)[0], calls(server)) == (0, {"new": 12})


def test_a_failure_is_shown_and_stops_no_other_model(server, cli):
    server.respond = lambda body: (404, {}) if body["model"] == "gone" else completion("No")
    file = lab(server, ["gone", "good"], conditions="")
    with Path(file).open("a") as text:
        text.write("[models.typo]\nmodel = 'opnai:x'\n")
    code, out, _ = cli("suite", file)
    rows = {line.split()[0]: line.split()[1] for line in out.splitlines() if len(line.split()) > 1}
    assert (code, rows["good"], rows["gone"], rows["typo"]) == (1, "50.0%", "failed", "failed")
    assert "INCOMPLETE: typo, under plain. Unknown model" in Path(
        "runs/lab/report/index.html"
    ).read_text("utf-8")


def test_one_cap_covers_all_the_models_and_all_the_calls(server, cli):
    top = "max_cost = 500\nprice_input = 1e6\nprice_output = 0\nconcurrency = 1"
    file = lab(server, ["a", "b"], top, limit=4)
    total = next(
        line for line in cli("suite", file, "--dry-run")[1].splitlines() if line[:3] == "all"
    )
    assert total.split()[1:4] == ["0", "24", "24"]
    code, out, _ = cli("suite", file)
    assert (code, "stopped at 0%" in out, "failed" in out) == (1, True, False)
    assert len(server.requests) in (5, 6)  # Each costs 100, and the other model may have one out.
    server.requests.clear()
    assert (cli("suite", lab(server, ["c"], top))[0], server.requests) == (1, [])
    assert cli("suite", file, "--max-cost", 5000)[0] == 0
    code, _, error = cli("suite", lab(server, ["d"], "max_cost = 1"))
    assert (code, "needs price_input and price_output for d" in error) == (2, True)


def test_a_model_at_another_address_is_not_taken_for_the_same(server, cli):
    assert cli("suite", lab(server, ["a"], conditions=""))[0] == 0
    Path("lab.toml").write_text(Path("lab.toml").read_text().replace("/v1", "/other/v1"))
    code, out, _ = cli("suite", "lab.toml")
    assert (code, "address was" in out) == (1, True)


def test_local_models_run_in_turn_and_load_once(small):
    events = []

    class Local(eartest.Backend):
        def __init__(self, name):
            self.name = name

        def start(self):
            events.append(f"start {self.name}")

        def close(self):
            events.append(f"close {self.name}")

        def answer_batch(self, requests):
            return [[eartest.Reply("Yes")] for _ in requests]

    conditions = {"plain": eartest.Condition(), "echo": eartest.Condition(reverb=0.3)}
    runs = {
        model.name: {
            name: eartest.RunSpec(model, small, limit=2, condition=each)
            for name, each in conditions.items()
        }
        for model in (Local("a"), Local("b"))
    }
    assert eartest.suite(runs, "out").ranking_holds is None
    assert events == ["start a", "close a", "start b", "close b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("limit = 2\n\nlimt = 3", "line 3: Unknown key 'limt'. Did you mean 'limit'?"),
        ("# telefone\n[conditions.a]\nsnr = 1\n[conditions.b]\ntelefone = 64", "line 5: Unknown"),
        ("[conditions]\na = { reverb = 1 }\nb = { revreb = 1 }", "line 3: Unknown key 'revreb'"),
        ("[condition.a]\nreverb = 1", "line 1: Unknown key 'condition'. Did you mean 'conditions'"),
        ("limit = 'many'", "line 1: The value of limit is not valid"),
        ("limit = [1, 2]", "line 1: limit takes one value"),
        ("api_key = 'sk-secret'", "line 1: A key must not stand in this file"),
        ("[conditions.a]\nmax_cost = 1", "line 2: max_cost is for the whole suite"),
        ("[conditions.a]\ncontrol = 'nosiy'", "line 2: Unknown control 'nosiy'"),
        ("[conditions.a]\nasker = 'eric'", "No model can run under a. m: Unknown asker 'eric'"),
        ("[conditions.'a b']\n[conditions.a-b]", "would share a folder"),
        ("limit = ", "is not valid TOML"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_asked(server, cli, text, message):
    model = f"[models.m]\nmodel = 'openai:m'\nbase_url = '{server.url}'"
    Path("lab.toml").write_text(f"{text}\n{model}")
    code, _, error = cli("suite", "lab.toml")
    assert (code, server.requests, Path("runs").exists()) == (2, [], False)
    assert message in error
    assert "sk-secret" not in error


def test_a_key_is_sent_and_never_stored(server, cli, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "sk-very-secret")
    assert cli("suite", lab(server, ["a"], "api_key_env = 'LAB_KEY'", conditions=""))[0] == 0
    assert server.headers[0]["Authorization"] == "Bearer sk-very-secret"
    assert not any(b"very-secret" in f.read_bytes() for f in Path().rglob("*") if f.is_file())


def test_a_file_as_people_type_it_gives_the_same_runs():
    Path("clean.toml").write_text(
        "max_tokens = 5\ntasks = ['sr']\nextra = { top_k = 2 }\n[models.A]\nmodel = 'openai:a'\n"
        "extra = { think = false }\n"
    )
    Path("typed.toml").write_bytes(
        b"\xef\xbb\xbfMax-Tokens = '5'\r\ntask = 'sr'\r\n\r\n[Models.A]\r\nModel = 'openai:a'\r\n"
        b"extra = ['top_k=2', 'think=false']\r\n"
    )
    clean, typed = (read_suite(Path(f"{name}.toml"), run_command) for name in ("clean", "typed"))
    assert clean == typed
    assert clean.runs["A"]["plain"].options.extra == {"top_k": 2, "think": False}


def test_the_example_has_the_papers_systems():
    runs = read_suite(ROOT / "examples/paper.toml", run_command).runs
    assert {own["plain"].model for own in runs.values()} == set(eartest.models.names.PRESETS) - {
        "baseline"
    }


def test_a_reversal_is_the_first_finding(small, cli):
    items = select(small.items, limit=40, tasks=["sr"])
    conditions = {"plain": eartest.Condition(), "phone": eartest.Condition(telephone=64)}
    asked = {
        stimulus(small, item, condition).audio.tobytes(): (item.answer, name)
        for item in items
        for name, condition in conditions.items()
    }

    def good_under(wanted):
        def model(request):
            answer, condition = asked[request.audio.tobytes()]
            return answer if condition == wanted else opposite(answer)

        return {
            name: eartest.RunSpec(model, small, limit=40, tasks=["sr"], condition=each)
            for name, each in conditions.items()
        }

    result = eartest.suite({"a": good_under("plain"), "b": good_under("phone")}, "out")
    finding = "The ranking does not hold. a leads b by 100 points under plain, and trails by 100"
    assert (result.ranking_holds, str(result).startswith(finding)) == (False, True)
    assert f'<ul id="found">\n<li>{finding}' in result.report.read_text("utf-8")
    assert Path("out/report/tables/suite.csv").read_text().splitlines()[1] == "a,1.0,0"


def test_a_ranking_holds_only_where_there_is_one_and_unread_replies_reverse_none(full):
    simulation = Simulation(select(full.items, limit=360))

    def found(one, other, unread=False):
        def reading(accuracy):
            outcomes = simulation.outcomes(accuracy)
            if unread:
                outcomes.grid[outcomes.grid == WRONG] = NO_ANSWER
            return Reading(outcomes)

        own = {"a": one, "b": other}
        return stability({m: dict(zip("xy", map(reading, own[m]), strict=True)) for m in own}).holds

    assert found((0.9, 0.8), (0.7, 0.6)) is True
    assert found((0.9, 0.6), (0.6, 0.9)) is False
    assert found((1, 1), (1, 1)) is None
    assert found((0.9, 0.6), (0.6, 0.9), unread=True) is None


def test_stress_draws_several_models_together(server, cli, small):
    flags = ("--base-url", server.url, "--dataset", small.location, "--limit", 2, "--task", "sr")
    models = ("stress", "openai:a", "openai:b", "--vary", "snr=10,0", "--out", "out", *flags)
    assert json.loads(cli(*models, "--dry-run", "--json")[1])["replies"] == 8
    code, out, _ = cli(*models, "--json")
    assert (code, [c["model"] for c in json.loads(out)["curves"]]) == (0, ["openai:a", "openai:b"])
    (figure,) = Path("out/report/figures").glob("curve-*.svg")
    assert figure.read_text().count("<polyline") == 2
    assert (cli(*models)[0], calls(server)) == (0, {"a": 4, "b": 4})
    server.respond = lambda body: (404, {}) if body["model"] == "c" else completion("No")
    code, out, _ = cli("stress", "openai:c", *models[1:], "--json")
    verdicts = [curve["verdict"] == "incomplete" for curve in json.loads(out)["curves"]]
    assert (code, verdicts) == (1, [True, False, False])
    with pytest.raises(eartest.EartestError, match="same name"):
        eartest.stress_many([Fixed(), Fixed()], small, vary="snr")
