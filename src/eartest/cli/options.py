"""Options that several commands share.

A flag that is named like a field of `RunSpec`, or of a record within it, fills that field.
"""

import json
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click import option

from eartest.cli.parsing import PATH, NumberRange, option_group, section
from eartest.errors import EartestError, unknown

if TYPE_CHECKING:
    from eartest.models.options import ModelOptions
    from eartest.runs.cost import Prices
    from eartest.runs.spec import RunSpec

Flags = dict[str, Any]
Record = TypeVar("Record")

DATASET_HELP = (
    "edition-1, edition-2, a generated set, a folder with metadata.json, Parquet, or a hub id. "
    "Where it holds several splits, add :train or :validation to choose one."
)
_WAIT_SECONDS = 1800
_COUNT = click.IntRange(min=1)
_AMOUNT = NumberRange(min=0)

dataset_argument = click.argument("dataset", help=DATASET_HELP)
out_argument = click.argument("out", type=PATH, help="A new folder.")
run_argument = click.argument("run", type=PATH)
labels_flag = option("--dataset", help="For a predictions file, the dataset with its labels.")
json_flag = option("--json", "as_json", is_flag=True, help="Print JSON.")
details_flag = option(
    "--details",
    is_flag=True,
    help="Show every metric with a key, and each template, the crossed fours and d′.",
)
task_flag = option(
    "--task", "tasks", metavar="CODE", multiple=True, help="Only this task. May be repeated."
)
templates_flag = option(
    "--templates",
    type=PATH,
    metavar="FILE.py",
    multiple=True,
    help="A Python file with templates of your own, which is run. May be repeated.",
)
tagger_flag = option(
    "--tagger",
    metavar="MODEL",
    help="An AudioSet model that names sounds: a repository, a folder, or python:MODULE:FUNCTION.",
)
reference_bank_flag = option(
    "--bank",
    type=PATH,
    help="The bank that it learns from, or that has the --asker. Default: the dataset's own.",
)
selection_flags = option_group(
    option(
        "--limit",
        type=_COUNT,
        help="Take this many items, spread evenly over the tasks, in whole pairs and fours.",
    ),
    task_flag,
    option("--subset", help="`human` takes the 216 items of the listening test."),
)
price_flags = option_group(
    option("--price-input", type=_AMOUNT, help="The price of a million input tokens."),
    option("--price-output", type=_AMOUNT, help="The price of a million output tokens."),
    option(
        "--price-audio", type=_AMOUNT, help="The price of a million audio tokens, if it differs."
    ),
)

model_flags = option_group(
    section(
        "Servers",
        option("--base-url", help="The server, such as http://localhost:8000/v1."),
        option("--asr-base-url", help="The server of the speech recogniser, if it is another."),
        option("--api-key-env", help="The environment variable that holds the key."),
        option(
            "--dialect", help="compatible, openai, gemini, mistral or alibaba. Default: by host."
        ),
        option(
            "--extra",
            metavar="KEY=VALUE",
            multiple=True,
            help="A further request field; JSON or text.",
        ),
        option(
            "--concurrency",
            type=click.IntRange(min=1, max=1024),
            help="Requests at once. Default for servers: 8.",
        ),
        option(
            "--timeout",
            type=NumberRange(min=0.01),
            default=120,
            help="Seconds that a request may take.",
        ),
        option("--wait-for-server", is_flag=True, help="Wait while the server loads."),
        option(
            "--wait-seconds",
            type=_AMOUNT,
            default=_WAIT_SECONDS,
            help="How long --wait-for-server waits.",
        ),
    ),
    section(
        "Local weights",
        option("--device", help="cpu, cuda, cuda:1, mps, or auto to spread over GPUs."),
        option("--dtype", default="auto", help="auto, float32, bfloat16 or float16."),
        option("--batch-size", type=_COUNT, help="Items that a local model takes at once."),
        option("--trust-remote-code", is_flag=True, help="Let the model run its own code."),
        option("--worker-python", help="The Python to run a preset that needs older libraries."),
    ),
    section(
        "Limits of the model",
        option("--keeps-seconds", type=_AMOUNT, help="Flag replies to audio longer than this."),
        option(
            "--max-clips",
            type=_COUNT,
            help="1 joins a one-shot example and its item into one audio.",
        ),
    ),
    section(
        "Replies",
        option(
            "--transcribe-replies",
            metavar="ASR",
            help="Score the model's speech, as heard by a Whisper repository or openai:NAME.",
        ),
    ),
)

reference_flags = section(
    "The reference system",
    tagger_flag,
    option(
        "--without",
        metavar="EAR",
        multiple=True,
        help="Remove an ear: words, voices, sounds or signal. May be repeated.",
    ),
    reference_bank_flag,
)

spec_flags = option_group(
    click.argument("model", help="The model to test, in one of the forms below."),
    section(
        "Which questions",
        option("--dataset", help=f"{DATASET_HELP} Default: the newest edition."),
        selection_flags,
    ),
    section(
        "Where the run is kept",
        option(
            "--out",
            type=PATH,
            help="The run folder, whose replies are reused. Default: under runs/, by model and "
            "dataset, where only an unfinished run is continued.",
        ),
        option(
            "--name",
            help="A name for this checkpoint. Its replies are reused, even at another address.",
        ),
        option("--fresh", is_flag=True, help="Start anew, and move the old run aside."),
    ),
    section(
        "What the model is told",
        option("--mode", default="yesno", help="yesno, or descriptive for a free reply."),
        option("--prompt", help="Your own prompt. {question} stands for the written question."),
        option("--system", "--system-prompt", "system", help="A system prompt."),
        option("--shot", help="One solved example: same-template or other-template."),
    ),
    section(
        "Replies",
        option("--repeats", type=_COUNT, help="Replies for each item. Default: 1."),
        option("--max-tokens", type=_COUNT, default=512, help="New tokens at most."),
        option("--temperature", type=_AMOUNT, help="Default: the model's own."),
        option("--top-p", type=NumberRange(min=0, max=1), help="Default: the model's own."),
        option("--seed", type=int, help="Makes sampling repeatable."),
        option("--logprobs", is_flag=True, help="Store P(yes) with each reply, for an AUC."),
    ),
    section(
        "Cost",
        option("--dry-run", is_flag=True, help="Say what it would take, and send nothing."),
        option("--max-cost", type=_AMOUNT, help="Stop, resumably, once this much is spent."),
        price_flags,
    ),
    model_flags,
    reference_flags,
    section(
        "Servers",
        option(
            "--retries",
            type=click.IntRange(min=0, max=20),
            default=4,
            help="Further tries for a request that fails.",
        ),
    ),
    section(
        "Several GPUs or machines",
        option("--ray", metavar="ADDRESS", help="Run on this Ray cluster; also `auto` or `local`."),
        option("--replicas", type=_COUNT, help="Copies of the model on Ray. Default: one a GPU."),
        option("--gpus-per-replica", type=_AMOUNT, help="GPUs for each copy. Default: 1."),
    ),
    json_flag,
)
"""What `run`, `diagnose` and `stress` all take."""

_HARDER = "Controls, and harder audio"
_snr_flag = option(
    "--snr", type=float, help="Decibels of signal over noise for the noisy control. Default: 10."
)
diagnosis_flags = section(_HARDER, _snr_flag)
stress_flags = section(
    _HARDER,
    option(
        "--vary",
        metavar="NAME=VALUE,VALUE,...",
        required=True,
        help="The dial and its settings. A name alone tries the usual ones.",
    ),
)
single_run_flags = option_group(
    section(
        "Which questions",
        option("--protocol", help="`paper`: the official data, the paper's prompt, five runs."),
    ),
    section(
        _HARDER,
        option(
            "--control",
            help="question-only silences all but the question. transcript sends all the words as "
            "text, and text-question only the question. described sends a written account of the "
            "audio. noisy adds noise.",
        ),
        _snr_flag,
        option("--asker", metavar="NAME", help="Another voice asks: am_eric, or one of a --bank."),
        option("--reverb", type=float, metavar="SECONDS", help="Add an echo that lasts so long."),
        option(
            "--telephone",
            type=int,
            metavar="KBIT/S",
            help="Use a telephone line: 64, 40, 32, 24 or 16.",
        ),
    ),
    section(
        "Stopping early",
        option(
            "--until-width",
            type=float,
            metavar="W",
            help="Stop once the overall interval is this narrow (0.05 is five points, end to end).",
        ),
        option(
            "--against",
            type=PATH,
            metavar="RUN",
            help="Stop once it is clearly better or worse than RUN.",
        ),
        option(
            "--max-drop",
            type=float,
            help="With --against, stop once a drop in accuracy of more than this (0.02 is two "
            "points) is ruled out or certain. Exit 3: regression, 4: inconclusive.",
        ),
    ),
)


def take_spec(flags: Flags) -> "RunSpec":
    """Every flag that is left in `flags` must be a field of the spec or of one of its records."""
    from eartest.asking.cluster import Cluster
    from eartest.models.interface import Decoding
    from eartest.runs.condition import Condition
    from eartest.runs.spec import RunSpec

    if (protocol := flags.pop("protocol", None)) not in (None, "paper"):
        raise unknown("protocol", protocol, ["paper"])
    cluster: Cluster | None = _take(Cluster, flags, address=(ray := flags.pop("ray")))
    if not ray:
        if cluster != Cluster(ray):
            raise EartestError("--replicas and --gpus-per-replica apply only with --ray.")
        cluster = None
    condition = _take(Condition, flags, decoding=_take(Decoding, flags))
    options, prices = take_model_options(flags), take_prices(flags)
    return RunSpec(
        condition=condition,
        options=options,
        cluster=cluster,
        prices=prices,
        paper=protocol == "paper",
        show_progress=True,
        **flags,
    )


def take_prices(flags: Flags) -> "Prices | None":
    from eartest.runs.cost import Prices

    prices = {each.name: flags.pop(f"price_{each.name}") for each in fields(Prices)}
    given = {name: price for name, price in prices.items() if price is not None}
    return Prices(**given) if given else None


def take_model_options(flags: Flags) -> "ModelOptions":
    from eartest.models.options import ModelOptions

    waits, seconds = flags.pop("wait_for_server"), flags.pop("wait_seconds")
    if seconds != _WAIT_SECONDS and not waits:
        raise EartestError("--wait-seconds applies only with --wait-for-server.")
    extra = _extra_fields(flags.pop("extra"))
    return _take(ModelOptions, flags, extra=extra, wait_for_server=seconds if waits else 0)


def _take(kind: type[Record], flags: Flags, **given: Any) -> Record:
    """Build a dataclass from the flags that are named like its fields, and remove those."""
    names = [each.name for each in fields(kind) if each.name in flags]  # type: ignore[arg-type]
    return kind(**{name: flags.pop(name) for name in names}, **given)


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
