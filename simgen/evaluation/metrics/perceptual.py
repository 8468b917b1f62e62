"""Learned and no-reference scores, from pyiqa. Its licence is non-commercial, so simgen never installs it."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib.util import find_spec

import numpy as np

from simgen.errors import InputError, SimgenError

PERCEPTUAL_SCORES = ("lpips", "niqe", "brisque", "musiq")
_NEEDS_TRUTH = ("lpips",)


class Perceptual:
    """Computes the named scores. With no names it loads nothing and returns nothing."""

    def __init__(self, names: Sequence[str] = (), device: str | None = None) -> None:
        if unknown := [name for name in names if name not in PERCEPTUAL_SCORES]:
            raise InputError(f"--iqa takes {', '.join(PERCEPTUAL_SCORES)}, not {unknown[0]!r}")
        if names and find_spec("pyiqa") is None:
            raise InputError(f"{names[0]} needs pyiqa; if its non-commercial licence suits you: pip install pyiqa")
        self._metrics = {}
        for name in names:
            import pyiqa

            with redirect_stdout(sys.stderr):  # It prints while loading, which would spoil --json.
                self._metrics[name] = pyiqa.create_metric(name, device=device)

    def __call__(self, result: np.ndarray, truth: np.ndarray | None) -> dict[str, list[float]]:
        """Return each score for each of the pictures (N, 3, H, W). No-reference scores of a blank picture are NaN."""
        scores = {}
        for name in self._metrics:
            if name not in _NEEDS_TRUTH:
                scores[name] = [self._score(name, picture) if np.ptp(picture) else np.nan for picture in result]
            elif truth is not None:
                scores[name] = [self._score(name, *pair) for pair in zip(result, truth, strict=True)]
        return scores

    def _score(self, name: str, *pictures: np.ndarray) -> float:
        import torch

        try:
            return float(self._metrics[name](*(torch.from_numpy(picture.clip(0, 1))[None] for picture in pictures)))
        except (AssertionError, RuntimeError) as error:
            height, width = pictures[0].shape[1:]
            raise SimgenError(f"pyiqa's {name} failed on a picture of {width}x{height}: {error}") from error
