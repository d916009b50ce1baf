import copy
import json
import shutil

import pytest
from helpers import DATA, stored_run

import eartest
from eartest.asking.loop import Errand, StopRule, ask_all
from eartest.notes import Level, is_urgent


class Echo:
    def answer(self, request):
        if request.prompt == "bad":
            raise eartest.RequestError("No good.")
        return request.prompt


class Say(Errand):
    """Asks each prompt in turn."""

    def __init__(self, stored, *prompts):
        self.stored, self.prompts = stored, list(prompts)

    @property
    def owed(self):
        return len(self.prompts)

    def next_request(self):
        return eartest.Request(self.prompts[0])

    def receive(self, replies, seconds):
        del self.prompts[0]
        self.stored.append(replies[0].text)
        return [replies[0].text]


class AtMost(StopRule):
    def __init__(self, limit):
        self.left = limit

    def observe(self, results):
        self.left -= len(results)

    def reason_to_stop(self):
        return None if self.left > 0 else "Enough."


def test_an_errand_is_asked_until_it_is_done_or_fails():
    stored, steps = [], []
    source = [Say(stored, "a", "b"), Say(stored, "bad", "never"), Say(stored, "c")]
    ending = ask_all(eartest.load_model(Echo()), source, advance=steps.append)
    assert (stored, sum(steps)) == (["a", "b", "c"], 5)
    assert (ending.stored, ending.last_failure, ending.error) == (3, "No good.", None)


@pytest.mark.parametrize("limit", [0, 3])
def test_a_stop_rule_ends_an_endless_source(limit):
    stored = []
    endless = iter(lambda: Say(stored, "a"), None)
    rules = [AtMost(100), AtMost(limit)]
    ending = ask_all(
        eartest.load_model(Echo()), endless, stop_rules=rules, advance=lambda steps: None
    )
    assert (len(stored), ending.rule_reason) == (limit, "Enough.")


def test_a_note_is_urgent_by_its_level_and_not_by_its_text(small):
    run = stored_run("run", small, lambda item, repeat: "Yes" if repeat else None, repeats=2)
    notes = copy.deepcopy(eartest.score(run).notes)
    assert [note.level for note in notes if is_urgent(note)] == [Level.INCOMPLETE, Level.WARNING]
    assert not is_urgent("Warning: a model may write this too.")


@pytest.mark.parametrize(
    ("damage", "named"), [({"repeats": "many"}, "repeats"), ({"identity": {}}, "model")]
)
def test_a_damaged_manifest_is_refused_with_its_field(tmp_path, damage, named):
    manifest = shutil.copytree(DATA / "formats/1/run", tmp_path / "run") / "run.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | damage))
    with pytest.raises(eartest.EartestError, match=f"'{named}' in .*run.json is not valid"):
        eartest.score("run")
