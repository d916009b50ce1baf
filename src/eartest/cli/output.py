"""Results go to stdout, and everything else to stderr."""

import json

from eartest.printable import print_result, say

__all__ = ["print_json", "print_result", "say"]


def print_json(record: object) -> None:
    print_result(json.dumps(record, indent=2))
