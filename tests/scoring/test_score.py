import json
from pathlib import Path

import numpy as np
import pytest
from helpers import official_layout, opposite, right_with, stored_run

import eartest
from eartest import Condition, Decoding, EartestError
from eartest.datasets.subsets import select


def test_metrics_on_a_case_worked_by_hand(small):
    items = sorted(
        select(small.items, tasks=["aa"], limit=8), key=lambda item: (item.pair_id, item.answer)
    )
    # Each pair is no, then yes.
    texts = ["No.", "Yes, it is.", "Yes", "Yes", "A dog.", "No", "no", None]
    replies = dict(zip((item.id for item in items), texts, strict=True))
    overall = eartest.score(
        stored_run("run", small, lambda item, _: replies[item.id], items=items)
    ).overall
    assert (overall.n, overall.coverage, overall.accuracy, overall.strict_accuracy) == (
        8,
        7 / 8,
        4 / 7,
        3 / 8,
    )
    assert (
        overall.relevance,
        overall.relative_accuracy,
        overall.yes_rate,
        overall.pair_accuracy,
    ) == (
        6 / 7,
        4 / 6,
        3 / 6,
        1 / 3,
    )


def test_json_has_the_documented_shape(small, cli):
    stored_run("run", small, lambda item, _: "Hmm.")
    code, out, _ = cli("score", "run", "--json")
    printed = json.loads(out)
    assert (code, len(printed["tasks"])) == (0, 9)
    assert list(printed) == [
        "overall",
        "signature",
        "edition",
        "tasks",
        "by",
        "weak_spots",
        "notes",
    ]
    expected = {
        "n": 540,
        "coverage": 1,
        "accuracy": 0,
        "relevance": 0,
        "relative_accuracy": None,
        "yes_rate": None,
    }
    assert expected.items() <= printed["overall"].items()


def test_one_sided_answers_are_flagged_and_still_get_an_interval(small):
    score = eartest.score(stored_run("run", small, lambda item, _: "Yes"))
    assert score.overall.ci95 == pytest.approx((0.492, 0.508), abs=0.001)
    assert score.overall.pair_accuracy == 0
    assert any('100% of the answers are "yes"' in note for note in score.notes)


def test_copied_repeats_do_not_narrow_the_interval(small):
    coin = right_with(0.7)
    replies = {item.id: coin(item, 0) for item in small.items}
    once, five = (
        eartest.score(stored_run(f"run{n}", small, lambda i, _: replies[i.id], repeats=n)).overall
        for n in (1, 5)
    )
    assert five.ci95 == pytest.approx(once.ci95)
    assert (once.repeat_sd, five.repeat_sd) == (None, pytest.approx(0))


@pytest.mark.slow
def test_the_subset_study_matches_sampling_theory(full):
    study = eartest.subset_study(eartest.score(stored_run("run", full, right_with(0.55))))
    assert (study.items, study.sd) == (216, pytest.approx(np.sqrt(0.55 * 0.45 / 216), rel=0.1))


def test_predictions_are_scored_by_the_official_rule_without_audio(tmp_path, cli):
    official_layout(tmp_path / "art", 2)
    replies = {
        "aa_0000000": " Y.e.s!\n",
        "aa_0000001": "Yes, it is.",
        "aa_0000002": "No。",
        "aa_0000003": "NO",
        "zz_1": "yes",
    }
    Path("outputs.json").write_text("\ufeff" + json.dumps(replies), encoding="utf-8")
    code, out, error = cli("score", "outputs.json", "--dataset", "art", "--json")
    printed = json.loads(out)
    assert (printed["overall"]["strict_accuracy"], printed["tasks"]["aa"]["strict_accuracy"]) == (
        2 / 36,
        0.5,
    )
    assert (code, printed["tasks"]["aa"]["accuracy"], "zz_1" in error) == (1, 1, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[]", "one JSON object"),
        ("{", "not valid JSON"),
        ('{"x": "yes"}', "No id in"),
        ('{"aa_0000000": 1}', "must be text"),
        ('{"aa_0000000": "yes", "aa_0000000": "no"}', "twice"),
    ],
)
def test_bad_predictions_are_refused(tmp_path, text, cause):
    Path("outputs.json").write_text(text)
    with pytest.raises(EartestError, match=cause):
        eartest.score_predictions("outputs.json", official_layout(tmp_path / "art", 1))


def test_a_run_written_as_predictions_scores_the_same(small):
    stored_run(
        "run",
        small,
        lambda item, repeat: opposite(item.answer) if repeat == 0 else f"{item.answer}.",
        repeats=2,
    )
    eartest.write_predictions("run", "second.json", repeat=2)
    assert eartest.score_predictions("second.json", small).overall.strict_accuracy == 1


@pytest.mark.slow
def test_only_the_papers_protocol_stands_beside_the_paper(tmp_path, small, cli):
    official = eartest.open_dataset(official_layout(tmp_path / "art"))

    def printed(dataset=official, **settings):
        stored_run("run", dataset, right_with(0.6), **{"repeats": 5, "paper": True} | settings)
        return cli("score", "run")[1]

    comparable = printed(condition=Condition(decoding=Decoding(temperature=0)))
    assert all(
        text in comparable
        for text in ("Cite strict accuracy", "temperature 0", "sampling settings", "92.9%", "GAMA")
    )
    assert "92.9%" not in printed(paper=False)
    for other in (
        {"repeats": 1},
        {"items": official.items[:900]},
        {"condition": Condition(prompt="Well?")},
        {"dataset": small},
    ):
        text = printed(**other)
        assert "NOT comparable" in text
        assert "92.9%" not in text
