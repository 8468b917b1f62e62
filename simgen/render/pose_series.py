"""Work out a scene's poses at many times in one call, which costs little more than one time does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from simgen.render.scene import PosesAt, ScenePoses


@dataclass(frozen=True)
class PoseSeries:
    """A ``PosesAt`` made of a function from times in seconds (T,) to the poses at each."""

    at_times: Callable[[np.ndarray], list[ScenePoses]]

    def __call__(self, t_s: float) -> ScenePoses:
        return self.at_times(np.array([t_s], float))[0]


def poses_at_times(poses_at: PosesAt, times_us: Sequence[int]) -> list[ScenePoses]:
    if times_us and isinstance(poses_at, PoseSeries):
        return poses_at.at_times(np.array(times_us) / 1e6)
    return [poses_at(t_us / 1e6) for t_us in times_us]
