"""Fails when tracking on real clips gets worse."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECK_CLIPS = Path(__file__).resolve().parents[3] / "shared" / "check-clips"


@pytest.mark.skipif(not CHECK_CLIPS.exists(), reason="the real clips are not beside the checkout")
@pytest.mark.parametrize("clip", ["cups", "duck", "paper"])
def test_a_real_clip_passes_its_checkpoints(clip):
    product = f'"{sys.executable}" -m stillthere'
    command = [sys.executable, CHECK_CLIPS, clip, "--no-variants", "--command", product]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
