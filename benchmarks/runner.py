"""The runner against a loopback server: CPU and memory beside inspect_ai, and throughput."""

import compileall
import json
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from common import BIN, Cost, measure

# inspect_ai reads ready-made WAV files, so that it is not charged for mixing audio; eartest is.
PEER_TASK = """
from pathlib import Path
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ContentAudio, ContentText
from inspect_ai.scorer import match

@task
def peer():
    samples = []
    for path in Path().glob("*.wav"):
        content = [ContentText(text="Answer."), ContentAudio(audio=str(path), format="wav")]
        samples.append(Sample([ChatMessageUser(content=content)], target="yes"))
    return Task(samples, scorer=match())
"""
WRITE_WAVS = """
import eartest
from eartest.datasets.subsets import select
dataset = eartest.open_dataset()
for item in select(dataset.items, limit=1000):
    open(item.id + ".wav", "wb").write(eartest.encode_wav(dataset.audio(item)))
"""


class Server(ThreadingHTTPServer):
    request_queue_size = 256
    delay = 0.0
    times: list[float]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.server.times.append(time.perf_counter())
        tail = self.rfile.read(int(self.headers["Content-Length"]))[-40:]
        time.sleep(self.server.delay)
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": "Yes"},
            "finish_reason": "stop",
        }
        usage = {"prompt_tokens": 300, "completion_tokens": 1, "total_tokens": 301}
        choices = [choice] * (10 if b'"n": 10' in tail else 1)
        body = json.dumps(
            {
                "id": "c",
                "object": "chat.completion",
                "created": 0,
                "model": "m",
                "choices": choices,
                "usage": usage,
            }
        )
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments: object) -> None:
        pass


def main(folder: Path, server: Server) -> None:
    sys.stdout.reconfigure(line_buffering=True)
    url = f"http://127.0.0.1:{server.server_port}/v1"

    def ours(dataset: str, *options: object) -> Cost:
        server.times = []
        command = [BIN / "eartest", "run", "openai:m", "--base-url", url, "--dataset", dataset]
        # Each set has a cache of its own, so that its first run finds nothing there.
        cache = str(folder / f"cache-{dataset}")
        return measure(*command, "--fresh", *options, cwd=folder, EARTEST_CACHE=cache)

    # pip has compiled inspect_ai, and would have compiled an installed eartest.
    compileall.compile_dir(Path(__file__).parent.parent / "src", quiet=1)
    measure(sys.executable, "-c", WRITE_WAVS, cwd=folder, EARTEST_CACHE=str(folder / "cache"))
    measure(BIN / "eartest", "generate", "generated", "--seed", 7, cwd=folder)
    costs = {}
    for dataset in ("edition-2", "generated"):
        for turn in ("first", "second"):
            costs[f"{dataset}, {turn} run"] = ours(dataset, "--limit", 1000, "--concurrency", 32)
            assert len(server.times) == 1000

    (folder / "peer.py").write_text(PEER_TASK)
    model = ["--model", "openai-api/local/m", "--model-base-url", url, "--max-connections", 32]
    tuning = ["--no-log-images", "--no-log-realtime", "--display", "none"]
    peer = measure(
        BIN / "inspect", "eval", "peer.py", *model, *tuning, cwd=folder, LOCAL_API_KEY="none"
    )
    assert len(server.times) == 2000
    for name, cost in {"inspect_ai": peer, **costs}.items():
        print(
            f"{name}: {cost.cpu_seconds:.1f} ms of CPU an item "
            f"(1/{peer.cpu_seconds / cost.cpu_seconds:.1f} of inspect_ai's), "
            f"{cost.megabytes:.0f} MB, {cost.seconds:.1f} s"
        )
    if sys.argv[1:] == ["--cpu-only"]:
        return

    server.delay = 0.2
    whole, ideal = ours("edition-2", "--limit", 2000, "--concurrency", 16), 2000 * 0.2 / 16
    asking = server.times[-1] + 0.2 - server.times[0]
    print(
        f"At 200 ms and concurrency 16: {ideal / asking:.1%} of ideal; "
        f"{ideal / whole.seconds:.1%} with start-up"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, Server(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        main(Path(name), running)
