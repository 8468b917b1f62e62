"""Validate S2D-LFE during training, on fixed time windows of a few held-out clips."""

from collections.abc import Callable, Sequence

import numpy as np
from einops import rearrange

from lfgen_models.training import Item, Validation
from simgen import Shard
from simgen.evaluation import corners_of, fixed_windows, novel_views, picture_scale, psnr, read_count_grid, to_picture

_CLIPS = 4
_WINDOWS_PER_CLIP = 2


def validate(make: Callable[[np.ndarray, Shard], np.ndarray], items: Sequence[Item], window_us: int) -> Validation:
    """Score the views between the corners. ``make`` takes true count maps (U, V, 2, H, W) and their clip."""
    scores: list[float] = []
    pictures: dict[str, np.ndarray] = {}
    made_events = true_events = 0.0
    for item in items[:: -(-len(items) // _CLIPS)]:
        header = item.source.header
        side = min(header.rows, header.cols)
        for window in fixed_windows(header.duration_us, window_us, _WINDOWS_PER_CLIP):
            truth = read_count_grid(item.source, window)[:side, :side].astype(np.float32)
            scored = novel_views(side, side) & truth.any((2, 3, 4))
            if not scored.any():
                continue
            result = make(truth, item.source)
            both = to_picture(np.stack([result, truth]), picture_scale(corners_of(truth)))
            scores += psnr(both[0], both[1], 3)[scored].tolist()
            made_events, true_events = made_events + result[scored].sum(), true_events + truth[scored].sum()
            middle_row = rearrange(both[:, side // 2], "kind v c h w -> (kind h) (v w) c")
            pictures.setdefault("result-above-truth", np.rint(middle_row * 255).astype(np.uint8))
    if not scores:
        return Validation({})
    return Validation({"psnr": float(np.mean(scores)), "event_ratio": float(made_events / true_events)}, pictures)
