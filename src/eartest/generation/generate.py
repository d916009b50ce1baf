"""Making a dataset from a bank: draw families from each template, then lay them out as items."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from numbers import Integral
from pathlib import Path

from eartest.bank.store import BUNDLED, Bank, open_bank
from eartest.datasets.generated.dataset import GeneratedDataset
from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.datasets.spec import GenerationSpec
from eartest.dials import DIALS, Dials, recipe_settings
from eartest.errors import EartestError, unknown
from eartest.files import PathLike, require_unused
from eartest.generation import parts
from eartest.generation.aiming import aimed
from eartest.generation.drawing import USUAL_SIZE, Drawn, draw_tasks
from eartest.generation.finishing import items_of
from eartest.generation.notices import notices_of
from eartest.generation.own_clips import (
    has_own_clips,
    own_part,
    own_share,
    record_split,
    require_divisible,
)
from eartest.generation.pairing import Family
from eartest.items import Item, other_words_notice
from eartest.notes import Note
from eartest.ordering import grouped
from eartest.tasks.names import CHAIN, select_tasks
from eartest.tasks.registry import OwnTemplates, all_templates, is_built_in
from eartest.tasks.template import Template


def generate(
    out: PathLike | None = None,
    *,
    seed: int = 0,
    per_task: int | None = None,
    tasks: Iterable[str] = (),
    bank: PathLike | Bank | None = None,
    split: str | None = None,
    only_own: bool = False,
    templates: OwnTemplates = (),
    plug_ins: bool = True,
    only: Iterable[str] = (),
    dials: Mapping[str, float] | Iterable[str] = (),
    aims: Iterable[str] = (),
    parts_of: DatasetSource = None,
) -> GeneratedDataset:
    """Generate a set of twins from a bank. It needs no model and no network.

    Args:
        out: A new folder to save it in. With None it stays in memory.
        seed: The same seed and bank give the same set on any machine.
        per_task: The number of items in each task. It must be even, and at most 100,000. If it
            is not given, each task gets as many as there are, up to 1,000.
        tasks: Generate only the tasks with these codes. `chain` is made only if it is named.
        bank: A bank or its folder. The default is the bundled bank.
        split: `test` or `train`, which share no recording, voice, tune or line. Your own clips
            are divided too. The default is the bundled test split, with all of your own clips
            that are not kept for training. The bank's splits.csv records what each split has had.
        only_own: Use no bundled audio but the spoken questions.
        templates: Templates of your own, or Python files that define some. They are used beside
            the built-in ones.
        plug_ins: Use the templates that installed packages offer too.
        only: Use only the templates with these ids, such as `atd_0`.
        dials: Fixed amounts in place of the usual ones, as in `{"pitch": 1}` or `["pitch=1"]`. The
            dials are `events`, `pitch`, `speed`, `level`, `scene` and `depth`.
        aims: What to make more common, such as `sound=dog`, `template=sr_7` or `depth=3,4`. The
            set may then be smaller, and its tasks are no longer even. `generate_for` finds them.
        parts_of: In place of new items, make the parts of this edition or generated set: each
            fact behind its answers, as a question of its own. It takes only `out` and `templates`.

    Returns:
        The dataset. Its `notices` name what the bank could not fill. If the bank has clips of
        your own, `own_share` holds their share of the evidence `audio`, the share of `items` that
        have no other evidence, and the share of the audio that is `imported` from corpora.

    Raises:
        EartestError: If `out` is in use, a name is unknown, a dial is out of range or changes
            no item, the bank has too few distinct items, or its splits.csv is faulty.
    """
    if per_task is not None and (per_task < 2 or per_task % 2):
        raise EartestError(
            "Items come in pairs, so the number per task must be even and at least 2, "
            f"not {per_task}."
        )
    if out is not None:
        require_unused(Path(out))
    if parts_of is not None:
        if any([seed, per_task, tasks, bank, split, only_own, only, dials, aims]):
            raise EartestError(
                "A set settles its own parts, so --parts-of takes no other option but --templates."
            )
        dataset = parts.parts_of(open_dataset(parts_of), templates)
        if out is not None:
            dataset.save(out)
        return dataset
    opened = bank if isinstance(bank, Bank) else open_bank(bank)
    spec = GenerationSpec(
        version=version("eartest"),
        # JSON cannot hold NumPy's whole numbers.
        seed=int(seed) if isinstance(seed, Integral) else seed,
        per_task=per_task and int(per_task),
        tasks=tuple(tasks),
        only=tuple(only),
        split=opened.split if split is None else split,
        only_own=only_own,
        dials=recipe_settings(dials),
        bank=_folder_of(bank),
        aims=tuple(aims),
    )
    require_divisible(opened, spec.split)
    dataset = draw_set(spec, opened, all_templates(templates, plug_ins).values())
    dataset.notices += map(Note, record_split(opened, dataset))
    if out is not None:
        dataset.save(out)
    return dataset


def draw_set(spec: GenerationSpec, bank: Bank, templates: Iterable[Template]) -> GeneratedDataset:
    """The set that `spec` asks for, in memory. Nothing is written."""
    view = bank.in_split(spec.split)
    if spec.only_own:
        view = own_part(view)
    wanted = named_templates({template.id: template for template in templates}, spec.only)
    templates_of = grouped((template.tuned(spec.dials) for template in wanted), lambda t: t.task)
    were_named = bool(spec.tasks or spec.only)
    codes = [code for code in select_tasks(spec.tasks, templates_of) if were_named or code != CHAIN]
    of_task = draw_tasks(
        view,
        {code: templates_of[code] for code in codes},
        spec.seed,
        spec.per_task,
        were_named=were_named,
    )

    def finished(family: Family) -> list[Item]:
        return list(items_of(view, family, spec.seed, spec.dials))

    families = [finished(family) for drawn in of_task.values() for family in drawn.families]
    notices = notices_of(of_task, spec.per_task or USUAL_SIZE)
    if spec.aims:
        offered = [template for code in codes for template in templates_of[code]]
        families, notices = aimed(families, spec, view, offered, finished)
    items = [item for family in families for item in family]
    _require_distinct(items)
    _require_effect(spec.dials, items)

    if in_other_words := other_words_notice(items):
        notices.append(in_other_words)
    share = own_share(view, items) if has_own_clips(bank) else None
    if share:
        notices.append(str(share))
    spec = replace(spec, templates=_own_templates(wanted, of_task))
    return GeneratedDataset(items, view, spec.seed, notices, spec.split, spec.dials, share, spec)


def _folder_of(bank: PathLike | Bank | None) -> str | None:
    """None for the bundled bank."""
    folders = set(bank.folders.values()) if isinstance(bank, Bank) else {Path(bank or BUNDLED)}
    return next((str(folder.resolve()) for folder in folders if folder != BUNDLED), None)


def _own_templates(wanted: Iterable[Template], of_task: Mapping[str, Drawn]) -> tuple[str, ...]:
    """The ids of those that are not built in, and had items to offer."""
    own = (t for t in wanted if t.task in of_task and not is_built_in(t))
    return tuple(t.id for t in own if t.id not in of_task[t.task].left_out)


def named_templates(templates: Mapping[str, Template], ids: Sequence[str]) -> list[Template]:
    """All of them, if none is named."""
    spellings = {name.lower(): name for name in templates}
    wanted = {name.strip().lower() for entry in ids for name in entry.split(",")}
    for name in sorted(wanted - spellings.keys()):
        raise unknown("template", name, templates)
    return [templates[name] for lower, name in spellings.items() if lower in wanted or not wanted]


def _require_distinct(items: Sequence[Item]) -> None:
    uses = Counter(item.id for item in items)
    for item in items:
        if uses[item.id] > 1:
            raise EartestError(
                f"The template {item.template} offers the same evidence in two pools. "
                "Pools must not overlap."
            )


def _require_effect(dials: Dials, items: Sequence[Item]) -> None:
    for name in dials:
        if not any(DIALS[name].alters(item) for item in items):
            fix = " Add --task chain." if name == "depth" else ""
            raise EartestError(
                f"No item of this set depends on {name}, {DIALS[name].meaning}.{fix}"
            )
