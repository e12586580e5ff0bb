import pytest
from support import two_cups

pytest.importorskip("fastapi", reason="the web extra is not installed")


@pytest.fixture
def video(tmp_path):
    return two_cups.write_video(tmp_path / "game.mp4")
