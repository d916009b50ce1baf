"""The frozen part: audio in, one vector for each 0.4 s out, from Whisper tiny's encoder."""

from functools import lru_cache

import numpy as np
import torch
from transformers import WhisperFeatureExtractor, WhisperModel

import eartest

ENCODER = "openai/whisper-tiny"
WIDTH = 2 * 384  # The outputs of two of its layers, side by side.

_WINDOW = 2 * eartest.SAMPLE_RATE
_POSITIONS = 100  # The encoder's frames in a window.
_POOLED = 20  # So many of them are averaged into one vector.
_EARLY_LAYER = 1  # It keeps more of a voice and a sound than the last layer, which serves words.


class Ears:
    """Encodes audio in windows of two seconds, not in Whisper's usual thirty.

    Many windows recur, because twins share their question and part of their evidence. Encoding
    each only once saves a third of the work.
    """

    def __init__(self) -> None:
        self._mel = WhisperFeatureExtractor.from_pretrained(ENCODER)
        self._encoder = WhisperModel.from_pretrained(ENCODER).encoder.eval()
        self._encoder.config.max_source_positions = _POSITIONS
        first_positions = self._encoder.embed_positions.weight[:_POSITIONS]
        self._encoder.embed_positions = torch.nn.Embedding.from_pretrained(first_positions)
        self._recent = lru_cache(maxsize=2000)(self._encode)

    def hear(self, audio: np.ndarray) -> torch.Tensor:
        """Give a row of `WIDTH` numbers for each 0.4 s of `audio`, which is mono at 16 kHz."""
        padded = np.pad(audio.astype(np.float32), (0, -len(audio) % _WINDOW))
        return torch.cat([self._recent(window.tobytes()) for window in padded.reshape(-1, _WINDOW)])

    @torch.no_grad()
    def _encode(self, window: bytes) -> torch.Tensor:
        mel = self._mel(
            np.frombuffer(window, np.float32),
            sampling_rate=eartest.SAMPLE_RATE,
            max_length=_WINDOW,
            return_tensors="pt",
        )
        layers = self._encoder(mel.input_features, output_hidden_states=True).hidden_states
        frames = torch.cat([layers[_EARLY_LAYER], layers[-1]], dim=-1)
        return frames.reshape(-1, _POOLED, WIDTH).mean(dim=1).half()
