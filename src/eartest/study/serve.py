"""Serving a page: on loopback, or elsewhere under a secret link."""

import hashlib
import ipaddress
import secrets
import socket
from pathlib import Path
from typing import Any

from eartest.datasets.editions import open_edition
from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.errors import EartestError, needs_extra
from eartest.files import PathLike, cache_folder
from eartest.runs.folder import Run, edition_to_use, open_run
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
    """Serve the 216-item human subset as a listening test, until interrupted.

    It needs the `listen` extra. The same call again goes on with the same listeners.

    Args:
        dataset: Anything that `open_dataset` takes. None gives the newest edition, or the one
            that the run was begun on.
        out: The run folder for the answers, which `score` reads. The default lies under `runs/`.
        study: A TOML file with the consent text, practice items, replays, blocks and overlap.
        host: The address to listen on. Any but loopback is served under a secret link.
        port: The port to listen on. With 0, a free one is chosen.

    Raises:
        EartestError: If `out` holds another study or run, or the port is taken.
    """
    with needs_extra("listen"):
        from eartest.study.routes import listening_app
    if not isinstance(study, Study):
        study = Study() if study is None else read_study(Path(study))

    def folder_for(fingerprint: str) -> Path:
        return Path(out or f"runs/people-{fingerprint[:6]}")

    opened = open_edition(edition_to_use(folder_for)) if dataset is None else open_dataset(dataset)
    folder = folder_for(opened.fingerprint)
    test = ListeningTest(opened, study, folder)
    with test.running():
        print(
            f"Answers to {len(test.tested)} items go to {folder}; "
            f"`eartest score {folder}` reads them at any time."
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
    """Serve a page on which a person labels a sample of a run's replies, until interrupted.

    It needs the `listen` extra. The labels are stored like a judge's verdicts.

    Args:
        run: A run or its folder.
        reviewer: The person's name or initials. Each reviewer has labels of their own.
        sample: How many replies to show.
        host: The address to listen on. Any but loopback is served under a secret link.
        port: The port to listen on. With 0, a free one is chosen.

    Raises:
        EartestError: If the run holds no replies, or the port is taken.
    """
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
        print(
            f"Open http://{_link_host(address)}:{port}{path}  (Ctrl-C stops the server)", flush=True
        )
        uvicorn.Server(uvicorn.Config(served, log_level="warning", access_log=False)).run(
            [listener]
        )


def _link_host(address: str) -> str:
    """How a link names the address that is served."""
    if ipaddress.ip_address(address).is_unspecified:
        return socket.gethostname()
    return f"[{address}]" if ":" in address else address
