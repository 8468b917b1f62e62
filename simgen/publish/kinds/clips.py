"""Verify and describe a data set of clips."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from simgen.dataset.check.quality import quality_problems
from simgen.dataset.format import layout
from simgen.dataset.format.labels import LABELS
from simgen.dataset.format.layout import ShardLocation
from simgen.dataset.format.manifest import planned_clips, read_changes, read_manifest, read_plan
from simgen.dataset.info.shard_stats import MEASURES, stats_from_index, stats_of
from simgen.dataset.provenance.leaks import leaks
from simgen.dataset.read.label_series import find_added
from simgen.dataset.read.shard import Shard
from simgen.dataset.summary import count_added, summary_of
from simgen.dataset.verify import added_problems, mismatches, shard_problems
from simgen.errors import SimgenError
from simgen.files.checksums import stated_sha256
from simgen.files.paths import checksum_path
from simgen.formatting import counted
from simgen.publish.kinds import figures
from simgen.publish.kinds.content import Content, PublishFilter, checksums_of, name_in, progress, refuse_problems
from simgen.publish.kinds.origin import find_origin, sources_of
from simgen.publish.kinds.places import near_places
from simgen.publish.privacy import hdf5_texts

_PRODUCERS = ("kind", "world", "simgen_version", "carla_version", "device")
_DEPTH_FRAMES = 5


def clip_content(root: Path, selection: PublishFilter) -> Content:
    manifest, planned = read_manifest(root), planned_clips(root)
    places, paths, missing = _select(root, planned, selection)
    _verify(root, paths, planned, manifest.model_dump(exclude={"format_version"}), selection.uploaded)

    shards = [Shard(path) for path in paths]
    refuse_problems(list(leaks(shards)))
    plans = {path: read_plan(path) for path in layout.find_plans(root)}
    plans = {
        path: clips for path, clips in plans.items() if places & {ShardLocation(c["split"], c["map"]) for c in clips}
    }
    names = {clip["name"] for clips in plans.values() for clip in clips}
    changes = {name: change for name, change in read_changes(root).items() if name in names}
    origin = find_origin(root, shards, changes, selection.source_files)
    records = [layout.manifest_path(root), *plans, *(layout.change_path(root, name) for name in changes)]
    records += [root / name for name in origin.included]

    added = {file: str(stated_sha256(file)) for path in paths for file in find_added(path)}
    uploaded = {file for file, sha256 in added.items() if selection.uploaded.get(name_in(root, file)) == sha256}
    refuse_problems([problem for shard in shards for problem in added_problems(shard, uploaded)])
    sidecars = [checksum_path(path) for path in (*paths, *added)]
    rows = [_row(root, shard) for shard in shards]
    useless = {shard.header.clip: "; ".join(reasons) for shard in shards if (reasons := quality_problems(shard))}
    notes = [f"{clip} is valid but useless, and the card says so: {why}" for clip, why in useless.items()]
    notes += [f"the card's command needs {name}; give that file with --source" for name in origin.lacking]
    producers = {key: sorted({s.attributes[key] for s in shards if key in s.attributes}) for key in _PRODUCERS}
    near = near_places(shard.attributes["map"] for shard in shards if shard.attributes.get("world") == "near")
    depths_m = [row["median_depth_m"] for row in rows if row["median_depth_m"] is not None]
    facts = {
        "near": near,
        "motions": (motions := sorted({shard.plan.get("motion", {}).get("kind", "vehicle") for shard in shards})),
        "optics": _extremes([shard.plan.get("optics", {}) for shard in shards]),
        "depths_m": np.percentile(depths_m, (0, 50, 100)).tolist() if depths_m else None,
        "manifest": manifest,
        "origin": origin,
        "labels": LABELS,
        "added_labels": count_added(paths),
        "summary": summary_of([stats_from_index(row) for row in rows]),
        "producers": producers,
        "groups": {group for shard in shards for group in shard.groups},
        "shears_px": sorted({shard.shear_px for shard in shards}),
        "is_warped": any(shard.is_warped for shard in shards),
        "camera_arrays": sorted({name for shard in shards for name in shard.groups.get("cameras", ())}),
        "has_lenses": any("intrinsics" in shard.groups.get("cameras", ()) for shard in shards),
        "is_grid": all(shard.attributes.get("rectification", {}).get("is_grid", True) for shard in shards),
        "coarse_clips": sum(bool(shard.attributes.get("steps_at_max_rate")) for shard in shards),
        "assets": summary_of([stats_of(shard) for shard in shards]).facts().get("assets"),
        "missing": len(missing),
        "useless": useless,
    }
    tags = ["event-camera"] * any(row["event_views"] for row in rows) + ["synthetic"] * bool(producers["world"])
    return Content(
        "clips",
        tags=[*tags, *near.tags, *["handheld"] * ("handheld" in motions)],
        data={row["file"]: row["sha256"] for row in rows}
        | {name_in(root, file): sha256 for file, sha256 in added.items()}
        | checksums_of(root, sidecars),
        records=checksums_of(root, records),
        sources=[source for shard in shards for source in sources_of(shard)],
        facts=facts,
        stored_texts={name_in(root, path): hdf5_texts(path) for path in (*paths, *added)}
        | {name_in(root, path): path.read_bytes() for path in (*records, *sidecars)},
        figures=[*figures.clip_previews(shards), *figures.clip_plots(rows)],
        gallery=figures.gallery_clips(shards),
        rows=rows,
        notes=notes,
    )


def _select(
    root: Path, planned: Mapping[Path, Any], selection: PublishFilter
) -> tuple[set[ShardLocation], list[Path], list[Path]]:
    """Return the (split, map) pairs to publish, their finished shards, and their missing shards."""
    if not (found := layout.find_shards(root)):
        raise SimgenError(f"{root}: has no finished clip yet")
    location_by_file = {name_in(root, path): layout.location_of(path) for path in (*planned, *found)}
    places = selection.places(location_by_file)
    paths = [path for path in found if layout.location_of(path) in places]
    missing = sorted(path for path in planned.keys() - found if layout.location_of(path) in places)
    # Missing clips need --partial, except in a part that was not asked for and is only kept on the local card.
    whole = places if selection.uploaded else selection.asked(location_by_file)
    if (needed := [path for path in missing if layout.location_of(path) in whole]) and not (
        selection.partial and paths
    ):
        raise SimgenError(
            f"not published, since {needed[0]} is planned but missing ({counted(len(needed), 'clip')} in all); "
            "finish the run, choose --splits or --maps, or publish the finished clips with --partial"
        )
    return places, paths, missing


def _verify(
    root: Path,
    paths: list[Path],
    planned: Mapping[Path, dict[str, Any]],
    made_with: dict[str, Any],
    uploaded: Mapping[str, str | None],
) -> None:
    """Verify the shards. One that the repository holds is not read whole again, so terabytes resume in minutes."""
    problems = [f"{path}: in no plan, or left out" for path in paths if path not in planned]
    for path in progress(paths):
        if (sha256 := uploaded.get(name_in(root, path))) and sha256 == stated_sha256(path):
            problems += [f"{path}: {fault}" for fault in mismatches(Shard(path), made_with, planned.get(path))]
        else:
            problems += shard_problems(path, made_with, planned.get(path))
    refuse_problems(problems)


def _extremes(records: list[dict[str, float]]) -> dict[str, tuple[float, float]]:
    """Return the least and the greatest value of each key that is ever above 0."""
    values = {key: [each.get(key, 0.0) for each in records] for key in sorted(set().union(*records))}
    return {key: (min(found), max(found)) for key, found in values.items() if any(found)}


def _median_depth_m(shard: Shard) -> float | None:
    """Return the median depth of all but the sky in the middle labelled view, over a few key frames."""
    if "depth" not in shard.label_names or not (count := len(shard.frame_times_us)):
        return None
    view = shard.label_views[len(shard.label_views) // 2]
    frames = np.linspace(0, count - 1, min(count, _DEPTH_FRAMES)).round().astype(int).tolist()
    depth_m = np.stack([shard.labels("depth", frame, [view]) for frame in frames])
    return round(float(np.median(known)), 3) if (known := depth_m[np.isfinite(depth_m) & (depth_m > 0)]).size else None


def _row(root: Path, shard: Shard) -> dict[str, Any]:
    """Return a clip's row in the index, from which ``stats_from_index`` can summarise it without the shard."""
    head, stats = shard.header, stats_of(shard)
    attributes = stats.attributes
    events = attributes["event_count"] if stats.event_views else None
    pixel_s = stats.event_views * head.width * head.height * head.duration_us / layout.US_PER_S
    return {
        "clip": head.clip,
        "split": head.split,
        "map": attributes.get("map"),
        "region": attributes.get("region"),
        "kind": head.kind,
        "generated_by": attributes.get("generated", {}).get("network"),
        "file": name_in(root, shard.path),
        "sha256": shard.sha256,
        "size_bytes": stats.size_bytes,
        **head.model_dump(include={"rows", "cols", "width", "height", "duration_us"}),
        **{name: float(attributes[name]) if name in attributes else None for name in MEASURES},
        "shear_px": shard.shear_px,
        "median_depth_m": _median_depth_m(shard),
        "key_frames": stats.key_frames,
        "labels": " ".join(stats.labels),
        "event_views": stats.event_views,
        "event_count": events,
        "event_bytes": attributes.get("event_bytes") if stats.event_views else None,
        "events_per_pixel_per_s": events / pixel_s if events is not None and pixel_s else None,
    }
