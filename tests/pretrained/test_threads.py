"""Processes on one machine share its cores, and no result depends on that."""

import os

import numpy as np
import pytest

from stillthere.pretrained import runtime, threads
from stillthere.pretrained.dino import Dino
from stillthere.sources.pixels.embedding import GRID, find_embedder_weights
from stillthere.sources.pixels.sam.engines import open_engine
from stillthere.sources.pixels.sam.shapes import FOLLOW_SIDE, MEMORY_AGES
from stillthere.sources.pixels.sam.weights import find_weights


@pytest.fixture
def share_with(tmp_path, monkeypatch):
    """Gives the share of 8 cores, beside processes that last ran a model so many seconds ago."""
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(threads.cv2, "getNumThreads", lambda: 8)
    monkeypatch.setattr(threads, "_own_mark", lambda _: tmp_path / "busy" / "own")

    def share(*ages_s):
        for number, age_s in enumerate(ages_s):
            mark = tmp_path / "busy" / str(number)
            mark.touch()
            os.utime(mark, (mark.stat().st_mtime - age_s,) * 2)
        threads._busy_processes.cache_clear()
        return threads.thread_share()

    yield share
    threads._busy_processes.cache_clear()


def test_the_share_follows_the_processes_that_are_busy(share_with):
    assert share_with() == 8
    assert share_with(0) == 4
    assert share_with(*[0] * 11) == 1
    assert share_with(*[60] * 10, 0) == 4


def test_a_number_that_the_user_sets_is_kept(share_with, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert [share_with(), share_with(0, 0, 0, 0)] == [3, 3]


def test_a_cache_that_cannot_be_written_stops_nothing(share_with, tmp_path):
    (tmp_path / "busy").touch()
    assert share_with() == 8


def test_the_models_follow_the_share_and_give_the_same_digits(monkeypatch):
    engine, dino = open_engine(find_weights(None), "cpu"), Dino(find_embedder_weights(None), GRID)
    image = np.random.default_rng(0).integers(256, size=(FOLLOW_SIDE, FOLLOW_SIDE, 3), dtype="u1")
    opened, real_open = [], runtime._open
    monkeypatch.setattr(runtime, "_open", lambda *args: opened.append(args[1]) or real_open(*args))

    def outputs(share):
        monkeypatch.setattr(runtime, "thread_share", lambda: share)
        features = engine.run("encode", FOLLOW_SIDE, image)
        corners = np.float32([[50, 60], [150, 170]]), np.int32([2, 3])
        masks, _, pointers, _ = engine.run("segment", FOLLOW_SIDE, *features, *corners)
        (memory,) = engine.run(
            "remember", FOLLOW_SIDE, features[2], image[..., 0] / np.float32(255)
        )
        kept = (np.stack([each] * len(MEMORY_AGES)) for each in (memory, pointers[0]))
        recalled = engine.run("recall", FOLLOW_SIDE, *features, *kept)
        return [*features, masks, memory, *recalled, dino(image[: dino.side, : dino.side])]

    for alone, shared in zip(outputs(7), outputs(1), strict=True):
        assert np.array_equal(alone, shared)
    assert opened[-5:] == [1] * 5
