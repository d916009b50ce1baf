"""Two imported sets may give one id to different items."""

import json
import re
import shutil
from pathlib import Path

import pytest
import soundfile
from helpers import pitch, stored_run, tone

import eartest

# The pitch of each set's audio, and the label of its items.
SETS = {"low": (300, "yes"), "high": (900, "no")}


def imported_run(name, folder):
    hertz, answer = SETS[name.removesuffix("-copy")]
    Path(folder).mkdir()
    records = [
        {"instance_id": f"sr_{n}", "template_id": "sr_1", "question": "Low?", "answer": answer}
        for n in range(2)
    ]
    Path(folder, "metadata.json").write_text(json.dumps(records))
    for record in records:
        soundfile.write(f"{folder}/{record['instance_id']}.wav", tone(hertz), 16_000)
    dataset = eartest.open_dataset(folder)
    return stored_run(f"run-{name}", dataset, lambda item, _: item.answer, name=name)


def shown_items(page):
    data = re.search(r'type="application/json">(.*?)</script>', page.read_text())[1]
    return [item for unit in json.loads(data) for item in unit]


@pytest.fixture
def page():
    return eartest.build_report([imported_run(name, name) for name in SETS], "report").absolute()


def test_each_item_keeps_its_own_label_audio_and_replies(page):
    heard = []
    for item in shown_items(page):
        (reply,) = item["replies"]
        samples, _ = soundfile.read(page.parent / item["audio"])
        heard.append((reply["run"], (round(pitch(samples), -2), item["answer"])))
    assert sorted(heard) == sorted([*SETS.items()] * 2)


def test_the_page_names_each_items_dataset_and_filters_by_it(page, browser):
    with browser.new_page() as tab:
        tab.goto(page.as_uri())
        assert tab.inner_text("#count") == "4 items match."
        tab.select_option("[name=dataset]", "“high”")
        assert sorted(tab.locator(".item > .note").all_inner_texts()) == [
            f"dataset “high” · sr_{n} · the answer is no" for n in range(2)
        ]


def test_one_set_in_two_places_is_shown_once_from_the_copy_that_is_left():
    runs = [imported_run("low", "first"), imported_run("low-copy", "second")]
    shutil.rmtree("first")
    page = eartest.build_report(runs, "report")
    assert [(len(item["replies"]), bool(item["audio"])) for item in shown_items(page)] == [
        (2, True)
    ] * 2
    assert "was not found" not in page.read_text()


def test_the_page_warns_that_the_scores_do_not_compare(page):
    assert "were not asked the same items" in page.read_text()
