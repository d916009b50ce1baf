"""A process that is told to end leaves no draft behind."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import DATA

# The program sends itself the signal while it writes its third file.
PROGRAM = """
import pathlib, signal, sys
import eartest
from eartest.cli import main

opened, open_path = [], pathlib.Path.open

def open_and_count(path, mode="r", *arguments, **options):
    file = open_path(path, mode, *arguments, **options)
    if "w" in mode and ".out." in str(path):
        opened.append(path)
        if len(opened) == 3:
            signal.raise_signal(signal.{name})
    return file

pathlib.Path.open = open_and_count
signal.signal(signal.{name}, signal.{handling})
{call}
"""


def run(call, name="SIGTERM", handling="SIG_DFL"):
    program = PROGRAM.format(call=call, name=name, handling=handling)
    command = [sys.executable, "-c", program, DATA / "formats" / "1" / "official"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert "Traceback" not in ended.stderr
    return ended.returncode, sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize(
    ("call", "name"),
    [
        ("main(['export', sys.argv[1], 'out'])", "SIGTERM"),
        ("main(['export', sys.argv[1], 'out'])", "SIGHUP"),
        ("main(['generate', 'out', '--task', 'sr', '--per-task', '4'])", "SIGTERM"),
        ("eartest.export(sys.argv[1], 'out')", "SIGTERM"),
    ],
)
def test_a_draft_is_removed_and_the_process_ends_by_the_signal(call, name):
    assert run(call, name) == (-getattr(signal, name), [])


def test_a_signal_that_is_ignored_as_under_nohup_stays_ignored():
    assert run("main(['export', sys.argv[1], 'out'])", "SIGHUP", "SIG_IGN") == (0, ["out"])
