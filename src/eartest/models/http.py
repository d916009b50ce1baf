"""Talking to an OpenAI-compatible server, and sorting its failures into those worth retrying and the rest."""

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


class Server:
    def __init__(self, base_url: str | None, options: ModelOptions, connections: int) -> None:
        given = base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
        parts = urlsplit(given)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise EartestError(
                "The base URL must start with http:// or https://, as in http://localhost:8000/v1."
            )
        if parts.username or parts.query:
            raise EartestError(
                "The base URL may hold no password or query. Pass a key with --api-key-env."
            )
        self.url = given.rstrip("/").removesuffix("/chat/completions") + (
            "" if parts.path.strip("/") else "/v1"
        )
        self.host = parts.hostname
        from_environment = "OPENAI_API_KEY" if not base_url else None
        self._key_variable = options.api_key_env or _KEY_VARIABLES.get(self.host, from_environment)
        self._key_required = bool(options.api_key_env) or self.host in _KEY_VARIABLES
        self._key = os.environ.get(self._key_variable or "", "").strip()
        self._options = options
        proxy = None if proxy_bypass(self.host) else getproxies().get(parts.scheme)
        settings: dict[str, Any] = {"maxsize": connections, "retries": False}
        self._pool = (
            urllib3.ProxyManager(proxy, **settings) if proxy else urllib3.PoolManager(**settings)
        )

    def connect(self) -> None:
        """Check the key, and wait for the server if the user asked for that."""
        if self._key_required and not self._key:
            # The value is not echoed unless it looks like a name: people paste the key itself here.
            name = (
                self._key_variable
                if re.fullmatch(r"[A-Z_][A-Z0-9_]*", self._key_variable or "")
                else "named for it"
            )
            raise FatalModelError(
                f"No API key for {self.host}: set the environment variable {name}."
            )
        if not re.fullmatch(r"[!-~]*", self._key):
            raise FatalModelError(
                f"The key in {self._key_variable} holds a space or a character that no key has."
            )
        deadline = time.monotonic() + self._options.wait_for_server
        while self._options.wait_for_server:
            try:
                self._send("GET", "/models", None, {}, _CONNECT_SECONDS)
            except RetryableError as error:
                if time.monotonic() > deadline:
                    raise FatalModelError(
                        f"Gave up after {self._options.wait_for_server:g} s. {error}"
                    ) from error
                time.sleep(0.5)
                continue
            except EartestError:
                pass  # It is up, and has no list of models.
            return

    def served_as(self, name: str) -> str | None:
        """vLLM reports the weights behind a name as `root`; llama-server lists its one model under its own name."""
        try:
            listed = json.loads(self._send("GET", "/models", None, {}, _CONNECT_SECONDS))["data"]
            entry = next(
                (entry for entry in listed if entry["id"] == name),
                listed[0] if len(listed) == 1 else None,
            )
            return entry and str(entry.get("root") or entry["id"])
        except (EartestError, ValueError, LookupError, TypeError):
            return None

    def post(self, path: str, body: bytes, content_type: str = "application/json") -> bytes:
        return self._send("POST", path, body, {"Content-Type": content_type}, self._options.timeout)

    def parse(self, content: bytes | str) -> dict[str, Any]:
        try:
            record = json.loads(content)
        except ValueError:
            record = None
        if not isinstance(record, dict):
            raise RetryableError(
                f"{self.url} did not answer with a JSON object: {self._brief(str(content))}"
            )
        if error := record.get("error"):  # OpenRouter reports errors with HTTP 200.
            code = error.get("code") if isinstance(error, dict) else None
            raise self._failure(code if isinstance(code, int) else 502, json.dumps(error), {})
        return record

    def close(self) -> None:
        self._pool.clear()

    def _send(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str], timeout: Seconds
    ) -> bytes:
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        limits = urllib3.Timeout(connect=_CONNECT_SECONDS, read=timeout)
        deadline, parts = time.monotonic() + timeout, []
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
            while part := response.read1(65536):
                parts.append(part)
                if (
                    time.monotonic() > deadline
                ):  # Keep-alive bytes must not hold a request open for ever.
                    response.close()
                    raise TimeoutError
            response.release_conn()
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
                f"The connection to {self.url} broke: {self._brief(str(error))}"
            ) from error
        content = b"".join(parts)
        if response.status >= 300:
            raise self._failure(response.status, content.decode(errors="replace"), response.headers)
        return content

    def _failure(self, status: int, body: str, headers: Mapping[str, str]) -> EartestError:
        said = f"HTTP {status} from {self.url}: {self._brief(body)}"
        if status == 402 or _SPENT.search(body):
            return FatalModelError(f"The quota or credit is spent. {said}")
        if status in (400, 403) and _MODERATED.search(body):
            return BlockedError(said)
        if status in (401, 403) or (status == 400 and _BAD_KEY.search(body)):
            fix = (
                f"Check {self._key_variable}."
                if self._key
                else "Name the variable that holds one with --api-key-env."
            )
            return FatalModelError(f"The server wants a valid API key. {fix} {said}")
        if (
            status in (404, 405)
            or status < 400
            or (status in (400, 422) and _NO_MODEL.search(body))
        ):
            return FatalModelError(
                f"Unknown model or address. Check the model's name and --base-url. {said}"
            )
        if status in (408, 409, 429) or status >= 500:
            return RetryableError(said, _retry_after(headers))
        return RequestError(said)

    def _brief(self, text: str) -> str:
        """Servers echo keys and whole clips in their errors."""
        text = text.replace(self._key, "[key]") if self._key else text
        return " ".join(re.sub(r"[A-Za-z0-9+/=]{120,}", "[...]", text).split())[:300]


def _retry_after(headers: Mapping[str, str]) -> Seconds | None:
    value = headers.get("retry-after", "")
    try:
        if milliseconds := headers.get("retry-after-ms"):
            return float(milliseconds) / 1000
        return (
            float(value)
            if value[:1].isdigit()
            else parsedate_to_datetime(value).timestamp() - time.time()
        )
    except ValueError:
        return None
