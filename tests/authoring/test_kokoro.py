"""Kokoro, with its real model."""

from pathlib import Path

import numpy as np
import pytest

import eartest
from eartest import EartestError
from eartest.authoring.voices import load_voice


@pytest.fixture
def blank_voice():
    """A voice of no character, so that the model is tested even where no real voice can be had."""
    Path("voices").mkdir()
    np.zeros((510, 1, 256), np.float32).tofile("voices/af_blank.bin")


def test_a_voice_from_a_folder_speaks_for_longer_on_more_words(blank_voice, monkeypatch):
    """A blank voice is not intelligible, so the next test is the one that checks the words."""
    monkeypatch.setenv("EARTEST_KOKORO_VOICES", "voices")
    voice = load_voice("kokoro:af_blank")
    short, long = voice("Good."), voice("The judge chose a green chair for the garden.")
    assert 0 < 1.5 * len(short) < len(long)
    assert np.isfinite(long).all()
    assert np.abs(long).max() > 0.01


def test_a_bundled_voice_says_an_own_line_for_its_split():
    try:
        load_voice("kokoro:bf_emma")
    except EartestError as error:
        pytest.skip(str(error))
    Path("bank").mkdir()
    Path("bank/bank.json").write_text('{"format": 2, "inherits": "everything"}')
    Path("bank/lines.csv").write_text("text,said_by\nGood morning to all of you.,bf_emma\n")
    eartest.speak_bank("bank")
    eartest.check_bank("bank")
    bank = eartest.open_bank("bank")
    clip = bank.said(
        bank.facts.speakers["bf_emma"], bank.facts.lines["Good morning to all of you."]
    )
    assert (clip.split, clip.source) == ("test", "synthesised with kokoro:bf_emma")


def test_a_text_that_is_too_long_is_refused(blank_voice):
    with pytest.raises(EartestError, match="1 to 509 phonemes"):
        load_voice("kokoro:voices/af_blank.bin")("Again and again. " * 50)


@pytest.mark.parametrize(
    ("voice", "cause"),
    [
        ("heart", "not the name of a Kokoro voice"),
        ("af_absent.bin", "no Kokoro voice at af_absent.bin"),
        ("af_short.bin", "is cut short"),
    ],
)
def test_a_bad_voice_is_refused(voice, cause):
    Path("af_short.bin").write_bytes(bytes(100))
    with pytest.raises(EartestError, match=cause):
        load_voice(f"kokoro:{voice}")
