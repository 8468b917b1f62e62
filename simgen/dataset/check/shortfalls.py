"""Describe what a scenario or its script asked of a clip and did not get. Such a clip is still valid."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from simgen.dataset.format import layout
from simgen.formatting import counted

SHORTFALL_ATTRIBUTES = ("script_finished", "walkers_missing")
"""A shard without any of these has no shortfall."""

_CAUSES = {
    "spawn_vehicle": "found no such lane, or no room",
    "spawn_person": "found no room",
    "place": "lay beyond the end of the road",
    "crossing": "found no way across the road",
    "change_lane": "found no free lane on that side",
    "walk_to": "found no clear way",
}


def shortfalls(attributes: Mapping[str, Any]) -> list[str]:
    """Name what a clip lacks: script actions that failed, the end of its script, or walkers that found no pavement."""
    found = [
        f"the script's {each['action']} {_CAUSES[each['action']]} ({each['failed']} of "
        f"{counted(each['asked'], 'call')}, first at {each['first_t_us'] / layout.US_PER_S:g} s)"
        for each in json.loads(attributes.get("script_unmet", "[]"))
    ]
    if not attributes.get("script_finished", 1):
        found.append("the script had not finished when the clip ended")
    if attributes.get("walkers_missing"):
        found.append("there are no walkers, since the map has no pavement near the start")
    return found


def shortfall_lines(clips: Iterable[Mapping[str, Any]]) -> list[str]:
    """Return one line for each clip that has any shortfall, given the clips' attributes."""
    return [f"{clip['clip']}: {'; '.join(found)}" for clip in clips if (found := shortfalls(clip))]
