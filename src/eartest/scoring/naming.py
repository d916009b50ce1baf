"""What runs are called, so that a reader can tell them apart."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

from eartest.datasets.generated.editions import edition_with
from eartest.dials import DIALS
from eartest.runs.manifest import DatasetFacts
from eartest.runs.run import Run

TRAIN_SPLIT = "train split"
PLAIN = "plain"
CONTROL_MEANINGS = {
    PLAIN: "The spoken question and its evidence, with no control.",
    "text-question": "The question as text, and the evidence as audio.",
    "described": "The question and a written account of the evidence, with no audio.",
    "question-only": "The spoken question, with the evidence silenced.",
    "transcript": "All the words as text, with no audio.",
    "noisy": "The audio with white noise.",
}
"""The steps of a diagnosis come first, each easier than the last."""


def told_apart(names: Sequence[str], runs: Sequence[Run | None]) -> list[str]:
    """A name that several runs have gets each one's place and folder."""
    uses = Counter(names)
    return [
        f"{name} #{number} ({run.folder.name})" if run and uses[name] > 1 else name
        for number, (name, run) in enumerate(zip(names, runs, strict=True), 1)
    ]


def full_name(run: Run) -> str:
    """The model's name, with whatever was unusual in how it was asked."""
    condition = run.spec.condition
    mode = None if condition.mode == "yesno" else condition.mode
    parts = [part for part in (mode, condition.shot) if part] + alterations(run)
    if run.manifest.dataset.is_train:
        parts.append(TRAIN_SPLIT)
    return f"{run.name} ({', '.join(parts)})" if parts else run.name


def dataset_name(dataset: DatasetFacts) -> str:
    """What its user calls it. The signature has its fingerprint."""
    if edition := edition_with(dataset.fingerprint):
        return edition.name
    folder = PurePath(dataset.location).name
    if folder and folder != dataset.fingerprint:
        return f"“{folder}”"
    dials = [f"{name} {DIALS[name].shown(value)}" for name, value in dataset.dials.items()]
    kind = "a generated set" if dataset.origin == "generated" else "an unnamed set"
    return f"{kind} with {', '.join(dials)}" if dials else kind


def control_order(run: Run) -> tuple[int, list[tuple[str, float]]]:
    """A key that puts controls as a diagnosis has them, and settings from easy to hard."""
    place = list(CONTROL_MEANINGS).index(run.spec.condition.control or PLAIN)
    return place, [(name, DIALS[name].hardness(value)) for name, value in settings_of(run).items()]


def alterations(run: Run) -> list[str]:
    """Its control, its dials and any other asker."""
    control, asker = run.spec.condition.control, run.spec.condition.asker
    dials = [
        f"{'noisy' if name == 'snr' else name} {DIALS[name].shown(value)}"
        for name, value in settings_of(run).items()
    ]
    dials += [f"asked by {asker}"] if asker else []
    return dials if control in (None, "noisy") else [control, *dials]


def settings_of(run: Run) -> dict[str, float]:
    """The dials that were set for a run or for its dataset."""
    condition = run.spec.condition
    snr = condition.noise_snr if condition.control == "noisy" else None
    on_audio = {"snr": snr, "reverb": condition.reverb, "telephone": condition.telephone}
    return {
        **run.manifest.dataset.dials,
        **{name: value for name, value in on_audio.items() if value is not None},
    }
