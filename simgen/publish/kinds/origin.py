"""Work out where a data set's clips come from: whose work is in them, and which command makes them again."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from simgen.dataset.format import layout
from simgen.dataset.format.equivalence import clip_settings
from simgen.dataset.format.manifest import Change, read_plan
from simgen.dataset.read.shard import Shard
from simgen.lightfield.scene import UNKNOWN_LICENCE
from simgen.publish.kinds import source_files
from simgen.publish.kinds.commands import OUT, command_line, number_list, set_options
from simgen.publish.licences import CARLA, Source
from simgen.scenario.assets import KEY_OF_KIND
from simgen.scenario.loading import DEFAULT_SCENARIO
from simgen.scenario.plan import clip_name
from simgen.scenario.rig import GRID_KEYS
from simgen.scenario.settings import KEYS
from simgen.scenario.splits import CARLA_TOWNS, town_of
from simgen.seeds import derive_seed

_UNSHEARED = "unsheared"
_MAX_DRAWS = 1000
_CARLA_ADDRESS = "HOST:PORT"


@dataclass(frozen=True)
class Origin:
    """How to make the clips again. It is empty unless one run made all of them, or all of their parents."""

    settings: dict[str, Any] | None = None
    command: str | None = None
    draws: dict[str, int | None] = field(default_factory=dict)
    included: list[str] = field(default_factory=list)
    """The files under ``source/`` that the command reads."""
    lacking: dict[str, str] = field(default_factory=dict)
    """The files that it reads and the folder does not have, with their hashes."""


def sources_of(shard: Shard) -> Iterator[Source]:
    """Yield the works of other people that a clip may be derived from."""
    attributes = shard.attributes
    if "xodr_sha256" in attributes:
        yield Source(Path(source_files.town_file(attributes["map"])).name)
    for asset in attributes.get("assets", ()):
        yield Source(f"assets.{KEY_OF_KIND[asset['kind']]}")
    if attributes.get("world") == "carla":
        yield CARLA
        if town_of(attributes["map"]) not in map(town_of, CARLA_TOWNS):
            yield Source(attributes["map"])
    if "world" not in attributes and (shard.header.kind != "simulated" or "sources" in attributes):
        for source in attributes.get("sources") or [{}]:
            yield Source("recordings", source.get("licence") or UNKNOWN_LICENCE)


def find_origin(root: Path, shards: Sequence[Shard], changes: Mapping[str, Change], given: Sequence[Path]) -> Origin:
    """Reconstruct the command. ``given`` are the user's own files, which are copied into the folder."""
    is_run = all(shard.header.kind == "simulated" for shard in shards)
    makers = [shard.attributes if is_run else shard.attributes.get("parent", {}) for shard in shards]
    settings = clip_settings(makers[0].get("settings", {}))
    is_one_run = all(m.get("kind") == "simulated" and clip_settings(m.get("settings", {})) == settings for m in makers)
    if not (settings and is_one_run) or any(shard.is_generated for shard in shards):
        source_files.copy_in(root, {}, given)
        return Origin()

    # A town's file may have been saved again between clips. Use the first clip's, which may be in the folder already.
    towns = {shard.attributes["map"]: shard.attributes.get("xodr_sha256") for shard in reversed(shards)}
    needed = {source_files.town_file(name): sha256 for name, sha256 in towns.items() if sha256}
    scenario = DEFAULT_SCENARIO
    if script_sha256 := settings.get("script_sha256"):
        scenario = source_files.shipped_script(script_sha256) or source_files.SCRIPT
        needed |= {scenario: script_sha256} if scenario == source_files.SCRIPT else {}
    if trajectory_sha256 := settings.get("motion", {}).get("file_sha256"):
        needed[source_files.TRAJECTORY] = trajectory_sha256
    if calibration_sha256 := settings.get("rig", {}).get("calibration_sha256"):
        needed[source_files.CALIBRATION] = calibration_sha256
    included = source_files.copy_in(root, needed, given)

    maps = {name: source_files.town_file(name) if towns[name] else name for name in sorted(towns)}
    draws = {clip: change.draw for clip, change in changes.items()} if is_run else _parents_draws(makers, settings)
    regions = _regions_by_map(root if is_run else None, shards, makers)
    settings["regions"] = most = max(regions.values())
    unplanned = {clip_name(name, region): None for name, count in regions.items() for region in range(count, most)}
    command = run_command(settings, scenario, maps, draws | unplanned, OUT if is_run else _UNSHEARED)
    if not is_run:
        is_black = all(shard.valid([(shard.header.rows // 2, shard.header.cols // 2)]).all() for shard in shards)
        command += "\n" + shear_command(_UNSHEARED, {s.shear_px for s in shards}, "black" if is_black else "crop")
    return Origin(settings, command, draws, included, {n: sha256 for n, sha256 in needed.items() if n not in included})


def _regions_by_map(run: Path | None, shards: Sequence[Shard], makers: Sequence[Mapping[str, Any]]) -> dict[str, int]:
    """Count each map's regions from the run's plans, or else from its clips. The count may differ between maps."""
    regions: dict[str, int] = {}
    for shard, maker in zip(shards, makers, strict=True):
        name = shard.attributes["map"]
        regions[name] = max(regions.get(name, 0), maker["settings"].get("regions", 1))
    return {name: len(read_plan(layout.plan_path(run, name))) for name in regions} if run else regions


def _parents_draws(parents: Sequence[Mapping[str, Any]], settings: Mapping[str, Any]) -> dict[str, int | None]:
    """Find which draw each derived clip's parent was, by trying the seed of each against the parent's plan."""
    plans = [parent["plan"] for parent in parents if "plan" in parent]
    return {
        plan["name"]: draw
        for plan in plans
        if plan["seed"] != settings["seed"]
        for draw in range(1, _MAX_DRAWS)
        if plan["seed"] == derive_seed(settings["seed"], plan["map"], plan["region"], "draw", draw)
    }


def run_command(
    settings: Mapping[str, Any],
    scenario: str,
    maps: Mapping[str, str],
    draws: Mapping[str, int | None],
    out: str = OUT,
) -> str:
    """Return the ``simgen run`` command. It spells out every key, so it stays right if the defaults change.

    ``maps`` gives what to type for each map's name, and ``draws`` each changed clip's draw, or None if it is left out.
    """
    values = {key: value for key, value in settings.items() if key != "script_sha256" and value != {}}
    if "file_sha256" in (motion := values.get("motion", {})):
        values["motion"] = {key: value for key, value in motion.items() if key != "file_sha256"}
        values["motion"]["file"] = source_files.TRAJECTORY
    if "calibration_sha256" in (rig := values.get("rig", {})):
        values["rig"] = {key: value for key, value in rig.items() if key not in (*GRID_KEYS, "calibration_sha256")}
        values["rig"]["calibration"] = source_files.CALIBRATION
    if assets := values.get("assets"):  # The reader must get the folders, so they are named MESHES and TEXTURES.
        folders = {key: key.upper() for key in KEY_OF_KIND.values() if f"{key}_sha256" in assets}
        values["assets"] = folders | {key: value for key, value in assets.items() if not key.endswith("_sha256")}
    if "script_sha256" in settings:
        given = {f"{section}.{key}" for section in ("rig", "motion") for key in values.get(section, {})}
        values |= dict.fromkeys(key for key in _unset_keys(settings) if key not in given)
    absent = [name for name in settings.get("splits", {}) if town_of(name) not in map(town_of, maps)]
    if absent and settings.get("world") != "near":
        values["maps"] = [f"{name}.xodr" for name in absent]  # A town under `splits` must be a known map.
    files, names = ([text for name, text in maps.items() if (text != name) == is_file] for is_file in (True, False))
    options = [("--maps", text) for text in filter(None, [",".join(names), *files])]
    options += [("--carla", _CARLA_ADDRESS)] * (settings.get("world") == "carla")
    options += [("--redraw", f"{clip}:{draw}") for clip, draw in draws.items() if draw]
    options += [("--leave-out", clip) for clip, draw in draws.items() if draw is None]
    return command_line(["run", scenario, "--out", out], [*options, *set_options(values)])


def shear_command(source: str, shears_px: Iterable[int], fill: str) -> str:
    options = [("--format", "shards"), (f"--shears={number_list(sorted(shears_px))}",), ("--shear-fill", fill)]
    return command_line(["convert", source, "--out", OUT], options)


def _unset_keys(settings: Mapping[str, Any]) -> list[str]:
    """List the keys that are None and so are not stored. A script may set them, so the command must clear them."""
    optional = [key.split(".") for key, field in KEYS.items() if field.default is None and "." in key]
    return [f"{section}.{name}" for section, name in optional if section in settings and name not in settings[section]]
