"""Synthesising the lines and questions that a bank lacks."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from eartest.authoring.editing import BankEditor, create_bank, editing
from eartest.authoring.making import NewClip, encode_clip, prepare, speech_id
from eartest.authoring.missing import Cue, missing_lines, missing_questions, unasked_by
from eartest.authoring.voices import Voice, load_voice
from eartest.bank.fact_tables import SPEAKERS
from eartest.bank.facts import Speaker
from eartest.bank.store import Bank, open_bank
from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.errors import EartestError
from eartest.files import PathLike
from eartest.progress import progress
from eartest.tables import as_label
from eartest.tasks.registry import OwnTemplates

_SAVE_EVERY = 10


def speak_bank(
    bank: PathLike,
    *,
    voice: str | None = None,
    templates: OwnTemplates = (),
    asker: str | None = None,
    dataset: DatasetSource = None,
    show_progress: bool = False,
) -> int:
    """Synthesise the questions that a bank lacks, and the lines that its synthetic voices lack.

    Both splits are served. A call that is interrupted goes on where it stopped. Follow it with
    `check_bank`.

    Args:
        bank: The bank's folder. It is made if it is new and `templates` or `asker` is given.
        voice: Who asks the questions: `kokoro:NAME`, or a Piper voice by its name on the hub, its
            .onnx file or its folder. The default is the bank's synthetic asker, or the bundled one.
        templates: Your own templates or their files, whose questions are voiced too.
        asker: In place of all that, have this speaker voice the questions of `dataset`, for runs
            that name them as their asker. A newcomer needs a `voice`.
        dataset: The set that `asker` is to ask. The default is the newest edition.
        show_progress: Whether to draw a progress bar on stderr.

    Returns:
        The number of lines and questions that the bank has gained.

    Raises:
        EartestError: If the folder is not a bank, another process is changing it, a voice cannot
            be loaded, or `voice` also speaks evidence.
    """
    folder = Path(bank)
    if dataset is not None and not asker:
        raise EartestError("--dataset applies only with --asker.")
    if asker or templates:
        create_bank(folder, replaces=False)
    with editing(folder) as editor:
        if asker:
            opened, asked = open_bank(folder), open_dataset(dataset)
            cues = unasked_by(opened, _spare_asker(opened, folder, as_label(asker), voice), asked)
            _record(editor, cues, title="Speaking questions", show_progress=show_progress)
            return len(cues)

        lines = [cue for cue in missing_lines(open_bank(folder)) if cue.speaker.voice]
        _record(editor, lines, title="Speaking lines", show_progress=show_progress)

        # Which questions have evidence depends on the lines just spoken.
        filled = open_bank(folder)
        texts = missing_questions(filled, templates)
        if texts:
            usual = _choose_asker(filled, voice)
            if usual.speaker not in filled.facts.speakers:
                SPEAKERS.add(folder, {usual.speaker: usual})
            questions = [Cue(kind="question", speaker=usual, text=text) for text in texts]
            _record(editor, questions, title="Speaking questions", show_progress=show_progress)
    return len(lines) + len(texts)


def _spare_asker(bank: Bank, folder: Path, name: str, voice: str | None) -> Speaker:
    if known := bank.facts.speakers.get(name):
        if not known.voice:
            raise EartestError(
                f"{name} has no synthetic voice. Record the questions, and add them."
            )
        if voice and _short_name(voice) != _short_name(known.voice):
            raise EartestError(f"{name} has the voice {known.voice}. Use another name.")
        return known
    if voice is None:
        raise EartestError(f"The bank has no speaker {name}. To add one, give their --voice.")
    load_voice(voice)  # A voice that does not load must not be written into speakers.csv.
    newcomer = Speaker(name, use="spare", voice=voice, author=f"voice {_short_name(voice)}")
    SPEAKERS.add(folder, {name: newcomer})
    return newcomer


def _choose_asker(bank: Bank, voice: str | None) -> Speaker:
    askers = (*bank.speakers("questions"), *open_bank().speakers("questions"))
    usual = next(asker for asker in askers if asker.voice)
    if voice is None or _without_engine(voice) == _without_engine(usual.voice):
        return usual
    name = _short_name(voice)
    others = [speaker for speaker in bank.facts.speakers.values() if not speaker.asks]
    if any(_short_name(speaker.voice) == name for speaker in others):
        raise EartestError(
            f"The voice {name} speaks evidence in this bank, so it cannot ask the questions."
        )
    load_voice(voice)  # A voice that does not load must not be written into speakers.csv.
    return Speaker(speaker=as_label(name), use="questions", voice=voice, author=f"voice {name}")


def _without_engine(voice: str) -> str:
    return voice.removeprefix("piper:").removeprefix("kokoro:")


def _short_name(voice: str) -> str:
    """The same whether a voice is given by its name or as its file."""
    return Path(_without_engine(voice)).name.removesuffix(".onnx").removesuffix(".bin")


def _record(editor: BankEditor, cues: Sequence[Cue], *, title: str, show_progress: bool) -> None:
    voice_named = lru_cache(maxsize=1)(load_voice)  # Cues come speaker by speaker.
    with progress(title, len(cues), show_progress) as advance:
        for start in range(0, len(cues), _SAVE_EVERY):
            batch = cues[start : start + _SAVE_EVERY]
            editor.store([_synthesise(cue, voice_named(cue.speaker.voice)) for cue in batch])
            advance(len(batch))


def _synthesise(cue: Cue, voice: Voice) -> NewClip:
    speaker = cue.speaker
    return encode_clip(
        prepare(voice(cue.text), cue.kind, name=repr(cue.text)),
        cue.kind,
        id=speech_id(speaker.speaker, cue.text),
        source=f"synthesised with {Path(speaker.voice).name}",
        author=speaker.author,
        licence=speaker.licence,
        speaker=speaker.speaker,
        text=cue.text,
        split=speaker.split,
    )
