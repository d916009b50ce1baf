"""Where replicas go, on a real Ray cluster of two nodes on loopback. Its GPUs are only numbers."""

import json
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from local_ray import keep_on_loopback

import eartest
from eartest.asking.cluster import RayBackend
from eartest.models.interface import Request

pytestmark = pytest.mark.usefixtures("nodes")
# Stands in for a bundled worker's Python, and replies with what it was given.
REPORTER = f"""\
    #!{sys.executable}
    import json, os, sys
    print(json.dumps({{"eartest_worker": 1}}), flush=True)
    for line in sys.stdin:
        given = {{
            "device": dict(zip(sys.argv, sys.argv[1:])).get("--device"),
            "gpus": os.environ.get("CUDA_VISIBLE_DEVICES"),
            "threads": os.environ.get("OMP_NUM_THREADS"),
        }}
        reply = {{"reply_to": json.loads(line)["id"], "replies": [json.dumps(given)]}}
        print(json.dumps(reply), flush=True)
"""


@pytest.fixture(scope="module")
def nodes():
    """A head with 4 cores and 1 GPU, and a second node with 4 cores and 3 GPUs."""
    with pytest.MonkeyPatch.context() as patch:
        keep_on_loopback(patch)
        patch.delenv("OMP_NUM_THREADS", raising=False)
        import ray
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        small = {"num_cpus": 4, "object_store_memory": 80_000_000, "node_ip_address": "127.0.0.1"}
        try:
            cluster.add_node(num_gpus=1, include_dashboard=False, **small)
            cluster.add_node(num_gpus=3, **small)
            ray.init(cluster.address, _node_ip_address="127.0.0.1")
            assert {node["NodeManagerAddress"] for node in ray.nodes()} == {"127.0.0.1"}
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()


def be_impatient(monkeypatch):
    """For a wait that cannot succeed."""
    monkeypatch.setattr("eartest.asking.placement._PATIENCE", 1)
    monkeypatch.setattr("eartest.asking.cluster._CHECK_EVERY", 0.2)


@pytest.fixture
def backend(tmp_path):
    reporter = tmp_path / "python"
    reporter.write_text(textwrap.dedent(REPORTER))
    reporter.chmod(0o755)

    @contextmanager
    def started(replicas=None, gpus=None, device=None):
        options = eartest.ModelOptions(worker_python=str(reporter), device=device)
        with closing(
            RayBackend("ultravox-v0.6", options, eartest.Cluster("auto", replicas, gpus))
        ) as model:
            model.start()
            yield model

    return started


def given(model):
    return json.loads(model.answer(Request("?")).text)


@contextmanager
def other_work(*bundles):
    import ray

    group = ray.util.placement_group(list(bundles))
    assert group.wait(60)
    try:
        yield
    finally:
        ray.util.remove_placement_group(group)


def test_a_replica_with_two_gpus_spreads_its_model_over_both(backend):
    with backend(gpus=2) as model:
        # Four GPUs in all, but only one node has two.
        assert model.concurrency == 1
        seen = given(model)
    assert (seen["device"], len(seen["gpus"].split(","))) == ("auto", 2)


def test_two_replicas_can_share_a_gpu(backend):
    with other_work({"GPU": 3}), backend(replicas=2, gpus=0.5) as model:
        assert [given(model)["gpus"] for _ in range(2)] == ["0", "0"]


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"gpus": 4}, "no node of the Ray cluster has more than 3"),
        ({"gpus": 2, "replicas": 2}, "room for 1 replicas"),
        ({"gpus": 0.6, "replicas": 5}, "room for 4 replicas"),
        ({"gpus": 1.5}, "whole number"),
        ({"gpus": 2, "device": "cuda:0"}, "GPUs idle"),
        ({"gpus": 0, "replicas": 9}, "room for 8 replicas"),
    ],
)
def test_what_can_never_fit_is_refused(backend, asked, cause):
    with pytest.raises(eartest.EartestError, match=cause), backend(**asked):
        pass


def test_busy_gpus_are_an_error_that_leaves_no_claim_on_them(backend, monkeypatch):
    with other_work({"GPU": 3}):
        be_impatient(monkeypatch)
        with pytest.raises(eartest.EartestError, match=r"GPUs are busy.*need 4"), backend():
            pass
    with other_work({"GPU": 3}, {"GPU": 1}):
        pass  # It asserts that all four are granted.


def test_a_cpu_replica_gets_its_share_of_the_cores_or_of_those_that_are_free(backend):
    with backend(gpus=0) as model:
        assert [given(model)["threads"] for _ in range(model.concurrency)] == ["4", "4"]
    with other_work({"CPU": 3}, {"CPU": 2}), backend(gpus=0, replicas=1) as model:
        assert given(model)["threads"] == "2"


def test_a_node_that_is_lost_for_good_stops_the_run(nodes, backend, monkeypatch):
    with ThreadPoolExecutor(1) as pool, backend(gpus=3) as model:
        (second,) = nodes.worker_nodes
        nodes.remove_node(second, allow_graceful=True)
        be_impatient(monkeypatch)
        with pytest.raises(eartest.EartestError, match="lost a node"):
            pool.submit(given, model).result(timeout=120)
