import pytest

from eartest import EartestError
from eartest.rewards import reward


@pytest.mark.parametrize(
    ("completion", "answer"),
    [
        ("Yes", "yes"),
        ("no.<|im_end|>", "no"),
        ("<think>Yes, perhaps.</think><answer>no</answer>", "no"),
        ("Is it a dog? No. Is it a cat? Yes.\n\nSo the answer is yes.", "yes"),
        ("<think>The answer is yes", None),
        ("Yes. No.", None),
        ("yes no", None),
        ("I cannot tell.", None),
        ("", None),
        ([{"role": "assistant", "content": "No"}], "no"),
        ([{"role": "assistant", "content": [{"type": "text", "text": "Yes"}]}], "yes"),
        ([{"role": "assistant", "content": "No"}, {"role": "tool", "content": "Yes"}], "no"),
        ([{"role": "assistant", "content": None, "tool_calls": []}], None),
        ([], None),
    ],
)
def test_a_completion_earns_the_reward_of_one_label_at_most(completion, answer):
    assert reward([completion] * 2, ["yes", "no"]) == [answer == "yes", answer == "no"]


def test_it_takes_the_keywords_of_trl():
    rewards = reward(
        prompts=["a", "b"],
        completions=["Yes", "Yes"],
        completion_ids=[[1], [1]],
        trainer_state=None,
        solution=[" Yes", "NO"],
    )
    assert rewards == [1, 0]
    assert {type(value) for value in rewards} == {float}


def test_the_labels_may_be_called_answer():
    assert reward(["No", "No"], answer=["yes", "no"]) == [0, 1]
    assert reward(["No"], solution=["no"], answer=["yes"]) == [1]


@pytest.mark.parametrize("solution", [None, "no", ["no"]])
def test_missing_labels_are_refused(solution):
    with pytest.raises(EartestError, match="Keep the column `solution`"):
        reward(["Yes", "No"], solution)


def test_a_label_that_is_not_yes_or_no_is_refused():
    with pytest.raises(EartestError, match="2 of the batch has the answer 'maybe'"):
        reward(["Yes", ""], ["yes", "maybe"])


def test_a_row_of_another_task_gets_none():
    assert reward(["Yes", "42", "Yes"], ["yes", None, "no"]) == [1, None, 0]


@pytest.mark.parametrize(
    "completions",
    [
        "No",
        b"No",
        None,
        {"a": "No", "b": "No"},
        [None, "No"],
        [["No"], "No"],
        [{"content": "No"}] * 2,
    ],
)
def test_what_is_no_list_of_completions_is_refused(completions):
    with pytest.raises(EartestError, match=r"list of (completions|messages)"):
        reward(completions, ["no", "no"])


THOUGHTS = "A bark. So the answer is yes."


@pytest.mark.parametrize(
    ("told", "earned"),
    [
        ({"prompts": ["<|im_start|>assistant\n<think>\n"]}, 0),
        ({"prompts": ["Is it a dog? Assistant: <think>"]}, 0),
        ({"prompts": ["Is it a dog?\n<think>\nOkay."]}, 0),
        ({"prompts": [[{"role": "user"}, {"role": "assistant", "content": "<think>"}]]}, 0),
        ({"is_truncated": [True]}, 0),
        ({"finish_reason": ["length"]}, 0),
        ({"prompts": ["assistant\n<think>\n\n</think>\n\n"]}, 1),
        ({"prompts": ["You may reason in <think> tags."]}, 1),
        ({"is_truncated": [False], "finish_reason": ["stop"]}, 1),
    ],
)
def test_unfinished_thoughts_earn_nothing(told, earned):
    assert reward([THOUGHTS], ["yes"], **told) == [earned]


def test_one_reply_that_closes_thoughts_shows_that_the_template_opens_them():
    assert reward([THOUGHTS, f"{THOUGHTS}</think>Yes"], ["yes", "yes"]) == [0, 1]
