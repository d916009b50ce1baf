"""How well a small real judge agrees with the model-labelled replies. Usage: judge.py [MODEL]"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import eartest
from eartest.models.identity import ModelIdentity
from eartest.runs.manifest import DatasetFacts, Manifest
from eartest.runs.run import Run
from eartest.scoring.agreement import agreements
from eartest.scoring.verdicts import raters

CASES = Path(__file__).parent.parent / "tests/data/descriptive_replies.jsonl"


def ruling(answer: str | None, expected: str) -> str:
    return "irrelevant" if answer is None else "correct" if answer == expected else "incorrect"


if __name__ == "__main__":
    cases = [json.loads(line) for line in CASES.read_text(encoding="utf-8").splitlines()]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        items = [
            eartest.Item(str(n), "sr", "sr_0", c["question"], c["expected"])
            for n, c in enumerate(cases)
        ]
        manifest = Manifest(ModelIdentity("cases"), DatasetFacts(""))
        Run(eartest.RunSpec("cases"), manifest, items, folder).store()
        replies = (
            json.dumps({"id": str(n), "repeat": 0, "text": case["reply"]})
            for n, case in enumerate(cases)
        )
        (folder / "replies.jsonl").write_text("\n".join(replies))
        eartest.judge(
            folder,
            [*sys.argv, "HuggingFaceTB/SmolLM2-360M-Instruct"][1],
            max_tokens=16,
            show_progress=True,
        )
        run = eartest.open_run(folder)
        rulings = {
            "labels": {n: ruling(case["answer"], case["expected"]) for n, case in enumerate(cases)},
            "reader": {
                n: ruling(eartest.read_answer(case["reply"]), case["expected"])
                for n, case in enumerate(cases)
            },
            "judge": {
                n: verdict.ruling for (n, _), verdict in next(raters(run)).verdicts(run).items()
            },
        }
    for pair in agreements(rulings)[:2]:
        print(
            f"{pair.second}: {pair.share:.1%} of {pair.n}, kappa "
            f"{pair.kappa:.2f}; {Counter(rulings[pair.second].values())}"
        )
