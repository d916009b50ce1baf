"""The tasks' codes. Those of ART come in the paper's order, with their official folders."""

from collections.abc import Iterable

from eartest.errors import unknown

CHAIN = "chain"
SKILLS = ("hear", "know")
"""The tasks of a set of parts."""

TASK_FOLDERS = {
    "aa": "audio_arithmetics",
    "atd": "audio_transformation_detection",
    "crli": "cross_recording_language_identification",
    "crsi": "cross_recording_speaker_identification",
    "sti": "selective_text_inference",
    "sr": "sound_reasoning",
    "sfc": "speech_features_comparison",
    "tsr": "text_and_sound_reasoning",
    "ttlr": "text_and_temporal_localization_reasoning",
}
TASK_TOPICS = {
    "aa": "counting",
    "atd": "changed tunes",
    "crli": "languages",
    "crsi": "same speaker",
    "sti": "who says what",
    "sr": "sounds",
    "sfc": "voice traits",
    "tsr": "word and sound",
    "ttlr": "backgrounds",
    CHAIN: "chains of steps",
    "hear": "heard parts",
    "know": "known parts",
}
TASK_MEANINGS = {
    "aa": "Count sounds of one kind, or compare two counts.",
    "atd": "Say how one recording, such as a tune, differs from another.",
    "crli": "Tell languages apart, or say where one comes from.",
    "crsi": "Say whether speakers are the same.",
    "sti": "Report what the man, or the woman, says.",
    "sr": "Recognise a sound, and apply common knowledge to it.",
    "sfc": "Compare the accent, gender or age of speakers.",
    "tsr": "Relate a thing that is spoken of to a thing that is heard.",
    "ttlr": "Relate speech to the background behind it.",
    CHAIN: "Follow one to four steps through a scene, and test where they lead.",
    "hear": "Confirm one fact that is heard in another item's evidence.",
    "know": "Confirm one piece of common knowledge that another item needs.",
}


def task_title(code: str) -> str:
    return (TASK_FOLDERS.get(code) or TASK_TOPICS.get(code, code)).replace("_", " ")


def in_task_order(codes: Iterable[str]) -> list[str]:
    present = set(codes)
    return [
        *(code for code in TASK_FOLDERS if code in present),
        *sorted(present - set(TASK_FOLDERS)),
    ]


def in_template_order(ids: Iterable[str]) -> list[str]:
    ids = set(ids)
    tasks = in_task_order(name.partition("_")[0] for name in ids)
    return sorted(ids, key=lambda name: (tasks.index(name.partition("_")[0]), len(name), name))


def select_tasks(wanted: Iterable[str], available: Iterable[str]) -> list[str]:
    """The tasks named by code or folder, in any letter case; all of them if none is named."""
    known = in_task_order(available)
    codes = {folder: code for code, folder in TASK_FOLDERS.items()}
    names = [name.strip().lower() for entry in wanted for name in entry.split(",")]
    chosen = [codes.get(name, name) for name in names]
    for code in chosen:
        if code not in known:
            raise unknown("task", code, known)
    return in_task_order(chosen or known)
