"""What services bill, how they ask for patience, and how they are addressed."""

import base64
import json
import threading
import time
from collections import Counter
from itertools import count
from pathlib import Path

import pytest
from fake_server import completion, in_turn
from served import run as run
from served import short_waits as short_waits

import eartest
from eartest.asking import dispatch
from eartest.audio.io import encode_wav
from eartest.datasets.subsets import select

# With these, a run's cost is its text input + 10 * its audio + 100 * its output.
PRICES = {"price_input": 1e6, "price_audio": 1e7, "price_output": 1e8}


def usage(prompt, output, total, audio=None, thinking=None, **others):
    return {
        "prompt_tokens": prompt,
        "completion_tokens": output,
        "total_tokens": total,
        "prompt_tokens_details": {"audio_tokens": audio},
        "completion_tokens_details": {"reasoning_tokens": thinking},
        **others,
    }


USAGES = {
    "OpenAI": (usage(400, 60, 460, audio=375, thinking=50), (25, 375, 60)),
    "Gemini": (usage(9, 1, 103), (9, 0, 94)),
    "Gemini, with audio": (usage(200, 1, 501, audio=190), (10, 190, 301)),
    "Gemini, all thought": (usage(9, None, 521), (9, 0, 512)),
    "thinking and no total": (usage(9, 1, None, thinking=93), (9, 0, 94)),
    "Mistral": (usage(6, 2, 383, audio=375), (6, 375, 2)),
    "Mistral, a long prompt": (usage(500, 2, 877, audio=375), (500, 375, 2)),
    "Mistral, in seconds": (usage(6, 2, 383, prompt_audio_seconds=4), (6, 375, 2)),
    "Mistral, no total": (usage(6, 2, None, audio=375), (6, 375, 2)),
    "other names": ({"input_tokens": 7.0, "output_tokens": 2}, (7, 0, 2)),
}


@pytest.mark.parametrize(("reported", "billed"), USAGES.values(), ids=USAGES)
def test_every_billed_token_counts(server, run, reported, billed):
    text, audio, output = billed
    server.respond = lambda body: completion("Yes") | {"usage": reported}
    run(**PRICES)
    total = eartest.score("run").usage
    assert (total.input_tokens, total.output_tokens) == (4 * (text + audio), 4 * output)
    assert total.cost == 4 * (text + 10 * audio + 100 * output)


def test_thinking_counts_towards_the_cost_limit(server, run):
    server.respond = lambda body: completion("Yes") | {"usage": usage(9, 1, 103)}
    assert (run(max_cost=10_000, **PRICES)[0], len(server.requests)) == (1, 2)


def test_aborted_tries_count_towards_the_cost_limit_also_after_a_resume(server, run):
    server.respond = lambda body: completion("", finish="abort") | {"usage": usage(100, 0, 100)}
    for _ in range(2):
        code, _, error = run(max_cost=250, **PRICES)
        assert (code, len(server.requests), "reaches --max-cost" in error) == (1, 3, True)
    server.respond = in_turn()
    run("--fresh", **PRICES)
    assert eartest.score("run").usage.input_tokens == 400


def test_a_stored_run_with_audio_apart_from_its_input_is_priced_whole(run):
    run(limit=2, **PRICES)
    log = Path("run/replies.jsonl")
    counts = {"input_tokens": 6, "audio_tokens": 375, "output_tokens": 2}
    lines = [json.dumps(json.loads(line) | counts) for line in log.read_text().splitlines()]
    log.write_text("\n".join(lines))
    assert eartest.score("run").usage.cost == 2 * (6 + 3750 + 200)


def test_a_dry_run_is_refused_where_the_run_would_be(run):
    code, _, error = run("--dry-run", max_cost=1)
    assert (code, "needs prices" in error) == (2, True)
    assert run("--dry-run", max_cost=1, price_input=1, price_output=0)[0] == 0


def error(status, headers=None, **fields):
    return status, {"error": fields}, headers or {}


def gemini_limit(quota, delay):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": delay}]
    return 429, [{"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "details": details}}]


PER_MINUTE = "GenerateRequestsPerMinutePerProjectPerModel"
OVER_QUOTA = "You exceeded your current quota, please check your plan and billing details."
PASSING = {
    "no wait given": error(429, message="Too many requests"),
    "Gemini": gemini_limit(PER_MINUTE, "0.001s"),
    "DashScope": error(429, code="insufficient_quota", message="Allocated quota exceeded."),
    "DashScope's link": error(429, code="insufficient_quota", message=f"{OVER_QUOTA} #token-limit"),
    "OpenRouter": error(402, {"Retry-After": "0"}, code=402, message="Too much is in flight."),
    "OpenRouter with 200": error(200, code=402, metadata={"headers": {"Retry-After": "0"}}),
    "a wait that is no number": error(429, {"retry-after-ms": "nan", "Retry-After": "soon"}),
    "llama-server": error(503, code=503, message="Loading model", type="unavailable_error"),
}


@pytest.mark.parametrize("refusal", PASSING.values(), ids=PASSING)
def test_a_limit_that_outlasts_the_retries_is_waited_out(server, run, refusal):
    server.respond = in_turn(*[refusal] * 12)
    code, _, said = run()
    assert (code, len(server.requests), said.count("Waiting")) == (0, 16, 1)


def test_openais_words_for_spent_credit_mean_a_rate_limit_at_alibaba(server, run):
    server.respond = in_turn(error(429, code="insufficient_quota", message=OVER_QUOTA))
    assert run(dialect="alibaba")[0] == 0


@pytest.mark.parametrize(
    ("refusal", "dialect"),
    [
        (error(429, code="insufficient_quota", message=OVER_QUOTA), "openai"),
        (error(429, {"Retry-After": "1"}, code="credit_balance_exhausted"), "openai"),
        (error(402, code=402, message="Insufficient credits."), "compatible"),
        (error(400, code="Arrearage"), "alibaba"),
        (error(429, code="insufficient_quota", message="Free allocated quota exceeded"), "alibaba"),
        (gemini_limit("GenerateRequestsPerDayPerProjectPerModel", "0s"), "compatible"),
    ],
)
def test_spent_credit_stops_the_run_at_once(server, run, refusal, dialect):
    server.respond = lambda body: refusal
    code, _, said = run(dialect=dialect)
    assert (code, len(server.requests), "credit is spent" in said) == (2, 1, True)


def test_the_wait_in_the_body_is_the_one_kept(server, run):
    server.respond = in_turn(gemini_limit(PER_MINUTE, "0.3s"))
    assert "Waiting 0.3 s" in run()[2]
    server.respond = in_turn(gemini_limit(PER_MINUTE, "7200s"))
    assert "wait of 7200 s" in run(out="other")[2]


def test_a_rate_limit_slows_the_whole_run_down(server, run):
    all_eight, numbers = threading.Barrier(8, timeout=30), count(1)
    under_way, crowds = [], []

    def respond(body):
        if (number := next(numbers)) <= 8:
            all_eight.wait()
            return error(429, {"Retry-After": "0.3"})
        under_way.append(number)
        crowds.append(len(under_way))
        time.sleep(0.1)
        under_way.remove(number)
        return completion("Yes")

    server.respond = respond
    assert run(limit=8, concurrency=8)[0] == 0
    assert max(crowds) <= 5  # Half of eight, and one more once those have succeeded.


@pytest.mark.parametrize("trouble", ["limit", "outage"])
def test_trouble_that_never_ends_stops_the_run_resumably(server, run, monkeypatch, trouble):
    monkeypatch.setattr(dispatch, "_PATIENCE", dict.fromkeys(dispatch._PATIENCE, 0.05))

    def respond(body):
        if len(server.requests) < 3:
            return completion("Yes")
        return error(429) if trouble == "limit" else server.go_down()

    server.respond = respond
    code, _, said = run(limit=40)
    assert (code, eartest.score("run").overall.coverage) == (1, 2 / 40)
    assert "a higher --retries waits longer" in said


@pytest.mark.parametrize("retries", [4, 20])
def test_a_restart_is_waited_out(server, run, retries):
    server.respond = lambda body: (
        server.restart(0.3) if len(server.requests) == 2 else completion("Yes")
    )
    assert (run(retries=retries)[0], len(server.requests)) == (0, 5)


def test_a_perfect_model_stays_perfect_through_every_trouble_and_is_priced_to_the_token(
    server, run, small
):
    labels = {
        base64.b64encode(encode_wav(small.audio(item))).decode(): item.answer
        for item in select(small.items, limit=36)
    }
    billed, lock, numbers = Counter(), threading.Lock(), count(1)
    aborted = set()

    def respond(body):
        with lock:
            number = next(numbers)
            if number == 45:  # Amid the refusals, so that no billed response is cut off.
                return server.restart(0.3)
            if 20 <= number < 50:
                return gemini_limit(PER_MINUTE, "0.001s") if number % 2 else error(429)
            audio = body["messages"][0]["content"][1]["input_audio"]["data"]
            replies = [labels[audio]] * body.get("n", 1)
            response = completion(*replies)
            if number % 3 == 0 and audio not in aborted:
                aborted.add(audio)
                for choice in response["choices"][number % 2 :]:  # Both repeats, or only one.
                    choice |= {"finish_reason": "abort", "message": {"content": ""}}
            heard, thought = len(audio) // 1000, number % 30
            billed.update(text=20, audio=heard, output=len(replies) + thought)
            total = 20 + heard + len(replies) + thought
            return response | {"usage": usage(20 + heard, len(replies), total, audio=heard)}

    server.respond = respond
    code = run(limit=36, repeats=2, concurrency=4, **PRICES)[0]
    score = eartest.score("run")
    assert (code, score.overall.accuracy, score.overall.coverage) == (0, 1, 1)
    assert len(aborted) > 5
    assert score.usage.input_tokens == billed["text"] + billed["audio"]
    assert score.usage.output_tokens == billed["output"]
    assert score.usage.cost == billed["text"] + 10 * billed["audio"] + 100 * billed["output"]


@pytest.mark.parametrize("model", ["openai:fake", "cascade:openai:asr+openai:fake"])
@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_a_seed_is_refused_up_front_for_gemini(server, run, model, flags):
    code, _, said = run(*flags, model=model, dialect="gemini", seed=7)
    assert (code, "Leave out --seed" in said) == (2, True)
    assert (server.requests, Path("run").exists()) == ([], False)


@pytest.mark.parametrize(
    ("message", "fix"),
    [
        ('Invalid JSON payload received. Unknown name "seed": Cannot find field.', "out --seed"),
        ("Unrecognized request argument supplied: top_k", "Check --extra"),
    ],
)
def test_a_field_that_the_server_does_not_know_stops_the_run_at_once(server, run, message, fix):
    server.respond = lambda body: (400, [{"error": {"code": 400, "message": message}}])
    code, _, said = run(seed=7)
    assert (code, fix in said, len(server.requests)) == (2, True, 1)


def test_a_server_that_does_not_know_n_is_asked_for_one_reply_at_a_time(server, run):
    unknown = error(400, message='Unknown name "n": Cannot find field.')
    server.respond = lambda body: unknown if "n" in body else completion("Yes")
    assert (run(repeats=2)[0], len(server.requests)) == (0, 9)


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_an_azure_url_works_in_openais_dialect(server, run, monkeypatch, ending):
    monkeypatch.setenv("MY_KEY", "0123abcd")
    deployment, version = "/openai/deployments/ears", "?api-version=2025-01-01-preview"
    url = server.url.replace("/v1", deployment + ending + version)
    assert run(base_url=url, api_key_env="MY_KEY")[0] == 0
    assert server.paths[0] == f"{deployment}/chat/completions{version}"
    assert server.headers[0]["api-key"] == "0123abcd"
    assert server.requests[0]["max_completion_tokens"] == 512


@pytest.mark.parametrize("query", ["?key=hush", "?api-version=1&api-key=hush", "?sig=hush"])
def test_a_key_in_the_url_is_refused_and_not_echoed(server, run, query):
    code, _, said = run(base_url=server.url + query)
    assert (code, "--api-key-env" in said, "hush" in said, server.requests) == (2, True, False, [])


@pytest.mark.parametrize(
    ("host", "dialect", "key_variable"),
    [
        ("mine.openai.azure.com", "openai", "AZURE_OPENAI_API_KEY"),
        ("generativelanguage.googleapis.com", "gemini", "GEMINI_API_KEY"),
        ("dashscope-us.aliyuncs.com", "alibaba", None),
        ("mine.openai.azure.com.example", "compatible", None),
    ],
)
def test_a_host_implies_its_dialect_and_key(host, dialect, key_variable):
    from eartest.models.served.services import read_address

    assert read_address(f"https://{host}/v1").service[:2] == (dialect, key_variable)
