"""Fixtures for tests that run the command line against the scripted server."""

import pytest

from eartest.asking import dispatch


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(dispatch, "_FIRST_WAIT", 0.001)
    monkeypatch.setattr(dispatch, "_LONGEST_BACKOFF", 0.02, raising=False)


@pytest.fixture
def run(cli, server, small):
    """Runs four items, one at a time, into `run`. An option given here replaces the usual one."""

    def command(*arguments, model="openai:fake", **options):
        usual = {"base_url": server.url, "dataset": small.location, "out": "run"}
        for name, value in (usual | {"limit": 4, "concurrency": 1} | options).items():
            arguments += (f"--{name.replace('_', '-')}", value)
        return cli("run", model, *arguments)

    return command
