"""Options that several commands share."""

import inspect
import json
import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Argument, Option

from eartest.errors import EartestError

DATASET_HELP = "A dataset folder, the official layout, Parquet, or a hub id."
ModelName = Annotated[
    str,
    Argument(
        metavar="MODEL",
        help="A preset (see `eartest models`), openai:NAME, hf:REPO, cascade:ASR+LLM or command:...",
    ),
]
DatasetOption = Annotated[
    str | None, Option("--dataset", help=f"{DATASET_HELP} Default: generated with seed 0.")
]
Tasks = Annotated[
    list[str] | None, Option("--task", metavar="CODE", help="Only this task. May be repeated.")
]
Limit = Annotated[
    int | None, Option(min=1, help="So many items, even over tasks and answers, in whole pairs.")
]
Subset = Annotated[str | None, Option(help="`human`: 216 items, 24 a task, never two twins.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


def say(message: str) -> None:
    print(message, file=sys.stderr)


def print_json(record: object) -> None:
    print(json.dumps(record, indent=2))


def with_groups(
    **builders: Callable[..., object],
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command each builder's options, and pass it what that builder makes of them."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        groups = {name: inspect.signature(builder).parameters for name, builder in builders.items()}
        own = [p for p in inspect.signature(command).parameters.values() if p.name not in builders]
        parameters = [
            p.replace(kind=p.KEYWORD_ONLY)
            for p in (*own, *(p for g in groups.values() for p in g.values()))
        ]

        @wraps(command)
        def combined(**values: Any) -> None:
            built = {
                name: builders[name](**{key: values.pop(key) for key in group})
                for name, group in groups.items()
            }
            command(**values, **built)

        combined.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        combined.__annotations__ = {
            parameter.name: parameter.annotation for parameter in parameters
        }
        return combined

    return decorate


def model_options(
    base_url: Annotated[
        str | None, Option(help="The server, such as http://localhost:8000/v1.")
    ] = None,
    asr_base_url: Annotated[
        str | None, Option(help="The server of a cascade's first half, if another.")
    ] = None,
    api_key_env: Annotated[
        str | None, Option(help="The environment variable that holds the key.")
    ] = None,
    dialect: Annotated[
        str | None, Option(help="compatible, openai, mistral or alibaba. Default: by host.")
    ] = None,
    extra: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="A further request field; JSON or text.")
    ] = None,
    concurrency: Annotated[
        int | None, Option(min=1, max=1024, help="Requests at once. Default for servers: 8.")
    ] = None,
    timeout: Annotated[float, Option(min=0.01, help="Seconds that a request may take.")] = 120,
    wait_for_server: Annotated[
        bool, Option("--wait-for-server", help="Wait while the server loads.")
    ] = False,
    wait_seconds: Annotated[float, Option(min=0, help="How long --wait-for-server waits.")] = 1800,
    device: Annotated[
        str | None, Option(help="cpu, cuda, cuda:1, mps, or auto to spread over GPUs.")
    ] = None,
    dtype: Annotated[str, Option(help="auto, float32, bfloat16 or float16.")] = "auto",
    batch_size: Annotated[
        int | None, Option(min=1, help="Items that a local model takes at once.")
    ] = None,
    trust_remote_code: Annotated[
        bool, Option("--trust-remote-code", help="Let the model run its own code.")
    ] = False,
    worker_python: Annotated[
        str | None, Option(help="The Python of a bundled worker's environment.")
    ] = None,
    keeps_seconds: Annotated[
        float | None, Option(min=0, help="Flag replies to audio longer than this.")
    ] = None,
    max_clips: Annotated[
        int | None, Option(min=1, help="1 joins a one-shot example and its item into one clip.")
    ] = None,
) -> Any:
    given = dict(locals())
    from eartest.models.options import ModelOptions

    given.update(
        extra=_fields(extra or []), wait_for_server=given.pop("wait_seconds") * wait_for_server
    )
    return ModelOptions(**given)


def _fields(pairs: list[str]) -> dict[str, Any]:
    fields = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not key or not equals:
            raise EartestError("--extra takes KEY=VALUE, as in --extra top_k=20.")
        try:
            fields[key] = json.loads(value)
        except ValueError as error:
            if value.startswith(("{", "[")):
                raise EartestError(
                    f"The value of --extra {key} is not valid JSON ({error})."
                ) from error
            fields[key] = value
    return fields


def decoding_options(
    max_tokens: Annotated[int, Option(min=1, help="New tokens at most.")] = 512,
    temperature: Annotated[float | None, Option(min=0, help="Default: the model's own.")] = None,
    top_p: Annotated[float | None, Option(min=0, max=1)] = None,
    seed: Annotated[int | None, Option(help="The sampling seed of the first repeat.")] = None,
) -> Any:
    from eartest.models.interface import Decoding

    return Decoding(max_tokens, temperature, top_p, seed)


def price_options(
    price_input: Annotated[
        float | None, Option(min=0, help="The price of a million input tokens.")
    ] = None,
    price_output: Annotated[
        float | None, Option(min=0, help="The price of a million output tokens.")
    ] = None,
    price_audio: Annotated[
        float | None, Option(min=0, help="The price of a million audio tokens, if it differs.")
    ] = None,
) -> Any:
    from eartest.runs.settings import Prices

    given = any(price is not None for price in (price_input, price_output, price_audio))
    return Prices(price_input or 0, price_output or 0, price_audio) if given else None
