from dataclasses import replace
from itertools import islice

import pytest
from support import shapes, toy

from stillthere.batch import running
from stillthere.detection.embedding_detector import EmbeddingDetector
from stillthere.research import simulating
from stillthere.simulation.truth import Game


@pytest.fixture
def small_world(tmp_path, monkeypatch):
    """An empty folder, the toy's source in place of SAM, and a little of whatever takes long."""
    patch = monkeypatch.setattr
    monkeypatch.chdir(tmp_path)
    toy.stand_in(patch)
    patch("stillthere.batch.executor.usable_cores", lambda: 1)
    patch(simulating, "PAPER_COUNTS", dict.fromkeys(simulating.PAPER_COUNTS, 1))
    patch("webbrowser.open", lambda address: True)
    patch("stillthere.web.server.USUAL_PORT", 0)
    patch("uvicorn.Server.main_loop", _stop_at_once)

    shapes.hurry(monkeypatch, views=16, steps=60)
    patch("stillthere.detection.lessons.PASSES", 3)
    patch("stillthere.detection.refitting.EMBEDDING_STEPS", 50)
    patch("stillthere.research.split_examples.MOST_A_VIDEO", 1)

    images, run_batch, find, found = Game.images, running.run_batch, EmbeddingDetector._find, {}

    def run_with_the_toy(recipe, *args, **options):
        settings = replace(recipe.settings, source=toy.ColorSource)
        return run_batch(replace(recipe, settings=settings), *args, **options)

    def find_once(detector, image):
        key = id(detector), hash(image.tobytes())
        if key not in found:
            found[key] = detector, find(detector, image)
        return found[key][1]

    patch(Game, "images", lambda *args: islice(images(*args), 3))
    patch(running, "run_batch", run_with_the_toy)
    patch(EmbeddingDetector, "_find", find_once)


async def _stop_at_once(server):
    """As if Ctrl-C came as soon as the page was being served."""
