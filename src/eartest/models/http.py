"""Talking to an OpenAI-compatible server, and telling which failures are worth a retry."""

import json
import os
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3

from eartest.audio.io import Seconds
from eartest.errors import EartestError
from eartest.models.interface import FatalModelError, RequestError, RetryableError, UnreachableError
from eartest.models.options import ModelOptions

OPENAI_URL = "https://api.openai.com/v1"
DEFAULT_CONCURRENCY = 8
# A key goes only to its own service, unless the user names it.
_KEY_VARIABLES = {
    "api.openai.com": "OPENAI_API_KEY",
    "generativelanguage.googleapis.com": "GEMINI_API_KEY",
    "openrouter.ai": "OPENROUTER_API_KEY",
    "api.mistral.ai": "MISTRAL_API_KEY",
    "dashscope-intl.aliyuncs.com": "DASHSCOPE_API_KEY",
    "dashscope.aliyuncs.com": "DASHSCOPE_API_KEY",
}
_CONNECT_SECONDS = 3
_POLL_SECONDS = 0.5
_READ_BYTES = 65536
_QUOTED_LENGTH = 300
_BASE64 = re.compile(r"[A-Za-z0-9+/=]{120,}")

# Services share no error codes, so these look for the words that each of them uses.
_SPENT = re.compile(
    r"insufficient_quota|billing_not_active|credit_balance|spend_limit|arrearage", re.I
)
_BAD_KEY = re.compile(
    r"api[ _-]?key.{0,20}(not valid|invalid|expired)|(invalid|incorrect|valid)[ _]api[ _-]?key",
    re.I,
)
_NO_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|not a valid)[ _]model|model\b.{0,80}(not exist|not found)",
    re.I,
)
_MODERATED = re.compile(r"moderat|flagged|content[_ ](filter|policy)|data_inspection_failed", re.I)


class BlockedError(RequestError):
    """The service refused this prompt. That is its reply, not a fault."""


class ServerFaultError(RetryableError):
    """The server answered, with a failure that may pass. `server_said` holds its own words."""

    def __init__(self, message: str, wait: Seconds | None = None, server_said: str = "") -> None:
        super().__init__(message, wait)
        self.server_said = server_said


class Server:
    def __init__(self, base_url: str | None, options: ModelOptions, *, connections: int) -> None:
        self.url = _api_root(base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL)
        parts = urlsplit(self.url)
        self.host = parts.hostname or ""
        self._options = options
        self._key_variable = options.api_key_env or _KEY_VARIABLES.get(self.host)
        self._key_required = bool(self._key_variable)
        if not self._key_variable and not base_url:
            self._key_variable = "OPENAI_API_KEY"  # It goes with OPENAI_BASE_URL.
        self._key = os.environ.get(self._key_variable or "", "").strip()
        proxy = None if proxy_bypass(self.host) else getproxies().get(parts.scheme)
        self._pool: urllib3.PoolManager
        if proxy:
            self._pool = urllib3.ProxyManager(proxy, maxsize=connections, retries=False)
        else:
            self._pool = urllib3.PoolManager(maxsize=connections, retries=False)

    def connect(self) -> None:
        """Check the key, and wait for the server if the user asked for that."""
        self._check_key()
        if self._options.wait_for_server:
            self._wait_until_up(self._options.wait_for_server)

    def served_as(self, name: str) -> str | None:
        """The weights behind a model's name, if the server is up and says."""
        try:
            listed = json.loads(self._list_models())["data"]
            entry = next((entry for entry in listed if entry["id"] == name), None)
            if entry is None and len(listed) == 1:
                entry = listed[0]  # llama-server lists its one model under a name of its own.
            if entry is None:
                return None
            return str(entry.get("root") or entry["id"])  # vLLM reports the weights as `root`.
        except (EartestError, ValueError, LookupError, TypeError):
            return None

    def post(self, path: str, body: bytes, *, content_type: str = "application/json") -> bytes:
        headers = {"Content-Type": content_type}
        return self._send("POST", path, body=body, headers=headers, timeout=self._options.timeout)

    def parse(self, content: bytes | str) -> dict[str, Any]:
        """A response's JSON object, unless it reports an error."""
        try:
            record = json.loads(content)
        except ValueError:
            record = None
        if not isinstance(record, dict):
            said = self._quote(str(content))
            raise ServerFaultError(
                f"{self.url} did not answer with a JSON object: {said}", server_said=said
            )
        if error := record.get("error"):  # OpenRouter reports errors with HTTP 200.
            code = error.get("code") if isinstance(error, dict) else None
            status = code if isinstance(code, int) else 502
            raise self._failure(status, json.dumps(error), headers={})
        return record

    def close(self) -> None:
        self._pool.clear()

    def _check_key(self) -> None:
        if self._key_required and not self._key:
            # People paste the key itself here, so it is echoed only if it looks like a name.
            looks_like_a_name = re.fullmatch(r"[A-Z_][A-Z0-9_]*", self._key_variable or "")
            name = self._key_variable if looks_like_a_name else "named for it"
            raise FatalModelError(
                f"No API key for {self.host}: set the environment variable {name}."
            )
        if not re.fullmatch(r"[!-~]*", self._key):
            raise FatalModelError(
                f"The key in {self._key_variable} holds a space or a character that no key has."
            )

    def _wait_until_up(self, seconds: Seconds) -> None:
        deadline = time.monotonic() + seconds
        while True:
            try:
                self._list_models()
                return
            except RetryableError as error:
                if time.monotonic() > deadline:
                    raise FatalModelError(f"Gave up after {seconds:g} s. {error}") from error
            except EartestError:
                return  # It is up, and has no list of models.
            time.sleep(_POLL_SECONDS)

    def _list_models(self) -> bytes:
        return self._send("GET", "/models", body=None, headers={}, timeout=_CONNECT_SECONDS)

    def _send(
        self,
        method: str,
        path: str,
        *,
        body: bytes | None,
        headers: dict[str, str],
        timeout: Seconds,
    ) -> bytes:
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        limits = urllib3.Timeout(connect=_CONNECT_SECONDS, read=timeout)
        deadline = time.monotonic() + timeout
        try:
            response = self._pool.urlopen(
                method,
                self.url + path,
                body=body,
                headers=headers,
                timeout=limits,
                redirect=False,
                preload_content=False,
            )
            content = _read_before(deadline, response)
        except (urllib3.exceptions.ConnectTimeoutError, urllib3.exceptions.ProxyError) as error:
            hint = "Check --base-url, or pass --wait-for-server while it starts."
            raise UnreachableError(f"Cannot connect to {self.url}. {hint}") from error
        except (urllib3.exceptions.ReadTimeoutError, TimeoutError) as error:
            raise RetryableError(
                f"{self.url} gave no reply within {timeout:g} s (--timeout)."
            ) from error
        except urllib3.exceptions.SSLError as error:
            raise FatalModelError(f"No secure connection to {self.url}: {error}") from error
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            raise RetryableError(
                f"The connection to {self.url} broke: {self._quote(str(error))}"
            ) from error
        if response.status >= 300:
            raise self._failure(response.status, content.decode(errors="replace"), response.headers)
        return content

    def _failure(self, status: int, body: str, headers: Mapping[str, str]) -> EartestError:
        """The error for a response. Its class says whether to retry, go on or stop."""
        said = self._quote(body)
        message = f"HTTP {status} from {self.url}: {said}"
        if status == 402 or _SPENT.search(body):
            return FatalModelError(f"The quota or credit is spent. {message}")
        if status in (400, 403) and _MODERATED.search(body):
            return BlockedError(message)
        if status in (401, 403) or (status == 400 and _BAD_KEY.search(body)):
            if self._key:
                fix = f"Check {self._key_variable}."
            else:
                fix = "Name the variable that holds one with --api-key-env."
            return FatalModelError(f"The server wants a valid API key. {fix} {message}")
        wrong_address = status in (404, 405) or status < 400  # Redirects are not followed.
        wrong_model = status in (400, 422) and _NO_MODEL.search(body)
        if wrong_address or wrong_model:
            return FatalModelError(
                f"Unknown model or address. Check the model's name and --base-url. {message}"
            )
        if status in (408, 409, 429) or status >= 500:
            return ServerFaultError(message, wait=_retry_after(headers), server_said=said)
        return RequestError(message)

    def _quote(self, text: str) -> str:
        """One short line. Servers echo keys and whole audios in their errors."""
        if self._key:
            text = text.replace(self._key, "[key]")
        text = _BASE64.sub("[...]", text)
        return " ".join(text.split())[:_QUOTED_LENGTH]


def _api_root(base_url: str) -> str:
    """The URL that paths such as /models go under. A bare host gets /v1."""
    parts = urlsplit(base_url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise EartestError(
            "The base URL must start with http:// or https://, as in http://localhost:8000/v1."
        )
    if parts.username or parts.query:
        raise EartestError(
            "The base URL may hold no password or query. Pass a key with --api-key-env."
        )
    root = base_url.rstrip("/").removesuffix("/chat/completions")
    return root if parts.path.strip("/") else f"{root}/v1"


def _read_before(deadline: float, response: urllib3.BaseHTTPResponse) -> bytes:
    """Read a response whole. Keep-alive bytes must not hold a request open for ever."""
    parts = []
    while part := response.read1(_READ_BYTES):
        parts.append(part)
        if time.monotonic() > deadline:
            response.close()
            raise TimeoutError
    response.release_conn()
    return b"".join(parts)


def _retry_after(headers: Mapping[str, str]) -> Seconds | None:
    """The wait that a server asks for, in milliseconds, in seconds or as a date."""
    value = headers.get("retry-after", "")
    try:
        if milliseconds := headers.get("retry-after-ms"):
            return float(milliseconds) / 1000
        if value[:1].isdigit():
            return float(value)
        return parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError:
        return None
