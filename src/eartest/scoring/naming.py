"""What runs are called, so that a reader can tell them apart."""

from collections import Counter
from collections.abc import Sequence

from eartest.dials import DIALS
from eartest.runs.run import Run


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
    return f"{run.name} ({', '.join(parts)})" if parts else run.name


def alterations(run: Run) -> list[str]:
    """Its control and its dials."""
    control = run.spec.condition.control
    dials = [
        f"{'noisy' if name == 'snr' else name} {DIALS[name].shown(value)}"
        for name, value in settings_of(run).items()
    ]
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
