import base64
import json
import time
from pathlib import Path

import pytest
from fake_server import completion
from helpers import free_port, pitch, read_lines, tone

import eartest
from eartest import Decoding, EartestError, ModelOptions, Request
from eartest.asking import dispatch
from eartest.audio.io import read_audio
from eartest.models.interface import Example


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(dispatch, "_FIRST_WAIT", 0.001)


@pytest.fixture
def run(server, small):
    def evaluate(model="openai:fake", options=None, **settings):
        options = ModelOptions(**{"base_url": server.url, "concurrency": 1} | (options or {}))
        return eartest.evaluate(
            model, small, **{"limit": 4, "out": "run"} | settings, options=options
        )

    return evaluate


def ask(server, request=None, **options):
    model = eartest.load_model("openai:fake", ModelOptions(base_url=server.url, **options))
    return model.answer(request or Request("Well?", tone(440)))


def test_the_default_request_is_the_papers(server, run):
    run()
    body = server.requests[0]
    audio = body["messages"][0]["content"][1]["input_audio"]
    prompt = {
        "type": "text",
        "text": 'Answer the question from the audio. Answer only "Yes" or "No".',
    }
    content = [
        prompt,
        {"type": "input_audio", "input_audio": {"data": audio["data"], "format": "wav"}},
    ]
    assert body == {
        "model": "fake",
        "messages": [{"role": "user", "content": content}],
        "max_tokens": 512,
    }
    assert base64.b64decode(audio["data"], validate=True)[:4] == b"RIFF"
    assert len({json.dumps(request) for request in server.requests}) == 4
    assert "Authorization" not in server.headers[0]


def test_an_example_comes_first_and_settings_pass_through(server):
    example = Example("Well?", tone(200), "No")
    ask(
        server,
        Request("Well?", tone(440), "Be brief.", example, Decoding(9, 0, 0.5, 7)),
        extra={"top_k": 3},
    )
    body = server.requests[0]
    assert [message["role"] for message in body.pop("messages")[:]] == [
        "system",
        "user",
        "assistant",
        "user",
    ]
    assert body == {
        "model": "fake",
        "max_tokens": 9,
        "temperature": 0,
        "top_p": 0.5,
        "seed": 7,
        "top_k": 3,
    }
    ask(server, Request("Well?", tone(440), example=example))
    audios = [
        m["content"][1]["input_audio"]["data"]
        for m in server.requests[1]["messages"]
        if m["role"] == "user"
    ]
    assert [pitch(read_audio(base64.b64decode(audio))) for audio in audios] == [200, 440]


def test_each_dialect_gets_its_form(server):
    request = Request("Well?", tone(440), decoding=Decoding(seed=1))
    ask(server, request, dialect="openai")
    ask(server, request, dialect="mistral")
    chunks = [
        {"choices": [{"delta": {"content": "Y"}}]},
        {"choices": [{"delta": {"content": "es"}, "finish_reason": "stop"}]},
        {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 2}},
    ]
    server.respond = lambda body: (
        200,
        "".join(f"data: {json.dumps(c)}\n\n" for c in chunks).encode() + b"data: [DONE]\n",
    )
    reply = ask(server, request, dialect="alibaba")
    openai, mistral, alibaba = server.requests
    assert openai["max_completion_tokens"] == 512
    assert mistral["messages"][0]["content"][1]["input_audio"].startswith("UklGR")
    assert mistral["random_seed"] == 1
    assert alibaba["messages"][0]["content"][1]["input_audio"]["data"].startswith(
        "data:;base64,UklGR"
    )
    assert (alibaba["stream"], reply.text, reply.input_tokens) == (True, "Yes", 7)


def test_three_kinds_of_non_reply_are_kept_apart_and_get_no_credit(server, run):
    replies = iter(
        [
            completion(None, finish="length", reasoning="yes"),
            completion("Yes", finish="content_filter"),
            completion(None),
            (403, {"error": {"message": "Input was flagged by moderation"}}),
        ]
    )
    server.respond = lambda body: next(replies)
    score = run().score
    assert score.outcomes.statuses == {"cut_off": 1, "blocked": 2, "empty": 1}
    assert (score.overall.accuracy, score.overall.strict_accuracy, score.overall.coverage) == (
        0,
        0,
        1,
    )


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        ((401, {"error": {"message": "Incorrect key sk-secret"}}), "valid API key"),
        ((400, [{"error": {"message": "API key not valid."}}]), "valid API key"),
        ((429, {"error": {"type": "insufficient_quota", "code": "other"}}), "quota or credit"),
        ((429, {"error": {"type": "billing_not_active"}}), "quota or credit"),
        ((200, {"error": {"code": 402, "message": "No credit"}}), "quota or credit"),
        ((404, {"error": {"message": "The model `fake` does not exist."}}), "Unknown model"),
        ((400, {"error": {"message": "model 'fake' not found"}}), "Unknown model"),
        ((400, {"error": {"message": "The API key has expired."}}), "valid API key"),
        ((429, {}, {"Retry-After": "86400"}), "wait of 86400"),
        ((307, {}, {"Location": "/elsewhere"}), "Unknown model or address"),
    ],
)
def test_hopeless_failures_stop_at_once_and_hide_the_key(server, run, monkeypatch, response, cause):
    monkeypatch.setenv("MY_KEY", "sk-secret")
    server.respond = lambda body: response
    with pytest.raises(EartestError, match=cause) as error:
        run(options={"api_key_env": "MY_KEY"})
    assert [headers["Authorization"] for headers in server.headers] == ["Bearer sk-secret"]
    assert "sk-secret" not in str(error.value) + "".join(
        path.read_text() for path in Path("run").iterdir()
    )


def test_a_key_that_comes_back_in_a_reply_is_not_stored(server, run, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-0123456789/abcdef")
    server.respond = lambda body: completion("Upstream refused sk-0123456789/abcdef for now")
    run(options={"api_key_env": "MY_KEY"})
    assert {line["text"] for line in read_lines("run/replies.jsonl")} == {
        "Upstream refused [key] for now"
    }


def test_a_placeholder_for_a_key_changes_no_reply(server, monkeypatch):
    monkeypatch.setenv("MY_KEY", "no")
    server.respond = lambda body: completion("no")
    assert ask(server, api_key_env="MY_KEY").text == "no"


def test_thoughts_that_the_prompt_opened_and_the_limit_cut_off_give_no_answer(server, run):
    server.respond = lambda body: completion("A bark. So the answer is yes.", finish="length")
    score = run().score
    assert score.overall.relevance == 0
    assert any("--max-tokens" in note for note in score.notes)


def test_a_key_is_not_sent_to_another_service(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    ask(server)
    assert "Authorization" not in server.headers[0]


def test_a_dead_server_stops_the_run(run):
    with pytest.raises(EartestError, match="Cannot connect"):
        run(options={"base_url": f"http://127.0.0.1:{free_port()}/v1"})


def test_it_waits_for_a_server_that_is_loading(server, run):
    listings = iter([(503, {}), (503, {})])
    server.listing = lambda: next(listings, {"data": []})
    assert run(options={"wait_for_server": 30}).asked == 4
    assert next(listings, None) is None


def test_retry_after_is_honoured(server, run):
    times = []

    def respond(body):
        times.append(time.monotonic())
        return (
            completion("No")
            if times[1:]
            else (429, {}, {"retry-after-ms": "300", "Retry-After": "60"})
        )

    server.respond = respond
    assert run().score.complete
    assert times[1] - times[0] >= 0.3


@pytest.mark.parametrize("fault", [(500, {}), (200, b"<html>"), (200, {"choices": []}), "hang"])
def test_a_failed_request_is_not_a_wrong_answer_and_is_asked_again(server, run, fault):
    def respond(body):
        if body != server.requests[0]:
            return completion("Yes")
        return time.sleep(1) or completion("Yes") if fault == "hang" else fault

    server.respond = respond
    first = run(retries=1, options={"timeout": 0.4})
    assert (len(server.requests), first.score.overall.coverage) == (5, 0.75)
    assert first.score.overall.accuracy in (1 / 3, 2 / 3)
    assert any(note.startswith("INCOMPLETE") for note in first.score.notes)
    server.respond = lambda body: completion("Yes")
    second = run()
    assert (second.reused, second.asked, second.score.overall.accuracy) == (3, 1, 0.5)
    assert server.requests[5:] == server.requests[:1]


def test_a_server_that_rejects_everything_stops_the_run(server, run):
    server.respond = lambda body: (400, {"error": {"message": "audio input is not supported"}})
    with pytest.raises(EartestError, match=r"in a row failed.*not supported"):
        run(limit=200)
    assert len(server.requests) == 16


@pytest.mark.parametrize(
    ("treats_n", "requests"), [("honours", 4), ("ignores", 12), ("rejects", 13)]
)
def test_repeats_share_a_request_where_they_can(server, run, treats_n, requests):
    def respond(body):
        if treats_n == "rejects" and "n" in body:
            return 400, {"error": "n must be 1"}
        return completion(*["Yes"] * (body.get("n", 1) if treats_n == "honours" else 1))

    server.respond = respond
    score = run(repeats=3).score
    assert (len(server.requests), score.overall.coverage, score.usage.output_tokens) == (
        requests,
        1,
        12,
    )


def test_a_passing_fault_does_not_end_the_sharing(server, run):
    faults = iter([(500, {"error": "try again"})])
    server.respond = lambda body: next(faults, None) or completion(*["Yes"] * body["n"])
    assert (run(repeats=3).asked, len(server.requests)) == (12, 5)


def test_another_checkpoint_under_the_same_name_is_refused(server, run):
    server.listing = lambda: {"data": [{"id": "fake", "root": "step-100"}]}
    run()
    server.respond = lambda body: completion("No", model="newer")
    with pytest.raises(EartestError, match="came from 'fake', but the server now reports 'newer'"):
        run(limit=8)
    server.listing = lambda: {"data": [{"id": "fake", "root": "step-200"}]}
    with pytest.raises(EartestError, match=r"step-100.*step-200"):
        run()
    assert len(read_lines("run/replies.jsonl")) == 4


def test_a_cost_limit_stops_the_run_resumably(run):
    prices = eartest.Prices(input=10_000, output=0)
    first = run(limit=10, prices=prices, max_cost=2.5)
    assert (first.asked, first.score.usage.cost) == (3, 3)
    assert "--max-cost" in first.stopped
    assert run(limit=10, prices=prices, max_cost=2.5).asked == 0
    last = run(limit=10)
    assert (last.asked, last.score.usage.input_tokens, last.score.usage.cost) == (7, 1000, 10)


def test_a_served_cascade_transcribes_each_audio_once_in_a_run(server, run):
    heard = {"text": "Thank you for watching.", "language": "english"}
    server.respond = lambda body: heard if "form" in body else completion("Yes")
    run("cascade:openai:asr+openai:one", repeats=2)
    assert sum("form" in body for body in server.requests) == 4
    assert heard["text"] in server.requests[-1]["messages"][0]["content"]
    assert read_lines("run/replies.jsonl")[0]["details"] == {
        "transcript": heard["text"],
        "language": "english",
    }
