"""Make a shard by running the sensor on one video or folder of frames for each view."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from tqdm import tqdm

from simgen.calibration.pixels import Size
from simgen.dataset.format.layout import US_PER_S, View
from simgen.dataset.provenance.lineage import import_record
from simgen.dataset.write.shard_writer import ShardWriter
from simgen.errors import InputError
from simgen.events import Events
from simgen.exchange.importer.clip import ClipReport, NewClip, add_events_in_clip, grid_views
from simgen.exchange.readers.images import as_8bit_frame
from simgen.exchange.recording import BATCH_EVENTS
from simgen.exchange.video.brightness import brightness, is_grey
from simgen.exchange.video.options import VideoOptions
from simgen.exchange.video.trimmed_frames import TrimmedFrames, open_trimmed_frames
from simgen.formatting import counted
from simgen.scenario.clip import Sampling
from simgen.scenario.ranges import draw
from simgen.scenario.sensor import EIGHT_BIT_LOG_EPS
from simgen.scenario.settings import Settings
from simgen.seeds import derive_seed, stream
from simgen.sensor import REVISION, Sensor, make_sensor
from simgen.sensor.models.photometric import for_8_bit_frames

if TYPE_CHECKING:
    from simgen.sensor.interpolation import InterpolatingSensor

_FRAMES_PER_WRITE = 16


@dataclass(frozen=True)
class VideoViewReport:
    view: View
    source: str
    frames: int
    steps: int
    """The sensor's steps: one for each frame after the first, and one for each that was interpolated."""
    steps_at_max_rate: int
    max_motion_px: float | None
    events: int

    def __str__(self) -> str:
        words = [counted(self.frames, "frame"), f"{self.steps - self.frames + 1:,} more interpolated"]
        return f"{self.source}: {', '.join(words)}, {counted(self.events, 'event')}"


@dataclass(frozen=True)
class VideoReport(ClipReport):
    """What ``import_videos`` made. ``shard`` is the new file."""

    model: str
    threshold_pos: float
    threshold_neg: float
    views: list[VideoViewReport]

    def facts(self) -> dict[str, str]:
        sensor = f"{self.model}, with thresholds +{self.threshold_pos:.3g} and -{self.threshold_neg:.3g}"
        return super().facts() | {"sensor": sensor} | {f"view {report.view}": str(report) for report in self.views}


def import_videos(paths: Sequence[Path], root: Path, options: VideoOptions | None = None) -> VideoReport:
    """Add one ``derived`` clip to the data set ``root``, by running the sensor on a video or folder for each view.

    Bad input raises ``InputError`` and leaves nothing behind.
    """
    options = options or VideoOptions()
    if len(paths) > 1 and not options.grid:
        raise InputError(f"{len(paths)} sources need --grid ROWSxCOLS; import separate clips one at a time")
    settings, views = options.settings(), grid_views(paths, options.grid, "sources")
    clip = NewClip(paths, root, "derived", options)
    opened, start_us, end_us = open_trimmed_frames(paths, options)
    sources = dict(sorted(zip(views, opened, strict=True)))
    first_image = _first_image(list(sources.values()))
    setup = _SensorSetup.of(settings, options, first_image, start_us)
    setup.sensor(views[0])  # Refuses a model that cannot run, before anything is written.
    with clip.open(views, Size.of(first_image), start_us, end_us, setup.attributes(sources)) as writer:
        reports = [_simulate(writer, view, source, setup) for view, source in sources.items()]
        names = ("steps", "steps_at_max_rate", "max_motion_px") if options.interpolate else ("steps",)
        writer.set_attributes({name: max(getattr(report, name) or 0 for report in reports) for name in names})
    return VideoReport(writer.path, writer.header, start_us, settings.sensor.model, views=reports, **setup.thresholds)


@dataclass(frozen=True)
class _SensorSetup:
    settings: Settings
    options: VideoOptions
    seed: int
    thresholds: dict[str, float]
    start_us: int

    @classmethod
    def of(cls, settings: Settings, options: VideoOptions, first_image: np.ndarray, start_us: int) -> "_SensorSetup":
        sensor = settings.sensor
        if sensor.model == "ideal" and "log_eps" not in sensor.model_fields_set and first_image.dtype == np.uint8:
            sensor = sensor.model_copy(update={"log_eps": EIGHT_BIT_LOG_EPS[sensor.domain]})
        if sensor.model == "photometric" and first_image.dtype == np.uint8:
            sensor = for_8_bit_frames(sensor)
        # Seeding from the first image gives each video its own noise, which stays the same when the file is renamed.
        seed = derive_seed(settings.seed, hashlib.sha256(first_image.tobytes()).hexdigest())
        thresholds = {key: draw(getattr(sensor, key), stream(seed, key)) for key in ("threshold_pos", "threshold_neg")}
        return cls(settings.model_copy(update={"sensor": sensor}), options, seed, thresholds, start_us)

    def sensor(self, view: View) -> "Sensor | InterpolatingSensor":
        sensor = make_sensor(self.settings.sensor, seed=derive_seed(self.seed, "sensor", *view), **self.thresholds)
        if not self.options.interpolate:
            return sensor
        from simgen.sensor.interpolation import InterpolatingSensor  # Only now, since it loads OpenCV.

        return InterpolatingSensor(sensor, Sampling(**self.settings.sampling.model_dump(exclude_none=True)))

    def attributes(self, sources: dict[View, TrimmedFrames]) -> dict[str, Any]:
        options, stored = self.options, self.settings.stored()
        unpublished = ("clip", "split", "licence", "timestamps", "changes")
        made_with = {key: value for key, value in vars(options).items() if key not in unpublished}
        made_with |= {key: stored[key] for key in ("seed", "sensor", "sampling")} | {"sensor_revision": REVISION}
        listed = [
            {"name": s.source.path.resolve().name, "format": s.source.format, "licence": options.licence, "view": view}
            for view, s in sources.items()
        ]
        facts = {"seed": self.settings.seed, **self.thresholds}
        # Leave out the last frame, or consecutive parts of one video, which share that frame, would seem to overlap.
        record = import_record([(s.source.path, s.numbers[:-1]) for s in sources.values()])
        return {"sources": listed, "imported_from": record, "made_with": made_with, **facts}


def _first_image(sources: list[TrimmedFrames]) -> np.ndarray:
    """Return the first view's first image, after checking that the other views have its size."""
    images = (next(source.frames())[1] for source in sources)
    first = next(images)
    for video, image in zip(sources[1:], images, strict=True):
        if Size.of(image) != Size.of(first):
            sizes = f"{video.source.path} is {Size.of(image)}, but {sources[0].source.path} is {Size.of(first)}"
            raise InputError(f"{sizes}; an array's views have one size, which --size can set")
    return first


def _simulate(writer: ShardWriter, view: View, video: TrimmedFrames, setup: _SensorSetup) -> VideoViewReport:
    sensor, duration_us, before = setup.sensor(view), writer.header.duration_us, writer.event_count
    key_interval_us, last_key = US_PER_S / setup.settings.frames.rate_hz, -1
    count, name = len(video.numbers), str(video.source.path)
    given = setup.settings.sensor
    is_linear = given.linear_frames == str(video.source.size) and is_grey(next(video.frames())[1])
    waiting: list[Events] = []
    waiting_events = 0
    for t_us, image in tqdm(video.frames(), name, count + video.lead_in, leave=False, unit=" frames", disable=None):
        t_us -= setup.start_us
        waiting.append(sensor.step(brightness(image, given.domain, is_linear), t_us))
        waiting_events += len(waiting[-1])
        if len(waiting) >= _FRAMES_PER_WRITE or waiting_events >= BATCH_EVENTS:
            add_events_in_clip(writer, view, Events.joined(waiting))
            waiting, waiting_events = [], 0
        # Keep the first frame of each key-frame interval. The extra microsecond allows for rounded frame times.
        if setup.options.frames and 0 <= t_us <= duration_us and (key := int((t_us + 1) // key_interval_us)) > last_key:
            writer.add_view_frame(view, t_us, as_8bit_frame(image))
            last_key = key
    steps: tuple[int, int, float | None] = count - 1, 0, None
    if not isinstance(sensor, Sensor):
        waiting.append(sensor.finish())
        steps = sensor.steps, sensor.steps_at_max_rate, sensor.max_motion_px
    add_events_in_clip(writer, view, Events.joined(waiting))
    return VideoViewReport(view, name, count, *steps, writer.event_count - before)
