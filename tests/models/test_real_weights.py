"""Small real models, downloaded from the hub on first use."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import urllib3
from helpers import free_port, read_lines, wait_until
from tiny_models import save_tiny_model

import eartest
from eartest import Decoding, ModelOptions, Request
from eartest.models.asr.whisper import Whisper
from eartest.models.local.text import TextModel

CHAT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


def test_the_baseline_runs_and_keeps_what_it_heard(small, cli):
    code, out, _ = cli(
        "run",
        "baseline",
        "--dataset",
        small.location,
        "--task",
        "sr",
        "--limit",
        2,
        "--repeats",
        2,
        "--out",
        "run",
    )
    assert code == 0
    assert "About 50% is the expected result" in out
    replies = read_lines("run/replies.jsonl")
    assert len(replies) == 4
    assert all(
        "sound" in r["details"]["transcript"] and r["details"]["language"] == "english"
        for r in replies
    )


def test_whisper_hears_past_thirty_seconds(bank):
    first, last = (
        bank.samples(bank.said(bank.facts.speakers["kristin"], line))
        for line in bank.in_split("train").lines("neutral")[:2]
    )
    long = np.concatenate([first, np.zeros(32 * 16_000 - len(first), np.float32), last])
    whole, short = Whisper("openai/whisper-tiny").transcribe([long, first])
    assert "tomorrow" in whole.text
    assert "keys" in short.text


def test_batching_does_not_change_a_text_models_replies():
    model = TextModel("google/flan-t5-base")
    requests = [
        Request(text, decoding=Decoding(8))
        for text in ("Is ice cold?", "Name the capital of France, which lies in Europe.")
    ]
    alone = [model.answer(request) for request in requests]
    assert [replies[0] for replies in model.answer_batch(requests[::-1])] == alone[::-1]
    assert alone[0].text != alone[1].text


@pytest.fixture
def transformers_serve(tmp_path):
    from huggingface_hub import snapshot_download

    for repo in (CHAT_MODEL, "openai/whisper-tiny"):
        snapshot_download(repo, allow_patterns=["*.json", "*.safetensors", "*.txt"])
    port = free_port()
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    with (tmp_path / "serve.log").open("w") as log:
        process = subprocess.Popen(
            command, stdout=log, stderr=log, env=os.environ | {"HF_HUB_OFFLINE": "1"}
        )
    try:
        wait_until(lambda: process.poll() is not None or _is_up(port), 120)
        assert process.poll() is None, (tmp_path / "serve.log").read_text()
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()


def _is_up(port):
    try:
        return (
            urllib3.request("GET", f"http://127.0.0.1:{port}/health", retries=False).status == 200
        )
    except urllib3.exceptions.HTTPError:
        return False


def test_a_server_that_is_not_ours(small, transformers_serve):
    settings = {
        "options": ModelOptions(base_url=transformers_serve, concurrency=1),
        "condition": eartest.Condition(decoding=Decoding(6)),
        "tasks": ["sr"],
        "limit": 2,
    }
    cascade = eartest.evaluate(
        f"cascade:openai:openai/whisper-tiny+openai:{CHAT_MODEL}", small, repeats=2, **settings
    )
    assert (cascade.stopped, cascade.asked) == (None, 4)
    assert all(
        "sound" in r["details"]["transcript"] and r["input_tokens"]
        for r in read_lines(cascade.folder / "replies.jsonl")
    )
    tiny = save_tiny_model("qwen2-audio", Path("tiny").resolve())
    direct = eartest.evaluate(
        f"openai:{tiny}", small, **settings | {"tasks": ["sr", "ttlr"], "limit": 4}
    )
    assert (direct.stopped, direct.asked) == (None, 4)
    # Longer audio makes a longer prompt, so the audio arrived.
    frames = {item.id: item.frames for item in small.items}
    replies = sorted(
        read_lines(direct.folder / "replies.jsonl"), key=lambda reply: frames[reply["id"]]
    )
    assert replies[0]["input_tokens"] < replies[-1]["input_tokens"]


def test_p_yes_equals_a_direct_computation_from_the_logits():
    import torch
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    repo = "google/flan-t5-base"
    prompts = [
        "Is ice cold? Answer yes or no.",
        "Answer yes or no: is a mouse bigger than a horse?",
    ]
    requests = [Request(text, decoding=Decoding(4, logprobs=True), n=2) for text in prompts]
    replies = TextModel(repo).answer_batch(requests)
    tokenizer = AutoTokenizer.from_pretrained(repo)
    model = AutoModelForSeq2SeqLM.from_pretrained(repo)
    words = [token.strip("▁").lower() for token in tokenizer.convert_ids_to_tokens(range(32_000))]
    for prompt, (reply, copy) in zip(prompts, replies, strict=True):
        start = torch.tensor([[model.config.decoder_start_token_id]])
        with torch.no_grad():
            logits = model(**tokenizer(prompt, return_tensors="pt"), decoder_input_ids=start).logits
        chances = logits[0, -1].softmax(0)[:32_000].numpy()
        yes, no = (chances[np.array(words) == word].sum() for word in ("yes", "no"))
        assert 0.001 < reply.p_yes == copy.p_yes < 0.999
        assert abs(reply.p_yes - yes / (yes + no)) < 1e-4
