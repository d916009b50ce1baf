"""The training example, with real Whisper weights and very few items."""

import runpy
import sys
from pathlib import Path

import pytest
from helpers import ROOT

import eartest

EXAMPLE = ROOT / "examples" / "whisper_head"


def run_example(monkeypatch):
    sizes = "--per-task 2 --epochs 2 --limit 18 --seen-limit 2 --noise-limit 2"
    monkeypatch.syspath_prepend(EXAMPLE)
    monkeypatch.setattr(sys, "argv", ["run.py", "--out", "out", *sizes.split()])
    runpy.run_path(str(EXAMPLE / "run.py"), run_name="__main__")


def test_it_trains_and_scores_with_probabilities(monkeypatch, capsys):
    run_example(monkeypatch)
    score = eartest.score("out/score")
    assert (score.edition, score.overall.n, score.overall.coverage) == ("edition-2", 18, 1)
    assert score.to_frame().p_yes.nunique() == 18
    assert Path("out/report/index.html").is_file()
    assert "by the level of the audio over white noise" in capsys.readouterr().out


def test_it_does_not_resume_the_run_of_another_head(monkeypatch):
    Path("out").mkdir()
    with pytest.raises(SystemExit, match="exists already"):
        run_example(monkeypatch)
