"""pyproject.toml declares what the code imports, at versions that work together."""

import ast
import re
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from helpers import ROOT
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = [lines for name, lines in PROJECT["optional-dependencies"].items() if name != "dev"]
BOUNDS = [
    (canonicalize_name(requirement.name), Version(next(iter(requirement.specifier)).version))
    for lines in (PROJECT["dependencies"], *EXTRAS)
    for requirement in map(Requirement, lines)
]
LOWEST = dict(sorted(BOUNDS, reverse=True))  # Two extras may need one package.


def imported_modules():
    for path in (ROOT / "src").rglob("*.py"):
        if path.name.endswith("_worker.py"):  # Each has an environment and a list of its own.
            continue
        source = path.read_text()
        yield from re.findall(r'import_module\("(\w+)', source)
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


@pytest.mark.slow
def test_whatever_is_imported_is_declared():
    providers = metadata.packages_distributions()
    modules = {name.partition(".")[0] for name in imported_modules()}
    undeclared = [
        module
        for module in modules - sys.stdlib_module_names - {"eartest"}
        if LOWEST.keys().isdisjoint(map(canonicalize_name, providers.get(module, [module])))
    ]
    assert undeclared == []


def test_whatever_is_declared_is_pinned_within_its_bounds():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    pinned = {canonicalize_name(name): version for name, version in pins.items()}
    for name, lowest in BOUNDS:
        assert pinned[name] in Requirement(f"{name}>={lowest}").specifier, name


@pytest.mark.parametrize(
    ("package", "user", "file", "pattern"),
    [
        ("accelerate", "transformers", "utils/import_utils.py", "ACCELERATE_MIN_VERSION"),
        ("openai", "inspect_ai", "model/_providers/providers.py", '"openai".*?MIN_VERSION'),
    ],
)
def test_the_lowest_version_passes_the_check_that_its_user_makes(package, user, file, pattern):
    """No resolver sees these bounds, because they are checked only when the package is used."""
    source = Path(metadata.distribution(user).locate_file(f"{user}/{file}")).read_text()
    needed = re.search(rf'{pattern} = "([\d.]+)"', source, re.S)[1]
    assert LOWEST[package] in Requirement(f"{package}>={needed}").specifier
