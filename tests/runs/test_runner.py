import json
import resource
import signal
import subprocess
import threading
from collections import Counter
from pathlib import Path

import pytest
from fake_server import completion
from helpers import EARTEST, Coin, official_layout, read_lines, wait_until

import eartest
from eartest import Condition, Decoding, EartestError
from eartest.datasets.subsets import select
from eartest.ordering import grouped
from eartest.runs.requests import choose_examples


@pytest.mark.filterwarnings("ignore:Nothing was asked")
def test_only_what_is_new_is_asked(small):
    model = Coin()
    steps = [
        {"limit": 18},
        {"limit": 18},
        {"limit": 36},
        {"limit": 36, "repeats": 2},
        {"limit": 18},
    ]
    results = [eartest.evaluate(model, small, out="run", **step) for step in steps]
    assert [(r.reused, r.asked) for r in results] == [(0, 18), (18, 0), (18, 18), (36, 36), (18, 0)]
    assert len(model.requests) == len(read_lines("run/replies.jsonl")) == 72
    assert Path("run/report.html").stat().st_size < 100_000


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"condition": Condition(prompt="Well?")}, "prompt"),
        ({"name": "b"}, "name"),
        ({"condition": Condition(decoding=Decoding(9))}, "max_tokens"),
    ],
)
def test_another_run_in_the_same_folder_is_refused_or_set_aside(small, change, named):
    eartest.evaluate(Coin(), small, out="run", limit=4)
    before = Path("run/replies.jsonl").read_text()
    with pytest.raises(EartestError, match=f"{named} was"):
        eartest.evaluate(Coin(), small, out="run", limit=4, **change)
    assert eartest.evaluate(Coin(), small, out="run", limit=2, fresh=True, **change).asked == 2
    assert Path("run.old-1/replies.jsonl").read_text() == before
    assert eartest.score("run.old-1").overall.n == 4


def test_another_model_or_dataset_is_refused(small, full):
    eartest.evaluate(Coin(), small, out="run", limit=2)
    with pytest.raises(EartestError, match="dataset was"):
        eartest.evaluate(Coin(), full, out="run", limit=2)
    with pytest.raises(EartestError, match="model was 'Coin', now 'Other'"):
        eartest.evaluate(type("Other", (Coin,), {})(), small, out="run", limit=2)


def test_a_damaged_log_resumes_with_the_right_denominator(small):
    whole = eartest.evaluate(Coin(), small, out="run", limit=6).score.overall
    *kept, torn = Path("run/replies.jsonl").read_text().splitlines(keepends=True)
    duplicate = json.dumps(json.loads(kept[0]) | {"text": "Perhaps"}) + "\n"
    Path("run/replies.jsonl").write_text(
        "".join([*kept, duplicate, '{"id":"foreign","repeat":0,"text":"No"}\n', torn[:25]])
    )
    resumed = eartest.evaluate(Coin(), small, out="run", limit=6)
    assert (resumed.reused, resumed.asked, resumed.score.overall) == (5, 1, whole)


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["kill", "interrupt", "full disk"])
def test_a_process_that_dies_loses_nothing_and_has_the_folder_to_itself(small, server, cli, ending):
    release = threading.Event()

    def respond(body):
        if len(server.requests) > 20 and ending != "full disk":
            release.wait(60)
        return completion("Yes. " + "Quite so. " * 200)

    def limit_disk():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if ending == "full disk":
            resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    server.respond = respond
    command = [
        "run",
        "openai:fake",
        "--base-url",
        server.url,
        "--dataset",
        small.location,
        "--limit",
        "60",
        "--out",
        "run",
        "--concurrency",
        "4",
    ]
    with subprocess.Popen(
        [*EARTEST, *command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=limit_disk,
    ) as process:
        if ending != "full disk":
            wait_until(lambda: len(server.requests) == 24)
            code, _, error = cli(*command)
            process.send_signal(signal.SIGKILL if ending == "kill" else signal.SIGINT)
            assert (code, "Another process" in error) == (2, True)
        said = process.communicate(timeout=60)[1]
    release.set()
    assert "Traceback" not in said
    assert process.returncode == {"kill": -9, "interrupt": 130, "full disk": 1}[ending]
    stored, asked = len(list(eartest.open_run("run").counted_replies())), len(server.requests)
    assert 17 <= stored <= 24
    code, _, error = cli(*command)
    assert (code, len(server.requests) - asked) == (0, 60 - stored)
    assert f"Reusing {stored} stored replies" in error
    assert eartest.score("run").usage.input_tokens == 6000


def test_a_model_that_raises_stops_the_run_and_keeps_its_replies(small):
    class Fragile(Coin):
        def answer(self, request):
            return super().answer(request) if len(self.requests) < 3 else 1 / 0

    result = eartest.evaluate(Fragile(), small, limit=8)
    assert (result.asked, result.score.overall.coverage) == (3, 3 / 8)
    assert "ZeroDivisionError" in result.stopped


def test_audio_is_rendered_only_a_little_ahead(small, monkeypatch):
    rendered, ahead, audio = [], [], small.audio
    monkeypatch.setattr(small, "audio", lambda item: rendered.append(item) or audio(item))

    class Slow(Coin):
        def answer(self, request):
            wait_until(lambda: len(rendered) >= min(len(self.requests) + 3, 60))
            ahead.append(len(rendered) - len(self.requests))
            return super().answer(request)

    assert eartest.evaluate(Slow(), small, limit=60).asked == 60
    assert max(ahead) <= 6


def test_a_dry_run_counts_and_touches_nothing(small):
    model = Coin()
    estimate = eartest.dry_run(model, small, limit=18, repeats=5)
    assert (estimate.replies, estimate.fewest_requests, model.requests, list(Path().iterdir())) == (
        90,
        18,
        [],
        [],
    )
    eartest.evaluate(model, small, limit=18, name="a")
    assert estimate.audio_hours == pytest.approx(
        sum(len(r.audio) for r in model.requests) / 16_000 / 3600
    )
    assert eartest.dry_run(model, small, limit=18, repeats=5, name="a").replies == 72


@pytest.mark.parametrize("shot", ["same-template", "other-template"])
def test_an_example_shares_no_evidence_and_is_the_same_for_twins(full, shot):
    examples = choose_examples(full, full.items, shot)
    for item in full.items:
        example = examples[item.id]
        assert (example.task, example.template == item.template) == (
            item.task,
            shot == "same-template",
        )
        assert not {t.clip for t in example.tracks[1:]} & {t.clip for t in item.tracks[1:]}
    assert all(
        examples[a.id] is examples[b.id]
        for a, b in grouped(full.items, lambda item: item.pair_id).values()
    )
    assert min(Counter(example.answer for example in examples.values()).values()) > 3500
    assert choose_examples(full, select(full.items, limit=18), shot).items() <= examples.items()


def test_a_one_clip_model_gets_both_clips_joined_and_overflow_is_flagged(full):
    model = type("OneClip", (Coin,), {"max_clips": 1, "keeps_seconds": 30})()
    score = eartest.evaluate(model, full, limit=36, condition=Condition(shot="same-template")).score
    over = sum(len(request.audio) > 30 * 16_000 for request in model.requests)
    assert all(
        request.example is None and "solved example" in request.prompt for request in model.requests
    )
    assert 0 < over == score.outcomes.audio_cut < 36
    assert any(f"{over} replies heard only the start" in note for note in score.notes)


def test_each_control_sends_what_it_says(small):
    def sent(control):
        model = Coin()
        eartest.evaluate(model, small, tasks=["tsr"], limit=2, condition=Condition(control=control))
        return model.requests

    item = select(small.items, tasks=["tsr"], limit=2)[0]
    audio, asked = small.audio(item), item.tracks[0].start + item.tracks[0].frames
    muted, twin = sent("question-only")
    assert (muted.audio[:asked] == audio[:asked]).all()
    assert (muted.audio == twin.audio).all()
    assert not muted.audio[asked:].any()
    written = sent("text-question")[0]
    assert item.question in written.prompt
    assert (written.audio == audio[asked:]).all()
    transcript, twin = sent("transcript")
    assert (transcript.audio, transcript.prompt) == (None, twin.prompt)
    assert item.transcript in transcript.prompt
    described, twin = sent("described")
    assert described.audio is None
    assert described.prompt != twin.prompt
    assert sent("noisy")[0].audio[:100].any()


def test_an_unsupported_control_says_so(small, tmp_path):
    with pytest.raises(EartestError, match="needs recipes"):
        eartest.evaluate(
            Coin(), official_layout(tmp_path / "art", 1), condition=Condition(control="described")
        )
    with pytest.raises(EartestError, match="sends no audio"):
        eartest.evaluate(
            type("AudioOnly", (Coin,), {"takes_text_alone": False})(),
            small,
            condition=Condition(control="transcript"),
        )
