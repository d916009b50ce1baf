"""A program written against a release keeps working. Never regenerate data/releases/."""

import hashlib
import importlib
import json

import interface
import numpy as np
import pytest
from helpers import DATA

import eartest
from eartest.datasets.describe import describe

RELEASE = json.loads((DATA / "releases" / "0.1.0.json").read_text())
VERSION_1 = DATA / "formats" / "1"
DEFAULT_FINGERPRINT = "f8ab8ab170178e8e"


@pytest.mark.parametrize(("name", "home"), RELEASE["homes"].items())
def test_a_name_is_exported_and_importable_from_its_module(name, home):
    assert name in eartest.__all__
    assert home is None or getattr(importlib.import_module(home), name) is getattr(eartest, name)


@pytest.mark.parametrize(("name", "released"), RELEASE["parameters"].items())
def test_a_call_takes_the_same_arguments(name, released):
    owner, _, method = name.partition(".")
    function = getattr(eartest, owner)
    now = interface.parameters(getattr(function, method) if method else function)
    positional = [key for key, was in released.items() if was["kind"] != "KEYWORD_ONLY"]
    assert list(now)[: len(positional)] == positional
    for key, was in released.items():
        assert was.items() <= now[key].items(), key
    assert not [key for key in now if now[key].get("required") and key not in released]


def test_classes_keep_their_attributes_and_tuples_their_length():
    for name, released in RELEASE["classes"].items():
        assert set(released) <= set(interface.attributes(getattr(eartest, name))), name
    for name, fields in RELEASE["tuples"].items():
        assert list(getattr(eartest, name)._fields) == fields


def test_results_keep_their_attributes():
    for name, value in interface.results(VERSION_1).items():
        assert [key for key in RELEASE["results"][name] if not hasattr(value, key)] == [], name


def test_results_keep_their_shapes():
    run = eartest.open_run(VERSION_1 / "run")
    stored = json.loads((VERSION_1 / "run" / "run.json").read_text())
    line = json.loads((VERSION_1 / "run" / "replies.jsonl").read_text().splitlines()[0])
    assert json.loads(json.dumps(run.settings.identity)) == stored["identity"]
    assert next(run.records()) == line
    assert tuple(next(run.replies())) == (0, 0, line)
    assert all(isinstance(note, str) for note in eartest.score(run).notes)
    track = eartest.open_dataset(VERSION_1 / "dataset").items[0].tracks[1]
    assert tuple(track) == ("fiddle-1", "sound", 1, 96320, 80000, -2.16, "higher")
    assert (track[0], track._replace(gain=0).gain) == ("fiddle-1", 0)


@pytest.mark.parametrize(("name", "released"), RELEASE["commands"].items())
def test_a_command_takes_the_same_arguments_and_flags(name, released):
    now = interface.commands()[name]
    takes_any_number = now["arguments"] == [{"required": True, "many": True}]
    assert takes_any_number or now["arguments"] == released["arguments"]
    assert {flag: now["flags"].get(flag) for flag in released["flags"]} == released["flags"]
    added = now["flags"].keys() - released["flags"].keys()
    assert not [flag for flag in added if now["flags"][flag]["required"]]


def test_the_pages_keep_their_routes():
    now = interface.routes()
    for page, routes in RELEASE["routes"].items():
        assert set(routes) <= set(now[page])


def test_edition_1_is_the_released_default_set(first_edition):
    assert first_edition.fingerprint == DEFAULT_FINGERPRINT
    # The `described` control sends these words, so a stored run depends on them.
    accounts = "".join(describe(first_edition.bank, item) for item in first_edition.items)
    assert hashlib.sha256(accounts.encode()).hexdigest()[:16] == "a72448357d8f63bb"


def test_edition_1_sounds_as_released(first_edition):
    """Every 499th sample of two items a template, and of each change."""
    items = {item.id: item for item in first_edition.items}
    with np.load(DATA / "releases" / "0.1.0-samples.npz") as released:
        assert len(released) > 100
        for item_id, samples in released.items():
            assert np.abs(first_edition.audio(items[item_id])[::499] * 32768 - samples).max() < 4, (
                item_id
            )
