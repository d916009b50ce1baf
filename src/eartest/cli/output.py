"""Results go to stdout, and everything else to stderr."""

import json
import sys


def say(message: str) -> None:
    print(message, file=sys.stderr)


def print_json(record: object) -> None:
    print(json.dumps(record, indent=2))
