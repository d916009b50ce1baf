"""Speech recognition with a local Whisper model."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from eartest.audio.io import SAMPLE_RATE, Samples
from eartest.models.asr.transcriber import Transcript
from eartest.models.local.weights import (
    folder_settings,
    hub_revision,
    load_weights,
    loading,
    running,
    stamped_identity,
    weight_stamps,
)
from eartest.models.options import WEIGHTS, ModelOptions

_WINDOW = 30 * SAMPLE_RATE
_MAX_TOKENS = 224  # Whisper's own limit for a window.


class Whisper:
    concurrency = 1
    option_names = WEIGHTS

    def __init__(self, repo: str, options: ModelOptions | None = None) -> None:
        self.repo = repo
        self._options = options or ModelOptions()
        self._model: Any = None

    def identity(self) -> dict[str, Any]:
        stamps = weight_stamps(Path(self.repo))
        return {"model": self.repo, **stamped_identity(stamps, self._options)}

    def whereabouts(self) -> dict[str, str]:
        return folder_settings(Path(self.repo))

    def served_as(self) -> str | None:
        return hub_revision(self.repo)

    def cache_identity(self) -> dict[str, Any]:
        return {
            **self.identity(),
            **self.whereabouts(),
            "revision": self.served_as(),
            "max_tokens": _MAX_TOKENS,
            "transformers": version("transformers"),
        }

    def start(self) -> None:
        if self._model is not None:
            return
        with loading(self.repo) as transformers:
            config = transformers.AutoConfig.from_pretrained(self.repo, trust_remote_code=False)
            if config.model_type != "whisper":
                raise ValueError(
                    "a local speech recogniser must be a Whisper model; serve any other"
                )
            self._processor = transformers.WhisperProcessor.from_pretrained(self.repo)
            model_class = transformers.WhisperForConditionalGeneration
            self._model = load_weights(model_class.from_pretrained, self.repo, self._options)
            self._language_names = transformers.models.whisper.tokenization_whisper.LANGUAGES

    def normalise(self, text: str) -> str:
        """English text without case, punctuation, spelling variants or styles of number."""
        return str(self._processor.tokenizer.normalize(text))

    def transcribe(
        self, audios: Sequence[Samples], language: str | None = None
    ) -> list[Transcript]:
        """The language is detected unless given; it is reported by its English name."""
        self.start()
        # Audio that fits one window goes in one batch. Longer audio goes alone.
        short = [audio for audio in audios if len(audio) <= _WINDOW]
        short_transcripts = iter(self._transcribe(short, language, is_long=False))
        transcripts = []
        for audio in audios:
            if len(audio) <= _WINDOW:
                transcripts.append(next(short_transcripts))
            else:
                transcripts += self._transcribe([audio], language, is_long=True)
        return transcripts

    def _transcribe(
        self, audios: list[Samples], language: str | None, *, is_long: bool
    ) -> list[Transcript]:
        if not audios:
            return []
        with running(self.repo, self._options):
            inputs = self._inputs(audios, is_long=is_long)
            languages = [language or "english"] * len(audios)
            settings = {}
            if getattr(self._model.generation_config, "is_multilingual", False):
                if language is None:
                    languages = self._detect_languages(inputs)
                settings = {"language": languages, "task": "transcribe"}
            output = self._model.generate(
                **inputs, **settings, max_new_tokens=_MAX_TOKENS, return_timestamps=is_long
            )
        texts = self._processor.batch_decode(output, skip_special_tokens=True)
        return [
            Transcript(text=text.strip(), language=spoken)
            for text, spoken in zip(texts, languages, strict=True)
        ]

    def _inputs(self, audios: list[Samples], *, is_long: bool) -> dict[str, Any]:
        # Unless told otherwise, the feature extractor silently keeps 30 s.
        keep_whole = {"truncation": False, "padding": "longest"} if is_long else {}
        processed = self._processor(
            audios, sampling_rate=SAMPLE_RATE, return_tensors="pt", **keep_whole
        )
        features = processed.input_features.to(self._model.device, self._model.dtype)
        if is_long:
            return {"input_features": features}
        # Detection and decoding share one pass of the encoder.
        return {"encoder_outputs": self._model.get_encoder()(features)}

    def _detect_languages(self, inputs: dict[str, Any]) -> list[str]:
        token_ids = self._model.detect_language(**inputs).tolist()
        tokens = self._processor.tokenizer.convert_ids_to_tokens(token_ids)
        return [self._language_names[token.strip("<|>")] for token in tokens]
