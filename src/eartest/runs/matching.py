"""Setting the specs of two runs side by side: to resume, to compare, to gate and to cite."""

import json
import shlex
from collections.abc import Iterator
from importlib.metadata import version

from eartest import reader
from eartest.datasets.generated.editions import edition_with
from eartest.datasets.imported.fingerprints import same_dataset
from eartest.errors import EartestError
from eartest.models.identity import differences, short_hash
from eartest.notes import Note
from eartest.runs.condition import WORDING
from eartest.runs.opening import Predictions
from eartest.runs.run import Run

_MOST_GUESSES = 16
_NO_OTHER_CONDITION = ("seed", "logprobs")  # Another sample, or more detail, of the same replies.


def why_another_model(earlier: Run, wanted: Run) -> str:
    """In words, why two runs may not be of one model, or empty."""
    before, now = earlier.manifest.model, wanted.manifest.model
    if changed := before.changes_to(now):
        return changed
    if changed := differences({"name": earlier.name}, {"name": wanted.name}):
        return f"{changed}. If it is the same model, give --name {shlex.quote(earlier.name)}"
    return "" if wanted.spec.name else before.moves_to(now, earlier.name)


def why_not_resumable(earlier: Run, wanted: Run) -> str:
    """In words, why the replies of `earlier` do not answer the requests of `wanted`, or empty."""
    before, now = earlier.manifest, wanted.manifest
    conditions = (run.spec.condition.settings() for run in (earlier, wanted))
    if changed := why_another_model(earlier, wanted) or differences(*conditions):
        return changed
    if not _is_on_same_dataset(earlier, wanted):
        return f"dataset was {before.dataset.fingerprint!r}, now {now.dataset.fingerprint!r}"
    if earlier.stimuli is None:  # Format 1.
        has_slot = wanted.spec.condition.has_question_slot
        return "its prompt was sent with {question} not filled in" if has_slot else ""
    return _changed_stimulus(earlier, wanted)


def _is_on_same_dataset(earlier: Run, wanted: Run) -> bool:
    """But for the state of its audio files, which may have been restored."""
    fingerprint = earlier.manifest.dataset.fingerprint
    if same_dataset(fingerprint, wanted.manifest.dataset.fingerprint):
        return True
    assert wanted.stimuli is not None
    assert wanted.asked_on is not None
    if earlier.stimuli is not None:
        return earlier.stimuli.records is not None and (
            earlier.stimuli.records == wanted.stimuli.records
        )
    # Without checksums, guess which files were missing: all that failed, or else one of them.
    failed = earlier.failed_ids() - earlier.heard_ids()
    guesses = [failed, *({item_id} for item_id in sorted(failed)[:_MOST_GUESSES])]
    return any(
        wanted.asked_on.fingerprint_without(guess) == fingerprint for guess in guesses if guess
    )


def _changed_stimulus(earlier: Run, wanted: Run) -> str:
    """Only what a reply rests on counts, so a file that failed may be restored or mended."""
    before, now = earlier.stimuli, wanted.stimuli
    assert before is not None
    assert now is not None
    if before.joined != now.joined:
        if now.joined:
            return "its examples were sent apart, and a max_clips of 1 would join each to its item"
        return "each example was joined to its item, as with --max-clips 1, and now would not be"
    comparable = before.checksums.keys() & now.checksums.keys()
    differing = {key for key in comparable if before.checksums[key] != now.checksums[key]}
    if not differing or not (changed := sorted(differing & earlier.heard_ids())):
        return ""
    what = "transcript" if wanted.spec.condition.control == "transcript" else "audio"
    others = f" and of {len(changed) - 1:,} more" if len(changed) > 1 else ""
    return f"the dataset's {what} of {changed[0]}{others} has changed since it was asked"


def require_one_edition(first: Run, second: Run) -> None:
    one, other = (edition_with(run.manifest.dataset.fingerprint) for run in (first, second))
    if one and other and one != other:
        raise EartestError(
            f"{first.folder} is on {one.name} and {second.folder} on {other.name}, which share no "
            f"items. Run the second model again with --dataset {one.name} and another --out."
        )


def remarks(first: Run, second: Run) -> Iterator[Note]:
    """How two runs differ, besides in their models."""
    one, other = first.manifest, second.manifest
    if not same_dataset(one.dataset.fingerprint, other.dataset.fingerprint):
        yield Note(
            "The runs name different datasets, which share these items' ids, questions and labels."
        )
    if changed := differences(one.dataset.dials, other.dataset.dials):
        yield Note(f"The datasets have other dials: {changed}.")
    if _says_how_asked(first) and _says_how_asked(second):
        settings = (_settings_but(run, _NO_OTHER_CONDITION) for run in (first, second))
        if changed := differences(*settings):
            yield Note(f"The runs were asked differently: {changed}.")
    if one.conclusion or other.conclusion:
        yield Note("A run could stop early, so the intervals and p-values are sequential.")


def why_not_gateable(reference: Run, candidate: Run) -> str:
    """The error for a gate between runs whose items were not equally hard, or empty.

    The wording and the decoding may differ, since those belong to the system that is being gated.
    """
    one, other = reference.manifest.dataset, candidate.manifest.dataset
    changed = differences(_settings_but(reference, WORDING), _settings_but(candidate, WORDING))
    changed = changed or differences(one.dials, other.dials)
    are_copies = one.origin == other.origin == "official"
    if not changed and not are_copies and not same_dataset(one.fingerprint, other.fingerprint):
        changed = f"dataset was {one.fingerprint!r}, now {other.fingerprint!r}"
    return changed and (
        f"A gate needs runs that heard the same, and from {reference.folder} to the other, "
        f"{changed}. Run both alike, or compare them without --max-drop."
    )


def _settings_but(run: Run, names: tuple[str, ...]) -> dict[str, object]:
    return {key: value for key, value in run.spec.condition.settings().items() if key not in names}


def _says_how_asked(run: Run) -> bool:
    return run.manifest.listeners is None and not isinstance(run, Predictions)


def signature(run: Run, missing: int) -> str:
    """One line that differs whenever two scores are not comparable. It does not name the model."""
    dataset, condition = run.manifest.dataset, run.spec.condition
    edition = edition_with(dataset.fingerprint)
    parts: dict[str, object] = {
        "set": edition.name if edition else dataset.fingerprint,
        "split": dataset.is_train and "train",
        **dataset.dials,
        "items": f"{len(run.items)}@{_hashed(sorted(run.positions))}",
        "stop": run.manifest.conclusion and "early",
        "missing": missing or None,
    }
    if _says_how_asked(run):
        parts |= {"repeats": run.repeats, "mode": condition.mode, **condition.unusual()}
        parts |= {name: _hashed(parts[name]) for name in ("prompt", "system") if name in parts}
        parts["joined"] = run.stimuli and run.stimuli.joined
        # These may set the decoding too.
        parts["extra"] = _hashed(dict(run.spec.options.extra)) if run.spec.options.extra else None
        parts["asr"] = run.manifest.model.reply_transcriber
    else:
        parts["mode"] = "unknown" if run.manifest.listeners is None else "people"
        parts["study"] = run.manifest.study and _hashed(run.manifest.study | {"consent": None})
    parts |= {"reader": reader.VERSION, "eartest": version("eartest")}
    shown = ((name, value) for name, value in parts.items() if value is not None)
    return "|".join(f"{name}:{_spelt(value)}" for name, value in shown if value is not False)


def _hashed(value: object) -> str:
    return short_hash(json.dumps(value, sort_keys=True).encode())


def _spelt(value: object) -> str:
    if value is True:
        return "yes"
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
