"""Commands that call a model."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from eartest.cli.options import (
    AsJson,
    DatasetOption,
    Limit,
    ModelName,
    Subset,
    Tasks,
    decoding_options,
    model_options,
    price_options,
    print_json,
    say,
    with_groups,
)
from eartest.cli.results import show_score
from eartest.errors import EartestError, unknown

app = typer.Typer()

Mode = Annotated[str, Option(help="yesno, or descriptive for a free reply.")]
Snr = Annotated[
    float | None, Option(help="Decibels of signal over noise for the noisy control. Default: 10.")
]


def _selection(
    out: Annotated[
        Path | None, Option(help="The run folder. Default: under runs/, by model and dataset.")
    ] = None,
    limit: Limit = None,
    task: Tasks = None,
    subset: Subset = None,
    repeats: Annotated[int | None, Option(min=1, help="Replies for each item. Default: 1.")] = None,
    name: Annotated[
        str | None, Option(help="A name for this checkpoint; part of the run's identity.")
    ] = None,
    fresh: Annotated[
        bool, Option("--fresh", help="Start anew, and move the old run aside.")
    ] = False,
    retries: Annotated[
        int, Option(min=0, max=20, help="Further tries for a request that fails.")
    ] = 4,
    ray: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Run on this Ray cluster; also `auto` or `local`."),
    ] = None,
    replicas: Annotated[
        int | None, Option(min=1, help="Copies of the model on Ray. Default: one a GPU.")
    ] = None,
    gpus_per_replica: Annotated[float | None, Option(min=0)] = None,
) -> dict[str, Any]:
    from eartest.workflows.evaluate import Cluster

    if ray is None and (replicas or gpus_per_replica):
        raise EartestError("--replicas and --gpus-per-replica apply only with --ray.")
    chosen = {
        "out": out,
        "limit": limit,
        "tasks": task or (),
        "subset": subset,
        "repeats": repeats,
        "name": name,
    }
    cluster = Cluster(ray, replicas, gpus_per_replica) if ray else None
    return chosen | {"fresh": fresh, "retries": retries, "cluster": cluster, "show_progress": True}


@app.command()
@with_groups(
    selection=_selection, decoding=decoding_options, prices=price_options, options=model_options
)
def run(
    model: ModelName,
    selection: Any,
    decoding: Any,
    prices: Any,
    options: Any,
    dataset: DatasetOption = None,
    mode: Mode = "yesno",
    shot: Annotated[
        str | None, Option(help="One solved example: same-template or other-template.")
    ] = None,
    control: Annotated[
        str | None, Option(help="question-only, transcript, described, text-question or noisy.")
    ] = None,
    snr: Snr = None,
    protocol: Annotated[
        str | None, Option(help="`paper`: the official data, the paper's prompt, five runs.")
    ] = None,
    prompt: Annotated[str | None, Option(help="Your own prompt.")] = None,
    system: Annotated[
        str | None, Option("--system", "--system-prompt", help="A system prompt.")
    ] = None,
    max_cost: Annotated[
        float | None, Option(min=0, help="Stop, resumably, once the run has cost this much.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Say what the run would take, and send nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Ask a model the spoken questions and score it. The same command again resumes."""
    from eartest.runs.settings import Protocol
    from eartest.workflows import evaluate

    if protocol not in (None, "paper"):
        raise unknown("protocol", str(protocol), ["paper"])
    asked = Protocol(mode, prompt, system, shot, control, snr, decoding)
    settings = selection | {"protocol": asked, "paper": bool(protocol), "options": options}
    if dry_run:
        _show_estimate(evaluate.dry_run(model, dataset, **settings), as_json)
        return
    result = evaluate.evaluate(model, dataset, prices=prices, max_cost=max_cost, **settings)
    show_score(result.score, as_json)
    say(f"Run folder: {result.folder} (open report.html there)")
    if result.stopped:
        say(f"Incomplete: {result.stopped} The same command resumes.")
    raise typer.Exit(1 if result.stopped or not result.score.complete else 0)


def _show_estimate(estimate: Any, as_json: bool) -> None:
    if as_json:
        print_json(estimate._asdict())
        return
    print(
        f"{estimate.items:,} items; {estimate.reused:,} replies stored, {estimate.replies:,} to ask."
    )
    print(f"{estimate.fewest_requests:,} requests with {estimate.audio_hours:.2f} hours of audio.")
    if estimate.replies > estimate.fewest_requests:
        print(
            f"If the server ignores `n`: {estimate.replies:,} requests with {estimate.most_audio_hours:.2f} hours."
        )


@app.command()
@with_groups(selection=_selection, decoding=decoding_options, options=model_options)
def diagnose(
    model: ModelName,
    selection: Any,
    decoding: Any,
    options: Any,
    dataset: DatasetOption = None,
    mode: Mode = "yesno",
    snr: Snr = None,
    as_json: AsJson = False,
) -> None:
    """Say whether a model fails to follow speech, to hear or to reason. Six runs, of 540 items by default."""
    from eartest.report.findings import diagnosis_tables
    from eartest.report.terminal import show
    from eartest.runs.settings import Protocol
    from eartest.workflows.diagnose import diagnose

    result = diagnose(
        model,
        dataset,
        snr=snr,
        protocol=Protocol(mode, decoding=decoding),
        options=options,
        **selection,
    )
    if as_json:
        print_json(result.to_json())
    else:
        show(diagnosis_tables(result))
    raise typer.Exit(0 if result.complete else 1)


@app.command()
@with_groups(options=model_options)
def judge(
    run: Annotated[Path, Argument(metavar="RUN")],
    judges: Annotated[
        list[str],
        Option("--judge", metavar="MODEL", help="A text model or judge preset. May be repeated."),
    ],
    options: Any,
    max_tokens: Annotated[
        int, Option(min=1, help="New tokens for a verdict, thinking included.")
    ] = 1024,
    as_json: AsJson = False,
) -> None:
    """Have language models rule on a run's replies. The same command again resumes."""
    from eartest.report.html import write_light_report
    from eartest.scoring.judges import judge
    from eartest.scoring.score import score

    complete = True
    for model in judges:
        result = judge(run, model, options=options, max_tokens=max_tokens, show_progress=True)
        say(
            f"{model}: {result.asked:,} new verdicts, {result.reused:,} reused. {result.stopped or ''}".strip()
        )
        complete &= result.stopped is None
    scored = score(run)
    write_light_report(scored, run)
    show_score(scored, as_json, details=as_json)
    raise typer.Exit(0 if complete else 1)


@app.command()
def models() -> None:
    """List the presets: what each needs, how much audio it keeps, and how far it was verified."""
    from eartest.models.loading import installed_models
    from eartest.models.presets import JUDGE_PRESETS, PRESETS

    for name, preset in PRESETS.items():
        print(f"{name}\n  runs:     {preset.model}\n  needs:    {preset.needs}")
        print(f"  keeps:    {preset.keeps}\n  verified: {preset.verified}")
    print(
        "\nJudges (not run with real weights): "
        + ", ".join(f"{name} ({repo})" for name, repo in JUDGE_PRESETS.items())
    )
    print(
        "Any other model: openai:NAME, hf:REPO, cascade:ASR+LLM, command:PROGRAM or python:MODULE:OBJECT"
    )
    if installed := installed_models():
        print(f"From installed packages: {', '.join(installed)}")
