"""Training data in ms-swift's shape: JSON Lines of messages, and a plug-in with the reward."""

import re
from pathlib import Path

from eartest.datasets.derived import facts_of
from eartest.errors import EartestError
from eartest.exports.job import Job, audio_path, write_layout
from eartest.exports.rationale import rationale
from eartest.files import write_file, write_lines
from eartest.items import Item
from eartest.progress import Advance
from eartest.records import json_line

PLUGIN_FILE = "swift_plugin.py"
_PLUGIN = '''\
"""For ms-swift: --external_plugins swift_plugin.py --reward_funcs eartest"""

from swift.rewards import ORM, orms

from eartest.rewards import reward


class EartestReward(ORM):
    def __call__(self, completions, **columns):
        return reward(completions, **columns)


orms["eartest"] = EartestReward
'''
_MEDIA_TAG = re.compile("<(audio|image|video)>")


def write_chat(job: Job, folder: Path, advance: Advance) -> None:
    # Before the audio, which is slow, so that a refusal comes at once.
    write_lines(folder / f"{job.split}.jsonl", (json_line(_row(job, item)) for item in job.items))
    write_file(folder / PLUGIN_FILE, _PLUGIN)
    write_layout(job, folder, advance)


def usage(job: Job) -> str:
    return (
        f"`{job.split}.jsonl` holds one conversation a line, with the label as `solution`. Its "
        "audio paths are relative to this folder, so start ms-swift here, or set `ROOT_IMAGE_DIR` "
        f"to this folder. For GRPO, add `--external_plugins {PLUGIN_FILE} --reward_funcs eartest`."
    )


def _reply_to(job: Job, item: Item) -> str:
    """The reply that a model should learn to give."""
    if not job.rationale:
        return item.answer.title()
    assert job.dataset.recipes is not None
    return rationale(job.dataset.recipes.bank, item, facts_of(job.dataset, item, job.templates))


def _row(job: Job, item: Item) -> dict[str, object]:
    prompt, reply = job.prompt_for(item), _reply_to(job, item)
    if tag := _MEDIA_TAG.search(prompt + reply):
        raise EartestError(
            f"The text of the item {item.id} holds {tag[0]}, which ms-swift takes for the place of "
            "a file. Remove it from the prompt or the question; the export adds its own."
        )
    return {
        "messages": [
            {"role": "user", "content": f"{prompt}<audio>"},
            {"role": "assistant", "content": reply},
        ],
        "audios": [audio_path(item, "flac")],
        "solution": item.answer,
        "instance_id": item.id,
        "template_id": item.template,
        "family": item.family,
    }
