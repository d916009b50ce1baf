"""Speech synthesis with Kokoro: one model, and a small file for each voice."""

import os
import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eartest.audio.io import SAMPLE_RATE, Samples, resample
from eartest.errors import EartestError, needs_extra
from eartest.records import read_json

Phonemiser = Callable[[str], str]

_REPOSITORY = "onnx-community/Kokoro-82M-v1.0-ONNX"
_FOLDER_VARIABLE = "EARTEST_KOKORO_VOICES"
_MODEL_RATE = 24_000
_STYLE_SIZE = 256
_PADDING_TOKEN = 0
# The first letter of a voice's name is its language, and the second is f or m.
_VOICE_NAME = re.compile(r"[abefhijpz][fm]_\w+")
_ESPEAK_LANGUAGES = {
    "a": "en-us",
    "b": "en-gb-x-rp",
    "e": "es",
    "f": "fr",
    "h": "hi",
    "i": "it",
    "p": "pt-br",
}
# Kokoro has one symbol for each of these, where eSpeak writes two.
_JOINED_SYMBOLS = {"tʃ": "ʧ", "dʒ": "ʤ", "c\u0327": "ç"}
_HINDI_FULL_STOP = "।"


class KokoroVoice:
    """Says a text in one voice, which is given by name (`af_heart`) or as its .bin file."""

    def __init__(self, voice: str) -> None:
        name = Path(voice).stem
        if not _VOICE_NAME.fullmatch(name):
            raise EartestError(f"{name!r} is not the name of a Kokoro voice, such as af_heart.")
        self._styles = _read_styles(_voice_file(voice))
        self._phonemes_of = _phonemiser(language_letter=name[0])

    def __call__(self, text: str) -> Samples:
        vocabulary = _vocabulary()
        tokens = [vocabulary[symbol] for symbol in self._phonemes_of(text) if symbol in vocabulary]
        if not 0 < len(tokens) < len(self._styles):
            raise EartestError(
                f"Kokoro says 1 to {len(self._styles) - 1} phonemes at a time, "
                f"and {text!r} has {len(tokens)}."
            )
        inputs = {
            "input_ids": np.array([[_PADDING_TOKEN, *tokens, _PADDING_TOKEN]], np.int64),
            "style": self._styles[len(tokens)],
            "speed": np.ones(1, np.float32),
        }
        waveform = _model().run(None, inputs)[0]
        return resample(waveform.reshape(-1), _MODEL_RATE, SAMPLE_RATE)


def _voice_file(voice: str) -> Path:
    if voice.endswith(".bin"):
        return Path(voice).expanduser()
    if folder := os.environ.get(_FOLDER_VARIABLE):
        return Path(folder).expanduser() / f"{voice}.bin"
    advice = f"Check its name, or set {_FOLDER_VARIABLE} to a folder that holds it."
    return _download(f"voices/{voice}.bin", advice)


def _read_styles(path: Path) -> NDArray[np.float32]:
    """A voice has one style for each length of text, counted in phonemes."""
    if not path.is_file():
        raise EartestError(f"There is no Kokoro voice at {path}.")
    numbers = np.fromfile(path, np.float32)
    if not len(numbers) or len(numbers) % _STYLE_SIZE:
        raise EartestError(f"{path} is not a Kokoro voice, or is cut short. Download it again.")
    return numbers.reshape(-1, 1, _STYLE_SIZE)


@cache
def _model() -> Any:
    with needs_extra("speech"):
        onnxruntime = import_module("onnxruntime")
    return onnxruntime.InferenceSession(_download("onnx/model.onnx"))


@cache
def _vocabulary() -> dict[str, int]:
    return dict(read_json(_download("tokenizer.json"))["model"]["vocab"])


def _download(file: str, advice: str = "Check the connection.") -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(_REPOSITORY, file))
    except OSError as error:
        raise EartestError(f"Cannot download {file} from {_REPOSITORY}. {advice}") from error


@cache
def _phonemiser(language_letter: str) -> Phonemiser:
    if language_letter == "j":
        return _misaki("cutlet", "Cutlet", packages="fugashi unidic-lite jaconv mojimoji")
    if language_letter == "z":
        return _misaki("zh", "ZHG2P", packages="jieba pypinyin cn2an ordered-set")
    return _espeak(_ESPEAK_LANGUAGES[language_letter])


def _espeak(language: str) -> Phonemiser:
    with needs_extra("speech"):
        from piper.phonemize_espeak import EspeakPhonemizer
    espeak = EspeakPhonemizer()

    def phonemes_of(text: str) -> str:
        sentences = espeak.phonemize(language, text.replace(_HINDI_FULL_STOP, "."))
        phonemes = " ".join("".join(sentence) for sentence in sentences)
        for apart, joined in _JOINED_SYMBOLS.items():
            phonemes = phonemes.replace(apart, joined)
        return phonemes

    return phonemes_of


def _misaki(module: str, converter: str, *, packages: str) -> Phonemiser:
    """Kokoro learnt Japanese and Mandarin from the phonemes of misaki, not those of eSpeak."""
    try:
        convert = getattr(import_module(f"misaki.{module}"), converter)()
    except ModuleNotFoundError as error:
        raise EartestError(
            f"This Kokoro voice needs {error.name}. Install it with: pip install misaki {packages}"
        ) from error

    def phonemes_of(text: str) -> str:
        phonemes, _ = convert(text)
        return str(phonemes)

    return phonemes_of
