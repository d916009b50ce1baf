import string

import pytest
from helpers import DATA, read_lines
from hypothesis import given
from hypothesis import strategies as st

from eartest import read_answer
from eartest.reader import strict_reading
from eartest.scoring.failures import KINDS, failure_kind

MORE = {
    "No, I can't hear any difference.": "no",
    "No it isn't": "no",
    "Based on the audio, no, they differ.": "no",
    "Are both mammals? Yes.": "yes",
    "Yes. Actually both are mammals.": "yes",
    "Yes, three times. Wait, one is an echo, so no.": "no",
    "<answer>No</answer>": "no",
    "The answer is:\n\n**No**": "no",
    "No, I cannot determine that from the audio.": None,
    "Yes, I can help with that. Please provide the audio.": None,
    "If both are mammals, the answer is yes.": None,
    "The answer is yes if the dog barks twice, and no otherwise.": None,
    "The answer is not yes.": None,
    "The answer is no longer clear.": None,
    'The speaker says: "No, what is it like?"': None,
    "The original content of this audio is: 'Did you go? No, I forgot.'": None,
    "No one is speaking.": None,
    "No-one knows.": None,
    "Yes and no.": None,
    "Yes, no.": None,
    "- Yes\n- No": None,
    "Yes. Wait, let me count again. The first": None,
    "Let me check. Is the first a mammal? Yes.": None,
    "Is the first a mammal? Yes. Is the second? No.": None,
    "So the answer is yes. But is the last one a bark?": None,
    "Step 1: is it a dog? The answer is yes. Step 2: the second sound is": None,
    "The answer to the first question is yes. The second is harder.": None,
    "She asks if he is coming, and his answer is no.": None,
    'The man replies:\n\n"No."': None,
    "Transcript: Are you coming? I wonder. Yes.": None,
    '{"transcript": "No, thank you."}': None,
    '{"first_is_mammal": "yes", "second_is_mammal": "no"}': None,
    '{"steps": [{"answer": "yes"}], "final_answer": "no"}': "no",
    '{"answer": true}': "yes",
    "No\n\nQuestion: Is a cello a string instrument?\nAnswer: Yes": "no",
    "No.Human: Is it red?\nAssistant: <think>It is.</think>Yes": "no",
    "◁think▷Yes, a dog.\nUser: wants one word◁/think▷No": "no",
    'The answer to "Is it a dog?" is no.': "no",
    "1. Count the barks: 2\n2. Count the rings: 3\n3. **Answer:** No": "no",
}


@pytest.mark.parametrize(
    ("reply", "answer"),
    [*((c["reply"], c["answer"]) for c in read_lines(DATA / "replies.jsonl")), *MORE.items()],
)
def test_replies(reply, answer):
    assert read_answer(reply) == answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (r"I will put the result as \boxed{yes} or \boxed{no}.", None),
        ("Use <answer>no</answer> or <answer>yes</answer>", None),
        (r"It is \boxed{No} if it moos, and otherwise \boxed{Yes}.", None),
        (r"I answer \boxed{yes} or \boxed{no}. It is a cow, so \boxed{yes}.", "yes"),
        (r"<answer>\boxed{No}</answer>", "no"),
    ],
)
def test_a_format_that_shows_both_answers_gives_neither(reply, answer):
    assert read_answer(reply) == answer


@pytest.mark.parametrize(("name", "read"), [("reasoned", 55), ("awkward", 25)])
def test_long_and_awkward_replies_are_read_rightly_or_not_at_all(name, read):
    cases = read_lines(DATA / f"{name}_replies.jsonl")
    readings = [(read_answer(case["reply"]), case) for case in cases]
    assert [case for reading, case in readings if reading not in (case["answer"], None)] == []
    assert sum(reading is not None for reading, _ in readings) >= read


def test_reasoning_of_any_length_is_read():
    assert read_answer("Is that a bark? Yes. " * 5000 + "\n\nSo the answer is no.") == "no"


def test_free_replies_are_read_rightly_or_not_at_all():
    cases = read_lines(DATA / "descriptive_replies.jsonl")
    assert [
        case for case in cases if read_answer(case["reply"]) not in (case["answer"], None)
    ] == []
    assert sum(read_answer(case["reply"]) is not None for case in cases) >= 80
    failed = [case for case in cases if case["kind"]]
    assert sum(
        failure_kind(case["reply"], "ok", case["question"]) == case["kind"] for case in failed
    ) >= 0.8 * len(failed)


@given(
    st.sampled_from(["Yes", "NO", "yes", "no"]),
    st.text(string.punctuation + " \n", max_size=4),
    st.text(string.punctuation + " \n", max_size=4),
)
def test_whatever_the_official_rule_accepts_the_reader_accepts(word, before, after):
    assert (
        strict_reading(before + word + after) == word.lower() == read_answer(before + word + after)
    )


@given(st.text(), st.sampled_from(["ok", "cut_off", "empty", "blocked"]))
def test_any_text_gets_a_kind(reply, status):
    assert read_answer(reply) in ("yes", "no", None)
    assert failure_kind(reply, status, "Is it raining?") in KINDS


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        ("I could not find a question in the recording.", "question_not_recognised"),
        ("I can't identify the sound.", "audio_not_recognised"),
        ("is the animal that makes the following sound a mammal", "transcription"),
        ("The speaker is a woman in her thirties.", "speaker_description"),
        ("Paris has many fine museums.", "unrelated"),
        ("It might be a dog, or perhaps a fox.", "speculation"),
        ("这段音频是一个人在说话。", "other_language"),
        ("Das Tier in der Aufnahme ist wahrscheinlich ein Hund.", "other_language"),
        ("I'm sorry, but I can't help with that.", "refusal"),
        (" ... ", "empty"),
        ("<think>It sounds like", "cut_off"),
        ("I hear a bell.", "other"),
    ],
)
def test_kinds_of_failure(reply, kind):
    assert (
        failure_kind(reply, "ok", "Is the animal that makes the following sound a mammal?") == kind
    )


_PLAIN_WORDS = (
    "I it is a the dog 3 so but if or not no yes nope piano isno answer final say wait cannot "
    "can't determine audio no-one isn't enough information though user"
)


@given(
    st.sampled_from(["Yes,", "no,"]),
    st.lists(st.sampled_from([f" {w}{end}" for w in _PLAIN_WORDS.split() for end in ("", ",")])),
)
def test_a_plain_sentence_reads_the_same_with_markup(opening, words):
    """Markup takes it past the reader's short cut."""
    sentence = opening + "".join(words) + "."
    assert read_answer(sentence) == read_answer(f"**{sentence}**")
