"""The bundled workers. Stand-ins for the models' own code record what it is given."""

import ast
import importlib.util
import io
import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from transformers import BatchFeature, GenerationConfig

from eartest.errors import EartestError
from eartest.models import workers
from eartest.models.interface import Decoding, Example, FatalModelError, Request
from eartest.models.options import ModelOptions
from eartest.models.workers import serving
from eartest.models.workers.bundled import BundledModel
from eartest.models.workers.messages import Response, checked, request_message

FOLDER = Path(workers.__file__).parent
ARGUMENTS = {
    "ultravox": ["some/repo"],
    "qwen-audio-chat": ["some/repo"],
    "gama": ["checkout", "base", "stage.bin"],
}
GAMA_KEYS = ("gama_checkout", "gama_base_model", "gama_checkpoint")
TRUSTING = {"worker_python": sys.executable, "trust_remote_code": True}
STOP = 2


def ramp(seconds):
    return np.linspace(-0.5, 0.5, seconds * 16_000, dtype=np.float32)


@pytest.fixture
def message(tmp_path):
    return lambda *arguments, **fields: request_message(
        Request(*arguments, **fields), "id", tmp_path
    )


@pytest.fixture
def script(monkeypatch):
    """Import a worker script, with `libraries` in place of the real ones."""

    def load(name, **libraries):
        for module, stand_in in {"serving": serving, **libraries}.items():
            monkeypatch.setitem(sys.modules, module, stand_in)
        monkeypatch.setattr(sys, "path", sys.path.copy())
        spec = importlib.util.spec_from_file_location(name, FOLDER / f"{name}_worker.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return load


def loads(thing):
    return SimpleNamespace(from_pretrained=lambda *_, **__: thing)


@pytest.mark.parametrize(
    "file", [FOLDER / "serving.py", *sorted(FOLDER.glob("*_worker.py"))], ids=lambda f: f.name
)
def test_a_script_is_python_3_10_and_imports_no_eartest(file):
    tree = ast.parse(file.read_text(), feature_version=(3, 10))
    for_types = {
        node for top in tree.body if "if TYPE_CHECKING" in ast.unparse(top) for node in top.body
    }
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert not [
        node for node in imports if "eartest" in ast.unparse(node) and node not in for_types
    ]


@pytest.mark.parametrize("name", ARGUMENTS)
def test_a_worker_without_a_python_names_its_requirements(name):
    with pytest.raises(EartestError, match="--worker-python") as raised:
        BundledModel([name, *ARGUMENTS[name]], ModelOptions())
    assert str(FOLDER / f"{name}-requirements.txt") in str(raised.value)
    assert "torch" in (FOLDER / f"{name}-requirements.txt").read_text()


@pytest.mark.parametrize("name", ARGUMENTS)
def test_a_worker_runs_no_model_code_without_trust(name):
    with pytest.raises(FatalModelError, match="pass --trust-remote-code"):
        BundledModel([name, *ARGUMENTS[name]], ModelOptions(worker_python=sys.executable)).start()


def test_an_unknown_worker_gets_a_suggestion():
    with pytest.raises(EartestError, match="Did you mean 'gama'"):
        BundledModel("gamma", ModelOptions(**TRUSTING))


def test_options_reach_the_loader_and_its_failure_names_the_versions(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("__version__ = '0.1'; float16 = 'half'")
    (tmp_path / "transformers.py").write_text(
        "__version__ = '0.2'\ndef pipeline(**given): raise KeyError(given)"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    model = BundledModel(
        "ultravox some/repo", ModelOptions(device="cuda:1", dtype="float16", **TRUSTING)
    )
    assert model.name == "command:ultravox some/repo"
    with pytest.raises(FatalModelError) as raised:
        model.start()
    given = {
        "model": "some/repo",
        "trust_remote_code": True,
        "torch_dtype": "half",
        "device": "cuda:1",
    }
    assert f"transformers 0.2, torch 0.1: KeyError: {given}" in str(raised.value)


def test_qwen_audio_chat_says_that_it_needs_ffmpeg(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(FatalModelError, match="ffmpeg"):
        BundledModel("qwen-audio-chat", ModelOptions(**TRUSTING)).start()


def test_gama_finds_its_paths_in_options_and_then_the_environment(tmp_path, monkeypatch):
    for key in GAMA_KEYS:
        monkeypatch.delenv(f"EARTEST_{key.upper()}", raising=False)
    checkpoint = tmp_path / "stage.bin"
    options = ModelOptions(
        extra={"gama_checkout": tmp_path, "gama_base_model": tmp_path}, **TRUSTING
    )
    with pytest.raises(
        EartestError, match="--extra gama_checkpoint=PATH, or set EARTEST_GAMA_CHECKPOINT"
    ):
        BundledModel("gama", options)
    monkeypatch.setenv("EARTEST_GAMA_CHECKOUT", "overridden")
    monkeypatch.setenv("EARTEST_GAMA_CHECKPOINT", str(checkpoint))
    with pytest.raises(EartestError, match=r"stage\.bin is missing"):
        BundledModel("gama", options)
    checkpoint.write_text("one stage")
    model = BundledModel("gama", options)
    with pytest.raises(FatalModelError, match="is not a checkout of GAMA"):
        model.start()
    before = model.identity()
    checkpoint.write_text("another stage")
    assert model.identity() != before


def test_serving_repeats_seeds_and_survives_an_error(message, monkeypatch, capsys):
    def answer(request, temperature):
        if request["prompt"] == "fail":
            raise ValueError("no good")
        return serving.reply(
            f"{temperature} {torch.rand(1).item()}",
            finished=True,
            input_tokens=5,
            output_tokens=1,
            audio_tokens=2,
        )

    sampled = message("?", n=2, decoding=Decoding(seed=1))
    requests = [
        message("?", n=2, decoding=Decoding(temperature=0)),
        message("fail"),
        sampled,
        sampled,
    ]
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(map(json.dumps, requests))))
    serving.serve(answer, default_temperature=0.1, max_clips=1)
    handshake, *lines = capsys.readouterr().out.splitlines()
    greedy, failed, first, second = (checked(Response, json.loads(line), "") for line in lines)
    assert json.loads(handshake) == {"eartest_worker": 1, "max_clips": 1}
    assert [(reply.text, reply.input_tokens) for reply in greedy.replies] == [
        (greedy.replies[0].text, n) for n in (5, 0)
    ]
    assert failed.error == "ValueError: no good"
    assert first == second
    assert first.replies[0].text.startswith("0.1 ")
    assert first.replies[0].text != first.replies[1].text


class UltravoxPipeline:
    def __init__(self, processor, hears=True):
        self.processor, self.hears = processor, hears
        self.tokenizer = SimpleNamespace(eos_token_id=1, get_vocab=lambda: {"<|eot_id|>": STOP})
        self.tokenizer.decode = lambda tokens, **_: str(tokens)
        self.model = SimpleNamespace(
            device="cpu", generate=lambda **_: torch.tensor([[7, 7, 7, 9, STOP]])
        )

    def preprocess(self, inputs):
        self.given = inputs
        audio = {
            name: torch.tensor([2])
            for name in ("audio_values", "audio_token_start_idx", "audio_token_len")
        }
        return BatchFeature(
            {"input_ids": torch.tensor([[7, 7, 7]]), **(audio if self.hears else {})}
        )


def ultravox(script, pipeline):
    library = SimpleNamespace(pipeline=lambda **_: pipeline)
    return script("ultravox", transformers=library).Ultravox("repo", "cpu", "auto")


def test_ultravox_gets_every_turn_and_audio(script, message):
    pipeline = UltravoxPipeline(lambda text, audio, audios: None)
    reply = ultravox(script, pipeline).answer(
        message("Now?", ramp(35), "Be brief.", Example("Then?", ramp(1), "No")), 0
    )
    assert [(turn["role"], turn["content"]) for turn in pipeline.given["turns"]] == [
        ("system", "Be brief."),
        ("user", "Then? <|audio|>"),
        ("assistant", "No"),
        ("user", "Now? <|audio|>"),
    ]
    for given, seconds in zip(pipeline.given["audio"], (1, 35), strict=True):
        np.testing.assert_allclose(given, ramp(seconds), atol=2e-5)
    assert reply == {
        "text": "[9, 2]",
        "status": "ok",
        "input_tokens": 3,
        "output_tokens": 2,
        "audio_tokens": 2,
    }


def test_older_ultravox_code_gets_30_seconds(script, message):
    pipeline = UltravoxPipeline(lambda text, audio: None)
    model = ultravox(script, pipeline)
    model.answer(message("?", ramp(35)), 0)
    assert not model.takes_long_audio
    assert pipeline.given["audio"].shape == (30 * 16_000,)


def test_ultravox_stops_if_its_processor_drops_the_audio(script, message):
    with pytest.raises(SystemExit, match="dropped the audio"):
        ultravox(script, UltravoxPipeline(lambda audios: None, hears=False)).answer(
            message("?", ramp(1)), 0
        )


@pytest.mark.parametrize(("new_tokens", "status"), [([9, STOP, 3], "ok"), ([9], "cut_off")])
def test_qwen_audio_chat_reads_its_tokens_and_stops_if_audio_is_dropped(
    script, message, new_tokens, status
):
    given = {}

    def chat(_tokenizer, streamer, **settings):
        given.update(settings)
        for tokens in ([[7, 4, 5, 5]], *([token] for token in new_tokens)):
            streamer.put(torch.tensor(tokens))

    tokenizer = SimpleNamespace(
        im_start_id=1, im_end_id=STOP, eod_id=3, audio_start_id=4, audio_pad_id=5
    )
    tokenizer.from_list_format = lambda parts: "+".join(
        os.path.split(*part.values())[1] for part in parts
    )
    tokenizer.decode = lambda tokens, **_: str(tokens)
    library = SimpleNamespace(
        AutoTokenizer=loads(tokenizer),
        AutoModelForCausalLM=loads(
            (SimpleNamespace(chat=chat, eval=lambda: None), {"missing_keys": []})
        ),
        GenerationConfig=loads(GenerationConfig(do_sample=True, temperature=1.0, top_p=0.5)),
    )
    model = script("qwen_audio_chat", transformers=library).QwenAudioChat("repo", "cpu", "auto")
    reply = model.answer(message("Now?", ramp(1), "Be brief.", Example("Then?", None, "No")), 0)
    assert (given["query"], given["history"], given["system"]) == (
        "Now?+clip.wav",
        [("Then?", "No")],
        "Be brief.",
    )
    assert (given["generation_config"].do_sample, model.default_temperature) == (False, 1)
    assert (reply["text"], reply["status"], reply["input_tokens"], reply["audio_tokens"]) == (
        "[9]",
        status,
        4,
        2,
    )
    with pytest.raises(SystemExit, match="dropped the audio"):
        model.answer(message("Now?", ramp(1), example=Example("Then?", ramp(1), "No")), 0)


class GamaNetwork(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.lora_A = torch.nn.Parameter(torch.zeros(1))

    def generate(self, **given):
        self.given = given
        return torch.tensor([[7, 7, 9, STOP]])


class GamaTokenizer:
    def __call__(self, text, **_):
        self.text = text
        return SimpleNamespace(input_ids=torch.tensor([[7, 7]]))

    def decode(self, tokens, **_):
        return str(tokens)


def gama(script, folder, network, tokenizer, weights):
    (folder / "templates").mkdir()
    (folder / "templates/alpaca_short.json").write_text(
        json.dumps({"prompt_no_input": "Q {instruction} A "})
    )
    torch.save(weights, folder / "stage.bin")
    libraries = {
        "transformers": SimpleNamespace(
            LlamaTokenizer=loads(tokenizer),
            LlamaForCausalLM=loads((network, {"missing_keys": []})),
            GenerationConfig=SimpleNamespace,
        ),
        "peft": SimpleNamespace(LoraConfig=dict, get_peft_model=lambda model, _: model),
        "torchaudio.compliance.kaldi": SimpleNamespace(
            fbank=lambda audio, **_: torch.ones(audio.shape[1] // 160, 128)
        ),
    }
    return script("gama", **libraries).Gama(
        folder, "base", str(folder / "stage.bin"), "cpu", "auto"
    )


@pytest.mark.parametrize(("seconds", "heard_frames"), [(1, 100), (35, 1024)])
def test_gama_gets_1024_frames_and_always_samples(script, message, tmp_path, seconds, heard_frames):
    network, tokenizer = GamaNetwork(), GamaTokenizer()
    model = gama(script, tmp_path, network, tokenizer, {"lora_A": torch.ones(1)})
    reply = model.answer(
        message("Now?", ramp(seconds), "Be brief.", Example("Then?", None, "No")), 0
    )
    frames, settings = network.given["audio_input"], network.given["generation_config"]
    assert frames.shape == (1, 1024, 128)
    assert (frames[0, :, 0] == frames[0, 0, 0]).sum() == heard_frames
    assert (settings.do_sample, settings.top_k) == (True, 1)
    assert tokenizer.text == "Be brief.\n\nQ Then? A No\n\nQ Now? A "
    assert (reply["status"], reply["input_tokens"], reply["audio_tokens"]) == ("ok", 98, 96)


def test_gama_refuses_a_checkpoint_without_its_adapter(script, tmp_path):
    with pytest.raises(ValueError, match="lora_A"):
        gama(script, tmp_path, GamaNetwork(), GamaTokenizer(), {"other": torch.ones(1)})


META = NotImplementedError("Cannot copy out of meta tensor; no data!")


def test_ultravox_code_that_needs_a_device_map_gets_one(script):
    """Such is the code of 2025, in another precision than its checkpoint's."""
    pipeline, attempts = UltravoxPipeline(lambda audios: None), []

    def load(**given):
        attempts.append(given)
        if "device_map" not in given:
            raise META
        return pipeline

    worker = script("ultravox", transformers=SimpleNamespace(pipeline=load))
    assert worker.Ultravox("repo", "cuda:1", "float16").takes_long_audio
    assert (attempts[-1]["device_map"], attempts[-1]["torch_dtype"]) == ("cuda:1", torch.float16)


def test_ultravox_code_that_fails_with_a_device_map_is_placed_after_loading(script):
    """Such is the code of 2024."""
    import accelerate  # noqa: F401 (before transformers is replaced)

    pipeline = UltravoxPipeline(lambda audio: None)
    pipeline.model = torch.nn.ModuleDict(
        {"audio_tower": torch.nn.Conv1d(1, 1, 1), "language_model": torch.nn.Linear(1, 1)}
    )
    pipeline.model._no_split_modules = ["Linear"]

    def load(**given):
        if "device_map" in given:
            raise META
        return pipeline

    script("ultravox", transformers=SimpleNamespace(pipeline=load)).Ultravox("repo", "auto", "auto")
    assert pipeline.model.hf_device_map


@pytest.mark.parametrize("when", ["loading", "answering"])
@pytest.mark.parametrize(("device", "advice"), [("cuda", "--device auto"), ("auto", "more GPUs")])
def test_a_worker_that_runs_out_of_memory_stops_with_advice(
    script, message, monkeypatch, when, device, advice
):
    def full(**_):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    pipeline = UltravoxPipeline(lambda audios: None)
    pipeline.model.generate = full
    library = SimpleNamespace(pipeline=full if when == "loading" else lambda **_: pipeline)
    monkeypatch.setattr(sys, "argv", ["worker", "repo", "--trust-remote-code", "--device", device])
    monkeypatch.setattr(sys, "stdin", io.StringIO(json.dumps(message("?"))))
    with pytest.raises(SystemExit, match=f"ran out of memory.*{advice}"):
        script("ultravox", transformers=library).main()


TORCH_1_13 = ["sm_37", "sm_50", "sm_60", "sm_70", "sm_75", "sm_80", "sm_86"]


def pretend_gpu(monkeypatch, capability, torch_targets):
    for name, value in {
        "is_available": True,
        "get_device_capability": capability,
        "get_device_name": "NVIDIA H100",
        "get_arch_list": torch_targets,
    }.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, value=value: value)


@pytest.mark.parametrize("device", [None, "auto", "cuda:0"])
def test_gama_refuses_an_h100_before_it_loads_anything(script, monkeypatch, tmp_path, device):
    pretend_gpu(monkeypatch, (9, 0), TORCH_1_13)
    with pytest.raises(SystemExit, match=r"no code for the NVIDIA H100 \(sm_90\).*--device cpu"):
        script("gama").Gama(tmp_path, "no weights", "no checkpoint", device, "auto")


@pytest.mark.parametrize(
    ("capability", "torch_targets"),
    [
        ((8, 0), TORCH_1_13),
        ((8, 9), TORCH_1_13),
        ((9, 0), ["sm_90a"]),
        ((12, 0), ["sm_90", "compute_90"]),
        ((12, 1), ["sm_100", "sm_120"]),
        ((9, 4), ["gfx90a", "gfx942"]),
    ],
)
def test_gama_goes_on_to_load_where_torch_has_code(
    script, monkeypatch, tmp_path, capability, torch_targets
):
    pretend_gpu(monkeypatch, capability, torch_targets)
    worker = script("gama", **{"torchaudio.compliance.kaldi": SimpleNamespace()})
    with pytest.raises(FileNotFoundError, match="alpaca_short"):
        worker.Gama(tmp_path, "no weights", "no checkpoint", None, "auto")
