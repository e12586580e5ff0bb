"""Listen on this machine only."""

from __future__ import annotations

import errno
import os
import socket

import uvicorn

from stillthere.core.errors import InputError
from stillthere.web.routes import make_app
from stillthere.web.session import Session

HOST = "127.0.0.1"
USUAL_PORT = 7845
SHUTDOWN_WAIT_S = 3


def listen(port: int | None) -> socket.socket:
    """With no port named, the usual one, so that an old tab works again, or else any free one."""
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        if os.name == "posix":  # Elsewhere this would share a port that is in use.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((HOST, USUAL_PORT if port is None else port))
        listener.listen()
    except OSError as error:
        listener.close()
        if port is None:
            return listen(0)
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"is refused ({error.strerror})"
        raise InputError(f"Port {port} {cause}.\nChoose another, or leave out --port.") from error
    return listener


def address(listener: socket.socket) -> str:
    return f"http://{HOST}:{listener.getsockname()[1]}/"


def make_server(session: Session) -> uvicorn.Server:
    """Start it with `.run([listener])`."""
    config = uvicorn.Config(
        make_app(session),
        log_level="warning",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=SHUTDOWN_WAIT_S,
    )
    return uvicorn.Server(config)
