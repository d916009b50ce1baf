"""A program that reads `--json` gets every warning that a person would see."""

import json
import shutil
from pathlib import Path

import pytest
from fake_server import completion
from served import run as run

USAGE = {"prompt_tokens": 35, "prompt_tokens_details": {"audio_tokens": 0}}


@pytest.fixture(autouse=True)
def _deaf_and_cut_off(server):
    server.respond = lambda body: completion(None, finish="length") | {"usage": USAGE}


def test_run_and_score(run, cli, small):
    manifest = shutil.copytree(small.location, Path("edited")) / "dataset.json"
    manifest.write_text(manifest.read_text().replace(small.fingerprint, "0" * 16))
    ran = run("--json", dataset="edited", protocol="paper", repeats=1)
    for _, out, _ in (ran, cli("score", "run", "--json")):
        notes = " ".join(json.loads(out).get("notes", []))
        for words in ("--max-tokens", "drop the audio", "NOT comparable", "was edited"):
            assert words in notes


def test_diagnose(server, cli, small):
    served = ("openai:fake", "--base-url", server.url, "--dataset", small.location)
    notes = json.loads(cli("diagnose", *served, "--limit", 4, "--json")[1])["notes"]
    assert any("drop the audio" in note and note.endswith("(plain)") for note in notes)
