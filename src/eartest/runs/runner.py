"""A run from start to finish: work out what is missing, ask for it, and say how it ended."""

from contextlib import nullcontext
from dataclasses import replace
from typing import NamedTuple

from eartest.asking.loop import Ending, ask_all
from eartest.progress import progress
from eartest.runs import run as run_folder
from eartest.runs.controls import require_support
from eartest.runs.errands import ItemErrand, OtherModelError, RunContext
from eartest.runs.manifest import LogEntry, LoggedReply
from eartest.runs.plan import Backlog, RunPlan
from eartest.runs.requests import RequestBuilder
from eartest.runs.run import Run
from eartest.runs.sequential import UntilKnown
from eartest.runs.stop_rules import stop_rules_for
from eartest.runs.symptoms import EarlyWarnings


class Execution(NamedTuple):
    run: Run
    reused: int
    asked: int
    stopped: str | None = None
    """Why replies are missing, if any are."""


def execute(plan: RunPlan) -> Execution:
    """Ask for what is missing. A failing model raises only if there is nothing to score."""
    builder = RequestBuilder(plan.dataset, plan.items, plan.condition)
    if not plan.in_memory:
        run_folder.require_run_or_empty(plan.folder)
    settle_settings(plan)
    with nullcontext() if plan.in_memory else run_folder.sole_writer(plan.folder):
        backlog = Backlog(plan)
        until_known = goal_rule(plan, backlog)
        has_work = backlog.missing and not (until_known and until_known.finding)
        if has_work:
            _start_model(plan, backlog.run)
            backlog.require_same_joining(started=True)
        _require_same_listing(plan, backlog.run)
        _begin_storing(plan, backlog, to_ask=backlog.missing if has_work else 0)
        ending = _ask(plan, backlog, builder, until_known) if has_work else Ending()
        run, still_missing = backlog.run, backlog.missing - ending.stored
        if until_known and until_known.finding:
            run, still_missing = _concluded(run, until_known), until_known.missing_replies()
            ending.rule_reason = None
    if isinstance(ending.error, KeyboardInterrupt) and not plan.in_memory:
        plan.say(
            f"Interrupted with {backlog.stored + ending.stored:,} replies stored in {plan.folder}. "
            "The same command resumes."
        )
    if isinstance(ending.error, OtherModelError):
        raise ending.error
    ending.raise_unless_scorable(earlier_results=backlog.stored)
    stopped = _why_stopped(ending, still_missing)
    return Execution(run, reused=backlog.stored, asked=ending.stored, stopped=stopped)


def goal_rule(plan: RunPlan, backlog: Backlog) -> UntilKnown | None:
    if plan.goal is None:
        return None
    stored = backlog.run.counted_replies() if backlog.stored else ()
    return UntilKnown(plan.goal, plan.items, plan.repeats, (each.reply for each in stored))


def _concluded(run: Run, until_known: UntilKnown) -> Run:
    """Replies that came in beyond the deciding round stay in the log, and do not count."""
    concluded = run.narrowed_to(until_known.counted_items())
    concluded.manifest = replace(run.manifest, conclusion=until_known.conclusion())
    concluded.store_items()
    concluded.store_manifest()
    return concluded


def settle_settings(plan: RunPlan) -> None:
    """Before anything is sent or written."""
    plan.backend.check_decoding(plan.condition.decoding)
    if plan.fresh or plan.in_memory or not run_folder.has_replies(plan.folder):
        return
    if earlier := run_folder.read_manifest(plan.folder):
        plan.backend.continue_from(earlier.identity.model_settings)


def _start_model(plan: RunPlan, run: Run) -> None:
    plan.say(f"Starting {plan.backend.name} ...")
    plan.backend.start()
    # Some models know their limits only once they have started.
    require_support(plan.condition.control, plan.dataset, plan.backend)
    run.manifest.keeps_seconds = plan.backend.keeps_seconds


def _require_same_listing(plan: RunPlan, run: Run) -> None:
    before, now = run.manifest.listed_model, plan.backend.served_as()
    if before and now and before != now:
        raise OtherModelError(before, now)
    run.manifest.listed_model = before or now or None


def _begin_storing(plan: RunPlan, backlog: Backlog, to_ask: int) -> None:
    if plan.fresh and any(map(_is_worth_keeping, backlog.run.log())):
        plan.say(f"The earlier run is now in {run_folder.set_aside(plan.folder)}.")
    backlog.run.manifest.dataset_edited = plan.dataset.was_edited()
    backlog.run.store_manifest()
    backlog.run.store_items()
    backlog.record_stimuli()
    if backlog.stored:
        plan.say(
            f"Reusing {backlog.stored:,} stored replies in {plan.folder}; "
            f"{'at most ' if plan.goal and to_ask else ''}{to_ask:,} to ask. "
            "For a new checkpoint, use --name."
        )


def _is_worth_keeping(entry: LogEntry) -> bool:
    return isinstance(entry, LoggedReply) or any(entry.tokens)


def _ask(
    plan: RunPlan, backlog: Backlog, builder: RequestBuilder, until_known: UntilKnown | None
) -> Ending:
    with (
        backlog.run.open_log() as log,
        progress("Asking", backlog.missing, plan.show_progress) as advance,
    ):
        early_warnings = EarlyWarnings(backlog.run.identity)
        context = RunContext(backlog.run, plan.backend, builder, log, early_warnings, plan.say)
        return ask_all(
            plan.backend,
            (ItemErrand(context, item, repeats) for item, repeats in backlog.missing_repeats()),
            stop_rules=[*filter(None, [until_known]), *stop_rules_for(plan, backlog.run)],
            retries=plan.retries,
            advance=advance,
            say=plan.say,
        )


def _why_stopped(ending: Ending, still_missing: int) -> str | None:
    if ending.error:
        return str(ending.error)
    if not still_missing:
        return None
    failed = f"{still_missing:,} replies failed. The last failure: {ending.last_failure}"
    return ending.rule_reason or failed
