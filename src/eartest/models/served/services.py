"""From a base URL to the service behind it: where requests go, in which dialect, with which key."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

from eartest.errors import EartestError
from eartest.models.identity import short_hash

OPENAI_URL = "https://api.openai.com/v1"
GEMINI_URL = "https://generativelanguage.googleapis.com/v1beta"
_ENDPOINTS = ("/chat/completions", "/audio/transcriptions")
_REALTIME_PATH = re.compile(r"(?<!/)/realtime/?(?=\?|$)")
_LIVE_PATH = re.compile(r"/ws/google\.ai\.generativelanguage\.(?P<version>\w+)\.[\w.]+")
_SECRET_NAME = re.compile(r"key|token|secret|passw|auth|credential|^sig|^code$", re.IGNORECASE)


class Service(NamedTuple):
    dialect: str = "compatible"
    key_variable: str | None = None
    """A key goes only to its own service, unless the user names it."""
    key_header: str | None = None
    """A header that carries the key, besides `Authorization`."""


_AZURE = Service("openai", "AZURE_OPENAI_API_KEY", key_header="api-key")
# The first pattern that matches a host counts.
_BY_HOST = {
    "api.openai.com": Service("openai", "OPENAI_API_KEY"),
    "*.api.openai.com": Service("openai"),
    "*.openai.azure.com": _AZURE,
    "*.cognitiveservices.azure.com": _AZURE,
    "generativelanguage.googleapis.com": Service("gemini", "GEMINI_API_KEY"),
    "openrouter.ai": Service(key_variable="OPENROUTER_API_KEY"),
    "api.mistral.ai": Service("mistral", "MISTRAL_API_KEY"),
    "dashscope-intl.aliyuncs.com": Service("alibaba", "DASHSCOPE_API_KEY"),
    "dashscope.aliyuncs.com": Service("alibaba", "DASHSCOPE_API_KEY"),
    "*.aliyuncs.com": Service("alibaba"),
}


@dataclass(frozen=True)
class Address:
    root: str
    """What paths such as /models go under. Messages show this, and never the query."""
    scheme: str
    host: str
    query: str

    def url_of(self, path: str) -> str:
        return f"{self.root}{path}?{self.query}" if self.query else self.root + path

    def whereabouts(self) -> dict[str, str]:
        """A query may choose the model, and may hold a secret, so only its hash is stored."""
        query = f"?{short_hash(self.query.encode())}" if self.query else ""
        return {"address": self.root + query}

    @property
    def service(self) -> Service:
        for pattern, service in _BY_HOST.items():
            if fnmatchcase(self.host, pattern):
                return service
        if "api-version" in parse_qs(self.query):  # Azure, behind a gateway of the user's.
            return _AZURE._replace(key_variable=None)
        return Service()


def over_http(socket_url: str | None) -> str | None:
    """The base URL of a voice service, which users may also give as that of its socket."""
    if socket_url is None:
        return None
    url = re.sub(r"^ws", "http", socket_url.strip(), flags=re.IGNORECASE)
    return _LIVE_PATH.sub(r"/\g<version>", _REALTIME_PATH.sub("", url))


def read_address(base_url: str) -> Address:
    """A bare host gets /v1, and a whole endpoint's URL loses its end."""
    try:
        parts = urlsplit(base_url.strip())
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise EartestError(
            "The base URL must start with http:// or https:// and name a host, "
            "as in http://localhost:8000/v1."
        )
    if "@" in parts.netloc or any(map(_SECRET_NAME.search, parse_qs(parts.query))):
        raise EartestError("The base URL may hold no password or key. Use --api-key-env.")
    path = parts.path.rstrip("/") or "/v1"
    for endpoint in _ENDPOINTS:
        path = path.removesuffix(endpoint)
    root = f"{parts.scheme}://{parts.netloc}{path}"
    return Address(root, parts.scheme, parts.hostname or "", parts.query)
