"""A page on which to listen to a dataset's items, with no run."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import to_builtins

from eartest.datasets.generated.editions import dataset_title
from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.datasets.subsets import select
from eartest.display.rendering import render
from eartest.errors import EartestError, unknown
from eartest.files import PathLike, cache_folder, write_file
from eartest.items import Item
from eartest.notes import some_of
from eartest.ordering import grouped, in_turn
from eartest.report import browser
from eartest.report.folder import PAGE, replacing_report
from eartest.report.shown import ShownItem, add_evidence
from eartest.tables import as_label


def show(
    dataset: DatasetSource = None,
    out: PathLike | None = None,
    *,
    tasks: Iterable[str] = (),
    only: Iterable[str] = (),
    facets: Iterable[str] = (),
    limit: int | None = None,
) -> Path:
    """Write a page with a dataset's items: their audio, timeline, label and derivation.

    The page works offline, and has filters of its own for the items that it holds.

    Args:
        dataset: Anything that `open_dataset` takes.
        out: A new folder, or that of an earlier page, which is replaced. The default is in the
            cache.
        tasks: Only the tasks with these codes.
        only: Only the templates with these ids.
        facets: Only items that have each of these, such as `depth=4`, and their twins.
        limit: About how many items it holds, spread over the templates. The default is 300.

    Returns:
        The path of the page.

    Raises:
        EartestError: If the dataset cannot be opened, no item fits, or `out` holds something else.
    """
    opened = open_dataset(dataset)
    items = _with_facets(_of_templates(select(opened.items, tasks=tasks), only), facets)
    units = grouped(items, lambda item: item.pair_id or item.id).values()
    sample, count = [], 0
    for unit in in_turn(grouped(units, lambda unit: unit[0].template).values()):
        if count >= (limit or browser.SAMPLE_ITEMS):
            break
        sample.append([ShownItem.of(item) for item in unit])
        count += len(unit)
    folder = Path(out) if out else cache_folder() / "shown" / opened.fingerprint
    with replacing_report(folder) as draft:
        add_evidence(opened, {item.id: item for unit in sample for item in unit}, draft)
        shown = browser.Browser(to_builtins(sample), len(items), notes=[])
        title = dataset_title(opened.fingerprint)
        write_file(draft / PAGE, render("eartest.report", "show.html", title=title, browser=shown))
    return folder / PAGE


def _of_templates(items: Sequence[Item], ids: Iterable[str]) -> Sequence[Item]:
    known = {item.template.lower() for item in items}
    wanted = {name.strip().lower() for entry in ids for name in entry.split(",")}
    for name in sorted(wanted - known):
        raise unknown("template", name, sorted(known))
    return [item for item in items if item.template.lower() in wanted] if wanted else items


def _with_facets(items: Sequence[Item], facets: Iterable[str]) -> Sequence[Item]:
    fitting = items
    for name, _, value in (text.partition("=") for text in facets):
        facet, wanted = name.strip().lower(), as_label(value)
        if not any(facet in item.facets for item in items):
            raise unknown("facet", facet, sorted({each for item in items for each in item.facets}))
        values = sorted({each for item in fitting for each in item.facets.get(facet, ())})
        fitting = [item for item in fitting if wanted in map(as_label, item.facets.get(facet, ()))]
        if not fitting:
            example = f" They have {some_of(values)}." if values else ""
            raise EartestError(f"No item that was chosen has {facet}={value.strip()}.{example}")
    pairs = {item.pair_id or item.id for item in fitting}
    return [item for item in items if (item.pair_id or item.id) in pairs]
