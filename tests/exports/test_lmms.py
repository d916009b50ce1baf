"""benchmarks/harness.py runs the same task with the real lmms-eval."""

import math
import runpy
import subprocess
import sys
from base64 import b64decode
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import read_lines, stored_run

import eartest
from eartest import lmms_task


class Loader(yaml.SafeLoader):
    pass


Loader.add_constructor("!function", lambda loader, node: node.value)


@pytest.fixture(scope="module")
def task(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lmms")
    eartest.export(small, folder / "task", format="lmms-eval", tasks=["aa", "sr"], limit=14)
    return (folder / "task").rename(folder / "moved")


@pytest.fixture(scope="module")
def config(task):
    return yaml.load((task / "eartest.yaml").read_text(), Loader)


def test_a_served_model_is_sent_what_a_run_sends(small, task, config, server):
    model = eartest.load_model("openai:fake", eartest.ModelOptions(base_url=server.url))
    eartest.evaluate(model, dataset=small, tasks=["aa", "sr"], limit=14, out="run")
    ours = {
        (text["text"], b64decode(audio["input_audio"]["data"]))
        for text, audio in (body["messages"][0]["content"] for body in server.requests)
    }
    to_messages = runpy.run_path(str(task / "utils.py"))["doc_to_messages"]
    theirs = set()
    for doc in read_lines(task / config["dataset_kwargs"]["data_files"][config["test_split"]]):
        (message,) = to_messages(doc, config["lmms_eval_specific_kwargs"]["openai"])
        text, audio = message["content"]
        theirs.add((text["text"], b64decode(audio["url"].removeprefix("data:audio/wav;base64,"))))
    assert (theirs, len(theirs)) == (ours, 14)


def test_a_local_model_gets_samples_or_a_path(small, task, config):
    utils = runpy.run_path(str(task / "utils.py"))
    forms, doc = config["lmms_eval_specific_kwargs"]["default"], read_lines(task / "test.jsonl")[0]
    expected = small.audio(next(item for item in small if item.id == doc["instance_id"]))
    (audio,) = utils["doc_to_visual"](doc, forms)
    assert audio["sampling_rate"] == 16_000
    assert np.abs(audio["array"] - expected).max() < 1e-4
    assert Path(utils["doc_to_messages"](doc, forms)[0]["content"][1]["url"]).is_file()
    with pytest.raises(eartest.EartestError, match="data-url"):
        utils["doc_to_visual"](doc, {"visual": "bytes"})


def test_its_metrics_are_those_of_a_score(small, task, config):
    docs = read_lines(task / "test.jsonl")
    texts = ["Yes", "I hear it.\n\nSo the answer is no.", "", None, "<think>No</think>Yes"]
    replies = {doc["instance_id"]: texts[n % len(texts)] for n, doc in enumerate(docs)}
    items = [item for item in small if item.id in replies]
    score = eartest.score(stored_run("run", small, lambda item, _: replies[item.id], items=items))
    failure = "[LMMS_EVAL_REQUEST_FAILED after 1 retries] No"
    marks = [
        lmms_task.process_results(doc, [failure if reply is None else reply])
        for doc, reply in zip(docs, replies.values(), strict=True)
    ]
    theirs = {
        name: lmms_task.mean([mark[name] for mark in marks if name in mark])
        for name in (entry["metric"] for entry in config["metric_list"])
    }
    overall = ("accuracy", "strict_accuracy", "relevance", "coverage")
    ours = {name: getattr(score.overall, name) for name in overall}
    ours |= {f"accuracy_{code}": metrics.accuracy for code, metrics in score.tasks.items()}
    assert theirs == pytest.approx(ours)
    assert 0 < theirs["strict_accuracy"] < theirs["accuracy"] < theirs["coverage"] < 1


def test_a_metric_without_replies_is_not_zero():
    assert math.isnan(lmms_task.mean([{"family": "a"}]))


def test_the_train_split_is_a_task_of_another_name():
    training = eartest.generate(split="train", tasks=["sr"], per_task=2)
    eartest.export(training, "out", format="lmms-eval")
    config = yaml.load(Path("out/eartest_train.yaml").read_text(), Loader)
    assert (config["task"], config["test_split"]) == ("eartest_train", "train")


def test_it_imports_only_what_the_manual_says_to_install():
    code = """
import sys, lazy_loader, numpy, soundfile
before = set(sys.modules)
import eartest.lmms_task
print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert set(done.stdout.split()) - {"numpy"} == {"eartest"}


@pytest.mark.parametrize("adapter", ["gemma4", "sglang", "vllm_generate", "phi4_multimodal"])
def test_an_adapter_that_drops_the_audio_is_stopped(task, config, adapter):
    utils, doc = runpy.run_path(str(task / "utils.py")), read_lines(task / "test.jsonl")[0]
    for name in ("doc_to_visual", "doc_to_messages"):
        with pytest.raises(eartest.EartestError, match="drops the audio"):
            utils[name](doc, config["lmms_eval_specific_kwargs"][adapter])
    card = (task / "README.md").read_text()
    assert ("--model openai " in card, adapter in card) == (True, False)
