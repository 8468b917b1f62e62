"""Summarise a data set or a shard from its attributes alone, as ``simgen info`` does."""

import json
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from simgen.dataset.check.shortfalls import shortfall_lines
from simgen.dataset.format import layout
from simgen.dataset.format.manifest import planned_clips, read_changes, read_manifest
from simgen.dataset.info.run_status import Activity, read_activity
from simgen.dataset.info.shard_stats import ShardStats, cached_stats, read_stats, stats_from_index, stats_of
from simgen.dataset.read import hub
from simgen.dataset.read.label_series import find_added
from simgen.dataset.read.shard import Shard
from simgen.errors import DamagedDataError
from simgen.formatting import counted, duration_text, facts_text, rig_text, size_text

_MAX_LINES = 20
"""The most clips that the text lists as running, failed or not as asked. JSON has them all."""


@dataclass(frozen=True)
class Summary:
    """What a data set or shard holds. Totals cover the finished, readable clips, and None means not recorded."""

    path: str
    format_version: int
    clips_done: int
    clips_planned: int
    splits: dict[str, dict[str, int]]
    """``done`` and ``planned`` clips by split."""
    maps: list[str]
    rigs: list[dict[str, int]]
    """Each distinct combination of ``rows``, ``cols``, ``width`` and ``height``. A data set from a run has one."""
    baseline_m: tuple[float, float] | None
    """The (minimum, maximum) over the clips. The focus and the two contrast thresholds are given in the same way."""
    focus_m: tuple[float, float] | None
    threshold_pos: tuple[float, float] | None
    threshold_neg: tuple[float, float] | None
    duration_s: float
    size_bytes: int
    key_frames: int
    labels: list[str]
    events: int | None
    events_per_pixel_per_s: float | None
    bytes_per_event: float | None
    """This includes the indexes and HDF5's own records."""
    max_motion_px: float | None
    damaged: list[str] = field(default_factory=list)
    """One line for each shard that could not be opened. Only ``verify`` finds all damage."""
    settings: dict[str, Any] | None = None
    redrawn: dict[str, int] = field(default_factory=dict)
    """Which random draw is in use, for each clip that was drawn again with a new seed."""
    left_out: list[str] = field(default_factory=list)
    activity: Activity = field(default_factory=Activity)
    version_needed: str | None = None
    """The version of simgen that can finish the data set, if this one cannot."""
    shortfalls: list[str] = field(default_factory=list)
    """One line for each clip that lacks something that its scenario or script asked for."""
    assets: dict[str, int] = field(default_factory=dict)
    """How many of the user's own files the clips show, by kind (``mesh`` or ``picture``)."""
    time_of_day_h: tuple[float, float] | None = None
    """The first and last hour of the clips that have lamps. The first is the larger if they span midnight."""
    sky_lux: tuple[float, float] | None = None
    """The (minimum, maximum) of the light that sun and sky give to open ground. The next two are given alike."""
    flicker_hz: tuple[float, float] | None = None
    flicker_share: tuple[float, float] | None = None
    added_labels: dict[str, int] = field(default_factory=dict)
    """What ``simgen label`` has added, such as ``depth at 50 Hz (centre)``, and to how many clips."""
    generated: dict[str, int] = field(default_factory=dict)
    """How many clips have views that were generated, by the network that made them."""

    def to_json(self) -> str:
        """Return what ``simgen info --json`` prints."""
        return json.dumps(asdict(self), indent=2)

    def facts(self) -> dict[str, str]:
        """Return the statistics in words, by their headings."""
        facts = {
            "clips": f"{self.clips_done} of {self.clips_planned} done",
            "splits": ", ".join(f"{name} {n['done']} of {n['planned']}" for name, n in self.splits.items()),
            "drawn again": ", ".join(f"{name}:{draw}" for name, draw in self.redrawn.items()),
            "left out": ", ".join(self.left_out),
            "maps": ", ".join(self.maps),
            "assets": ", ".join(counted(number, f"{kind} file") for kind, number in self.assets.items()),
            "hour": " to ".join(dict.fromkeys(map(_clock_text, self.time_of_day_h or ()))),
            "light": _span(self.sky_lux, "{} lux from the sky"),
            "flicker": _flicker_text(self.flicker_hz, self.flicker_share),
            "rig": "; ".join(map(rig_text, self.rigs)),
            "generated views": ", ".join(f"{counted(n, 'clip')} by {name}" for name, n in self.generated.items()),
            "baseline": _span(self.baseline_m, "{} m"),
            "focus": _span(self.focus_m, "{} m"),
            "thresholds": ", ".join(
                filter(None, [_span(self.threshold_pos, "ON {}"), _span(self.threshold_neg, "OFF {}")])
            ),
            "duration": f"{self.duration_s:g} s",
            "size": size_text(self.size_bytes),
            "key frames": f"{self.key_frames:,}" + (f" with {', '.join(self.labels)}" if self.labels else ""),
            "IMU": f"{imu['rate_hz']:g} Hz" if (imu := (self.settings or {}).get("imu")) else "",
            "added labels": ", ".join(
                name + ("" if clips == self.clips_done else f" in {counted(clips, 'clip')}")
                for name, clips in self.added_labels.items()
            ),
            "events": "not recorded" if self.events is None else f"{self.events:,}",
            "event rate": _figure(self.events_per_pixel_per_s, "events per pixel per second"),
            "event size": _figure(self.bytes_per_event, "bytes an event"),
            "largest motion": _figure(self.max_motion_px, "px in one step"),
        }
        planned = ("clips", "splits", "drawn again", "left out")
        return {name: text for name, text in facts.items() if text and (self.clips_done or name in planned)}

    def to_text(self) -> str:
        """Return what ``simgen info`` prints."""
        rows = [*self.facts().items(), *(("unreadable", line) for line in self.damaged), *self._activity_rows()]
        rows += [("not as asked", line) for line in _shortened(self.shortfalls)]
        return facts_text(f"{self.path} (format {self.format_version})", rows)

    def _activity_rows(self) -> list[tuple[str, str]]:
        now, rows = self.activity, []
        if now.runs:
            left = "" if now.time_left_s is None else f", about {duration_text(now.time_left_s)} left"
            rows.append(("in progress", f"{counted(now.runs, 'run')} making {counted(len(now.running), 'clip')}{left}"))
        elif self.clips_done + len(self.damaged) < self.clips_planned:
            version = f", with {self.version_needed} and not this version" if self.version_needed else ""
            rows.append(("in progress", f"no run; the command that made it resumes{version}"))
        running = [f"{name} {clip['done']:.0%} on {clip['where']}" for name, clip in now.running.items()]
        for heading, lines in (("running", running), ("failed", [": ".join(item) for item in now.failed.items()])):
            rows += [(heading, line) for line in _shortened(lines)]
        return rows


def summarise(path: str | Path) -> Summary:
    """Summarise a shard, or a data set that may be unfinished or at ``hf://``. No events or images are read."""
    path = hub.local_path(path)
    if path.is_file():
        shard = Shard(path)
        version, settings = shard.attributes["format_version"], shard.attributes.get("settings")
        summary = replace(summary_of([stats_of(shard)]), added_labels=count_added([shard.path]))
        return replace(summary, path=str(path), format_version=version, settings=settings)

    manifest, planned, changes = read_manifest(path), planned_clips(path).keys(), read_changes(path)
    found, mirror = hub.find_shards(path), hub.mirror_of(path)
    # Thousands of shards are slow to open, so use a published index or the cache where there is one.
    indexed = (
        {path / row["file"]: stats_from_index(row) for row in mirror.index()} if mirror else cached_stats(path, found)
    )
    shards, damaged = [], []
    for file in found:
        try:
            shards.append(indexed.get(file) or read_stats(file))
        except DamagedDataError as error:
            damaged.append(str(error))
    return replace(
        summary_of(shards, Counter(map(layout.split_of, planned | found))),
        path=str(path),
        format_version=manifest.format_version,
        settings=manifest.settings,
        damaged=damaged,
        added_labels=count_added(found) if mirror or (path / "labels").is_dir() else {},
        redrawn={name: change.draw for name, change in changes.items() if change.draw},
        left_out=[name for name, change in changes.items() if change.draw is None],
        activity=read_activity(path, {shard.stem for shard in planned - found}),
    )


def count_added(shards: Iterable[Path]) -> dict[str, int]:
    """Count the clips that have each kind of added label."""
    counts = Counter(added for shard in shards for added in find_added(shard.absolute()).values())
    return {str(added): counts[added] for added in sorted(counts)}


def shortfall_notes(shards: Iterable[Path]) -> list[str]:
    """Return the lines that ``run`` and ``verify`` print about shortfalls. Damaged shards are skipped."""
    clips = []
    for shard in shards:
        with suppress(DamagedDataError):
            clips.append(read_stats(shard).attributes)
    return [f"Not as asked: {line}" for line in _shortened(shortfall_lines(clips))]


def _shortened(lines: list[str]) -> list[str]:
    return lines if len(lines) <= _MAX_LINES else [*lines[:_MAX_LINES], f"and {len(lines) - _MAX_LINES} more"]


def summary_of(shards: list[ShardStats], planned: Counter[str] | None = None) -> Summary:
    """Summarise any list of finished clips. ``planned`` counts the clips of each split, if more are to come."""

    def values(name: str) -> list[Any]:
        return [shard.attributes[name] for shard in shards if name in shard.attributes]

    def extremes(name: str) -> tuple[float, float] | None:
        return (min(found), max(found)) if (found := values(name)) else None

    done = Counter(values("split"))
    planned = planned or done
    rigs = [{name: shard.attributes[name] for name in ("rows", "cols", "width", "height")} for shard in shards]
    with_events = [(shard.event_views, shard.attributes) for shard in shards if shard.event_views]
    events = sum(clip["event_count"] for _, clip in with_events)
    pixel_us = sum(views * clip["width"] * clip["height"] * clip["duration_us"] for views, clip in with_events)
    has_sizes = len(values("event_bytes")) == len(with_events)
    assets = {(asset["kind"], asset["sha256"], asset["name"]) for used in values("assets") for asset in used}
    return Summary(
        path=".",
        format_version=layout.FORMAT_VERSION,
        clips_done=len(shards),
        clips_planned=planned.total(),
        splits={name: {"done": done[name], "planned": planned[name]} for name in sorted(planned)},
        maps=sorted(set(values("map"))),
        rigs=list({tuple(rig.values()): rig for rig in rigs}.values()),
        baseline_m=extremes("baseline_m"),
        focus_m=extremes("focus_m"),
        threshold_pos=extremes("threshold_pos"),
        threshold_neg=extremes("threshold_neg"),
        duration_s=sum(values("duration_us")) / layout.US_PER_S,
        size_bytes=sum(shard.size_bytes for shard in shards),
        key_frames=sum(shard.key_frames for shard in shards),
        labels=sorted({name for shard in shards for name in shard.labels}),
        events=events if with_events else None,
        events_per_pixel_per_s=events * layout.US_PER_S / pixel_us if pixel_us else None,
        bytes_per_event=sum(values("event_bytes")) / events if events and has_sizes else None,
        max_motion_px=max(values("max_motion_px"), default=None),
        shortfalls=shortfall_lines(shard.attributes for shard in shards),
        assets=dict(Counter(kind for kind, _, _ in sorted(assets))),
        time_of_day_h=_shortest_span_h(values("time_of_day_h")),
        sky_lux=extremes("sky_lux"),
        flicker_hz=extremes("flicker_hz"),
        flicker_share=extremes("flicker_share"),
        generated=dict(Counter(made["network"] for made in values("generated"))),
    )


def _shortest_span_h(hours: list[float]) -> tuple[float, float] | None:
    """Return the first and last hour of the shortest stretch of the clock that holds them all."""
    hours = sorted(hours)
    neighbours = zip(hours, hours[-1:] + hours[:-1], strict=True)
    return max(neighbours, key=lambda pair: (pair[0] - pair[1]) % 24, default=None)


def _clock_text(hour: float) -> str:
    return "{:02d}:{:02d}".format(*divmod(round(hour * 60) % (24 * 60), 60))


def _flicker_text(rates_hz: tuple[float, float] | None, shares: tuple[float, float] | None) -> str:
    if not (rates_hz and shares):
        return ""
    rates = " or ".join(dict.fromkeys(f"{rate_hz:g}" for rate_hz in rates_hz))
    return f"{rates} Hz in {' to '.join(dict.fromkeys(f'{share:.0%}' for share in shares))} of the lamps"


def _figure(value: float | None, unit: str) -> str:
    return "" if value is None else f"{value:.2f} {unit}"


def _span(extremes: tuple[float, float] | None, template: str) -> str:
    rounded = dict.fromkeys(float(f"{value:.3g}") for value in extremes or ())
    return template.format(" to ".join(f"{value:g}" for value in rounded)) if extremes else ""
