"""Where the rig and every body are at one time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


def invert(poses: np.ndarray) -> np.ndarray:
    """The inverses of rigid transforms (..., 4, 4)."""
    inverse = np.zeros_like(poses)
    inverse[..., :3, :3] = np.swapaxes(poses[..., :3, :3], -1, -2)
    inverse[..., :3, 3] = -np.einsum("...ji,...j->...i", poses[..., :3, :3], poses[..., :3, 3])
    inverse[..., 3, 3] = 1
    return inverse


@dataclass(frozen=True)
class Poses:
    world_from_rig: np.ndarray
    """(4, 4)."""
    world_from_body: np.ndarray
    """(B, 4, 4). Body 0 is the town, and its pose is the identity."""
    present: int | None = None
    """The bodies from this number on are not drawn."""

    @cached_property
    def rig_from_body(self) -> np.ndarray:
        return invert(self.world_from_rig) @ self.world_from_body
