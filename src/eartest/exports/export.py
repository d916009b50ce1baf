"""Writing a dataset with its audio mixed, for other tools."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from eartest.bank.clips import TEST, TRAIN
from eartest.bank.codec import CREDITS_FILE, NOTICES_FILE
from eartest.datasets.base import Dataset
from eartest.datasets.generated.dataset import GeneratedDataset
from eartest.datasets.generated.editions import dataset_title
from eartest.datasets.licences import OTHER, UNSTATED, Licensing, licensing_of
from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.datasets.subsets import select
from eartest.errors import EartestError, unknown
from eartest.exports import chat, lmms, parquet
from eartest.exports.job import Job, write_layout
from eartest.files import PathLike, new_folder, write_file
from eartest.notes import tell, warning
from eartest.progress import Advance, progress
from eartest.runs.condition import DESCRIPTIVE_PROMPT, YESNO_PROMPT, Condition


class _Format(NamedTuple):
    """How a format is written, and what its card says beyond what every card does."""

    write: Callable[[Job, Path, Advance], None]
    usage: Callable[[Job], str] = lambda job: ""
    configs: Callable[[Job], Sequence[Mapping[str, object]]] = lambda job: ()
    holds_prompt: bool = False
    is_for_training: bool = False


_FORMATS = {
    "art": _Format(write_layout),
    "parquet": _Format(parquet.write_parquet, configs=parquet.configs),
    "chat": _Format(chat.write_chat, chat.usage, holds_prompt=True, is_for_training=True),
    "lmms-eval": _Format(lmms.write_lmms_task, lmms.usage, holds_prompt=True),
}


def export(
    dataset: DatasetSource,
    out: PathLike,
    *,
    format: str = "art",
    limit: int | None = None,
    tasks: Sequence[str] = (),
    subset: str | None = None,
    prompt: str | None = None,
    rationale: bool = False,
    allow_test_split: bool = False,
    show_progress: bool = False,
) -> int:
    """Write a dataset with its audio mixed, for other tools, with a card and credits.

    It warns where the licences of the audio restrict its use.

    Args:
        dataset: Anything that `open_dataset` takes.
        out: A new folder.
        format: `art` for the official layout, `parquet` for Hugging Face `datasets`, `chat` for
            training with ms-swift, or `lmms-eval` for a task of that harness.
        limit: Write only so many items, even over tasks and answers, in whole pairs.
        tasks: Write only the tasks with these codes.
        subset: `human` writes only the 216 items of the listening test.
        prompt: For `chat` and `lmms-eval`, your own prompt. `{question}` in it stands for the
            words of each item's question.
        rationale: For `chat`, begin each reply with a written account of the evidence. The default
            prompt is then that of the `descriptive` mode, which does not ask for one word.
        allow_test_split: For `chat`, write a test set too, although a model that is trained on it
            can no longer be scored on that split.
        show_progress: Show progress on stderr.

    Returns:
        The number of items written.

    Raises:
        EartestError: If `out` is in use, a name is unknown, an option does not suit the format or
            the dataset, a test set would become training data, or audio cannot be read. Nothing
            is left behind.
    """
    if format not in _FORMATS:
        raise unknown("format", format, _FORMATS)
    chosen = _FORMATS[format]
    if prompt is not None and not chosen.holds_prompt:
        raise EartestError("--prompt applies only with --format chat or lmms-eval.")
    if rationale and not chosen.is_for_training:
        raise EartestError("--rationale applies only with --format chat.")
    if allow_test_split and not chosen.is_for_training:
        raise EartestError("--allow-test-split applies only with --format chat.")
    opened = open_dataset(dataset)
    if rationale and opened.recipes is None:
        raise EartestError(
            f"--rationale needs recipes, and {opened.location} holds only finished audio. "
            "Export a folder from `eartest generate`, or leave the option out."
        )
    if prompt is None:
        prompt = DESCRIPTIVE_PROMPT if rationale else YESNO_PROMPT
    if chosen.holds_prompt and not opened.speaks_its_questions():
        prompt = Condition(prompt=prompt).with_written_question().text
    job = Job(
        opened, select(opened.items, tasks=tasks, subset=subset, limit=limit), prompt, rationale
    )
    if chosen.is_for_training and job.split == TEST and not allow_test_split:
        raise EartestError(_why_not_to_train(opened))
    licensing = _licensing(job)

    with new_folder(Path(out)) as folder:
        for restriction in licensing.warnings:
            tell(warning(restriction))
        with progress("Exporting", len(job.items), show_progress) as advance:
            chosen.write(job, folder, advance)
        opened.write_credits(folder, job.items)
        write_card(job, folder, licensing, chosen.usage(job), chosen.configs(job))
    return len(job.items)


def _licensing(job: Job) -> Licensing:
    licences = {job.dataset.licence_of(item) for item in job.items}
    if licences != {None}:
        return licensing_of(licence or UNSTATED for licence in licences)
    # A plain copy of what says nothing about its licence: whoever has it knows as much as we do.
    return Licensing(job.dataset.terms().licence, warnings=[])


def _why_not_to_train(dataset: Dataset) -> str:
    are = "are in the test split"
    if dataset.origin == "imported":
        fix = f'If they are meant for training, give their records "split": "{TRAIN}".'
    elif isinstance(dataset, GeneratedDataset) and dataset.own_share:
        if dataset.split is None:
            are = "were generated without --split, and may hold clips of the test split"
        fix = "Repeat your `eartest generate` command with --split train, and export that set."
    else:
        fix = "Run `eartest generate train-set --split train`, and export train-set instead."
    return (
        f"These items {are}, so a model that is trained on them can no longer be scored on it. "
        f"{fix}"
    )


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
