import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from support import toy, two_cups

from stillthere import track_project

pytest.importorskip("fastapi", reason="the web extra is not installed")

from support.browser import Person, chromium, find_chromium, served


@pytest.fixture(scope="package")
def game(tmp_path_factory):
    return two_cups.write_video(tmp_path_factory.mktemp("web") / "game.mp4")


@pytest.fixture
def video(game, tmp_path):
    return Path(shutil.copy(game, tmp_path))


@pytest.fixture(scope="package")
def browser():
    if not find_chromium():
        pytest.skip("NO BROWSER: the page was not tested. Put chromium or google-chrome on PATH.")
    with chromium() as browser:
        yield browser


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda video, source=None: servers.enter_context(
            served(video, source=source or two_cups.Eyes())
        )


@pytest.fixture
def visit(browser, serve):
    """Its tabs close before the servers stop."""
    people = []

    def visit(url, size=toy.SIZE, **options):
        people.append(Person(browser, url, size, **options))
        return people[-1]

    yield visit
    for person in people:
        person.page.close()
    assert [crash for person in people for crash in person.crashes] == []


@pytest.fixture
def tracked(serve, visit, video):
    """A person who opens a project that the command has tracked."""

    def tracked(objects=(two_cups.BALL,), corrections=(), eyes=None):
        eyes = eyes or two_cups.Eyes()
        track_project(two_cups.write_project(video, objects, corrections), source=eyes)
        return visit(serve(video, eyes))

    return tracked
