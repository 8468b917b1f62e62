"""Hold a clip's data until all of a time span has arrived, and then cut that span off as a chunk."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any, TypeVar

import numpy as np

from simgen.dataset.format.layout import View
from simgen.dataset.read.shard import Poses
from simgen.errors import SimgenError
from simgen.events import Events
from simgen.scenario.clip import Clip
from simgen.streaming.cameras import as_recorded
from simgen.streaming.chunk import Chunk, EventsByView
from simgen.streaming.imu import ImuRecorder
from simgen.worlds.interface import KeyFrame, Step

T = TypeVar("T")

AS_READY = 0
"""A ``chunk_us`` for chunks that hold all that is complete, such as a GPU's batch of steps."""

_MAX_LATE_STEPS, _MAX_LATE_KEY_FRAMES = 100, 16
"""How long a world's own event camera is waited for. A silent one sends nothing, so the wait needs a limit."""


class ChunkBuffer:
    """Collects poses, key frames and events, of which the events may come several steps late.

    Chunks are ``chunk_us`` long. With None, each runs from one step to the next.
    """

    def __init__(
        self, clip: Clip, event_views: Sequence[View], chunk_us: int | None, imu: ImuRecorder | None = None
    ) -> None:
        self._clip, self._chunk_us, self._imu = clip, chunk_us, imu
        self._start_us = 0
        self._poses: deque[tuple[int, np.ndarray]] = deque()
        self._key_frames: deque[tuple[int, KeyFrame]] = deque()
        self._events: dict[View, deque[Events]] = {view: deque() for view in event_views}

    def add_step(self, step: Step) -> None:
        """Copy all but the luminance from a step, since a world may reuse its arrays at the next one."""
        if step.t_us >= 0:
            self._poses.append((step.t_us, step.world_from_rig.copy()))
        if self._imu:
            self._imu.add_step(step)
        if step.key_frame:
            self._key_frames.append((step.t_us, deepcopy(step.key_frame)))
        if step.events:
            self.add_events(deepcopy(dict(step.events)))

    def add_events(self, by_view: Mapping[View, Events]) -> None:
        """Keep these events without copying them. Those before t = 0 only settled the sensors, and are dropped."""
        for view, events in by_view.items():
            if view not in self._events:
                raise SimgenError(f"the world gave events for {view}, which is not a view with events in this clip")
            events = as_recorded(events, self._clip, view)
            if len(events) and events.t[0] < 0:
                events = events.since(0)
            if not len(events):
                continue
            if events.t[0] < self._start_us:
                raise SimgenError(
                    f"an event of view {view} at {events.t[0]} us came out of order, or over {_MAX_LATE_STEPS} steps "
                    f"or {_MAX_LATE_KEY_FRAMES} key frames late"
                )
            self._events[view].append(events)

    def time_of_step(self, steps_back: int) -> int:
        """Return the time of an earlier step, or the next chunk's start if that step has left the buffer."""
        return self._poses[-1 - steps_back][0] if steps_back < len(self._poses) else self._start_us

    def arrived_until_us(self) -> int:
        """Return the time of the latest step before which a world's own cameras have sent all their events."""
        # Each camera sends its events in order, so it has nothing to add before its latest one.
        sent_us = min(int(pieces[-1].t[-1]) if pieces else self._start_us for pieces in self._events.values())
        times_us = [self.time_of_step(_MAX_LATE_STEPS), *(t_us for t_us, _ in self._poses if t_us <= sent_us)]
        if len(self._key_frames) > _MAX_LATE_KEY_FRAMES:
            times_us.append(self._key_frames[-_MAX_LATE_KEY_FRAMES][0])
        return max(times_us)

    def chunks_until(self, complete_us: int) -> Iterator[Chunk]:
        """Yield the chunks that end by ``complete_us``, up to which all data has been added, but never the last."""
        return self._chunks_until(min(complete_us, self._imu.complete_us()) if self._imu else complete_us)

    def _chunks_until(self, complete_us: int) -> Iterator[Chunk]:
        while self._start_us < (end_us := self._next_end_us(complete_us)) <= complete_us:
            if end_us >= self._clip.duration_us:
                return
            yield self._cut(end_us, {})

    def last_chunks(self, attributes: Mapping[str, Any]) -> Iterator[Chunk]:
        """Yield all that is left, once the clip has ended."""
        duration_us = self._clip.duration_us
        yield from self._chunks_until(duration_us)
        chunk = self._cut(duration_us, attributes)
        if self._poses or any(self._events.values()):
            raise SimgenError(f"the world gave a step or an event beyond the clip's end at {duration_us} us")
        yield chunk

    def _next_end_us(self, complete_us: int) -> int:
        if self._chunk_us == AS_READY and complete_us < self._clip.duration_us:
            return complete_us
        if self._chunk_us:
            return self._start_us + self._chunk_us
        return next((t_us for t_us, _ in self._poses if t_us > self._start_us), complete_us)

    def _cut(self, end_us: int, attributes: Mapping[str, Any]) -> Chunk:
        start_us, self._start_us = self._start_us, end_us
        # The clip's last step lies on its end, and belongs to the last chunk.
        stop_us = end_us + 1 if end_us == self._clip.duration_us else end_us
        pose_times_us, poses = _pop_timed(self._poses, stop_us)
        frame_times_us, key_frames = _pop_timed(self._key_frames, stop_us)
        events = EventsByView({view: _pop_events(pieces, end_us) for view, pieces in self._events.items()})
        stacked = Poses(pose_times_us, np.stack(poses) if poses else np.empty((0, 4, 4)))
        imu = self._imu.until(end_us) if self._imu else None
        return Chunk(self._clip, start_us, end_us, events, frame_times_us, key_frames, stacked, attributes, imu)


def _pop_timed(queue: deque[tuple[int, T]], stop_us: int) -> tuple[np.ndarray, list[T]]:
    """Remove the items before ``stop_us`` from the queue, and return their times and values."""
    taken = []
    while queue and queue[0][0] < stop_us:
        taken.append(queue.popleft())
    return np.array([t_us for t_us, _ in taken] or np.empty(0, np.int64)), [value for _, value in taken]


def _pop_events(pieces: deque[Events], end_us: int) -> list[Events]:
    """Remove the events before ``end_us`` from the queue, and return them."""
    taken = []
    while pieces and pieces[0].t[-1] < end_us:
        taken.append(pieces.popleft())
    if pieces and pieces[0].t[0] < end_us:
        whole, cut = pieces[0], np.searchsorted(pieces[0].t, end_us)
        taken.append(Events(whole.x[:cut], whole.y[:cut], whole.t[:cut], whole.p[:cut]))
        pieces[0] = whole.since(end_us)
    return taken
