import json
from pathlib import Path

import pytest
from helpers import Able, Coin
from planted import FAULTS, Planted, as_model, facts_behind, requests_for

import eartest
from eartest.scoring.diagnosis import CANNOT_TELL, COMBINING, HEARING, NO_FAILURE, REASONING, SPEECH


@pytest.fixture(autouse=True)
def _short_report(monkeypatch):
    monkeypatch.setattr("eartest.report.browser.SAMPLE_ITEMS", 4)


@pytest.fixture(scope="module")
def animals():
    """Each item has a fact that is heard and one that is known."""
    return eartest.generate(tasks=["sr"], per_task=80)


@pytest.fixture(scope="module")
def planted(animals):
    parts = eartest.generate(parts_of=animals)
    requests = requests_for(animals, animals.items, [None, "text-question", "described"])
    requests |= requests_for(parts, parts.items, [None, "text-question"])
    return lambda fault: as_model(Planted(facts_behind(parts), fault), requests)


@pytest.mark.slow
@pytest.mark.parametrize("fault", [*FAULTS, None])
def test_the_cause_is_named(animals, planted, fault):
    diagnosis = eartest.diagnose(planted(fault), animals, out="runs")
    assert diagnosis.overall.verdict == diagnosis.tasks["sr"].verdict == (fault or NO_FAILURE)
    assert diagnosis.overall.conditions["question-only"].accuracy == 0.5
    assert Path("runs/parts-text-question").exists() == (fault == SPEECH)


@pytest.mark.slow
def test_a_model_that_only_fails_to_combine_shows_the_gap(animals, planted, browser):
    diagnosis = eartest.diagnose(planted(COMBINING), animals, out="runs")
    gap = json.loads(json.dumps(diagnosis.to_json()))["composition"]
    assert (gap["parts"], gap["whole_given_parts"]) == (1, gap["whole"])
    assert gap["ci95"][0] < 0.5 < gap["ci95"][1]
    assert gap["n"] == 80
    asked = eartest.open_run("runs/parts").items
    assert {i.id for i in asked} == {i.id for i in eartest.generate(parts_of=animals)}
    with browser.new_page() as page:
        page.goto(eartest.build_report(["runs"], "again", dataset=animals).resolve().as_uri())
        assert "it fails to combine" in page.inner_text("#found")
        page.goto(Path("runs/report/index.html").resolve().as_uri())
        page.get_by_text("Wrong answers with").click()
        parts = page.locator(".parts").first
        parts.locator("summary").click()
        assert parts.locator("audio").count() == parts.locator("[data-outcome=right]").count() >= 4


@pytest.mark.parametrize(("right_under", "verdict"), [(["described"], HEARING), ([], REASONING)])
def test_without_parts_the_controls_decide(right_under, verdict):
    tunes = eartest.generate(tasks=["atd"], per_task=40)
    diagnosis = eartest.diagnose(Able(tunes, tunes.items, *right_under), tunes)
    assert (diagnosis.overall.verdict, diagnosis.composition) == (verdict, None)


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
def test_a_control_that_does_harm_voids_the_verdict(right_under, reason):
    """These have no parts, so the verdict rests on both controls."""
    made = eartest.generate(only=["atd_0", "crsi_0"], per_task=54)
    diagnosis = eartest.diagnose(Able(made, made.items, *right_under), made)
    for finding in (diagnosis.overall, *diagnosis.tasks.values()):
        assert (finding.verdict, finding.causes, finding.losses) == (CANNOT_TELL, [], {})
    assert [note.level for note in diagnosis.notes if reason in note] == ["warning"]
