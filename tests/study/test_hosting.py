"""Hosting a study or a review: what the host is told, and what lasts across a restart."""

import hashlib
import re
import shutil
import unicodedata
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient
from helpers import DATA, read_lines, stored_run, write_lines

import eartest
from eartest.study.design import Study
from eartest.study.listening import ListeningTest

VERSION_1 = DATA / "formats" / "1"
TINY = VERSION_1 / "official"
APPLE_DOUBLE = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X        \x00\x02\xff\xfe"


@pytest.fixture
def serve(cli, capsys, monkeypatch):
    """Runs a command with no socket, and calls `visit(client)` while it serves.

    The client's base is the printed link.
    """
    monkeypatch.setenv("EARTEST_CACHE", str(Path("cache").resolve()))

    def no_socket(address, family):
        class Unbound(nullcontext):
            def getsockname(self):
                return address

        return Unbound()

    def run(*arguments, visit=lambda client: None):
        served = SimpleNamespace()

        def instead_of_serving(server, sockets):
            served.out, served.err = capsys.readouterr()
            served.link = re.search(r"^Open (\S+)", served.out, re.M)[1]
            served.found = visit(TestClient(server.config.app, served.link))

        monkeypatch.setattr("socket.create_server", no_socket)
        monkeypatch.setattr("uvicorn.Server.run", instead_of_serving)
        served.code, _, served.error = cli(*arguments)
        return served

    return run


def join(client):
    return client.post("api/listeners", json={"consent": True}).json()["code"]


def join_and_answer(client):
    code = join(client)
    client.post(f"api/listeners/{code}/answers", json={"position": 0, "answer": "no"})
    return code


def label_one(client):
    position = client.get("api/review").json()["position"]
    return client.post("api/labels", json={"position": position, "ruling": "correct"}).json()


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


# Blocks.


@pytest.fixture
def three_blocks():
    dataset = eartest.open_dataset(TINY)
    return lambda: ListeningTest(dataset, Study(practice=0, blocks=3, overlap=1), Path("people"))


def finish(test, code):
    for position in range(test.state(code)["total"]):
        test.answer(code, position, "yes", 1)


def blocks():
    return [line["block"] for line in read_lines("people/listeners.jsonl")]


@pytest.mark.parametrize("visitors", ["FLFF", "LLFFF", "FLFLF"])
def test_an_unfinished_block_is_handed_out_again(three_blocks, visitors):
    """F finishes, and L presses Start and leaves."""
    test = three_blocks()
    with test.running():
        for visitor in visitors:
            code = test.enrol()
            if visitor == "F":
                finish(test, code)
    assert eartest.score("people").overall.coverage == 1


def test_listeners_who_start_together_are_spread_until_they_go_quiet(three_blocks, monkeypatch):
    test = three_blocks()
    with test.running():
        codes = [test.enrol() for _ in range(6)]
        assert blocks() == [1, 2, 3, 1, 2, 3]
        for code in (codes[1], codes[4]):
            test.answer(code, 0, "yes", 1)
        for code in (codes[0], codes[2]):
            finish(test, code)
        test.enrol()
        assert blocks()[-1] == 1
        monkeypatch.setattr("eartest.study.listening._GONE_AFTER_SECONDS", -1)
        test.enrol()
        assert blocks()[-1] == 2


def test_a_block_and_a_ticket_outlive_a_restart(three_blocks):
    test = three_blocks()
    with test.running():
        finish(test, test.enrol())
        test.enrol()
        finish(test, test.enrol())
        code = test.enrol("a ticket of a page")
        audio = test.audio(code, 0)
    test = three_blocks()
    with test.running():
        assert (test.enrol("a ticket of a page"), test.audio(code, 0)) == (code, audio)
    assert blocks() == [1, 2, 3, 2]


def test_listeners_stored_without_a_block_keep_theirs(three_blocks):
    test = three_blocks()
    with test.running():
        codes = [test.enrol() for _ in range(4)]
        audios = [test.audio(code, 0) for code in codes]
    lines = [{"code": code, "listener": number} for number, code in enumerate(codes, 1)]
    write_lines("people/listeners.jsonl", lines)
    test = three_blocks()
    with test.running():
        assert [test.audio(code, 0) for code in codes] == audios


# What the host is told.


@pytest.mark.slow
def test_a_small_set_is_reported_with_a_size_that_is_enough(serve):
    eartest.generate("few", per_task=24)
    warning = serve("listen", "few").err
    assert re.search(r"^Warning: .* sr has \d", warning)
    eartest.generate("enough", per_task=int(re.search(r"--per-task (\d+)", warning)[1]))
    served = serve("listen", "enough")
    assert (served.err, "216 items" in served.out) == ("", True)


def test_a_set_with_nothing_to_hear_is_refused_with_the_size(serve):
    dataset = eartest.generate(per_task=24)
    dataset.items = dataset.items[:1]
    with pytest.raises(eartest.EartestError, match=r"--per-task \d+"):
        eartest.listen(dataset)


@pytest.mark.parametrize("kept", [None, [], [0], [1]], ids=["file", "all", "last", "first"])
def test_lost_codes_are_named_and_nothing_is_changed(serve, kept):
    command = ("listen", TINY, "--out", "people")
    serve(*command, visit=lambda client: [join_and_answer(client), join(client)])
    codes = Path("people/listeners.jsonl")
    lines = read_lines(codes)
    codes.unlink() if kept is None else write_lines(codes, [lines[n] for n in kept])
    before = contents("people")
    served = serve(*command)
    assert served.code == 2
    assert re.fullmatch(r"Error: people/listeners.jsonl .*Restore .*\n", served.error)
    assert contents("people") == before


def test_a_forgotten_study_file_or_dataset_is_asked_for(serve, small):
    Path("study.toml").write_text("blocks = 2")
    serve("listen", TINY, "--out", "people", "--study", "study.toml", visit=join_and_answer)
    for arguments, fix in [
        ([TINY], "blocks was 2, now 1. To go on with it, give --study"),
        ([small.location, "--study", "study.toml"], str(TINY)),
    ]:
        served = serve("listen", *arguments, "--out", "people")
        assert (served.code, fix in served.error, "--out" in served.error) == (2, True, False)


# Links.


@pytest.fixture(params=["listen", "review"])
def command(request):
    """Makes the command for a page on a run folder."""
    if request.param == "listen":
        return lambda folder: ("listen", TINY, "--out", folder)
    shutil.copytree(VERSION_1 / "run", "run")
    return lambda folder: ("review", folder)


def opens(client):
    return client.get("").status_code == 200


def test_a_link_outlives_the_cache_and_a_rename(serve, command):
    first = serve(*command("run"), "--host", "0.0.0.0")
    shutil.rmtree("cache", ignore_errors=True)
    Path("run").rename("renamed")
    again = serve(*command("renamed"), "--host", "0.0.0.0", visit=opens)
    assert (again.link, again.found) == (first.link, True)


@pytest.mark.parametrize(
    ("stored", "arguments", "key"),
    [
        ("official-listening", ["listen", TINY, "--study", "study.toml", "--out"], "run"),
        ("run", ["review", "--reviewer", "test"], "run/review/test"),
    ],
)
@pytest.mark.parametrize("host", ["0.0.0.0", "127.0.0.1"])
def test_a_link_of_the_release_is_taken_over(serve, stored, arguments, key, host):
    shutil.copytree(VERSION_1 / stored, "run")
    Path("study.toml").write_text("practice = 0")
    Path("cache/links").mkdir(parents=True)
    name = hashlib.sha256(str(Path(key).resolve()).encode()).hexdigest()[:16]
    Path("cache/links", name).write_text("given-out")
    for _ in range(2):
        served = serve(*arguments, "run", "--host", host, visit=opens)
        assert (served.link.endswith("/given-out/"), served.found) == (True, True)
        shutil.rmtree("cache", ignore_errors=True)


@pytest.mark.slow
def test_the_cache_can_be_deleted_while_people_listen(serve):
    def listen_on(client):
        code = join(client)
        shutil.rmtree("cache")
        return client.get(f"api/listeners/{code}/audio/0").status_code

    assert serve("listen", visit=listen_on).found == 200


def test_a_run_renamed_under_its_server_is_not_split(serve):
    def rename(client):
        code = join(client)
        Path("people").rename("renamed")
        client.post(f"api/listeners/{code}/answers", json={"position": 0, "answer": "no"})
        return client.post("api/listeners", json={"consent": True}).status_code

    served = serve("listen", TINY, "--out", "people", visit=rename)
    assert (served.found, "--out" in served.error, Path("people").exists()) == (503, True, False)
    assert len(read_lines("renamed/replies.jsonl")) == 1


@pytest.mark.parametrize("first", [("--public-host", "ears.test"), ("--host", "0.0.0.0")])
def test_a_secret_is_kept_by_a_restart_without_the_flag(serve, command, first):
    def look_round(client):
        return [client.get(url).status_code for url in ("", "http://127.0.0.1/")]

    secret = serve(*command("run"), *first).link.split("/")[-2]
    again = serve(*command("run"), visit=look_round)
    assert (again.link.split("/")[-2], again.found) == (secret, [200, 404])


def test_another_reviewer_of_a_shared_run_gets_a_secret_of_their_own(serve):
    shutil.copytree(VERSION_1 / "run", "run")
    first = serve("review", "run", "--reviewer", "ab", "--public-host", "ears.test")
    secret = serve("review", "run").link.split("/")[-2]
    assert (len(secret), secret in first.link) == (24, False)


@pytest.mark.parametrize("flags", [(), ("--public-host", "ears.test")])
def test_a_wrong_link_gets_a_page(serve, command, flags):
    def stray(client):
        root = client.base_url.copy_with(path="/")
        urls = (f"{root}wrong/", "index.htm", "static/none", "api/listeners/WRONG", "api/labels")
        return [client.get(url, headers={"Accept": "text/html"}) for url in urls]

    served = serve(*command("run"), *flags, visit=stray)
    for reply in served.found:
        assert (reply.is_client_error, "<h1>This link does not work" in reply.text) == (True, True)
        assert served.link.split("/")[-2] not in reply.text


def test_audio_is_served_in_ranges(serve):
    def fetch(client):
        for url in ("api/sound-check", f"api/listeners/{join(client)}/audio/0"):
            whole = client.get(url)
            size, tag = len(whole.content), whole.headers["etag"]
            assert client.head(url).headers["content-length"] == str(size)
            for wanted, start, end in [("0-1", 0, 2), ("9-", 9, size), ("-5", size - 5, size)]:
                part = client.get(url, headers={"Range": f"bytes={wanted}", "If-Range": tag})
                assert (part.status_code, part.content) == (206, whole.content[start:end])
                assert part.headers["content-range"] == f"bytes {start}-{end - 1}/{size}"
            assert client.get(url, headers={"Range": f"bytes={size}-"}).status_code == 416
        return True

    assert serve("listen", TINY, "--out", "people", visit=fetch).found


@pytest.mark.parametrize(
    "sign",
    [{"Host": "ears.test"}, {"Origin": "https://ears.test"}, {"X-Forwarded-For": "192.0.2.1"}],
)
def test_another_host_name_is_told_of_the_flag(serve, command, sign):
    def through_proxy(client):
        assert client.get("", headers={"Origin": "null"}).status_code == 200
        return client.get("", headers=sign)

    refusal = serve(*command("run"), visit=through_proxy).found
    assert (refusal.status_code, "--public-host" in refusal.text) == (400, True)


@pytest.mark.parametrize(
    ("typed", "start"),
    [("Ears.test", "https://ears.test"), ("http://ears.test:81/", "http://ears.test:81")],
)
def test_a_public_host_gets_a_secret_link(serve, command, typed, start):
    def look_round(client):
        without_slash = str(client.base_url).rstrip("/")
        return [client.get(url).status_code for url in ("", without_slash, f"{start}/")]

    served = serve(*command("run"), "--public-host", typed, visit=look_round)
    assert re.fullmatch(rf"{start}/[\w-]{{24}}/", served.link)
    assert served.found == [200, 200, 404]


@pytest.mark.parametrize("typed", ["", "ftp://ears.test", "ears.test:port", "ears.test/?a=1"])
def test_a_bad_public_host_is_refused(serve, typed):
    served = serve("listen", TINY, "--out", "people", "--public-host", typed)
    assert (served.code, "--public-host takes" in served.error) == (2, True)
    assert not Path("people").exists()


# Stored labels.


def test_a_label_with_only_a_position_counts_for_the_reply_that_is_due(serve):
    def label(client):
        sent = [(0, "correct"), (0, "incorrect"), (2, "incorrect"), (1, "correct")]
        posts = [client.post("api/labels", json={"position": n, "ruling": r}) for n, r in sent]
        return [post.json()["position"] for post in posts]

    stored_run("run", eartest.open_dataset(TINY), lambda item, _: "Yes")
    assert serve("review", "run", visit=label).found == [1, 1, 1, 2]
    assert eartest.score("run").judging.judges["reviewer (person)"].accuracy == 1


def test_a_review_of_the_release_goes_on(serve):
    shutil.copytree(VERSION_1 / "run", "run")
    assert serve("review", "run", "--reviewer", "test", visit=label_one).found["position"] == 2
    assert eartest.score("run").judging.judges["test (person)"].judged == 2


def test_in_stored_verdicts_a_persons_last_counts_and_a_judges_first():
    shutil.copytree(VERSION_1 / "run", "run", ignore=shutil.ignore_patterns("verdicts"))
    shutil.copytree(DATA / "formats" / "2" / "verdicts", "run/verdicts")
    judges = eartest.score("run").judging.judges
    assert {name: judge.accuracy for name, judge in judges.items()} == {
        "fixed": 1,
        "test (person)": 0,
    }


def test_what_macos_leaves_beside_verdicts_changes_nothing(cli):
    shutil.copytree(VERSION_1 / "run", "run")
    clean = cli("score", "run", "--details")
    for path in list(Path("run").rglob("*")):
        path.with_name(f"._{path.name}").write_bytes(APPLE_DOUBLE)
    Path("run/verdicts/.DS_Store").write_bytes(APPLE_DOUBLE)
    assert cli("score", "run", "--details") == clean


def test_a_reviewer_is_one_person_however_an_accent_is_spelled(serve):
    def decomposed(text):
        return unicodedata.normalize("NFD", text)

    stored_run("run", eartest.open_dataset(TINY), lambda item, _: "Yes")
    serve("review", "run", "--reviewer", "José", visit=label_one)
    for path in Path("run/verdicts").glob("person*"):
        path.rename(path.with_name(decomposed(path.name)))
    for name in ("José", decomposed("José")):
        serve("review", "run", "--reviewer", name, visit=label_one)
    judges = eartest.score("run").judging.judges
    assert {name: judge.judged for name, judge in judges.items()} == {"José (person)": 3}
