"""`stillthere open`."""

from __future__ import annotations

import sys
import threading
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from stillthere.cli.track import Device, Fps, Segmenter
from stillthere.core.errors import MissingExtraError

# fmt: off
Video = Annotated[Path, Argument(metavar="VIDEO", show_default=False, help=(
    "A file, a folder of images (with --fps), or a project."))]
Port = Annotated[int | None, Option("--port", metavar="N", min=0, max=65535, help=(
    "The port on 127.0.0.1.  [default: 7845, or any free one]"))]
NoBrowser = Annotated[bool, Option("--no-browser", help="Only print the page's address.")]
Project = Annotated[Path | None, Option("--project", metavar="FILE", help=(
    "The project file.  [default: VIDEO.stillthere.json]"))]
Model = Annotated[str | None, Option("--model", metavar="NAME", help=(
    "The reasoner, which works out where a hidden target is.  "
    "[default: the project's, or belief]"))]
Quality = Annotated[Literal["default", "best"] | None, Option("--quality", help=(
    "best runs the segmenter on every frame, which is slower."))]
# fmt: on


def open(
    video: Video,
    port: Port = None,
    no_browser: NoBrowser = False,
    project: Project = None,
    fps: Fps = None,
    model: Model = None,
    segmenter: Segmenter = None,
    device: Device = "auto",
    quality: Quality = None,
) -> None:
    """Point, watch and correct on a page in your browser.

    Every change is saved in a project file, which `stillthere track` can run again.
    Needs the web extra.

    \b
    stillthere open game.mp4
    """
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise MissingExtraError("web", "stillthere open")
    import webbrowser

    from stillthere.web.server import address, listen, make_server
    from stillthere.web.session import Session

    if segmenter and Path(segmenter).is_dir():
        segmenter = str(Path(segmenter).resolve())  # The project may be run from another folder.
    settings = {"model": model, "segmenter": segmenter, "device": device, "quality": quality}
    with (
        listen(port) as listener,
        closing(Session.open(video, project, fps, **settings)) as session,
    ):
        print(address(listener), flush=True)
        print(f"Changes are saved in {session.editor.path}. Ctrl-C stops.", file=sys.stderr)
        if not no_browser:
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[address(listener)], daemon=True).start()
        with suppress(KeyboardInterrupt):
            make_server(session).run([listener])
