"""Talking to an OpenAI-compatible server, and turning its failures into errors."""

import json
import os
import re
import time
from collections.abc import Mapping
from typing import Any
from urllib.request import getproxies, proxy_bypass

import urllib3

from eartest.audio.io import Seconds
from eartest.errors import EartestError
from eartest.models.interface import (
    FatalModelError,
    OutageError,
    RateLimitError,
    RequestError,
    RetryableError,
    UnreachableError,
)
from eartest.models.options import ModelOptions
from eartest.models.served.service_errors import ErrorResponse, Meaning, meaning_of
from eartest.models.served.services import OPENAI_URL, read_address
from eartest.models.tokens import read_tokens

DEFAULT_CONCURRENCY = 8
_CONNECT_SECONDS = 3
_POLL_SECONDS = 0.5
_READ_BYTES = 65536
_QUOTED_LENGTH = 300
_KEY_START = 12
_BASE64 = re.compile(r"[A-Za-z0-9+/=]{120,}")


class UnknownFieldError(RequestError):
    """The server does not take a field of the request. `server_said` holds its own words."""

    def __init__(self, message: str, server_said: str = "") -> None:
        super().__init__(message)
        self.server_said = server_said


class BlockedError(RequestError):
    """The service refused this prompt. That is its reply, not a fault."""


class ServerFaultError(RetryableError):
    """The server answered, with a failure that may pass. `server_said` holds its own words."""

    def __init__(self, message: str, wait: Seconds | None = None, server_said: str = "") -> None:
        super().__init__(message, wait)
        self.server_said = server_said


class Server:
    def __init__(self, base_url: str | None, options: ModelOptions, *, connections: int) -> None:
        self.address = read_address(base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL)
        self.url, self.host = self.address.root, self.address.host
        service = self.address.service
        self.dialect = options.dialect or service.dialect
        self._options = options
        self._was_reached = False
        self.key_header = service.key_header
        self._key_variable = options.api_key_env or service.key_variable
        self._key_required = bool(self._key_variable)
        if not self._key_variable and not base_url:
            self._key_variable = "OPENAI_API_KEY"  # It goes with OPENAI_BASE_URL.
        self.key = os.environ.get(self._key_variable or "", "").strip()
        proxy = None if proxy_bypass(self.host) else getproxies().get(self.address.scheme)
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
            text = content.decode(errors="replace") if isinstance(content, bytes) else content
            raise ServerFaultError(
                f"{self.url} did not answer with a JSON object: {self.quote(text)}",
                server_said=self.quote(text),
            )
        if error := record.get("error"):  # OpenRouter reports errors with HTTP 200.
            code = str(error.get("code")) if isinstance(error, dict) else ""
            status = int(code) if re.fullmatch(r"[45]\d\d", code) else 502
            failure = self.failure(status, json.dumps(error), headers={})
            if isinstance(failure, RequestError) and record.get("usage"):
                failure.tokens = read_tokens(record["usage"])
            raise failure
        return record

    def quote(self, text: str) -> str:
        """One short line that is safe to print. Servers echo keys and audio in their errors."""
        if self.key:
            text = text.replace(self.key, "[key]")
        line = " ".join(_BASE64.sub("[...]", self.without_key(text)).split())[:_QUOTED_LENGTH]
        return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)

    def without_key(self, reply: str) -> str:
        """A proxy may pass an error on as the reply. A key as short as a word is a placeholder."""
        if len(self.key) <= _KEY_START:
            return reply
        start = re.escape(self.key[:_KEY_START])  # The text may have been cut within the key.
        return re.sub(rf"{re.escape(self.key)}|{start}[\w.-]*", "[key]", reply)

    def close(self) -> None:
        self._pool.clear()

    def _check_key(self) -> None:
        if self._key_required and not self.key:
            # People paste the key itself here, so it is echoed only if it looks like a name.
            looks_like_a_name = re.fullmatch(r"[A-Z_][A-Z0-9_]*", self._key_variable or "")
            name = self._key_variable if looks_like_a_name else "named for it"
            raise FatalModelError(
                f"No API key for {self.host}: set the environment variable {name}."
            )
        if not re.fullmatch(r"[!-~]*", self.key):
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
        if self.key:
            headers["Authorization"] = f"Bearer {self.key}"
            if self.key_header:
                headers[self.key_header] = self.key
        limits = urllib3.Timeout(connect=_CONNECT_SECONDS, read=timeout)
        deadline = time.monotonic() + timeout
        try:
            response = self._pool.urlopen(
                method,
                self.address.url_of(path),
                body=body,
                headers=headers,
                timeout=limits,
                redirect=False,
                preload_content=False,
            )
            self._was_reached = True
            content = _read_before(deadline, response)
        except (urllib3.exceptions.ConnectTimeoutError, urllib3.exceptions.ProxyError) as error:
            if self._was_reached:
                raise OutageError(f"Cannot connect to {self.url} any more.") from error
            hint = "Check --base-url, or pass --wait-for-server while it starts."
            raise UnreachableError(f"Cannot connect to {self.url}. {hint}") from error
        except (urllib3.exceptions.ReadTimeoutError, TimeoutError) as error:
            raise RetryableError(
                f"{self.url} gave no reply within {timeout:g} s (--timeout)."
            ) from error
        except urllib3.exceptions.SSLError as error:
            if self._was_reached:  # Its certificate was good, so the connection was cut.
                raise OutageError(f"The connection to {self.url} broke: {error}") from error
            raise FatalModelError(f"No secure connection to {self.url}: {error}") from error
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            raise RetryableError(
                f"The connection to {self.url} broke: {self.quote(str(error))}"
            ) from error
        if response.status >= 300:
            raise self.failure(response.status, content.decode(errors="replace"), response.headers)
        return content

    def failure(
        self, status: int, body: str, headers: Mapping[str, str], title: str | None = None
    ) -> EartestError:
        """The error for a response. Its class says whether to retry, go on or stop.

        `title` is what the message calls a failure that only has the meaning of this status.
        """
        response = ErrorResponse(status, body, headers)
        said = self.quote(body)
        message = f"{title or f'HTTP {status}'} from {self.url}: {said}"
        match meaning_of(response, self.dialect):
            case Meaning.RATE_LIMIT:
                return RateLimitError(message, response.wait)
            case Meaning.LOADING:
                return OutageError(message, response.wait)
            case Meaning.FAULT:
                return ServerFaultError(message, response.wait, server_said=said)
            case Meaning.REJECTED:
                return RequestError(message)
            case Meaning.BLOCKED:
                return BlockedError(message)
            case Meaning.UNKNOWN_FIELD:
                return UnknownFieldError(message, server_said=said)
            case Meaning.SPENT:
                return FatalModelError(f"The quota or credit is spent. {message}")
            case Meaning.BAD_KEY:
                fix = "Name the variable that holds one with --api-key-env."
                if self.key:
                    fix = f"Check {self._key_variable}."
                return FatalModelError(f"The server wants a valid API key. {fix} {message}")
            case Meaning.BAD_ADDRESS:
                return FatalModelError(
                    f"Unknown model or address. Check the model's name and --base-url. {message}"
                )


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
