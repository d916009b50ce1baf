"""Filling in the templates of pages and figures. Whatever goes into one is escaped."""

from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from eartest.display.tables import one_line, percent
from eartest.notes import is_urgent
from eartest.tasks.names import task_title


def render(package: str, template: str, **values: Any) -> str:
    """A template of `package`, which may use those here."""
    return _environment(package).get_template(template).render(values)


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("eartest.display")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(percent=percent, one_line=one_line, task_title=task_title)
    environment.tests.update(urgent=is_urgent)
    return environment
