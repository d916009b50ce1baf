"""Speech synthesis, with Piper, Kokoro or Flite."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eartest.audio.io import SAMPLE_RATE, Samples, Seconds, read_audio, resample, to_frames
from eartest.errors import EartestError, needs_extra, unknown
from eartest.files import entries_of
from eartest.records import read_json

Voice = Callable[[str], Samples]
Phonemiser = Callable[[str], str]

_PIPER_VOICES = "rhasspy/piper-voices"
_BETWEEN_SENTENCES: Seconds = 0.25

_KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
_KOKORO_FOLDER_VARIABLE = "EARTEST_KOKORO_VOICES"
_KOKORO_RATE = 24_000
_STYLE_SIZE = 256
_PADDING_TOKEN = 0
# The first letter of a Kokoro voice's name is its language, and the second is f or m.
_KOKORO_NAME = re.compile(r"[abefhijpz][fm]_\w+")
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


def load_voice(name: str) -> Voice:
    """`kokoro:NAME`, `flite:NAME`, or a Piper voice: a hub name, an .onnx file or its folder."""
    if name.startswith("kokoro:"):
        return _KokoroVoice(name.removeprefix("kokoro:"))
    if name.startswith("flite:"):
        return _flite(name.removeprefix("flite:"))
    return _piper(name.removeprefix("piper:"))


def _piper(name: str) -> Voice:
    with needs_extra("speech"):
        from piper import PiperVoice, SynthesisConfig
    path = Path(name).expanduser()
    voice = PiperVoice.load(_local_piper_file(path) if path.exists() else _download_piper(name))
    # Slower and steadier than Piper's default, of which Whisper base mishears one clip in five.
    careful = SynthesisConfig(
        length_scale=1.12 * voice.config.length_scale, noise_scale=0.4, noise_w_scale=0.5
    )

    def speak(text: str) -> Samples:
        pause = np.zeros(to_frames(_BETWEEN_SENTENCES), np.float32)
        parts = [pause]
        for sentence in voice.synthesize(text, careful):
            samples = resample(sentence.audio_float_array, sentence.sample_rate, SAMPLE_RATE)
            parts += [samples, pause]
        return np.concatenate(parts)

    return speak


def _local_piper_file(path: Path) -> Path:
    models = (
        [each for each in entries_of(path) if each.suffix == ".onnx"] if path.is_dir() else [path]
    )
    if len(models) != 1 or not Path(f"{models[0]}.json").is_file():
        raise EartestError(
            f"{path} must be, or hold, one Piper voice: NAME.onnx with NAME.onnx.json beside it."
        )
    return models[0]


def _download_piper(name: str) -> Path:
    parts = re.fullmatch(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)", name)
    if not parts:
        raise EartestError(
            f"{name!r} is neither a path nor the name of a Piper voice, such as en_US-john-medium."
        )
    locale, language, speaker, quality = parts.groups()
    remote = f"{language}/{locale}/{speaker}/{quality}/{name}.onnx"
    _download(_PIPER_VOICES, f"{remote}.json", advice="Check the voice's name.")
    return _download(_PIPER_VOICES, remote)


def _download(repository: str, file: str, advice: str = "Check the connection.") -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, file))
    except OSError as error:
        raise EartestError(f"Cannot download {file} from {repository}. {advice}") from error


def _flite(name: str) -> Voice:
    if not shutil.which("flite"):
        raise EartestError(
            f"The voice flite:{name} needs the `flite` program. On Debian: apt-get install flite"
        )
    # Flite falls back to its default voice in silence, and takes a URL for a name.
    listing = subprocess.run(["flite", "-lv"], capture_output=True, text=True, check=True).stdout
    known = listing.partition(":")[2].split()  # "Voices available: kal awb ..."
    if name not in known:
        raise unknown("Flite voice", name, known)

    def speak(text: str) -> Samples:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "line.wav")
            subprocess.run(["flite", "-voice", name, "-t", text, "-o", output], check=True)
            return read_audio(output)

    return speak


class _KokoroVoice:
    """Kokoro has one model, and a small file for each voice: `af_heart`, or a .bin file."""

    def __init__(self, voice: str) -> None:
        name = Path(voice).stem
        if not _KOKORO_NAME.fullmatch(name):
            raise EartestError(f"{name!r} is not the name of a Kokoro voice, such as af_heart.")
        self._styles = _read_styles(_kokoro_file(voice))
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
        waveform = _kokoro_model().run(None, inputs)[0]
        return resample(waveform.reshape(-1), _KOKORO_RATE, SAMPLE_RATE)


def _kokoro_file(voice: str) -> Path:
    if voice.endswith(".bin"):
        return Path(voice).expanduser()
    if folder := os.environ.get(_KOKORO_FOLDER_VARIABLE):
        return Path(folder).expanduser() / f"{voice}.bin"
    advice = f"Check its name, or set {_KOKORO_FOLDER_VARIABLE} to a folder that holds it."
    return _download(_KOKORO, f"voices/{voice}.bin", advice)


def _read_styles(path: Path) -> NDArray[np.float32]:
    """A voice has one style for each length of text, counted in phonemes."""
    if not path.is_file():
        raise EartestError(f"There is no Kokoro voice at {path}.")
    numbers = np.fromfile(path, np.float32)
    if not len(numbers) or len(numbers) % _STYLE_SIZE:
        raise EartestError(f"{path} is not a Kokoro voice, or is cut short. Download it again.")
    return numbers.reshape(-1, 1, _STYLE_SIZE)


@cache
def _kokoro_model() -> Any:
    with needs_extra("speech"):
        onnxruntime = import_module("onnxruntime")
    return onnxruntime.InferenceSession(_download(_KOKORO, "onnx/model.onnx"))


@cache
def _vocabulary() -> dict[str, int]:
    return dict(read_json(_download(_KOKORO, "tokenizer.json"))["model"]["vocab"])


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
