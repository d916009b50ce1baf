"""Run an exported task with the real lmms-eval, and compare its scores with ours.

    python benchmarks/harness.py LMMS_PYTHON

LMMS_PYTHON is the interpreter of an environment that is set up as docs/exporting.md describes. Both
programs ask a server on loopback whose reply depends on the prompt and on every byte of the audio,
and which fails unless the prompt comes first. It exits 1 if any score differs.
"""

import hashlib
import json
import math
import os
import subprocess
import sys
import tempfile
import warnings
from base64 import b64decode
from pathlib import Path

import eartest

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from fake_server import FakeServer, completion

ITEMS = 200  # Not a multiple of nine pairs, so that the tasks differ in size.
REPLIES = (
    *("Yes", "no.", "**No**", "Yes, it is.", "Yes or no, I cannot tell.", ""),
    "I hear two recordings.\n\nSo the answer is yes.",
    "<think>Yes, perhaps.</think>No",
    '{"answer": "yes"}',
    None,  # The request is refused.
)


def respond(body):
    text, audio = body["messages"][0]["content"]
    if "input_audio" in audio:
        encoded = audio["input_audio"]["data"]
    else:
        encoded = audio["audio_url"]["url"].removeprefix("data:audio/wav;base64,")
    digest = hashlib.sha256(text["text"].encode() + b64decode(encoded)).digest()
    reply = REPLIES[digest[0] % len(REPLIES)]
    return (400, {"error": {"message": "Refused."}}) if reply is None else completion(reply)


def our_scores(server: FakeServer, run: Path) -> dict[str, float]:
    model = eartest.load_model("openai:fake", eartest.ModelOptions(base_url=server.url))
    score = eartest.evaluate(model, limit=ITEMS, out=run).score
    names = ("accuracy", "strict_accuracy", "relevance", "coverage")
    of_tasks = {f"accuracy_{code}": metrics.accuracy for code, metrics in score.tasks.items()}
    return {name: getattr(score.overall, name) for name in names} | of_tasks


def their_scores(python: str, server: FakeServer, task: Path, flags: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as elsewhere:
        settings = f"model_version=fake,base_url={server.url},api_key=none,max_retries=1"
        command = [python, "-m", "lmms_eval", "--model", "openai", "--model_args", settings]
        command += ["--include_path", str(task), "--tasks", "eartest", "--output_path", "out"]
        offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": elsewhere, "WANDB_MODE": "disabled"}
        offline["HF_HUB_DISABLE_TELEMETRY"] = "1"
        done = subprocess.run(
            [*command, "--log_samples", *flags],
            cwd=elsewhere,
            env=os.environ | offline,
            capture_output=True,
            text=True,
        )
        file = next(Path(elsewhere, "out").rglob("*results.json"), None)
        if file is None:
            sys.exit((done.stdout + done.stderr)[-4000:])
        results = json.loads(file.read_text())["results"]["eartest"]
    return {name.removesuffix(",none"): value for name, value in results.items()}


def main(python: str) -> None:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name, FakeServer() as server:
        root = Path(name)
        server.respond = respond
        eartest.export(None, root / "task", format="lmms-eval", limit=ITEMS)
        moved = (root / "task").rename(root / "moved task")
        ours = our_scores(server, root / "run")
        chat = their_scores(python, server, moved, [])
        simple = their_scores(python, server, moved, ["--force_simple"])
    print(f"{'':18}{'eartest':>9}{'chat':>9}{'simple':>9}")
    for metric, value in ours.items():
        print(f"{metric:18}{value:9.4f}{chat[metric]:9.4f}{simple[metric]:9.4f}")
    print(f"Their clustered standard error of accuracy: {chat['accuracy_stderr_clustered']:.4f}")
    if not all(math.isclose(ours[key], theirs[key]) for key in ours for theirs in (chat, simple)):
        sys.exit("The scores differ.")


if __name__ == "__main__":
    main(str(Path(sys.argv[1]).absolute()))
