import hashlib
import os
import signal
from contextlib import closing
from pathlib import Path

import pytest
from helpers import read_lines
from local_ray import keep_on_loopback

import eartest
from eartest.asking.cluster import RayBackend


@pytest.fixture
def cluster(monkeypatch):
    keep_on_loopback(monkeypatch)
    import ray

    ray.init(
        "local",
        num_cpus=2,
        include_dashboard=False,
        object_store_memory=100_000_000,
        _node_ip_address="127.0.0.1",
    )
    assert ray.nodes()[0]["NodeManagerAddress"] == "127.0.0.1"
    yield eartest.Cluster("auto", replicas=2)
    ray.shutdown()


def test_a_worker_dies_and_the_replies_equal_a_single_processes(small, cluster, tmp_path):
    driver, marks = os.getpid(), str(tmp_path)

    class Fingerprinter:
        calls = 0

        def answer(self, request):
            self.calls += 1
            Path(marks, f"{os.getpid()}.pid").touch()
            if os.getpid() != driver and self.calls == 5 and not Path(marks, "killed").exists():
                Path(marks, "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return hashlib.sha256(request.audio.tobytes()).hexdigest()

    spread = eartest.evaluate(
        Fingerprinter(), small, out="ray", limit=60, repeats=2, cluster=cluster
    )
    assert Path("killed").exists()
    assert len(list(Path().glob("*.pid"))) >= 3
    eartest.evaluate(Fingerprinter(), small, out="alone", limit=60, repeats=2)
    ray, alone = (
        sorted((r["id"], r["repeat"], r["text"]) for r in read_lines(f"{f}/replies.jsonl"))
        for f in ("ray", "alone")
    )
    assert (spread.stopped, ray) == (None, alone)
    assert eartest.evaluate(Fingerprinter(), small, out="ray", limit=60, repeats=2).reused == 120


def test_a_run_stops_at_the_same_item_as_in_a_single_process(small, cluster):
    class Parity:
        def answer(self, request):
            return "Yes" if hashlib.sha256(request.audio.tobytes()).digest()[0] % 2 else "No"

    spread = eartest.evaluate(Parity(), small, out="ray", until_width=0.35, cluster=cluster)
    alone = eartest.evaluate(Parity(), small, out="alone", until_width=0.35)
    assert (spread.score.overall, spread.stopped) == (alone.score.overall, None)
    assert spread.asked < 200


def test_a_local_cluster_stays_on_this_machine(monkeypatch):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Ray may be imported already.
    import ray

    def refuse(*_, **__):
        pytest.fail("Ray was about to start the process that asks the metadata addresses.")

    monkeypatch.setattr("ray._private.services.start_api_server", refuse)
    backend = RayBackend("python:helpers:Coin", eartest.ModelOptions(), eartest.Cluster("local"))
    with closing(backend):
        backend._connect()
        assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
    assert not ray.is_initialized()
