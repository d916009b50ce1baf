"""Filling in the templates of pages and figures. Whatever goes into one is escaped."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from eartest.notes import is_urgent
from eartest.report.tables import one_line, percent
from eartest.tasks.names import task_title


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("eartest.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(percent=percent, one_line=one_line, task_title=task_title)
    environment.tests.update(urgent=is_urgent)
    return environment
