"""Run the v2e package itself as a sensor."""

import atexit
import logging
import threading
from dataclasses import asdict
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from simgen.errors import InputError
from simgen.seeds import derive_seed
from simgen.sensor.kernels.keys import PendingStep, pack_all
from simgen.sensor.kernels.response import WHITE_GREY
from simgen.sensor.models.v2e.sensor import V2eBase

_GLOBAL_GENERATOR = threading.Lock()
_LEAVE_GENERATORS_ALONE = 0
"""Given any other seed, v2e reseeds the global generators of torch, NumPy and Python."""


def import_v2e() -> ModuleType:
    """Import ``v2ecore.emulator``, or raise an ``InputError`` that says why it cannot be had."""
    try:
        return import_module("v2ecore.emulator")
    except (ImportError, OSError) as error:
        cause = " ".join(str(error).split())
        raise InputError(
            f"the model v2e-upstream needs the v2e package ({cause}); install it from "
            "https://github.com/SensorsINI/v2e, or use the built-in model v2e"
        ) from error


class UpstreamV2eSensor(V2eBase):
    """The v2e package's ``EventEmulator``, on the CPU, with its own pixel model and evenly spaced times.

    It takes the arguments of ``V2eSensor``, except those for hot pixels.
    v2e draws from torch's global generator, so each sensor swaps its own state in for a step, and they take turns.
    """

    _model = "v2e-upstream"

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.refractory_period_s = 0.0  # The package applies the period itself, by another rule.
        emulator_module = import_v2e()
        # It warns about each frame without events.
        logging.getLogger(emulator_module.__name__).setLevel(logging.ERROR)
        values = {key: value for key, value in asdict(self.parameters).items() if not key.startswith("hot_pixel")}
        self._emulator = emulator_module.EventEmulator(**values, seed=_LEAVE_GENERATORS_ALONE, device="cpu")
        atexit.unregister(self._emulator.cleanup)  # That would keep it alive for ever, and it has no files to close.
        self._torch = import_module("torch")
        self._random_state = self._torch.Generator().manual_seed(derive_seed(self._seed, "sensor")).get_state()

    def count_ramps(self, step_us: int) -> int:
        """The package gets the frames as they are, so that its events can be reproduced without simgen."""
        return 1

    def _start(self, frame: np.ndarray) -> None:
        self._height, self._width = frame.shape
        self._generate(frame, 0.0)

    def _begin(self, pixels: np.ndarray, start_us: int, step_us: int) -> PendingStep:
        return partial(self._advance, pixels, start_us, step_us), False

    def _advance(self, pixels: np.ndarray, start_us: int, step_us: int) -> np.ndarray:
        rows = self._generate(pixels.reshape(self._height, self._width), step_us * 1e-6)
        if rows is None:
            return np.empty(0, np.int64)
        t_s, x, y, sign = rows.astype(np.float64).T
        indices = (y * self._width + x).astype(np.int64)
        offsets_us = np.clip(np.rint(t_s * 1e6), 0, step_us - 1).astype(np.int64)
        return pack_all(offsets_us, indices, sign > 0)[np.argsort(indices, kind="stable")]

    def _generate(self, frame: np.ndarray, step_s: float) -> np.ndarray | None:
        with _GLOBAL_GENERATOR, self._torch.random.fork_rng(devices=[]):
            self._torch.set_rng_state(self._random_state)
            rows = self._emulator.generate_events(frame.astype(np.float64) * WHITE_GREY, step_s)
            self._random_state = self._torch.get_rng_state()
        # v2e keeps time in float32 seconds, so its clock is wound back to 0 after every step.
        self._emulator.t_previous = 0.0
        if period_s := self.parameters.refractory_period_s:
            # The last events' times move back with the clock. They are clamped, since v2e would fire any pixel whose
            # last event lay more than a period before time 0.
            self._emulator.timestamp_mem.sub_(step_s).clamp_(min=-period_s)
        return rows
