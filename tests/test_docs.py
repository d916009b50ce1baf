"""Runs each page's examples in order. A block whose fence names a file is saved as that file."""

import dataclasses
import inspect
import os
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import soundfile
from helpers import ROOT, read_lines, tone

import eartest
from eartest.cli import app
from eartest.study.design import read_study

PAGES = [
    *(ROOT / name for name in ("README.md", "CONTRIBUTING.md", "CHANGELOG.md")),
    *sorted((ROOT / "docs").glob("*.md")),
]


def blocks(page):
    return re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def install(package):
    """What `pip install` would do for a plug-in, without touching the environment."""
    project = tomllib.loads((package / "pyproject.toml").read_text())["project"]
    (info := package / "plug_in-1.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: 1\n")
    groups = (
        f"[{group}]\n" + "".join(f"{k} = {v}\n" for k, v in names.items())
        for group, names in project["entry-points"].items()
    )
    (info / "entry_points.txt").write_text("".join(groups))


def has_examples(page):
    return any(language in ("sh", "python") for language, _, _ in blocks(page))


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.stem)
def test_the_examples_run(page, server, full, tmp_path):
    Path("recordings/seal").mkdir(parents=True)
    soundfile.write("recordings/seal/one.mp3", tone(700, rate=44_100), 44_100)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    sources = [str(tmp_path / "my-templates"), str(ROOT / "src")]
    environment = os.environ | {"PATH": path, "PYTHONPATH": os.pathsep.join(sources)}
    for language, file, code in blocks(page):
        code = code.replace("http://localhost:8000/v1", server.url)
        if file:
            Path(file).parent.mkdir(exist_ok=True)
            Path(file).write_text(code)
        elif language in ("sh", "python"):
            if "pip install ./my-templates\n" in code:
                install(tmp_path / "my-templates")
                code = code.replace("pip install ./my-templates\n", "")
            command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
            done = subprocess.run(
                command, env=environment, input="", capture_output=True, text=True, check=False
            )
            assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"
    if page.stem == "own-audio":
        heavy = [
            item for item in read_lines("my-set/items.jsonl") if item["template"] == "sr_heavy"
        ]
        assert {item["answer"] for item in heavy} == {"yes", "no"}
        assert "seal-" in Path("my-set/items.jsonl").read_text()
    if page.stem == "listening":
        assert read_study(Path("study.toml")).blocks == 6


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_links_exist(page):
    for _, _, code in blocks(page):
        for line in re.findall(r"^ *eartest (.*)", code.replace("\\\n", " "), re.M):
            command, words = app, shlex.split(line, comments=True)
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            assert {w for w in words if w.startswith("--")} <= {
                flag for option in command.params for flag in option.opts
            }, line
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert (
            not anchor
            or f"# {anchor.replace('-', ' ')}\n" in linked.read_text(encoding="utf-8").lower()
        ), anchor


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    linked = {ROOT / target for target in re.findall(r"\]\(([^)#]+)", readme)}
    assert set(PAGES) - linked == {ROOT / "README.md"}


@pytest.mark.slow
def test_the_gallery_is_current(full):
    gallery = runpy.run_path(str(ROOT / "docs/make_gallery.py"))["gallery"]
    assert gallery(full) == (ROOT / "docs/gallery.md").read_text(encoding="utf-8"), (
        "run docs/make_gallery.py"
    )


API = runpy.run_path(str(ROOT / "docs/make_api.py"))
DOCUMENTED = [name for names in API["GROUPS"].values() for name in names.split()]


def test_the_api_page_is_current_and_lists_every_name():
    assert {*DOCUMENTED, "SAMPLE_RATE"} == set(eartest.__all__)
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert API["reference"]() == page, "run docs/make_api.py"


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_public_docstring_explains_every_parameter(name):
    value = getattr(eartest, name)
    sections = API["sections"](value)
    assert sections["Summary"]
    is_built_by_users = dataclasses.is_dataclass(value) or hasattr(value, "_fields")
    if not inspect.isclass(value) or is_built_by_users or "Args" in sections:
        signature = inspect.signature(value)
        assert list(API["entries"](sections["Args"])) == list(signature.parameters)
        if "keywords" in signature.parameters:
            assert "`RunSpec`" in API["entries"](sections["Args"])["keywords"]
    if not inspect.isclass(value):
        assert "Raises" in sections
        assert "Returns" in sections or signature.return_annotation is None
    else:
        assert [key for key, member in API["members"](value).items() if not member.__doc__] == []
