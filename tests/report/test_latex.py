"""The exported LaTeX: its text and, where TeX is installed, the pages that it makes."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import stored_run

import eartest
from eartest.datasets.subsets import select

CHINESE = "这段录音里有一只狗在叫，但我无法判断问题的答案。"
REPLIES = [
    CHINESE * 12,
    ("The recording holds several sounds that are hard to tell apart. " * 5)[:300],
    "abcdefghij" * 30,
    "« Peut-e\u0302tre » zażółć, может быть 🐕 \\input{x} 50% --max-tokens \x1b[2J",
]
NAME = "cascade:openai/whisper-large-v3+meta-llama/Llama-3.3-70B-Instruct"
DOCUMENT = r"""\documentclass{article}
%s
\begin{document}
%s
\end{document}
"""


@pytest.fixture(scope="module")
def tables(small, tmp_path_factory):
    folder, items = tmp_path_factory.mktemp("latex"), small.items

    def run(name, replies):
        odd = dict(zip((item.id for item in select(items, limit=18)), replies, strict=False))
        return stored_run(
            folder / str(len(name)), small, lambda item, _: odd.get(item.id, item.answer), name=name
        )

    runs = [run(NAME, REPLIES[:3]), run("模型", REPLIES[3:]), run("other", REPLIES[:1] * 3)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("eartest.report.browser.SAMPLE_ITEMS", 2)  # Encoding audio is slow.
        return eartest.build_report(runs, folder / "report").parent / "tables"


def test_long_cells_wrap_and_keep_their_words(tables):
    latex = (tables / "failures.tex").read_text(encoding="utf-8")
    wrapped = " ".join(re.findall(r"\\parbox\[t\]\{\d+em\}\{\\raggedright (.*?)\\strut\}", latex))
    assert all(reply in wrapped.replace(r"\allowbreak{}", "") for reply in REPLIES[:3])
    assert max(map(len, re.split(r" |\\allowbreak\{\}", wrapped))) < 30


def test_a_long_table_continues_on_another_page_with_every_row(tables):
    floats = (tables / "templates-other.tex").read_text().split(r"\begin{table}")[1:]
    rows = [part.count(r"\\") - 1 for part in floats]
    assert sum(rows) == len((tables / "templates-other.csv").read_text().splitlines()) - 1
    assert max(rows) <= 40
    assert all("continued" in part for part in floats[1:])


def compiled(engine, preamble, tables):
    """The log of a document that holds every table."""
    if not shutil.which(engine):
        pytest.skip(f"needs {engine} on PATH")
    body = "\\clearpage\n".join(
        path.read_text(encoding="utf-8") for path in sorted(tables.glob("*.tex"))
    )
    Path("paper.tex").write_text(DOCUMENT % (preamble, body), encoding="utf-8")
    command = [engine, "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, capture_output=True, check=False, timeout=300)
    log = Path("paper.log").read_text(errors="replace")
    assert done.returncode == 0, re.findall(r"^!.*", log, re.M)[:5]
    return log


def test_pdflatex_needs_no_package(tables):
    assert "Output written" in compiled("pdflatex", "", tables)


@pytest.mark.parametrize("engine", ["pdflatex", "lualatex"])
def test_with_graphicx_nothing_leaves_the_page(engine, tables):
    log = compiled(engine, r"\usepackage{graphicx}", tables)
    assert re.findall(r"Overfull.*|Float too large.*", log) == []
