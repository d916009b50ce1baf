"""How often `--transcribe-replies` turns a spoken yes or no into a wrong or unreadable answer.

Piper speaks each reply several times, and no two takes are the same. Every recogniser hears the
same takes. Name other recognisers as arguments. It needs the extras `local` and `speech`.
"""

import sys
import time
from collections import Counter
from typing import NamedTuple

import numpy as np

import eartest
from eartest.authoring.voices import load_voice

RECOGNISERS = ["openai/whisper-tiny", "openai/whisper-base"]
VOICES = ["en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high"]
SENTENCES = {
    "Yes, it is.": "No, it is not.",
    "Yes, they are the same.": "No, they are different.",
    "The answer is yes.": "The answer is no.",
    "Yes, I can hear a dog.": "No, I can hear a cat.",
    "I listened to both, and the answer is yes.": "I listened to both, and the answer is no.",
}
REPLIES = {
    "one word": {"yes": ["Yes."] * 10, "no": ["No."] * 10},
    "a sentence": {"yes": list(SENTENCES) * 2, "no": list(SENTENCES.values()) * 2},
}


class Take(NamedTuple):
    form: str
    voice: str
    text: str
    answer: str
    audio: np.ndarray


def record_takes() -> list[Take]:
    takes = []
    for voice in VOICES:
        speak = load_voice(voice)
        for form, by_answer in REPLIES.items():
            for answer, texts in by_answer.items():
                # Or a miss would be the reader's, and not the recogniser's.
                assert all(eartest.read_answer(text) == answer for text in texts)
                takes += [Take(form, voice, text, answer, speak(text)) for text in texts]
    return takes


def transcribe(takes: list[Take], recogniser: str) -> list[str]:
    remaining = iter(takes)

    def speaker(request: eartest.Request) -> eartest.Reply:
        return eartest.Reply("", audio=next(remaining).audio, sample_rate=eartest.SAMPLE_RATE)

    model = eartest.load_model(speaker, eartest.ModelOptions(transcribe_replies=recogniser))
    model.start()
    started = time.process_time()
    heard = [model.answer(eartest.Request("")).text for _ in takes]
    print(f"{recogniser}: {(time.process_time() - started) / len(takes):.1f} s of CPU a reply")
    return heard


def report(takes: list[Take], heard: list[str]) -> None:
    outcomes: dict[str, Counter[str]] = {form: Counter() for form in REPLIES}
    misses = []
    for take, text in zip(takes, heard, strict=True):
        answer = eartest.read_answer(text)
        outcome = "right" if answer == take.answer else "wrong" if answer else "unreadable"
        outcomes[take.form][outcome] += 1
        if outcome != "right":
            misses.append(f"    {outcome}: {take.voice} said {take.text!r}, heard as {text[:60]!r}")
    for form, counts in outcomes.items():
        print(
            f"  {form}: of {counts.total()}, {counts['wrong']} wrong "
            f"and {counts['unreadable']} unreadable"
        )
    print(*misses, sep="\n", flush=True)


if __name__ == "__main__":
    recorded = record_takes()
    for name in sys.argv[1:] or RECOGNISERS:
        report(recorded, transcribe(recorded, name))
