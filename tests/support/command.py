"""Run the command inside the test's own process."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import pytest

from stillthere.cli import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def run(*args):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ending:
        main([str(arg) for arg in args])
    return Outcome(ending.value.code or 0, out.getvalue(), err.getvalue())
