"""`--transcribe-replies`: with a scripted recogniser, and with real Piper and Whisper."""

import base64
import io
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from fake_server import FakeServer, completion, stream
from helpers import key_of, pitch, read_lines, tone
from served import run as run
from served import short_waits as short_waits
from voice_servers import RealtimeServer, ask
from voice_servers import live as live
from voice_servers import realtime as realtime
from voice_servers import tls as tls
from voice_servers import voice as voice
from voice_sessions import as_pcm

import eartest
from eartest import EartestError, ModelOptions, Reply, Request, RequestError, RetryableError
from eartest.audio.io import encode_wav, to_pcm
from eartest.authoring.voices import load_voice
from eartest.runs.controls import stimulus

YES, NO = 800, 300  # The scripted recogniser hears these pitches as words.


def recognise(body):
    form = body["form"]
    assert b'name="language"\r\n\r\nen\r\n' in form
    samples, rate = soundfile.read(io.BytesIO(form[form.index(b"RIFF") :]))
    assert rate == 16_000
    return {"text": {YES: " Yes.", NO: " No."}.get(round(pitch(samples), -1), " ...")}


@pytest.fixture
def ear():
    """A served recogniser. Its `options` are those that name it."""
    with FakeServer() as running:
        running.respond = recognise
        running.options = {"transcribe_replies": "openai:ear", "asr_base_url": running.url}
        yield running


def hear(ear, reply):
    model = eartest.load_model(lambda request: reply, ModelOptions(**ear.options))
    return model.answer(Request("Well?"))


def as_file(samples, rate, form):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, format=form)
    return file.getvalue()


STEREO = np.stack([tone(YES, rate=44_100)] * 2, axis=1)
FORMS = {
    "floats": (tone(YES, rate=24_000), 24_000),
    "integers": (to_pcm(tone(YES, rate=8000)), 8000),
    "a batch of one": (tone(YES, rate=22_050)[None].astype(np.float64), 22_050),
    "a stereo WAV": (as_file(STEREO, 44_100, "WAV"), None),
    "an MP3": (as_file(STEREO, 44_100, "MP3"), None),
}


@pytest.mark.parametrize(("audio", "rate"), FORMS.values(), ids=FORMS)
def test_speech_in_any_usual_form_is_heard_at_its_true_pitch(ear, audio, rate):
    reply = hear(ear, Reply("", audio=audio, sample_rate=rate))
    assert (reply.text, reply.status, reply.audio) == ("Yes.", "ok", None)


@pytest.mark.parametrize(
    "audio", [STEREO, tone(YES) * 32768, tone(YES) * np.nan, np.ones(9000, np.int32)]
)
def test_samples_that_could_be_misread_stop_the_run(ear, audio):
    with pytest.raises(EartestError, match="one channel of floats"):
        hear(ear, Reply("", audio=audio, sample_rate=16_000))


def test_samples_need_their_rate_and_do_not_pass_for_a_file():
    with pytest.raises(EartestError, match="sample_rate=24000"):
        Reply("", audio=tone(YES))
    with pytest.raises(EartestError, match="frombuffer"):
        Reply("", audio=to_pcm(tone(YES)).tobytes(), sample_rate=16_000)


@pytest.mark.parametrize("audio", [np.zeros(0), np.full(16_000, 0.1), tone(YES) / 1000])
def test_silence_is_an_empty_reply_and_no_recogniser_gets_to_invent_words(ear, audio):
    reply = hear(ear, Reply("Yes", audio=audio, sample_rate=16_000))
    assert (reply.text, reply.status, ear.requests) == ("", "empty", [])


def test_a_status_outlasts_transcription(ear):
    spoken = {"audio": tone(NO), "sample_rate": 16_000}
    assert hear(ear, Reply("", "cut_off", **spoken)) == Reply("No.", "cut_off")
    assert hear(ear, Reply("", "blocked", **spoken)) == Reply("", "blocked")
    assert hear(ear, Reply("", audio=tone(2000), sample_rate=16_000)) == Reply("", "empty")


def test_text_is_never_scored_in_place_of_speech(ear):
    with pytest.raises(RequestError, match="text and no speech"):
        hear(ear, Reply("Yes"))


def test_the_speakers_tokens_are_billed_when_the_recogniser_fails(ear):
    ear.respond = lambda body: (500, {"error": "busy"})
    with pytest.raises(RetryableError) as failure:
        hear(ear, Reply("", "ok", 100, 5, 80, audio=tone(YES), sample_rate=16_000))
    assert failure.value.tokens == (100, 5, 80)


def test_a_model_that_only_speaks_is_not_scored_as_silent(small):
    def speaker(request):
        return Reply("", audio=tone(YES), sample_rate=16_000)

    with pytest.raises(EartestError, match="--transcribe-replies"):
        eartest.evaluate(speaker, small, tasks=["sr"], limit=2, in_memory=True)


def test_a_voice_service_is_scored_on_its_speech_and_not_on_its_own_transcript(voice, ear, run):
    voice.usual = lambda session: session.say("Yes", tone(NO, 0.5))
    usual = {"model": voice.model, "base_url": voice.url, "task": "sr", "limit": 2}
    code, out, _ = run(**usual, **ear.options)
    assert code == 0
    assert "2 read differently" in " ".join(out.split())
    replies = read_lines("run/replies.jsonl")
    assert [(each["text"], each["details"]) for each in replies] == [
        ("No.", {"written": "Yes"})
    ] * 2
    # A run keeps to one recogniser, even under one name.
    for other in ({}, ear.options | {"transcribe_replies": "openai:other"}):
        code, _, error = run(name=f"{voice.model} via openai:ear", **usual, **other)
        assert (code, "--fresh" in error, len(voice.sessions)) == (2, True, 2)


def test_geminis_speech_is_heard_at_the_rate_that_it_states(live, ear):
    live.plan(lambda session: session.say("Yes", tone(YES), rate=8000))
    assert ask(live, **ear.options).text == "Yes."


def test_the_models_key_does_not_go_to_a_recogniser_on_another_host(realtime, ear, monkeypatch):
    monkeypatch.setenv("VOICE_KEY", "abc")
    realtime.usual = lambda session: session.say("Yes", tone(YES))
    elsewhere = {"asr_base_url": ear.url.replace("127.0.0.1", "localhost")}
    for options in (ear.options, ear.options | elsewhere):
        ask(realtime, api_key_env="VOICE_KEY", **options)
    assert [each["Authorization"] for each in ear.headers] == ["Bearer abc", None]


WAV = base64.b64encode(encode_wav(tone(NO))).decode()
HALF = {"choices": [{"delta": {"audio": {"data": as_pcm(tone(NO, 0.5), 24_000)}}}]}
CHAT_SPEECH = {
    "whole": completion(None, audio={"data": WAV}),
    "streamed": stream(HALF, HALF, {"choices": [{"delta": {}, "finish_reason": "stop"}]}),
    "apart from its text": {
        "choices": [*completion("Yes")["choices"], {"message": {"audio": {"data": WAV}}}]
    },
}


@pytest.mark.parametrize("response", CHAT_SPEECH.values(), ids=CHAT_SPEECH)
def test_a_chat_server_is_asked_to_speak_and_is_heard(server, ear, response):
    server.respond = lambda body: response
    options = ModelOptions(base_url=server.url, dialect="openai", **ear.options)
    [replies] = eartest.load_model("openai:fake", options).answer_batch([Request("Well?", n=2)])
    assert [reply.text for reply in replies] == ["No."]
    assert server.requests[0]["modalities"] == ["text", "audio"]


WORKER = """
import json, pathlib, shutil, sys

print(json.dumps({"eartest_worker": 1}), flush=True)
for line in sys.stdin:
    request = json.loads(line)
    speech = str(pathlib.Path(request["audio"]).with_name("reply.wav"))
    if request["prompt"] == "Echo.":
        shutil.copy(request["audio"], speech)
    replies = [{"text": None, "audio": speech}]
    print(json.dumps({"reply_to": request["id"], "replies": replies}), flush=True)
"""


def test_a_worker_speaks_by_naming_a_file(ear):
    Path("echo.py").write_text(WORKER)
    command = shlex.join([sys.executable, "echo.py"])
    model = eartest.load_model(f"command:{command}", ModelOptions(**ear.options))
    try:
        assert model.answer(Request("Echo.", tone(YES))) == Reply("Yes.")
        with pytest.raises(EartestError, match="audio must be a file's path"):
            model.answer(Request("Write nothing.", tone(YES)))
    finally:
        model.close()


@pytest.mark.parametrize(
    ("model", "recogniser", "words"),
    [
        ("baseline", "openai/whisper-tiny", "ignores --transcribe-replies"),
        ("hf:a/b", "openai/whisper-tiny", "ignores --transcribe-replies"),
        ("command:speak", "", "needs a speech recogniser"),
        ("gemini-live:x", "openai:ear", "--asr-base-url"),
    ],
)
def test_a_transcription_that_cannot_work_is_refused_at_once(model, recogniser, words):
    with pytest.raises(EartestError, match=words):
        eartest.load_model(model, ModelOptions(transcribe_replies=recogniser))


@pytest.mark.slow
def test_piper_speaks_the_right_answers_and_whisper_hears_them(small):
    speak = load_voice("en_US-john-medium")
    # Piper's takes differ, so each says its answer twice over.
    speech = {"yes": speak("Yes. The answer is yes."), "no": speak("No. The answer is no.")}
    items = [item for item in small.items if item.task == "sr"]
    labels = {key_of(*stimulus(small, each, eartest.Condition())): each.answer for each in items}

    def speaker(request):
        label = labels[key_of(request.prompt, request.audio)]
        return Reply("", audio=speech[label], sample_rate=16_000)

    options = {"transcribe_replies": "openai/whisper-tiny"}
    result = eartest.evaluate(
        speaker, small, tasks=["sr"], limit=2, in_memory=True, options=ModelOptions(**options)
    )
    assert result.score.overall.accuracy == 1

    with RealtimeServer() as server:  # Its fixture trusts no certificate of the model hub's.
        server.usual = lambda session: session.say("", speech["no"])
        assert eartest.read_answer(ask(server, **options).text) == "no"


def test_a_score_on_transcribed_speech_is_not_comparable_with_the_paper(ear):
    dataset = eartest.generate(tasks=["sr"], per_task=2)
    options = ModelOptions(**ear.options)
    spoken = Reply("", audio=tone(YES), sample_rate=16_000)
    result = eartest.evaluate(
        lambda request: spoken, dataset, options=options, paper=True, repeats=1, in_memory=True
    )
    assert "spoken replies, transcribed by ear" in result.score.paper.deviations
