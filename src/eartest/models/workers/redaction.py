"""Keeping keys out of a worker's name and out of whatever it prints."""

import os
import re
import shlex
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from eartest.errors import EartestError

HIDDEN = "***"
# The last word decides, so that --max-tokens and --tokenizer stay part of the model's name.
_NAME = r"(?:[\w.-]*[_.-])?(?:(?:api|access)?(?:key|token)|secret|password|passwd|credentials?)"
_SECRET_NAME = re.compile(_NAME, re.IGNORECASE)
_SECRET_VALUES = (
    # key=VALUE, or "key": "VALUE".
    re.compile(rf"""(?<![\w.-]){_NAME}(?:=["']?|["']?:\s*["']?)([^\s&"',}}]+)""", re.IGNORECASE),
    # --key VALUE, inside one word.
    re.compile(rf"""(?<!\S)-{_NAME}\s+["']?([^\s"']+)""", re.IGNORECASE),
    # An Authorization header.
    re.compile(r"""\b(?:Bearer|Basic) ([^\s"']+)"""),
    # The password in a URL.
    re.compile(r"://[^/\s:@]*:([^/\s@]+)@"),
    # The keys of OpenAI, Hugging Face and Google.
    re.compile(r"\b((?:sk-|hf_|AIza)[\w-]{20,})"),
)
# A shorter value could be an ordinary word, and hiding it would garble replies.
_SHORTEST_SECRET = 8


class Redactor:
    """Knows the keys in one command line and in the environment. `command` is safe to show."""

    def __init__(self, command: Sequence[str]) -> None:
        secrets = {value for name, value in os.environ.items() if _SECRET_NAME.fullmatch(name)}
        shown = []
        for previous, word in pairwise(["", *command]):
            found = _secrets_in(word, previous=previous)
            secrets.update(found)
            shown.append(_hide(word, found))
        self._secrets = [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET]
        self.command = [_hide(word, self._secrets) for word in shown]

    def clean(self, value: Any) -> Any:
        """Text, or parsed JSON, without the keys."""
        if isinstance(value, dict):
            return {self.clean(name): self.clean(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.clean(item) for item in value]
        return _hide(value, self._secrets) if isinstance(value, str) else value


def _secrets_in(word: str, *, previous: str) -> list[str]:
    follows_secret_flag = previous.startswith("-") and _SECRET_NAME.fullmatch(previous)
    if follows_secret_flag and not word.startswith("--"):
        return [word]
    return [value for form in _SECRET_VALUES for value in form.findall(word)]


def _hide(text: str, secrets: Sequence[str]) -> str:
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return text


def words_of(command: str | Sequence[str]) -> list[str]:
    if isinstance(command, str):
        if os.name == "nt":
            command = command.replace("\\", "\\\\")  # There a backslash separates folders.
        try:
            command = shlex.split(command)
        except ValueError as error:
            raise EartestError(f"Cannot read the worker's command: {error}.") from None
    if not command:
        raise EartestError('The worker has no command. Write it as "command:python worker.py".')
    return [os.fspath(word) for word in command]


def without_keys(model: str) -> str:
    """A model's name, with the keys hidden in any `command:` that it holds."""
    before, prefix, command = model.partition("command:")
    if not command or (shown := Redactor(words := words_of(command)).command) == words:
        return model
    return before + prefix + shlex.join(shown)
