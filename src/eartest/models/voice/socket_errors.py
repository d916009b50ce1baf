"""What a voice service means by an error event or by closing its socket.

Each is given the HTTP status of the same meaning, and `service_errors` then reads it as a response.
"""

from typing import NamedTuple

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
    _Row(400, ("invalid_request_error", "content_filter", "content_policy_violation")),
    # The WebSocket standard: bad data, a breach of policy, too large; try later; unauthorised.
    _Row(400, close_codes=(1003, 1007, 1008, 1009)),
    _Row(429, close_codes=(1013,)),
    _Row(401, close_codes=(3000, 3003)),
)


def status_like(said: str, close_code: int | None = None) -> int:
    """Anything unknown counts as a fault, which may pass."""
    for row in _ROWS:
        if close_code in row.close_codes or any(word in said.lower() for word in row.words):
            return row.status
    return _FAULT
