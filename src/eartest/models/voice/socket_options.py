"""How the SDKs are to open their sockets."""

import logging
from typing import Any

from websockets.asyncio.client import ClientConnection
from websockets.exceptions import InvalidStatus

from eartest.audio.io import Seconds

_OPENING: Seconds = 10
_CLOSING: Seconds = 1
_LARGEST_MESSAGE = 64 * 2**20  # Some servers send all of a reply's speech in one.
# At debug level, websockets logs the request's headers, and so the key. No configuration of
# logging reaches a logger that is made directly.
_UNREGISTERED_LOG = logging.Logger(__name__, logging.CRITICAL)


class _UnredirectedConnection(ClientConnection):
    """websockets would take a key in a service's own header along to another host."""

    async def handshake(self, *arguments: Any, **keywords: Any) -> None:
        try:
            await super().handshake(*arguments, **keywords)
        except InvalidStatus as refusal:
            if "Location" in refusal.response.headers:
                del refusal.response.headers["Location"]
            raise


def socket_options() -> Any:
    """Arguments for `websockets.connect`, which both SDKs pass on."""
    return {
        "create_connection": _UnredirectedConnection,
        "logger": _UNREGISTERED_LOG,
        "open_timeout": _OPENING,
        "close_timeout": _CLOSING,
        "ping_interval": None,  # A busy server misses pings, and --timeout says how long to wait.
        "max_size": _LARGEST_MESSAGE,
        "compression": None,  # It gains little on audio, at a high cost in CPU.
    }
