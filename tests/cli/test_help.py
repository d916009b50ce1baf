import re

import pytest

import eartest
from eartest.cli import app
from eartest.models.names import name_forms
from eartest.tasks.names import TASK_FOLDERS


@pytest.mark.parametrize("command", ["run", "diagnose", "stress"])
def test_help_names_every_kind_of_model_and_task_and_groups_every_option(command, cli):
    _, text, _ = cli(command, "--help")
    first_words = re.findall(r"^  (\S+?),? ", text, re.M)
    flags = [each.opts[0] for each in app.commands[command].params if each.opts[0].startswith("-")]
    for name in [*name_forms(), *TASK_FOLDERS, *flags]:
        assert first_words.count(name) == 1, name
    ungrouped = text.partition("Other options:")[2]
    assert re.findall(r"--[\w-]+", ungrouped) == ["--json", "--help"]


def test_every_column_and_task_of_a_score_is_explained_under_it(cli, small):
    eartest.evaluate(lambda request: "Yes", small, limit=36, repeats=2, out="run")
    _, text, _ = cli("score", "run", "--details")
    table, _, key = text.partition("What the rows and columns mean")
    header = next(line for line in table.splitlines() if line.startswith("task"))
    explained = " ".join(line.partition(":")[0] for line in key.splitlines()).replace(",", "")
    assert {*header.split()[1:], *TASK_FOLDERS} <= set(explained.split())
