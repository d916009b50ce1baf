"""Who can reach a page: this machine alone, or anyone who has its secret link."""

import hashlib
import ipaddress
import secrets
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from urllib3.exceptions import LocationParseError
from urllib3.util import parse_url

from eartest.errors import EartestError
from eartest.files import cache_folder
from eartest.records import LogWriter, read_log
from eartest.study import codec

_OTHER_HOST = (
    "This page answers only under the address that its server printed. To offer it through a "
    "proxy, start the server with --public-host and the proxy's name, and open the link it prints."
)
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip")


class Link(NamedTuple):
    file: Path
    """The private log that keeps the secret. It lies in the run folder, and so moves with it."""
    cache_key: Path
    """What a run of format 1 has its secret under, in the cache."""
    public_url: str | None = None
    """Where a proxy offers the page."""
    was_shared: bool = False
    """Whether another page of the same run has a secret link."""

    @property
    def needs_secret(self) -> bool:
        """Once shared, always: a proxy outlives the command that named it."""
        return bool(self.public_url or self.was_shared or self._stored() or self._cached.exists())

    def secret(self) -> str:
        """The secret part of the link, which is made on first use and then kept."""
        if stored := self._stored():
            return stored
        cached = self._cached
        secret = (cached.read_text() if cached.exists() else "") or secrets.token_urlsafe(18)
        with LogWriter(self.file, durable=True) as log:
            self.file.chmod(0o600)
            log.append([codec.SecretLink(secret)])
        cached.unlink(missing_ok=True)  # Or a later study in this place would get the same link.
        return secret

    def _stored(self) -> str | None:
        return next((stored.link for stored in read_log(codec.SecretLink, self.file)), None)

    @property
    def _cached(self) -> Path:
        name = hashlib.sha256(str(self.cache_key.resolve()).encode()).hexdigest()[:16]
        return cache_folder() / "links" / name


def public_url(public_host: str | None) -> str | None:
    """The start of a link, from a proxy's name or URL. A bare name means HTTPS."""
    if public_host is None:
        return None
    typed = public_host.strip()
    mistake = EartestError(
        f"--public-host takes a name such as ears.example.org, or its URL, not {public_host!r}."
    )
    try:
        url = parse_url(typed if "://" in typed else f"https://{typed}")
    except LocationParseError as error:
        raise mistake from error
    if url.scheme not in ("http", "https") or not url.host or url.auth or url.query or url.fragment:
        raise mistake
    return url.url.rstrip("/")


def guarded(app: Any, address: str, link: Link) -> tuple[Any, str]:
    """The application as it is served at an IP address, and the path of its link."""
    if not link.needs_secret and ipaddress.ip_address(address).is_loopback:
        return _under_own_names(app, address), "/"
    secret = link.secret()
    return _under_secret(app, secret), f"/{secret}/"


def _under_own_names(app: Any, address: str) -> Any:
    """Otherwise a proxy, or a site that points its name at this machine, would let anyone in."""
    from fastapi import FastAPI, Request

    from eartest.study.responses import refusal_page

    outer = FastAPI(openapi_url=None)
    outer.mount("/", app)

    @outer.middleware("http")
    async def check_host(request: Request, call_next: Any) -> Any:
        name = urlsplit(f"//{request.headers.get('host', '')}").hostname
        # A proxy may rewrite Host, but Origin still names it. A browser may also send "null".
        names = {name, urlsplit(request.headers.get("origin", "")).hostname or name}
        is_proxied = any(header.startswith(_PROXY_HEADERS) for header in request.headers)
        if is_proxied or names - {"localhost", "127.0.0.1", "::1", address}:
            return refusal_page(_OTHER_HOST, 400)
        return await call_next(request)

    return outer


def _under_secret(app: Any, secret: str) -> Any:
    from fastapi import FastAPI
    from fastapi.responses import RedirectResponse

    from eartest.study.responses import refusal_page

    outer = FastAPI(openapi_url=None)
    outer.add_exception_handler(404, lambda request, error: refusal_page())
    # For a link that has lost its last slash. It is relative, so that it holds behind a proxy.
    outer.get(f"/{secret}")(lambda: RedirectResponse(f"{secret}/"))
    outer.mount(f"/{secret}", app)
    return outer
