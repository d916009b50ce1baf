"""The reader's time on awkward replies, as a ratio: ten times the text against the text."""

import time

from eartest import read_answer

LENGTH = 19_000
REPEATED = ["so no, ", "Yes. ", "the answer to the question ", '"a ', "'a ", "“", "- no\n", "a:\n"]
REPEATED += ["<think>", "User:", '{"a":', "no ", "? no", " ", "\n", "*", "but ", "\\boxed{", "."]


def seconds(reply: str) -> float:
    start = time.process_time()
    read_answer(reply)
    return time.process_time() - start


for piece in REPEATED:
    short, long = (seconds("x " + piece * (size // len(piece))) for size in (LENGTH, 10 * LENGTH))
    print(f"{piece!r:32} {short * 1000:6.1f} ms, and {long / short:4.1f} times that")
