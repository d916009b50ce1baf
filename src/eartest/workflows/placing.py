"""Which folder a spec's runs go to, when it names none."""

import glob
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from eartest.errors import EartestError
from eartest.files import safe_file_name
from eartest.models.own import has_identity
from eartest.notes import Note, tell
from eartest.runs.folders import runs_in
from eartest.runs.matching import why_not_resumable
from eartest.runs.plan import ModelUnderTest, Plan
from eartest.runs.resuming import Backlog
from eartest.runs.run import has_replies, read_run_to_resume
from eartest.runs.spec import RunSpec

UNFINISHED_FILE = ".unfinished"
"""It lies beside several runs that belong together, until all of them are complete."""
_SHOWN_OF_FINGERPRINT = 6


class DefaultFolders:
    """The usual folder for a spec, and those after it, whose names end in a number from 2.

    eartest cannot see a server's weights, so without a name only an unfinished run is continued.
    """

    def __init__(self, spec: RunSpec, model: ModelUnderTest, suffix: str) -> None:
        self._spec = spec
        self._suffix = suffix
        self.latest: Path | None = None
        """Once a folder is chosen, the newest that holds runs like these, finished or not."""
        self._is_known_again = bool(spec.name) or has_identity(model.backend)
        name = safe_file_name(spec.name or model.backend.name)
        self._stem = "-".join([name, *spec.condition.variants()])

    def to_continue_on(self, fingerprint: str) -> list[Path]:
        """The folders of a dataset whose runs might be continued."""
        if self._spec.fresh or not self._is_known_again:
            return []
        begun = self._begun(fingerprint[:_SHOWN_OF_FINGERPRINT])
        return [folder for folder in begun if self._spec.name or is_unfinished(folder)]

    def choose(self, plans: Mapping[str, Plan], fingerprint: str, spared: Path | None) -> Path:
        """`plans` are by their subfolder. No folder is chosen that holds the path `spared`."""
        short, spec = fingerprint[:_SHOWN_OF_FINGERPRINT], self._spec
        own = self._begun(short)
        # Restoring an audio file changes the fingerprint, from which the folder is named.
        may_be_repaired = next(iter(plans.values())).dataset.recipes is None
        before_a_repair = self._begun("?" * len(short)) if may_be_repaired else []
        candidates = [*(folder for folder in before_a_repair if folder not in own), *own]
        candidates = [folder for folder in candidates if not holds(folder, spared)]
        latest = next((each for each in reversed(candidates) if _is_same_run(each, plans)), None)
        self.latest = latest
        if latest and (spec.fresh or spec.name):
            return latest
        if latest and self._is_known_again and _is_left_to_finish(latest, plans):
            return latest
        if latest:
            kept = f"The run in {latest} is left as it is. To reuse its replies, give it as --out."
            tell(Note(kept), show_progress=spec.show_progress)
        usual = Path("runs", f"{self._stem}-{short}{self._suffix}")
        if not own or (spec.name and not holds(usual, spared)):
            return usual
        return Path(f"{usual}-{self._number_of(own[-1]) + 1}")

    def _begun(self, short_fingerprint: str) -> list[Path]:
        """The folders that hold replies, oldest first."""
        usual = f"{glob.escape(self._stem)}-{short_fingerprint}{self._suffix}"
        found = [*Path("runs").glob(usual), *Path("runs").glob(f"{usual}-[0-9]*")]
        numbered = sorted(filter(self._number_of, found), key=self._number_of)
        return [folder for folder in numbered if any(map(has_replies, runs_in(folder)))]

    def _number_of(self, folder: Path) -> int:
        """1 for the usual folder, and 0 for a name that only begins like these."""
        ending = folder.name[len(self._stem) + 1 + _SHOWN_OF_FINGERPRINT + len(self._suffix) :]
        return int(ending[1:]) if re.fullmatch(r"-\d+", ending) else int(not ending)


def holds(folder: Path, path: Path | None) -> bool:
    return path is not None and path.resolve().is_relative_to(folder.resolve())


def _is_same_run(folder: Path, plans: Mapping[str, Plan]) -> bool:
    with suppress(EartestError):  # A damaged neighbour is no concern of this run.
        begun = [
            (folder / part, plan) for part, plan in plans.items() if has_replies(folder / part)
        ]
        for run_folder, plan in begun:
            earlier = read_run_to_resume(run_folder)
            wanted = plan.run_in(run_folder, earlier)
            if not earlier or why_not_resumable(earlier, wanted):
                return False
        return bool(begun)
    return False


def _is_left_to_finish(folder: Path, plans: Mapping[str, Plan]) -> bool:
    if not is_unfinished(folder):
        return False
    backlogs = [Backlog(plan, folder / part) for part, plan in plans.items()]
    return any(each.to_ask for each in backlogs) and not any(each.is_on_trust for each in backlogs)


def is_unfinished(folder: Path) -> bool:
    runs = (read_run_to_resume(each) for each in runs_in(folder) if has_replies(each))
    return (folder / UNFINISHED_FILE).exists() or any(run and run.lacking().any() for run in runs)
