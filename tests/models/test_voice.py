"""What holds for every voice service: whole runs, faults of the socket, and keys."""

import asyncio
import json
import logging
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import free_port, read_lines, tone
from served import run as run
from served import short_waits as short_waits
from voice_servers import AtOnce, Refusal, ask, connect
from voice_servers import live as live
from voice_servers import realtime as realtime
from voice_servers import tls as tls
from voice_servers import voice as voice

import eartest
from eartest import Request, RetryableError
from eartest.audio.io import resample
from eartest.datasets.subsets import select
from eartest.models.interface import (
    FatalModelError,
    OutageError,
    RateLimitError,
    UnreachableError,
)

KEY = "not-a-real-key-0123456789"
# With these, a run's cost is its text input + 10 * its audio + 100 * its output.
PRICES = {"price_input": 1e6, "price_audio": 1e7, "price_output": 1e8}
COST_OF_A_TURN = 20 + 10 * 80 + 100 * 5


@pytest.fixture
def run_voice(run, voice):
    def command(*arguments, **options):
        usual = {"base_url": voice.url, "task": "sr", "limit": 2}
        return run(*arguments, model=voice.model, **usual | options)

    return command


def test_each_item_is_one_turn_on_its_own_connection_at_the_services_rate(voice, run_voice, small):
    assert run_voice(concurrency=2, **PRICES)[0] == 0
    items = select(small.items, tasks=["sr"], subset=None, limit=2)
    assert [len(session.audios) for session in voice.sessions] == [1, 1]
    for item in items:
        meant = resample(small.audio(item), 16_000, voice.rate)
        heard = [session.audios[0] for session in voice.sessions]
        assert sum(np.allclose(each, meant, atol=1e-4) for each in heard) == 1
    score = eartest.score("run")
    assert (score.overall.accuracy, score.usage.cost) == (0.5, 2 * COST_OF_A_TURN)


def test_a_run_resumes_with_only_what_failed_and_each_repeat_is_a_turn(voice, run_voice):
    voice.plan(lambda session: session.say("No"), lambda session: session.drop())
    assert run_voice(retries=0)[0] == 1
    assert [each["text"] for each in read_lines("run/replies.jsonl") if "text" in each] == ["No"]
    assert (run_voice()[0], len(voice.sessions)) == (0, 3)
    assert (run_voice(repeats=2)[0], len(voice.sessions)) == (0, 5)


def test_a_run_stops_at_its_cost_limit(voice, run_voice):
    code, _, error = run_voice(max_cost=COST_OF_A_TURN, **PRICES)
    assert (code, len(voice.sessions), "reaches --max-cost" in error) == (1, 1, True)


def break_off(session):
    session.begin("No")
    session.drop()


def test_a_run_retries_through_faults_and_never_scores_half_a_reply(voice, run_voice):
    voice.plan(Refusal(429, headers=[("Retry-After", "0")]), Refusal(503), break_off)
    assert (run_voice()[0], len(voice.handshakes)) == (0, 5)
    assert [each["text"] for each in read_lines("run/replies.jsonl")] == ["Yes", "Yes"]


FAULTS = {
    "dropped at once": (AtOnce(lambda s: s.drop()), RetryableError, "code 1006"),
    "closed politely": (lambda s: (s.begin("No"), s.close(1000)), RetryableError, "not finished"),
    "a server's fault": (lambda s: s.close(1011, "Internal error"), RetryableError, "Internal"),
    "try later": (lambda s: s.close(1013), RateLimitError, "code 1013"),
    "not JSON": (lambda s: s.connection.send("<html>"), RetryableError, "broke off"),
    "no event": (lambda s: s.connection.send("[1]"), RetryableError, "broke off"),
    "a bad key": (Refusal(401), FatalModelError, "valid API key"),
    "a wrong path": (Refusal(404), FatalModelError, "--base-url"),
    "a web page": (Refusal(200, "<html>"), FatalModelError, "opens no socket"),
}


@pytest.mark.parametrize(("step", "kind", "words"), FAULTS.values(), ids=FAULTS)
def test_a_fault_of_the_socket_is_a_failure_of_the_right_kind(voice, step, kind, words):
    voice.plan(step)
    with pytest.raises(kind, match=words) as failure:
        ask(voice)
    assert isinstance(failure.value, RateLimitError) == (kind is RateLimitError)


def test_the_wait_that_a_refusal_asks_for_is_kept(voice):
    voice.plan(Refusal(429, headers=[("Retry-After", "7")]))
    with pytest.raises(RateLimitError) as failure:
        ask(voice)
    assert failure.value.wait == 7


@pytest.mark.parametrize("step", [AtOnce(lambda s: s.stay_silent()), lambda s: s.begin("Yes")])
def test_a_service_that_falls_silent_times_out(voice, step):
    voice.plan(step)
    with pytest.raises(RetryableError, match=r"no reply within 0.2 s \(--timeout\)"):
        ask(voice, timeout=0.2)


def test_a_whole_reply_counts_although_the_socket_then_drops(voice):
    voice.plan(lambda session: (session.say("No"), session.drop()))
    assert ask(voice).text == "No"


def test_a_server_that_never_answered_is_told_from_one_that_went_down(voice):
    nowhere = voice.url.replace(str(voice.port), str(free_port()))
    with pytest.raises(UnreachableError, match="--wait-for-server"):
        ask(voice, base_url=nowhere)
    model = connect(voice)
    model.answer(Request("Well?"))
    voice.go_down()
    with pytest.raises(OutageError):
        model.answer(Request("Well?"))


def test_a_call_from_within_an_event_loop_works_as_in_a_notebook(voice):
    async def cell():
        return ask(voice)

    assert asyncio.run(cell()).text == "Yes"


def test_a_key_reaches_the_service_and_no_file_log_or_terminal(
    voice, run_voice, monkeypatch, caplog
):
    monkeypatch.setenv("VOICE_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    voice.plan(
        Refusal(500, json.dumps({"message": f"Cannot check {KEY}"})),
        lambda session: session.connection.send(f"Who is {KEY}?"),
        lambda session: session.close(1011, f"Cannot check {KEY[:-4]}"),
        Refusal(401, f"{KEY} is wrong"),
    )
    printed = run_voice(api_key_env="VOICE_KEY", retries=0, limit=4)
    assert (printed[0], "[key] is wrong" in printed[2]) == (2, True)
    assert all(KEY in handshake.headers[voice.key_header] for handshake in voice.handshakes)
    assert not any(KEY in handshake.path for handshake in voice.handshakes)
    stored = "".join(path.read_text() for path in Path("run").rglob("*") if path.is_file())
    assert stored.count("[key]") >= 2
    assert KEY[:12] not in f"{stored} {printed} {caplog.text}"


def test_a_services_own_key_goes_to_no_other_host(voice, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "GEMINI_API_KEY", "GOOGLE_API_KEY"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway-Key: {KEY}")
    ask(voice)
    assert KEY not in str(voice.handshakes[0].headers)


def test_a_key_does_not_follow_a_redirect(voice, tls, monkeypatch):
    monkeypatch.setenv("VOICE_KEY", KEY)
    with type(voice)(tls) as other:
        voice.plan(Refusal(307, headers=[("Location", f"wss://127.0.0.1:{other.port}/")]))
        with pytest.raises(FatalModelError, match="HTTP 307"):
            ask(voice, api_key_env="VOICE_KEY")
    assert other.handshakes == []


@pytest.mark.parametrize(
    ("model", "variable"), [("realtime:x", "OPENAI_API_KEY"), ("gemini-live:x", "GEMINI_API_KEY")]
)
def test_a_hosted_service_names_the_key_that_it_lacks(tls, monkeypatch, model, variable):
    monkeypatch.delenv(variable, raising=False)
    with pytest.raises(FatalModelError, match=variable):
        eartest.load_model(model).start()  # This opens no connection.


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--logprobs"], "Leave out --logprobs"),
        (["--dialect", "openai"], "ignores --dialect"),
        (["--extra", "max_output_tokens=5"], "eartest sets itself"),
        (["--extra", "api_key=abc"], "cannot hold a key"),
    ],
)
def test_a_setting_that_cannot_work_is_refused_before_connecting(
    voice, run_voice, arguments, words
):
    code, _, error = run_voice(*arguments)
    assert (code, words in error, voice.handshakes) == (2, True, [])


def test_speech_without_words_is_a_failure_that_names_the_remedy(voice):
    voice.plan(lambda session: (session.say("", tone(300, 0.2)), session.close(1000)))
    extra = {"output_modalities": ["audio"]} if voice.model.startswith("realtime") else {}
    with pytest.raises(RetryableError, match="--transcribe-replies"):
        ask(voice, extra=extra)


@pytest.mark.parametrize(
    ("model", "module"), [("realtime:x", "realtime"), ("gemini-live:x", "gemini_live")]
)
def test_a_missing_sdk_is_named_with_its_extra(monkeypatch, model, module):
    monkeypatch.delitem(sys.modules, f"eartest.models.voice.{module}", raising=False)
    for sdk in ("openai", "google.genai", "google.genai.types"):
        monkeypatch.setitem(sys.modules, sdk, None)
    with pytest.raises(eartest.EartestError, match=r"eartest\[realtime\]"):
        eartest.load_model(model)
