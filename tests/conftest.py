import gc
import os
import shutil

import pytest
from fake_server import FakeServer
from hypothesis import settings

import eartest
from eartest.cli import main

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

# These need PyTorch, Piper, Ray or inspect_ai, which take seconds even to import.
NEED_A_FRAMEWORK = {
    "test_hf.py",
    "test_real_weights.py",
    "test_reference_by_ear.py",
    "test_example.py",
    "test_kokoro.py",
    "test_cluster.py",
    "test_placement.py",
    "test_inspect.py",
}


def pytest_addoption(parser):
    parser.addoption(
        "--quick",
        action="store_true",
        help="Leave out the tests that need a model, a framework or a browser, or are marked slow.",
    )


def pytest_ignore_collect(collection_path, config):
    return (config.getoption("quick") and collection_path.name in NEED_A_FRAMEWORK) or None


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        slow = [t for t in items if t.get_closest_marker("slow") or "browser" in t.fixturenames]
        config.hook.pytest_deselected(items=slow)
        items[:] = [test for test in items if test not in slow]
    gc.freeze()  # Or each collection of garbage would walk all that has been imported.


@pytest.fixture(scope="session", autouse=True)
def _private_environment(tmp_path_factory):
    os.environ.update(
        EARTEST_CACHE=str(tmp_path_factory.mktemp("cache")),
        HF_HUB_DISABLE_TELEMETRY="1",
        RAY_USAGE_STATS_ENABLED="0",
    )
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        os.environ.pop(name, None)


@pytest.fixture(autouse=True)
def _own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def bank():
    return eartest.open_bank()


@pytest.fixture(scope="session")
def full(_private_environment):
    """The default set."""
    return eartest.open_dataset()


@pytest.fixture(scope="session")
def first_edition(_private_environment):
    return eartest.open_dataset("edition-1")


@pytest.fixture(scope="session")
def chains(_private_environment):
    return eartest.open_dataset("chains-1")


@pytest.fixture(scope="session")
def train():
    return eartest.generate(split="train")


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    return eartest.generate(tmp_path_factory.mktemp("small") / "set", seed=5, per_task=60)


@pytest.fixture
def server():
    with FakeServer() as running:
        yield running


@pytest.fixture
def cli(capsys):
    """Runs the command line, and returns its exit code, stdout and stderr."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return (stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    path = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if path is None and not os.environ.get("CI"):
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        flags = [
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--disable-quic",
        ]
        launched = playwright.chromium.launch(executable_path=path, args=[*flags, "--mute-audio"])
        yield launched
        launched.close()
