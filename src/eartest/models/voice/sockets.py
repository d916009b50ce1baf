"""How the SDKs open their sockets, and what a service means by an error or by closing one."""

import logging
from typing import Any, NamedTuple

from websockets.asyncio.client import ClientConnection
from websockets.exceptions import InvalidStatus

from eartest.audio.io import Seconds

_OPENING: Seconds = 10
_CLOSING: Seconds = 1
_LARGEST_MESSAGE = 64 * 2**20  # Some servers send all of a reply's speech in one.
# At debug level, websockets logs the request's headers, and so the key. No configuration of
# logging reaches a logger that is made directly.
_UNREGISTERED_LOG = logging.Logger(__name__, logging.CRITICAL)


class UnredirectedConnection(ClientConnection):
    """websockets would take a key in a service's own header along to another host."""

    async def handshake(self, *arguments: Any, **keywords: Any) -> None:
        try:
            await super().handshake(*arguments, **keywords)
        except InvalidStatus as refusal:
            if "Location" in refusal.response.headers:
                del refusal.response.headers["Location"]
            raise


def socket_options(connection: type[UnredirectedConnection] = UnredirectedConnection) -> Any:
    """Arguments for `websockets.connect`, which both SDKs pass on."""
    return {
        "create_connection": connection,
        "logger": _UNREGISTERED_LOG,
        "open_timeout": _OPENING,
        "close_timeout": _CLOSING,
        "ping_interval": None,  # A busy server misses pings, and --timeout says how long to wait.
        "max_size": _LARGEST_MESSAGE,
        "compression": None,  # It gains little on audio, at a high cost in CPU.
    }


_FAULT = 500


class _Row(NamedTuple):
    """It fits if the service used one of the words, or closed the socket with one of the codes."""

    status: int
    words: tuple[str, ...] = ()
    close_codes: tuple[int, ...] = ()


# The first row that fits counts.
_ROWS = (
    # Gemini closes with 1011 for a limit as for a fault, so only its words tell them apart.
    _Row(429, ("rate_limit", "quota", "resource_exhausted", "resource has been exhausted")),
    _Row(401, ("invalid_api_key", "authentication_error", "unregistered callers")),
    _Row(401, ("reported as leaked", "has been suspended")),  # Gemini, of a key.
    _Row(404, ("model_not_found",)),
    _Row(_FAULT, ("server_error", "session_expired")),
    # Gemini closes with 1008, a breach of policy, for these passing faults too.
    _Row(_FAULT, ("operation is not implemented", "operation was aborted", "deadline expired")),
    _Row(_FAULT, ("currently unavailable", "internal error", "goaway")),
    _Row(400, ("invalid_request_error", "content_filter", "content_policy_violation")),
    # The WebSocket standard: bad data, a breach of policy, too large; try later; unauthorised.
    _Row(400, close_codes=(1003, 1007, 1008, 1009)),
    _Row(429, close_codes=(1013,)),
    _Row(401, close_codes=(3000, 3003)),
)


def status_like(said: str, close_code: int | None = None) -> int:
    """The HTTP status of the same meaning. Anything unknown counts as a fault, which may pass."""
    for row in _ROWS:
        if close_code in row.close_codes or any(word in said.lower() for word in row.words):
            return row.status
    return _FAULT
