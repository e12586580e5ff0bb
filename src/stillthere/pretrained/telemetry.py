"""Keep the libraries that fetch and run models from reporting on their users."""

import os

SWITCHES = ("HF_HUB_DISABLE_TELEMETRY", "ORT_DISABLE_TELEMETRY")


def turn_off_telemetry() -> None:
    """Call it before importing them, which is when they look. Child processes inherit it."""
    os.environ.update(dict.fromkeys(SWITCHES, "1"))
