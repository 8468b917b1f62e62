"""Add the corners, pavements and crossings of OpenDRIVE junctions, for which files often hold only driving lanes."""

from dataclasses import dataclass

import numpy as np

from simgen.render.mesh import unit
from simgen.worlds.modelling.polylines import connecting_curve, headings, resample, rightward, turn_rad
from simgen.worlds.streets.roads.plan import Band, Ribbon, RoadPlan

_CROSSING_FROM_MOUTH_M = 2.0
_CROSSING_SPANS_M = (3.0, 24.0)  # The narrowest and widest road that gets a zebra crossing.
_HAIRPIN_RAD = 2.5  # Above this turn, two mouths lie side by side and are joined by a straight kerb.


@dataclass(frozen=True)
class Mouth:
    """The end of a road at a junction. Each pair is left and right, looking into the junction."""

    kerbs_m: np.ndarray
    """The two edges (2, 3) of the carriageway."""
    pavements_m: np.ndarray
    """The widths (2,) of the pavements."""
    divided: bool
    """Whether a median or another strip divides the carriageway."""

    @property
    def inward(self) -> np.ndarray:
        return -unit(rightward(self.kerbs_m[1] - self.kerbs_m[0]))


def find_mouth(borders_m: np.ndarray, bands: np.ndarray) -> Mouth | None:
    """Return a road's mouth from its borders (B + 1, 3) and bands (B,), listed from left to right looking in."""
    widths_m = np.linalg.norm(np.diff(borders_m, axis=0), axis=1)
    road = np.flatnonzero((bands == Band.ROAD) & (widths_m > 0.01))
    if not len(road):
        return None
    first, last = road[0], road[-1] + 1
    paved_m = widths_m * (bands == Band.PAVEMENT)
    pavements_m = np.array([paved_m[:first].sum(), paved_m[last:].sum()])
    return Mouth(borders_m[[first, last]], pavements_m, bool((bands[first:last] != Band.ROAD).any()))


def complete_junction(plan: RoadPlan, mouths: list[Mouth]) -> None:
    """Join the mouths' kerbs with rounded corners, surface what lies between them, and add zebra crossings."""
    if len(mouths) < 2:
        return
    middles_m = np.array([mouth.kerbs_m.mean(axis=0) for mouth in mouths])
    # Put the mouths in order, anticlockwise round the junction.
    mouths = [mouths[index] for index in np.argsort(np.angle((middles_m - middles_m.mean(axis=0))[:, :2] @ [1, 1j]))]
    corners_m = [_add_corner(plan, *pair) for pair in zip(mouths, mouths[1:] + mouths[:1], strict=True)]
    plan.aprons_m.append(np.vstack(corners_m))
    for mouth in mouths:
        span_m = np.linalg.norm(mouth.kerbs_m[1] - mouth.kerbs_m[0])
        is_walkable = mouth.pavements_m.all() and not mouth.divided
        if is_walkable and len(mouths) > 2 and _CROSSING_SPANS_M[0] < span_m < _CROSSING_SPANS_M[1]:
            plan.add_zebra_crossing(mouth.kerbs_m + _CROSSING_FROM_MOUTH_M * mouth.inward)


def _add_corner(plan: RoadPlan, mouth: Mouth, following: Mouth) -> np.ndarray:
    """Add the pavement from one mouth to the next on its right, and return its kerb (N, 3)."""
    start_m, end_m = mouth.kerbs_m[1], following.kerbs_m[0]
    if abs(turn_rad(mouth.inward, -following.inward)) > _HAIRPIN_RAD:
        return resample(np.stack([start_m, end_m]))
    kerb_m = connecting_curve(start_m, mouth.inward, end_m, -following.inward)
    widths_m = np.array([mouth.pavements_m[1], following.pavements_m[0]])
    if widths_m.any() and len(kerb_m) > 2:
        first_m, last_m = np.where(widths_m > 0, widths_m, widths_m.max())
        widths_m = np.linspace(first_m, last_m, len(kerb_m))
        heading = np.vstack([mouth.inward, headings(kerb_m)[1:-1], -following.inward])
        back_m = kerb_m + widths_m[:, None] * rightward(heading)
        plan.ribbons.append(Ribbon(np.stack([kerb_m, back_m]), (Band.PAVEMENT,)))
    return kerb_m
