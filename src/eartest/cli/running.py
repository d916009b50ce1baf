"""Commands that call a model."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

from eartest.cli.options import (
    DATASET_HELP,
    ClusterFlags,
    DecodingFlags,
    ModelFlags,
    PriceFlags,
    RunFlags,
    SelectionFlags,
    build_cluster,
    build_decoding,
    build_model_options,
    build_prices,
    cluster_flags,
    decoding_flags,
    json_flag,
    model_flags,
    price_flags,
    run_argument,
    run_flags,
    selection_flags,
)
from eartest.cli.output import print_json, print_result, say
from eartest.cli.parsing import NumberRange
from eartest.cli.results import show_score
from eartest.errors import unknown

if TYPE_CHECKING:
    from eartest.runs.runner import Estimate

_model_argument = click.argument(
    "model",
    help="A preset (see `eartest models`), openai:NAME, hf:REPO, cascade:ASR+LLM or command:...",
)
_dataset_flag = click.option("--dataset", help=f"{DATASET_HELP} Default: the newest edition.")
_mode_flag = click.option("--mode", default="yesno", help="yesno, or descriptive for a free reply.")
_snr_flag = click.option(
    "--snr", type=float, help="Decibels of signal over noise for the noisy control. Default: 10."
)


class _AskingFlags(SelectionFlags, RunFlags, ClusterFlags, DecodingFlags, ModelFlags):
    """The groups that `run` and `diagnose` both take."""


class _PricedAskingFlags(_AskingFlags, PriceFlags):
    """The groups that `run` takes."""


@click.command()
@_model_argument
@_dataset_flag
@_mode_flag
@click.option("--shot", help="One solved example: same-template or other-template.")
@click.option("--control", help="question-only, transcript, described, text-question or noisy.")
@_snr_flag
@click.option("--protocol", help="`paper`: the official data, the paper's prompt, five runs.")
@click.option("--prompt", help="Your own prompt. {question} stands for the written question.")
@click.option("--system", "--system-prompt", "system", help="A system prompt.")
@click.option(
    "--max-cost", type=NumberRange(min=0), help="Stop, resumably, once the run has cost this much."
)
@click.option("--dry-run", is_flag=True, help="Say what the run would take, and send nothing.")
@json_flag
@selection_flags
@run_flags
@cluster_flags
@decoding_flags
@price_flags
@model_flags
def run(
    model: str,
    dataset: str | None,
    mode: str,
    shot: str | None,
    control: str | None,
    snr: float | None,
    protocol: str | None,
    prompt: str | None,
    system: str | None,
    max_cost: float | None,
    dry_run: bool,
    as_json: bool,
    **flags: Unpack[_PricedAskingFlags],
) -> None:
    """Ask a model the spoken questions and score it. The same command again resumes."""
    from eartest.runs.settings import Condition
    from eartest.workflows import evaluate

    cluster = build_cluster(flags)
    options = build_model_options(flags)
    if protocol is not None and protocol != "paper":
        raise unknown("protocol", protocol, ["paper"])
    asked = Condition(
        mode=mode,
        prompt=prompt,
        system=system,
        shot=shot,
        control=control,
        snr=snr,
        decoding=build_decoding(flags),
    )
    if dry_run:
        estimate = evaluate.dry_run(
            model,
            dataset,
            out=flags["out"],
            name=flags["name"],
            fresh=flags["fresh"],
            limit=flags["limit"],
            tasks=flags["tasks"],
            subset=flags["subset"],
            repeats=flags["repeats"],
            condition=asked,
            paper=protocol == "paper",
            options=options,
            cluster=cluster,
            prices=build_prices(flags),
            max_cost=max_cost,
            retries=flags["retries"],
            show_progress=True,
        )
        _show_estimate(estimate, as_json=as_json)
        return
    result = evaluate.evaluate(
        model,
        dataset,
        out=flags["out"],
        name=flags["name"],
        fresh=flags["fresh"],
        limit=flags["limit"],
        tasks=flags["tasks"],
        subset=flags["subset"],
        repeats=flags["repeats"],
        condition=asked,
        paper=protocol == "paper",
        options=options,
        cluster=cluster,
        prices=build_prices(flags),
        max_cost=max_cost,
        retries=flags["retries"],
        show_progress=True,
    )
    show_score(result.score, as_json=as_json)
    say(f"Run folder: {result.folder} (open report.html there)")
    if result.stopped:
        say(f"Incomplete: {result.stopped} The same command resumes.")
    if result.stopped or not result.score.complete:
        sys.exit(1)


def _show_estimate(estimate: "Estimate", *, as_json: bool) -> None:
    if as_json:
        print_json(estimate._asdict())
        return
    print_result(
        f"{estimate.items:,} items; {estimate.reused:,} replies stored, "
        f"{estimate.replies:,} to ask."
    )
    print_result(
        f"{estimate.fewest_requests:,} requests with {estimate.audio_hours:.2f} hours of audio."
    )
    if estimate.replies > estimate.fewest_requests:
        print_result(
            f"If the server ignores `n`: {estimate.replies:,} requests "
            f"with {estimate.most_audio_hours:.2f} hours."
        )


@click.command()
@_model_argument
@_dataset_flag
@_mode_flag
@_snr_flag
@json_flag
@selection_flags
@run_flags
@cluster_flags
@decoding_flags
@model_flags
def diagnose(
    model: str,
    dataset: str | None,
    mode: str,
    snr: float | None,
    as_json: bool,
    **flags: Unpack[_AskingFlags],
) -> None:
    """Say whether a model fails to follow speech, to hear or to reason.

    Six runs, of 540 items by default.
    """
    from eartest.report.findings import diagnosis_tables
    from eartest.report.terminal import show
    from eartest.runs.settings import Condition
    from eartest.workflows.diagnose import diagnose

    cluster = build_cluster(flags)
    options = build_model_options(flags)
    result = diagnose(
        model,
        dataset,
        snr=snr,
        out=flags["out"],
        name=flags["name"],
        fresh=flags["fresh"],
        limit=flags["limit"],
        tasks=flags["tasks"],
        subset=flags["subset"],
        repeats=flags["repeats"],
        condition=Condition(mode=mode, decoding=build_decoding(flags)),
        options=options,
        cluster=cluster,
        retries=flags["retries"],
        show_progress=True,
    )
    if as_json:
        print_json(result.to_json())
    else:
        show(diagnosis_tables(result))
    if not result.complete:
        sys.exit(1)


@click.command()
@run_argument
@click.option(
    "--judge",
    "judges",
    metavar="MODEL",
    multiple=True,
    required=True,
    help="A text model or judge preset. May be repeated.",
)
@click.option(
    "--max-tokens",
    type=click.IntRange(min=1),
    default=1024,
    help="New tokens for a verdict, thinking included.",
)
@json_flag
@model_flags
def judge(
    run: Path, judges: tuple[str, ...], max_tokens: int, as_json: bool, **flags: Unpack[ModelFlags]
) -> None:
    """Have language models rule on a run's replies. The same command again resumes."""
    from eartest.models.loading import options_by_judge
    from eartest.report.html import write_light_report
    from eartest.scoring.judges import judge
    from eartest.scoring.score import score

    complete = True
    for model, options in options_by_judge(judges, build_model_options(flags)).items():
        result = judge(run, model, options=options, max_tokens=max_tokens, show_progress=True)
        counts = f"{model}: {result.asked:,} new verdicts, {result.reused:,} reused."
        say(f"{counts} {result.stopped or ''}".strip())
        if result.stopped is not None:
            complete = False
    scored = score(run)
    write_light_report(scored, run)
    show_score(scored, as_json=as_json, details=as_json)
    if not complete:
        sys.exit(1)


@click.command()
def models() -> None:
    """List the presets: what each needs, how much audio it keeps, and how far it was verified."""
    from eartest.models.loading import installed_models, name_forms
    from eartest.models.presets import JUDGE_PRESETS, PRESETS

    for name, preset in PRESETS.items():
        print_result(name)
        print_result(f"  runs:     {preset.model}")
        print_result(f"  needs:    {preset.needs}")
        print_result(f"  keeps:    {preset.keeps}")
        print_result(f"  verified: {preset.verified}")
    judges = ", ".join(f"{name} ({repo})" for name, repo in JUDGE_PRESETS.items())
    print_result(f"\nJudges (not run with real weights): {judges}")
    *forms, last_form = name_forms()
    print_result(f"Any other model: {', '.join(forms)} or {last_form}")
    if installed := installed_models():
        print_result(f"From installed packages: {', '.join(installed)}")
