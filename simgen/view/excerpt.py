"""Choosing what a preview shows."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from simgen.dataset.format import layout
from simgen.dataset.format.layout import US_PER_S, View
from simgen.dataset.read.dataset import open_dataset
from simgen.dataset.read.shard import Shard
from simgen.errors import InputError, SimgenError
from simgen.formatting import clip_time_text

DEFAULT_CLIPS = 4
DEFAULT_WINDOW_US = US_PER_S


@dataclass(frozen=True)
class Excerpt:
    """A window of one clip."""

    shard: Shard
    start_us: int
    end_us: int

    @property
    def frame(self) -> int:
        """The key frame nearest to the window's start. There must be one."""
        return int(np.abs(self.shard.frame_times_us - self.start_us).argmin())

    @cached_property
    def frame_times_us(self) -> np.ndarray:
        """The times of the central view's frames. There must be a view with frames."""
        return self.shard.view_frame_times_us(self.central(self.shard.frame_views))

    @property
    def frame_us(self) -> int:
        """Of those, the one nearest to the window's start."""
        return int(self.frame_times_us[np.abs(self.frame_times_us - self.start_us).argmin()])

    def central(self, views: list[View]) -> View:
        """Of ``views``, the one nearest to the array's centre."""
        header = self.shard.header
        return min(views, key=lambda view: math.dist(view, (header.rows // 2, header.cols // 2)))


def choose_shards(path: Path, names: Sequence[str]) -> list[Shard]:
    """The named clips, or else a few that cover as many splits and maps as they can."""
    if path.is_file():
        shard = Shard(path)
        if others := sorted(set(names) - {shard.header.clip}):
            raise InputError(f"{path}: holds the clip {shard.header.clip!r}, not {others[0]!r}")
        return [shard]
    dataset = open_dataset(path)
    if names:
        return [dataset[name] for name in dict.fromkeys(names)]
    if not dataset:
        raise SimgenError(f"{path}: has no finished clip yet")

    shown: Counter[Path] = Counter()
    chosen: list[Shard] = []
    left = list(dataset.paths)
    while left and len(chosen) < DEFAULT_CLIPS:
        pick = min(left, key=lambda p: (shown[p.parent], shown[p.parent.parent], layout.split_of(p) != "train"))
        shown.update([pick.parent, pick.parent.parent])
        left.remove(pick)
        chosen.append(Shard(pick))
    return chosen


def choose_window(shard: Shard, start_s: float | None, duration_s: float | None) -> Excerpt:
    """By default a second that starts on a key frame near the clip's middle."""
    clip_us = shard.header.duration_us
    if start_s is not None and not 0 <= start_s * US_PER_S < clip_us:
        raise InputError(
            f"a start of {start_s:g} s is outside {shard.header.clip}, which lasts {clip_time_text(clip_us)}"
        )
    if duration_s is not None and not 1 <= duration_s * US_PER_S < math.inf:
        raise InputError(f"the duration must be finite and at least a microsecond, not {duration_s:g} s")
    length_us = DEFAULT_WINDOW_US if duration_s is None else round(duration_s * US_PER_S)
    if start_s is None:
        centred_us = max(clip_us - length_us, 0) // 2
        start_us = int(max(shard.frame_times_us[shard.frame_times_us <= centred_us], default=centred_us))
    else:
        start_us = min(round(start_s * US_PER_S), clip_us - 1)
    return Excerpt(shard, start_us, min(start_us + length_us, clip_us))
