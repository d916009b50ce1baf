import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import eartest
from eartest.models.names import PRESETS


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run basline", "Did you mean 'baseline'"),
        ("run Qwen/Qwen2-Audio-7B-Instruct", "hf:Qwen/"),
        ("run qwen2-audio --base-url http://127.0.0.1:1/v1", "ignores --base-url"),
        ("run cascade:one", "names two models"),
        ("run baseline --dataset absent", "no dataset at absent"),
        ("run baseline --task xx", "Unknown task"),
        ("run baseline --control deaf", "Unknown control"),
        ("run baseline --max-cost 1", "needs prices"),
        ("run baseline --out taken", "not a run"),
        ("run openai:m --base-url localhost:8000", "must start with http"),
        ("run openai:m --extra oops", "KEY=VALUE"),
        ("run openai:m --extra api_key=secret", "cannot hold a key"),
        ("run python:absent:Model", "Cannot load"),
        ("generate taken", "already exists"),
        ("generate set --per-task 7", "must be even"),
        ("generate set --bank taken", "not a bank"),
        ("export taken out", "not a dataset"),
        ("score taken", "not a run folder"),
        ("score taken/file", "--dataset"),
        ("bank add mine absent.csv", "Cannot read"),
    ],
)
def test_a_mistake_gets_one_line_and_exit_2(cli, arguments, cause):
    Path("taken").mkdir()
    Path("taken/file").write_text("mine")
    code, out, error = cli(*arguments.split())
    assert (code, out, error.count("\n")) == (2, "", 1)
    assert cause in error
    assert sorted(map(str, Path().rglob("*"))) == ["taken", "taken/file"]


def test_a_missing_extra_gives_the_install_command(cli, small, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    code, _, error = cli("run", "baseline", "--dataset", small.location)
    assert (code, 'pip install "eartest[local]"' in error) == (2, True)


def test_help_imports_nothing_heavy():
    heavy = {"numpy", "torch", "scipy", "rich", "jinja2"}
    program = f"import sys, eartest.cli; print(*{heavy} & sys.modules.keys())"
    assert (
        subprocess.run(
            [sys.executable, "-c", program], capture_output=True, text=True, check=True
        ).stdout
        == "\n"
    )


def test_a_served_model_imports_neither_pydantic_nor_torch():
    program = (
        "import sys, eartest; eartest.load_model('openai:m');"
        "print(*{'pydantic', 'torch'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "\n"


def test_the_version_and_short_help(cli):
    assert cli("--version") == (0, f"{version('eartest')}\n", "")
    assert cli("bank", "add", "-h") == cli("bank", "add", "--help")


@pytest.mark.parametrize("flag", ["--limit=0", "--top-p=2", "--timeout=nan", "--max-cost=nan"])
def test_a_number_out_of_range_exits_2(cli, flag):
    code, _, error = cli("run", "baseline", "--dry-run", flag)
    assert code == 2
    assert f"Invalid value for '{flag.partition('=')[0]}'" in error


def test_ctrl_c_exits_130(cli, monkeypatch):
    def interrupt(bank, *, split, only_own):
        raise KeyboardInterrupt

    monkeypatch.setattr("eartest.authoring.show.bank_summary", interrupt)
    assert cli("bank", "show") == (130, "", "")


def test_every_public_name_resolves():
    assert all(getattr(eartest, name) is not None for name in eartest.__all__)
    assert callable(eartest.audit)
    assert callable(eartest.score)


def test_every_preset_is_listed_and_resolves(cli):
    listed = cli("models")[1]
    paths = dict.fromkeys(("gama_checkout", "gama_base_model", "gama_checkpoint"), ".")
    options = eartest.ModelOptions(
        worker_python=sys.executable, trust_remote_code=True, extra=paths
    )
    assert len(PRESETS) == 9
    assert all(
        name in listed and eartest.load_model(name, options).name == name for name in PRESETS
    )


@pytest.mark.parametrize("model", ["python:agreeable:Agreeable", "agreeable"])
def test_a_users_own_model_runs_by_path_or_entry_point(cli, small, tmp_path, monkeypatch, model):
    Path("agreeable.py").write_text(
        "class Agreeable:\n    def answer(self, request):\n        return 'Yes'\n"
    )
    (info := Path("agreeable-1.dist-info")).mkdir()
    (info / "METADATA").write_text("Name: agreeable\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[eartest.models]\nagreeable = agreeable:Agreeable\n")
    monkeypatch.syspath_prepend(tmp_path)
    code, out, _ = cli("run", model, "--dataset", small.location, "--limit", 18, "--json")
    assert (code, json.loads(out)["overall"]["yes_rate"]) == (0, 1)
