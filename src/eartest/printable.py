"""Text from models, servers and files, made safe for a terminal to show."""

import re
import sys

_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f"  # Control characters, apart from tab and line feed.
    r"\u202a-\u202e\u2066-\u2069"  # These reverse the order of the text that follows.
    r"\ud800-\udfff\ufffe\uffff]"  # No characters at all, such as bad bytes in a file's name.
)


def printable(text: str) -> str:
    r"""`text`, with whatever a terminal would obey spelt out, as in `\x1b[2J`.

    Lines, tabs and the letters of every script stay as they are.
    """
    return _UNPRINTABLE.sub(
        lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n")
    )


def say(message: str) -> None:
    """Print progress, a warning or an error on stderr."""
    print(printable(message), file=sys.stderr, flush=True)


def print_result(result: object, *, end: str = "\n") -> None:
    """Print on stdout. A pipe gets the same text, since it often ends at a terminal too."""
    print(printable(str(result)), end=end, flush=True)
