"""A note is given only where it is true."""

import json

import pytest

import eartest


class Agreeable:
    name = "agreeable"

    def answer(self, request):
        return "Yes"


def notes_on(dataset, **selection):
    condition = eartest.Condition(control="transcript")
    result = eartest.evaluate(Agreeable(), dataset, condition=condition, out="run", **selection)
    return " ".join(result.score.notes)


@pytest.mark.parametrize(
    ("tasks", "expected"),
    [
        (["crli"], None),
        (["sr"], "About 50% is the expected result: "),
        (["sr", "crli"], "About 50% is the expected result on 4 of the 8 items: "),
    ],
)
def test_chance_is_expected_only_of_twins_that_share_their_words(small, tasks, expected):
    notes = notes_on(small, tasks=tasks, limit=8)
    assert expected in notes if expected else "share their words" not in notes
    assert "a generated set" in notes


def test_a_foreign_set_with_pairs_is_not_called_generated(tmp_path):
    records = [
        {
            "instance_id": f"mine_{number}",
            "template_id": "mine_0",
            "question": "Is it so?",
            "answer": ("yes", "no")[number % 2],
            "pair_id": f"pair_{number // 2}",
            "transcript": f"Sentence {number}.",
        }
        for number in range(4)
    ]
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/metadata.json").write_text(json.dumps(records))
    notes = notes_on(tmp_path / "mine")
    assert eartest.open_dataset(tmp_path / "mine").origin == "imported"
    assert "95% intervals" in notes
    assert "generated" not in notes
    assert "share their words" not in notes
