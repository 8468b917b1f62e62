"""Time the renderer against Mesa's llvmpipe, on one core each. Needs Linux, Mesa's EGL and ``pip install moderngl``.

llvmpipe gets the same faces, mip maps and shadow maps, our shading in GLSL, and 4x MSAA against our 8x. Frustum
culling, posing and sorting are done for it off the clock, it draws no moving shadows, and it keeps the better time of
with and without a depth pass. It has no occlusion culling by cluster. "Unlit" is one texture look-up and no lighting,
so it bounds what a better shader could gain.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from scripts.benchmarks.llvmpipe import Llvmpipe, prepare_llvmpipe
from scripts.benchmarks.reporting import report_row, report_target, run_benchmark
from simgen.rig import Rig
from simgen.scenario.clip import Clip
from simgen.worlds.streets.scene import drive_through
from simgen.worlds.streets.town.build import build_town
from simgen.worlds.streets.world import StreetWorld

RIG = Rig(5, 5, 346, 260, 70.0, 0.06)
TIMES_S = (0.0, 10.0, 20.0)
TARGET = 5.0


def best_time_s(work: Callable[[], object], repeats: int) -> float:
    """Return the shortest time of a few runs, since the first one also compiles."""
    times_s = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times_s.append(time.perf_counter() - start)
    return min(times_s)


def measure(map_name: str, repeats: int) -> bool:
    drive = drive_through(
        build_town(StreetWorld().find_map(map_name)), Clip("bench", map_name, "train", 0, 0, 1, RIG, 0.1, 0.1)
    )
    renderer = drive.renderer
    mesa = Llvmpipe(renderer.buffers, RIG)
    luminance = np.empty((RIG.rows, RIG.cols, RIG.height, RIG.width), np.float32)
    rgb = np.empty((*luminance.shape, 3), np.uint8)

    def ours(t_s: float) -> None:
        renderer.draw(drive.poses_at(t_s), "display", luminance)

    seconds, triangles, differences = np.zeros(3), [], []
    for t_s in TIMES_S:
        frame = renderer.cull(drive.poses_at(t_s))
        seconds[0] += best_time_s(partial(ours, t_s), repeats)
        for column, bare in ((2, True), (1, False)):
            ways_s = []
            for depth_first in (False, True):
                mesa.prepare(frame, bare=bare, depth_first=depth_first)
                ways_s.append(best_time_s(mesa.draw, repeats))
            seconds[column] += min(ways_s)
        renderer.draw(drive.poses_at(t_s), "display", luminance, rgb)
        linear = mesa.draw()[:, ::-1, :, :3].reshape(rgb.shape) / 255
        theirs = 255 * np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)
        differences.append(np.abs(theirs - rgb).mean())
        triangles.append(mesa.triangles)
    speed, full, bare = len(TIMES_S) * luminance.size / seconds / 1e6
    job, theirs = (
        f"Drawing `{map_name}`, with {np.mean(triangles):,.0f} triangles in view",
        f"llvmpipe: {full:.2f} Mpx/s; {bare:.2f} unlit",
    )
    report_row(job, f"{speed:.1f} Mpx/s", peer=theirs, ratio=speed / full)
    print(f"The pictures differ by {np.mean(differences):.1f} grey levels on average.")
    mesa.context.release()
    return speed / full >= TARGET


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", default=["downtown", "suburb", "forest"])
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    prepare_llvmpipe()
    met = [measure(name, arguments.repeats) for name in arguments.maps]
    report_target(f"{TARGET:g} times as fast as llvmpipe", all(met))


if __name__ == "__main__":
    run_benchmark(main)
