"""The help of the commands that ask a model: options in sections, kinds of model, and tasks."""

import click

from eartest.ordering import grouped
from eartest.tasks.names import TASK_MEANINGS

KINDS_OF_MODEL = {
    "openai:NAME": "A model on an OpenAI-compatible server, such as vLLM. See --base-url.",
    "realtime:NAME": "A voice model on OpenAI's Realtime API, or a server with that protocol.",
    "gemini-live:NAME": "A voice model on Gemini's Live API.",
    "hf:REPO": "Local weights, from the Hugging Face hub or a folder.",
    "cascade:ASR+LLM": "A speech recogniser, followed by a text model.",
    "command:PROGRAM": "A program of yours that answers over stdin and stdout.",
    "python:MODULE:OBJECT": "A Python function or class of yours, from PYTHONPATH.",
    "PRESET": "`baseline`, or one of the paper's systems. `eartest models` lists them.",
}
_SECTIONS = {
    "Which questions": "--dataset --limit --task --subset --protocol",
    "Where the run is kept": "--out --name --fresh",
    "What the model is told": "--mode --prompt --system --shot",
    "Controls, and harder audio": "--vary --control --snr --reverb --telephone",
    "Replies": "--repeats --max-tokens --temperature --top-p --seed --logprobs "
    "--transcribe-replies",
    "Stopping early": "--until-width --against --max-drop",
    "Cost": "--dry-run --max-cost --price-input --price-output --price-audio",
    "Servers": "--base-url --asr-base-url --api-key-env --dialect --extra --concurrency --timeout "
    "--retries --wait-for-server --wait-seconds",
    "Local weights": "--device --dtype --batch-size --trust-remote-code --worker-python",
    "Limits of the model": "--keeps-seconds --max-clips",
    "Several GPUs or machines": "--ray --replicas --gpus-per-replica",
}
_SECTION_OF = {flag: title for title, flags in _SECTIONS.items() for flag in flags.split()}
_OTHER = "Other options"


class AskingCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Kinds of MODEL"):
            formatter.write_dl(list(KINDS_OF_MODEL.items()))
        with formatter.section("Task codes, for --task"):
            formatter.write_dl(list(TASK_MEANINGS.items()))
        options = (each for each in self.get_params(ctx) if isinstance(each, click.Option))
        of_section = grouped(options, lambda option: _SECTION_OF.get(option.opts[0], _OTHER))
        for title in (*_SECTIONS, _OTHER):
            records = (option.get_help_record(ctx) for option in of_section.get(title, ()))
            if rows := [record for record in records if record]:
                with formatter.section(title):
                    formatter.write_dl(rows)
