import json
import shutil
from pathlib import Path

import pytest
from helpers import DATA, Coin, right_with, stored_run

import eartest
from eartest.datasets.subsets import select

RELEASED_RUN = DATA / "formats" / "1" / "default-run"
FIXED = "python:helpers:Fixed"


def test_an_edition_opens_by_name(full, cli):
    assert eartest.open_dataset("Edition-2").fingerprint == full.fingerprint
    code, _, error = cli("export", "edition-9", "out")
    assert (code, "Unknown edition" in error) == (2, True)


def test_a_dataset_folder_with_the_name_of_an_edition_keeps_opening(small):
    shutil.copytree(small.location, "edition-1")
    assert eartest.open_dataset("edition-1").fingerprint == small.fingerprint


@pytest.mark.slow
def test_a_released_run_resumes_in_its_usual_folder_with_the_cache_deleted(monkeypatch, tmp_path):
    monkeypatch.setenv("EARTEST_CACHE", str(tmp_path / "empty"))
    shutil.copytree(RELEASED_RUN, "runs/fixed-f8ab8a")
    asked = {"limit": 20, "name": "fixed"}
    assert eartest.dry_run(FIXED, **asked).reused == 18
    result = eartest.evaluate(FIXED, **asked)
    assert (result.folder, result.reused, result.asked) == (Path("runs/fixed-f8ab8a"), 18, 2)
    assert result.score.edition == "edition-1"


@pytest.mark.slow
def test_a_new_or_fresh_run_takes_the_newest_edition_and_stays_on_it():
    shutil.copytree(RELEASED_RUN, "runs/fixed-f8ab8a")
    shutil.copytree(RELEASED_RUN, "named")
    for settings in ({"name": "other"}, {"fresh": True}, {}, {"out": "named", "fresh": True}):
        assert eartest.evaluate(FIXED, limit=2, **settings).score.edition == "edition-2"
    assert eartest.score("runs/fixed-f8ab8a").overall.n == 18


@pytest.mark.slow
@pytest.mark.parametrize("out", [None, "mine"])
def test_a_diagnosis_resumes_on_its_edition(out):
    eartest.diagnose(Coin(), "edition-1", limit=2, out=out, name="coin")
    model = Coin()
    with pytest.warns(UserWarning, match="Nothing was asked"):
        eartest.diagnose(model, limit=2, out=out, name="coin")
    assert model.requests == []


def test_a_listening_test_resumes_on_its_edition(first_edition, monkeypatch):
    def enrol(app, host, port, key):
        codes.append(app.enrol())

    codes = []
    monkeypatch.setattr("eartest.study.routes.listening_app", lambda test: test)
    monkeypatch.setattr("eartest.study.serve._serve", enrol)
    eartest.listen(first_edition)
    eartest.listen()
    assert [path.name for path in Path("runs").iterdir()] == ["people-f8ab8a"]
    assert len(eartest.open_run("runs/people-f8ab8a").manifest.listeners) == 2


def test_scores_and_reports_name_the_edition(full, small, cli):
    run = stored_run("run", full, right_with(0.7), items=select(full.items, limit=18))
    assert "model on edition-2" in cli("score", run)[1]
    assert json.loads(cli("score", run, "--json")[1])["edition"] == "edition-2"
    page = eartest.build_report([run, RELEASED_RUN], "report", items=False).read_text()
    assert all(f"This is edition-{number}" in page for number in (1, 2))
    assert eartest.score(stored_run("other", small, right_with(0.7))).edition is None
    with pytest.raises(eartest.EartestError, match="--dataset edition-1"):
        eartest.compare(RELEASED_RUN, run)


def test_details_show_crossed_fours_apart(small, cli):
    run = stored_run("run", small, lambda item, repeat: "maybe" if item.four_id else item.answer)
    details = json.loads(cli("score", run, "--details", "--json")[1])
    fours = details["crossed_fours"]
    assert list(fours) == ["sti", "sfc", "tsr", "ttlr", "overall"]
    assert fours["overall"]["n"] == sum(item.four_id is not None for item in small.items)
    assert fours["tsr"]["accuracy"] == 0 < details["tasks"]["tsr"]["accuracy"]
    assert "on crossed fours only" in cli("score", run, "--details")[1]
