import json
import re
from pathlib import Path

import pytest

import eartest


def items_on(page):
    data = re.search(r'<script id="data"[^>]*>(.*?)</script>', page.read_text("utf-8"), re.S)[1]
    return [item for unit in json.loads(data) for item in unit]


def test_a_set_is_shown_with_no_run(cli, chains, browser):
    code, out, _ = cli("show", "chains-1", "--facet", "Depth=3", "--limit", 6, "--out", "page")
    assert (code, out.strip()) == (0, f"Page: {Path('page/index.html').resolve()}")
    with browser.new_page() as page:
        page.goto(Path("page/index.html").resolve().as_uri())
        assert page.locator(".item").count() == 6
        page.select_option("[name=template]", "chain_know")
        first = page.locator(".item").first
        assert page.locator(".item").count() == 2
        assert "the answer is" in first.inner_text()
        assert first.locator(".facts li").last.inner_text().startswith("Known: ")
        assert first.locator(".track").count() >= 4 + 4 + 1
        assert first.locator("audio").evaluate("a => a.play().then(() => a.duration)") > 10


def test_filters_choose_the_items(small):
    shown = items_on(eartest.show(small, tasks=["sr"], facets=["sound=dog"], limit=4))
    assert {item["task"] for item in shown} == {"sr"}
    assert sum("dog" in item["facets"]["sound"] for item in shown) >= 2
    assert {i["template"] for i in items_on(eartest.show(small, only=["AA_0"], limit=2))} == {
        "aa_0"
    }


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ({"facets": ["sond=dog"]}, "sound"),
        ({"facets": ["sound=unicorn"]}, "No item that was chosen has sound=unicorn"),
        ({"only": ["sr_77"]}, "sr_7"),
    ],
)
def test_a_filter_that_fits_nothing_is_refused(small, wanted, message):
    with pytest.raises(eartest.EartestError, match=message):
        eartest.show(small, **wanted)
