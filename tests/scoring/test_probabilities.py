import json
import math

import numpy as np
import pytest
from fake_server import completion
from helpers import read_lines, right_with, stored_run, write_lines
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

import eartest
from eartest.models.probability import p_yes
from eartest.scoring.metrics import measure
from eartest.scoring.outcomes import RIGHT, WRONG, Outcomes

AT_THE_ANSWER = [("Yes", 0.3), (" yes", 0.1), ("No", 0.05), ("NO.", 0.05), ("not", 0.5)]


def logged(chances):
    return [(token, math.log(chance)) for token, chance in chances]


@pytest.mark.parametrize(
    ("tokens", "place"),
    [
        (["Yes"], 0),
        (["\n", "**", "No", "**"], 2),
        (["<think>", "Yes", " or", " no", "?", " Yes", "</think>", "\n", "Yes", "."], 8),
        (["I", " hear", " no", " dog", ".", " The", " answer", " is", " no", "."], 8),
        (["Yes", ",", " yes", " it", " is", "."], 0),
        ([" ", "Maybe"], 1),
        (["<think>", "Yes"], None),
        ([], None),
    ],
)
def test_spellings_are_summed_at_the_place_of_the_answer(tokens, place):
    def alternatives_at(asked):
        return logged(AT_THE_ANSWER if asked == place else [("Yes", 0.01), ("No", 0.99)])

    assert p_yes(tokens, alternatives_at) == (None if place is None else pytest.approx(0.8))


def test_it_is_null_where_neither_answer_is_among_the_tokens():
    assert p_yes(["Hm"], lambda place: [("Hm", -0.1), ("Yes", -9999)]) is None


def entry(token, chances=(("Yes", 0.01), ("No", 0.99))):
    top = [{"token": name, "logprob": chance and math.log(chance)} for name, chance in chances]
    own = next((each["logprob"] for each in top if each["token"] == token), -1)
    return {"token": token, "logprob": own, "top_logprobs": top}


def asked(server, **options):
    model = eartest.load_model("openai:fake", eartest.ModelOptions(base_url=server.url, **options))
    return lambda: model.answer(eartest.Request("Well?", decoding=eartest.Decoding(logprobs=True)))


def with_logprobs(content, entries, finish="stop"):
    reply = completion(content, finish=finish)
    reply["choices"][0]["logprobs"] = {"content": entries}
    return reply


NO = entry("No", [("No", 0.6), ("Yes", 0.4)])
THOUGHTS = [*map(entry, ["No", ",", " a", " cow", ".", " So", " no", "."])]


@pytest.mark.parametrize(
    ("content", "entries", "expected"),
    [
        *(
            (
                "The answer is no",
                [
                    *map(entry, ["The", f"{mark}answer", f"{mark}is"]),
                    entry(f"{mark}no", [(f"{mark}no", 0.6), (f"{mark}yes", 0.4)]),
                ],
                0.4,
            )
            for mark in "Ġ▁"
        ),
        ("A cow.\n\nNo", [*map(entry, ["A", "▁cow", ".", "<0x0A>", "Ċ"]), NO], 0.4),
        ("No—a cow", [NO, *map(entry, ["âĢĶ", "a", "Ġcow"])], 0.4),
        ("No", [*THOUGHTS, NO], 0.4),
        ("No", [*THOUGHTS, entry("</think>"), NO, entry("<|im_end|>")], 0.4),
        ("", THOUGHTS, None),
        ("No", THOUGHTS[:5], None),
        ("I cannot tell", [*THOUGHTS, *map(entry, ["I", " cannot", " tell"])], None),
        ("No. 3 is a horn", [NO, *map(entry, [".", " 3", " is", " a", " horn"])], None),
        ("No", [entry("No", [("No", 0.6), ("No", 0.6), ("Yes", 0.4)])], 0.4),
        ("No", [entry("No", [("No", 0.3), (" No", 0.3), ("Yes", 0.4)])], 0.4),
        ("No", [entry("No", [("No", 0.6)])], None),
        ("No", [entry("No", [("No", 0.6), ("No", 0.6)])], None),
        ("No", [entry("No", [("No", 0.6), ("Yes", None)])], None),
        ("No", [entry("No", [("No", None), ("Yes", 0.4), ("The", 0.001)])], None),
        ("No", [entry("No", [("No", 0.4), ("The", 0.3)])], None),
        ("No", [entry("No", [("No", 0.99), ("The", 0.001)])], 0),
    ],
)
def test_a_servers_tokens_give_the_chance_at_the_answer_or_none(server, content, entries, expected):
    server.respond = lambda body: with_logprobs(content, entries)
    assert asked(server)().p_yes == (None if expected is None else pytest.approx(expected))


def test_thoughts_that_are_cut_off_give_no_probability(server):
    tokens = ["A", " cow", ".", " So", " no", "."]
    server.respond = lambda body: with_logprobs("".join(tokens), [*map(entry, tokens)], "length")
    assert asked(server)().p_yes is None


@pytest.mark.parametrize(
    ("limit", "message", "sent"),
    [
        (5, "Range of top_logprobs should be [0, 5]", [20, 5, 5]),
        (5, "Invalid value for 'top_logprobs': must be less than or equal to 5.", [20, 5, 5]),
        (3, "Requested sample logprobs of 20, which is greater than max allowed: 3", [20, 5, 2, 2]),
    ],
)
def test_a_server_that_allows_few_alternatives_is_asked_for_fewer(server, limit, message, sent):
    refusal = 400, json.dumps({"error": {"message": message}}).encode()
    server.respond = lambda body: (
        refusal if body["top_logprobs"] > limit else with_logprobs("No", [NO])
    )
    ask = asked(server)
    assert [ask().p_yes, ask().p_yes] == pytest.approx([0.4, 0.4])
    assert [body["top_logprobs"] for body in server.requests] == sent
    with pytest.raises(eartest.RequestError, match="logprobs"):
        asked(server, extra={"top_logprobs": 10})()


def test_a_server_gives_probabilities(server, cli):
    def respond(body):
        assert (body["logprobs"], body["top_logprobs"]) == (True, 20)
        reply = completion("Yes")
        top = [{"token": token, "logprob": score} for token, score in logged(AT_THE_ANSWER)]
        reply["choices"][0]["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
        return reply

    server.respond = respond
    run = ("run", "openai:fake", "--base-url", server.url, "--limit", 18, "--out", "run", "--json")
    overall = json.loads(cli(*run, "--logprobs")[1])["overall"]
    assert [line["p_yes"] for line in read_lines("run/replies.jsonl")] == pytest.approx([0.8] * 18)
    assert (overall["auc"], overall["twin_ranking"], overall["d_prime"]) == (0.5, 0.5, 0)
    assert "logprobs was True" in cli(*run)[2]


def test_a_server_that_ignores_the_request_is_named(server, cli):
    run = ("run", "openai:fake", "--base-url", server.url, "--limit", 18, "--logprobs", "--json")
    printed = json.loads(cli(*run)[1])
    assert printed["overall"]["auc"] is None
    assert any("openai:fake gave no probability" in note for note in printed["notes"])
    assert "Leave out --logprobs" in cli(*run, "--dialect", "gemini")[2]


@pytest.mark.parametrize("wrong", [1.2, -3, math.nan])
def test_an_own_reply_refuses_what_is_no_probability(wrong):
    with pytest.raises(eartest.EartestError, match="from 0 to 1"):
        eartest.Reply("Yes", p_yes=wrong)


def test_the_figures_equal_their_definitions(small):
    class Leaning:
        def answer(self, request):
            chance = np.float32(round(float(np.abs(request.audio[-20_000:]).max()), 1))
            return eartest.Reply("Yes" if chance > 0.25 else "No", p_yes=chance)

    result = eartest.evaluate(Leaning(), small, limit=72, out="run").score
    chances = {line["id"]: line["p_yes"] for line in read_lines("run/replies.jsonl")}
    items = result.outcomes.items
    labels, scores = np.array([(i.answer == "yes", chances[i.id]) for i in items]).T
    assert result.overall.auc == pytest.approx(roc_auc_score(labels, scores), abs=1e-12)
    leads = (scores * (2 * labels - 1)).reshape(-1, 2).sum(axis=1)
    assert result.overall.twin_ranking == pytest.approx(np.mean((np.sign(leads) + 1) / 2))
    hits, false_alarms = ((scores[labels == side] > 0.25).mean() for side in (1, 0))
    assert result.overall.d_prime == pytest.approx(norm.ppf(hits) - norm.ppf(false_alarms))


def test_the_intervals_cover_a_model_that_hears_and_leans_to_yes(small):
    outcomes, random = Outcomes(small.items, 1, []), np.random.default_rng(0)
    rows, covered = np.arange(len(small)), np.zeros(2)
    for _ in range(300):
        shared = random.normal(0, math.sqrt(0.5), len(small))[outcomes.families]
        signal = 1.3 * outcomes.labels + shared + random.normal(0, math.sqrt(0.5), len(small))
        outcomes.p_yes[:, 0] = norm.cdf(signal)
        outcomes.grid[:, 0] = np.where((signal > -0.5) == outcomes.labels, RIGHT, WRONG)
        found = measure(outcomes, rows)
        intervals = [(found.auc_ci95, norm.cdf(1.3 / math.sqrt(2))), (found.d_prime_ci95, 1.3)]
        covered += [low <= truth <= high for (low, high), truth in intervals]
    assert covered / 300 == pytest.approx([0.95, 0.95], abs=0.035)


def test_a_leaning_is_reported_when_it_is_significant(small):
    def notes(name, yes_on_a_no):
        says_yes = right_with(1 - yes_on_a_no)
        run = stored_run(name, small, lambda i, n: "yes" if i.answer == "yes" else says_yes(i, n))
        return [note for note in eartest.score(run).notes if 'of the answers are "yes"' in note]

    assert [note.level for note in notes("leaning", 0.3)] == ["warning"]
    assert notes("even", 0.01) == []


def test_replies_without_a_probability_are_counted(small):
    run = stored_run("run", small, right_with(1))
    lines = read_lines(run / "replies.jsonl")
    write_lines(
        run / "replies.jsonl",
        [*lines[:10], *(line | {"p_yes": float(line["text"] == "yes")} for line in lines[10:])],
    )
    result = eartest.score(run)
    assert result.overall.auc == 1
    assert any("10 of 540 replies have no P(yes)" in note for note in result.notes)
