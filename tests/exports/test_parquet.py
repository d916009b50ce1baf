import json
from pathlib import Path

import pytest
import soundfile

import eartest


@pytest.mark.slow
def test_a_task_keeps_its_own_config_whatever_it_is_called(tmp_path):
    import datasets

    for task in ("all", "default"):
        Path("mine", task).mkdir(parents=True)
        record = {"instance_id": f"{task}_a", "template_id": f"{task}_0", "question": "Is it?"}
        Path("mine", task, "metadata.json").write_text(json.dumps([record | {"answer": "yes"}]))
        soundfile.write(Path("mine", task, f"{task}_a.wav"), [0.1, -0.1] * 800, 16_000)
    eartest.export("mine", "out", format="parquet")
    sizes = {
        name: datasets.load_dataset("out", name, cache_dir=str(tmp_path / "cache")).num_rows["test"]
        for name in (None, "all", "task_all", "task_default")
    }
    assert sizes == {None: 2, "all": 2, "task_all": 1, "task_default": 1}
