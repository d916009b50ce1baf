"""A new report replaces the earlier one's files, and no others."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import DATA

import eartest

RELEASED = DATA / "formats" / "1"
USERS_FILES = {
    "notes.txt",
    "figures/mine.svg",
    "figures/drafts/leaderboard.svg",
    "tables/ablation.tex",
    "tables/paper.tex",
    "tables/tasks_2026.csv",
    "audio/cafe.mp3",
    "audio/demo/credits.csv",
}


def report(out, **arguments):
    eartest.build_report([RELEASED / "run"], out, dataset=RELEASED / "dataset", **arguments)


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture(params=["this version", "format 1", "tables named by position"])
def earlier(request):
    """A report with audio. That of format 1 has more tables, and its MP3 files were emptied."""
    if request.param == "format 1":
        shutil.copytree(RELEASED / "report", "out")
    else:
        report("out")
    if request.param == "tables named by position":
        listing = json.loads(Path("out/.eartest-report").read_text())
        for name in ("tables/tasks.csv", "tables/tasks_5.csv"):
            Path("out", name).write_text("task,n")
            listing["files"].append(name)
        Path("out/.eartest-report").write_text(json.dumps(listing))
    assert list(Path("out/audio").rglob("*.mp3"))
    return Path("out")


@pytest.mark.parametrize("items", [True, False])
def test_a_users_files_stay_and_nothing_of_the_earlier_report_does(earlier, items):
    for name in USERS_FILES:
        (earlier / name).parent.mkdir(exist_ok=True)
        (earlier / name).write_text("mine")
    report(earlier, items=items)
    report("fresh", items=items)
    assert contents(earlier) == contents("fresh") | dict.fromkeys(USERS_FILES, b"mine")


def test_an_edited_file_is_kept_beside_its_successor():
    report("out")
    written = contents("out")
    for edit in ("first", "second"):
        Path("out/tables/leaderboard.tex").write_text(edit)
        report("out")
    assert contents("out") == written | {
        "tables/leaderboard-edited-1.tex": b"first",
        "tables/leaderboard-edited-2.tex": b"second",
    }


def test_no_empty_folder_is_left(earlier):
    report(earlier, items=False)
    assert not (earlier / "audio").exists()


def test_a_users_file_under_a_name_that_is_needed_stops_the_report():
    report("out", items=False)
    Path("out/tables/listening_listeners-people.tex").write_text("mine")
    before = contents("out")
    with pytest.raises(eartest.EartestError, match=r"listeners-people\.tex.*Move that file"):
        eartest.build_report([RELEASED / "listening"], "out", items=False)
    assert contents("out") == before


def test_an_interrupted_report_leaves_the_earlier_one_whole(earlier, monkeypatch):
    def interrupt(samples):
        raise KeyboardInterrupt

    before = contents(earlier)
    monkeypatch.setattr("eartest.report.shown.encode_mp3", interrupt)
    with pytest.raises(KeyboardInterrupt):
        report(earlier)
    assert contents(earlier) == before


def test_a_listing_cannot_name_a_file_outside_the_report():
    report("out", items=False)
    Path("thesis.tex").write_text("mine")
    Path("out/.eartest-report").write_text(json.dumps({"format": 2, "files": ["../thesis.tex"]}))
    with pytest.raises(eartest.EartestError, match="damaged"):
        report("out", items=False)
    assert Path("thesis.tex").exists()
