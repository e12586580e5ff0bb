"""What the server answers. No route takes a path: it serves the page and the open video only."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import Body, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from starlette.background import BackgroundTask

from stillthere.core.errors import InputError, StillthereError
from stillthere.web.downloads import JOBS, SLOW_FILES, make_download
from stillthere.web.editor import ConflictError
from stillthere.web.guard import Guard
from stillthere.web.session import Session
from stillthere.web.views import result_view
from stillthere.web.worker import explain

PAGE = Path(__file__).with_name("page")
# The system's own table can be wrong, and a browser runs no module of the wrong type.
MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
MEDIA_TYPES[".svg"] = "image/svg+xml"

Json = dict[str, Any]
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
        solution = session.solution()
        view = result_view(solution.result, solution.plan)
        return JSONResponse({"version": solution.version, **view})

    @app.get("/api/frames/{index}")
    def frame(index: int) -> Response:
        jpeg, time = session.pictures.get(index)
        return Response(jpeg, media_type="image/jpeg", headers={"X-Time": repr(time)})

    @app.post("/api/frames/{index}/outline")
    def outline(index: int, place: JsonBody) -> Json:
        return session.outline(index, place)

    @app.put("/api/project")
    def change(request: JsonBody) -> Json:
        return session.change(request)

    @app.post("/api/project/undo")
    def undo(request: JsonBody) -> Json:
        return session.editor.step(request.get("revision"), is_undo=True)

    @app.post("/api/project/redo")
    def redo(request: JsonBody) -> Json:
        return session.editor.step(request.get("revision"), is_undo=False)

    @app.post("/api/jobs/{kind}")
    def start(kind: str) -> Json:
        if kind not in JOBS:
            raise HTTPException(404)
        return session.worker.start(kind, partial(JOBS[kind], session)).to_json(0)

    @app.delete("/api/jobs")
    def cancel() -> Json:
        session.worker.cancel()
        return {}

    @app.get("/api/downloads/{kind}")
    def download(kind: str) -> Response:
        path, name = make_download(session, kind)
        tidy = None if kind in SLOW_FILES else BackgroundTask(path.unlink)
        return FileResponse(path, filename=name, background=tidy)

    return app


def _error_response(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = InputError(f"The request is malformed: {error.errors()[0]['msg']}.")
    status = 400 if isinstance(error, InputError) else 500
    if isinstance(error, ConflictError):
        status = 409
    return JSONResponse({"error": explain(error)}, status)
