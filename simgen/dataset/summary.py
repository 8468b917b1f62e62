"""What a data set or shard holds, from attributes alone."""

import json
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from simgen.dataset import layout
from simgen.dataset.manifest import planned_shard_path, read_manifest, read_plan
from simgen.dataset.shard import Shard
from simgen.errors import DamagedDataError


@dataclass(frozen=True)
class Summary:
    """Figures cover the finished, readable clips. None means not recorded."""

    path: str
    format_version: int
    clips_done: int
    clips_planned: int
    splits: dict[str, dict[str, int]]
    """``done`` and ``planned`` clips by split."""
    maps: list[str]
    rigs: list[dict[str, int]]
    """Each different ``rows``, ``cols``, ``width`` and ``height``; a sound data set has one."""
    baseline_m: tuple[float, float] | None
    """Least and greatest, like the thresholds."""
    threshold_pos: tuple[float, float] | None
    threshold_neg: tuple[float, float] | None
    duration_s: float
    size_bytes: int
    key_frames: int
    labels: list[str]
    events: int | None
    events_per_pixel_per_s: float | None
    bytes_per_event: float | None
    """Of the events' groups, with their indexes and HDF5's own records."""
    max_motion_px: float | None
    damaged: list[str]
    """One line for each shard that could not be opened. Only ``verify`` finds all damage."""
    settings: dict[str, Any] | None

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2)

    def facts(self) -> dict[str, str]:
        """The figures in words, by heading."""
        facts = {
            "clips": f"{self.clips_done} of {self.clips_planned} done",
            "splits": ", ".join(f"{name} {n['done']} of {n['planned']}" for name, n in self.splits.items()),
            "maps": ", ".join(self.maps),
            "rig": "; ".join("{rows}x{cols} views of {width}x{height} pixels".format(**rig) for rig in self.rigs),
            "baseline": _span(self.baseline_m, "{} m"),
            "thresholds": ", ".join(
                filter(None, [_span(self.threshold_pos, "ON {}"), _span(self.threshold_neg, "OFF {}")])
            ),
            "duration": f"{self.duration_s:g} s",
            "size": tqdm.format_sizeof(self.size_bytes, "B"),
            "key frames": f"{self.key_frames:,}" + (f" with {', '.join(self.labels)}" if self.labels else ""),
            "events": "not recorded" if self.events is None else f"{self.events:,}",
            "event rate": _figure(self.events_per_pixel_per_s, "events per pixel per second"),
            "event size": _figure(self.bytes_per_event, "bytes an event"),
            "largest motion": _figure(self.max_motion_px, "px in one step"),
        }
        return {name: text for name, text in facts.items() if text and (self.clips_done or name in ("clips", "splits"))}

    def to_text(self) -> str:
        rows = [*self.facts().items(), *(("unreadable", line) for line in self.damaged)]
        return "\n".join([f"{self.path} (format {self.format_version})", *(f"  {a:<16}{b}" for a, b in rows)])


def summarise(path: str | Path) -> Summary:
    """Summarise a shard, or a data set that may be unfinished. It reads no events or images."""
    path = Path(path)
    if path.is_file():
        shard = Shard(path)
        version, settings = shard.attributes["format_version"], shard.attributes.get("settings")
        return _summary(path, version, settings, [shard], Counter([shard.header.split]), [])

    manifest = read_manifest(path)
    planned = {planned_shard_path(path, clip) for plan in layout.find_plans(path) for clip in read_plan(plan)}
    found = layout.find_shards(path)
    shards, damaged = [], []
    for file in found:
        try:
            shards.append(Shard(file))
        except DamagedDataError as error:
            damaged.append(str(error))
    splits = Counter(map(layout.split_of, planned.union(found)))
    return _summary(path, manifest.format_version, manifest.settings, shards, splits, damaged)


def _summary(
    path: Path, version: int, settings: Any, shards: list[Shard], planned: Counter[str], damaged: list[str]
) -> Summary:
    def values(name: str) -> list[Any]:
        return [shard.attributes[name] for shard in shards if name in shard.attributes]

    def extremes(name: str) -> tuple[float, float] | None:
        return (min(found), max(found)) if (found := values(name)) else None

    done = Counter(shard.header.split for shard in shards)
    rigs = [shard.header.model_dump(include={"rows", "cols", "width", "height"}) for shard in shards]
    filmed = [shard for shard in shards if shard.event_views]
    events = sum(map(_event_count, filmed))
    pixel_us = sum(len(s.event_views) * s.header.width * s.header.height * s.header.duration_us for s in filmed)
    sized = len(values("event_bytes")) == len(filmed)
    return Summary(
        path=str(path),
        format_version=version,
        clips_done=len(shards),
        clips_planned=planned.total(),
        splits={name: {"done": done[name], "planned": planned[name]} for name in sorted(planned)},
        maps=sorted(set(values("map"))),
        rigs=list({tuple(rig.values()): rig for rig in rigs}.values()),
        baseline_m=extremes("baseline_m"),
        threshold_pos=extremes("threshold_pos"),
        threshold_neg=extremes("threshold_neg"),
        duration_s=sum(values("duration_us")) / layout.US_PER_S,
        size_bytes=sum(shard.path.stat().st_size for shard in shards),
        key_frames=sum(len(shard.frame_times_us) for shard in shards),
        labels=sorted({name for shard in shards for name in shard.label_names}),
        events=events if filmed else None,
        events_per_pixel_per_s=events * layout.US_PER_S / pixel_us if pixel_us else None,
        bytes_per_event=sum(values("event_bytes")) / events if events and sized else None,
        max_motion_px=max(values("max_motion_px"), default=None),
        damaged=damaged,
        settings=settings,
    )


def _event_count(shard: Shard) -> int:
    return shard.attributes["event_count"] if "event_count" in shard.attributes else int(shard.event_counts().sum())


def _figure(value: float | None, unit: str) -> str:
    return "" if value is None else f"{value:.2f} {unit}"


def _span(extremes: tuple[float, float] | None, template: str) -> str:
    return template.format(" to ".join(dict.fromkeys(f"{value:.3g}" for value in extremes))) if extremes else ""
