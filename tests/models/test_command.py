import json
import logging
import os
import re
import shlex
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock

from eartest.errors import EartestError
from eartest.models.interface import (
    Decoding,
    Example,
    FatalModelError,
    Reply,
    Request,
    RequestError,
)
from eartest.models.options import ModelOptions
from eartest.models.workers.command import CommandModel

KEY = "not-a-real-key-0123456789"
WORKER = """
import json, os, sys, time

def send(**message):
    print(json.dumps(message), flush=True)

def reply(*replies):
    send(reply_to=request["id"], replies=replies)

{loading}
for line in sys.stdin:
    request = json.loads(line)
    prompt = request["prompt"]
{answering}
{leaving}
"""


def silence(seconds):
    return np.zeros(seconds * 16_000, np.float32)


@pytest.fixture
def worker(tmp_path):
    models = []

    def make(
        answering="reply(prompt)",
        loading="send(eartest_worker=1)",
        leaving="",
        arguments=(),
        **options,
    ):
        script = tmp_path / f"worker {len(models)}.py"
        body = textwrap.indent(textwrap.dedent(answering), "    ")
        script.write_text(
            WORKER.format(loading=textwrap.dedent(loading), answering=body, leaving=leaving)
        )
        models.append(
            CommandModel(
                shlex.join([sys.executable, str(script), *arguments]), ModelOptions(**options)
            )
        )
        return models[-1]

    yield make
    for model in models:
        model.close()


def test_the_worker_in_the_manual_runs(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/local-models.md").read_text()
    (tmp_path / "worker.py").write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    model = CommandModel([sys.executable, str(tmp_path / "worker.py")], ModelOptions())
    try:
        assert [model.answer(Request("Long?", silence(seconds))).text for seconds in (6, 1)] == [
            "Yes",
            "No",
        ]
        assert not model.takes_text_alone
    finally:
        model.close()


def test_a_request_arrives_whole_and_its_files_are_then_deleted(worker):
    model = worker("""
        import wave
        audios = [wave.open(turn["audio"]) for turn in (request["example"], request)]
        reply({"text": line, "details": {"audios": [audio.getparams()[:4] for audio in audios]}})
    """)
    example = Example("Before?", silence(1), "No")
    reply = model.answer(
        Request(
            "Czy to żart?\nSay.", silence(2), "Be brief.", example, Decoding(9, 0.5, None, 7), 3
        )
    )
    sent = json.loads(reply.text)
    assert reply.details["audios"] == [[1, 2, 16_000, 16_000], [1, 2, 16_000, 32_000]]
    assert not any(Path(turn.pop("audio")).exists() for turn in (sent, sent["example"]))
    del sent["id"]
    assert sent == {
        "prompt": "Czy to żart?\nSay.",
        "system": "Be brief.",
        "example": {"prompt": "Before?", "answer": "No"},
        "n": 3,
        "decoding": {"max_tokens": 9, "temperature": 0.5, "top_p": None, "seed": 7},
    }


def test_every_form_of_reply(worker):
    model = worker("""
        cut = {"text": "Y", "status": "cut_off"}
        cut.update(input_tokens=5, output_tokens=1, audio_tokens=3)
        reply("Yes", " ", None, {"text": None, "status": "blocked"}, cut)
    """)
    assert model.answer_batch([Request("?", n=6)]) == [
        [
            Reply("Yes"),
            Reply(" ", "empty"),
            Reply("", "empty"),
            Reply("", "blocked"),
            Reply("Y", "cut_off", 5, 1, 3),
        ]
    ]


def test_limits_come_from_the_handshake_unless_options_give_them(worker):
    loading = "send(eartest_worker=1, keeps_seconds=30, max_clips=1)"
    reported, overridden = (
        worker(loading=loading),
        worker(loading=loading, keeps_seconds=10, max_clips=2),
    )
    reported.start()
    overridden.start()
    assert (reported.keeps_seconds, reported.max_clips, reported.takes_text_alone) == (30, 1, True)
    assert (overridden.keeps_seconds, overridden.max_clips) == (10, 2)


def test_stray_output_neither_corrupts_nor_shifts_replies(worker):
    model = worker(
        r"""
        lookalike = json.dumps({"id": request["id"], "text": "stray"})
        print(line, 42, [1], '{"broken": ', lookalike, sep="\n")
        send(reply_to="another", replies=["stray"])
        print(json.dumps({"reply_to": request["id"], "replies": ["stray"]}), file=sys.stderr)
        sys.stderr.write("chatter\n" * 10_000)
        os.write(1, b"\xff\xfe{ 50%\r")
        reply(prompt)
        reply("said twice")
        """,
        loading='print("Loading {", end=""); send(eartest_worker=1)',
    )
    prompts = ["one", '{"reply_to": "x", "replies": ["two"]}', "three" * 50_000]
    assert [model.answer(Request(prompt)).text for prompt in prompts] == prompts


def test_an_error_fails_one_request_only(worker):
    model = worker(
        'send(reply_to=request["id"], error="too loud") if prompt == "bad" else reply(prompt)'
    )
    with pytest.raises(RequestError, match="too loud"):
        model.answer(Request("bad"))
    assert model.answer(Request("good")).text == "good"


@pytest.mark.slow
def test_a_worker_that_hangs_is_replaced(worker):
    model = worker('time.sleep(600) if prompt == "hang" else reply(str(os.getpid()))', timeout=2)
    first = model.answer(Request("pid")).text
    with pytest.raises(RequestError, match="no reply within 2 s"):
        model.answer(Request("hang"))
    assert model.answer(Request("pid")).text != first


def test_a_worker_that_never_reads_times_out_too(worker):
    model = worker(loading="send(eartest_worker=1); time.sleep(600)", timeout=0.5)
    with pytest.raises(RequestError, match="no reply"):
        model.answer(Request("more than a pipe holds" * 50_000))


def test_loading_may_take_longer_than_a_request(worker):
    model = worker(loading="time.sleep(0.6); send(eartest_worker=1, max_clips=1)", timeout=0.5)
    model.start()
    assert model.max_clips == 1


def test_a_worker_with_no_handshake_is_told_what_to_print(worker):
    with pytest.raises(FatalModelError, match=re.escape('did not print {"eartest_worker": 1}')):
        worker(loading="", timeout=0.005).start()


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_worker_that_dies_shows_its_reason_once(worker, capfd, stream):
    model = worker(f"""
        if prompt == "die":
            print("The card is on fire.", file=sys.{stream}, end="")
            sys.exit(3)
        reply(prompt)
    """)
    assert model.answer(Request("fine")).text == "fine"
    for prompt in ("die", "fine"):
        with pytest.raises(FatalModelError, match="exited with status 3") as raised:
            model.answer(Request(prompt))
        assert str(raised.value).count("The card is on fire.") == 1
    assert capfd.readouterr() == ("", "")


def test_workers_that_all_fail_to_load_show_the_reason_once(worker):
    with pytest.raises(FatalModelError) as raised:
        worker(loading='sys.exit("No weights here.")', concurrency=3).start()
    assert str(raised.value).count("No weights here.") == 1


@pytest.mark.skipif(os.name == "nt", reason="needs process groups")
def test_a_dead_worker_is_noticed_and_its_child_ended_though_the_child_holds_the_pipes(
    worker, tmp_path
):
    lock = tmp_path / "held by the child"
    model = worker(f"""
        import fcntl
        held = open({str(lock)!r}, "w")
        fcntl.flock(held, fcntl.LOCK_EX)
        time.sleep(600) if os.fork() == 0 else sys.exit("Gone.")
    """)
    with pytest.raises(FatalModelError, match="Gone"):
        model.answer(Request("?"))
    with FileLock(lock, timeout=30) as free:
        assert free.is_locked


@pytest.mark.parametrize(
    ("handshake", "fault"),
    [
        ("eartest_worker=2", "version 2"),
        ("eartest_worker=1, keep_seconds=30", "keep_seconds"),
        ("eartest_worker=1, keeps_seconds='30'", "keeps_seconds"),
        ("eartest_worker=1, max_clips=0", "max_clips"),
        (
            "eartest_worker=1, max_clips=1 + int(os.environ['EARTEST_WORKER_INDEX'])",
            "different limits",
        ),
    ],
)
def test_a_faulty_handshake_stops_the_run(worker, handshake, fault):
    with pytest.raises(FatalModelError, match=fault):
        worker(loading=f"send({handshake})", concurrency=2).start()


@pytest.mark.parametrize(
    ("answering", "fault"),
    [
        ("reply()", "0 replies"),
        ("reply('Yes', 'No')", "2 replies to a request for 1"),
        ("reply(True)", "replies.0"),
        ("reply({'text': 'Yes', 'status': 'fine'})", "status"),
        ("send(reply_to=request['id'], replies='Yes')", "replies"),
        ("send(reply_to=request['id'], text='Yes')", "text"),
    ],
)
def test_a_faulty_reply_stops_the_run(worker, answering, fault):
    with pytest.raises(FatalModelError, match=fault):
        worker(answering).answer(Request("?"))


def test_workers_run_side_by_side(worker, tmp_path):
    model = worker(
        f"""
        folder, index = {str(tmp_path)!r}, os.environ["EARTEST_WORKER_INDEX"]
        open(f"{{folder}}/busy{{index}}", "w").close()
        while sum(name.startswith("busy") for name in os.listdir(folder)) < 3:
            time.sleep(0.01)
        reply({{"text": prompt, "served_model": index}})
        """,
        concurrency=3,
    )
    prompts = [str(number) for number in range(12)]
    with ThreadPoolExecutor(model.concurrency) as pool:
        replies = list(pool.map(lambda prompt: model.answer(Request(prompt)), prompts))
    assert [reply.text for reply in replies] == prompts
    assert {reply.served_model for reply in replies} == {"0", "1", "2"}


def test_close_lets_workers_finish_and_only_start_reopens(worker, tmp_path):
    model = worker(leaving=f"open({str(tmp_path)!r} + f'/left{{os.getpid()}}', 'w')", concurrency=2)
    model.start()
    model.close()
    assert len(list(tmp_path.glob("left*"))) == 2
    with pytest.raises(FatalModelError, match="was closed"):
        model.answer(Request("late"))
    model.start()
    assert model.answer(Request("again")).text == "again"


@pytest.mark.slow
def test_close_ends_a_worker_in_the_middle_of_a_request(worker, tmp_path):
    busy = tmp_path / "busy"
    model = worker(f"open({str(busy)!r}, 'w'); time.sleep(600)")
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(model.answer, Request("?"))
        while not (busy.exists() or pending.done()):
            time.sleep(0.01)
        model.close()
        with pytest.raises(FatalModelError, match="was closed"):
            pending.result()


def test_no_shell_reads_the_command(worker):
    model = worker("reply(' '.join(sys.argv[1:]))")
    model = CommandModel(model.name.removeprefix("command:") + " $HOME ; *")
    try:
        assert model.answer(Request("?")).text == "$HOME ; *"
    finally:
        model.close()


@pytest.mark.parametrize(
    ("command", "fault"), [(" ", "no command"), ("python 'worker.py", "No closing quotation")]
)
def test_an_unreadable_command_is_refused(command, fault):
    with pytest.raises(EartestError, match=fault):
        CommandModel(command)


def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(FatalModelError, match=r"Cannot run .*absent"):
        CommandModel([str(tmp_path / "absent")]).start()


@pytest.mark.parametrize(
    "arguments",
    [
        ["--api-key", KEY],
        [f"--hf_token={KEY}"],
        [f"SERVICE_SECRET={KEY}"],
        [f"http://user:{KEY}@localhost/v1"],
        [f"http://localhost/v1?key={KEY}&mode=a"],
        ["--header", f"Authorization: Bearer {KEY}"],
        ["--settings", json.dumps({"apiKey": KEY})],
        ["-c", f"run --password {KEY} --fast"],
    ],
)
def test_a_key_in_the_command_reaches_no_name_error_or_log(worker, caplog, arguments):
    caplog.set_level(logging.DEBUG)
    model = worker(loading="sys.exit(str(sys.argv))", arguments=arguments)
    with pytest.raises(FatalModelError) as raised:
        model.start()
    for text in (model.name, str(raised.value), caplog.text):
        assert "***" in text
        assert KEY not in text


def test_a_key_in_the_environment_reaches_the_worker_but_no_reply(worker, monkeypatch):
    monkeypatch.setenv("SERVICE_API_KEY", KEY)
    model = worker("""
        key = os.environ["SERVICE_API_KEY"]
        details = {"sent": [key], "length": len(key)}
        if prompt:
            send(reply_to=request["id"], error=f"Bad: {key}")
        else:
            reply({"text": "Yes", "details": details})
    """)
    assert model.answer(Request("")).details == {"sent": ["***"], "length": len(KEY)}
    with pytest.raises(RequestError, match=r"^Bad: \*\*\*$"):
        model.answer(Request("fail"))


def test_settings_that_are_not_keys_stay_in_the_name():
    command = (
        "python worker.py --max-tokens 100000000 --tokenizer some/tokenizer "
        "--monkey=capuchins --no-key --fast"
    )
    assert CommandModel(command).name == f"command:{command}"


def test_a_worker_is_asked_for_a_probability_and_gives_one(worker):
    model = worker('reply({"text": str(request["decoding"].get("logprobs")), "p_yes": 1})')
    replies = (model.answer(Request("", decoding=Decoding(logprobs=on))) for on in (True, False))
    assert [(reply.text, reply.p_yes) for reply in replies] == [("True", 1), ("None", 1)]
