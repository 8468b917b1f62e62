"""Shards of a textured plane whose events move by a known disparity from view to view."""

import numpy as np
from scipy.ndimage import gaussian_filter

from simgen.dataset.format import layout
from simgen.dataset.format.manifest import write_manifest, write_plan
from tests.dataset.clips import MANIFEST, Clip, events, header

WINDOW_US = 33_000
MAPS = {"one": "train", "two": "train", "three": "val", "four": "test"}
QUICK = [
    *(
        f"{stage}.{change}"
        for stage in ("guide", "vae", "lfe_vae", "diffusion")
        for change in ("crop_px=16", "batch=2")
    ),
    "diffusion.guide_disparity_px=6",
    "diffusion.guide_planes=6",
    "guide.channels=8",
    "diffusion.channels=[16,16,16,16]",
    "diffusion.adapter_channels=[8,8,8,8]",
    "diffusion.optimiser=adam",
    "data.windows_per_clip=2",
]
"""Changes to ``tiny`` that make a step take milliseconds."""


def plane(seed, grid=(3, 3), size=(32, 32), disparity_px=1, noisy=True):
    """Count maps (U, V, 2, H, W). With ``noisy``, each view rounds the same pattern in its own way."""
    rng = np.random.default_rng(seed)
    field = gaussian_filter(rng.normal(size=np.add(size, np.multiply(grid, disparity_px))), 1.2)
    field = 3 * field / field.std()
    rates = np.maximum(np.stack([-field, field]) - 1.5, 0)
    views = np.array(
        [
            [rates[:, u * disparity_px :, v * disparity_px :][:, : size[0], : size[1]] for v in range(grid[1])]
            for u in range(grid[0])
        ]
    )
    return np.floor(views + (rng.random(views.shape) if noisy else 0.5)).astype(np.int32)


def write_clip(path, windows, *, views=None, spare_us=0, attributes=None, **header_changes):
    """A shard whose 33 ms windows hold the count maps ``windows`` (T, U, V, 2, H, W)."""
    count, rows, cols, _, height, width = np.shape(windows)
    sizes = {"rows": rows, "cols": cols, "height": height, "width": width, "duration_us": count * WINDOW_US + spare_us}
    clip = Clip(header(**sizes, **header_changes), attributes or {})
    for u, v in views or clip.head.views:
        counts = np.asarray(windows)[:, u, v]
        window, p, y, x = np.repeat(np.nonzero(counts), counts[counts > 0], axis=1)
        clip.events[u, v] = events(window * WINDOW_US + WINDOW_US // 2, x, y, p)
    return clip.write(path)


def write_planes(root, grid=(3, 3), size=(32, 32), windows=2):
    write_manifest(root, MANIFEST)
    for number, (name, split) in enumerate(MAPS.items()):
        clip = f"{name}-00"
        entry = {"name": clip, "split": split, "map": name, "region": 0, "duration_us": windows * WINDOW_US}
        write_plan(root, name, [entry])
        counts = [plane([number, window], grid, size) for window in range(windows)]
        write_clip(layout.shard_path(root, split, name, clip), counts, attributes={"map": name}, clip=clip, split=split)
    return root
