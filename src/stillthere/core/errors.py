"""Failures that a user can mend. Each message names the cause and the mend."""

from collections.abc import Mapping


class StillthereError(Exception):
    """The base of every error that the command reports without a traceback."""


class InputError(StillthereError, ValueError):
    """A file, box or setting cannot be used as given."""


class ModelError(StillthereError):
    """A model cannot be fetched, read or run."""


class MissingExtraError(StillthereError, ImportError):
    """An optional dependency is not installed."""

    def __init__(self, extra: str, purpose: str) -> None:
        super().__init__(extra, purpose)
        self.msg = (
            f"{purpose} needs the {extra} extra.\n"
            f'Install it from the checkout with: pip install ".[{extra}]"'
        )

    def __str__(self) -> str:
        return self.msg


def refuse(flags: Mapping[str, object], cause: str) -> None:
    """Stop at the first of these flags that was given."""
    for flag, value in flags.items():
        if value is not None and value is not False:
            raise InputError(f"{flag} {cause}.\nLeave it out.")
