"""A trained EPIT as a method that ``simgen eval`` scores and ``simgen infer`` applies."""

import numpy as np
import torch

from lfgen_models.epit.network import Epit, build_network
from lfgen_models.epit.settings import EpitSettings
from lfgen_models.epit.tiling import TILINGS
from lfgen_models.method import NetworkMethod
from lfgen_models.training import Weights
from simgen import InputError
from simgen.evaluation import EvalTask, Window, picture_scale

_GRID_TOLERANCE = 1e-3


class EpitMethod(NetworkMethod):
    """Applies EPIT to whole scenes, for the one task that it was trained for."""

    network: Epit

    def __init__(self, network: Epit, settings: EpitSettings, tiling: str = "seamless") -> None:
        super().__init__(network)
        self.settings, self.tiling = settings, tiling
        self.tasks: tuple[EvalTask, ...] = (settings.task,)

    @property
    def scales(self) -> tuple[int, ...]:
        return (self.settings.scale,) if self.settings.task == "spatial" else ()

    def upscale(self, low: np.ndarray, scale: int) -> np.ndarray:
        """Enlarge luma (U, V, h, w) to (U, V, h * scale, w * scale)."""
        if scale not in self.scales:
            raise InputError(f"this EPIT was not trained to enlarge {scale} times")
        return self.apply(low[..., None])[..., 0]

    def interpolate(self, corners: np.ndarray, views: int) -> np.ndarray:
        """Make luma (views, views, H, W) from the corners (2, 2, H, W)."""
        if (side := self.settings.grid_side) != views:
            raise InputError(f"this EPIT-ASR makes {side}x{side} views, not {views}x{views}; give --views {side}")
        return self.apply(corners[..., None])[..., 0]

    def generate(self, corners: np.ndarray, coordinates: np.ndarray, window: Window, seed: int) -> np.ndarray:
        """From count maps (2, 2, 2, H, W), make those (N, 2, H, W) at ``coordinates``, which must lie on its grid."""
        side, scale = self.settings.grid_side, picture_scale(corners)
        places = np.rint(coordinates * (side - 1)).astype(int)
        if np.abs(places.clip(0, side - 1) - coordinates * (side - 1)).max() > _GRID_TOLERANCE:
            raise InputError(f"this EPIT-ASR makes only the views of a {side}x{side} grid; give --views {side}")
        counts = np.moveaxis(self.apply(np.moveaxis(corners, 2, -1) / scale), -1, 2).clip(0) * scale
        counts[:: side - 1, :: side - 1] = corners
        return counts[places[:, 0], places[:, 1]]

    def apply(self, images: np.ndarray) -> np.ndarray:
        """Run the network on a whole scene (U, V, H, W, planes), in tiles if need be."""
        return TILINGS[self.tiling](self.network, self.as_batch(images))[0].cpu().numpy()

    def as_batch(self, images: np.ndarray) -> torch.Tensor:
        """Return the images as a float32 batch of one on the network's device."""
        return self.to_device(np.array(images[None], np.float32, order="C"))

    def flops(self, shape: tuple[int, int, int, int]) -> int:
        """Count the multiply-adds for one input (U, V, H, W): the paper's unfused layers, and windowed attention."""
        rows, cols, height, width = shape
        network, head, tokens = self.network, self.network.head, rows * cols * height * width

        def weights(*modules: torch.nn.Module) -> int:
            return sum(weight.numel() for module in modules for weight in module.parameters() if weight.ndim > 1)

        uses = 2 if network.settings.shared else 1
        total = tokens * (weights(network.stem, network.stem_convolutions) + uses * weights(network.blocks))
        if self.settings.task == "spatial":
            total += tokens * (weights(head.expand) + head.scale**2 * weights(head.output))
        else:
            total += height * width * (weights(head) + (self.settings.grid_side**2 - 1) * weights(head.output))
        for direction in network.settings.directions:
            views, pixels = (rows, height) if direction == "vertical" else (cols, width)
            reach = pixels if network.settings.reach_px is None else network.settings.reach_px
            pairs = sum(min(pixel + reach + 1, pixels) - max(pixel - reach, 0) for pixel in range(pixels))
            keys = pairs * (1 if network.settings.single_view else views)
            total += network.settings.blocks * 2 * network.settings.sizes[1] * keys * tokens // pixels
        return total


def load_method(weights: Weights, *, device: torch.device, tiling: str = "seamless") -> EpitMethod:
    """Load a checkpoint or one of the authors' files. ``tiling`` is a key of ``TILINGS``."""
    if tiling not in TILINGS:
        raise InputError(f"--tiling must be {' or '.join(TILINGS)}, not {tiling!r}")
    settings = weights.settings(EpitSettings)
    return EpitMethod(build_network(settings).requires_grad_(False), settings, tiling).load(weights, device)
