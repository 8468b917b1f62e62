"""A trained EPIT, as ``simgen.evaluation`` and ``infer`` use it."""

from dataclasses import dataclass, field

import numpy as np
import torch

from lfgen_models.epit.building import build_network, settings_of
from lfgen_models.epit.network import Epit
from lfgen_models.epit.scenes import TILINGS
from lfgen_models.epit.settings import EpitSettings
from lfgen_models.training import Weights, load_weights
from simgen import InputError
from simgen.evaluation import Task, Window, picture_scale

_ON_GRID = 1e-3


@dataclass(frozen=True)
class EpitMethod:
    network: Epit
    settings: EpitSettings
    tiling: str = "seamless"
    trained_maps: tuple[str, ...] = ()
    trained_fingerprints: frozenset[str] = field(default=frozenset(), repr=False)

    @property
    def tasks(self) -> tuple[Task, ...]:
        return (self.settings.task,)

    @property
    def parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters())

    @property
    def scales(self) -> tuple[int, ...]:
        return (self.settings.scale,) if self.settings.task == "spatial" else ()

    def upscale(self, low: np.ndarray, scale: int) -> np.ndarray:
        """Luma (U, V, h, w) to (U, V, h * scale, w * scale)."""
        if scale not in self.scales:
            raise InputError(f"this EPIT was not trained to enlarge {scale} times")
        return self.apply(low[..., None])[..., 0]

    def interpolate(self, corners: np.ndarray, views: int) -> np.ndarray:
        """Luma (2, 2, H, W) to (views, views, H, W)."""
        if (side := self.settings.grid_side) != views:
            raise InputError(f"this EPIT-ASR makes {side}x{side} views, not {views}x{views}; give --views {side}")
        return self.apply(corners[..., None])[..., 0]

    def generate(self, corners: np.ndarray, coordinates: np.ndarray, window: Window, seed: int) -> np.ndarray:
        """Count maps (2, 2, 2, H, W) to those (N, 2, H, W) at ``coordinates``, which must lie on its grid."""
        side, scale = self.settings.grid_side, picture_scale(corners)
        places = np.rint(coordinates * (side - 1)).astype(int)
        if np.abs(places.clip(0, side - 1) - coordinates * (side - 1)).max() > _ON_GRID:
            raise InputError(f"this EPIT-ASR makes only the views of a {side}x{side} grid; give --views {side}")
        counts = np.moveaxis(self.apply(np.moveaxis(corners, 2, -1) / scale), -1, 2).clip(0) * scale
        counts[:: side - 1, :: side - 1] = corners
        return counts[places[:, 0], places[:, 1]]

    def apply(self, images: np.ndarray) -> np.ndarray:
        """The network on a whole scene (U, V, H, W, planes)."""
        return TILINGS[self.tiling](self.network, self.tensor(images))[0].cpu().numpy()

    def tensor(self, images: np.ndarray) -> torch.Tensor:
        """A batch of one, on the network's device."""
        return torch.from_numpy(np.array(images[None], np.float32, order="C")).to(self.network.stem.weight.device)

    def flops(self, shape: tuple[int, int, int, int]) -> int:
        """Multiply-adds of the layers as the paper defines them, and of attention to the keys in reach."""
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
    if tiling not in TILINGS:
        raise InputError(f"--tiling must be {' or '.join(TILINGS)}, not {tiling!r}")
    state = weights.weights()
    settings = settings_of(weights, state)
    network = build_network(settings)
    load_weights(network, state, weights.path, "its tensors are not those of EPIT")
    trained = (tuple(card.data.trained_maps), card.trained_fingerprints) if (card := weights.card) else ()
    return EpitMethod(network.to(device).eval().requires_grad_(False), settings, tiling, *trained)
