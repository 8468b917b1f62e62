"""Light fields of flat pictures, whose disparity is known exactly."""

import cv2
import numpy as np

from simgen.dataset.format import layout
from simgen.dataset.format.manifest import write_manifest
from tests.dataset.clips import MANIFEST, Clip, events, header

FINE = 3


def plane(seed, shift=2, views=5, height=48, width=56):
    """Random shapes at a disparity of ``shift / FINE`` pixels: uint8 (views, views, height, width, 3)."""
    rng = np.random.default_rng(seed)
    picture = np.full((FINE * height + shift * views, FINE * width + shift * views, 3), 128, np.uint8)
    for _ in range(150):
        corners = rng.integers(picture.shape[1::-1]) + rng.integers(-8 * FINE, 8 * FINE, (3, 2))
        cv2.fillConvexPoly(picture, corners.astype(np.int32), rng.integers(30, 226, 3).tolist())
    crops = [picture[shift * u :, shift * v :][: FINE * height, : FINE * width] for u, v in np.ndindex(views, views)]
    small = [cv2.resize(crop, (width, height), interpolation=cv2.INTER_AREA) for crop in crops]
    return np.reshape(small, (views, views, height, width, 3))


def write_planes(root):
    """A data set with a train, a val and a test map. Bright pixels fire ON events, and dark ones OFF."""
    write_manifest(root, MANIFEST)
    for number, (town, split, frames) in enumerate([("town", "train", 8), ("campus", "val", 1), ("port", "test", 2)]):
        head = header(clip=town, split=split, rows=5, cols=5, height=48, width=56, duration_us=33_000)
        fields = [plane(100 * number + frame, 2 + frame % 2) for frame in range(frames)]
        clip = Clip(head, {"map": town}, pose_times_us=list(range(frames)))
        clip.frames = {t_us: (field, {}) for t_us, field in enumerate(fields)}
        for view in head.views:
            green = fields[0][view][..., 1].astype(int)
            y, x = np.nonzero(abs(green - 128) > 70)
            clip.events[view] = events(np.zeros(len(x)), x, y, green[y, x] > 128)
        clip.write(layout.shard_path(root, split, town, town))
    return root
