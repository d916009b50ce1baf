"""All templates: ours, and those of packages with an `eartest.templates` entry point."""

import re
from collections.abc import Iterable
from importlib.metadata import entry_points

from eartest.errors import EartestError
from eartest.tasks import aa, atd, chain, crli, crsi, sfc, sr, sti, tsr, ttlr
from eartest.tasks.names import SKILLS
from eartest.tasks.sentences import KINDS, Composed
from eartest.tasks.template import Template

BUILT_IN: list[Template] = [
    t for task in (aa, atd, crli, crsi, sti, sr, sfc, tsr, ttlr, chain) for t in task.TEMPLATES
]


class _Part(Composed):
    def __init__(self, name: str) -> None:
        self.id = name


PARTS: dict[str, Template] = {
    name: _Part(name) for skill in SKILLS for test in KINDS for name in [f"{skill}_{test}"]
}
"""The templates of parts, which are named after their tests. They are never drawn from."""


def is_built_in(template: Template) -> bool:
    return any(template is built_in for built_in in BUILT_IN)


def all_templates(extra: Iterable[Template] = (), plug_ins: bool = True) -> dict[str, Template]:
    templates: dict[str, Template] = {}
    for template in (*BUILT_IN, *(_plugged_in() if plug_ins else ()), *extra):
        if not isinstance(template, Template) or not re.fullmatch(
            r"[a-z0-9]+_\w+", getattr(template, "id", "")
        ):
            raise EartestError(
                f"{template!r} must be a Template whose id is a task code, "
                "`_` and a name: `sr_swims`."
            )
        if templates.setdefault(template.id, template) is not template:
            raise EartestError(f"Two templates have the id {template.id!r}. Rename yours.")
    return templates


def _plugged_in() -> Iterable[Template]:
    for entry in entry_points(group="eartest.templates"):
        try:
            offered = entry.load()
            offered = offered if isinstance(offered, list | tuple) else [offered]
            yield from [
                template() if isinstance(template, type) else template for template in offered
            ]
        except Exception as error:
            raise EartestError(
                f"The template plug-in {entry.value} does not load: {error!r}"
            ) from error
