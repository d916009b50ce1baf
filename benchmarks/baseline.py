"""The baseline cascade beside a plain transformers loop: one item and one repeat at a time."""

import os
import tempfile
import time
from pathlib import Path

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, pipeline

import eartest
from eartest.datasets.subsets import select
from eartest.runs.condition import YESNO_PROMPT

ITEMS, REPEATS = 36, 5


def plain_loop(dataset: eartest.Dataset) -> None:
    listen = pipeline("automatic-speech-recognition", "openai/whisper-tiny", num_beams=1)
    tokenizer = AutoTokenizer.from_pretrained("google/flan-t5-base")
    model = AutoModelForSeq2SeqLM.from_pretrained("google/flan-t5-base")
    for item in select(dataset.items, limit=ITEMS) * REPEATS:
        heard = listen(
            dataset.audio(item), generate_kwargs={"max_new_tokens": 224, "num_beams": 1}
        )["text"]
        prompt = tokenizer(
            f"{YESNO_PROMPT}\n\nTranscript of the audio: {heard}", return_tensors="pt"
        )
        model.generate(**prompt, max_new_tokens=512)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EARTEST_CACHE"] = folder
        items = eartest.open_dataset()
        started = time.perf_counter()
        eartest.evaluate("baseline", items, limit=ITEMS, repeats=REPEATS, out=Path(folder, "run"))
        ours = time.perf_counter() - started
        plain_loop(items)
        plain = time.perf_counter() - started - ours
    print(f"eartest {ours:.1f} s, plain loop {plain:.1f} s: {plain / ours:.1f} times as fast")
