"""The two pages as people use them, on a desktop and on a phone."""

import socket
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
import uvicorn
from helpers import DATA, read_lines, stored_run, wait_until
from playwright.sync_api import expect

import eartest
from eartest.scoring.failures import KINDS
from eartest.study.design import Study
from eartest.study.listening import ListeningTest
from eartest.study.reviewing import Review
from eartest.study.routes import listening_app, review_app

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 720}},
    "phone": {"viewport": {"width": 390, "height": 600}, "is_mobile": True, "has_touch": True},
}
WHITE = "rgb(255, 255, 255)"
expect.set_options(timeout=15_000)


class Site:
    """One server for all the tests. Giving it another `app` is, to a page, a restart."""

    app = None
    fault = None

    async def __call__(self, scope, receive, send):
        path, fault = self.fault or (None, None)
        if path and path in scope["path"]:
            await fault(self.app, scope, receive, send)
        else:
            await self.app(scope, receive, send)

    @contextmanager
    def failing(self, path, fault):
        self.fault = path, fault
        try:
            yield
        finally:
            self.fault = None


async def cut_short(app, scope, receive, send):
    """The request is carried out, and the connection drops in the middle of the reply."""
    sent = []

    async def keep(message):
        sent.append(message)

    await app(scope, receive, keep)
    await send(sent[0])
    await send({"type": "http.response.body", "body": sent[1]["body"][:5], "more_body": True})


def replying(status, body):
    async def reply(app, scope, receive, send):
        await send({"type": "http.response.start", "status": status})
        await send({"type": "http.response.body", "body": body})

    return reply


@pytest.fixture(scope="module")
def site():
    site = Site()
    config = uvicorn.Config(site, lifespan="off", log_config=None, timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        site.url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield site
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def tiny():
    """Eight short items."""
    return eartest.open_dataset(DATA / "formats" / "1" / "official")


@pytest.fixture(scope="module", params=SCREENS)
def screen(request, browser):
    with browser.new_context(**SCREENS[request.param]) as context:
        context.new_page()
        yield context


@pytest.fixture
def page(screen):
    page, errors = screen.pages[0], []

    def note(error):
        errors.append(error.message)

    page.on("pageerror", note)
    yield page
    page.remove_listener("pageerror", note)
    for other in screen.pages[1:]:
        other.close()
    too_wide = page.evaluate("() => document.documentElement.scrollWidth") - width(page)
    page.goto("about:blank")
    assert (errors, too_wide) == ([], 0)


def width(page):
    return page.viewport_size["width"]


def is_phone(page):
    return width(page) < 500


def press(page, selector):
    (page.tap if is_phone(page) else page.click)(selector)


def expect_message(page, text):
    expect(page.locator("#problem")).to_contain_text(text)
    expect(page.locator("#problem")).to_be_in_viewport(ratio=1)


# The listening page.


@pytest.fixture
def study(site, tiny):
    """Each listener hears two items."""
    test = ListeningTest(tiny, Study(practice=0, blocks=4, overlap=1), Path("people").resolve())
    with test.running():
        site.app = listening_app(test)
        yield test


def hear(page, clip):
    """Play the clip, and wait until it can be answered."""
    expect(page.locator("#count")).to_have_text(f"Clip {clip} of 2")
    press(page, "#play")
    expect(page.locator("#yes")).to_be_enabled()


def agree(page):
    press(page, "#check")
    page.check("#heard")
    page.check("#agreed")


def plays():
    return len(read_lines("people/plays.jsonl"))


def answers():
    return [(line["repeat"], line["text"]) for line in read_lines("people/replies.jsonl")]


def test_a_second_code_in_the_same_tab_opens_the_second_test(page, site, study):
    first, second = study.enrol(), study.enrol()
    page.goto(f"{site.url}#{first}")
    expect(page.locator("#code")).to_have_text(first)
    page.goto(f"{site.url}#{second.lower()}")
    expect(page.locator("#code")).to_have_text(second)
    for clip in (1, 2):
        hear(page, clip)
        press(page, "#no")
    press(page, "#done a")
    expect(page.locator("#welcome")).to_be_visible()
    assert answers() == [(1, "no"), (1, "no")]


def test_a_clip_that_is_cut_short_is_fetched_again(page, site, study):
    with site.failing("/audio/", cut_short):
        page.goto(f"{site.url}#{study.enrol()}")
        expect_message(page, "Waiting for the server")
    hear(page, 1)
    expect(page.locator("#problem")).to_be_hidden()


@pytest.mark.parametrize(
    ("fault", "message"),
    [(replying(200, b"<h1>Sign in</h1>"), "could not be played"), (replying(403, b"No"), "403")],
    ids=["not audio", "refused"],
)
def test_a_clip_that_fails_can_be_tried_again(page, site, study, fault, message):
    with site.failing("/audio/", fault):
        page.goto(f"{site.url}#{study.enrol()}")
        expect_message(page, message)
    press(page, "#retry")
    hear(page, 1)


def test_a_failed_sound_check_can_be_tried_again(page, site, study):
    page.goto(site.url)
    with site.failing("/sound-check", replying(502, b"")):
        press(page, "#check")
        expect_message(page, "test sound could not be played")
    expect(page.locator("#heard")).to_be_disabled()
    press(page, "#retry")
    expect(page.locator("#heard")).to_be_enabled()
    expect(page.locator("#problem")).to_be_hidden()


def test_a_second_tab_is_told_that_the_clip_was_answered(page, site, study):
    link, other = f"{site.url}#{study.enrol()}", page.context.new_page()
    page.goto(link)
    hear(page, 1)
    other.goto(link)
    press(other, "#yes")
    expect(other.locator("#count")).to_have_text("Clip 2 of 2")
    press(page, "#no")
    expect_message(page, "already answered")
    expect_message(page, "“yes”")
    expect(page.locator("#count")).to_have_text("Clip 2 of 2")
    assert answers() == [(0, "yes")]


def test_a_lost_reply_to_start_makes_one_listener(page, site, study):
    page.goto(site.url)
    agree(page)
    with site.failing("/listeners", cut_short):
        press(page, "#start")
        wait_until(lambda: read_lines("people/listeners.jsonl"))
        page.reload()
        agree(page)
        press(page, "#start")
        expect_message(page, "Waiting for the server")
    expect(page.locator("#count")).to_have_text("Clip 1 of 2")
    codes = [line["code"] for line in read_lines("people/listeners.jsonl")]
    assert codes == [page.inner_text("#code")]


def test_a_lost_reply_to_a_play_uses_up_one_play(page, site, study):
    page.goto(f"{site.url}#{study.enrol()}")
    with site.failing("/plays", cut_short):
        press(page, "#play")
        expect_message(page, "Waiting for the server")
    page.reload()
    hear(page, 1)
    expect(page.locator("#play-label")).to_have_text("Play again (2 left)")
    assert plays() == 1


@pytest.fixture
def strict(site, tiny):
    """The link of a listener who may play each clip once."""
    study = Study(practice=0, replays=0, blocks=4, overlap=1)
    test = ListeningTest(tiny, study, Path("people").resolve())
    with test.running():
        site.app = listening_app(test)
        yield f"{site.url}#{test.enrol()}"


def start_and_pause(page):
    page.evaluate("() => audio.addEventListener('playing', () => audio.pause(), { once: true })")
    press(page, "#play")
    page.wait_for_function("() => audio.paused && !play.disabled && !history.state")


@pytest.mark.slow
def test_a_break_costs_no_play_and_no_time(page, strict):
    page.goto(strict)
    hear(page, 1)
    press(page, "#yes")
    expect(page.locator("#count")).to_have_text("Clip 2 of 2")
    expect(page.locator("#play")).to_be_enabled()
    page.evaluate("() => { const later = performance.now() + 6e5; performance.now = () => later }")
    assert (plays(), page.evaluate("() => audio.played.length")) == (1, 0)
    hear(page, 2)
    press(page, "#no")
    expect(page.locator("#done")).to_be_visible()
    last = read_lines("people/replies.jsonl")[-1]
    assert (last["plays"], last["seconds"] < 60) == (1, True)


@pytest.mark.slow
def test_a_started_play_counts_after_a_reload_and_in_a_second_tab(page, strict):
    other = page.context.new_page()
    other.goto(strict)
    expect(other.locator("#play")).to_be_enabled()
    page.goto(strict)
    start_and_pause(page)
    expect(page.locator("#yes")).to_be_disabled()
    page.reload()
    press(other, "#play")
    expect_message(other, "used up")
    for tab in (page, other):
        expect(tab.locator("#unclear")).to_be_enabled()
        expect(tab.locator("#play")).to_be_disabled()
        assert tab.evaluate("() => audio.played.length") == 0
    assert plays() == 1


@pytest.mark.slow
def test_a_headset_can_pause_a_play_but_not_start_one(page, strict):
    page.goto(strict)
    start_and_pause(page)
    hear(page, 1)
    page.evaluate("() => audio.play().catch(() => {})")
    page.wait_for_function("() => audio.paused && !audio.ended")
    expect(page.locator("#play")).to_be_disabled()
    assert plays() == 1


@pytest.mark.slow
def test_a_play_that_waited_for_the_server_waits_for_the_listener(page, site, strict):
    page.goto(strict)
    with site.failing("/plays", replying(502, b"")):
        press(page, "#play")
        expect_message(page, "Waiting for the server")
        page.evaluate("() => { const later = Date.now() + 6e5; Date.now = () => later }")
    expect(page.locator("#play")).to_be_enabled()
    assert page.evaluate("() => audio.played.length") == 0
    hear(page, 1)
    assert plays() == 1


def test_someone_else_asks_first(page, strict):
    asked = []
    page.goto(strict)
    code = strict.split("#")[1]
    expect(page.locator("#code")).to_have_text(code)
    page.once("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    page.press("#leave", "Enter")
    assert (page.url, code in asked[0]) == (strict, True)
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "#leave")
    expect(page.locator("#welcome")).to_be_visible()


def test_a_wrong_code_is_reported_in_view(page, site, tiny):
    test = ListeningTest(tiny, Study(consent="A long form.\n" * 40), Path("people").resolve())
    with test.running():
        site.app, code = listening_app(test), test.enrol()
        page.goto(site.url)
        page.fill("#typed", "WRONG")
        page.keyboard.press("Enter")
        expect_message(page, "not known")
        page.fill("#typed", f" {code[:4]}-{code[4:].lower()} ")
        page.keyboard.press("Enter")
        expect(page.locator("#code")).to_have_text(code)
        expect(page.locator("#problem")).to_be_hidden()


def test_space_presses_a_focused_answer_and_otherwise_plays(page, site, study):
    page.goto(f"{site.url}#{study.enrol()}")
    hear(page, 1)
    page.focus("#no")
    page.keyboard.press("Space")
    expect(page.locator("#count")).to_have_text("Clip 2 of 2")
    expect(page.locator("#play")).to_be_enabled()
    page.keyboard.press("Space")  # The focus has left the last answer.
    expect(page.locator("#play-label")).to_have_text("Play again (2 left)")
    assert answers() == [(0, "no")]


def test_no_answer_is_lit_on_the_next_clip(page, site, study):
    page.goto(f"{site.url}#{study.enrol()}")
    hear(page, 1)
    press(page, "#yes")
    hear(page, 2)
    expect(page.locator("#yes")).to_have_css("background-color", WHITE)
    expect(page.locator("#yes")).not_to_be_focused()


# The review page.


@contextmanager
def reviewing(site, folder, sample=3):
    review = Review(eartest.open_run(Path(folder).resolve()), "ab", sample)
    with review.running():
        site.app = review_app(review)
        yield


def naming_its_item(item, repeat):
    return f"{item.id} says yes"


def at_reply(page, number):
    """Wait for this reply, and return the id of its item."""
    expect(page.locator("#count")).to_contain_text(f"Reply {number} of")
    return page.inner_text("#reply").split()[0]


def labels(folder):
    logs = Path(folder).glob("verdicts/*.jsonl")
    return [(line["id"], line["correct"]) for log in logs for line in read_lines(log)]


def test_a_label_can_be_changed_and_the_last_counts(page, site, tiny):
    stored_run("run", tiny, naming_its_item)
    with reviewing(site, "run", sample=2):
        page.goto(site.url)
        first = at_reply(page, 1)
        press(page, "#incorrect")
        at_reply(page, 2)
        press(page, "#refusal")
        expect(page.locator("#done")).to_be_visible()
        press(page, "#back")
        expect(page.locator("[aria-pressed=true]")).to_have_id("refusal")
        press(page, "#back")
        assert at_reply(page, 1) == first
        expect(page.locator("[aria-pressed=true]")).to_have_id("incorrect")
        press(page, "#next")
        at_reply(page, 2)
        page.keyboard.press("b")
        at_reply(page, 1)
        press(page, "#correct")
        expect(page.locator("#done")).to_be_visible()
    person = eartest.score("run").judging.judges["ab (person)"]
    assert (person.judged, person.accuracy, person.kinds) == (2, 0.5, {"refusal": 1})


@pytest.mark.slow
def test_back_and_next_keep_their_places_and_kinds_have_keys(page, site, tiny):
    def places():
        return [page.locator(button).bounding_box() for button in ("#back", "#next")]

    stored_run("run", tiny, naming_its_item)
    with reviewing(site, "run", sample=2):
        page.goto(site.url)
        at_reply(page, 1)
        expect(page.locator("#reviewer")).to_contain_text("as ab")
        first, keys = places(), page.locator("kbd").all_text_contents()
        assert len(set(keys) - {""}) == len(KINDS) + 4
        page.keyboard.press(page.text_content("#refusal kbd"))
        at_reply(page, 2)
        page.keyboard.press("o")
        expect(page.locator("#done")).to_be_visible()
        assert places() == first
        page.dblclick("#back")
        at_reply(page, 1)
        assert places() == first
    assert eartest.score("run").judging.judges["ab (person)"].kinds == {"refusal": 1, "other": 1}


def test_a_double_click_gives_one_label(page, site, tiny):
    stored_run("run", tiny, naming_its_item)
    with reviewing(site, "run"):
        page.goto(site.url)
        first = at_reply(page, 1)
        page.hover("#correct")
        page.mouse.down()
        page.mouse.up()
        at_reply(page, 2)  # The worst case: the next reply is there before the second click.
        page.hover("#correct")
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        second = at_reply(page, 2)
        press(page, "#incorrect")
        at_reply(page, 3)
    assert labels("run") == [(first, True), (second, False)]


def test_a_second_press_soon_after_a_label_is_ignored(browser, screen, site, tiny):
    stored_run("run", tiny, naming_its_item)
    # In a page of its own, since a clock cannot be taken out again.
    with reviewing(site, "run"), browser.new_page(viewport=screen.pages[0].viewport_size) as tab:
        tab.clock.install(time=0)
        tab.goto(site.url)
        first = at_reply(tab, 1)
        tab.clock.pause_at(3600)
        with tab.expect_request_finished(lambda request: "labels" in request.url):
            tab.keyboard.press("c")
        tab.clock.run_for(250)
        tab.keyboard.press("c")
        tab.clock.resume()
        second = at_reply(tab, 2)
        tab.keyboard.press("i")
        at_reply(tab, 3)
    assert labels("run") == [(first, True), (second, False)]


def test_a_page_left_open_on_another_run_says_so(page, site, tiny):
    stored_run("one", tiny, naming_its_item)
    stored_run("other", tiny, lambda item, _: "Another reply")
    with reviewing(site, "one"):
        page.goto(site.url)
        at_reply(page, 1)
    with reviewing(site, "other"):
        press(page, "#correct")
        expect_message(page, "not saved")
        expect(page.locator("#reply")).to_have_text("Another reply")
    assert labels("one") == labels("other") == []


def test_a_label_keeps_to_its_reply_when_the_run_grows(page, site, tiny):
    stored_run("run", tiny, naming_its_item, items=tiny.items[4:])
    with reviewing(site, "run", sample=8):
        page.goto(site.url)
        first = at_reply(page, 1)
        press(page, "#correct")
        second = at_reply(page, 2)
    stored_run("run", tiny, naming_its_item)
    with reviewing(site, "run", sample=8):
        press(page, "#incorrect")
        expect(page.locator("#count")).to_contain_text("of 8")
    assert labels("run") == [(first, True), (second, False)]


def test_the_next_reply_opens_at_its_top(page, site, tiny):
    stored_run("run", tiny, lambda item, _: item.id + "\nAnd then." * 200 + "x" * 300)
    with reviewing(site, "run"):
        page.goto(site.url)
        at_reply(page, 1)
        page.evaluate("() => reply.scrollTo(0, reply.scrollHeight)")
        press(page, "#other")
        at_reply(page, 2)
        assert page.evaluate("() => [scrollY, reply.scrollTop]") == [0, 0]
        expect(page.locator("#question")).to_be_in_viewport(ratio=1)
