"""Measuring a whole command."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

BIN = Path(sys.executable).parent


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(*command: object, cwd: Path, status: int = 0, **environment: str) -> Cost:
    """Wall time, CPU time and peak memory, with start-up. A child inherits its parent's peak."""
    started = time.perf_counter()
    with (cwd / "output.log").open("w") as log:
        process = subprocess.Popen(
            list(map(str, command)), cwd=cwd, stdout=log, stderr=log, env=os.environ | environment
        )
        _, ending, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(ending) != status:
        raise RuntimeError((cwd / "output.log").read_text()[-2000:])
    return Cost(
        time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    )
