import pytest
from support import toy


@pytest.fixture(scope="session")
def game(tmp_path_factory):
    return toy.write_video(tmp_path_factory.mktemp("game") / "game.mp4")
