import json
import os
import re
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from fake_server import completion
from helpers import ROOT
from inspect_ai.log import list_eval_logs, read_eval_log

import eartest


def test_the_inspect_task_scores_the_same_replies_alike(small, server, tmp_path):
    def respond(body):
        audio = body["messages"][-1]["content"][1]["input_audio"]["data"]
        return completion(["Yes", "No.", "Yes, it is.", "A dog."][zlib.crc32(audio.encode()) % 4])

    server.respond = respond
    ours = eartest.evaluate(
        "openai:fake", small, limit=36, options=eartest.ModelOptions(base_url=server.url)
    ).score.overall
    command = [
        Path(sys.executable).with_name("inspect"),
        "eval",
        "eartest/art",
        "-T",
        f"dataset={small.location}",
        "-T",
        "limit=36",
    ]
    command += [
        "--model",
        "openai-api/local/fake",
        "--model-base-url",
        server.url,
        "--log-format",
        "json",
        "--display",
        "none",
    ]
    subprocess.run(
        command,
        env=os.environ | {"LOCAL_API_KEY": "none", "XDG_DATA_HOME": str(tmp_path)},
        check=True,
        timeout=200,
    )
    (log,) = Path("logs").glob("*.json")
    theirs = {
        s["name"]: s["metrics"]["mean"]["value"]
        for s in json.loads(log.read_text())["results"]["scores"]
    }
    assert len(server.requests) == 72
    assert theirs == pytest.approx(
        {name: getattr(ours, name) for name in ("accuracy", "strict_accuracy", "relevance")}
    )


def test_the_command_in_the_manual_runs_as_printed(server, tmp_path):
    manual = (ROOT / "docs" / "running.md").read_text(encoding="utf-8")
    (block,) = re.findall(r"^```\w+\n([^`]*inspect eval[^`]*)^```", manual, re.M)
    assert "http://localhost:8000/v1" in block
    environment = {name: value for name, value in os.environ.items() if "API_KEY" not in name}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment["XDG_DATA_HOME"] = str(tmp_path)
    command = ["bash", "-ec", block.replace("http://localhost:8000/v1", server.url)]
    done = subprocess.run(
        command, env=environment, capture_output=True, text=True, check=False, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    (log,) = list_eval_logs("logs")
    results = read_eval_log(log, header_only=True).results
    limit = int(re.search(r"limit=(\d+)", block)[1])
    assert results.completed_samples == len(server.requests) == limit
