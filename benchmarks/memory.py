"""Peak memory of a run at 9,000 and at 90,000 replies.

Each resumes with 1,000 items to go, then scores the whole.
"""

import sys
import tempfile
import threading
from pathlib import Path

from common import BIN, measure
from runner import Handler, Server

STORE_MOST = """
import json, sys
with open("run/replies.jsonl", "a") as log:
    for line in open(sys.argv[1] + "/items.jsonl").readlines()[1000:]:
        for repeat in range(int(sys.argv[2])):
            reply = {"id": json.loads(line)["id"], "repeat": repeat, "text": "Yes", "seconds": 0.1}
            print(json.dumps(reply), file=log)
"""


def peak(folder: Path, url: str, dataset: str, repeats: int) -> float:
    run = [
        BIN / "eartest",
        "run",
        "openai:m",
        "--base-url",
        url,
        "--dataset",
        dataset,
        "--out",
        "run",
    ]
    measure(*run, "--limit", 2, "--fresh", cwd=folder)
    measure(sys.executable, "-c", STORE_MOST, dataset, repeats, cwd=folder)
    return measure(*run, "--repeats", repeats, cwd=folder).megabytes


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, Server(("127.0.0.1", 0), Handler) as server:
        server.times = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        root, address = Path(name), f"http://127.0.0.1:{server.server_port}/v1"
        measure(
            sys.executable,
            Path(__file__).resolve().with_name("generation.py"),
            "large-bank",
            cwd=root,
        )
        measure(BIN / "eartest", "generate", "usual", cwd=root)
        measure(
            BIN / "eartest",
            "generate",
            "large",
            "--bank",
            "large-bank",
            "--per-task",
            10_000,
            cwd=root,
        )
        base = peak(root, address, "usual", 1)
        for label, size in {"9,000 x 10": ("usual", 10), "90,000 x 1": ("large", 1)}.items():
            print(
                f"{label}: {peak(root, address, *size) / base:.2f} times the "
                f"{base:.0f} MB of 9,000 x 1",
                flush=True,
            )
