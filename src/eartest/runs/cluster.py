"""A model replicated over a Ray cluster. Audio travels in the requests, so workers need no shared disk."""

import os
import queue
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from eartest.errors import EartestError, needs_extra
from eartest.models.interface import Backend, FatalModelError, Model, Reply, Request, RetryableError
from eartest.models.loading import load_model
from eartest.models.options import ModelOptions

_LIMITS = ("batch_size", "keeps_seconds", "max_clips", "takes_text_alone")
_RESTARTS = 5
_RESTART_POLLS = (
    60  # Ray holds a batch while its worker restarts, so that our own retries are not used up.
)


class _Replica:
    """Returns our errors as values, because Ray would wrap them in its own."""

    def __init__(self, model: str | Model, options: ModelOptions) -> None:
        self._model, self._options = model, options
        self._backend: Backend | None = None

    def _started(self) -> Backend:
        if self._backend is None:  # Also after Ray has restarted this worker.
            backend = load_model(self._model, self._options)
            backend.start()
            self._backend = backend
        return self._backend

    def limits(self) -> dict[str, Any] | EartestError:
        try:
            return {name: getattr(self._started(), name) for name in _LIMITS}
        except EartestError as error:
            return error

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]] | EartestError:
        try:
            return self._started().answer_batch(requests)
        except EartestError as error:
            return error


class RayBackend(Backend):
    """One replica for every `gpus` GPUs in the cluster; without GPUs, one a node."""

    def __init__(
        self,
        model: str | Model,
        options: ModelOptions,
        address: str,
        replicas: int | None = None,
        gpus: float | None = None,
    ) -> None:
        self._local = load_model(model, options)
        self.name = self._local.name
        self._arguments = model, options
        self._address, self._replicas, self._gpus = address, replicas, gpus
        self._actors: list[Any] = []
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._connected_here = False

    def identity(self) -> dict[str, Any]:
        return self._local.identity()

    def served_as(self) -> str | None:
        return self._local.served_as()

    def start(self) -> None:
        if self._actors:
            return
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        with needs_extra("ray"):
            import ray
        if not ray.is_initialized():
            try:
                own = {"include_dashboard": False} if self._address == "local" else {}
                ray.init(self._address, logging_level="ERROR", log_to_driver=False, **own)  # type: ignore[arg-type]
            except (ConnectionError, ValueError) as error:
                raise FatalModelError(
                    f"Cannot reach a Ray cluster at {self._address}: {error}"
                ) from error
            self._connected_here = True
        resources = ray.cluster_resources()
        available = resources.get("GPU", 0)
        gpus = min(available, 1) if self._gpus is None else self._gpus
        room = int(available / gpus if gpus else resources.get("CPU", 0))
        nodes = ray.nodes()  # type: ignore[no-untyped-call]
        count = self._replicas or (
            room if gpus else min(room, sum(node["Alive"] for node in nodes))
        )
        if not 0 < count <= room:
            raise FatalModelError(
                f"The Ray cluster has room for {room} replicas. Lower --replicas or --gpus-per-replica."
            )
        actor: Any = ray.remote(_Replica)
        placed = actor.options(
            num_cpus=0 if gpus else 1,
            num_gpus=gpus,
            max_restarts=_RESTARTS,
            max_task_retries=_RESTART_POLLS,
            scheduling_strategy="SPREAD",
        )
        self._actors = [placed.remote(*self._arguments) for _ in range(count)]
        for loading in [actor.limits.remote() for actor in self._actors]:
            vars(self).update(_result(loading))
        for actor in self._actors:
            self._idle.put(actor)
        self.concurrency = count

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        actor = self._idle.get()
        try:
            return list(_result(actor.answer_batch.remote(requests)))
        finally:
            self._idle.put(actor)

    def close(self) -> None:
        if self._actors or self._connected_here:
            import ray

            for actor in self._actors:
                with suppress(Exception):
                    ray.kill(actor)
            if self._connected_here:
                ray.shutdown()
        self._actors, self._idle, self._connected_here = [], queue.SimpleQueue(), False


def _result(reference: Any) -> Any:
    import ray

    try:
        result = ray.get(reference)
    except ray.exceptions.RayActorError as error:
        raise RetryableError("A Ray worker died.") from error
    except ray.exceptions.RayError as error:
        raise FatalModelError(
            f"A Ray worker failed: {str(error).strip().splitlines()[-1]}"
        ) from error
    if isinstance(result, EartestError):
        raise result
    return result
