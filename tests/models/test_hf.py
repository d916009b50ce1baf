import json
import shutil
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from tiny_models import AUDIO_ARCHITECTURES, chat_template, save_tiny_model

from eartest.audio.io import to_frames
from eartest.errors import EartestError
from eartest.models.interface import Decoding, Example, FatalModelError, Request
from eartest.models.local.generating import decoded_reply
from eartest.models.local.hf import HfModel
from eartest.models.options import ModelOptions
from eartest.reader import read_answer

GREEDY = Decoding(max_tokens=6, temperature=0)
CPU = ModelOptions(device="cpu")
LIMITS = {
    "qwen2-audio": (30, None),
    "audio-flamingo-3": (600, 1),
    "voxtral": (None, None),
    "qwen2.5-omni": (40, None),
    "qwen3-omni": (None, None),
    "gemma-3n": (30, None),
    "gemma-4": (30, None),
    "gemma-4-unified": (None, None),
}


def noise(seconds, seed=0):
    return np.random.default_rng(seed).uniform(-0.3, 0.3, to_frames(seconds)).astype(np.float32)


def with_tone(audio, start, end):
    changed = audio.copy()
    # Quiet, because some feature extractors scale a whole window by its loudest moment.
    changed[to_frames(start) : to_frames(end)] = 0.01 * np.sin(
        np.arange(to_frames(end) - to_frames(start)) * 0.2
    )
    return changed


def ask(audio, prompt="Well?", **fields):
    return Request(prompt, audio, **{"decoding": GREEDY} | fields)


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    root = tmp_path_factory.mktemp("checkpoints")
    return lambda architecture: (
        root / architecture
        if (root / architecture).exists()
        else save_tiny_model(architecture, root / architecture)
    )


@pytest.fixture(scope="module", params=AUDIO_ARCHITECTURES)
def architecture(request):
    return request.param


@pytest.fixture(scope="module")
def model(architecture, checkpoint):
    return started(checkpoint(architecture))


@pytest.fixture
def qwen_copy(checkpoint, tmp_path):
    return shutil.copytree(checkpoint("qwen2-audio"), tmp_path / "copy")


def started(folder, options=CPU):
    model = HfModel(str(folder), options)
    model.start()
    return model


def network(model):
    return model._loaded._model


def processor(model):
    return model._loaded._processor


@contextmanager
def outputs_of(module):
    outputs = []
    with module.register_forward_hook(lambda _module, _inputs, output: outputs.append(output)):
        yield outputs


def first_logits(model, *requests):
    with outputs_of(network(model).lm_head) as steps:
        model.answer_batch(requests)
    return steps[0][:, -1]


def prompt_text(model, request):
    with torch.inference_mode():
        return processor(model).tokenizer.decode(model._loaded._embed(request).token_ids.tolist())


def forcing(model, token_ids):
    """Make the model say these tokens, and then the last of them for ever."""
    script = list(token_ids)

    def force(_module, _inputs, logits):
        forced = torch.full_like(logits, -20)
        forced[..., script.pop(0) if len(script) > 1 else script[0]] = 20
        return forced

    return network(model).lm_head.register_forward_hook(force)


def test_audio_reaches_the_logits(model):
    first, again, other = first_logits(
        model, ask(noise(1)), ask(noise(1)), ask(with_tone(noise(1), 0.2, 0.8))
    )
    assert torch.allclose(first, again, atol=1e-5)
    assert not torch.allclose(first, other, atol=1e-3)


def test_a_reply_is_the_same_alone_batched_and_in_reverse(model):
    requests = [ask(noise(0.73)), ask(noise(6.1, seed=1), "A longer question?"), ask(None)]
    alone = [model.answer_batch([request])[0] for request in requests]
    assert len({replies[0].text for replies in alone}) == 3
    assert model.answer_batch(requests) == alone
    assert model.answer_batch(requests[::-1]) == alone[::-1]


def test_every_step_matches_the_plain_transformers_recipe(model):
    example = Example("Before?", None if model.max_clips == 1 else noise(0.5, seed=1), "Yes")
    request = ask(noise(1.3), system="Be brief.", example=example)
    inputs = processor(model).apply_chat_template(
        model._loaded._conversation(request),
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
    )
    with outputs_of(network(model).lm_head) as expected:
        network(model).generate(**inputs, max_new_tokens=6, do_sample=False)
    with outputs_of(network(model).lm_head) as steps:
        model.answer_batch(
            [request, ask(noise(3), "A prompt that makes the other one need padding. " * 12)]
        )
    assert len(steps) >= len(expected) > 1
    for step, reference in zip(steps, expected, strict=False):
        assert torch.allclose(step[0, -1], reference[0, -1], atol=1e-3)


def test_long_audio_is_heard_as_far_as_keeps_seconds_says(architecture, model):
    assert (model.keeps_seconds, model.max_clips) == LIMITS[architecture]
    audio = noise(35)
    with torch.inference_mode():
        plain, at_29, at_32 = (
            model._loaded._embed(ask(variant)).embeddings
            for variant in (audio, with_tone(audio, 29, 29.9), with_tone(audio, 32, 34))
        )
    assert not torch.equal(plain, at_29)
    assert torch.equal(plain, at_32) == (model.keeps_seconds == 30)


def test_the_limit_of_qwen_omni_is_where_it_stops_hearing(checkpoint):
    model, audio = started(checkpoint("qwen2.5-omni")), noise(43)
    plain, late = first_logits(model, ask(audio), ask(with_tone(audio, model.keeps_seconds, 43)))
    assert torch.allclose(plain, late, atol=1e-5)


def test_the_prompt_holds_system_example_text_and_audio_in_that_order(model):
    text = prompt_text(
        model,
        ask(noise(1), "QUESTION", system="SYSTEM", example=Example("EARLIER", None, "ANSWER")),
    )
    parts = ("SYSTEM", "EARLIER", "ANSWER", "QUESTION", processor(model).audio_token)
    positions = [text.index(part) for part in parts]
    assert positions == sorted(positions)


def test_the_audio_of_an_example_is_heard_where_several_are_allowed(model):
    requests = [ask(noise(1), example=Example("Before?", noise(1, seed), "Yes")) for seed in (1, 2)]
    if model.max_clips == 1:
        with pytest.raises(FatalModelError, match="2 audios"):
            model.answer_batch(requests)
    else:
        first, second = first_logits(model, *requests)
        assert not torch.allclose(first, second, atol=1e-4)


@pytest.mark.parametrize("temperature", [0, 5])
def test_repeats_share_one_pass_of_the_encoder(model, temperature):
    decoding = Decoding(max_tokens=4, temperature=temperature, seed=1)
    requests = [ask(noise(1), n=9, decoding=decoding), ask(noise(2), n=2, decoding=decoding)]
    with (
        outputs_of(getattr(network(model).model, model._loaded._architecture.encoder)) as passes,
        outputs_of(network(model).lm_head) as steps,
    ):
        many, few = model.answer_batch(requests)
    assert (len(passes), len(many), len(few)) == (2, 9, 2)
    assert max(len(step) for step in steps) == (model.batch_size if temperature else 2)
    assert (len({reply.text for reply in many}) > 1) == bool(temperature)
    assert model.answer_batch(requests) == [many, few]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["qwen2-audio", "text"])
def test_each_request_of_a_batch_is_sampled_with_its_own_seed(checkpoint, kind):
    model = started(checkpoint(kind))
    requests = [ask(None, decoding=Decoding(6, temperature=5, seed=seed)) for seed in (1, 2, 2, 3)]
    alone = [model.answer_batch([request])[0] for request in requests]
    assert len({replies[0].text for replies in alone}) == 3
    assert model.answer_batch(requests) == alone
    assert model.answer_batch(requests[::-1]) == alone[::-1]


def test_seeds_do_not_part_a_greedy_batch(checkpoint):
    requests = [ask(None, decoding=Decoding(1, temperature=0, seed=seed)) for seed in (1, 2)]
    assert len(first_logits(started(checkpoint("qwen2-audio")), *requests)) == 2


def test_special_tokens_that_mark_thoughts_are_kept(checkpoint):
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint("text"))
    tokenizer.add_tokens(["<|channel>", "<channel|>"], special_tokens=True)

    def decoded(text):
        tokens = tokenizer.encode(f"{text}<|im_end|>", add_special_tokens=False)
        return decoded_reply(
            tokens, tokenizer, transformers.GenerationConfig(), input_tokens=1
        ).text

    assert read_answer(decoded("<|channel>thought\nYes, a bark.<channel|>No")) == "no"
    assert decoded("<|AUDIO|>No") == "No"


@pytest.mark.parametrize(
    "config",
    [
        {"model_type": "granite_speech", "encoder_config": {"num_layers": 1}},
        {"model_type": "new", "audio_token_index": 7},
        {"model_type": "new", "speech_encoder": "whisper"},
    ],
)
def test_an_audio_model_is_not_taken_for_a_text_model(tmp_path, config):
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(FatalModelError, match="is an audio model of type"):
        started(tmp_path)


def test_sampled_repeats_each_hear_their_own_audio(model):
    requests = [ask(noise(1)), ask(noise(2, seed=1))]
    first, second = first_logits(model, *requests)
    sampled = [ask(request.audio, n=2, decoding=Decoding(1, temperature=1)) for request in requests]
    assert torch.allclose(
        first_logits(model, *sampled), torch.stack([first, first, second, second]), atol=1e-4
    )


def test_tokens_and_status(architecture, model):
    tokenizer = processor(model).tokenizer
    yes = tokenizer.encode("Yes", add_special_tokens=False)
    stop = tokenizer.convert_tokens_to_ids(model._loaded._architecture.end_of_turn)
    replies = []
    for script in ([*yes, stop, yes[0]], yes, [stop]):
        with forcing(model, script):
            replies.append(model.answer(ask(noise(2))))
    assert [(reply.text, reply.status, reply.output_tokens) for reply in replies] == [
        ("Yes", "ok", 4),
        ("Yessss", "cut_off", 6),
        ("", "empty", 1),
    ]
    audio_tokens = {"voxtral": 375, "qwen3-omni": 26, "gemma-3n": 188}.get(architecture, 50)
    assert replies[0].audio_tokens == audio_tokens
    assert replies[0].input_tokens > audio_tokens
    assert model.answer(ask(None)).audio_tokens == 0


def test_a_processor_that_drops_the_audio_stops_the_run(model, monkeypatch):
    apply = processor(model).apply_chat_template

    def without_features(*arguments, **settings):
        inputs = apply(*arguments, **settings)
        del inputs["input_features"]
        return inputs

    monkeypatch.setattr(processor(model), "apply_chat_template", without_features)
    with pytest.raises(FatalModelError, match="dropped the audio"):
        model.answer(ask(noise(1)))


def test_a_model_that_skips_its_encoder_stops_the_run(checkpoint, monkeypatch):
    """Gemma ignores audio features that come without a mask."""
    model = started(checkpoint("gemma-4"))
    monkeypatch.setattr(type(processor(model)), "unused_input_names", ["input_features_mask"])
    with pytest.raises(FatalModelError, match="encoder did not run"):
        model.answer(ask(noise(1)))


def test_a_template_with_no_place_for_the_audio_stops_the_run(qwen_copy):
    (qwen_copy / "chat_template.jinja").write_text(chat_template(""))
    with pytest.raises(FatalModelError, match=r"<\|AUDIO\|> token"):
        started(qwen_copy).answer(ask(noise(1)))


def test_audio_too_short_to_give_an_audio_token_stops_the_run(checkpoint):
    with pytest.raises(FatalModelError, match="room for 0 clips in a prompt that has 1"):
        started(checkpoint("qwen2-audio")).answer(ask(noise(0.01)))


def test_an_encoder_that_overflows_stops_the_run(checkpoint):
    model = started(checkpoint("qwen2-audio"))
    network(model).model.audio_tower.conv1.weight.data.fill_(float("inf"))
    with pytest.raises(FatalModelError, match="--dtype"):
        model.answer(ask(noise(1)))


def test_padding_does_not_put_a_repetition_penalty_on_the_stop_token(checkpoint):
    model = started(checkpoint("qwen2-audio"))
    tokenizer, defaults = processor(model).tokenizer, network(model).generation_config
    defaults.eos_token_id = defaults.pad_token_id = tokenizer.pad_token_id

    def just_prefer_stopping(_module, _inputs, logits):
        logits = torch.zeros_like(logits)
        logits[..., tokenizer.pad_token_id], logits[..., tokenizer.convert_tokens_to_ids("#")] = (
            1,
            0.99,
        )
        return logits

    network(model).lm_head.register_forward_hook(just_prefer_stopping)
    assert [
        replies[0].status for replies in model.answer_batch([ask(noise(1)), ask(noise(2))])
    ] == ["empty"] * 2


def test_a_loader_that_raises_gives_one_error_with_the_versions(
    architecture, checkpoint, monkeypatch
):
    folder = checkpoint(architecture)

    def broken(*_, **__):
        raise AttributeError("no attribute 'renamed'")

    monkeypatch.setattr(transformers.PreTrainedModel, "from_pretrained", classmethod(broken))
    with pytest.raises(FatalModelError) as raised:
        started(folder)
    assert str(raised.value) == (
        f"Cannot load {folder} with transformers {transformers.__version__}, "
        f"torch {torch.__version__}: "
        "AttributeError: no attribute 'renamed'"
    )


def test_a_checkpoint_that_lacks_weights_is_refused(qwen_copy):
    file = qwen_copy / "model.safetensors"
    save_file(
        {
            name: weight.clone()
            for name, weight in load_file(file).items()
            if "projector" not in name
        },
        file,
    )
    with pytest.raises(FatalModelError, match="lacks 2 weights"):
        started(qwen_copy)


def test_running_out_of_memory_names_the_batch_size(checkpoint, monkeypatch):
    model = started(checkpoint("qwen2-audio"))

    def full(**_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(network(model), "generate", full)
    with pytest.raises(FatalModelError, match=r"--batch-size.*--device auto"):
        model.answer(ask(noise(1)))


@pytest.mark.parametrize(("device", "advice"), [(None, "--device auto"), ("auto", "more GPUs")])
def test_running_out_of_memory_while_loading_suggests_more_gpus(
    checkpoint, monkeypatch, device, advice
):
    def full(*_, **__):
        raise torch.OutOfMemoryError

    folder = checkpoint("qwen2-audio")
    monkeypatch.setattr("transformers.Qwen2AudioForConditionalGeneration.from_pretrained", full)
    with pytest.raises(FatalModelError, match=advice):
        started(folder, ModelOptions(device=device))


def test_half_precision(architecture, checkpoint):
    model = started(checkpoint(architecture), ModelOptions(device="cpu", dtype="bfloat16"))
    assert first_logits(model, ask(noise(1))).dtype == torch.bfloat16


def test_a_device_map_and_a_static_cache_give_the_same_replies(architecture, model, checkpoint):
    other = started(checkpoint(architecture), ModelOptions(device="auto", dtype="float32"))
    network(other).generation_config.cache_implementation = "static"
    requests = [ask(noise(1)), ask(noise(2, seed=1))]
    assert other.answer_batch(requests) == model.answer_batch(requests)


def test_options_override_the_limits_of_the_architecture(checkpoint):
    model = started(
        checkpoint("qwen2-audio"),
        ModelOptions(device="cpu", keeps_seconds=12, max_clips=1, batch_size=3),
    )
    assert (model.keeps_seconds, model.max_clips, model.batch_size) == (12, 1, 3)


def test_a_text_model_answers_text_and_refuses_audio(checkpoint):
    model = started(checkpoint("text"))
    assert model.answer(ask(None)).output_tokens > 0
    with pytest.raises(FatalModelError, match="takes no audio"):
        model.answer(ask(noise(1)))


def test_an_audio_model_of_another_architecture_is_refused(tmp_path):
    (tmp_path / "config.json").write_text(
        json.dumps({"model_type": "ultravox", "audio_model_id": "whisper"})
    )
    with pytest.raises(
        FatalModelError, match=r"'ultravox', and hf: runs only Qwen2-Audio, .* have presets"
    ):
        started(tmp_path)


def test_remote_code_does_not_run_without_trust(tmp_path):
    marker = tmp_path / "ran"
    (tmp_path / "own.py").write_text(f"open({str(marker)!r}, 'w')")
    (tmp_path / "config.json").write_text(
        json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}})
    )
    with pytest.raises(FatalModelError, match="--trust-remote-code"):
        started(tmp_path)
    assert not marker.exists()


def test_voxtral_names_the_extra_that_it_needs(checkpoint, monkeypatch):
    folder = checkpoint("voxtral")
    monkeypatch.setitem(sys.modules, "mistral_common", None)
    with pytest.raises(EartestError, match=r"eartest\[voxtral\]"):
        started(folder)


def test_the_constructor_imports_no_torch():
    script = (
        "import sys; from eartest.models.local.hf import HfModel;"
        "model = HfModel('some/repo'); model.identity();"
        "print(model.name, {'torch', 'transformers'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True).strip()
        == "hf:some/repo set()"
    )


def test_p_yes_is_read_from_each_rows_own_logits(model, monkeypatch):
    """The tiny models have a token for each character, so single letters stand for the words."""
    for module in ("local.generating", "probability"):
        spellings = {"y": "yes", "Y": "yes", "n": "no"}
        monkeypatch.setattr(f"eartest.models.{module}.answer_spelt_by", spellings.get)
    monkeypatch.setattr("eartest.models.probability._place_of_answer", lambda *_, **__: 0)
    decoding = Decoding(max_tokens=2, temperature=0, logprobs=True)
    requests = [ask(noise(1), "Well?", decoding=decoding), ask(noise(2), "So!", decoding=decoding)]
    letters = processor(model).tokenizer.convert_tokens_to_ids(["y", "Y", "n"])
    chances = torch.softmax(first_logits(model, *requests)[:, letters].double(), dim=1)
    given = [replies[0].p_yes for replies in model.answer_batch(requests)]
    # Gemma caps its logits softly after the layer that `first_logits` reads.
    assert given == pytest.approx((1 - chances[:, 2]).tolist(), abs=1e-4)
    assert given[0] != given[1]
