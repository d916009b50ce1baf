"""Serving a page: on loopback, or elsewhere under a secret link."""

import hashlib
import ipaddress
import secrets
import socket
from pathlib import Path
from typing import Any

from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.errors import EartestError, needs_extra
from eartest.files import PathLike, cache_folder
from eartest.runs.folder import Run, open_run
from eartest.study.design import Study, read_study
from eartest.study.listening import ListeningTest
from eartest.study.reviewing import Review


def listen(
    dataset: DatasetSource = None,
    *,
    out: PathLike | None = None,
    study: Study | PathLike | None = None,
    host: str = "127.0.0.1",
    port: int = 8770,
) -> None:
    """Serve the listening test until interrupted. The answers form a run in `out`."""
    with needs_extra("listen"):
        from eartest.study.routes import listening_app
    settings = (
        study if isinstance(study, Study) else Study() if study is None else read_study(Path(study))
    )
    opened = open_dataset(dataset)
    folder = Path(out or f"runs/people-{opened.fingerprint[:6]}")
    test = ListeningTest(opened, settings, folder)
    with test.running():
        print(
            f"Answers to {len(test.tested)} items go to {folder}; `eartest score {folder}` reads them at any time."
        )
        _serve(listening_app(test), host, port, folder)


def review(
    run: PathLike | Run,
    *,
    reviewer: str = "reviewer",
    sample: int = 100,
    host: str = "127.0.0.1",
    port: int = 8771,
) -> None:
    """Serve the review page until interrupted."""
    with needs_extra("listen"):
        from eartest.study.routes import review_app
    opened = open_run(run)
    labelling = Review(opened, reviewer, sample)
    with labelling.running():
        _serve(review_app(labelling), host, port, opened.folder / "review" / reviewer)


def guarded(app: Any, address: str, key: Path) -> tuple[Any, str]:
    """The application as it is served at an IP address, and the path of its link."""
    from fastapi import FastAPI
    from fastapi.middleware.trustedhost import TrustedHostMiddleware

    if ipaddress.ip_address(address).is_loopback:
        # Otherwise any site could reach it by pointing its own name at this machine.
        return TrustedHostMiddleware(app, ["localhost", "127.0.0.1", "[::1]", address]), "/"
    secret, outer = _secret(key), FastAPI(openapi_url=None)
    outer.mount(f"/{secret}", app)
    return outer, f"/{secret}/"


def _secret(key: Path) -> str:
    """Kept so that links outlive a restart, but not in the run folder, which gets shared."""
    path = cache_folder() / "links" / hashlib.sha256(str(key.resolve()).encode()).hexdigest()[:16]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    if not path.read_text():
        path.write_text(secrets.token_urlsafe(18))
    return path.read_text()


def _serve(app: Any, host: str, port: int, key: Path) -> None:
    with needs_extra("listen"):
        import uvicorn
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise EartestError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Try another --port or --host."
        ) from error
    with listener:
        address, port = listener.getsockname()[:2]
        served, path = guarded(app, address, key)
        shown = (
            socket.gethostname()
            if ipaddress.ip_address(address).is_unspecified
            else f"[{address}]"
            if ":" in address
            else address
        )
        print(f"Open http://{shown}:{port}{path}  (Ctrl-C stops the server)", flush=True)
        uvicorn.Server(uvicorn.Config(served, log_level="warning", access_log=False)).run(
            [listener]
        )
