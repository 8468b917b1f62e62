"""Step a world through a clip, feed its pictures to the sensors, and yield the result as chunks."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import chain, islice
from typing import Any

from simgen.errors import InputError
from simgen.scenario.clip import Sampling
from simgen.scenario.plan import key_frame_times_us
from simgen.sensor.spline import NEIGHBOURS
from simgen.streaming.buffer import AS_READY, ChunkBuffer
from simgen.streaming.chunk import Chunk
from simgen.streaming.imu import ImuRecorder
from simgen.streaming.rgb_cameras import RgbCameras
from simgen.streaming.sensors import SensorInput, make_sensors, with_white
from simgen.streaming.source import ClipSource
from simgen.worlds.interface import Drive, Ending, Step, Stop, SupportsFinish, SupportsLookahead, SupportsRigPath

_SPLINE_DELAY_STEPS = int(NEIGHBOURS.max())
"""A frame without a slope reaches the sensor only when the frames that its spline runs through have come."""


@contextmanager
def open_stream(
    source: ClipSource, chunk_us: int | None = None, on_step: Callable[[Step], object] = lambda step: None
) -> Iterator[Iterator[Chunk]]:
    """Open the world, and give the clip's chunks. Leaving the block closes the world, however many were taken.

    ``on_step`` sees every step, those of the lead-in too, before the sensors do.
    """

    def observed(step: Step) -> Step:
        on_step(step)
        return cameras.record(step)

    timing = source.clip.duration_us, source.settings.frames.rate_hz
    with source.open_drive() as drive:
        cameras = RgbCameras(drive, source.clip, source.settings.frames)
        steps = drive_steps(drive, *timing) if source.settings.events else map(drive.still, key_frame_times_us(*timing))
        finish = drive.finish if isinstance(drive, SupportsFinish) else Ending
        with closing(make_chunks(source, map(observed, steps), chunk_us, finish, _imu_of(source, drive))) as chunks:
            yield chunks


def _imu_of(source: ClipSource, drive: Drive) -> ImuRecorder | None:
    if not (rate_hz := source.settings.imu.rate_hz):
        return None
    if not (source.settings.events or isinstance(drive, SupportsRigPath)):
        raise InputError(f"imu.rate_hz needs events in the world {source.world.name}, whose stills have too few poses")
    return ImuRecorder(source.clip, source.settings.imu, rate_hz, drive)


def drive_steps(drive: Drive, duration_us: int, key_frame_rate_hz: float) -> Iterator[Step]:
    """Yield every step of a clip with events, from the first of its lead-in to the one at ``duration_us``."""

    def stops() -> Iterator[Stop]:
        key_frames = (Stop(t_us, True) for t_us in key_frame_times_us(duration_us, key_frame_rate_hz))
        return chain(key_frames, [Stop(duration_us, False)])

    if isinstance(drive, SupportsLookahead):
        drive.expect(stops())
    now_us = None
    for until_us, key_frame in stops():
        while now_us is None or now_us < until_us:
            step = drive.advance(until_us, key_frame=key_frame)
            now_us = step.t_us
            yield step
            del step  # Else its key frame would stay in memory while the next step is drawn.


def make_chunks(
    source: ClipSource,
    steps: Iterable[Step],
    chunk_us: int | None = None,
    finish: Callable[[], Ending] = Ending,
    imu: ImuRecorder | None = None,
) -> Generator[Chunk, None, None]:
    """Run a clip's steps through its sensors, and yield each chunk as soon as all its events are known.

    Chunks are ``chunk_us`` long. With None, each runs from one step to the next, which copies no event and holds the
    least in memory. ``AS_READY`` is for a writer, which uses each at once. ``finish`` is called after the last step.
    """
    clip, has_events = source.clip, source.settings.events
    views = clip.rig.views if has_events else []
    buffer, tally = ChunkBuffer(clip, views, chunk_us, imu), _StepTally(clip.sampling)
    later_stills_us = islice(key_frame_times_us(clip.duration_us, source.settings.frames.rate_hz), 1, None)
    with ThreadPoolExecutor(source.threads) as pool:
        map_views = pool.map if source.threads > 1 else map
        sensors, seen, complete_us = None, SensorInput(source, map_views), 0
        for step in steps:
            sensors = sensors or make_sensors(
                with_white(source, step.white_cd_m2), map_views, pinned=chunk_us == AS_READY
            )
            buffer.add_step(step)
            tally.add(step)
            if not has_events:
                complete_us = next(later_stills_us, clip.duration_us)
            elif sensors is None or step.luminance is None:
                complete_us = buffer.arrived_until_us()
            elif step.t_us <= -max(clip.clock_offsets_us or [0]):  # A late clock records some of the lead-in.
                for picture in seen.pictures(step):
                    sensors.settle(*picture)
            else:
                for picture in seen.pictures(step):
                    if events := sensors.step(*picture):
                        buffer.add_events(dict(zip(views, events, strict=True)))
                        complete_us = buffer.time_of_step(_SPLINE_DELAY_STEPS if step.slope is None else 0)
                    del events
            del step  # The buffer has a copy of its key frame, which can be large.
            yield from buffer.chunks_until(complete_us)
        if sensors:
            buffer.add_events(dict(zip(views, sensors.finish(), strict=True)))
    ending = finish()
    buffer.add_events(ending.events)
    yield from buffer.last_chunks({**(tally.attributes if has_events else {}), **seen.attributes, **ending.attributes})


class _StepTally:
    """Counts the steps after t = 0, for the shard's attributes that say how finely the clip was sampled."""

    def __init__(self, sampling: Sampling) -> None:
        self._limit_px = sampling.max_motion_px if sampling.rate_hz is None else float("inf")
        self.attributes: dict[str, Any] = {"steps": 0, "steps_at_max_rate": 0, "max_motion_px": 0.0}

    def add(self, step: Step) -> None:
        if step.t_us > 0:
            self.attributes["steps"] += 1
            # An adaptive step moves further than the limit only if sampling.max_rate_hz forbade a shorter one.
            self.attributes["steps_at_max_rate"] += int(step.motion_px > self._limit_px)
            self.attributes["max_motion_px"] = max(self.attributes["max_motion_px"], float(step.motion_px))
