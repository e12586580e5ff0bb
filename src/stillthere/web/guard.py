"""Keeps other sites that are open in the same browser away from the server."""

from __future__ import annotations

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, so that a tunnel may forward from another one.
OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?", re.IGNORECASE)
MAX_BODY_BYTES = 2**22
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal = _refusal(Headers(scope=scope), scope["path"]) if scope["type"] == "http" else None
        app = JSONResponse({"error": refusal[1]}, refusal[0]) if refusal else self._app
        await app(scope, receive, send_with_headers)


def _refusal(headers: Headers, path: str) -> tuple[int, str] | None:
    host = headers.get("host", "")
    if not OWN_HOST.fullmatch(host):
        return 400, "This server answers to 127.0.0.1 only.\nUse the address that it printed."
    is_foreign = headers.get("origin", f"http://{host}") != f"http://{host}"
    # An <img> on another site sends no Origin. A link from there to the page itself is harmless.
    is_embedded = path != "/" and headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if is_foreign or is_embedded:
        return 403, "Only stillthere's own page may use this server."
    if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return 413, f"The request is larger than {MAX_BODY_BYTES // 2**20} MB."
    return None
