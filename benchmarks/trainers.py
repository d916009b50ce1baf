"""Train tiny random models with the real ms-swift and TRL, and check the rewards that they log.

    python benchmarks/trainers.py swift SWIFT_PYTHON
    python benchmarks/trainers.py trl TRL_PYTHON
    python benchmarks/trainers.py stream TRL_PYTHON

Each interpreter must have its trainer and be able to import eartest; ms-swift also needs librosa
and msgspec. A model is first taught to say "Yes" or "No", so that GRPO then meets both right and
wrong replies. It exits 1 if a logged reward is not the one that the reply and its label call for.
`stream` runs examples/stream_trl.py on a tiny Qwen2-Audio.
"""

import json
import math
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import soundfile

import eartest

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "USE_HF": "1"}
PROMPT = "Say."  # Short, because the tiny models have a token for each character.
TEACHING = {"max_steps": 30, "learning_rate": 0.02, "per_device_train_batch_size": 1}
GRPO = {"max_steps": 4, "num_generations": 4, "per_device_train_batch_size": 4}
GRPO |= {"max_completion_length": 4, "learning_rate": 1e-6, "beta": 0.0, "logging_steps": 1}
COMMON = {"use_cpu": True, "report_to": "none", "gradient_accumulation_steps": 1, "bf16": False}
COMMON |= {"gradient_checkpointing": False, "dataloader_num_workers": 0}


def with_swift() -> list[tuple[str, str, float]]:
    """The label, the reply and the reward of each completion, for Qwen2-Audio on the audio."""
    from swift import rlhf_main, sft_main
    from tiny_models import save_tiny_model

    def flags(**settings: object) -> list[str]:
        model = {"model_type": "qwen2_audio", "template": "qwen2_audio", "tuner_type": "full"}
        model["check_model"] = "false"  # Otherwise ms-swift asks ModelScope about the model.
        data = {"dataset": "chat/train.jsonl", "strict": True, "torch_dtype": "float32"}
        return [f"--{name}={value}" for name, value in (COMMON | model | data | settings).items()]

    config = save_tiny_model("qwen2-audio", Path("tiny")) / "config.json"
    # transformers reads this when ms-swift leaves it to place the audio, and has no default.
    config.write_text(json.dumps(json.loads(config.read_text()) | {"ignore_index": -100}))
    taught = sft_main(flags(model="tiny", output_dir="sft", **TEACHING))["last_model_checkpoint"]
    let_qwen2_audio_generate()
    reward = {"external_plugins": "chat/swift_plugin.py", "reward_funcs": "eartest"}
    logged = {"output_dir": "grpo", "log_completions": True}
    rlhf_main(flags(model=taught, rlhf_type="grpo", **reward, **logged, **GRPO))
    (log,) = Path("grpo").rglob("completions.jsonl")
    marked = []
    for step in read_lines(log):
        if not all(prompt.endswith("assistant\n") for prompt in step["prompt"]):
            sys.exit(f"The reply to be learnt was left in a prompt: {step['prompt']}")
        marked += zip(step["solution"], step["completion"], step["EartestReward"], strict=True)
    return marked


def let_qwen2_audio_generate() -> None:
    """ms-swift writes one token for the audio, and transformers 5 needs one for each frame."""
    from swift.template.templates.qwen import Qwen2AudioTemplate

    replace_tag = Qwen2AudioTemplate.replace_tag

    def with_every_frame(self, media_type, index, inputs):
        samples, _ = soundfile.read(Path("chat", inputs.audios[index]))
        mel_frames = math.ceil(len(samples) / 160)
        frames = (mel_frames + 1) // 4
        (text,) = replace_tag(self, media_type, index, inputs)
        return [text.replace("<|AUDIO|>", "<|AUDIO|>" * frames)]

    Qwen2AudioTemplate.replace_tag = with_every_frame


def with_trl() -> list[tuple[str, str, float]]:
    """The same for a text model, because TRL takes no audio. Its prompt names the item."""
    import pandas
    from datasets import Dataset
    from tiny_models import save_tiny_model
    from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

    from eartest.rewards import reward

    rows = read_lines(Path("chat/train.jsonl"))
    data = Dataset.from_list(
        [
            {
                "prompt": [{"role": "user", "content": f"Item {number}"}],
                "completion": row["messages"][1:],
                "solution": row["solution"],
            }
            for number, row in enumerate(rows)
        ]
    )
    tiny = str(save_tiny_model("text", Path("tiny")))
    teacher = SFTTrainer(tiny, SFTConfig("sft", **COMMON, **TEACHING), train_dataset=data)
    teacher.train()
    teacher.save_model("taught")
    settings = GRPOConfig("grpo", log_completions=True, **COMMON, **GRPO)
    GRPOTrainer("taught", reward, settings, train_dataset=data.remove_columns("completion")).train()
    log = pandas.concat(map(pandas.read_parquet, Path("grpo").rglob("*.parquet")))
    numbers = (int(prompt[-1]["content"].removeprefix("Item ")) for prompt in log["prompt"])
    labels = (rows[number]["solution"] for number in numbers)
    replies = (completion[-1]["content"] for completion in log["completion"])
    return list(zip(labels, replies, log["reward"], strict=True))


def with_stream() -> None:
    from tiny_models import save_tiny_model

    sys.argv[1:] = [str(save_tiny_model("qwen2-audio", Path("tiny"))), "6"]
    names = runpy.run_path(str(Path(__file__).parent.parent / "examples/stream_trl.py"))
    told = sum(seen for _, seen in names["stream"].state_dict()["rewards"].values())
    if told != 6 * 4:
        sys.exit(f"The stream was told {told} rewards, for six batches of four.")


def read_lines(file: Path) -> list[dict]:
    return [json.loads(line) for line in file.read_text().splitlines()]


def check(marked: list[tuple[str, str, float]]) -> None:
    earned = sum(reward for _, _, reward in marked)
    print(f"{len(marked)} completions, of which {earned:g} were rewarded: {marked}")
    if any(reward != (eartest.read_answer(reply) == label) for label, reply, reward in marked):
        sys.exit("A reward is wrong.")
    if not 0 < earned < len(marked):
        sys.exit("All the rewards are the same, so nothing was checked.")


def main(trainer: str, python: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        training = eartest.generate(split="train", tasks=["sr"], per_task=8)
        eartest.export(training, Path(folder, "chat"), format="chat", prompt=PROMPT)
        places = {"HF_HOME": folder, "MODELSCOPE_CACHE": folder, "ROOT_IMAGE_DIR": "chat"}
        command = [Path(python).absolute(), Path(__file__).resolve(), trainer]
        sys.exit(subprocess.run(command, cwd=folder, env=os.environ | OFFLINE | places).returncode)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        main(*sys.argv[1:])
    elif sys.argv[1] == "stream":
        with_stream()
    else:
        check({"swift": with_swift, "trl": with_trl}[sys.argv[1]]())
