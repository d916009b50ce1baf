"""The benchmark as an inspect_ai task: `inspect eval eartest/art --model ...`."""

from base64 import b64encode

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ContentAudio, ContentText, GenerateConfig
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver

from eartest.audio.io import encode_wav
from eartest.datasets.base import Dataset
from eartest.datasets.sources import open_dataset
from eartest.datasets.subsets import select
from eartest.reader import read_answer, strict_reading
from eartest.runs.condition import Condition
from eartest.runs.controls import with_question


@task
def art(
    dataset: str | None = None,
    limit: int | None = None,
    tasks: str | list[str] | None = None,
    subset: str | None = None,
    mode: str = "yesno",
) -> Task:
    """The arguments mean what those of `eartest run` do. Any prefix of the samples is balanced."""
    opened, condition = open_dataset(dataset), Condition(mode)
    if not opened.speaks_its_questions():
        condition = condition.with_written_question()
    items = select(
        opened.items,
        tasks=[tasks] if isinstance(tasks, str) else tasks or (),
        subset=subset,
        limit=limit,
    )
    samples = [
        Sample(
            with_question(condition.text, item),
            target=item.answer,
            id=item.id,
            metadata={"task": item.task, "family": item.family},
        )
        for item in items
    ]
    return Task(
        samples,
        solver=_spoken_question(opened),
        scorer=yes_or_no(),
        config=GenerateConfig(max_tokens=condition.decoding.max_tokens),
        metadata={"dataset": opened.fingerprint, "origin": opened.origin},
    )


def _spoken_question(dataset: Dataset) -> Solver:
    items = {item.id: item for item in dataset.items}

    @solver
    def spoken_question() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            # Mixed here, one sample at a time, so that hours of audio are never held at once.
            wav = b64encode(encode_wav(dataset.audio(items[str(state.sample_id)]))).decode()
            audio = ContentAudio(audio=f"data:audio/wav;base64,{wav}", format="wav")
            state.messages[-1] = ChatMessageUser(
                content=[ContentText(text=state.input_text), audio]
            )
            return await generate(state)

        return solve

    return spoken_question()


@scorer(
    metrics={
        name: [mean(), stderr(cluster="family")]
        for name in ("accuracy", "strict_accuracy", "relevance")
    }
)
def yes_or_no() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        blocked = state.output.empty or state.output.stop_reason == "content_filter"
        reply = "" if blocked else state.output.completion
        cut_off = not blocked and state.output.stop_reason in ("max_tokens", "model_length")
        answer = read_answer(reply, cut_off=cut_off)
        values = {
            "accuracy": int(answer == target.text),
            "strict_accuracy": int(strict_reading(reply) == target.text),
            "relevance": int(answer is not None),
        }
        return Score(value=values, answer=answer)

    return score
