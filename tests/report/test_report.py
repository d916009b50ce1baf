import csv
import io
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import soundfile
from helpers import right_with, stored_run

import eartest
from eartest.datasets.subsets import select
from eartest.report.shown import encode_mp3

HOSTILE = ["</script><script>window.hacked=1</script>", "=cmd()", r"\input{x} 50% a_b & $ # | ~ ^"]
NAME = "=<b>m_1</b>"


@pytest.fixture(scope="module")
def runs(small, tmp_path_factory):
    folder, items = tmp_path_factory.mktemp("runs"), select(small.items, limit=36)
    odd = dict(zip((item.id for item in items), HOSTILE, strict=False))
    return [
        stored_run(
            folder / "a",
            small,
            lambda item, _: odd.get(item.id, item.answer),
            items=items,
            name=NAME,
        ),
        stored_run(folder / "b", small, right_with(0.5), items=items, repeats=2),
    ]


@pytest.fixture(scope="module")
def report(runs, tmp_path_factory):
    return eartest.build_report(runs, tmp_path_factory.mktemp("report"))


@pytest.mark.parametrize("width", [1280, 380])
def test_the_page_filters_plays_and_keeps_replies_as_text(report, browser, width):
    page, problems, fetched = browser.new_page(viewport={"width": width, "height": 800}), [], []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(report.as_uri())
    assert "listeners have not yet checked" in page.inner_text("main")
    page.select_option("[name=task]", "sr")
    assert page.locator(".unit").count() == page.locator(".unit[data-template^=sr_]").count() == 2
    assert page.locator(".unit audio").count() == page.locator(".timeline").count() == 4
    page.locator(".timeline").first.click(position={"x": 1, "y": 5})
    page.wait_for_function("document.querySelector('audio').currentTime > 0.3")
    page.select_option("[name=task]", "")
    page.select_option("[name=outcome]", "no answer")
    assert page.inner_text("#count") == "3 items match."
    assert set(page.locator(".reply[data-outcome='no answer'] .text").all_inner_texts()) == set(
        HOSTILE
    )
    page.select_option("[name=kind]", index=1)
    assert page.inner_text("#count") != "3 items match."
    assert page.evaluate("[window.hacked, document.documentElement.scrollWidth <= innerWidth]") == [
        None,
        True,
    ]
    assert problems == []
    assert all(url.startswith(("file:", "data:")) for url in fetched)
    page.close()


def test_replies_and_names_stay_text_in_every_export(report):
    tables = report.parent / "tables"
    for path in tables.glob("*.csv"):
        with path.open(encoding="utf-8") as file:
            assert not any(
                cell.startswith(("=", "+", "@")) for row in csv.reader(file) for cell in row
            )
    markdown, latex = ((tables / f"failures.{suffix}").read_text() for suffix in ("md", "tex"))
    assert "<" not in markdown
    assert r"\\input{x} 50% a\_b &amp; \$ # \|" in markdown
    assert (
        r"\textbackslash{}input\{x\} 50\% a\_b \& \$ \# \textbar{} "
        r"\textasciitilde{} \textasciicircum{}" in latex
    )
    figures = list((report.parent / "figures").glob("*.svg"))
    assert len(figures) == 3
    assert all(
        NAME in "".join(ElementTree.parse(figure).getroot().itertext()) for figure in figures
    )


def test_no_items_leaves_out_audio_labels_and_replies(runs, small):
    eartest.build_report(runs, "report")
    eartest.build_report(runs, "report", items=False)
    text = "".join(path.read_text() for path in Path("report").rglob("*") if path.is_file())
    assert not any(secret in text for item in small.items for secret in (item.id, item.question))
    assert "cmd()" not in text


def test_a_folder_of_other_files_is_left_alone(runs):
    Path("mine/audio").mkdir(parents=True)
    with pytest.raises(eartest.EartestError, match="already exists"):
        eartest.build_report(runs, "mine")


def test_the_audio_is_the_items_own(small):
    samples = small.audio(small.items[0])
    heard, rate = soundfile.read(io.BytesIO(encode_mp3(samples)))
    lead_in = 1105  # Samples that MP3 adds, which come to 69 ms.
    assert rate == 16_000
    assert np.corrcoef(heard[lead_in:][: len(samples)], samples)[0, 1] > 0.95
