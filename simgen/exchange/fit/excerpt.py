"""Read the part of a recording that is fitted. It has limits, so time and memory do not grow with the file."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import numpy as np

from simgen.calibration.pixels import Size
from simgen.dataset.format.layout import US_PER_S
from simgen.dataset.read.shard import Shard
from simgen.errors import InputError
from simgen.events import Events
from simgen.exchange.compare.sources import central_view, open_source
from simgen.exchange.compare.statistics import Statistics, measure
from simgen.exchange.recording import MAX_SIDE_PX, Frame, Hints, Recording
from simgen.exchange.video.brightness import brightness, is_grey
from simgen.luminance import Domain
from simgen.worlds.rendered.time_steps import LEAD_IN_US

MAX_DURATION_S = 60
MAX_EVENTS = 8_000_000
MAX_FRAME_PIXELS = 64_000_000
MAX_PIXELS = 1920 * 1080
MIN_DURATION_US = 50_000
MIN_EVENTS = 200
MISALIGNED_ADVICE = "give --frame-shift SECONDS, or --no-frames to fit without them"
_MAX_SILENCE_US = 10_000
"""A file whose first event comes this soon after its own origin of time was recording from then on."""
_MIN_FRAME_GAP_US = 4000
"""Frames that follow sooner than this are skipped. They would use up the limit and tell nothing new."""


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """The options of ``simgen fit``."""

    start_s: float = 0.0
    """Seconds to skip, at the start."""
    duration_s: float = 10.0
    """The most that is read. Reading also stops at 8 million events, or at 64 million pixels of frames."""
    camera: str | None = None
    """A topic or serial number in a file, or a shard's view as ``ROW,COLUMN``. None is the only or central one."""
    frames: bool = True
    frame_shift_s: float = 0.0
    """Added to the frames' times."""
    domain: Domain | None = None
    """The ``sensor.domain`` to fit for. None is a simulated shard's own, or else the one that the frames are in."""
    linear_frames: bool | None = None
    """Whether the frames are linear, as a DAVIS's are, or sRGB. None takes a real camera's grey frames for linear."""
    replay: bool = True
    """Whether thresholds that the frames give only roughly are adjusted until simulated events match the real ones."""
    size: Size | None = None
    """The sensor's size, for a file that has no frames and does not state it."""
    hints: Hints = field(default_factory=Hints)

    def __post_init__(self) -> None:
        if not 0 <= self.start_s < 1e6:
            raise InputError(f"--start must be from 0 to a million seconds, not {self.start_s:g}")
        if not MIN_DURATION_US / US_PER_S <= self.duration_s <= MAX_DURATION_S:
            limits = f"{MIN_DURATION_US / US_PER_S:g} to {MAX_DURATION_S}"
            raise InputError(f"--duration must be from {limits} seconds, not {self.duration_s:g}")
        if not abs(self.frame_shift_s) < 1e10:
            raise InputError(f"--frame-shift must be a number of seconds, not {self.frame_shift_s:g}")
        if self.domain not in (None, "display", "linear"):
            raise InputError(f"--domain must be display or linear, not {self.domain}")
        if self.size and not 0 < min(self.size) <= max(self.size) <= MAX_SIDE_PX:
            raise InputError(f"--size {self.size} is outside the limit of 1 to {MAX_SIDE_PX} pixels a side")


@dataclass(frozen=True)
class Excerpt:
    """One camera's events and frames in memory. Times run from 0 to ``duration_us``."""

    name: str
    size: Size
    duration_us: int
    events: Events
    frame_times_us: np.ndarray
    """int64 (N)."""
    frames: np.ndarray
    """float16 (N, H, W): the brightness in ``domain``, with white at 1."""
    domain: Domain = "display"
    is_simulated: bool = False
    """Whether simgen made the events, so that the frames are on their clock and show what the sensor saw."""
    running_s: float = 0.0
    """How long the pixels are known to have been running before the excerpt."""
    is_size_known: bool = True
    """If not, ``size`` is how far the events reach."""
    were_frames_linear: bool = False
    """Whether the file holds linear frames."""

    def between(self, start_us: int, end_us: int) -> Events:
        """Return the events of a half-open window, without copying."""
        return events_before(self.events.since(start_us), end_us)

    def within(self, pixels: np.ndarray) -> Events:
        """Return the events of the pixels in a bool (H, W) mask."""
        events = self.events
        kept = pixels[events.y, events.x]
        return Events(events.x[kept], events.y[kept], events.t[kept], events.p[kept])

    def statistics(self, start_us: int, end_us: int) -> Statistics:
        """Measure a half-open window."""
        events = self.between(start_us, end_us)
        return measure([replace(events, t=events.t - start_us)], self.size, end_us - start_us)

    def pixels_of(self, events: Events) -> np.ndarray:
        """Return each event's index into a flattened frame."""
        return events.y.astype(np.int32) * self.size.width + events.x

    def counts(self, events: Events) -> np.ndarray:
        """Count some of the events, int64 (2, H, W): OFF and then ON."""
        width, height = self.size
        index = self.pixels_of(events) + events.p.astype(np.int32) * (width * height)
        return np.bincount(index, minlength=2 * width * height).reshape(2, height, width)


def read_excerpt(path: Path, options: FitOptions) -> Excerpt:
    """Read from a shard, a data set's first clip or an event file. Too little to fit raises ``InputError``."""
    source = open_source(path, "choose one, as in --camera {}", options.hints, options.camera)
    excerpt = _from_recording(source, options) if isinstance(source, Recording) else _from_shard(source[0], options)
    if excerpt.duration_us < MIN_DURATION_US or len(excerpt.events) < MIN_EVENTS:
        has = f"{len(excerpt.events):,} events in {excerpt.duration_us / US_PER_S:.3g} s"
        needs = f"{MIN_EVENTS} events and {MIN_DURATION_US / US_PER_S:g} s"
        raise InputError(f"{excerpt.name}: too short to fit, with {has}; it takes {needs} at least")
    return excerpt


def _from_shard(shard: Shard, options: FitOptions) -> Excerpt:
    if shard.is_generated:
        raise InputError(f"{shard.path}: its views were generated, so they show no sensor; fit the clip they came from")
    shard, header, view = shard.raw(), shard.header, central_view(shard, options.camera)
    name = header.clip + (f", view {view}" if len(header.views) > 1 else "")
    start_us = round(options.start_s * US_PER_S)
    if start_us >= header.duration_us:
        raise InputError(f"--start {options.start_s:g}: {name} lasts only {header.duration_us / US_PER_S:g} s")
    end_us = min(start_us + round(options.duration_s * US_PER_S), header.duration_us)
    times_us = shard.view_frame_times_us(view) if view in shard.frame_views else np.empty(0, np.int64)
    times_us = times_us[times_us + round(options.frame_shift_s * US_PER_S) >= start_us]
    frames = (Frame(t_us, shard.nearest_rgb(t_us, [view])[0]) for t_us in times_us.tolist())
    made_with = shard.attributes.get("settings") or shard.attributes.get("made_with") or {}
    sensor, size = made_with.get("sensor", {}), Size(header.width, header.height)
    options = replace(options, domain=options.domain or sensor.get("domain"))
    if options.linear_frames is None and header.kind != "recorded" and sensor.get("linear_frames") != str(size):
        options = replace(options, linear_frames=False)
    events, end_us, _ = _take_events(shard.event_pieces(view, start_us, end_us), start_us, end_us)
    excerpt = _with_frames(name, size, events, frames, (start_us, end_us), options)
    lead_in_us = LEAD_IN_US if made_with.get("world") in ("builtin", "near") else 0
    return replace(excerpt, is_simulated=header.kind != "recorded", running_s=(lead_in_us + start_us) / US_PER_S)


def _from_recording(recording: Recording, options: FitOptions) -> Excerpt:
    if recording.size and options.size not in (None, recording.size):
        raise InputError(f"--size {options.size}: {recording} says that its sensor is {recording.size}")
    recording = replace(recording, size=recording.size or options.size)
    if options.linear_frames is None and recording.format == "v2e HDF5":  # Its frames are an ordinary video's.
        options = replace(options, linear_frames=False)
    pieces = recording.events()
    if (first := next(pieces, None)) is None:
        raise InputError(f"{recording}: holds no events")
    first_us, origin_us = int(first.t[0]), recording.origin_us
    start_us = origin_us if 0 <= first_us - origin_us <= _MAX_SILENCE_US else first_us
    start_us += round(options.start_s * US_PER_S)
    end_us = start_us + round(options.duration_s * US_PER_S)
    events, end_us, goes_on = _take_events(chain([first], pieces), start_us, end_us)
    if not len(events):
        raise InputError(f"{recording}: holds no events in the {options.duration_s:g} s from --start")
    if not goes_on:
        end_us = int(events.t[-1]) + 1
    extent = Size(int(events.x.max()) + 1, int(events.y.max()) + 1)
    frame = next(recording.frames(), None) if options.frames else None
    size = recording.size or (Size.of(frame.image) if frame else extent)
    if extent.width > size.width or extent.height > size.height:
        advice = "give --no-frames to fit without them"
        raise InputError(f"{recording}: its frames are {size}, but its events span {extent} pixels; {advice}")
    excerpt = _with_frames(recording.path.name, size, events, recording.frames(), (start_us, end_us), options)
    if frame and not len(excerpt.frames) and excerpt.duration_us >= MIN_DURATION_US:
        starts = f"they start at {frame.t_us / US_PER_S:.6f} s and the events at {first_us / US_PER_S:.6f} s"
        raise InputError(f"{recording}: no frame lies among the events read, as {starts}; {MISALIGNED_ADVICE}")
    return replace(excerpt, running_s=options.start_s, is_size_known=bool(recording.size or frame))


def _take_events(pieces: Iterable[Events], start_us: int, end_us: int) -> tuple[Events, int, bool]:
    """Return the window's events, its end, which is earlier if it has too many, and whether more events follow."""
    kept, count = [], 0
    for piece in pieces:
        if len(piece := piece.since(start_us)):
            kept.append(piece)
            count += len(piece)
            if count > MAX_EVENTS or piece.t[-1] >= end_us:
                break
    events = Events.joined(kept)
    if count > MAX_EVENTS:
        end_us = min(end_us, int(events.t[MAX_EVENTS]))
    inside = events_before(events, end_us)
    return inside, end_us, len(inside) < count


def events_before(events: Events, end_us: int) -> Events:
    """Return the events before ``end_us``, without copying."""
    count = np.searchsorted(events.t, end_us)
    return Events(events.x[:count], events.y[:count], events.t[:count], events.p[:count])


def _with_frames(
    name: str, size: Size, events: Events, frames: Iterator[Frame], span_us: tuple[int, int], options: FitOptions
) -> Excerpt:
    (start_us, end_us), first = span_us, next(frames, None) if options.frames else None
    is_linear = first is not None and (
        is_grey(np.atleast_3d(first.image)) if options.linear_frames is None else options.linear_frames
    )
    domain = options.domain or ("linear" if is_linear else "display")
    if math.prod(size) > MAX_PIXELS:
        raise InputError(f"{name}: its {size} pixels are over the limit of {MAX_PIXELS:,} for a fit")
    if not len(events):
        raise InputError(f"{name}: holds no events in the {(end_us - start_us) / US_PER_S:g} s that were read")
    times_us: list[int] = []
    images: list[np.ndarray] = []
    for t_us, image in chain([first], frames) if first else ():
        if (t_us := t_us + round(options.frame_shift_s * US_PER_S)) > end_us:
            break
        if t_us >= (times_us[-1] + _MIN_FRAME_GAP_US if times_us else start_us):
            times_us.append(t_us)
            images.append(brightness(np.atleast_3d(image), domain, is_linear).astype(np.float16))
            if len(images) >= max(MAX_FRAME_PIXELS // math.prod(size), 3):
                end_us = t_us
                break
    events = events_before(events, end_us)
    events.t[:] -= start_us
    stack = np.array(images, np.float16).reshape(-1, size.height, size.width)
    frame_times_us = np.array(times_us, np.int64) - start_us
    return Excerpt(name, size, end_us - start_us, events, frame_times_us, stack, domain, were_frames_linear=is_linear)
