"""Signs in a run's replies that its score would measure the set-up, and not the model."""

from collections.abc import Iterator

from eartest.notes import Note, warning
from eartest.runs.condition import TEXT_ONLY
from eartest.runs.log import LoggedReply
from eartest.runs.run import Run

_ENOUGH_WORDLESS = 3
_WORDLESS_SHARE = 0.02
_ENOUGH_ITEMS = 4
_ENOUGH_WITHOUT_PROBABILITY = 16
# The usual prompt and a chat template stay below this, and 30 s of audio do not.
_MOST_TOKENS_OF_TEXT = 80


def wordless_warnings(
    *, replies: int, cut_off: int, empty: int, unanswered: int
) -> dict[str, Note]:
    """By status, a warning for each that may account for a notable share of `unanswered`."""
    warnings = {}
    if min(cut_off, unanswered) > _WORDLESS_SHARE * replies:
        warnings["cut_off"] = warning(
            f"{cut_off:,} of {replies:,} replies were cut off at the token limit, and those "
            "without an answer count as wrong. Thinking uses tokens too: raise --max-tokens."
        )
    if empty > _WORDLESS_SHARE * replies:
        warnings["empty"] = warning(
            f"{empty:,} of {replies:,} replies are empty, and count as wrong. "
            "If the model thinks before it answers, raise --max-tokens."
        )
    return warnings


def no_probabilities(model: str) -> Note:
    return warning(
        f"{model} gave no probability of yes or no, so there is no AUC. It may ignore the request "
        "for logprobs, as `transformers serve` and the bundled workers do."
    )


class AudioCheck:
    """Notices from token counts that a server has dropped the audio.

    One prompt size alone proves nothing, since some models pad all audio to 30 s. Nor does a count
    of 0 audio tokens, which some proxies fill in.
    """

    def __init__(self, run: Run) -> None:
        sends_text = run.manifest.model.is_cascade or run.spec.condition.control in TEXT_ONLY
        self.is_cleared = sends_text or run.manifest.study is not None
        """Whether no further reply can bring a warning."""
        self._size: int | None = None
        self._item_ids: set[str] = set()

    def observe(self, reply: LoggedReply) -> None:
        size = reply.input_tokens
        if self.is_cleared or size == 0:  # A further repeat, or a blocked prompt.
            return
        may_hold_audio = (
            size is None
            or self._size not in (None, size)
            or (size > _MOST_TOKENS_OF_TEXT if reply.audio_tokens is None else reply.audio_tokens)
        )
        self.is_cleared = bool(may_hold_audio)
        self._size = size
        self._item_ids.add(reply.item_id)

    def warning(self) -> Note | None:
        if self.is_cleared or len(self._item_ids) < _ENOUGH_ITEMS:
            return None
        return warning(
            f"The server seems to drop the audio: it counted {self._size:,} input tokens for every "
            "item, and none as audio. Check that the model and the server take audio."
        )


class EarlyWarnings:
    """Gives each warning once, as soon as the replies so far bear it out."""

    def __init__(self, run: Run) -> None:
        self._audio = AudioCheck(run)
        self._replies = self._cut_off = self._empty = self._cut_off_unanswered = 0
        self._given: set[str] = set()
        self._model = run.manifest.model.name
        self._awaits_probability = run.spec.condition.decoding.logprobs

    def after(self, reply: LoggedReply) -> Iterator[Note]:
        self._audio.observe(reply)
        self._replies += 1
        self._empty += reply.status == "empty"
        if reply.status == "cut_off" and "cut_off" not in self._given:
            self._cut_off += 1
            self._cut_off_unanswered += reply.answer is None

        due: dict[str, Note | None] = {"audio": self._audio.warning()}
        self._awaits_probability &= reply.p_yes is None
        if self._awaits_probability and self._replies >= _ENOUGH_WITHOUT_PROBABILITY:
            due["probability"] = no_probabilities(self._model)
        if self._cut_off_unanswered + self._empty >= _ENOUGH_WORDLESS:
            due |= wordless_warnings(
                replies=self._replies,
                cut_off=self._cut_off,
                empty=self._empty,
                unanswered=self._cut_off_unanswered,
            )
        for kind, note in due.items():
            if note and kind not in self._given:
                self._given.add(kind)
                yield note
