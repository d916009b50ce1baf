"""Commands that call a model."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

from eartest.cli.help import AskingCommand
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
    run_flags,
    selection_flags,
)
from eartest.cli.output import print_json, print_result, say
from eartest.cli.parsing import PATH, NumberRange, option_group
from eartest.cli.results import GATE_EXIT_CODES, show_score
from eartest.errors import unknown

if TYPE_CHECKING:
    from eartest.models.options import ModelOptions
    from eartest.runs.condition import Condition, Prices
    from eartest.runs.estimate import Estimate
    from eartest.workflows.planning import Cluster

_model_argument = click.argument("model", help="The model to test, in one of the forms below.")
_dataset_flag = click.option("--dataset", help=f"{DATASET_HELP} Default: the newest edition.")
_mode_flag = click.option("--mode", default="yesno", help="yesno, or descriptive for a free reply.")
_snr_flag = click.option(
    "--snr", type=float, help="Decibels of signal over noise for the noisy control. Default: 10."
)


_wording_flags = option_group(
    _mode_flag,
    click.option("--shot", help="One solved example: same-template or other-template."),
    click.option("--prompt", help="Your own prompt. {question} stands for the written question."),
    click.option("--system", "--system-prompt", "system", help="A system prompt."),
)
_asking_flags = option_group(
    _model_argument,
    _dataset_flag,
    _wording_flags,
    click.option(
        "--max-cost", type=NumberRange(min=0), help="Stop, resumably, once this much is spent."
    ),
    click.option("--dry-run", is_flag=True, help="Say what it would take, and send nothing."),
    json_flag,
    selection_flags,
    run_flags,
    cluster_flags,
    decoding_flags,
    price_flags,
    model_flags,
)


class _AskingFlags(SelectionFlags, RunFlags, ClusterFlags, DecodingFlags, PriceFlags, ModelFlags):
    """What `run`, `diagnose` and `stress` all take."""

    model: str
    dataset: str | None
    mode: str
    shot: str | None
    prompt: str | None
    system: str | None
    max_cost: float | None
    dry_run: bool
    as_json: bool


class _Arguments(SelectionFlags, RunFlags):
    """What the library's `evaluate`, `diagnose`, `stress` and `dry_run` all take."""

    model: str
    dataset: str | None
    condition: "Condition"
    options: "ModelOptions"
    cluster: "Cluster | None"
    prices: "Prices | None"
    max_cost: float | None
    show_progress: bool


def _arguments(flags: _AskingFlags) -> _Arguments:
    from eartest.runs.condition import Condition

    return _Arguments(
        model=flags["model"],
        dataset=flags["dataset"],
        out=flags["out"],
        name=flags["name"],
        fresh=flags["fresh"],
        limit=flags["limit"],
        tasks=flags["tasks"],
        subset=flags["subset"],
        repeats=flags["repeats"],
        condition=Condition(
            mode=flags["mode"],
            prompt=flags["prompt"],
            system=flags["system"],
            shot=flags["shot"],
            decoding=build_decoding(flags),
        ),
        cluster=build_cluster(flags),
        options=build_model_options(flags),
        prices=build_prices(flags),
        max_cost=flags["max_cost"],
        retries=flags["retries"],
        show_progress=True,
    )


@click.command(cls=AskingCommand)
@_asking_flags
@click.option(
    "--control",
    help="question-only silences all but the question. transcript sends all the words as text, "
    "and text-question only the question. described sends a written account of the audio. "
    "noisy adds noise.",
)
@_snr_flag
@click.option("--reverb", type=float, metavar="SECONDS", help="Add an echo that lasts so long.")
@click.option(
    "--telephone", type=int, metavar="KBIT/S", help="Use a telephone line: 64, 40, 32, 24 or 16."
)
@click.option("--protocol", help="`paper`: the official data, the paper's prompt, five runs.")
@click.option(
    "--until-width",
    type=float,
    metavar="W",
    help="Stop once the overall interval is this narrow (0.05 is five points, end to end).",
)
@click.option(
    "--against", type=PATH, metavar="RUN", help="Stop once it is clearly better or worse than RUN."
)
@click.option(
    "--max-drop",
    type=float,
    help="With --against, stop once a drop in accuracy of more than this (0.02 is two points) is "
    "ruled out or certain. Exit 3: regression, 4: inconclusive.",
)
def run(
    control: str | None,
    snr: float | None,
    reverb: float | None,
    telephone: int | None,
    protocol: str | None,
    until_width: float | None,
    against: Path | None,
    max_drop: float | None,
    **flags: Unpack[_AskingFlags],
) -> None:
    """Ask a model the spoken questions and score it. The same command again resumes."""
    from eartest.workflows.evaluate import dry_run, evaluate

    if protocol is not None and protocol != "paper":
        raise unknown("protocol", protocol, ["paper"])
    paper, arguments = protocol == "paper", _arguments(flags)
    arguments["condition"] = replace(
        arguments["condition"], control=control, snr=snr, reverb=reverb, telephone=telephone
    )
    if flags["dry_run"]:
        estimate = dry_run(
            paper=paper, until_width=until_width, against=against, max_drop=max_drop, **arguments
        )
        _show_estimate(estimate, as_json=flags["as_json"])
        return
    result = evaluate(
        paper=paper, until_width=until_width, against=against, max_drop=max_drop, **arguments
    )
    show_score(result.score, as_json=flags["as_json"])
    say(f"Run folder: {result.folder} (open report.html there)")
    if result.stopped:
        say(f"Incomplete: {result.stopped} The same command resumes.")
    if result.stopped or not result.score.complete:
        sys.exit(1)
    if max_drop is not None and (conclusion := result.score.conclusion):
        gate = (
            conclusion.finding if conclusion.finding in ("pass", "regression") else "inconclusive"
        )
        say(f"Gate, at a drop of {max_drop:.1%}: {gate}")
        sys.exit(GATE_EXIT_CODES[gate])


def _show_estimate(estimate: "Estimate", *, as_json: bool) -> None:
    if as_json:
        print_json(estimate.to_json())
        return

    def amount(requests: int, hours: float, cost: float | None) -> str:
        price = "" if cost is None else f", at a cost of about {cost:,.4g}"
        return f"{requests:,} requests with {hours:.2f} hours of audio{price}."

    print_result(
        f"{estimate.items:,} items; {estimate.reused:,} replies stored, "
        f"{estimate.replies:,} to ask."
    )
    print_result(amount(estimate.fewest_requests, estimate.audio_hours, estimate.cost))
    if estimate.replies > estimate.fewest_requests:
        most = amount(estimate.replies, estimate.most_audio_hours, estimate.most_cost)
        print_result(f"If the server ignores `n`: {most}")
    for assumption in estimate.assumptions:
        print_result(assumption)


@click.command(cls=AskingCommand)
@_asking_flags
@_snr_flag
def diagnose(snr: float | None, **flags: Unpack[_AskingFlags]) -> None:
    """Say whether a model fails to follow speech, to hear or to reason.

    Six runs, of 540 items by default.
    """
    from eartest.display.terminal import show
    from eartest.report.findings import diagnosis_tables
    from eartest.workflows.diagnose import diagnose
    from eartest.workflows.evaluate import dry_run

    if flags["dry_run"]:
        estimate = dry_run(diagnosis=True, snr=snr, **_arguments(flags))
        _show_estimate(estimate, as_json=flags["as_json"])
        return
    result = diagnose(snr=snr, **_arguments(flags))
    if flags["as_json"]:
        print_json(result.to_json())
    else:
        show(diagnosis_tables(result))
    if not result.complete:
        sys.exit(1)


@click.command(cls=AskingCommand)
@click.option(
    "--vary",
    metavar="NAME=VALUE,VALUE,...",
    required=True,
    help="The dial and its settings. A name alone tries the usual ones.",
)
@_asking_flags
def stress(vary: str, **flags: Unpack[_AskingFlags]) -> None:
    """Ask the same questions along one dial, and say where accuracy falls through 75%.

    One run for each setting, of up to 216 items by default.

    \b
    On any dataset:
      snr=off,20,10,0,-10         decibels over white noise
      reverb=off,0.3,0.6,1.2,2.4  seconds of echo
      telephone=off,64,32,16      kbit/s of a telephone line
    On a generated set:
      events=3,4,6,8,10           the number of events to count
      pitch=12,6,3,1,0.5          semitones of a change in pitch
      speed=2,1.5,1.25,1.1,1.05   the factor of a change in speed
      level=20,10,5,2,1           decibels of a change in level
      scene=0,-10,-20,-30,-40     decibels of a scene against the speech
    """
    from eartest.display.terminal import show
    from eartest.scoring.curves import curve_sentence, curve_table
    from eartest.workflows.evaluate import dry_run
    from eartest.workflows.stress import stress

    if flags["dry_run"]:
        _show_estimate(dry_run(vary=vary, **_arguments(flags)), as_json=flags["as_json"])
        return
    curve = stress(vary=vary, **_arguments(flags))
    if flags["as_json"]:
        print_json(curve.to_json())
    else:
        show([curve_table(curve)])
        print_result(curve_sentence(curve))
    if not curve.complete:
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
