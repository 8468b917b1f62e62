"""Check simulated cameras from outside: film a chessboard in the near world, and calibrate them with OpenCV.

OpenCV gets only the stored frames and the size of a square. The targets are the focal length within 0.5%, the baseline
within 1%, and the distortion within 0.2 px at every pixel.
"""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml
from scipy.spatial.transform import Rotation

import simgen
from scripts.benchmarks.reporting import report_target, run_benchmark
from simgen.calibration.camera import Camera
from simgen.luminance import srgb_to_linear
from simgen.render.materials import Material
from simgen.render.mesh import MeshBuilder
from simgen.render.renderer import make_renderer
from simgen.render.scene import Body, SceneDescription, ScenePoses
from simgen.scenario.clip import Clip
from simgen.semantics import Semantic
from simgen.worlds.interface import Drive, MapInfo
from simgen.worlds.near.scene import describe_scene
from simgen.worlds.near.world import NearWorld
from simgen.worlds.rendered.drive import RenderedDrive

ACROSS, DOWN, SQUARE_M = 7, 4, 0.025
"""The board's inner corners, and the side of a square."""
CORNERS_M = np.array([(x, y, 0) for y in range(DOWN) for x in range(ACROSS)], np.float32) * SQUARE_M
TARGETS = {"focal_percent": 0.5, "baseline_percent": 1.0, "distortion_px": 0.2}
RATE_HZ = 100
DISTORTIONS = {"radtan": [-0.36, 0.15, 0.002, -0.001], "equidistant": [-0.04, 0.012, -0.05, 0.02]}
_BORDER_PX = 9


class ChessboardWorld(NearWorld):
    """The near world, with a chessboard that is held somewhere else before the rig in each key frame."""

    def surroundings(self, clip: Clip) -> SceneDescription:
        return describe_scene(clip)

    @contextmanager
    def open(self, map_info: MapInfo, clip: Clip, **options: Any) -> Iterator[Drive]:  # type: ignore[override]
        room, cameras = self.surroundings(clip), clip.rig.cameras  # type: ignore[attr-defined]

        def poses_at(t_s: float) -> ScenePoses:
            poses, number = room.poses_at(t_s), round(t_s * RATE_HZ)
            board = poses.world_from_rig @ _rig_from_board(cameras[number % len(cameras)], number // len(cameras))
            return replace(poses, world_from_body=np.concatenate([poses.world_from_body, [board]]))

        scene = replace(room, bodies=[*room.bodies, _board()], poses_at=poses_at)
        with closing(RenderedDrive(clip, make_renderer(scene), poses_at)) as drive:
            yield drive


def _board() -> Body:
    faces = MeshBuilder()
    for y, x in np.ndindex(DOWN + 3, ACROSS + 3):
        is_black = 0 < x < ACROSS + 2 and 0 < y < DOWN + 2 and (x + y) % 2 == 0
        square = np.add([(0, 0, 0), (0, 1, 0), (1, 1, 0), (1, 0, 0)], (x - 2, y - 2, 0)) * SQUARE_M
        faces.add(square, Material(Semantic.STATIC, (0.03 if is_black else 0.5,) * 3, grain=0, glow=0.5))
    return Body(faces.build())


def _rig_from_board(camera: Camera, number: int) -> np.ndarray:
    """Tilt the board at random, and push it from the picture's middle as far as it stays in sight."""
    rng, size = np.random.default_rng(number), complex(*camera.size)
    tilt = Rotation.from_rotvec(rng.uniform(-1, 1, 3) * (0.6, 0.6, 0.2))
    distance_m = SQUARE_M * (ACROSS + 1) * camera.intrinsics[0] / size.real * rng.uniform(1.5, 2.4)
    # Most go to a corner of the picture, where distortion is largest.
    x, y = [(0, 0), (1, 0), (0, 1), (1, 1), rng.random(2), rng.random(2)][number % 6]
    target_px = complex(x * size.real, y * size.imag) - size / 2

    def posed(offset_px: complex) -> np.ndarray:
        (ray,) = camera.unproject(np.array([size / 2 + offset_px]))
        direction, pose = np.array([ray.real, ray.imag, 1]) / np.hypot(abs(ray), 1), np.eye(4)
        pose[:3, :3] = (Rotation.align_vectors(direction, (0, 0, 1))[0] * tilt).as_matrix()
        pose[:3, 3] = direction * distance_m - pose[:3, :3] @ CORNERS_M.mean(axis=0)
        return pose

    def is_in_sight(pose: np.ndarray) -> bool:
        points = CORNERS_M @ pose[:3, :3].T + pose[:3, 3]
        pixels = camera.project((points[:, 0] + 1j * points[:, 1]) / points[:, 2])
        return min(*pixels.real, *pixels.imag, *(size - 1 - pixels).real, *(size - 1 - pixels).imag) > _BORDER_PX

    # Each axis is bisected by itself, so a board that meets one edge slides along it. Where no corner is seen, the
    # fitted polynomial is only extrapolated.
    offset_px = 0j
    for halvings in range(1, 8):
        for step_px in (target_px.real, 1j * target_px.imag):
            offset_px += step_px / 2**halvings * is_in_sight(posed(offset_px + step_px / 2**halvings))
    return np.linalg.inv(camera.from_first) @ posed(offset_px)


def stereo_chain(model: str, width: int, height: int) -> dict[str, Any]:
    """Return a Kalibr chain of two unequal cameras 5 cm apart, of which the second is turned by about 2 degrees."""
    to_second = np.eye(4)
    to_second[:3] = np.c_[Rotation.from_rotvec([0.01, 0.03, -0.02]).as_matrix(), (-0.05, 0.001, 0.002)]
    return {
        f"cam{number}": {
            "camera_model": "pinhole",
            "intrinsics": [focal * width, (focal + 0.004) * width, x * width, y * height],
            "distortion_model": model,
            "distortion_coeffs": [value * (1 - 0.1 * number) for value in DISTORTIONS[model]],
            "resolution": [width, height],
        }
        | ({"T_cn_cnm1": to_second.tolist()} if number else {})
        for number, (focal, x, y) in enumerate([(0.8, 0.48, 0.52), (0.83, 0.51, 0.47)])
    }


def measure(chain: dict[str, Any], folder: Path, frames: int, world: ChessboardWorld) -> dict[str, float]:
    """Simulate a stereo pair, calibrate it from its frames, and return the worse camera's errors."""
    (path := folder / "camchain.yaml").write_text(yaml.safe_dump(chain))
    changes = {"world": "near", "rig.calibration": path, "events": False, "regions": 1, "frames.labels": []}
    changes |= {"frames.rate_hz": RATE_HZ, "duration_s": frames / RATE_HZ}
    chunks = simgen.stream("lfe-syn", "office", changes=changes, world=world)
    seen = [[_find_corners(image) for image in chunk.rgb(0)] for chunk in chunks]
    lenses, errors = [], []
    for number, truth in enumerate(chain.values()):
        lenses.append(_calibrate(truth, [pair[number] for pair in seen if pair[number] is not None]))
        errors.append(_lens_errors(truth, *lenses[-1]))
    pairs = [pair for pair in seen if pair[0] is not None and pair[1] is not None]
    baseline_m = _baseline_m(chain["cam0"]["distortion_model"], lenses, pairs)
    true_m = np.linalg.norm(np.array(chain["cam1"]["T_cn_cnm1"])[:3, 3])
    focal_percent, distortion_px = np.max(errors, axis=0)
    return dict(zip(TARGETS, (focal_percent, 100 * abs(baseline_m / true_m - 1), distortion_px), strict=True))


def _find_corners(rgb: np.ndarray) -> np.ndarray | None:
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    found, corners = cv2.findChessboardCorners(
        grey, (ACROSS, DOWN), flags=cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_FAST_CHECK
    )
    if not found:
        return None
    # Refining a corner takes gradients, which are more exact in linear light, with edges spread over a few pixels.
    light = (255 * srgb_to_linear(grey / 255)).astype(np.float32)
    soft, grid = cv2.GaussianBlur(light, (0, 0), 2), corners.reshape(DOWN, ACROSS, 2)
    reach = int(0.45 * min(np.linalg.norm(np.diff(grid, axis=axis), axis=-1).min() for axis in (0, 1)))
    reach = int(np.clip(reach, 2, _BORDER_PX - 2))
    corners = cv2.cornerSubPix(soft, corners, (reach, reach), (-1, -1), (cv2.TERM_CRITERIA_COUNT, 30, 0))
    return corners.reshape(-1, 1, 2)[:: 1 if corners.ravel()[0] < corners.ravel()[-2] else -1].copy()


def _calibrate(camera: dict[str, Any], seen: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    size, boards = tuple(camera["resolution"]), [CORNERS_M[:, None]] * len(seen)
    if camera["distortion_model"] == "radtan":
        _, matrix, coefficients, *_ = cv2.calibrateCamera(boards, seen, size, None, None, flags=cv2.CALIB_FIX_K3)
    else:
        calibration = cv2 if hasattr(cv2, "CALIB_FIX_SKEW") else cv2.fisheye
        flags = calibration.CALIB_RECOMPUTE_EXTRINSIC | calibration.CALIB_FIX_SKEW
        rows = [[each.reshape(1, len(CORNERS_M), -1).astype(float) for each in points] for points in (boards, seen)]
        until = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-8
        _, matrix, coefficients, *_ = cv2.fisheye.calibrate(*rows, size, None, None, flags=flags, criteria=until)
    return matrix, coefficients.ravel()[:4]


def _undistorted(model: str, pixels: np.ndarray, matrix: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    undistort = cv2.undistortPoints if model == "radtan" else cv2.fisheye.undistortPoints
    return undistort(pixels, matrix, coefficients, criteria=(cv2.TERM_CRITERIA_COUNT, 100, 0)).reshape(-1, 2)


def _lens_errors(truth: dict[str, Any], matrix: np.ndarray, coefficients: np.ndarray) -> tuple[float, float]:
    """Return the focal length's error in percent, and the largest error of the shift that distortion gives a pixel."""
    (fx, fy, cx, cy), (width, height), model = truth["intrinsics"], truth["resolution"], truth["distortion_model"]
    pixels = np.dstack(np.meshgrid(np.linspace(0, width - 1, 41), np.linspace(0, height - 1, 31))).reshape(-1, 1, 2)
    true_matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    ideal_px = _undistorted(model, pixels, true_matrix, np.array(truth["distortion_coeffs"])) * (fx, fy) + (cx, cy)
    rays = np.c_[(ideal_px - matrix[:2, 2]) / matrix.diagonal()[:2], np.ones(len(pixels))][:, None]
    project = cv2.projectPoints if model == "radtan" else cv2.fisheye.projectPoints
    fitted_px = project(rays, np.zeros(3), np.zeros(3), matrix, coefficients)[0]
    return 100 * np.abs(matrix.diagonal()[:2] / (fx, fy) - 1).max(), np.linalg.norm(fitted_px - pixels, axis=-1).max()


def _baseline_m(model: str, lenses: list[Any], pairs: list[Any]) -> float:
    rays = [[_undistorted(model, pair[n], *lenses[n]).astype(np.float32) for pair in pairs] for n in range(2)]
    pinhole = np.eye(3), np.zeros(4)
    return float(np.linalg.norm(cv2.stereoCalibrate([CORNERS_M] * len(pairs), *rays, *pinhole, *pinhole, (1, 1))[6]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=120, help="poses of the board")
    frames = parser.parse_args().frames
    for model in DISTORTIONS:
        with tempfile.TemporaryDirectory() as folder:
            errors = measure(stereo_chain(model, 346, 260), Path(folder), frames, ChessboardWorld())
        for name, largest in TARGETS.items():
            report_target(f"{model}: {name} within {largest} ({errors[name]:.3f})", errors[name] <= largest)


if __name__ == "__main__":
    run_benchmark(main)
