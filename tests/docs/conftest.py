from dataclasses import replace

import pytest
from support import shapes, toy
from support.examples import MaskedSource

from stillthere.batch import running
from stillthere.detection.embedding_detector import EmbeddingDetector


@pytest.fixture
def small_world(tmp_path, monkeypatch):
    """An empty folder, the toy's source in place of SAM, and a little of whatever takes long."""
    patch = monkeypatch.setattr
    monkeypatch.chdir(tmp_path)
    toy.stand_in(patch, MaskedSource)
    patch("stillthere.batch.executor.usable_cores", lambda: 1)
    patch("webbrowser.open", lambda address: True)
    patch("stillthere.web.server.USUAL_PORT", 0)
    patch("uvicorn.Server.main_loop", _stop_at_once)

    shapes.hurry(monkeypatch, views=16, steps=60)
    patch("stillthere.detection.lessons.PASSES", 3)
    patch("stillthere.detection.refitting.EMBEDDING_STEPS", 50)

    run_batch, find, found = running.run_batch, EmbeddingDetector._find, {}

    def run_with_the_toy(recipe, *args, **options):
        settings = replace(recipe.project.settings, source=toy.ColorSource)
        project = replace(recipe.project, settings=settings)
        return run_batch(replace(recipe, project=project), *args, **options)

    def find_once(detector, image):
        key = id(detector), hash(image.tobytes())
        if key not in found:
            found[key] = detector, find(detector, image)
        return found[key][1]

    patch(running, "run_batch", run_with_the_toy)
    patch(EmbeddingDetector, "_find", find_once)


async def _stop_at_once(server):
    """As if Ctrl-C came as soon as the page was being served."""
