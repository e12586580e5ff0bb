"""What the server answers. No route takes a path: it serves the page and the open video only."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from fastapi import Body, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from starlette.background import BackgroundTask

from stillthere.core.errors import InputError, StillthereError
from stillthere.web.changes import ConflictError, Json
from stillthere.web.downloads import find_download, job_for, menu
from stillthere.web.editor import UnusableFileError
from stillthere.web.guard import Guard
from stillthere.web.session import Session
from stillthere.web.worker import explain

PAGE = Path(__file__).with_name("page")
# The system's own table can be wrong, and a browser runs no module of the wrong type.
MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
MEDIA_TYPES[".svg"] = "image/svg+xml"

JsonBody = Annotated[Json, Body()]


def make_app(session: Session) -> FastAPI:
    app = FastAPI(
        openapi_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.add_middleware(Guard)
    for kind in (StillthereError, OSError, RequestValidationError, Exception):
        app.add_exception_handler(kind, _error_response)
    page = {file.name: file for file in PAGE.iterdir() if file.suffix in MEDIA_TYPES}

    @app.get("/")
    def index() -> Response:
        return page_file("index.html")

    @app.get("/page/{name}")
    def page_file(name: str) -> Response:
        if name not in page:
            raise HTTPException(404)
        return FileResponse(page[name], media_type=MEDIA_TYPES[page[name].suffix])

    @app.get("/api/state")
    def state(job: str = "", since: int = 0) -> Response:
        return JSONResponse(session.state(job, since))

    @app.get("/api/result")
    def result() -> Response:
        return JSONResponse(session.solution().overview())

    @app.get("/api/result/{index}")
    def details(index: int) -> Response:
        return JSONResponse(session.solution().details(index))

    @app.get("/api/measures")
    def measures() -> Response:
        return JSONResponse(session.solution().measures())

    @app.get("/api/frames/{index}")
    def frame(index: int) -> Response:
        jpeg, time = session.pictures.get(index)
        return Response(jpeg, media_type="image/jpeg", headers={"X-Time": repr(time)})

    @app.post("/api/frames/{index}/outlines")
    def outlines(index: int, place: JsonBody) -> Response:
        return JSONResponse(session.outlines(index, place))

    @app.patch("/api/project")
    def change(edit: JsonBody) -> Json:
        if edit.get("projectPath", session.project_path) != session.project_path:
            raise UnusableFileError(
                "Another project is now open at this address.\nReload the page."
            )
        return session.editor.change(edit.get("changes"), bool(edit.get("isStrict")))

    @app.post("/api/jobs/{kind}")
    def start(kind: str) -> Json:
        work = session.track if kind == "track" else job_for(session, kind)
        return session.worker.start(kind, work).to_json(0)

    @app.delete("/api/jobs")
    def cancel() -> Json:
        session.worker.cancel()
        return {}

    @app.get("/api/downloads")
    def downloads() -> Response:
        return JSONResponse(menu(session))

    @app.get("/api/downloads/{kind}")
    def download(kind: str) -> Response:
        path, name, is_kept = find_download(session, kind)
        tidy = None if is_kept else BackgroundTask(path.unlink)
        return FileResponse(path, filename=name, background=tidy)

    return app


def _error_response(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = InputError(f"The request is malformed: {error.errors()[0]['msg']}.")
    statuses = {InputError: 400, ConflictError: 409, UnusableFileError: 503}
    status = next((own for kind, own in statuses.items() if isinstance(error, kind)), 500)
    return JSONResponse({"error": explain(error)}, status)
