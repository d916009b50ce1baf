"""OpenAI's Realtime protocol."""

import pytest
from helpers import tone
from served import run as run
from served import short_waits as short_waits
from voice_servers import AtOnce, ask, connect
from voice_servers import realtime as realtime
from voice_servers import tls as tls

import eartest
from eartest import Decoding, EartestError, Request, RequestError, RetryableError
from eartest.models.interface import Example, FatalModelError, RateLimitError
from eartest.models.served.http import ServerFaultError

PCM = {"type": "audio/pcm", "rate": 24_000}


def said(session):
    """The turns in order: each text with its role, and `audio` for each commit."""
    return [
        (event["item"]["role"], event["item"]["content"][0]["text"]) if "item" in event else "audio"
        for event in session.events
        if event["type"] in ("conversation.item.create", "input_audio_buffer.commit")
    ]


def test_the_session_has_no_turn_detection_and_none_of_the_services_instructions(realtime):
    reply = ask(realtime)
    [session] = realtime.sessions
    assert session.settings == {
        "type": "realtime",
        "instructions": "",
        "max_output_tokens": 512,
        "output_modalities": ["text"],
        "audio": {"input": {"format": PCM, "turn_detection": None}, "output": {"format": PCM}},
    }
    assert said(session) == [("user", "Is it high?"), "audio"]
    assert reply == eartest.Reply("Yes", "ok", 100, 5, 80, served_model="fake-1")


def test_an_example_a_system_prompt_and_further_settings_are_sent(realtime):
    example = Example("First?", tone(300, 1.5), "No")
    request = Request("Second?", tone(400, 0.5), "Be brief.", example, Decoding(max_tokens=9))
    ask(realtime, request, extra={"audio": {"output": {"voice": "marin"}}})
    [session] = realtime.sessions
    first = [("user", "First?"), "audio", ("assistant", "No")]
    assert said(session) == [*first, ("user", "Second?"), "audio"]
    assert [len(audio) for audio in session.audios] == [36_000, 12_000]
    settings = session.settings
    assert (settings["instructions"], settings["max_output_tokens"]) == ("Be brief.", 9)
    assert settings["audio"]["output"] == {"format": PCM, "voice": "marin"}


def test_extra_cannot_turn_detection_back_on(realtime):
    with pytest.raises(EartestError, match=r"audio\.input\.turn_detection"):
        connect(realtime, extra={"audio": {"input": {"turn_detection": {"type": "server_vad"}}}})


@pytest.mark.parametrize(
    "form", ["http://{}", "http://{}/v1/", "ws://{}/v1/realtime", "WS://{}/v1/realtime?model=fake"]
)
def test_the_address_may_be_given_as_its_documentation_gives_it(realtime, form):
    ask(realtime, base_url=form.format(f"127.0.0.1:{realtime.port}"))
    assert realtime.handshakes[0].path == "/v1/realtime?model=fake"


def test_an_address_that_names_another_model_is_refused(realtime):
    with pytest.raises(EartestError, match="another model"):
        connect(realtime, base_url=f"{realtime.url}/realtime?model=other")


def test_azure_gets_its_query_and_its_own_header(realtime, monkeypatch):
    monkeypatch.setenv("VOICE_KEY", "abc")
    ask(realtime, base_url=f"{realtime.url}?api-version=1", api_key_env="VOICE_KEY")
    [handshake] = realtime.handshakes
    assert handshake.path == "/v1/realtime?model=fake&api-version=1"
    assert (handshake.headers["api-key"], handshake.headers["Authorization"]) == (
        "abc",
        "Bearer abc",
    )


@pytest.mark.parametrize(
    ("text", "status", "reason", "expected"),
    [
        ("No", "completed", None, "ok"),
        ("", "completed", None, "empty"),
        ("I think", "incomplete", "max_output_tokens", "cut_off"),
        ("", "incomplete", "content_filter", "blocked"),
    ],
)
def test_how_a_response_ends_is_the_replys_status(realtime, text, status, reason, expected):
    realtime.plan(lambda session: (session.begin(text), session.finish(status, reason=reason)))
    reply = ask(realtime)
    assert (reply.text, reply.status, reply.input_tokens) == (text, expected, 100)


UNFINISHED = {
    "cancelled": ("cancelled", {"reason": "turn_detected"}, RetryableError),
    "incomplete": ("incomplete", {}, RetryableError),
    "failed": ("failed", {"error": {"type": "server_error"}}, ServerFaultError),
    "too fast": ("failed", {"error": {"code": "rate_limit_exceeded"}}, RateLimitError),
}


@pytest.mark.parametrize(("status", "details", "kind"), UNFINISHED.values(), ids=UNFINISHED)
def test_an_unfinished_response_is_a_failure_that_is_billed(realtime, status, details, kind):
    realtime.plan(lambda session: (session.begin("Yes"), session.finish(status, **details)))
    with pytest.raises(kind) as failure:
        ask(realtime)
    assert (type(failure.value), failure.value.tokens) == (kind, (100, 5, 80))


@pytest.mark.parametrize(
    ("error", "code", "kind"),
    [
        ("server_error", None, ServerFaultError),
        ("invalid_request_error", "rate_limit_exceeded", RateLimitError),
        ("invalid_request_error", "input_audio_buffer_commit_empty", RequestError),
        ("invalid_request_error", "invalid_api_key", FatalModelError),
        ("invalid_request_error", "model_not_found", FatalModelError),
        ("invalid_request_error", "unknown_parameter", FatalModelError),
        ("insufficient_quota", "insufficient_quota", FatalModelError),
    ],
)
def test_an_error_event_fails_the_request_although_a_reply_follows(realtime, error, code, kind):
    realtime.plan(lambda session: (session.report(error, code), session.say("Yes")))
    with pytest.raises(kind, match="It went wrong") as failure:
        ask(realtime)
    assert type(failure.value) is kind


def test_an_error_event_is_read_although_the_socket_closed_while_audio_was_sent(realtime):
    def refuse(session):
        session.set_up()
        session.report("insufficient_quota")
        session.close(1000)

    realtime.plan(AtOnce(refuse))
    with pytest.raises(FatalModelError, match="credit is spent"):
        ask(realtime, Request("Well?", tone(300, 20)))


DETECTING = {"input": {"turn_detection": {"type": "server_vad"}}}
MISHEARING = {
    "says that it detects turns": (lambda s: s.set_up(audio=DETECTING), "turn detection on"),
    "detects them unsaid": (
        lambda s: (
            s.set_up(),
            s.send("input_audio_buffer.speech_stopped", audio_end_ms=1, item_id="i"),
        ),
        "turn detection on",
    ),
    "answers unasked": (
        lambda s: (s.set_up(), s.send("response.created", response={})),
        "turn detection on",
    ),
    "keeps another format": (
        lambda s: s.set_up(audio={"input": {"format": {"type": "audio/pcmu"}}}),
        "other than 24 kHz",
    ),
}


@pytest.mark.parametrize(("act", "words"), MISHEARING.values(), ids=MISHEARING)
def test_a_server_that_would_not_hear_the_item_whole_stops_the_run(realtime, act, words):
    realtime.plan(AtOnce(act))
    with pytest.raises(FatalModelError, match=words):
        ask(realtime)


@pytest.mark.parametrize(
    "decoding", [Decoding(temperature=0), Decoding(top_p=1), Decoding(seed=0), Decoding(4097)]
)
def test_decoding_that_the_protocol_lacks_is_refused(realtime, decoding):
    with pytest.raises(EartestError, match="Realtime protocol"):
        connect(realtime).check_decoding(decoding)


def test_a_run_does_not_resume_on_other_weights(realtime, run):
    options = {"model": realtime.model, "base_url": realtime.url, "task": "sr"}
    realtime.listed = "step-100"
    assert run(limit=2, **options)[0] == 0
    realtime.listed = "step-200"
    code, _, error = run(limit=4, **options)
    assert (code, "step-200" in error, len(realtime.sessions)) == (2, True, 2)
