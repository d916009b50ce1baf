"""All templates: ours, a user's, and those of packages with an `eartest.templates` entry point."""

import inspect
import os
import re
import sys
import traceback
from collections.abc import Iterable
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

from eartest.errors import EartestError
from eartest.files import PathLike, read_text
from eartest.tasks import aa, atd, chain, crli, crsi, sfc, sr, sti, tsr, ttlr
from eartest.tasks.names import SKILLS
from eartest.tasks.sentences import KINDS, Composed
from eartest.tasks.template import Template

OwnTemplates: TypeAlias = Iterable[Template | PathLike] | PathLike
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


def all_templates(extra: OwnTemplates = (), plug_ins: bool = True) -> dict[str, Template]:
    templates: dict[str, Template] = {}
    for template in (*BUILT_IN, *(_plugged_in() if plug_ins else ()), *_loaded(extra)):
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
            yield from _instances(entry.load())
        except Exception as error:
            raise EartestError(
                f"The template plug-in {entry.value} does not load: {error!r}"
            ) from error


def _instances(offered: Any) -> list[Template]:
    offered = offered if isinstance(offered, list | tuple) else [offered]
    return [template() if isinstance(template, type) else template for template in offered]


def _loaded(extra: OwnTemplates) -> Iterable[Template]:
    for each in [extra] if isinstance(extra, str | os.PathLike) else extra:
        yield from _in_file(Path(each)) if isinstance(each, str | os.PathLike) else [each]


def _in_file(path: Path) -> list[Template]:
    """Those in its list `TEMPLATES`, or else each that it defines with an id."""
    module, source = ModuleType(f"eartest_templates_{path.stem}"), read_text(path)
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # A dataclass looks its module up.
    try:
        exec(compile(source, path, "exec"), vars(module))
        defined = [
            value
            for value in vars(module).values()
            if (
                isinstance(value, Template)
                or (inspect.isclass(value) and issubclass(value, Template))
            )
            and value.__module__ == module.__name__
            and hasattr(value, "id")
        ]
        in_use = [type(value) for value in defined]  # Such a class needs no second instance.
        found = _instances(vars(module).get("TEMPLATES", [v for v in defined if v not in in_use]))
    except Exception as error:
        own = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        line = f", line {own[-1].lineno}," if own else ""
        raise EartestError(
            f"{path}{line} does not load: {type(error).__name__}: {error}"
        ) from error
    if not found:
        raise EartestError(
            f'{path} defines no template. Subclass eartest.Template, with an id such as "sr_heavy".'
        )
    return found
