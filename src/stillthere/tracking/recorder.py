"""Make one recording: feed frames to a loop, both ways, and checkpoint on the way."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from stillthere.core.frames import Frame
from stillthere.core.progress import Progress
from stillthere.core.questions import LAST_FRAME, Question
from stillthere.core.rows import TrackedFrame
from stillthere.core.seam import Snapshot
from stillthere.core.sightings import FrameSightings
from stillthere.reasoning.solver.solving import Solution
from stillthere.tracking.checkpoint import Checkpoint
from stillthere.tracking.footage import Footage
from stillthere.tracking.loop import Loop
from stillthere.tracking.planning import Need
from stillthere.tracking.recordings import UNFINISHED, Recording, Recordings
from stillthere.tracking.revisiting import revisited
from stillthere.video.stream import Skipped

Show = Callable[[Frame | None, TrackedFrame, bool], None]
"""Gets the picture if it was looked at just now, the live rows, and if they are of a main pass."""


@dataclass(slots=True)
class Recorder:
    footage: Footage
    progress: Progress
    end: int | None = None
    recordings: Recordings = field(default_factory=Recordings)
    checkpoint: Checkpoint | None = None
    show: Show | None = None
    live: Solution | None = None
    """Where a live run's rows go. Then there is no backward pass and no second look."""
    after: TrackedFrame | None = None
    """The last frame of a stream's earlier connection, after which this one's are counted."""
    revisions: dict[str, str] = field(default_factory=dict)

    def go_on_after(self, earlier: Sequence[TrackedFrame]) -> None:
        """These are the rows of a stream's earlier connection."""
        self.live = Solution()
        self.live.frames.filled(earlier)
        self.live.skipped = sum(any(row.is_skipped for row in frame.rows) for frame in earlier)
        self.after = earlier[-1] if earlier else None

    def record(self, need: Need, question: Question) -> Recording:
        """If `progress` raises, what was seen until then is kept."""
        need = self._decided(need)
        recording, state = self._begun(need)
        frames = [mark.frame for mark in need.marks.values()]
        first, last = min(frames, default=0), max(frames, default=0)
        limit = min(need.last, LAST_FRAME if self.end is None else self.end - 1)
        passes = [(False, first, limit)] if need.marks or question.crowd else []
        if self.live is None and last > need.first:
            passes.append((True, last, need.first))
        state = state or {"passes": 0, "free_id": 0, "source": None}
        try:
            for direction in passes[state["passes"] :]:
                free_id = self._follow(recording, need, question, direction, state)
                state = {"passes": state["passes"] + 1, "free_id": free_id, "source": None}
            is_whole = need.last == LAST_FRAME and not need.retraces and recording.targets
            if self.live is None and is_whole and self.footage.setup.looks_again:
                seen = revisited(self.footage, recording.forwards, question, state["free_id"])
                recording = replace(recording, forwards=seen)
            recording.is_done = True
        finally:
            on_disk = self.live is None and bool(self.checkpoint and self._is_kept(self.checkpoint))
            self.recordings.keep(recording, on_disk)
        return recording

    def _decided(self, need: Need) -> Need:
        """A box that a person drew may show the target, or only the place where it is hidden."""
        if not (need.retraces and need.if_hidden and self.footage.video):
            return need
        (here,), first, setup = need.marks.values(), need.retraces, self.footage.setup
        side = setup.longest_side(self.footage.size)
        frames = [self.footage.video.frame(own.frame, longest_side=side) for own in (first, here)]
        assert here.box
        is_seen = setup.make((), 2).recognises(frames[0], first.prompt(1), frames[1], here.box)
        if is_seen is None:  # Then it is taken to be seen, unless a known thing covers it.
            is_seen = bool(need.if_hidden.marks)
        return need if is_seen else need.if_hidden

    def _begun(self, need: Need) -> tuple[Recording, Snapshot | None]:
        self.recordings.begin(need.keys)
        targets = tuple(key for key, mark in need.marks.items() if mark.role == "target")
        fresh = Recording(need.keys, targets)
        if self.checkpoint is None:
            return fresh, None
        self.revisions |= self.checkpoint.state.get("revisions", {})
        saved = self.checkpoint.recording(self._journal(fresh))
        return (fresh, None) if saved is None else (saved, self.checkpoint.state)

    def _follow(
        self,
        recording: Recording,
        need: Need,
        question: Question,
        direction: tuple[bool, int, int],
        state: Snapshot,
    ) -> int:
        """Run a pass to its end, from its start or its checkpoint. Gives the first unused id."""
        is_backwards, start, limit = direction
        own = recording.passes[is_backwards]
        stage = "tracking backwards" if is_backwards else "tracking"
        total = self._length(start, limit)
        self.progress(stage, len(own), total)
        prompts = [(mark.frame, mark.prompt(key)) for key, mark in need.marks.items()]
        loop = Loop(self.footage.setup, question, prompts, start, state["free_id"], is_backwards)
        is_main = not is_backwards and need.first == 0 and not need.retraces
        if state["source"] is not None:
            loop.source.restore(state["source"])
        for seen in own:
            loop.replay(seen)
            self._think(loop, None, seen, is_main)
        if own and not self.footage.is_stream:
            start = own[-1].index + (-1 if is_backwards else 1)
        if own and need.is_enough and need.is_enough(own):
            return loop.free_id  # It was stopped on its very last frame.
        for frame in self._frames(start, limit, is_backwards):
            if isinstance(frame, Frame):
                seen = loop.look(frame)
            else:
                seen = FrameSightings(*frame, self.footage.size, is_skipped=True)
            own.append(seen)
            self._think(loop, frame if isinstance(frame, Frame) else None, seen, is_main)
            self.revisions |= loop.revisions
            if self.checkpoint and self.checkpoint.is_due:
                self._save(recording, loop, state)
            try:
                self.progress(stage, len(own), total and max(total, len(own)))
            except BaseException:
                self._save(recording, loop, state)  # Between frames, the source's state is whole.
                raise
            if need.is_enough and need.is_enough(own):
                break
        if self.footage.stream and self.footage.stream.failure and own:
            self._save(recording, loop, state)
        self.progress(stage, len(own), len(own))
        return loop.free_id

    def _think(self, loop: Loop, frame: Frame | None, seen: FrameSightings, is_main: bool) -> None:
        if loop.solver.question.crowd and self.live is None:
            return  # Its source needs no belief, and hindsight begins with a live pass of its own.
        tracked = loop.solver.update(seen)
        if self.after is None or tracked.index > self.after.index:
            if self.live is not None:
                self.live.add_live(loop.solver, tracked)
            if self.show:
                self.show(frame, tracked, is_main)

    def _frames(self, start: int, limit: int, is_backwards: bool) -> Iterator[Frame | Skipped]:
        frames, time = 0, 0.0
        if self.after:
            frames, time = self.after.index + 1 - start, self.after.time + 1 / self.footage.fps
        if start < limit if is_backwards else start + frames > limit:
            return
        last = limit if limit >= LAST_FRAME else limit - frames
        with closing(self.footage.frames(start, last, is_backwards)) as own:
            for frame in own:
                if not self.after:
                    yield frame
                elif isinstance(frame, Frame):
                    yield replace(frame, index=frame.index + frames, time=frame.time + time)
                else:
                    yield Skipped(frame.number + frames, frame.time + time)

    def _length(self, start: int, limit: int) -> int | None:
        video = self.footage.video
        known = video.frame_count_hint if video and limit >= start else None
        limit = min(limit, known - 1) if known else limit
        return None if limit >= LAST_FRAME else abs(limit - start) + 1

    def _save(self, recording: Recording, loop: Loop, state: Snapshot) -> None:
        if self.checkpoint:
            now = {**state, "source": loop.source.snapshot(), "revisions": self.revisions}
            self.checkpoint.save(recording, self._journal(recording), now)

    def _journal(self, recording: Recording) -> Path:
        return self.recordings.path_of(self.recordings.name_of(recording.keys) + UNFINISHED)

    @staticmethod
    def _is_kept(checkpoint: Checkpoint) -> bool:
        return checkpoint.is_lasting or checkpoint.path.exists()
