"""The little that eartest adds to click."""

import math
from collections.abc import Callable
from pathlib import Path

import click

from eartest.errors import EartestError
from eartest.models.names import name_forms
from eartest.ordering import grouped
from eartest.printable import printable
from eartest.tasks.names import TASK_MEANINGS

CommandFunction = Callable[..., None]
Decorator = Callable[[CommandFunction], CommandFunction]

PATH = click.Path(path_type=Path)
_OTHER_SECTION = "Other options"
_INTERRUPTED = 130  # What a shell reports for Ctrl-C.


class Group(click.Group):
    """Lists its commands in the order given, and tells Ctrl-C from failure by the exit status.

    It also refuses two values for one option, of which click would silently take the last.
    """

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None:
            _refuse_second_values(command, rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)
        except click.UsageError as error:
            message = error.format_message()  # It may quote a file's name.
            if printable(message) == message:
                raise
            raise click.UsageError(printable(message), error.ctx) from error


def _refuse_second_values(command: click.Command, arguments: list[str]) -> None:
    options = [
        option
        for option in command.params
        if isinstance(option, click.Option) and not option.is_flag and not option.count
    ]
    # A copy of the command in which each option collects every value, and nothing is an error.
    collecting = [click.Option(option.opts, multiple=True) for option in options]
    parsed = click.Command(command.name, params=list(collecting)).make_context(
        command.name, list(arguments), resilient_parsing=True, ignore_unknown_options=True
    )
    for option, collector in zip(options, collecting, strict=True):
        values = set(parsed.params.get(collector.name or "") or ())
        if len(values) > 1 and not option.multiple:
            raise EartestError(
                f"{option.opts[0]} is given more than once, and takes one value. "
                "Keep one, and run the command again for each other."
            )


class NumberRange(click.FloatRange):
    """Refuses `nan`, which passes click's own check of the bounds."""

    def convert(
        self, value: float, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value!r} is not a number.", param, ctx)
        return number


def option_group(*options: Decorator) -> Decorator:
    """One decorator that adds all of `options` to a command, in this order."""

    def add_options(command: CommandFunction) -> CommandFunction:
        for option in reversed(options):
            command = option(command)
        return command

    return add_options


def section(title: str, *options: Decorator) -> Decorator:
    """Like `option_group`, and the help of an `AskingCommand` lists them under `title`."""

    def add_section(command: CommandFunction) -> CommandFunction:
        earlier = len(getattr(command, "__click_params__", ()))
        command = option_group(*options)(command)
        for added in command.__click_params__[earlier:]:  # type: ignore[attr-defined]
            added.section = title
        return command

    return add_section


class AskingCommand(click.Command):
    """Its help names the kinds of model and the tasks, and has its options in sections."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        presets = "`baseline`, or one of the paper's systems. `eartest models` lists them."
        with formatter.section("Kinds of MODEL"):
            formatter.write_dl([*name_forms().items(), ("PRESET", presets)])
        with formatter.section("Task codes, for --task"):
            formatter.write_dl(list(TASK_MEANINGS.items()))
        options = (each for each in self.get_params(ctx) if isinstance(each, click.Option))
        sections = grouped(options, lambda each: getattr(each, "section", _OTHER_SECTION))
        for title in sorted(sections, key=lambda title: title == _OTHER_SECTION):
            records = (each.get_help_record(ctx) for each in sections[title])
            with formatter.section(title):
                formatter.write_dl([record for record in records if record])
