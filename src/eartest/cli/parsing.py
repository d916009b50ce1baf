"""The little that eartest adds to click."""

import math
from collections.abc import Callable
from pathlib import Path

import click

CommandFunction = Callable[..., None]
Decorator = Callable[[CommandFunction], CommandFunction]

PATH = click.Path(path_type=Path)
_INTERRUPTED = 130  # What a shell reports for Ctrl-C.


class Group(click.Group):
    """Lists its commands in the order given, and tells Ctrl-C from failure by the exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)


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
