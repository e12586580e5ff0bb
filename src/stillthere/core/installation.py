"""What an installation may lack, and how to mend it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from stillthere.core.errors import MissingExtraError, StillthereError


class OpenCVError(StillthereError, ImportError):
    """OpenCV is installed, but does not load."""


def has_torch_extra() -> bool:
    return bool(find_spec("torch") and find_spec("transformers"))


def require_torch_extra(purpose: str) -> None:
    if not has_torch_extra():
        raise MissingExtraError("torch", purpose)


def require_torch(purpose: str) -> None:
    """For work that needs no transformers, so that a PyTorch of the user's own will do."""
    if not find_spec("torch"):
        raise MissingExtraError("torch", purpose)


@contextmanager
def explaining_opencv() -> Iterator[None]:
    """OpenCV's usual wheel links to a desktop's libraries, which a server image lacks."""
    try:
        yield
    except ImportError as error:
        if error.name != "cv2" or "cannot open shared object file" not in str(error):
            raise
        library = str(error).partition(":")[0]
        raise OpenCVError(
            f"OpenCV's desktop build needs {library}, which this machine lacks.\n"
            "Run: pip install --force-reinstall --no-deps opencv-python-headless"
        ) from error
