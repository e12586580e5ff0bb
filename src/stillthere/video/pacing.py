"""Keep up with a live source, by dropping the frames that come too late."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing

import av

FRAMES_WAITING = 8

Arrival = tuple[int, float, av.VideoFrame | None]


class Waiting:
    """Frames between the reading thread and the tracker. A late one yields to a newer one.

    Late is judged by the stream's own times, so a burst after a pause loses nothing that the
    tracker has time for.
    """

    def __init__(self, max_lag_s: float) -> None:
        self._max_lag_s = max_lag_s
        self._pictures: deque[Arrival] = deque()
        self._dropped: deque[Arrival] = deque()
        self._changed = threading.Condition()
        self._origin: float | None = None
        self._is_over = False
        self._error: BaseException | None = None

    def fill(self, arrivals: Generator[Arrival, None, None]) -> None:
        try:
            with closing(arrivals):
                for arrival in arrivals:
                    with self._changed:
                        while len(self._pictures) >= FRAMES_WAITING and not self._is_over:
                            if not self._drop_if_late():
                                self._changed.wait(0.02)
                        if self._is_over:
                            return
                        self._pictures.append(arrival)
                        self._changed.notify_all()
        except BaseException as error:
            self._error = error
        finally:
            self.close()

    def close(self) -> None:
        with self._changed:
            self._is_over = True
            self._changed.notify_all()

    def __iter__(self) -> Iterator[Arrival]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._pictures or self._is_over)
                while self._drop_if_late():
                    pass
                if not self._pictures:
                    break
                arrivals = [*self._dropped, self._pictures.popleft()]
                self._dropped.clear()
                self._changed.notify_all()
            yield from arrivals
            if self._origin is None:
                # The first frame is slow, for the models warm up on it. It sets the clock.
                self._origin = time.monotonic() - arrivals[-1][1]
        if self._error:
            raise self._error

    def _drop_if_late(self) -> bool:
        if self._origin is None or len(self._pictures) < 2:
            return False
        index, seconds, _ = self._pictures[0]
        if time.monotonic() - self._origin - seconds <= self._max_lag_s:
            return False
        self._pictures.popleft()
        self._dropped.append((index, seconds, None))
        return True
