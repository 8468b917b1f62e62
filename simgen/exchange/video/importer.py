"""Making a shard from one video or folder of frames for each view."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from simgen.calibration.pixels import Size
from simgen.dataset.format import layout
from simgen.dataset.format.header import Header
from simgen.dataset.format.layout import US_PER_S, View
from simgen.dataset.provenance.lineage import chosen_split, import_record
from simgen.dataset.write.collection import add_clip, check_can_add
from simgen.dataset.write.shard_writer import ShardWriter
from simgen.errors import InputError
from simgen.events import Events
from simgen.exchange.importer import cameras
from simgen.exchange.recording import PIECE_EVENTS
from simgen.exchange.video.brightness import brightness
from simgen.exchange.video.options import VideoOptions
from simgen.exchange.video.trimmed_frames import Footage, open_footage
from simgen.formatting import counted
from simgen.scenario.clip import Sampling
from simgen.scenario.ranges import draw
from simgen.scenario.sensor import EIGHT_BIT_LOG_EPS
from simgen.scenario.settings import Settings
from simgen.seeds import derive_seed, stream
from simgen.sensor import REVISION, Sensor, make_sensor
from simgen.sensor.interpolation import InterpolatingSensor
from simgen.version import __version__

_FRAMES_A_WRITE = 16


@dataclass(frozen=True)
class ViewReport:
    view: View
    source: str
    frames: int
    steps: int
    """The sensor's: one for each frame after the first, and one for each that was interpolated."""
    steps_at_max_rate: int
    max_motion_px: float | None
    events: int

    def __str__(self) -> str:
        words = [counted(self.frames, "frame"), f"{self.steps - self.frames + 1:,} more interpolated"]
        return f"{self.source}: {', '.join(words)}, {counted(self.events, 'event')}"


@dataclass(frozen=True)
class VideoReport:
    shard: Path
    header: Header
    t_offset_us: int
    model: str
    threshold_pos: float
    threshold_neg: float
    views: list[ViewReport]

    def to_json(self) -> str:
        return json.dumps(asdict(self) | {"header": self.header.model_dump()}, indent=2, default=str)

    def facts(self) -> dict[str, str]:
        """The figures in words, by heading."""
        header = self.header
        return {
            "shard": str(self.shard),
            "rig": f"{header.rows}x{header.cols} views of {header.width}x{header.height} pixels",
            "duration": f"{header.duration_us / US_PER_S:.6f} s, from {self.t_offset_us / US_PER_S:.6f} s",
            "sensor": f"{self.model}, with thresholds +{self.threshold_pos:.3g} and -{self.threshold_neg:.3g}",
            **{f"view {report.view}": str(report) for report in self.views},
        }


def import_videos(paths: Sequence[Path], root: Path, options: VideoOptions | None = None) -> VideoReport:
    """Add one ``derived`` clip to the folder ``root``. Bad input raises ``InputError`` and leaves nothing there."""
    options = options or VideoOptions()
    settings, views = options.settings(), _views(paths, options)
    clip = options.clip or cameras.default_clip_name(paths)
    split = chosen_split(paths, options.split)
    layout.shard_path(root, split, "derived", clip)
    check_can_add(root, clip)
    opened, start_us, end_us = open_footage(paths, options)
    sources = dict(sorted(zip(views, opened, strict=True)))
    first_image = _first_image(list(sources.values()))
    plan = _Plan.of(settings, options, first_image, start_us)
    (rows, cols), (width, height) = options.grid or (1, 1), Size.of(first_image)
    shape = {"rows": rows, "cols": cols, "width": width, "height": height}
    header = Header(kind="derived", clip=clip, split=split, duration_us=end_us - start_us, **shape)
    with add_clip(root, header, plan.attributes(sources), list(sources)) as writer:
        reports = [_simulate(writer, view, source, plan) for view, source in sources.items()]
        steps = {name: max(getattr(report, name) or 0 for report in reports) for name in _step_attributes(options)}
        writer.set_attributes(steps)
    return VideoReport(writer.path, header, start_us, settings.sensor.model, views=reports, **plan.thresholds)


@dataclass(frozen=True)
class _Plan:
    settings: Settings
    options: VideoOptions
    seed: int
    thresholds: dict[str, float]
    start_us: int

    @classmethod
    def of(cls, settings: Settings, options: VideoOptions, first_image: np.ndarray, start_us: int) -> "_Plan":
        sensor = settings.sensor
        if sensor.model == "ideal" and "log_eps" not in sensor.model_fields_set and first_image.dtype == np.uint8:
            sensor = sensor.model_copy(update={"log_eps": EIGHT_BIT_LOG_EPS[sensor.domain]})
        # So each video has noise of its own, and keeps it when it is renamed.
        seed = derive_seed(settings.seed, hashlib.sha256(first_image.tobytes()).hexdigest())
        thresholds = {key: draw(getattr(sensor, key), stream(seed, key)) for key in ("threshold_pos", "threshold_neg")}
        return cls(settings.model_copy(update={"sensor": sensor}), options, seed, thresholds, start_us)

    def sensor(self, view: View) -> Sensor | InterpolatingSensor:
        sensor = make_sensor(self.settings.sensor, seed=derive_seed(self.seed, "sensor", *view), **self.thresholds)
        sampling = Sampling(**self.settings.sampling.model_dump(exclude_none=True))
        return InterpolatingSensor(sensor, sampling) if self.options.interpolate else sensor

    def attributes(self, sources: dict[View, Footage]) -> dict[str, Any]:
        options, stored = self.options, self.settings.stored()
        unpublished = ("clip", "split", "licence", "timestamps", "changes")
        made_with = {key: value for key, value in vars(options).items() if key not in unpublished}
        made_with |= {key: stored[key] for key in ("seed", "sensor", "sampling")} | {"sensor_revision": REVISION}
        listed = [
            {"name": s.film.path.resolve().name, "format": s.film.format, "licence": options.licence, "view": view}
            for view, s in sources.items()
        ]
        facts = {"t_offset_us": self.start_us, "simgen_version": __version__, "seed": self.settings.seed}
        # Without the last frame, with which the next part of a video begins.
        record = import_record([(source.film.path, source.numbers[:-1]) for source in sources.values()])
        return {"sources": listed, "imported_from": record, "made_with": made_with, **facts, **self.thresholds}


def _views(paths: Sequence[Path], options: VideoOptions) -> list[View]:
    rows, cols = options.grid or (1, 1)
    if max(rows, cols) > cameras.MAX_VIEWS_A_SIDE:
        raise InputError(f"{rows}x{cols} views are over the limit of {cameras.MAX_VIEWS_A_SIDE} a side")
    if len(paths) > 1 and not options.grid:
        raise InputError(f"{len(paths)} sources need --grid ROWSxCOLS; import separate clips one at a time")
    if rows * cols != len(paths) or not paths:
        raise InputError(f"a grid of {rows}x{cols} views needs {rows * cols} sources, not {len(paths)}")
    return cameras.grid_views(paths, rows, cols)


def _first_image(sources: list[Footage]) -> np.ndarray:
    """The first view's, once the others' are known to be like it."""
    images = (next(source.frames())[1] for source in sources)
    first = next(images)
    for source, image in zip(sources[1:], images, strict=True):
        if Size.of(image) != Size.of(first):
            sizes = f"{source.film.path} is {Size.of(image)}, but {sources[0].film.path} is {Size.of(first)}"
            raise InputError(f"{sizes}; an array's views have one size, which --size can set")
    return first


def _step_attributes(options: VideoOptions) -> tuple[str, ...]:
    return ("steps", "steps_at_max_rate", "max_motion_px") if options.interpolate else ("steps",)


def _simulate(writer: ShardWriter, view: View, source: Footage, plan: _Plan) -> ViewReport:
    sensor, duration_us, before = plan.sensor(view), writer.header.duration_us, writer.event_count
    key_interval_us, last_key = US_PER_S / plan.settings.frames.rate_hz, -1
    count, name = len(source.numbers), str(source.film.path)
    waiting: list[Events] = []
    for t_us, image in tqdm(source.frames(), name, count + source.lead_in, leave=False, unit=" frames", disable=None):
        t_us -= plan.start_us
        waiting.append(sensor.step(brightness(image, plan.settings.sensor.domain), t_us))
        if len(waiting) >= _FRAMES_A_WRITE or sum(map(len, waiting)) >= PIECE_EVENTS:
            _write(writer, view, waiting)
        # A microsecond is spared, since frames' times are rounded.
        if plan.options.frames and 0 <= t_us <= duration_us and (key := int((t_us + 1) // key_interval_us)) > last_key:
            writer.add_view_frame(view, t_us, _key_frame(image))
            last_key = key
    if isinstance(sensor, InterpolatingSensor):
        waiting.append(sensor.finish())
    _write(writer, view, waiting)
    made = writer.event_count - before
    if isinstance(sensor, InterpolatingSensor):
        return ViewReport(view, name, count, sensor.steps, sensor.steps_at_max_rate, sensor.max_motion_px, made)
    return ViewReport(view, name, count, count - 1, 0, None, made)


def _write(writer: ShardWriter, view: View, waiting: list[Events]) -> None:
    """Move the events that lie within the clip from ``waiting`` to the shard."""
    events = Events.joined(waiting)
    rows = slice(*np.searchsorted(events.t, [0, writer.header.duration_us]))
    writer.add_events(view, Events(events.x[rows], events.y[rows], events.t[rows], events.p[rows]))
    waiting.clear()


def _key_frame(image: np.ndarray) -> np.ndarray:
    image = image if image.dtype == np.uint8 else np.rint(image.clip(0, 1) * 255).astype(np.uint8)
    return image[..., 0] if image.shape[2] == 1 else image
