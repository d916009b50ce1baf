"""The README of an export, which the Hugging Face hub shows as its dataset card."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from eartest.bank.clips import TEST
from eartest.bank.codec import CREDITS_FILE, NOTICES_FILE
from eartest.datasets.generated.editions import dataset_title
from eartest.datasets.licences import OTHER, Licensing
from eartest.exports.job import Job
from eartest.files import write_file

_MARKDOWN = re.compile(r"[\\`*_\[\]<>&]")


def write_card(
    job: Job,
    folder: Path,
    licensing: Licensing,
    usage: str,
    configs: Sequence[Mapping[str, object]],
) -> None:
    """Call it once the credits are written, because it says whether they are there."""
    header = [f"license: {licensing.licence.lower()}", "task_categories: [audio-text-to-text]"]
    if configs:
        header += ["configs:", *(f"- {json.dumps(entry)}" for entry in configs)]
    source = dataset_title(job.dataset.fingerprint)
    paragraphs = [
        "\n".join(["---", *header, "---"]),
        "# Audio reasoning tasks",
        f"{len(job.items):,} yes/no questions with 16 kHz mono audio, from the dataset {source}. "
        f"They are in the **{job.split}** split.",
        "A model that is trained on them can no longer be scored on that split."
        if job.split == TEST
        else "",
        job.dataset.terms().about,
        usage,
        "## Licence",
        _about_the_licence(licensing),
        # A warning quotes licences as users typed them.
        *(_MARKDOWN.sub(r"\\\g<0>", warning) for warning in licensing.warnings),
        _about_the_credits(folder),
    ]
    write_file(folder / "README.md", "\n\n".join(filter(None, paragraphs)) + "\n")


def _about_the_licence(licensing: Licensing) -> str:
    if licensing.licence == OTHER:
        whole = "No one standard licence is claimed for the audio as a whole."
    else:
        whole = f"The audio as a whole is under {licensing.licence}."
    return f"{whole} Each item's `licence` lists the licences of its parts, where they are known."


def _about_the_credits(folder: Path) -> str:
    if not (folder / CREDITS_FILE).exists():
        return "For credits, see the source of this copy."
    notices = f" Further licence texts are in {NOTICES_FILE}."
    return f"Each clip's author and licence are in {CREDITS_FILE}." + (
        notices if (folder / NOTICES_FILE).exists() else ""
    )
