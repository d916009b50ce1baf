"""A model replicated over a Ray cluster. Audio travels in requests, so no disk is shared."""

import logging
import os
import queue
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from eartest.asking.placement import Reservation, reserve
from eartest.audio.io import Seconds
from eartest.errors import EartestError, needs_extra
from eartest.models.interface import (
    LIMITS,
    Backend,
    FatalModelError,
    Reply,
    Request,
    RetryableError,
    Wrapper,
)
from eartest.models.loading import load_for_run, load_model
from eartest.models.options import ModelOptions
from eartest.models.own import AnyModel

_RESTARTS = 5
# Ray holds a batch while its worker restarts, so that our own retries are not used up.
_RESTART_POLLS = 60
_CHECK_EVERY: Seconds = 5


@dataclass(frozen=True)
class Cluster:
    """A Ray cluster to run a model on.

    Args:
        address: Its address, `auto` for the running one, or `local` to start one on this machine.
        replicas: Copies of the model. The default is one a GPU, or one a node without GPUs.
        gpus_per_replica: The GPUs that each copy gets. The default is one.
    """

    address: str
    replicas: int | None = None
    gpus_per_replica: float | None = None


class _Replica:
    """Returns our errors as values, because Ray would wrap them in its own."""

    def __init__(
        self, model: AnyModel, options: ModelOptions, earlier: Mapping[str, Any] | None
    ) -> None:
        self._model, self._options, self._earlier_identity = model, options, earlier
        self._backend: Backend | None = None

    def _started(self) -> Backend:
        if self._backend is None:  # Also after Ray has restarted this worker.
            backend = load_model(self._model, self._options)
            if self._earlier_identity is not None:
                backend.continue_from(self._earlier_identity)
            backend.start()
            self._backend = backend
        return self._backend

    def limits(self) -> dict[str, Any] | EartestError:
        try:
            backend = self._started()
        except EartestError as error:
            return error
        return {limit: getattr(backend, limit) for limit in LIMITS}

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]] | EartestError:
        try:
            return self._started().answer_batch(requests)
        except EartestError as error:
            return error


class RayBackend(Wrapper):
    """The back end in this process says what the model is, and is never started."""

    def __init__(self, model: AnyModel, options: ModelOptions, cluster: Cluster) -> None:
        if options.concurrency not in (None, 1):
            raise EartestError("--ray ignores --concurrency. Set --replicas in its place.")
        super().__init__(load_for_run(model, options))
        self.option_names = self.inner.option_names
        self._arguments = model, _for_replica(options, cluster.gpus_per_replica)
        self._cluster = cluster
        self._earlier_identity: Mapping[str, Any] | None = None
        self._reservation: Reservation | None = None
        self._actors: list[Any] = []
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._connected_here = False

    def continue_from(self, identity: Mapping[str, Any]) -> None:
        super().continue_from(identity)
        self._earlier_identity = identity

    def start(self) -> None:
        if self._actors:
            return
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        if self._cluster.address == "local":  # Or Ray would listen on the network's address.
            os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        with needs_extra("ray"):
            import ray
        if not ray.is_initialized():
            self._connect()
        try:
            self._start_replicas()
        except BaseException:
            self.close()  # Or a failed start would hold the cluster's GPUs.
            raise

    def _start_replicas(self) -> None:
        import ray

        self._reservation = reserve(self._cluster.replicas, self._cluster.gpus_per_replica)
        replica_class: Any = ray.remote(_Replica)
        for place in self._reservation.actor_options():
            placed = replica_class.options(
                max_restarts=_RESTARTS, max_task_retries=_RESTART_POLLS, **place
            )
            self._actors.append(placed.remote(*self._arguments, self._earlier_identity))
        # All are asked before any is waited for, so that they load side by side.
        for loading in [actor.limits.remote() for actor in self._actors]:
            vars(self).update(self._await(loading))
        for actor in self._actors:
            self._idle.put(actor)
        self.concurrency = len(self._actors)

    def _connect(self) -> None:
        from unittest.mock import patch

        import ray

        address = self._cluster.address
        connect = partial(ray.init, address, logging_level=logging.ERROR, log_to_driver=False)
        try:
            if address == "local":
                # Even with no dashboard and no statistics, its process asks the clouds' metadata
                # addresses where it runs. Ray has no setting against that.
                with patch("ray._private.node.Node.start_api_server"):
                    connect(include_dashboard=False, _node_ip_address="127.0.0.1")
            else:
                connect()
        except (ConnectionError, ValueError) as error:
            message = f"Cannot reach a Ray cluster at {address}: {error}"
            raise FatalModelError(message) from error
        self._connected_here = True

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        actor = self._idle.get()
        try:
            return list(self._await(actor.answer_batch.remote(requests)))
        finally:
            self._idle.put(actor)

    def _await(self, reference: Any) -> Any:
        """A replica's result. Ray alone would wait for ever for one whose node has gone."""
        import ray

        while not ray.wait([reference], timeout=_CHECK_EVERY)[0]:
            if self._reservation:
                self._reservation.require_held()
        return _result(reference)

    def close(self) -> None:
        if self._reservation or self._connected_here:
            import ray

            for actor in self._actors:
                with suppress(Exception):
                    ray.kill(actor)
            if self._reservation:
                with suppress(Exception):  # The cluster itself may have gone.
                    self._reservation.release()
            if self._connected_here:
                ray.shutdown()
        self._reservation = None
        self._actors, self._idle, self._connected_here = [], queue.SimpleQueue(), False


def _for_replica(options: ModelOptions, gpus: float | None) -> ModelOptions:
    """A replica sees only its own GPUs, and a model uses more than one only with `auto`."""
    if gpus is None or gpus <= 1:
        return options
    if options.device not in (None, "cuda", "auto"):
        raise EartestError(
            f"--device {options.device} would leave some of a replica's {gpus:g} GPUs idle. "
            "Leave it out, or lower --gpus-per-replica."
        )
    return replace(options, device="auto")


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
