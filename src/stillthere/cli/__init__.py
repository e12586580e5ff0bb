"""The `stillthere` command: one module a command, each a thin shell over the public API.

A command imports what is heavy inside its function, so that `--help` stays quick.
"""

from stillthere.cli.app import main

__all__ = ["main"]
