"""The reference system with Whisper's real weights. The tests share what it learns."""

import json
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import read_lines, write_lines

import eartest
from eartest import Condition, ModelOptions, Request
from eartest.audio.io import read_audio
from eartest.audio.mix import with_noise
from eartest.reader import read_answer

MAMMAL = "Is the animal that makes the following sound a mammal?"
PAUSE = np.zeros(20_000, np.float32)


@pytest.fixture(scope="module")
def model():
    return eartest.load_model("reference")


@pytest.fixture
def plant(monkeypatch):
    """Makes a function reachable by name."""

    def planted(function):
        monkeypatch.setattr(sys.modules["helpers"], "planted", function, raising=False)
        return "python:helpers:planted"

    return planted


def in_a_row(bank, *names):
    clips = (bank.question(name) or bank.clips[name] for name in names)
    return np.concatenate([part for clip in clips for part in (bank.samples(clip), PAUSE)])


def test_it_beats_guessing_on_one_screen_and_keeps_what_it_heard(cli):
    code, out, _ = cli("run", "reference", "--limit", 54, "--out", "run")
    assert code == 0
    lines = out.splitlines()
    assert len(lines) <= 30
    assert max(map(len, lines)) <= 80
    assert lines[-1] == f"Report: {Path('run', 'report.html')}"
    score = eartest.score("run")
    assert score.overall.accuracy >= 0.75
    assert score.overall.auc >= 0.8
    questions = {item["id"]: item["question"] for item in read_lines("run/items.jsonl")}
    for reply in read_lines("run/replies.jsonl"):
        opening = f"Question: {questions[reply['id']]}\nRecording 1: "
        assert reply["details"]["account"].startswith(opening)
    assert cli("report", "run", "--out", "report")[0] == 0
    assert any("It heard:" in page.read_text("utf-8") for page in Path("report").glob("*.html"))


def test_it_needs_no_digital_silence(model, full, bank):
    learnt = {clip.label for clip in bank.in_split("train").of_kind("sound")}
    for task in ("aa", "atd", "crli", "crsi", "sti"):
        # It can only guess at a sound that the train split lacks.
        of_task = (item for item in full if item.task == task)
        item = next(i for i in of_task if task != "aa" or learnt >= {*i.facets["sound"]})
        soundfile.write("item.mp3", with_noise(0.2 * full.audio(item), 30, seed=0), 16_000)
        reply = model.answer(Request("", read_audio(Path("item.mp3"))))
        assert read_answer(reply.text) == item.answer, item.id


@pytest.mark.parametrize("control", ["text-question", "described"])
def test_it_takes_the_controls_of_a_diagnosis(model, control):
    asked = {"tasks": ["atd", "sti"], "limit": 8, "condition": Condition(control=control)}
    assert eartest.evaluate(model, in_memory=True, **asked).score.overall.accuracy == 1


def test_it_follows_chains_and_answers_parts(model, chains):
    assert eartest.evaluate(model, chains, limit=6, in_memory=True).score.overall.relevance > 0.6
    parts = eartest.generate(parts_of=eartest.generate(only=["sr_7", "crli_0"], per_task=2))
    assert eartest.evaluate(model, parts, in_memory=True).score.overall.accuracy >= 0.8
    described = {"limit": 24, "condition": Condition(control="described"), "in_memory": True}
    assert eartest.evaluate(model, chains, **described).score.overall.accuracy == 1


def test_bad_input_gets_no_answer(model, bank):
    noise = np.random.default_rng(0).normal(0, 0.1, 160_000).astype(np.float32)
    item = in_a_row(bank, MAMMAL, "dog-1")
    unknown = next(c for c in bank.of_kind("question") if "spoken by a woman" in c.text)
    same_speaker = "Do the two recordings that follow have the same speaker?"
    audios = {
        "silence": np.zeros(160_000, np.float32),
        "one sample": np.ones(1, np.float32),
        "noise": noise,
        "ten minutes": np.resize(item, 600 * 16_000),
        "no evidence": in_a_row(bank, MAMMAL),
        "noise as evidence": np.concatenate([in_a_row(bank, MAMMAL), noise[:48_000], PAUSE]),
        "no question": in_a_row(bank, "dog-1"),
        "an unknown question": in_a_row(bank, unknown.id, "dog-1"),
        "sounds in place of speech": in_a_row(bank, same_speaker, "dog-1", "cow-1"),
    }
    assert read_answer(model.answer(Request("", item)).text) == "yes"
    for name, audio in audios.items():
        reply = model.answer(Request("", audio))
        assert (read_answer(reply.text), reply.p_yes) == (None, None), name
    assert model.answer(Request(f"The question is: {MAMMAL}", noise)).p_yes is None


def test_a_reply_does_not_depend_on_the_rest_of_its_batch(model, full):
    requests = [Request("", full.audio(item)) for item in full.items[3000:9000:1500]]
    together = [replies[0] for replies in model.answer_batch(requests)]
    assert together == [model.answer(request) for request in requests]


def test_a_cascade_reads_the_account_of_audio_that_is_no_item_of_ours(plant, bank):
    prompts = []
    cascade = eartest.load_model(f"cascade:reference+{plant(lambda r: prompts.append(r) or 'No')}")
    quiz = bank.said(bank.facts.speakers["john"], bank.facts.lines["What sweet food do bees make?"])
    french = next(clip for clip in bank.of_kind("speech") if clip.speaker == "june")
    rooster = next(c for c in bank.in_split("train").of_kind("sound") if c.label == "rooster")
    reply = cascade.answer(Request("Answer.", in_a_row(bank, quiz.id, french.id, rooster.id)))
    question, speech, sound = reply.details["account"].splitlines()
    assert question.startswith("Question: What sweet food")
    assert speech.startswith("Recording 1: voice A (woman, speaking French) says: ")
    assert sound == "Recording 2: the sound of a rooster."
    assert prompts[0].audio is None
    assert prompts[0].prompt.endswith(f"written account of it.\n{reply.details['account']}")


def test_a_tagger_that_raises_stops_the_run(cli, plant):
    arguments = ["--tagger", plant(lambda samples: 1 / 0), "--task", "sr", "--limit", 2]
    code, out, err = cli("run", "reference", *arguments)
    assert (code, out) == (2, "")
    assert "The tagger python:helpers:planted failed: ZeroDivisionError" in err


def test_a_tagger_in_a_folder_decides_what_is_heard(bank):
    import torch
    from transformers import ASTConfig, ASTFeatureExtractor, ASTForAudioClassification

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "intermediate_size": 16}
    names = {0: "Dog", 1: "Bagpipes"}
    ast = ASTForAudioClassification(ASTConfig(num_attention_heads=2, id2label=names, **sizes))
    ast.classifier.dense.bias.data = torch.tensor([-9.0, 9.0])
    ast.save_pretrained("ast")
    ASTFeatureExtractor().save_pretrained("ast")
    model = eartest.load_model("reference", ModelOptions(tagger="ast"))
    account = model.answer(Request("", in_a_row(bank, "typing-1"))).details["account"]
    assert account == "Recording 1: the sound of bagpipes."


def test_the_audit_names_a_wrong_label_and_a_wrong_language(cli):
    """The set is from the train split, whose clips the ears are sure of."""
    made = eartest.generate("set", split="train", tasks=["crli", "sr"], per_task=24)
    sounds = [clip for clip in made.clips() if clip.kind == "sound"]
    mammal = next(clip for clip in sounds if made.bank.thing(clip).animal_class == "mammal")
    rival = next(clip.label for clip in sounds if made.bank.thing(clip).kind == "vehicle")
    speech = Counter(made.bank.speaker(c) for c in made.clips() if c.kind == "speech")
    speaker = speech.most_common(1)[0][0]
    clips = read_lines("set/bank/clips.jsonl")
    write_lines(
        "set/bank/clips.jsonl", [c | {"label": rival} if c["id"] == mammal.id else c for c in clips]
    )
    table = Path("set/bank/speakers.csv")
    rows = table.read_text(encoding="utf-8").splitlines()
    edited = [
        r.replace(speaker.language, "thai") if r.startswith(speaker.speaker) else r for r in rows
    ]
    table.write_text("\n".join(edited), encoding="utf-8")

    _, out, _ = cli("audit", "set", "--by-ear", "--limit", 4, "--json")
    found = json.loads(out)["by_ear"]
    assert found["n"] == 4
    assert 0 <= found["accuracy"] <= 1
    named = {(each["label"], each["heard"]) for each in found["suspects"]}
    assert ("thai", speaker.language) in named
    assert [each["clip"] for each in found["suspects"] if each["label"] != "thai"] == [mammal.id]
