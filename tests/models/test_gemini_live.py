"""Gemini's Live API."""

import json

import pytest
from helpers import tone
from voice_servers import AtOnce, ask, connect
from voice_servers import live as live
from voice_servers import tls as tls
from voice_sessions import GEMINI_USAGE

import eartest
from eartest import Decoding, EartestError, Request, RequestError, RetryableError
from eartest.models.interface import Example, FatalModelError, RateLimitError
from eartest.models.served.http import ServerFaultError
from eartest.models.voice import gemini_live

SOCKET = "/ws/google.ai.generativelanguage.{}.GenerativeService.BidiGenerateContent"


def test_the_audio_is_all_of_the_turn_and_the_prompt_is_an_instruction(live):
    decoding = Decoding(max_tokens=9, temperature=0, top_p=0.5, seed=3)
    reply = ask(live, Request("Is it high?", tone(440, 0.2), "Be brief.", decoding=decoding))
    settings = live.sessions[0].settings
    assert settings.pop("system_instruction")["parts"] == [{"text": "Be brief.\n\nIs it high?"}]
    assert settings == {
        "model": "models/fake",
        "generation_config": {
            "response_modalities": ["AUDIO"],
            "max_output_tokens": 9,
            "temperature": 0,
            "top_p": 0.5,
            "seed": 3,
        },
        "output_audio_transcription": {},
        "realtime_input_config": {"automatic_activity_detection": {"disabled": True}},
    }
    assert reply == eartest.Reply(
        "Yes", "ok", 100, 5, 80
    )  # Without its thoughts, which are billed.


def test_text_alone_is_sent_as_turns(live):
    ask(live, Request("Second?", example=Example("First?", None, "No")))
    [session] = live.sessions
    turns = session.events[1]["client_content"]["turns"]
    assert [(turn["role"], turn["parts"][0]["text"]) for turn in turns] == [
        ("user", "First?"),
        ("model", "No"),
        ("user", "Second?"),
    ]
    assert "system_instruction" not in session.settings


def test_an_example_is_joined_to_the_item(live, small):
    model, condition = connect(live), eartest.Condition(shot="same-template")
    eartest.evaluate(model, small, tasks=["sr"], limit=2, condition=condition, in_memory=True)
    for session in live.sessions:
        assert "solved example" in session.settings["system_instruction"]["parts"][0]["text"]
    assert [len(session.audios) for session in live.sessions] == [1, 1]


def test_further_settings_are_checked_and_sent_however_they_are_spelt(live):
    ask(live, extra={"thinkingConfig": {"thinking_budget": 0}})
    thinking = live.sessions[0].settings["generation_config"]["thinking_config"]
    assert thinking == {"thinking_budget": 0}
    with pytest.raises(EartestError, match="does not take --extra thinkng"):
        connect(live, extra={"thinkng": 1})
    detecting = {"automaticActivityDetection": {"disabled": False}}
    with pytest.raises(EartestError, match=r"automatic_activity_detection\.disabled"):
        connect(live, extra={"realtimeInputConfig": detecting})


@pytest.mark.parametrize(
    ("form", "version"),
    [
        ("https://{}", "v1beta"),
        ("https://{}/v1alpha", "v1alpha"),
        ("https://{}/v1beta/openai", "v1beta"),
        ("wss://{}" + SOCKET.format("v1beta"), "v1beta"),
        ("wss://{}" + SOCKET.format("v1alpha"), "v1alpha"),
    ],
)
def test_the_address_may_be_given_as_its_documentation_gives_it(live, form, version):
    ask(live, base_url=form.format(f"127.0.0.1:{live.port}"))
    assert live.handshakes[0].path == SOCKET.format(version)


def test_an_insecure_address_or_an_unknown_certificate_is_refused(live, monkeypatch):
    with pytest.raises(EartestError, match="must be https"):
        connect(live, base_url=live.url.replace("https", "http"))
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(FatalModelError, match="No secure connection"):
        ask(live)


def test_a_transcript_and_token_counts_that_come_after_the_turn_are_waited_for(live, monkeypatch):
    monkeypatch.setattr(gemini_live, "_WAIT_FOR_MORE", 30)

    def answer(session):
        session.begin("Yes")
        session.send(serverContent={"turnComplete": True})
        session.transcribe("terday, no.", finished=True)
        session.send(usageMetadata=GEMINI_USAGE)

    live.plan(answer)
    reply = ask(live)
    assert (reply.text, reply.input_tokens) == ("Yesterday, no.", 100)


def test_a_transcript_with_no_mark_at_its_end_counts_unless_the_socket_breaks(live, monkeypatch):
    live.plan(
        lambda session: (session.begin("No"), session.finish()),
        lambda session: (session.begin("No"), session.finish(), session.drop()),
    )
    assert ask(live).text == "No"
    monkeypatch.setattr(gemini_live, "_WAIT_FOR_MORE", 30)
    with pytest.raises(RetryableError, match="1006") as failure:
        ask(live)
    assert failure.value.tokens == (100, 5, 80)


def test_a_reply_that_is_empty_blocked_or_at_the_token_limit_has_that_status(live):
    live.plan(
        lambda session: session.finish(),
        lambda session: session.finish(turnCompleteReason="PROHIBITED_INPUT_CONTENT"),
    )
    assert [ask(live).status, ask(live).status] == ["empty", "blocked"]
    assert ask(live, Request("Well?", decoding=Decoding(max_tokens=5))).status == "cut_off"


@pytest.mark.parametrize(
    "ending", [{"interrupted": True}, {"turnCompleteReason": "MAX_REGENERATION_REACHED"}]
)
def test_an_unfinished_turn_is_a_failure_that_is_billed(live, ending):
    live.plan(lambda session: (session.begin("Yes"), session.finish(**ending)))
    with pytest.raises(RetryableError, match="did not finish") as failure:
        ask(live)
    assert failure.value.tokens == (100, 5, 80)


@pytest.mark.parametrize(
    ("code", "reason", "kind"),
    [
        (1011, "You exceeded your current quota, please check your plan.", RateLimitError),
        (1011, "The service is currently unavailable.", ServerFaultError),
        (1007, "Request contains an invalid argument.", RequestError),
        (1007, "API key not valid. Please pass a valid API key.", FatalModelError),
        (1008, "models/fake is not found for API version v1beta", FatalModelError),
    ],
)
def test_the_reason_for_closing_says_whether_to_retry(live, code, reason, kind):
    live.plan(AtOnce(lambda session: (session.receive(), session.close(code, reason))))
    with pytest.raises(kind, match=reason) as failure:
        ask(live)
    assert type(failure.value) is kind


@pytest.mark.parametrize("when", [lambda act: act, AtOnce], ids=["as the reply", "at set-up"])
def test_an_error_message_is_a_failure(live, when):
    error = json.dumps({"code": 503, "status": "UNAVAILABLE"})
    live.plan(when(lambda session: session.connection.send(error)))
    with pytest.raises(RetryableError, match=r"UNAVAILABLE|did not confirm"):
        ask(live)
