"""What the back ends that hold a speech recogniser share."""

import threading
from contextlib import AbstractContextManager, nullcontext

from eartest.models.asr.served import ServedTranscriber
from eartest.models.asr.transcriber import Transcriber
from eartest.models.asr.whisper import Whisper
from eartest.models.interface import Backend, Wrapper
from eartest.models.options import ModelOptions


class WithRecogniser(Wrapper):
    def __init__(self, inner: Backend, recogniser: Transcriber) -> None:
        self.recogniser = recogniser
        self.recogniser_lock = lock_unless_concurrent(self.recogniser)
        super().__init__(inner)
        self.may_speak = False

    def whereabouts(self) -> dict[str, str]:
        places = self.recogniser.whereabouts().items()
        return self.inner.whereabouts() | {f"recogniser {name}": place for name, place in places}

    def weights(self) -> dict[str, str | None]:
        return self.inner.weights() | {"recogniser weights": self.recogniser.served_as()}

    def start(self) -> None:
        super().start()
        self.recogniser.start()


def recogniser_named(asr: str, options: ModelOptions) -> Transcriber:
    """`asr` is `openai:NAME` on a server, or else a local Whisper."""
    if asr.startswith("openai:"):
        return ServedTranscriber(asr.removeprefix("openai:"), options)
    return Whisper(asr.removeprefix("hf:"), options)


def lock_unless_concurrent(half: Transcriber | Backend) -> AbstractContextManager[object]:
    """A local half takes one call at a time, though a served half beside it takes many."""
    return threading.Lock() if half.concurrency == 1 else nullcontext()
