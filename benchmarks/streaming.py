"""The stream's speed on one core, its memory, and whether any audio comes twice.

    streaming.py [ITEMS]

Its peer mixes the same items from a set that was generated beforehand.
"""

import hashlib
import os
import sys
import tempfile
import time
from collections import Counter
from itertools import islice

import psutil

import eartest


def digests(samples):
    return [hashlib.sha1(sample.audio).digest()[:8] for sample in samples]


def main(total: int) -> None:
    started, hashing, frames = time.process_time(), 0.0, 0
    heard, memory, tasks = [], [], Counter()
    for number, sample in enumerate(islice(eartest.stream(shard=(0, 2)), total), 1):
        paused = time.process_time()
        frames += len(sample.audio)
        heard += digests([sample])
        tasks[sample.item.task] += 1
        if number % (total // 10) == 0:
            memory.append(f"{psutil.Process().memory_info().rss / 1e6:.0f}")
        hashing += time.process_time() - paused
    speed = frames / eartest.SAMPLE_RATE / (time.process_time() - started - hashing)
    print(f"{total:,} items at {speed:,.0f} times real time, from an empty cache. {dict(tasks)}")
    print(f"Megabytes after each tenth: {', '.join(memory)}")
    other = digests(islice(eartest.stream(shard=(1, 2)), total // 5))
    print(f"Repeated: {total - len(set(heard))}.")
    print(f"Also among {len(other):,} of another shard: {len(set(heard) & set(other))}.")

    ready = eartest.generate(split="train")
    started = time.process_time()
    seconds = sum(len(ready.audio(item)) for item in ready) / eartest.SAMPLE_RATE
    ratio = speed * (time.process_time() - started) / seconds
    print(f"That is {ratio:.2f} times as fast as mixing a ready set.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["EARTEST_CACHE"] = cache
        main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
