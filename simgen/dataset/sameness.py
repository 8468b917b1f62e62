"""Which differences between stored settings or plans leave a clip's data the same."""

from collections.abc import Mapping
from typing import Any

from simgen.dataset.manifest import differences


def clip_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Without ``regions``, which says how many clips a map gets and changes none of them."""
    return {key: value for key, value in settings.items() if key != "regions"}


def town_sha256(clip: Mapping[str, Any]) -> str | None:
    """What a plan's entry knows an OpenDRIVE town by: its roads, or its file's bytes in older plans."""
    return clip.get("roads_sha256") or clip.get("xodr_sha256")


def differing_keys(clip: Mapping[str, Any], other: Mapping[str, Any]) -> list[str]:
    """Of two entries of a plan. A town's file may have been saved again between them."""
    ignored = "xodr_sha256" if "roads_sha256" in clip and "roads_sha256" in other else "roads_sha256"
    return [key for key, _, _ in differences(clip, other) if key != ignored]


def is_same_clip(clip: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    return not differing_keys(clip, other)
