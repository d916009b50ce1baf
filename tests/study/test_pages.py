import csv
import json
import subprocess
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from helpers import EARTEST, free_port, read_lines, right_with, stored_run
from playwright.sync_api import expect

import eartest
from eartest.study.design import Study, playlist, read_study
from eartest.study.links import Link, guarded
from eartest.study.listening import ListeningTest
from eartest.study.routes import listening_app


@contextmanager
def serving(*arguments):
    with subprocess.Popen(
        [*EARTEST, *map(str, arguments)], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield next(line.split()[1] for line in process.stdout if line.startswith("Open"))
        finally:
            process.kill()


def join(browser, url, seen):
    page = browser.new_context().new_page()
    page.on("response", lambda response: seen.append(response.url))
    page.on(
        "requestfinished",
        lambda r: (
            "listeners" in r.url and "audio" not in r.url and seen.append(r.response().text())
        ),
    )
    page.goto(url)
    page.click("#check")
    page.check("#heard")
    page.check("#agreed")
    page.click("#start")
    return page


def hear_out(page):
    page.click("#play")
    page.wait_for_function("() => !audio.paused && audio.duration > 0")
    page.evaluate("() => { audio.currentTime = audio.duration - 0.02 }")
    expect(page.locator("#yes")).to_be_enabled()


def answer(page, key):
    hear_out(page)
    count = page.inner_text("#count")
    page.keyboard.press(key)
    page.keyboard.press(key)
    page.wait_for_function("(before) => count.textContent !== before || !done.hidden", arg=count)


def test_two_listeners_across_a_reload_and_a_restart(full, browser, cli):
    Path("study.toml").write_text(
        'consent = "<b>Agree?</b>"\npractice = 1\nreplays = 1\nblocks = 54\n'
    )
    command, seen = (
        [
            "listen",
            full.location,
            "--out",
            "people",
            "--study",
            "study.toml",
            "--port",
            free_port(),
        ],
        [],
    )
    with serving(*command) as url:
        first, second = join(browser, url, seen), join(browser, url, seen)
        for _ in range(3):
            answer(first, "y")
            answer(second, "n")
        first.reload()
        expect(first.locator("#count")).to_have_text("Clip 3 of 8")
        hear_out(second)
    second.keyboard.press("u")
    expect(second.locator("#problem")).to_contain_text("Waiting for the server")
    with serving(*command):
        expect(second.locator("#count")).to_have_text("Clip 4 of 8", timeout=20_000)
        first.reload()
        for page, key, left in ((first, "y", 6), (second, "n", 5)):
            for _ in range(left):
                answer(page, key)
            expect(page.locator("#done")).to_be_visible()
            page.context.close()

    stored = read_lines("people/replies.jsonl")
    assert len(stored) == len({(r["id"], r["repeat"]) for r in stored}) == 18
    rows = list(csv.DictReader(cli("responses", "people")[1].splitlines()))
    assert Counter((r["listener"], r["reply"]) for r in rows) == {
        ("listener 1", "yes"): 8,
        ("listener 2", "no"): 7,
        ("listener 2", "unclear"): 1,
    }
    score = eartest.score("people")
    assert (score.overall.relevance, score.listening.agreement) == (15 / 16, [])
    received = "".join(seen)
    assert not any(
        text in received for item in full.items for text in (item.id, item.question, item.template)
    )
    stored_run("model", full, right_with(0.5))
    assert eartest.compare("people", "model").overall.n == 16
    assert (
        "items that listeners miss most"
        in eartest.build_report(["people", "model"], "report").read_text()
    )


def test_blocks_overlap_and_orders_differ(small):
    tested, study = small.items[:216], Study(blocks=6)
    blocks = [playlist(tested, study, listener, f"code{listener}") for listener in range(7)]
    assert Counter(Counter(item.id for block in blocks[:6] for item in block).values()) == {2: 216}
    assert blocks[0] != blocks[6]
    assert {item.id for item in blocks[0]} == {item.id for item in blocks[6]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("replay = 1", "Did you mean 'replays'"),
        ("blocks = 0", "from 1 up"),
        ("consent = yes", "not valid TOML"),
    ],
)
def test_a_bad_study_file_is_refused(text, cause):
    Path("study.toml").write_text(text)
    with pytest.raises(eartest.EartestError, match=cause):
        read_study(Path("study.toml"))


def test_guards(small):
    test = ListeningTest(small, Study(), Path("people"))
    link = Link(Path("people/listeners.jsonl"), Path("people"))
    with test.running():
        # In process: nothing is bound.
        app, path = guarded(listening_app(test), "0.0.0.0", link)
        assert guarded(app, "0.0.0.0", link)[1] == path
        client = TestClient(app)
        assert [
            client.get(url).status_code
            for url in ("/", "/api/study", path, f"{path}static/page.js")
        ] == [
            404,
            404,
            200,
            200,
        ]
        assert client.post(f"{path}api/listeners", content='{"consent": true}').status_code == 400
        own = (
            f"{path}api/listeners/"
            + client.post(f"{path}api/listeners", json={"consent": True}).json()["code"]
        )
        assert client.get(f"{own}/audio/1").status_code == 409
        assert (
            client.post(f"{own}/answers", json={"position": 0, "answer": "maybe"}).status_code
            == 422
        )
        assert [
            client.post(f"{own}/answers", json={"position": 0, "answer": "no"}).json()["position"]
            for _ in "12"
        ] == [1, 1]
        never_shared = Link(Path("other/listeners.jsonl"), Path("other"))
        local, _ = guarded(listening_app(test), "127.0.0.1", never_shared)
        assert [
            TestClient(local, f"http://{host}").get("/").status_code
            for host in ("localhost", "other.test")
        ] == [
            200,
            400,
        ]
    holders = [file for file in Path("people").iterdir() if path.strip("/") in file.read_text()]
    assert holders == [link.file]
    assert link.file.stat().st_mode & 0o077 == 0
    with (
        pytest.raises(eartest.EartestError, match="blocks was 1"),
        ListeningTest(small, Study(blocks=3), Path("people")).running(),
    ):
        pass


def test_a_review_fills_the_human_column(small, browser, cli):
    stored_run(
        "run",
        small,
        lambda item, _: "Yes" if item.answer == "yes" else "<img src=x>",
        items=small.items[:20],
    )
    with serving("review", "run", "--reviewer", "ab", "--sample", 4, "--port", 0) as url:
        page = browser.new_page()
        page.goto(url)
        for number in range(1, 5):
            expect(page.locator("#count")).to_have_text(f"Reply {number} of 4")
            page.click({"Yes": "#correct", "<img src=x>": "#unrelated"}[page.inner_text("#reply")])
        expect(page.locator("#done")).to_be_visible()
        page.close()
    judging = json.loads(cli("score", "run", "--json", "--details")[1])["judging"]
    assert judging["agreement"] == [
        {"first": "reader", "second": "ab (person)", "n": 4, "share": 1, "kappa": 1}
    ]
    assert judging["judges"]["ab (person)"]["kinds"] == {"unrelated": 2}
