"""Control characters in replies, errors and names reach the terminal only as text."""

import io
import json
import logging
import shlex
import sys
from pathlib import Path

import pytest
from fake_server import completion
from helpers import read_lines

from eartest.display.tables import Table
from eartest.display.terminal import show
from eartest.progress import progress

# Clear the screen, set the window's title, and two ways to reorder or overwrite a line.
ESCAPES = "\x1b[2J\x1b]0;title\x07\x9b31m\u202e\x08"
AS_TEXT = r"\x1b[2J\x1b]0;title\x07\x9b31m\u202e\x08"


def assert_shown_as_text(output):
    assert AS_TEXT in output
    assert not set(output) & set("\x1b\x07\x9b\u202e\x08")


@pytest.fixture
def run(cli, small):
    """Runs a model on two items, and returns all that was printed."""

    def run_model(*arguments):
        _, out, err = cli("run", *arguments, "--dataset", small.location, "--limit", 2)
        return out + err

    return run_model


def test_a_reply_is_shown_as_text_and_stored_as_it_came(run, server):
    server.respond = lambda body: completion(f"Hm {ESCAPES}")
    assert_shown_as_text(run("openai:fake", "--base-url", server.url, "--out", "run", "--details"))
    assert {reply["text"] for reply in read_lines("run/replies.jsonl")} == {f"Hm {ESCAPES}"}


@pytest.mark.parametrize("status", [400, 401])
def test_a_servers_error(run, server, status):
    server.respond = lambda body: (status, f"Bad {ESCAPES}".encode())
    assert_shown_as_text(run("openai:fake", "--base-url", server.url))


def test_what_a_worker_prints(run, caplog):
    Path("worker.py").write_text(f"print({ESCAPES!a}); raise SystemExit(1)")
    with caplog.at_level(logging.DEBUG, "eartest"):
        assert_shown_as_text(run(f"command:{shlex.quote(sys.executable)} worker.py"))
    assert_shown_as_text("".join(caplog.messages))


def test_a_files_name(cli):
    assert_shown_as_text(cli("score", f"run{ESCAPES}")[2])


def test_an_id(cli):
    Path("metadata.json").write_text(json.dumps([{"instance_id": f"sr{ESCAPES}"}]))
    assert_shown_as_text(cli("audit", "metadata.json")[2])


def test_every_part_of_a_table(capsys):
    show([Table("name", ESCAPES, [ESCAPES], [[ESCAPES]], [ESCAPES])])
    output = capsys.readouterr().out
    assert_shown_as_text(output)
    assert output.count(AS_TEXT) == 4


@pytest.mark.parametrize("is_terminal", [True, False])
def test_the_title_of_a_progress_bar(monkeypatch, is_terminal):
    stderr = io.StringIO()
    stderr.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stderr)
    monkeypatch.setenv("COLUMNS", "200")
    with progress(f"[/judge] {ESCAPES}", total=1) as advance:
        advance(1)
    assert f"[/judge] {AS_TEXT}" in stderr.getvalue()


def test_lines_and_every_script_stay_as_they_are(capsys):
    from eartest.cli.output import say

    text = "是的\tمی\u200cدانم 👩\u200d🔬\nC:\\runs"
    say(f"{text}\r\nover\rwritten caf\udce9")
    assert capsys.readouterr().err == f"{text}\nover\\rwritten caf\\udce9\n"


def test_replies_listed_as_csv(run, cli, server):
    server.respond = lambda body: completion(f"Hm {ESCAPES}")
    run("openai:fake", "--base-url", server.url, "--out", "run")
    assert_shown_as_text(cli("responses", "run")[1])


def test_a_name_in_progress_in_a_result_and_in_a_usage_error(run, cli, server):
    arguments = ("openai:fake", "--base-url", server.url, "--out", f"run{ESCAPES}")
    run(*arguments)
    assert_shown_as_text(run(*arguments))
    assert_shown_as_text(cli("predictions", f"run{ESCAPES}", f"{ESCAPES}.json")[1])
    assert_shown_as_text(cli("responses", "one", f"two{ESCAPES}")[2])
