"""Speech recognition with a local Whisper model."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, NamedTuple, Protocol

from eartest.audio.io import SAMPLE_RATE, Samples
from eartest.models.local import load_weights, loading, weights_identity
from eartest.models.options import ModelOptions

_WINDOW = 30 * SAMPLE_RATE
_MAX_TOKENS = 224  # Whisper's own limit for a window.


class Transcript(NamedTuple):
    text: str
    language: str | None = None


class Transcriber(Protocol):
    concurrency: int

    def identity(self) -> dict[str, Any]: ...

    def cache_identity(self) -> dict[str, Any]:
        """All that decides a transcript, besides the audio."""

    def start(self) -> None: ...

    def transcribe(self, clips: Sequence[Samples]) -> list[Transcript]: ...


class Whisper:
    concurrency = 1

    def __init__(self, repo: str, options: ModelOptions | None = None) -> None:
        self.repo = repo
        self._options = options or ModelOptions()
        self._model: Any = None

    def identity(self) -> dict[str, Any]:
        return {"model": self.repo, **weights_identity(self.repo, self._options)}

    def cache_identity(self) -> dict[str, Any]:
        return self.identity() | {
            "max_tokens": _MAX_TOKENS,
            "transformers": version("transformers"),
        }

    def start(self) -> None:
        if self._model is not None:
            return
        with loading(self.repo) as transformers:
            if (
                transformers.AutoConfig.from_pretrained(
                    self.repo, trust_remote_code=False
                ).model_type
                != "whisper"
            ):
                raise ValueError(
                    "the local half of a cascade must be a Whisper model; serve any other"
                )
            self._processor = transformers.WhisperProcessor.from_pretrained(self.repo)
            self._model = load_weights(
                transformers.WhisperForConditionalGeneration, self.repo, self._options
            )
            self._language_names = transformers.models.whisper.tokenization_whisper.LANGUAGES

    def normalise(self, text: str) -> str:
        """English text without case, punctuation, spelling variants or ways of writing numbers."""
        return str(self._processor.tokenizer.normalize(text))

    def transcribe(self, clips: Sequence[Samples], language: str | None = None) -> list[Transcript]:
        """The language is detected unless given; it is reported by its English name."""
        self.start()
        short = iter(self._transcribe([clip for clip in clips if len(clip) <= _WINDOW], language))
        return [
            next(short) if len(clip) <= _WINDOW else self._transcribe([clip], language)[0]
            for clip in clips
        ]

    def _transcribe(self, clips: Sequence[Samples], language: str | None) -> list[Transcript]:
        import torch

        if not clips:
            return []
        model, long = self._model, len(clips[0]) > _WINDOW
        # Unless told otherwise, the feature extractor silently keeps 30 s.
        whole = {"truncation": False, "padding": "longest"} if long else {}
        features = self._processor(
            list(clips), sampling_rate=SAMPLE_RATE, return_tensors="pt", **whole
        ).input_features
        features = features.to(model.device, model.dtype)
        with torch.inference_mode():
            # Detection and decoding share one pass of the encoder.
            inputs = (
                {"input_features": features}
                if long
                else {"encoder_outputs": model.get_encoder()(features)}
            )
            languages, settings = [language or "english"] * len(clips), {}
            if getattr(model.generation_config, "is_multilingual", False):
                if language is None:
                    tokens = self._processor.tokenizer.convert_ids_to_tokens(
                        model.detect_language(**inputs).tolist()
                    )
                    languages = [self._language_names[token.strip("<|>")] for token in tokens]
                settings = {"language": languages, "task": "transcribe"}
            output = model.generate(
                **inputs, **settings, max_new_tokens=_MAX_TOKENS, return_timestamps=long
            )
        texts = self._processor.batch_decode(output, skip_special_tokens=True)
        return [
            Transcript(text.strip(), spoken) for text, spoken in zip(texts, languages, strict=True)
        ]
