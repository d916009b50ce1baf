"""Options that several commands share.

A group has three parts: the decorator that adds its flags to a command, a TypedDict of the values
that click then passes, and a function that builds the library's record from those values.
"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

import click

from eartest.cli.parsing import PATH, NumberRange, option_group
from eartest.errors import EartestError

if TYPE_CHECKING:
    from eartest.models.interface import Decoding
    from eartest.models.options import ModelOptions
    from eartest.runs.condition import Prices
    from eartest.workflows.evaluate import Cluster

DATASET_HELP = (
    "edition-1, edition-2, a generated set, a folder with metadata.json, Parquet, or a hub id. "
    "Where it holds several splits, add :train or :validation to choose one."
)

dataset_argument = click.argument("dataset", help=DATASET_HELP)
out_argument = click.argument("out", type=PATH, help="A new folder.")
run_argument = click.argument("run", type=PATH)
labels_flag = click.option("--dataset", help="For a predictions file, the dataset with its labels.")
json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
task_flag = click.option(
    "--task", "tasks", metavar="CODE", multiple=True, help="Only this task. May be repeated."
)


# Which items.

selection_flags = option_group(
    click.option(
        "--limit",
        type=click.IntRange(min=1),
        help="Take this many items, spread evenly over the tasks. An odd number rounds up.",
    ),
    task_flag,
    click.option("--subset", help="`human` takes the 216 items of the listening test."),
)


class SelectionFlags(TypedDict):
    limit: int | None
    tasks: tuple[str, ...]
    subset: str | None


# Where a run is kept, and how often it asks.

run_flags = option_group(
    click.option(
        "--out", type=PATH, help="The run folder. Default: under runs/, by model and dataset."
    ),
    click.option(
        "--repeats", type=click.IntRange(min=1), help="Replies for each item. Default: 1."
    ),
    click.option("--name", help="A name for this checkpoint; part of the run's identity."),
    click.option("--fresh", is_flag=True, help="Start anew, and move the old run aside."),
    click.option(
        "--retries",
        type=click.IntRange(min=0, max=20),
        default=4,
        help="Further tries for a request that fails.",
    ),
)


class RunFlags(TypedDict):
    out: Path | None
    repeats: int | None
    name: str | None
    fresh: bool
    retries: int


# Ray.

cluster_flags = option_group(
    click.option(
        "--ray", metavar="ADDRESS", help="Run on this Ray cluster; also `auto` or `local`."
    ),
    click.option(
        "--replicas",
        type=click.IntRange(min=1),
        help="Copies of the model on Ray. Default: one a GPU.",
    ),
    click.option(
        "--gpus-per-replica", type=NumberRange(min=0), help="GPUs for each copy. Default: 1."
    ),
)


class ClusterFlags(TypedDict):
    ray: str | None
    replicas: int | None
    gpus_per_replica: float | None


def build_cluster(flags: ClusterFlags) -> "Cluster | None":
    from eartest.workflows.evaluate import Cluster

    if not flags["ray"]:
        if flags["replicas"] is not None or flags["gpus_per_replica"] is not None:
            raise EartestError("--replicas and --gpus-per-replica apply only with --ray.")
        return None
    return Cluster(
        address=flags["ray"],
        replicas=flags["replicas"],
        gpus_per_replica=flags["gpus_per_replica"],
    )


# Decoding.

decoding_flags = option_group(
    click.option(
        "--max-tokens", type=click.IntRange(min=1), default=512, help="New tokens at most."
    ),
    click.option("--temperature", type=NumberRange(min=0), help="Default: the model's own."),
    click.option("--top-p", type=NumberRange(min=0, max=1), help="Default: the model's own."),
    click.option("--seed", type=int, help="Makes sampling repeatable."),
    click.option("--logprobs", is_flag=True, help="Store P(yes) with each reply, for an AUC."),
)


class DecodingFlags(TypedDict):
    max_tokens: int
    temperature: float | None
    top_p: float | None
    seed: int | None
    logprobs: bool


def build_decoding(flags: DecodingFlags) -> "Decoding":
    from eartest.models.interface import Decoding

    return Decoding(
        max_tokens=flags["max_tokens"],
        temperature=flags["temperature"],
        top_p=flags["top_p"],
        seed=flags["seed"],
        logprobs=flags["logprobs"],
    )


# Prices.

price_flags = option_group(
    click.option(
        "--price-input", type=NumberRange(min=0), help="The price of a million input tokens."
    ),
    click.option(
        "--price-output", type=NumberRange(min=0), help="The price of a million output tokens."
    ),
    click.option(
        "--price-audio",
        type=NumberRange(min=0),
        help="The price of a million audio tokens, if it differs.",
    ),
)


class PriceFlags(TypedDict):
    price_input: float | None
    price_output: float | None
    price_audio: float | None


def build_prices(flags: PriceFlags) -> "Prices | None":
    from eartest.runs.condition import Prices

    given = (flags["price_input"], flags["price_output"], flags["price_audio"])
    if all(price is None for price in given):
        return None
    return Prices(
        input=flags["price_input"] or 0,
        output=flags["price_output"] or 0,
        audio=flags["price_audio"],
    )


# Where and how the model runs.

_WAIT_SECONDS = 1800

model_flags = option_group(
    click.option("--base-url", help="The server, such as http://localhost:8000/v1."),
    click.option("--asr-base-url", help="The server of the speech recogniser, if it is another."),
    click.option("--api-key-env", help="The environment variable that holds the key."),
    click.option(
        "--dialect", help="compatible, openai, gemini, mistral or alibaba. Default: by host."
    ),
    click.option(
        "--extra", metavar="KEY=VALUE", multiple=True, help="A further request field; JSON or text."
    ),
    click.option(
        "--concurrency",
        type=click.IntRange(min=1, max=1024),
        help="Requests at once. Default for servers: 8.",
    ),
    click.option(
        "--timeout",
        type=NumberRange(min=0.01),
        default=120,
        help="Seconds that a request may take.",
    ),
    click.option("--wait-for-server", is_flag=True, help="Wait while the server loads."),
    click.option(
        "--wait-seconds",
        type=NumberRange(min=0),
        default=_WAIT_SECONDS,
        help="How long --wait-for-server waits.",
    ),
    click.option("--device", help="cpu, cuda, cuda:1, mps, or auto to spread over GPUs."),
    click.option("--dtype", default="auto", help="auto, float32, bfloat16 or float16."),
    click.option(
        "--batch-size", type=click.IntRange(min=1), help="Items that a local model takes at once."
    ),
    click.option("--trust-remote-code", is_flag=True, help="Let the model run its own code."),
    click.option("--worker-python", help="The Python to run a preset that needs older libraries."),
    click.option(
        "--keeps-seconds", type=NumberRange(min=0), help="Flag replies to audio longer than this."
    ),
    click.option(
        "--max-clips",
        type=click.IntRange(min=1),
        help="1 joins a one-shot example and its item into one audio.",
    ),
    click.option(
        "--transcribe-replies",
        metavar="ASR",
        help="Score the model's speech, as heard by a Whisper repository or openai:NAME.",
    ),
)


class ModelFlags(TypedDict):
    base_url: str | None
    asr_base_url: str | None
    api_key_env: str | None
    dialect: str | None
    extra: tuple[str, ...]
    concurrency: int | None
    timeout: float
    wait_for_server: bool
    wait_seconds: float
    device: str | None
    dtype: str
    batch_size: int | None
    trust_remote_code: bool
    worker_python: str | None
    keeps_seconds: float | None
    max_clips: int | None
    transcribe_replies: str | None


def build_model_options(flags: ModelFlags) -> "ModelOptions":
    from eartest.models.options import ModelOptions

    if flags["wait_seconds"] != _WAIT_SECONDS and not flags["wait_for_server"]:
        raise EartestError("--wait-seconds applies only with --wait-for-server.")
    return ModelOptions(
        base_url=flags["base_url"],
        asr_base_url=flags["asr_base_url"],
        api_key_env=flags["api_key_env"],
        dialect=flags["dialect"],
        extra=_extra_fields(flags["extra"]),
        concurrency=flags["concurrency"],
        timeout=flags["timeout"],
        wait_for_server=flags["wait_seconds"] if flags["wait_for_server"] else 0,
        device=flags["device"],
        dtype=flags["dtype"],
        batch_size=flags["batch_size"],
        trust_remote_code=flags["trust_remote_code"],
        worker_python=flags["worker_python"],
        keeps_seconds=flags["keeps_seconds"],
        max_clips=flags["max_clips"],
        transcribe_replies=flags["transcribe_replies"],
    )


def _extra_fields(texts: tuple[str, ...]) -> dict[str, object]:
    fields: dict[str, object] = {}
    for key, value in map(_extra_field, texts):
        if key in fields and fields[key] != value:
            raise EartestError(f"--extra gives {key} twice, with different values. Keep one.")
        fields[key] = value
    return fields


def _extra_field(text: str) -> tuple[str, object]:
    """Read KEY=VALUE. The value is JSON if it parses as JSON, and otherwise text."""
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise EartestError("--extra takes KEY=VALUE, as in --extra top_k=20.")
    try:
        return key, json.loads(value)
    except ValueError as error:
        if value.startswith(("{", "[")):
            raise EartestError(
                f"The value of --extra {key} is not valid JSON ({error})."
            ) from error
        return key, value
