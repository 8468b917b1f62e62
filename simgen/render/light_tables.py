"""Turn spotlights, emissions and tunnels into the records that kernels read, in units of the picture's white."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from simgen.compute.jit import subkernel
from simgen.luminance import LINEAR_WEIGHTS
from simgen.render.materials import Emission
from simgen.render.mesh import plane_axes, unit
from simgen.render.raster.records import EMISSION, NO_SWITCH, NO_TUNNEL, SPOTLIGHT, THROUGH, TUNNEL
from simgen.render.shading.tunnels import APPROACH_M
from simgen.render.spotlights import Spotlight, Tunnel

LINING_M = 0.7
"""A face belongs to a tunnel if its centre is no further than this outside it."""


def _switch_number(switch: int | None) -> int:
    if switch is not None and switch < 0:
        raise ValueError(f"a switch's index must not be negative, but is {switch}")
    return NO_SWITCH if switch is None else switch


def spotlight_table(spotlights: Sequence[Spotlight], white_cd_m2: float, body_count: int) -> np.ndarray:
    """The ``SPOTLIGHT`` records."""
    table = np.zeros(len(spotlights), SPOTLIGHT)
    if not spotlights:
        return table

    def gathered(name: str) -> np.ndarray:
        return np.array([getattr(each, name) for each in spotlights], float)

    if any(each.body is not None and not 0 <= each.body < body_count for each in spotlights):
        raise ValueError(f"a spotlight names a body that is not among the scene's {body_count}")
    forward = unit(gathered("direction"))
    down = np.cross(forward, gathered("across"))
    down = np.where(np.linalg.norm(down, axis=1, keepdims=True) > 1e-6, unit(down), plane_axes(forward)[:, 0])
    tangents = np.tan(np.radians(gathered("cone_deg")))
    table["axes"] = np.stack([np.cross(down, forward) / tangents[:, :1], down / tangents[:, 1:], forward], axis=1)
    colours, strengths = gathered("colour"), gathered("candela") / (np.pi * white_cd_m2)
    table["rgb"] = colours * (strengths / (colours @ LINEAR_WEIGHTS))[:, None]
    table["ripple"], table["beam"] = strengths * gathered("flicker"), 1 - gathered("spill")
    for name in ("position_m", "spill", "reach_m", "radius_m"):
        table[name] = gathered(name)
    table["body"] = [0 if each.body is None else each.body + 1 for each in spotlights]
    table["switch"] = [_switch_number(each.switch) for each in spotlights]
    # With lamps of one kind in a row, the processor predicts which entries of a face's list light and which mirror.
    return table[np.lexsort([table["reach_m"] == 0, table["radius_m"] > 0])]


def emission_record(emission: Emission, white_cd_m2: float, pattern: int) -> np.ndarray:
    """An ``EMISSION`` record. ``pattern`` is the number of its texture."""
    rgb, scale = np.divide(emission.cd_m2, white_cd_m2), np.divide(1, emission.pattern_repeats)
    fields = rgb, emission.flicker, scale, pattern, THROUGH.index(emission.through), _switch_number(emission.switch)
    return np.array(fields, EMISSION)


class TunnelFinder:
    """Has the ``TUNNEL`` records in ``table``, and tells which tunnel a point is in."""

    def __init__(self, tunnels: Sequence[Tunnel]) -> None:
        self.table = np.zeros(len(tunnels), TUNNEL)
        rows = [np.empty((0, 6))]
        for number, (tunnel, record) in enumerate(zip(tunnels, self.table, strict=True)):
            line_m = np.asarray(tunnel.centre_m, float)
            record["portals_m"], record["inwards"] = line_m[[0, -1]], unit(line_m[[1, -2]] - line_m[[0, -1]])
            record["radius_m"] = np.sqrt(2 * tunnel.half_width_m * tunnel.height_m / np.pi)
            before_m, after_m = record["portals_m"] - APPROACH_M * record["inwards"]
            line_m = np.vstack([before_m, line_m, after_m])
            stations_m = np.append(0, np.linalg.norm(np.diff(line_m, axis=0), axis=1).cumsum())
            wanted_m = np.arange(0, stations_m[-1], 0.5)
            columns = [np.interp(wanted_m, stations_m, axis_m) for axis_m in line_m.T]
            rows.append(np.column_stack(np.broadcast_arrays(*columns, tunnel.half_width_m, tunnel.height_m, number)))
        self.rows = np.concatenate(rows)
        """(N, 6): points along the tunnels, each as x, y, z, half width, height and the tunnel's number."""
        self._tree = cKDTree(self.rows[:, :2])

    def at(self, points_m: np.ndarray, faces_up: np.ndarray | bool = False) -> np.ndarray:
        """The number of the tunnel at each of the points (N, 3), or ``NO_TUNNEL``.

        High up, what ``faces_up`` is the hill over a tunnel, and not its inside.
        """
        if not len(self.table):
            return np.full(len(points_m), NO_TUNNEL)
        gaps_m, nearest = self._tree.query(points_m[:, :2], distance_upper_bound=self.rows[:, 3].max() + LINING_M)
        _, _, floor_m, half_width_m, height_m, numbers = self.rows[np.minimum(nearest, len(self.rows) - 1)].T
        top_m = np.where(faces_up, height_m * 0.75, height_m + LINING_M)
        inside = is_in_tunnel.py_func(gaps_m, points_m[:, 2] - floor_m, half_width_m, top_m)  # type: ignore[attr-defined]
        return np.where(inside, numbers, NO_TUNNEL).astype(int)


@subkernel
def is_in_tunnel(gap_m: Any, above_m: Any, half_width_m: Any, top_m: Any) -> Any:
    """Test points by how far they lie beside and above the nearest of a ``TunnelFinder``'s ``rows``."""
    return (gap_m < half_width_m + LINING_M) & (above_m > -2 * LINING_M) & (above_m < top_m)
