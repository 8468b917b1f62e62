"""How much work a GPU is given at once, and the memory that this takes."""

MAX_STEPS = 32
"""The most steps in a batch. The host's work for a batch hardly depends on their number."""
LONGEST_BATCH_US = 50_000
"""A batch ends early if its steps are long."""
BATCH_EVENTS = 20_000_000
"""It also ends once it would have this many events, at the rate of the batch before."""
_BATCH_PIXELS = 75_000_000
"""Over all of a batch's steps."""
PASS_PIXELS = 16_000_000
"""The renderer draws this many pixels at once, or one whole frame if that is more."""

_FIXED_BYTES = 1.5e9
"""A CUDA context, a town, and the faces in sight."""
_DRAWN_PIXEL_BYTES, _STEP_PIXEL_BYTES, _RIG_PIXEL_BYTES = 100, 24, 400
"""Samples and lists; drawings, queued frames and events; and the whole pictures and the sensors' state."""


def steps_in_batch(rig_pixels: int) -> int:
    return min(max(_BATCH_PIXELS // rig_pixels, 1), MAX_STEPS)


def worker_memory_bytes(rig_pixels: int) -> float:
    """Estimate the GPU memory of a worker at night, which is the most, by counting its buffers."""
    by_pixel = steps_in_batch(rig_pixels) * _STEP_PIXEL_BYTES + _RIG_PIXEL_BYTES
    return _FIXED_BYTES + max(PASS_PIXELS, rig_pixels) * _DRAWN_PIXEL_BYTES + rig_pixels * by_pixel
