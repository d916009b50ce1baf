"""A task folder for lmms-eval. The functions that it calls are in `eartest.lmms_task`."""

import json
from pathlib import Path

from eartest.bank.clips import TEST
from eartest.exports.job import Job, audio_path, write_layout
from eartest.files import write_file, write_lines
from eartest.items import Item
from eartest.models.interface import Decoding
from eartest.progress import Advance
from eartest.records import json_line
from eartest.tasks.names import in_task_order

_TASK = """\
task: {name}
dataset_path: json
dataset_kwargs:
  data_files:
    {split}: {split}.jsonl
test_split: {split}
output_type: generate_until
doc_to_text: prompt
doc_to_target: answer
doc_to_visual: !function utils.doc_to_visual
doc_to_messages: !function utils.doc_to_messages
process_results: !function eartest.lmms_task.process_results
# The form of audio that each --model takes: path, samples or data-url.
# Chat adapters get `messages`, and simple ones get `visual`. `dropped` stops the run.
lmms_eval_specific_kwargs:
  default: {{messages: path, visual: samples}}
{served}
{deaf}
generation_kwargs:
  max_new_tokens: {max_tokens}
  until: []  # Otherwise a reply is cut at its first empty line.
reasoning_tags: none  # The reader sets thoughts aside by itself.
cluster_key: family
metric_list:
{metrics}
metadata:
  version: 1
  dataset: {fingerprint}
"""
_METRIC = """\
  - metric: {}
    aggregation: !function eartest.lmms_task.mean
    higher_is_better: true"""
_UTILS = '''\
"""Finds the audio beside this file, so that the folder can be moved."""

from pathlib import Path

from eartest import lmms_task

FOLDER = Path(__file__).resolve().parent


def doc_to_visual(doc, lmms_eval_specific_kwargs):
    return lmms_task.visuals(doc, FOLDER, lmms_eval_specific_kwargs["visual"])


def doc_to_messages(doc, lmms_eval_specific_kwargs):
    return lmms_task.messages(doc, FOLDER, lmms_eval_specific_kwargs["messages"])
'''
# These pass on an audio's address as it is, to a server that may not see our files.
_SERVED = (
    *("openai", "openai_compatible", "openai_compatible_chat"),
    *("async_openai", "async_openai_compatible", "async_openai_compatible_chat"),
    *("litellm", "litellm_chat", "litellm_compatible", "vllm"),
)
# In lmms-eval 0.7.3 these ask the model without the audio, so it would be scored on guesses.
_DROP_AUDIO = ("gemma4", "sglang", "vllm_generate", "phi4_multimodal")
_KEEP_AUDIO = (
    *("openai", "async_openai", "litellm", "vllm", "gemini", "gpt4o_audio", "qwen2_audio"),
    *("qwen2_5_omni", "qwen3_omni", "audio_flamingo_3", "kimi_audio", "minicpm_o"),
)


def write_lmms_task(job: Job, folder: Path, advance: Advance) -> None:
    write_layout(job, folder, advance, suffix="wav")  # Some servers take no FLAC.
    write_lines(folder / f"{job.split}.jsonl", (json_line(_doc(job, item)) for item in job.items))
    write_file(folder / f"{_name(job)}.yaml", _task(job))
    write_file(folder / "utils.py", _UTILS)


def usage(job: Job) -> str:
    return (
        f"Run it with `lmms-eval --include_path FOLDER --tasks {_name(job)} --model openai "
        "--model_args model_version=NAME,base_url=URL`, in an environment that can import eartest. "
        f"In lmms-eval 0.7.3, adapters that keep the audio include {', '.join(_KEEP_AUDIO)}. "
        "Many others drop it, so for any other model, serve it and use the command above."
    )


def _name(job: Job) -> str:
    return "eartest" if job.split == TEST else f"eartest_{job.split}"


def _doc(job: Job, item: Item) -> dict[str, str]:
    return {
        "instance_id": item.id,
        "task": item.task,
        "family": item.family,
        "prompt": job.prompt_for(item),
        "audio_file": audio_path(item, "wav"),
        "answer": item.answer,
    }


def _task(job: Job) -> str:
    of_tasks = (f"accuracy_{code}" for code in in_task_order(item.task for item in job.items))
    metrics = ("accuracy", "strict_accuracy", "relevance", "coverage", *of_tasks)
    return _TASK.format(
        name=_name(job),
        split=job.split,
        served="\n".join(f"  {name}: {{messages: data-url, visual: path}}" for name in _SERVED),
        deaf="\n".join(f"  {name}: {{messages: dropped, visual: dropped}}" for name in _DROP_AUDIO),
        max_tokens=Decoding().max_tokens,
        metrics="\n".join(map(_METRIC.format, metrics)),
        fingerprint=json.dumps(job.dataset.fingerprint),
    )
