import pytest
from helpers import Able, Coin, key_of

import eartest
from eartest.scoring.diagnosis import CANNOT_TELL, HEARING, NO_FAILURE, REASONING, SPEECH


@pytest.fixture(autouse=True)
def _short_report(monkeypatch):
    monkeypatch.setattr("eartest.report.browser.SAMPLE_ITEMS", 4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("right_under", "verdict"),
    [
        (["described"], HEARING),
        ([], REASONING),
        (["described", "text-question"], SPEECH),
        (["described", "text-question", None], NO_FAILURE),
    ],
)
def test_the_cause_is_named(small, right_under, verdict):
    able = Able(small, small.items, *right_under)
    # A coin would now and then do better under one control by luck, in one of the nine tasks.
    diagnosis = eartest.diagnose(lambda r: able.known.get(key_of(r.prompt, r.audio), "No"), small)
    verdicts = [finding.verdict for finding in diagnosis.tasks.values()]
    assert diagnosis.overall.verdict == verdict
    assert set(verdicts) <= {verdict, CANNOT_TELL}
    # Sixty items in fours are too few to rule every failure out.
    assert verdicts.count(verdict) >= (5 if verdict == NO_FAILURE else 8)
    assert diagnosis.overall.conditions["question-only"].accuracy == 0.5


def test_too_few_items_cannot_tell(small):
    assert (
        eartest.diagnose(Able(small, small.items, "described"), small, limit=2).overall.verdict
        == CANNOT_TELL
    )


def test_controls_that_a_model_cannot_take_are_named(small):
    diagnosis = eartest.diagnose(
        type("AudioOnly", (Coin,), {"takes_text_alone": False})(), small, limit=18
    )
    assert [note.split(".")[0] for note in diagnosis.notes[:2]] == [
        "Not run: transcript",
        "Not run: described",
    ]
    assert diagnosis.overall.verdict == CANNOT_TELL


@pytest.mark.slow
@pytest.mark.parametrize(
    ("right_under", "reason"),
    [
        ([None], "the text-question control should be easier than plain"),
        ([None, "text-question"], "the described control should be easier than text-question"),
        (["text-question"], "the described control should be easier than text-question"),
    ],
)
def test_a_control_that_does_harm_voids_the_verdict(small, right_under, reason):
    diagnosis = eartest.diagnose(Able(small, small.items, *right_under), small, limit=108)
    for finding in (diagnosis.overall, *diagnosis.tasks.values()):
        assert (finding.verdict, finding.causes, finding.losses) == (CANNOT_TELL, [], {})
    assert [note.level for note in diagnosis.notes if reason in note] == ["warning"]
