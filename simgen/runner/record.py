"""One clip, from a world through the sensors into a shard."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import chain
from typing import Any

from simgen import sensor
from simgen.dataset.format.header import Header
from simgen.dataset.format.layout import View
from simgen.dataset.write.atomic import sha256_of
from simgen.dataset.write.shard_writer import ShardWriter
from simgen.errors import SimgenError
from simgen.events import Events
from simgen.runner.folder.prepare import clip_record
from simgen.runner.job import Job, manifest_of
from simgen.scenario.clip import Clip, Sampling
from simgen.scenario.plan import key_frame_times_us
from simgen.scenario.settings import Settings
from simgen.seeds import derive_seed
from simgen.sensor.array import CpuSensorArray, SensorArray, ViewSensor
from simgen.sensor.interpolation import InterpolatingSensor
from simgen.sensor.spline import STEEPENING
from simgen.sensor.spline_sensor import SplineSensor
from simgen.version import __version__
from simgen.worlds.interface import Drive, Finishing, LookingAhead, Step, Stop

_CARLA_STEEPENING = 7.0
"""Near things move several pixels between CARLA's frames. This levels the event rate of our own streets at 200 Hz."""


def make_view_sensor(settings: Settings, clip: Clip, view: View) -> ViewSensor:
    made = sensor.make_sensor(
        settings.sensor, threshold_pos=clip.threshold_pos, threshold_neg=clip.threshold_neg, seed=_seed(clip, view)
    )
    if motion_px := settings.carla.interpolate_px:
        return InterpolatingSensor(made, Sampling(max_motion_px=motion_px))
    return SplineSensor(made, _CARLA_STEEPENING if settings.world == "carla" else STEEPENING)


def make_sensors(job: Job, each: Callable[..., Iterable[Events]] = map) -> SensorArray:
    """On the job's device. ``each`` shares out the CPU's views."""
    clip, views = job.clip, job.clip.rig.views
    if job.device == "cpu":
        return CpuSensorArray([make_view_sensor(job.settings, clip, view) for view in views], each)
    from simgen.sensor.cuda.array import CudaSensorArray

    seeds = [_seed(clip, view) for view in views]
    return CudaSensorArray(
        job.settings.sensor, threshold_pos=clip.threshold_pos, threshold_neg=clip.threshold_neg, seeds=seeds
    )


def open_drive(job: Job) -> AbstractContextManager[Drive]:
    """A world is passed only what the job needs of it."""
    options: dict[str, Any] = {"script": job.script} if job.script else {}
    options |= {} if job.device == "cpu" else {"device": job.device}
    return job.world.open(job.map_info, job.clip, threads=job.threads, **options)


def record_clip(job: Job, on_progress: Callable[[float], None] = lambda done: None) -> int:
    """Write the job's shard and return its number of events. ``on_progress`` gets the share done after each step."""
    _refuse_changed_sources(job)
    clip, rig = job.clip, job.clip.rig
    views = rig.views if job.settings.events else []
    has_sensors = job.settings.events and job.settings.sensor.model != "carla-dvs"
    shape = {"rows": rig.rows, "cols": rig.cols, "width": rig.width, "height": rig.height}
    header = Header(kind="simulated", clip=clip.name, split=clip.split, duration_us=clip.duration_us, **shape)
    tally = _StepTally(clip.sampling)
    with (
        open_drive(job) as drive,
        ShardWriter(job.shard, header, _attributes(job), event_views=views, threads=job.threads) as writer,
        ThreadPoolExecutor(job.threads) as pool,
    ):
        sensors = make_sensors(job, pool.map if job.threads > 1 else map) if has_sensors else None
        writer.set_calibration(rig.intrinsics(), rig.offsets_m())
        timing = clip.duration_us, job.settings.frames.rate_hz
        for step in drive_steps(drive, *timing) if views else map(drive.still, key_frame_times_us(*timing)):
            if step.t_us >= 0:
                writer.add_pose(step.t_us, step.world_from_rig)
            if frame := step.key_frame:
                writer.add_key_frame(step.t_us, frame.rgb, frame.labels, frame.label_views)
            _add_events(writer, step.events)
            if sensors and step.luminance is not None:
                light = step.luminance, step.t_us, step.slope
                if step.t_us <= 0:
                    sensors.settle(*light)
                else:
                    _add_events(writer, dict(zip(views, sensors.step(*light), strict=True)))
            tally.add(step)
            on_progress(max(step.t_us, 0) / clip.duration_us)
        if sensors:
            _add_events(writer, dict(zip(views, sensors.finish(), strict=True)))
        if views:
            writer.set_attributes(tally.attributes())
        if isinstance(drive, Finishing):
            ending = drive.finish()
            _add_events(writer, ending.events)
            writer.set_attributes(ending.attributes)
    return writer.event_count


def _seed(clip: Clip, view: View) -> int:
    return derive_seed(clip.seed, clip.map, clip.region, "sensor", *view)


def _add_events(writer: ShardWriter, by_view: Mapping[View, Events]) -> None:
    """Those before t = 0 only served to settle the sensors."""
    for view, events in by_view.items():
        writer.add_events(view, events.since(0))


def drive_steps(drive: Drive, duration_us: int, key_frame_rate_hz: float) -> Iterator[Step]:
    """Every step of a clip, from the first of its lead-in to the one at ``duration_us``."""

    def stops() -> Iterator[Stop]:
        key_frames = (Stop(t_us, True) for t_us in key_frame_times_us(duration_us, key_frame_rate_hz))
        return chain(key_frames, [Stop(duration_us, False)])

    if isinstance(drive, LookingAhead):
        drive.expect(stops())
    step = None
    for until_us, key_frame in stops():
        while step is None or step.t_us < until_us:
            yield (step := drive.advance(until_us, key_frame=key_frame))


@dataclass
class _StepTally:
    sampling: Sampling
    steps: int = 0
    held_steps: int = 0
    max_motion_px: float = 0.0

    def add(self, step: Step) -> None:
        if step.t_us <= 0:
            return
        self.steps += 1
        self.held_steps += self.sampling.rate_hz is None and step.motion_px > self.sampling.max_motion_px
        self.max_motion_px = max(self.max_motion_px, float(step.motion_px))

    def attributes(self) -> dict[str, Any]:
        return {"steps": self.steps, "steps_at_max_rate": int(self.held_steps), "max_motion_px": self.max_motion_px}


def _attributes(job: Job) -> dict[str, Any]:
    clip, sha256 = job.clip, job.map_info.xodr_sha256
    thresholds = {"threshold_pos": clip.threshold_pos, "threshold_neg": clip.threshold_neg}
    return {
        **job.manifest.model_dump(exclude={"format_version"}),
        "simgen_version": __version__,
        "world": job.world.name,
        **_device_attributes(job),
        "map": clip.map,
        "region": clip.region,
        "seed": clip.seed,
        "baseline_m": clip.rig.baseline_m,
        "plan": clip_record(job.map_info, clip),
        **(thresholds if job.settings.events else {}),
        **({"xodr_sha256": sha256} if sha256 else {}),
        **({"script_sha256": job.script.sha256} if job.script else {}),
    }


def _device_attributes(job: Job) -> dict[str, str]:
    if job.device == "cpu":
        return {"device": job.device}
    from simgen.compute.gpu_listing import gpu_names

    return {"device": job.device, "device_name": gpu_names()[0]}


def _refuse_changed_sources(job: Job) -> None:
    """A run lasts days, and each clip reads simgen and the map's file afresh."""
    if manifest_of(job.world, job.settings) != job.manifest:
        raise SimgenError("simgen was replaced by another version during the run")
    if job.map_info.xodr and sha256_of(job.map_info.xodr) != job.map_info.xodr_sha256:
        raise SimgenError(f"{job.map_info.xodr} was changed during the run")
