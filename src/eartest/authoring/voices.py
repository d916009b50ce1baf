"""Speech synthesis, with Piper, Kokoro or Flite."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from eartest.audio.io import SAMPLE_RATE, Samples, Seconds, read_audio, resample, to_frames
from eartest.authoring.kokoro import KokoroVoice
from eartest.errors import EartestError, needs_extra, unknown
from eartest.files import entries_of

Voice = Callable[[str], Samples]

_PIPER_VOICES = "rhasspy/piper-voices"
_BETWEEN_SENTENCES: Seconds = 0.25


def load_voice(name: str) -> Voice:
    """`kokoro:NAME`, `flite:NAME`, or a Piper voice: a hub name, an .onnx file or its folder."""
    if name.startswith("kokoro:"):
        return KokoroVoice(name.removeprefix("kokoro:"))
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
    from huggingface_hub import hf_hub_download

    locale, language, speaker, quality = parts.groups()
    remote = f"{language}/{locale}/{speaker}/{quality}/{name}.onnx"
    try:
        hf_hub_download(_PIPER_VOICES, f"{remote}.json")
        return Path(hf_hub_download(_PIPER_VOICES, remote))
    except OSError as error:
        raise EartestError(
            f"Cannot download the voice {name} from {_PIPER_VOICES}. Check its name."
        ) from error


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
