"""Write api.md from the docstrings of everything that `eartest` exports."""

import inspect
import re
from collections.abc import Callable
from pathlib import Path

import eartest

GROUPS = {
    "Running a model": "evaluate dry_run diagnose stress stress_many suite dry_run_suite rerun "
    "judge RunSpec Condition Decoding Prices Cluster",
    "Models": "load_model batched ModelOptions Model Backend Request Reply RequestError "
    "RetryableError",
    "Results": "score Score WeakSpot Curve Suite compare compare_many Ranking build_report "
    "open_run responses_csv subset_study score_predictions write_predictions read_answer",
    "Datasets": "open_dataset generate derive show audit audit_by_ear export download Dataset Item",
    "Training": "generate_for stream Stream Sample",
    "Banks": "open_bank Bank add_to_bank import_corpus remove_from_bank "
    "bank_script speak_bank check_bank bank_summary",
    "Templates": "Template Question Recording sounds speech",
    "People": "listen review",
    "Errors and audio": "EartestError encode_wav",
}
OPENING = """# Python API

Every name here is imported from `eartest`. `docs/make_api.py` writes this page from the docstrings.
`SAMPLE_RATE` is 16,000, the rate of all audio.
[The glossary](architecture.md#glossary) explains the terms."""
_SECTION = re.compile(r"^(Args|Attributes|Returns|Raises):\n", re.M)


def sections(value: object) -> dict[str, str]:
    """A docstring's sections by heading. The text before the first is under `Summary`."""
    summary, *rest = _SECTION.split(inspect.cleandoc(value.__doc__ or ""))
    bodies = (inspect.cleandoc("\n" + body) for body in rest[1::2])
    return {"Summary": summary.strip(), **dict(zip(rest[::2], bodies, strict=True))}


def entries(section: str) -> dict[str, str]:
    """Each `name: meaning` of a section, on one line."""
    found = re.findall(r"^(\w+): (.*(?:\n +.*)*)", section, re.M)
    return {name: one_line(meaning) for name, meaning in found}


def one_line(text: str) -> str:
    return " ".join(text.split())


def call(name: str, function: Callable[..., object]) -> str:
    """How it is called, with its plain defaults and without its types."""
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in parameters:
            parameters.append("*")
        if parameter.kind is parameter.VAR_KEYWORD:
            parameters.append(f"**{parameter.name}")
        elif parameter.default is parameter.empty:
            parameters.append(parameter.name)
        else:
            is_plain = isinstance(parameter.default, str | int | float | tuple | None)
            parameters.append(f"{parameter.name}={repr(parameter.default) if is_plain else '...'}")
    return f"{name}({', '.join(name for name in parameters if name != 'self')})"


def members(cls: type) -> dict[str, Callable[..., object] | property]:
    """A class's own public methods and properties."""
    return {
        name: member
        for name, member in vars(cls).items()
        if not name.startswith("_") and (inspect.isfunction(member) or isinstance(member, property))
    }


def describe(name: str) -> list[str]:
    value = getattr(eartest, name)
    parts = sections(value)
    lines = [f"### {name}", ""]
    if not inspect.isclass(value) or "Args" in parts:
        lines += [f"`{call(name, value)}`", ""]
    lines += [parts["Summary"], ""]
    named = entries(parts.get("Args", "")) | entries(parts.get("Attributes", ""))
    lines += [f"- `{key}`: {meaning}" for key, meaning in named.items()]
    for key, member in members(value).items() if inspect.isclass(value) else ():
        shown = key if isinstance(member, property) else call(key, member)
        lines.append(f"- `.{shown}`: {one_line(sections(member)['Summary'])}")
    for heading in ("Returns", "Raises"):
        if heading in parts:
            lines += ["", f"**{heading}:** {one_line(parts[heading])}"]
    return [*lines, ""]


def reference() -> str:
    lines = [OPENING, ""]
    for title, names in GROUPS.items():
        lines += [f"## {title}", ""]
        for name in names.split():
            lines += describe(name)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines))


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(reference(), encoding="utf-8")
