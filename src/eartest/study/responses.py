"""Replies that are not JSON: audio, and the page that a link which does not work leads to."""

import hashlib
import html
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import Response
from fastapi.responses import FileResponse, HTMLResponse

PAGES = Path(__file__).parent / "pages"
WRONG_LINK = (
    "Please check that you have the whole link, with nothing added, or ask the person who sent it "
    "for a new one. Any answers that you have given are safe."
)


def refusal_page(reason: str = WRONG_LINK, status: int = 404) -> Response:
    """It links to nothing, since its reader may lack the secret."""
    page = (PAGES / "refusal.html").read_text(encoding="utf-8")
    style = (PAGES / "page.css").read_text(encoding="utf-8")
    policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
    return HTMLResponse(
        page.format(style=style, reason=html.escape(reason)),
        status,
        {"Content-Security-Policy": policy, "Cache-Control": "no-store"},
    )


class WavResponse(Response):
    """Answers `Range`, without which Safari plays nothing. Starlette does that only for files."""

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        with TemporaryDirectory() as folder:
            path = Path(folder, "audio")
            path.write_bytes(self.body)
            # A browser joins ranges only if their date and tag are the same.
            os.utime(path, (0, 0))
            tag = {"ETag": f'"{hashlib.sha256(self.body).hexdigest()[:32]}"'}
            await FileResponse(path, headers=tag, media_type="audio/wav")(scope, receive, send)
