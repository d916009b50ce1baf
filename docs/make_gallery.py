"""Write gallery.md: one pair of twins for each template."""

from pathlib import Path

import eartest
from eartest.datasets.describe import describe
from eartest.ordering import grouped
from eartest.tasks.names import in_template_order, task_title


def gallery(dataset: eartest.Dataset) -> str:
    lines = [
        "# Gallery",
        "",
        "One pair of twins for each template in the default set. "
        "`docs/make_gallery.py` writes this page.",
    ]
    templates, task = grouped(dataset.items, lambda item: item.template), ""
    for name in in_template_order(templates):
        items = templates[name]
        if items[0].task != task:
            task = items[0].task
            lines += ["", f"## {task}: {task_title(task)}"]
        crossed = ", in crossed fours" if items[0].four_id else ""
        lines += ["", f"**{name}** ({len(items)} items{crossed}). {items[0].question}", ""]
        for item in sorted(items[:2], key=lambda item: item.answer, reverse=True):
            lines.append(
                f"- *{item.answer.title()}.* {' '.join(describe(dataset.bank, item).splitlines())}"
            )
    return "\n".join([*lines, ""])


if __name__ == "__main__":
    Path(__file__).with_name("gallery.md").write_text(
        gallery(eartest.open_dataset()), encoding="utf-8"
    )
