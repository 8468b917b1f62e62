"""Write a clip's stream to a shard. A worker process calls these functions."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from simgen.calibration.calibrated_rig import CalibratedRig
from simgen.dataset.format.header import Header
from simgen.dataset.write.shard_writer import ShardWriter
from simgen.errors import SimgenError
from simgen.files.checksums import sha256_of
from simgen.render.lights import natural_lux
from simgen.runner.folder.prepare import clip_record
from simgen.runner.job import Job, manifest_of
from simgen.runner.plan.cost import Cost
from simgen.runner.plan.cost_meter import CostMeter, OnProgress
from simgen.scenario.clip import CarlaClip, Clip
from simgen.streaming.buffer import AS_READY
from simgen.streaming.cameras import camera_arrays
from simgen.streaming.chunk import Chunk
from simgen.streaming.loop import open_stream
from simgen.version import __version__


def record_clip(job: Job, on_progress: OnProgress = lambda done, cost: None) -> int:
    """Write the job's shard, and return its number of events. ``on_progress`` is called at each step and at the end."""
    meter = CostMeter(job, on_progress)
    event_count = _record(job, meter)
    meter.finish()
    return event_count


def sample_clip(job: Job, on_progress: OnProgress = lambda done, cost: None) -> Cost:
    """Record the job's clip only until its cost is known, and return that cost. No shard is left."""
    with tempfile.TemporaryDirectory(dir=job.shard.parent) as folder:
        job = replace(job, shard=Path(folder, job.shard.name))
        meter = CostMeter(job, on_progress)
        _record(job, meter, until_cost_is_known=True)
        return meter.cost or meter.finish()


def _record(job: Job, meter: CostMeter, *, until_cost_is_known: bool = False) -> int:
    _refuse_changed_sources(job)
    clip, rig = job.clip, job.clip.rig
    shape = {"rows": rig.rows, "cols": rig.cols, "width": rig.width, "height": rig.height}
    header = Header(kind="simulated", clip=clip.name, split=clip.split, duration_us=clip.duration_us, **shape)
    views = rig.views if job.settings.events else []
    # The shard is committed before the world is closed, so a server that dies at the very end costs no clip.
    with (
        open_stream(job, AS_READY, meter.add_step) as chunks,
        ShardWriter(job.shard, header, _attributes(job), event_views=views, threads=job.threads) as writer,
    ):
        _write_cameras(writer, clip)
        for chunk in chunks:
            _write_chunk(writer, chunk)
            if job.settings.imu.rate_hz:
                writer.add_imu(chunk.imu())
            meter.update(writer, chunk.end_us)
            del chunk  # Else its key frame would stay in memory while the next is drawn.
            if until_cost_is_known and meter.cost:
                break
    return writer.event_count


def _write_cameras(writer: ShardWriter, clip: Clip) -> None:
    rig = clip.rig
    writer.set_calibration(rig.intrinsics(), rig.offsets_m())
    writer.set_cameras(camera_arrays(clip))
    if isinstance(rig, CalibratedRig):
        shared = np.ones((rig.height, rig.width), bool)
        for view, maps in zip(rig.views, rig.rectification_maps(), strict=True):
            writer.set_rectification(view, *maps)
            shared &= maps.valid
        writer.set_attributes({"rectification": rig.rectification_report() | {"valid_share": float(shared.mean())}})


def _write_chunk(writer: ShardWriter, chunk: Chunk) -> None:
    for t_us, world_from_rig in zip(*chunk.poses(), strict=True):
        writer.add_pose(t_us, world_from_rig)
    for t_us, frame in zip(chunk.frame_times_us.tolist(), chunk.key_frames, strict=True):
        writer.add_key_frame(t_us, frame.rgb, frame.labels, frame.label_views, frame.exposure)
    for view, pieces in chunk.events.pieces.items():
        for events in pieces:
            writer.add_events(view, events)
    if chunk.attributes:
        writer.set_attributes(chunk.attributes)


def _attributes(job: Job) -> dict[str, Any]:
    """Return the shard's attributes that are known before the first step."""
    clip, sha256 = job.clip, job.map_info.xodr_sha256
    thresholds = {"threshold_pos": clip.threshold_pos, "threshold_neg": clip.threshold_neg}
    return {
        **job.manifest.model_dump(exclude={"format_version"}),
        "simgen_version": __version__,
        "world": job.world.name,
        **job.device_attributes(),
        "map": clip.map,
        "region": clip.region,
        "seed": clip.seed,
        **({"baseline_m": clip.rig.baseline_m} if clip.rig.baseline_m else {}),
        **({"focus_m": clip.rig.focus_m} if clip.rig.focus_m else {}),
        **_light_attributes(clip),
        "plan": clip_record(job.map_info, clip),
        **(thresholds if job.settings.events else {}),
        **({"xodr_sha256": sha256} if sha256 else {}),
        **({"script_sha256": job.script.sha256} if job.script else {}),
    }


def _light_attributes(clip: Clip) -> dict[str, float]:
    if clip.lamps is None:
        return {}
    flicker = {"flicker_hz": 2.0 * clip.lamps.mains_hz, "flicker_share": clip.lamps.flicker_share}
    hour = clip.weather.time_of_day_h
    sky = {} if isinstance(clip, CarlaClip) else {"sky_lux": natural_lux(hour, clip.weather.cloudiness)}
    return {"time_of_day_h": hour} | sky | (flicker if clip.lamps.flicker_share else {})


def _refuse_changed_sources(job: Job) -> None:
    """A run lasts days, and each clip's worker reads simgen and the map's file afresh."""
    if manifest_of(job.world, job.settings) != job.manifest:
        raise SimgenError("simgen was replaced by another version during the run")
    if job.map_info.xodr and sha256_of(job.map_info.xodr) != job.map_info.xodr_sha256:
        raise SimgenError(f"{job.map_info.xodr} was changed during the run")
