from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import Coin, official_layout, tone

import eartest
from eartest import Condition
from eartest.ordering import grouped
from eartest.runs.askers import Asker

MAN = Condition(asker="am_eric")


def test_a_man_can_ask_both_frozen_sets_and_asks_none_by_default(bank, full, chains, small):
    assert bank.facts.speakers["am_eric"].gender != bank.facts.speakers["ljspeech"].gender
    for dataset in (full, chains):
        asker = Asker("am_eric", dataset, None)
        asker.require_able_to_ask(dataset.items)
        for twins in grouped(map(asker.asking, dataset), lambda item: item.pair_id).values():
            assert twins[0].frames == twins[1].frames <= 30 * eartest.SAMPLE_RATE
    assert "am_eric" not in {clip.speaker for clip in small.clips()}


def test_only_the_question_differs_and_the_runs_compare_in_pairs(full):
    usual, other = Coin(), Coin()
    one = eartest.evaluate(usual, limit=18, out="usual").score
    two = eartest.evaluate(other, limit=18, out="other", condition=MAN).score
    for item, before, after in zip(one.run.items, usual.requests, other.requests, strict=True):
        evidence = item.frames - max(t.end for t in item.tracks if t.role == "question")
        assert np.array_equal(before.audio[-evidence:], after.audio[-evidence:])
        assert not np.array_equal(before.audio[:16_000], after.audio[:16_000])
    assert (two.edition, "|asker:am_eric|" in two.signature) == ("edition-2", True)
    assert eartest.compare("usual", "other").overall.n == 18
    with pytest.raises(eartest.EartestError, match="asker was"):
        eartest.evaluate(usual, limit=18, out="usual", condition=MAN)


def record_questions(dataset, hertz):
    rows = ["file,kind,speaker,text"]
    for number, text in enumerate({item.question for item in dataset}):
        soundfile.write(f"{number}.wav", tone(hertz), 16_000)
        rows.append(f'{number}.wav,question,Ana,"{text}"')
    Path("list.csv").write_text("\n".join(rows))
    eartest.add_to_bank("my-bank", "list.csv")


def test_a_voice_of_a_users_bank_serves_until_it_is_recorded_anew():
    dataset, model = eartest.generate(only=["sr_7"], per_task=2), Coin()
    asked = {"condition": Condition(asker="Ana"), "out": "run", "name": "coin"}
    with pytest.raises(eartest.EartestError, match="Unknown asker 'ana'"):
        eartest.evaluate(model, dataset, **asked)
    record_questions(dataset, 440)
    asked["options"] = eartest.ModelOptions(bank="my-bank")
    assert eartest.evaluate(model, dataset, **asked).asked == 2
    assert np.abs(np.fft.rfft(model.requests[0].audio[4000:20_000])).argmax() == 440
    with pytest.raises(eartest.EartestError, match=r"ana has not voiced \d+ of these questions"):
        eartest.evaluate(model, limit=18, **asked | {"out": "more"})
    record_questions(dataset, 880)
    with pytest.raises(eartest.EartestError, match="has changed since it was asked"):
        eartest.evaluate(model, dataset, **asked)


def test_a_synthetic_voice_is_made_an_asker_and_generates_no_other_set(monkeypatch):
    monkeypatch.setattr("eartest.authoring.speak.load_voice", lambda _: lambda text: tone(300))
    before = eartest.generate("set", only=["sr_7"], per_task=2)
    assert eartest.speak_bank("my-bank", asker="Jo", voice="flite:awb", dataset="set") == 1
    assert eartest.speak_bank("my-bank", asker="jo", dataset="set") == 0
    asked = {"condition": Condition(asker="jo"), "options": eartest.ModelOptions(bank="my-bank")}
    assert eartest.evaluate(Coin(), "set", **asked).asked == 2
    assert eartest.generate(bank="my-bank", only=["sr_7"], per_task=2).items == before.items


def test_what_cannot_be_asked_is_refused(tmp_path):
    with pytest.raises(eartest.EartestError, match="needs recipes"):
        eartest.evaluate(Coin(), official_layout(tmp_path / "art", 1), condition=MAN)
    with pytest.raises(eartest.EartestError, match="speaks in these items"):
        eartest.evaluate(Coin(), condition=Condition(asker="am_adam"))
