"""A real camera: its lens, its place in the array and its clock."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from simgen.calibration.pixels import Size

_NEWTON_STEPS = 30
_NUDGE = 1e-7
_TOLERANCE_PX = 1e-4


@dataclass(frozen=True)
class Camera:
    """A pinhole behind one of Kalibr's lens models. Points on its plane are x / z + 1j * y / z, and pixels x + 1j y."""

    size: Size
    intrinsics: tuple[float, ...]
    """fx, fy, cx, cy."""
    model: Literal["radtan", "equidistant"] = "radtan"
    coefficients: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)
    """k1, k2, p1, p2 for radtan, and k1 to k4 for equidistant."""
    from_first: np.ndarray = field(default_factory=lambda: np.eye(4))
    """(4, 4): takes a point from the first camera's axes to this one's, in metres."""
    time_shift_s: float = 0.0
    """Added to its times to reach a clock that all cameras share."""
    topic: str = ""

    @property
    def position_m(self) -> np.ndarray:
        """(3), in the first camera's axes."""
        return -self.from_first[:3, :3].T @ self.from_first[:3, 3]

    def project(self, points: np.ndarray) -> np.ndarray:
        """The pixels that see these points of the plane."""
        fx, fy, cx, cy = self.intrinsics
        squared = points.real**2 + points.imag**2
        if self.model == "equidistant":
            radius = np.sqrt(squared).clip(min=_NUDGE)
            angle = np.arctan(radius)
            bent = points * (angle / radius * np.polyval([*self.coefficients[::-1], 1], angle**2))
        else:
            k1, k2, p1, p2 = self.coefficients
            radial = 1 + (k1 + k2 * squared) * squared
            bent = points * (radial + 2 * (p2 * points.real + p1 * points.imag)) + complex(p2, p1) * squared
        return fx * bent.real + cx + 1j * (fy * bent.imag + cy)

    def unproject(self, pixels: np.ndarray) -> np.ndarray:
        """The points of the plane that these pixels see, by Newton's method, or NaN where the model has none."""
        fx, fy, cx, cy = self.intrinsics
        points = (pixels.real - cx) / fx + 1j * (pixels.imag - cy) / fy
        todo = np.ones(points.shape, bool)
        with np.errstate(all="ignore"):
            for _ in range(_NEWTON_STEPS):
                guess = points[todo]
                seen = self.project(guess)
                miss = pixels[todo] - seen
                along_x, along_y = ((self.project(guess + nudge) - seen) / _NUDGE for nudge in (_NUDGE, 1j * _NUDGE))
                area = _cross(along_x, along_y)
                # Past the radius where the polynomial turns back, it describes no lens.
                step = np.where(area > 0, (_cross(miss, along_y) + 1j * _cross(along_x, miss)) / area, np.nan)
                points[todo] = guess + step
                todo[todo] = np.abs(miss) > _TOLERANCE_PX
        points[todo] = np.nan
        return points


def _cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first.real * second.imag - first.imag * second.real
