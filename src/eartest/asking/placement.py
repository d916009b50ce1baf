"""How many replicas a Ray cluster takes, and reserving their GPUs or cores."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, NoReturn

from eartest.audio.io import Seconds
from eartest.models.interface import FatalModelError

# Ray grants free resources at once. This allows for a run that is just giving its own back.
_PATIENCE: Seconds = 10
_PATIENCE_FOR_MORE_CORES: Seconds = 2


class _Share(NamedTuple):
    """What one replica holds. All of it is on one node."""

    resource: str
    """`GPU` or `CPU`, as Ray names them."""
    amount: float


class Reservation:
    """A request for one share for each replica. Ray grants all of them or none."""

    def __init__(self, share: _Share, replicas: int) -> None:
        from ray.util import placement_group

        self._share, self._replicas = share, replicas
        bundles = [{share.resource: share.amount}] * replicas
        self._group = placement_group(bundles, strategy="SPREAD")

    def is_held(self, within: Seconds) -> bool:
        return bool(self._group.wait(within))

    def require_held(self) -> None:
        if not self.is_held(within=_PATIENCE):
            raise FatalModelError(
                "The Ray cluster lost a node, and has no room for its replicas elsewhere."
            )

    def release(self) -> None:
        from ray.util import remove_placement_group

        remove_placement_group(self._group)

    def actor_options(self) -> Iterator[dict[str, Any]]:
        """For each replica, the options that start a Ray actor in its share."""
        from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

        resource, amount = self._share
        for index in range(self._replicas):
            yield {
                # Ray gives an actor as many threads as it has cores.
                "num_cpus": amount if resource == "CPU" else 0,
                "num_gpus": amount if resource == "GPU" else 0,
                "scheduling_strategy": PlacementGroupSchedulingStrategy(self._group, index),
            }


def reserve(replicas: int | None, gpus_each: float | None) -> Reservation:
    """Reserve room on the cluster that Ray is connected to.

    Args:
        replicas: How many. None means as many as the GPUs allow, or one a node without GPUs.
        gpus_each: The GPUs of one replica. None means one, if the cluster has any.

    Raises:
        FatalModelError: The cluster is too small, or other work holds what is needed.
    """
    gpus_by_node = _by_node("GPU")
    if gpus_each is None:
        gpus_each = 1 if gpus_by_node else 0
    if gpus_each:
        return _reserve_gpus(gpus_by_node, replicas, gpus_each)
    return _reserve_cores(_by_node("CPU"), replicas)


def _by_node(resource: str) -> list[int]:
    """How much of a resource there is on each live node that has any."""
    import ray

    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    amounts = (int(node["Resources"].get(resource, 0)) for node in nodes if node["Alive"])
    return [amount for amount in amounts if amount]


def _reserve_gpus(by_node: Sequence[int], replicas: int | None, each: float) -> Reservation:
    most_on_a_node = max(by_node, default=0)
    if each > most_on_a_node:
        raise FatalModelError(
            f"A replica's GPUs must be on one node, and no node of the Ray cluster has more than "
            f"{most_on_a_node}. Lower --gpus-per-replica from {each:g}."
        )
    if each > 1 and each % 1:
        raise FatalModelError(f"Above 1, --gpus-per-replica must be a whole number, not {each:g}.")
    room = _room(by_node, each)
    replicas = replicas or room
    _require_room(replicas, room)
    return _granted(_Share("GPU", each), replicas, _PATIENCE) or _fail_as_busy(
        "GPU", replicas * each
    )


def _reserve_cores(by_node: Sequence[int], replicas: int | None) -> Reservation:
    replicas = replicas or len(by_node)
    _require_room(replicas, sum(by_node))
    cores = max(each for each in range(1, max(by_node) + 1) if _room(by_node, each) >= replicas)
    # Where other work holds some cores, a smaller share will do.
    while cores > 1:
        if reservation := _granted(_Share("CPU", cores), replicas, _PATIENCE_FOR_MORE_CORES):
            return reservation
        cores //= 2
    return _granted(_Share("CPU", 1), replicas, _PATIENCE) or _fail_as_busy("CPU", replicas)


def _room(by_node: Sequence[int], each: float) -> int:
    """How many shares fit. None spans two nodes, and a part of a GPU does not span two GPUs."""
    if each < 1:
        return sum(by_node) * int(1 / each)
    return sum(int(amount // each) for amount in by_node)


def _require_room(replicas: int, room: int) -> None:
    if not 0 < replicas <= room:
        raise FatalModelError(
            f"The Ray cluster has room for {room} replicas. Lower --replicas or --gpus-per-replica."
        )


def _granted(share: _Share, replicas: int, within: Seconds) -> Reservation | None:
    reservation, is_held = Reservation(share, replicas), False
    try:
        is_held = reservation.is_held(within)
    finally:
        if not is_held:  # Or Ray would grant it later, to nobody.
            reservation.release()
    return reservation if is_held else None


def _fail_as_busy(resource: str, needed: float) -> NoReturn:
    import ray

    free = ray.available_resources().get(resource, 0)
    raise FatalModelError(
        f"The Ray cluster's {resource}s are busy: the replicas need {needed:g}, and other work "
        f"leaves {free:g} free. Wait for that work, or lower --replicas."
    )
