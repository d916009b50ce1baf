"""The web applications behind the two pages."""

from typing import Annotated, Any, Literal

from fastapi import Body, Depends, FastAPI, HTTPException, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from eartest.audio.io import encode_wav
from eartest.bank.store import open_bank
from eartest.errors import EartestError
from eartest.notes import Note, tell
from eartest.scoring.failures import KINDS
from eartest.scoring.verdicts import Verdict
from eartest.study.listening import ListeningTest
from eartest.study.responses import PAGES, WavResponse, refusal_page
from eartest.study.reviewing import Review

_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "Content-Security-Policy": (
        "default-src 'self'; img-src data:; media-src 'self' blob:; frame-ancestors 'none'"
    ),
}
_LARGEST_BODY = 10_000
Position = Annotated[int, Body(embed=True)]


def _page_app(page: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.mount("/static", StaticFiles(directory=PAGES))
    app.get("/")(lambda: FileResponse(PAGES / page))

    @app.middleware("http")
    async def guard(request: Request, call_next: Any) -> Response:
        # Another site's page cannot send JSON here without asking first, and is never allowed.
        is_json = request.headers.get("content-type", "").startswith("application/json")
        if request.method == "POST" and not (
            is_json and 0 < int(request.headers.get("content-length", 0)) <= _LARGEST_BODY
        ):
            return JSONResponse({"detail": "Send a small JSON body."}, 400)
        response: Response = await call_next(request)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    @app.exception_handler(404)
    @app.exception_handler(405)
    @app.exception_handler(409)
    async def refuse(request: Request, error: Any) -> Response:
        # Only a page's own script can use JSON.
        if "/api/" in request.url.path and "text/html" not in request.headers.get("accept", ""):
            return await http_exception_handler(request, error)
        return refusal_page(status=error.status_code)

    @app.exception_handler(EartestError)
    def explain(request: Request, error: EartestError) -> Response:
        # The message may name an item, so only the host sees it.
        tell(Note(f"Error: {error}"))
        return JSONResponse(
            {"detail": "The server could not do that. Please tell the person running it."}, 503
        )

    return app


def listening_app(test: ListeningTest) -> FastAPI:
    app = _page_app("listen.html")

    def known(code: str) -> str:
        if not test.knows(code):
            raise HTTPException(404, "That code is not known. Please check it and try again.")
        return code

    Code = Annotated[str, Depends(known)]

    @app.get("/api/study")
    def study() -> dict[str, Any]:
        return {"consent": test.study.consent, "replays": test.study.replays}

    @app.api_route("/api/sound-check", methods=["GET", "HEAD"])
    def sound_check() -> Response:
        bank = open_bank()
        return WavResponse(encode_wav(bank.samples(bank.clips["rooster-2"])))

    @app.post("/api/listeners")
    def enrol(
        consent: Annotated[Literal[True], Body(embed=True)],
        ticket: Annotated[str | None, Body(min_length=16, max_length=64)] = None,
    ) -> dict[str, str]:
        return {"code": test.enrol(ticket)}

    @app.get("/api/listeners/{code}")
    def state(code: Code) -> dict[str, Any]:
        return test.state(code)

    @app.api_route("/api/listeners/{code}/audio/{position}", methods=["GET", "HEAD"])
    def audio(code: Code, position: int) -> Response:
        if (content := test.audio(code, position)) is None:
            raise HTTPException(409, "That clip is not the one now due. Please reload the page.")
        return WavResponse(content)

    @app.post("/api/listeners/{code}/plays")
    def start_play(
        code: Code, position: Position, play: Annotated[int | None, Body()] = None
    ) -> dict[str, Any]:
        may_play = test.start_play(code, position, ticket=play)
        return test.state(code) | {"may_play": may_play}

    @app.post("/api/listeners/{code}/answers")
    def answer(
        code: Code,
        position: Position,
        answer: Annotated[Literal["yes", "no", "unclear"], Body()],
        seconds: Annotated[float, Body(ge=0, le=1e8)] = 0,
    ) -> dict[str, Any]:
        standing = test.answer(code, position, answer, seconds)
        if standing in (answer, None):
            return test.state(code)
        return test.state(code) | {"earlier_answer": standing}

    return app


def review_app(review: Review) -> FastAPI:
    app = _page_app("review.html")
    app.get("/api/kinds")(lambda: KINDS)
    app.get("/api/review")(review.state)

    @app.post("/api/labels")
    def label(
        position: Position,
        ruling: Annotated[str, Body()],
        key: Annotated[str | None, Body()] = None,
    ) -> dict[str, Any]:
        if ruling not in ("correct", "incorrect", *KINDS):
            raise HTTPException(422, "A ruling is correct, incorrect or a kind of failure.")
        if key is None and position != review.state()["position"]:
            return review.state()  # A position alone is trusted only for the reply that is due.
        # The key says which reply was on the page, wherever in the sample that lies by now.
        place = position if key is None else review.position_of(key)
        if place is None:
            raise HTTPException(
                409,
                "That label was not saved: the page was out of date, since the server has been "
                "started on other replies. Please go on from here.",
            )
        review.label(
            place,
            Verdict(False, kind=ruling) if ruling in KINDS else Verdict(True, ruling == "correct"),
        )
        return review.state()

    return app
