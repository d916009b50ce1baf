"""Commands that call a model."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from eartest.cli.options import (
    details_flag,
    diagnosis_flags,
    json_flag,
    model_flags,
    reference_flags,
    run_argument,
    single_run_flags,
    spec_flags,
    stress_flags,
    take_model_options,
    take_spec,
)
from eartest.cli.output import print_json, print_result, say
from eartest.cli.parsing import PATH, AskingCommand, NumberRange, section
from eartest.cli.results import GATE_EXIT_CODES, show_score
from eartest.models.names import JUDGE_PRESETS, PRESETS, name_forms

if TYPE_CHECKING:
    from eartest.runs.estimate import Estimate
    from eartest.workflows.series import Evaluation


@click.command(cls=AskingCommand)
@spec_flags
@single_run_flags
@section("Output", details_flag)
def run(dry_run: bool, as_json: bool, details: bool, **flags: Any) -> None:
    """Ask a model the spoken questions and score it. If it is stopped, the same command resumes."""
    from eartest.workflows import evaluate

    spec = take_spec(flags)
    if dry_run:
        _show_estimate(evaluate.dry_run(spec), as_json)
    else:
        _show_evaluation(evaluate.evaluate(spec), as_json, details)


@click.command()
@run_argument
@click.option("--out", type=PATH, help="The new run's folder. Default: under runs/.")
@click.option("--model", help="The model, if the run was given a Python object or a key.")
@click.option("--dataset", help="Where the dataset is now, if it has moved.")
@click.option("--max-cost", type=NumberRange(min=0), help="In place of the stored limit on cost.")
@json_flag
@model_flags
@reference_flags
def rerun(run: Path, as_json: bool, **flags: Any) -> None:
    """Repeat a stored run from its spec, and say what cannot be restored.

    It runs whatever program or module the spec names. An option replaces the stored one.
    """
    from eartest.workflows.rerun import rerun

    options = take_model_options(flags)
    _show_evaluation(rerun(run, options=options, show_progress=True, **flags), as_json)


def _show_evaluation(result: "Evaluation", as_json: bool, details: bool = False) -> None:
    show_score(result.score, as_json=as_json, details=details)
    if result.folder:
        (say if as_json else print_result)(f"Report: {result.folder / 'report.html'}")
    if result.stopped or not result.score.complete:
        sys.exit(1)
    if (conclusion := result.score.conclusion) and conclusion.max_drop is not None:
        finding = conclusion.finding
        gate = finding if finding in ("pass", "regression") else "inconclusive"
        where = f" in {', '.join(conclusion.fallen_tasks)}" if conclusion.fallen_tasks else ""
        say(f"Gate, at a drop of {conclusion.max_drop:.1%}: {gate}{where}")
        sys.exit(GATE_EXIT_CODES[gate])


def _show_estimate(estimate: "Estimate", as_json: bool) -> None:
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
@spec_flags
@diagnosis_flags
def diagnose(snr: float | None, dry_run: bool, as_json: bool, **flags: Any) -> None:
    """Say whether a model fails to follow speech, to hear, to know or to combine.

    Six runs, of 540 items by default, and one on the parts of those items.
    """
    from eartest.display.terminal import show
    from eartest.report.findings import diagnosis_tables
    from eartest.workflows import diagnose, evaluate

    spec = take_spec(flags)
    if dry_run:
        _show_estimate(evaluate.dry_run(spec, diagnosis=True, snr=snr), as_json)
        return
    result = diagnose.diagnose(spec, snr=snr)
    if as_json:
        print_json(result.to_json())
    else:
        show(diagnosis_tables(result))
    if not result.complete:
        sys.exit(1)


@click.command(cls=AskingCommand)
@stress_flags
@spec_flags
@click.argument("others", metavar="[MODEL]...", nargs=-1, help="More models, drawn beside it.")
def stress(vary: str, others: tuple[str, ...], dry_run: bool, as_json: bool, **flags: Any) -> None:
    """Ask the same questions along one dial, and say where accuracy falls through 75%.

    One run for each setting, of up to 216 items by default. Several models share a figure.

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
      depth=1,2,3,4               the steps of a chain; the default set is chains-1
    """
    from eartest.display.terminal import show
    from eartest.runs.estimate import sum_of
    from eartest.scoring.curves import curve_sentence, curve_table
    from eartest.workflows import evaluate, stress

    spec = take_spec(flags)
    specs = [replace(spec, model=model) for model in (spec.model, *others)]
    if dry_run:
        estimates = [evaluate.dry_run(each, vary=vary) for each in stress.of_each_model(specs)]
        _show_estimate(sum_of(estimates), as_json)
        return
    curves = stress.stress_many(specs, vary=vary)
    if as_json:
        records = [curve.to_json() for curve in curves]
        print_json({"curves": records} if others else records[0])
    else:
        show(map(curve_table, curves))
        print_result("\n".join(map(curve_sentence, curves)))
    if not all(curve.complete for curve in curves):
        sys.exit(1)


@click.command()
@click.argument("file", metavar="FILE.toml", type=PATH)
@click.option("--out", type=PATH, help="The suite's folder. Default: runs/ and the file's name.")
@click.option("--dry-run", is_flag=True, help="Say what it would take, and send nothing.")
@click.option(
    "--max-cost", type=NumberRange(min=0), help="In place of the file's cap on the whole."
)
@json_flag
def suite(
    file: Path, out: Path | None, dry_run: bool, max_cost: float | None, as_json: bool
) -> None:
    """Run several models under several conditions, and say whether their ranking holds.

    The file has the options of `run` as keys: at the top for all, and in the tables [models.NAME]
    and [conditions.NAME]. The same command resumes. Exits 1 if any run fails.
    """
    from msgspec import to_builtins

    from eartest.cli.suite_file import read_suite
    from eartest.display.terminal import show
    from eartest.report.findings import estimates_table
    from eartest.scoring.suite import suite_table
    from eartest.workflows.suite import dry_run_suite, suite

    read = read_suite(file, run)
    out = out or read.out or Path("runs", file.stem)
    max_cost = read.max_cost if max_cost is None else max_cost
    if dry_run:
        estimates = dry_run_suite(read.runs, out, max_cost=max_cost)
        if as_json:
            print_json(to_builtins({"estimates": estimates}))
        else:
            show([estimates_table(estimates)])
        sys.exit(int(any(isinstance(e, str) for own in estimates.values() for e in own.values())))
    result = suite(read.runs, out, max_cost=max_cost, show_progress=True)
    if as_json:
        print_json(result.to_json())
    else:
        print_result(result.finding + "\n")
        show([suite_table(result)])
        if result.report:
            print_result(f"Report: {result.report}")
    if result.failures:
        sys.exit(1)


@click.command()
def models() -> None:
    """List the presets: what each needs, how much audio it keeps, and how far it was verified."""
    from eartest.models.loading import installed_models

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
