"""Serving a page: on loopback, or elsewhere under a secret link."""

import ipaddress
import socket
from pathlib import Path
from typing import Any

from eartest.datasets.generated.editions import open_edition
from eartest.datasets.sources import DatasetSource, open_dataset
from eartest.errors import EartestError, needs_extra
from eartest.files import PathLike
from eartest.notes import tell, warning
from eartest.printable import print_result
from eartest.runs.folders import edition_to_use
from eartest.runs.opening import open_run
from eartest.runs.run import Run
from eartest.study.codec import LISTENERS_FILE
from eartest.study.design import Study, read_study
from eartest.study.links import Link, guarded, public_url
from eartest.study.listening import ListeningTest
from eartest.study.reviewing import Review


def listen(
    dataset: DatasetSource = None,
    *,
    out: PathLike | None = None,
    study: Study | PathLike | None = None,
    host: str = "127.0.0.1",
    port: int = 8770,
    public_host: str | None = None,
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
        public_host: The name or URL under which a proxy offers the page, such as
            `ears.example.org`. The page is then served under a secret link, which it keeps.

    Raises:
        EartestError: If `out` holds another study or run or has lost its listeners' codes, or the
            port is taken.
    """
    with needs_extra("listen"):
        from eartest.study.routes import listening_app
    if not isinstance(study, Study):
        study = Study() if study is None else read_study(Path(study))

    def folder_for(fingerprint: str) -> Path:
        return Path(out or f"runs/people-{fingerprint[:6]}")

    if dataset is None:
        dataset = open_edition(edition_to_use(lambda fingerprint: [folder_for(fingerprint)]))
    opened = open_dataset(dataset)
    folder = folder_for(opened.fingerprint)
    link = Link(folder / LISTENERS_FILE, folder, public_url(public_host))
    test = ListeningTest(opened, study, folder)
    with test.running():
        if test.shortfall:
            tell(warning(test.shortfall))
        print_result(
            f"Answers to {len(test.tested)} items go to {folder}; "
            f"`eartest score {folder}` reads them at any time."
        )
        _serve(listening_app(test), host, port, link)


def review(
    run: PathLike | Run,
    *,
    reviewer: str = "reviewer",
    sample: int = 100,
    host: str = "127.0.0.1",
    port: int = 8771,
    public_host: str | None = None,
) -> None:
    """Serve a page on which a person labels a sample of a run's replies, until interrupted.

    It needs the `listen` extra. The labels are stored like a judge's verdicts.

    Args:
        run: A run or its folder.
        reviewer: The person's name or initials. Each reviewer has labels of their own.
        sample: How many replies to label, counting those that are labelled already.
        host: The address to listen on. Any but loopback is served under a secret link.
        port: The port to listen on. With 0, a free one is chosen.
        public_host: The name or URL under which a proxy offers the page, such as
            `ears.example.org`. The page is then served under a secret link, which it keeps.

    Raises:
        EartestError: If the run holds no replies, or the port is taken.
    """
    with needs_extra("listen"):
        from eartest.study.routes import review_app
    opened, proxy = open_run(run), public_url(public_host)
    opened.require_folder()
    labelling = Review(opened, reviewer, sample)
    link_file = labelling.rater.log.with_suffix(".link")
    was_shared = any(link_file.parent.glob("*.link"))
    link = Link(link_file, opened.folder / "review" / reviewer, proxy, was_shared)
    with labelling.running():
        _serve(review_app(labelling), host, port, link)


def _serve(app: Any, host: str, port: int, link: Link) -> None:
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
        served, path = guarded(app, address, link)
        own_url = f"http://{_link_host(address)}:{port}"
        if link.public_url:
            print_result(f"Have the proxy pass {link.public_url} on to {own_url}")
        elif path != "/" and ipaddress.ip_address(address).is_loopback:
            print_result("This run has been shared, so its page keeps to a secret link.")
        print_result(f"Open {link.public_url or own_url}{path}  (Ctrl-C stops the server)")
        uvicorn.Server(uvicorn.Config(served, log_level="warning", access_log=False)).run(
            [listener]
        )


def _link_host(address: str) -> str:
    """How a link names the address that is served."""
    if ipaddress.ip_address(address).is_unspecified:
        return socket.gethostname()
    return f"[{address}]" if ":" in address else address
