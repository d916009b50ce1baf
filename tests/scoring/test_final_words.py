"""One step finds a reply's final words, for the reader, P(yes), the reward and voice agents."""

import math
import random
import re

import pytest

from eartest import ModelOptions, load_model, read_answer
from eartest.models.probability import p_yes
from eartest.models.voice.session import Turn
from eartest.reader import final_words
from eartest.rewards import reward
from eartest.scoring.failures import failure_kind

WRAPPINGS = [
    ("<think>", "</think>"),
    ("", "</think>\n\n"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("<|channel|>commentary<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysis", "assistantfinal"),
    ("analysis", "assistantcommentaryOne moment.assistantfinal"),
    ("<think><analysis>A bark.</analysis>", "</think>"),
    ("thought[", "]"),
]
THOUGHTS = [
    "A bark.",
    "So the answer is yes.",
    "So the answer is no.",
    "Is it a cow? No.",
    "\n\nFinal answer: Yes\n",
    "\n\nNo, a dog.\n",
    "\nUser: wants one word.\n",
]
FINALS = ["{}", "{}.", "**{}**", "{}, it is a cow.", "It moos. The answer is {}.", "{} — a cow."]
BEFORE = ["", "", "\n", "<ctrl46>", "<ctrl46><ctrl46> "]
AFTER = [
    "",
    "",
    "<ctrl46>",
    "<|return|>",
    "<|im_end|>",
    "<eos>",
    "<|im_end|>\n<|im_start|>user\nNo",
]
TOKEN = re.compile(r"<[^<>]*>| ?[A-Z]?[a-z]+|.", re.S)


def thoughts(draw):
    return " ".join(["Let me see.", *draw.choices(THOUGHTS, k=draw.randint(0, 4))])


def chance_of_yes(pieces, answer_at, **told):
    def alternatives_at(place):
        yes = 0.8 if place == answer_at else 0.1
        return [("Yes", math.log(yes)), ("No", math.log(1 - yes))]

    return p_yes(pieces, alternatives_at, **told)


def test_whatever_surrounds_the_final_words_changes_nothing():
    draw = random.Random(0)
    agent = load_model("realtime:fake", ModelOptions(base_url="http://127.0.0.1:1/v1"))
    for _ in range(400):
        opening, closing = draw.choice(WRAPPINGS)
        word, form = draw.choice(["Yes", "No"]), draw.choice(FINALS)
        thinking = thoughts(draw)
        if opening == "thought[":
            thinking = ""
        lead = opening + thinking + closing + draw.choice(BEFORE)
        before, after = form.split("{}")
        reply = lead + form.format(word) + (end := draw.choice(AFTER))

        assert final_words(reply) == form.format(word), reply
        assert read_answer(reply) == word.lower(), reply
        assert reward([reply] * 2, ["yes", "no"]) == [word == "Yes", word == "No"], reply
        assert agent._reply(Turn(text=reply, ending="ok")).text == form.format(word), reply
        first = TOKEN.findall(lead + before)
        pieces = [*first, word, *TOKEN.findall(after + end)]
        for content in (None, form.format(word)):
            assert chance_of_yes(pieces, len(first), reply=content) == pytest.approx(0.8), reply


def test_thoughts_that_are_cut_off_anywhere_give_nothing():
    draw = random.Random(1)
    for _ in range(400):
        whole = draw.choice(WRAPPINGS[:-1])[0] + thoughts(draw)
        reply = whole[: draw.randint(1, len(whole))]
        assert read_answer(reply, cut_off=True) is None, reply
        assert chance_of_yes(TOKEN.findall(reply), 0, cut_off=True) is None, reply
        assert failure_kind(whole, "cut_off", "Is it a dog?") == "cut_off", reply


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("No", "no"),
        ("Yes, because the", "yes"),
        ("**No.** It is a frog. Frogs are", "no"),
        ("Answer: yes, since", "yes"),
        ("Yes\n\nQuestion: Is it red?\nAnswer: No\n\nQuestion: Is", "yes"),
        ("A bark, so yes.</think>The answer is no, because", "no"),
        ("The answer is yes", None),
        ("Okay, yes, it is a dog", None),
        ("Yes, the first is a dog. The second", None),
        ("Yes, that sounds like a bark. But the", None),
        ("Yes, a bark. The user wants", None),
        ("No. Is that right? The", None),
        ("Hm.</think>The first is a dog, so yes", None),
    ],
)
def test_a_reply_that_is_cut_off_is_read_only_by_its_opening(reply, answer):
    assert read_answer(reply, cut_off=True) == answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("analysisA bark. So the answer is yes.assistantfinalNo", "no"),
        ("analysisA bark. So the answer is yes.", None),
        ("finalNo", "no"),
        ("thought[]No, it is a cow.", "no"),
        ("thought() No, it is a cow.", "no"),
        ("thought\nNo, it is a cow.", "no"),
        ("thoughtNo, it is a cow.", "no"),
        ("thought\nA bark. So the answer is yes.", None),
        ("thought\nYes, a bark, or a moo.No", None),
        ("Analysis: it moos. The answer is no.", "no"),
        ("<ctrl46>No<ctrl46>it is a cow", "no"),
        ("No<｜end▁of▁sentence｜>", "no"),
    ],
)
def test_marks_that_have_lost_their_special_tokens(reply, answer):
    assert read_answer(reply) == answer


def test_control_tokens_are_not_words():
    assert failure_kind("<ctrl46><ctrl46>", "ok", "Is it a dog?") == "empty"


@pytest.mark.parametrize("reply", ["Oui.", "Nein", "**Ja**", "Non, un chien.", "Sim!", "Sí.", "Да"])
def test_an_answer_in_another_language_is_of_that_kind(reply):
    assert failure_kind(reply, "ok", "Is it a dog?") == "other_language"
