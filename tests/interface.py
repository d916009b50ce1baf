"""What a program can rely on: names, parameters, attributes, flags and routes.

To pin a new release, run this file and save its output under data/releases/.
"""

import dataclasses
import inspect
import json
import typing

import eartest
from eartest.cli import app


def parameters(function):
    """Each parameter's kind and default, in order."""
    found = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD and typing.get_args(parameter.annotation):
            (options,) = typing.get_args(parameter.annotation)
            found |= {key: {"kind": "KEYWORD_ONLY"} for key in sorted(options.__optional_keys__)}
        elif parameter.default is parameter.empty:
            found[name] = {"kind": parameter.kind.name, "required": True}
        else:
            found[name] = {"kind": parameter.kind.name}
            if isinstance(parameter.default, str | int | float | None):
                found[name]["default"] = parameter.default
    return found


def attributes(instance):
    fields = dataclasses.fields(instance) if dataclasses.is_dataclass(instance) else ()
    names = {*dir(instance), *(field.name for field in fields)}
    inherited = set(dir(Exception)) | set(dir(tuple))
    return sorted(name for name in names - inherited if not name.startswith("_"))


def callables():
    """The exported functions and classes, and the classes' own methods."""
    found = {}
    for name in eartest.__all__:
        value = getattr(eartest, name)
        is_error = inspect.isclass(value) and issubclass(value, Exception)
        if callable(value) and (not is_error or "__init__" in vars(value)):
            found[name] = value
        for method, function in vars(value).items() if inspect.isclass(value) else ():
            if inspect.isfunction(function) and not method.startswith("_"):
                found[f"{name}.{method}"] = function
    return found


def commands(group=app, prefix=""):
    """Each command's arguments in order, and its flags with their defaults."""
    found = {}
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            found |= commands(command, f"{name} ")
            continue
        found[prefix + name] = {
            "arguments": [
                {"required": parameter.required, "many": parameter.nargs == -1}
                for parameter in command.params
                if parameter.param_type_name == "argument"
            ],
            "flags": {
                flag: _flag(parameter)
                for parameter in command.params
                if parameter.param_type_name == "option"
                for flag in parameter.opts
            },
        }
    return found


def _flag(option):
    default = option.default if isinstance(option.default, str | int | float) else None
    return {
        "takes_value": not option.is_flag,
        "repeats": option.multiple,
        "required": option.required,
        "default": None if option.is_flag else default,
    }


def routes():
    from eartest.study.routes import listening_app, review_app

    class Anything:
        def state(self):
            return {}

    apps = {"listen": listening_app(Anything()), "review": review_app(Anything())}
    return {
        name: sorted(
            f"{method} {route.path}"
            for route in served.routes
            for method in getattr(route, "methods", ["GET"])
        )
        for name, served in apps.items()
    }


def results(formats):
    """The objects that public functions return, from the stored folders in `formats`."""
    dataset = eartest.open_dataset(formats / "dataset")
    run, score = eartest.open_run(formats / "run"), eartest.score(formats / "run")
    people = eartest.score(formats / "listening")
    audit, comparison = eartest.audit(dataset), eartest.compare(run, run)
    bank = dataset.bank
    return {
        "dataset": dataset,
        "item": dataset.items[0],
        "track": dataset.items[0].tracks[1],
        "bank": bank,
        "bank.facts": bank.facts,
        "clip": bank.of_kind("speech")[0],
        "thing": bank.facts.things["dog"],
        "speaker": bank.speakers()[0],
        "line": bank.lines("neutral")[0],
        "run": run,
        "run.settings": run.settings,
        "reply": next(run.replies()),
        "score": score,
        "score.overall": score.overall,
        "score.outcomes": score.outcomes,
        "score.usage": score.usage,
        "score.judging": score.judging,
        "score.listening": people.listening,
        "audit": audit,
        "audit.overall": audit.overall,
        "comparison": comparison,
        "comparison.overall": comparison.overall,
    }


def snapshot(formats):
    exported = {name: getattr(eartest, name) for name in eartest.__all__}
    return {
        "homes": {name: getattr(value, "__module__", None) for name, value in exported.items()},
        "parameters": {name: parameters(value) for name, value in callables().items()},
        "classes": {n: attributes(v) for n, v in exported.items() if inspect.isclass(v)},
        "tuples": {n: list(v._fields) for n, v in exported.items() if hasattr(v, "_fields")},
        "results": {name: attributes(value) for name, value in results(formats).items()},
        "commands": commands(),
        "routes": routes(),
    }


if __name__ == "__main__":
    from helpers import DATA

    parts = snapshot(DATA / "formats" / "1")
    sections = (
        f"{json.dumps(section)}: {{\n"
        + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
        + "\n}"
        for section, entries in parts.items()
    )
    print("{\n" + ",\n".join(sections) + "\n}")
