"""An option has an effect, or is refused."""

import dataclasses
from pathlib import Path

import pytest
from helpers import Coin, Fixed, read_lines, written_set

import eartest
from eartest import EartestError, ModelOptions

URL = "http://127.0.0.1:1/v1"


@pytest.fixture(autouse=True)
def _a_set(_own_directory):
    written_set("set")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (f"baseline --base-url {URL}", "ignores --base-url"),
        (f"cascade:openai/whisper-tiny+Qwen/Qwen3-32B --base-url {URL}", "ignores --base-url"),
        (f"cascade:openai:a+some/llm --asr-base-url {URL} --base-url {URL}", "ignores --base-url"),
        (f"whisper-qwen --base-url {URL} --asr-base-url {URL}", "ignores --asr-base-url"),
        (f"command:worker --base-url {URL}", "ignores --base-url"),
        (f"python:helpers:Coin --base-url {URL}", "ignores --base-url"),
        ("python:helpers:Coin --device cuda --dtype float16", "ignores --device and --dtype"),
        (f"openai:m --base-url {URL} --batch-size 4", "ignores --batch-size"),
        (f"openai:m --base-url {URL} --trust-remote-code", "ignores --trust-remote-code"),
        ("qwen2-audio --extra top_k=3", "ignores --extra"),
        ("qwen2-audio --wait-for-server", "ignores --wait-for-server"),
        ("qwen2-audio --worker-python python", "ignores --worker-python"),
        ("command:worker --device cuda", "ignores --device"),
        ("baseline --ray local --concurrency 4", "--replicas"),
        ("baseline --gpus-per-replica 0", "only with --ray"),
        (f"openai:m --base-url {URL} --wait-seconds 5", "only with --wait-for-server"),
        ("baseline --control noisy --snr 10 --snr 0", "--snr is given more than once"),
        ("baseline --system one --system-prompt=two", "--system is given more than once"),
        (f"openai:m --base-url {URL} --extra k=1 --extra k=2", "gives k twice"),
    ],
)
def test_an_option_without_effect_is_refused(cli, arguments, cause):
    code, out, error = cli("run", *arguments.split(), "--dataset", "set", "--dry-run")
    assert (code, out, error.count("\n")) == (2, "", 1)
    assert cause in error


@pytest.mark.parametrize(
    "arguments",
    [
        f"whisper-qwen --base-url {URL} --device cpu --concurrency 2 --extra top_k=3",
        f"cascade:openai:asr+some/llm --base-url {URL} --batch-size 2 --timeout 5",
        f"cascade:openai:asr+openai:llm --base-url {URL} --asr-base-url {URL} --keeps-seconds 30",
        "ultravox-v0.6 --worker-python python --trust-remote-code --dtype float16 --timeout 9",
        "baseline --limit 2 --limit 2 --task qa --task qa --fresh --fresh",
        "baseline --prompt --system --system one",
    ],
)
def test_options_that_are_used_pass(cli, arguments):
    code, _, error = cli("run", *arguments.split(), "--dataset", "set", "--dry-run")
    assert (code, error) == (0, "")


@pytest.mark.parametrize(
    "arguments", ["export set a --limit 1 --limit 2", "bank add mine set --kind tune --kind scene"]
)
def test_every_command_refuses_a_second_value(cli, arguments):
    code, _, error = cli(*arguments.split())
    assert (code, "is given more than once" in error) == (2, True)


def test_every_option_is_used_by_some_model():
    models = ["cascade:openai:asr+openai:llm", "qwen2-audio", "ultravox-v0.6"]
    options = ModelOptions(asr_base_url=URL, worker_python="python")
    built = (
        eartest.load_model(models[0], options),
        *(eartest.load_model(model, options.only(["worker_python"])) for model in models[1:]),
    )
    built += (eartest.load_model("reference"),)
    used = {"transcribe_replies"}.union(*(backend.option_names for backend in built))
    assert used == {field.name for field in dataclasses.fields(ModelOptions)}


def test_the_library_refuses_them_too():
    with pytest.raises(EartestError, match="ignores --base-url"):
        eartest.load_model("baseline", ModelOptions(base_url=URL))
    with pytest.raises(EartestError, match="Coin ignores --device"):
        eartest.evaluate(Coin(), "set", options=ModelOptions(device="cuda"))
    assert not Path("runs").exists()


def test_judges_share_options_and_one_of_them_must_use_each(cli, server, monkeypatch):
    monkeypatch.setattr(
        "eartest.models.local.text.TextModel.start", lambda _: pytest.fail("loaded")
    )
    eartest.evaluate(Fixed(), "set", out="run")
    code, _, error = cli("judge", "run", "--judge", "Qwen/Qwen3-32B", "--base-url", server.url)
    assert (code, "ignores --base-url" in error) == (2, True)
    with pytest.raises(EartestError, match="ignores --base-url"):
        eartest.judge("run", "Qwen/Qwen3-32B", options=ModelOptions(base_url=server.url))
    judges = ["--judge", "python:helpers:Fixed", "--judge", "openai:fake"]
    assert cli("judge", "run", *judges, "--base-url", server.url)[0] == 0
    assert set(eartest.score("run").judging.judges) == {"fixed", "openai:fake"}


@pytest.mark.parametrize("model", ["python:helpers:Coin", "cascade:openai:asr+python:helpers:Coin"])
def test_audio_limits_apply_to_own_models_and_cascades(cli, server, model):
    server.respond = lambda body: {"text": "Words."}
    served = ["--base-url", server.url] if "openai" in model else []
    # Each audio takes 0.2 s, so only a joined one is cut.
    limits = ["--shot", "same-template", "--max-clips", 1, "--keeps-seconds", 1]
    assert cli("run", model, "--dataset", "set", "--out", "run", *limits, *served)[0] == 0
    assert [line.get("audio_cut") for line in read_lines("run/replies.jsonl")] == [True] * 4
