"""Of what a service sends, only the final reply is scored."""

import base64
import json

import numpy as np
import pytest
from helpers import tone
from voice_servers import AtOnce, ask, connect
from voice_servers import live as live
from voice_servers import realtime as realtime
from voice_servers import tls as tls
from voice_servers import voice as voice

from eartest import EartestError, ModelOptions, Request, load_model
from eartest.audio.io import encode_flac, encode_wav
from eartest.models.interface import FatalModelError
from eartest.models.served.http import ServerFaultError
from eartest.models.speech import decode_chat_speech
from eartest.models.workers.bundled import BundledModel

DEPLETED = "Your prepayment credits are depleted. Please go to AI Studio."


def heard(server):
    """The reply with its speech, as a recogniser would get it."""
    model = connect(server)
    model.wants_speech = True
    return model.answer(Request("Well?", tone(440, 0.1)))


def phases(*items, repeats_them):
    def answer(session):
        def send(kind, **fields):  # The SDK's types lack `phase`, so this goes unchecked.
            session.connection.send(json.dumps({"type": kind, **fields}))

        output = []
        for position, (phase, text) in enumerate(items):
            item = {"id": f"i{position}", "type": "message", "role": "assistant", "phase": phase}
            place = {"item_id": item["id"], "output_index": position}
            if not repeats_them:
                send("response.output_item.added", item=item, output_index=position)
            send("response.output_audio_transcript.delta", delta=text, **place)
            speech = base64.b64encode(bytes(2 * len(text))).decode()
            send("response.output_audio.delta", delta=speech, **place)
            output.append(item | {"content": [{"type": "output_audio", "transcript": text}]})
        send("response.done", response={"status": "completed", "output": output * repeats_them})

    return answer


@pytest.mark.parametrize("repeats_them", [True, False])
def test_realtime_commentary_is_neither_read_nor_heard(realtime, repeats_them):
    aside = ("commentary", "Yes, one moment.")
    realtime.plan(
        phases(aside, ("final_answer", "No"), repeats_them=repeats_them),
        phases(aside, repeats_them=repeats_them),
    )
    reply = heard(realtime)
    assert (reply.text, len(reply.audio)) == ("No", 2)
    assert reply.details == {"whole_turn": "Yes, one moment.\nNo"}
    assert ask(realtime).status == "empty"


def pause(session):
    session.finish(interactionStatus="IN_PROGRESS")


FILLERS = {
    "marked": lambda s: (s.begin("Yes, one moment."), s.transcribe("", finished=True), pause(s)),
    "unmarked": lambda s: (s.begin("Yes, one moment."), pause(s)),
    "twice": lambda s: (s.begin("Yes."), pause(s), s.begin("Hm."), pause(s)),
    "late tail": lambda s: (s.begin("Yes,"), pause(s), s.transcribe(" wait.", finished=True)),
    "late words": lambda s: (s.begin(""), pause(s), s.transcribe("Yes, one moment.")),
    "silent": pause,
}


@pytest.mark.parametrize("filler", FILLERS.values(), ids=FILLERS)
def test_gemini_turns_in_progress_are_neither_read_nor_heard(live, filler):
    final = tone(300, 0.1)
    live.plan(lambda s: (filler(s), s.begin("No", final), s.finish(interactionStatus="IDLE")))
    reply = heard(live)
    assert (reply.text, len(reply.audio)) == ("No", 2400)


def test_geminis_last_words_count_if_nothing_follows_them(live):
    live.plan(lambda s: (s.begin("No"), pause(s), s.finish(interactionStatus="IDLE")))
    assert ask(live).text == "No"


def test_control_tokens_are_left_out(voice):
    voice.plan(lambda session: session.say("<ctrl46><ctrl46>No.<ctrl46>"))
    assert ask(voice).text == "No."


def test_spent_credit_stops_the_run(live, server):
    live.plan(lambda session: session.close(1011, DEPLETED))
    with pytest.raises(FatalModelError, match="credit is spent"):
        ask(live)
    error = {"code": 429, "message": DEPLETED, "status": "RESOURCE_EXHAUSTED"}
    server.respond = lambda body: (429, json.dumps([{"error": error}]).encode())
    with pytest.raises(FatalModelError, match="credit is spent"):
        load_model("openai:fake", ModelOptions(base_url=server.url)).answer(Request("Well?"))


def test_a_passing_close_with_the_code_of_a_breach_is_retried(live):
    live.plan(lambda s: s.close(1008, "Operation is not implemented, or supported, or enabled."))
    with pytest.raises(ServerFaultError):
        ask(live)


@pytest.mark.parametrize("reason", ["INPUT_OTHER", "GENERATED_OTHER", "INPUT_IMAGE_CELEBRITY"])
def test_any_ending_by_a_filter_is_a_blocked_reply(live, reason):
    live.plan(lambda session: session.finish(turnCompleteReason=reason))
    assert ask(live).status == "blocked"


@pytest.mark.parametrize("when", [lambda act: act, AtOnce], ids=["as the reply", "at set-up"])
@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ({"code": 503, "message": "Its words."}, ServerFaultError),
        ({"code": 401, "message": "Its words."}, FatalModelError),
        ("Its words.", ServerFaultError),
    ],
)
def test_an_error_message_is_told_in_its_words(live, when, error, kind):
    live.plan(when(lambda session: session.connection.send(json.dumps({"error": error}))))
    with pytest.raises(kind, match="Its words"):
        ask(live)


@pytest.mark.parametrize("stated", [0, 956, 2**31 - 1, 2**32 - 1, None, "flac"])
def test_streamed_speech_may_have_a_header_in_its_first_piece_alone(stated):
    speech = tone(440, 0.2)
    file = bytearray(encode_flac(speech) if stated == "flac" else encode_wav(speech))
    if isinstance(stated, int):
        file[4:8] = min(stated + 36, 2**32 - 1).to_bytes(4, "little")
        file[40:44] = stated.to_bytes(4, "little")
    pieces = [
        base64.b64encode(part).decode() for part in (file[:1000], file[1000:1501], file[1501:])
    ]
    assert np.allclose(decode_chat_speech(pieces, is_streamed=True), speech, atol=1e-3)


def test_gama_refuses_an_unknown_extra():
    options = ModelOptions(worker_python="python", extra={"gama_chekpoint": "a"})
    with pytest.raises(EartestError, match="Did you mean 'gama_checkpoint'"):
        BundledModel("gama", options)
