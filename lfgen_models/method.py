"""The base class that lets ``simgen eval`` score a trained network, and the choice of its device."""

from collections.abc import Collection
from typing import Self

import numpy as np
import torch

from lfgen_models.training import Weights, load_weights
from simgen import InputError


class NetworkMethod:
    """A base class for wrapping a network as a method of ``simgen.evaluation``.

    A subclass adds ``tasks`` and their calls, from ``ImageMethod`` or ``EventMethod``.
    """

    trained_maps: Collection[str] = ()
    trained_fingerprints: Collection[str] = ()

    def __init__(self, network: torch.nn.Module) -> None:
        self.network = network

    @property
    def name(self) -> str:
        """What messages call the network."""
        return type(self.network).__name__

    @property
    def identity(self) -> dict[str, str | int]:
        """What decides its results beside the weights. ``simgen infer`` stores this with them."""
        return {}

    @property
    def parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters())

    def load(self, weights: Weights, device: torch.device) -> Self:
        """Load a checkpoint's tensors, and note its training data, so that ``eval`` can mark scores on that data."""
        advice = "" if weights.card else ", so name its code with --network FILE.py:CLASS"
        load_weights(self.network, weights.weights(), weights.path, f"its tensors are not those of {self.name}{advice}")
        self.network.to(device).eval()
        if card := weights.card:
            self.trained_maps, self.trained_fingerprints = card.data.trained_maps, card.trained_fingerprints
        return self

    def to_device(self, array: np.ndarray) -> torch.Tensor:
        """Return the array as a tensor on the network's device."""
        return torch.from_numpy(array).to(next(self.network.parameters()).device)


def choose_device(name: str | None) -> torch.device:
    """Return the device that ``--device`` names. The default is a GPU if there is one."""
    gpu = torch.accelerator.current_accelerator(check_available=True)
    if name is None:
        return gpu or torch.device("cpu")
    gpus = [gpu.type, *(f"{gpu.type}:{index}" for index in range(torch.accelerator.device_count()))] if gpu else []
    if name not in ("cpu", *gpus):
        raise InputError(f"--device {name}: torch finds only {', '.join(['cpu', *gpus])} here")
    return torch.device(name)
