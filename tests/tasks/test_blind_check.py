"""Model-labelled: a model answered these from a description, with no sight of code or labels."""

from collections import Counter

from helpers import DATA, read_lines

from eartest import Recording
from eartest.audio.effects import Change
from eartest.tasks.registry import all_templates

CASES = read_lines(DATA / "blind_check.jsonl")


def test_the_rules_agree_with_the_blind_answers(bank):
    def recording(clips, scene=None, change=None, starts=(), gains=()):
        return Recording(
            tuple(bank.clips[clip] for clip in clips),
            bank.clips.get(scene),
            change and Change(change),
            tuple(starts),
            tuple(gains),
        )

    templates, outcomes = all_templates(), Counter()
    for case in CASES:
        answer = templates[case["template"]].rule(
            bank, case["slots"], tuple(recording(**r) for r in case["evidence"])
        )
        assert {True: "yes", False: "no", None: case["answer"]}[answer] == case["answer"], case
        outcomes[answer is None] += 1
    assert outcomes[True] <= 8  # Unclear or arguable, so such evidence yields no new item.


def test_every_template_in_the_default_set_has_ten_cases(full):
    counts = Counter(case["template"] for case in CASES)
    assert sum(counts.pop(f"chain_{test}") for test in ("know", "count", "voice")) == 200
    assert counts == dict.fromkeys({item.template for item in full.items}, 10)
