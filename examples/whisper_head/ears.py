"""The frozen part: audio in, one vector for each 0.4 s out, from Whisper tiny's encoder."""

from collections.abc import Sequence
from hashlib import sha256
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from transformers import WhisperFeatureExtractor, WhisperModel

import eartest

ENCODER = "openai/whisper-tiny"
WIDTH = 2 * 384  # The outputs of two of its layers, side by side.

_WINDOW = 2 * eartest.SAMPLE_RATE
_WINDOWS_IN_A_BATCH = 12
_POSITIONS = 100  # The encoder's frames in a window.
_POOLED = 20  # So many of them are averaged into one vector.
_EARLY_LAYER = 1  # It keeps more of a voice and a sound than the last layer, which serves words.


class Window(NamedTuple):
    samples: np.ndarray
    digest: bytes


class Ears:
    """Encodes audio in windows of two seconds, not in Whisper's usual thirty."""

    def __init__(self) -> None:
        self._mel = WhisperFeatureExtractor.from_pretrained(ENCODER)
        self._encoder = WhisperModel.from_pretrained(ENCODER).encoder.eval()
        self._encoder.config.max_source_positions = _POSITIONS
        first_positions = self._encoder.embed_positions.weight[:_POSITIONS]
        self._encoder.embed_positions = torch.nn.Embedding.from_pretrained(first_positions)
        self._encoded: dict[bytes, torch.Tensor] = {}

    def hear(self, audios: Sequence[np.ndarray]) -> list[torch.Tensor]:
        """For each audio, which is mono at 16 kHz, give a row of `WIDTH` numbers for each 0.4 s.

        Items share questions and clips, so over a third of the windows recur. Each is encoded
        once, and remembered in 8 kB.
        """
        windows = [_cut_into_windows(audio) for audio in audios]
        distinct = {window.digest: window for window in chain.from_iterable(windows)}
        new = [window for window in distinct.values() if window.digest not in self._encoded]
        for start in range(0, len(new), _WINDOWS_IN_A_BATCH):
            batch = new[start : start + _WINDOWS_IN_A_BATCH]
            for window, vectors in zip(batch, self._encode(batch), strict=True):
                self._encoded[window.digest] = vectors
        return [
            torch.cat([self._encoded[window.digest] for window in of_audio]) for of_audio in windows
        ]

    @torch.no_grad()
    def _encode(self, windows: list[Window]) -> torch.Tensor:
        mel = self._mel(
            [window.samples for window in windows],
            sampling_rate=eartest.SAMPLE_RATE,
            max_length=_WINDOW,
            return_tensors="pt",
        )
        layers = self._encoder(mel.input_features, output_hidden_states=True).hidden_states
        frames = torch.cat([layers[_EARLY_LAYER], layers[-1]], dim=-1)
        return frames.reshape(len(windows), -1, _POOLED, WIDTH).mean(dim=2).half()


def _cut_into_windows(audio: np.ndarray) -> list[Window]:
    padded = np.pad(audio.astype(np.float32), (0, -len(audio) % _WINDOW))
    return [Window(row, sha256(row.tobytes()).digest()) for row in padded.reshape(-1, _WINDOW)]
