"""Only a finished reply to the question is scored, and a broken set-up is named."""

import json
from pathlib import Path

import pytest
from fake_server import completion, in_turn, stream
from served import run as run
from served import short_waits as short_waits

import eartest
from eartest.models.names import PRESETS


def stored(folder="run"):
    return [each.reply.to_json() for each in eartest.open_run(folder).counted_replies()]


def texts():
    return [record["text"] for record in stored()]


def choices(*messages, finish="stop"):
    return {
        "choices": [{"index": 0, "message": each, "finish_reason": finish} for each in messages]
    }


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


SPEECH_ALONE = {"content": None, "audio": {"data": "UklGRg==", "transcript": ""}}
NO_REPLIES = {
    "abort": completion("The answ", finish="abort"),
    "abort without words": completion("", finish="abort"),
    "a reason that is new": completion("No", finish="insufficient_system_resource"),
    "a tool call": completion(None, finish="tool_calls"),
    "neither reason nor words": completion("", finish=None),
    "an error in the choice": {"choices": [{"message": {"content": "No"}, "error": {"code": 502}}]},
    "an aborted stream": stream(delta(content="No"), delta("abort")),
    "a stream of nothing": stream(delta(role="assistant")),
    "speech alone": choices(SPEECH_ALONE),
    "a proxy's page": (403, b"<html><h1>Blocked by the content filter</h1></html>"),
    "a firewall's page": (403, b"<html>Your request was flagged. Ray ID 7f</html>"),
    "a proxy's JSON": (403, {"error": "Denied by the company's content filter"}),
}


@pytest.mark.parametrize("response", NO_REPLIES.values(), ids=NO_REPLIES)
def test_what_is_no_finished_reply_is_asked_again(server, run, response):
    server.respond = in_turn(response)
    assert (run()[0], texts(), len(server.requests)) == (0, ["Yes"] * 4, 5)


def test_a_request_that_is_always_aborted_is_missing_and_not_wrong(server, run):
    aborted = completion("", finish="abort")
    server.respond = lambda body: aborted if body == server.requests[0] else completion("Yes")
    code, _, error = run()
    assert (code, eartest.score("run").overall.coverage) == (1, 0.75)
    assert "finish_reason abort" in error
    server.respond = in_turn()
    assert (run()[0], texts()) == (0, ["Yes"] * 4)


def test_a_rejection_that_only_mentions_moderation_is_no_block(server, run):
    server.respond = in_turn((400, {"error": {"message": "The moderation service timed out."}}))
    assert (run()[0], texts()) == (1, ["Yes"] * 3)


@pytest.mark.parametrize(
    "response",
    [
        (400, {"error": {"code": "content_filter", "message": "The response was filtered."}}),
        (400, {"error": {"code": "data_inspection_failed", "message": "Inappropriate content."}}),
        (403, {"error": {"code": 403, "message": 'Your input was flagged for "violence".'}}),
        completion(None, finish="content_filter: PROHIBITED_CONTENT"),
        stream(delta(refusal="I cannot."), delta("stop")),
    ],
)
def test_a_services_own_block_is_a_reply(server, run, response):
    server.respond = in_turn(response)
    assert (run()[0], stored()[0]["status"], len(server.requests)) == (0, "blocked", 4)


def test_one_aborted_repeat_is_asked_again_and_the_others_are_kept(server, run):
    response = completion("No", "N", "No")
    response["choices"][1]["finish_reason"] = "abort"
    server.respond = in_turn(response)
    assert (run(repeats=3)[0], texts()[:3]) == (0, ["No", "No", "Yes"])


WORDS_ELSEWHERE = {
    "Step-Audio": choices({"content": "", "tts_content": {"tts_text": "No", "tts_audio": "<a_1>"}}),
    "blank content": choices({"content": "\n", "audio": {"transcript": "No"}}),
    "a part": choices({"content": [{"type": "audio", "audio": {"transcript": "No"}}]}),
    "output_text": choices({"content": [{"type": "output_text", "text": "No"}]}),
    "the choice": {"choices": [{"text": "No", "finish_reason": "stop"}]},
    "speech first": choices(SPEECH_ALONE, {"content": "No"}),
    "a streamed transcript": stream(
        delta(audio={"transcript": "N"}), delta(audio={"transcript": "o"}), delta("stop")
    ),
    "streamed speech": stream(
        delta(content="No"), delta(content="UklGRg==") | {"modality": "audio"}, delta("stop")
    ),
}


@pytest.mark.parametrize("response", WORDS_ELSEWHERE.values(), ids=WORDS_ELSEWHERE)
def test_words_are_found_wherever_a_speech_model_puts_them(server, run, response):
    server.respond = lambda body: response
    assert (run()[0], texts()) == (0, ["No"] * 4)


@pytest.mark.parametrize("transcript", ["", "No"])
def test_a_choice_of_speech_beside_the_text_is_no_repeat(server, run, transcript):
    speech = {"content": None, "audio": {"data": "UklGRg==", "transcript": transcript}}
    server.respond = lambda body: choices({"content": "No"}, speech)
    assert (run(repeats=2)[0], texts(), len(server.requests)) == (0, ["No"] * 8, 8)


@pytest.mark.parametrize("finish", ["length", "stop"])
def test_thinking_that_uses_up_the_tokens_is_warned_of_early_and_in_the_score(
    server, run, capsys, finish
):
    said_by_then = []

    def respond(body):
        if len(server.requests) == 5:
            said_by_then.append(capsys.readouterr().err)
        return completion(None, finish=finish)

    server.respond = respond
    run(limit=8)
    assert said_by_then[0].count("--max-tokens") == 1
    (note,) = (note for note in eartest.score("run").notes if "--max-tokens" in note)
    assert note.startswith("Warning: 8 of 8")


def test_replies_that_are_cut_off_after_their_answer_bring_no_warning(server, run):
    server.respond = lambda body: completion("Yes, because the", finish="length")
    assert "--max-tokens" not in "".join(run(limit=8)[1:])


@pytest.mark.parametrize(
    ("size", "growth", "audio_tokens", "options", "is_dropped"),
    [
        (120, 0, 0, {}, True),
        (120, 0, 0, {"repeats": 2}, True),
        (35, 0, None, {}, True),
        (400, 0, None, {}, False),  # Padded to 30 s.
        (400, 0, 375, {}, False),
        (120, 1, 0, {}, False),  # A proxy fills in the zero.
        (35, 0, 0, {"control": "transcript"}, False),
    ],
)
def test_a_server_that_drops_the_audio_is_warned_of(
    server, run, size, growth, audio_tokens, options, is_dropped
):
    def respond(body):
        usage = {
            "prompt_tokens": size + growth * len(server.requests),
            "prompt_tokens_details": {"audio_tokens": audio_tokens},
        }
        return completion(*["Yes"] * body.get("n", 1)) | {"usage": usage}

    server.respond = respond
    assert run(limit=8, **options)[2].count("drop the audio") == is_dropped


CASCADE = "cascade:openai:asr+openai:Qwen/Qwen3-32B"
THINKING_OFF = {"enable_thinking": False}


def hearing(text):
    return lambda body: {"text": text} if "form" in body else completion("Yes")


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EARTEST_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.usefixtures("own_cache")
@pytest.mark.parametrize(
    ("heard", "words", "language"),
    [
        ("language English<asr_text>Is it a dog?", "Is it a dog?", "english"),
        ("language French<asr_text>Un. language English<asr_text>Two.", "Un. Two.", "french"),
        ("language None<asr_text>", "", None),
        ("<|en|><|NEUTRAL|><|Speech|><|woitn|>Is it a dog?", "Is it a dog?", "en"),
        ("<|0.00|> Which language English is.<|2.00|>", "Which language English is.", None),
    ],
)
def test_a_recognisers_tag_becomes_the_language(server, run, heard, words, language):
    server.respond = hearing(heard)
    run(model=CASCADE)
    assert server.requests[-1]["messages"][0]["content"].endswith(f"of the audio: {words}")
    assert stored()[0]["details"] == {"transcript": words, "language": language}


def test_the_whisper_qwen_presets_reader_does_not_think_on_a_server(server, run):
    _, reader = PRESETS["whisper-qwen"].model.split("+")
    server.respond = hearing("Hello.")
    run(model=f"cascade:openai:asr+{reader}")
    assert server.requests[-1].get("chat_template_kwargs") == THINKING_OFF


@pytest.mark.parametrize(
    ("model", "options", "sent"),
    [
        ("Qwen/Qwen3-8B", {}, THINKING_OFF),
        ("Qwen/Qwen3-8B", {"chat_template_kwargs": None}, None),
        ("Qwen/Qwen3-Omni-30B-A3B-Instruct", {}, None),
        ("Qwen/Qwen3-30B-A3B-Thinking-2507", {}, None),
    ],
)
def test_only_a_model_with_the_switch_is_told_not_to_think(server, model, options, sent):
    options = eartest.ModelOptions(base_url=server.url, extra=options)
    eartest.load_model(f"openai:{model}", options).answer(eartest.Request("Well?"))
    assert server.requests[0].get("chat_template_kwargs") == sent


def forget_the_switch(manifest):
    """What was stored before thinking was turned off by default."""
    setting = json.dumps({"extra": {"chat_template_kwargs": THINKING_OFF}})
    manifest.write_text(json.dumps(json.loads(manifest.read_text())).replace(setting, "{}"))


def test_a_run_begun_with_thinking_on_resumes_with_it_on(server, run):
    server.respond = hearing("Hello.")
    run(model=CASCADE)
    forget_the_switch(Path("run/run.json"))
    assert (run(model=CASCADE, limit=8)[0], len(texts())) == (0, 8)
    assert "chat_template_kwargs" not in server.requests[-1]


def test_a_served_judge_thinks_only_if_it_began_so(server, run, cli):
    judge = ("judge", "run", "--judge", "qwen3-32b", "--base-url", server.url)
    server.respond = lambda body: completion("RELEVANT, CORRECT")
    run()
    cli(*judge)
    assert server.requests[-1].get("chat_template_kwargs") == THINKING_OFF
    forget_the_switch(next(Path("run/verdicts").glob("*.json")))
    run(limit=8)
    assert cli(*judge)[0] == 0
    assert "chat_template_kwargs" not in server.requests[-1]


def test_a_judge_that_is_cut_off_is_warned_of_once(server, run, cli):
    run()
    server.respond = lambda body: completion(None, finish="length")
    error = cli("judge", "run", "--judge", "openai:judge", "--base-url", server.url)[2]
    assert error.count("--max-tokens") == 1


def test_a_judges_block_is_no_ruling(server, run, cli):
    run()
    server.respond = lambda body: completion(None, refusal="That is relevant to a correct policy.")
    cli("judge", "run", "--judge", "openai:judge", "--base-url", server.url)
    assert eartest.score("run").judging.judges["openai:judge"].unreadable == 4


def test_predictions_leave_out_blocked_and_empty_replies(server, run):
    server.respond = in_turn(completion("No", finish="content_filter"), completion(" "))
    run()
    assert eartest.write_predictions("run", "out.json") == 2
    assert list(json.loads(Path("out.json").read_text()).values()) == ["Yes", "Yes"]
