"""A crooked array with distorting lenses, and what it sees. Rays come from OpenCV, not from simgen's lens models."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from simgen.calibration.pixels import pixel_grid
from tests.dataset.clips import events
from tests.exchange.files import HEIGHT, WIDTH, write_v2e

SIZE = (346, 260)
BASELINE_M, SQUARE_M = 0.06, 0.04
LENSES = {"radtan": (-0.22, 0.08, 0.002, -0.001), "equidistant": (-0.03, 0.02, -0.004, 0.001)}


@dataclass
class TrueCamera:
    view: tuple[int, int]
    position_m: np.ndarray
    from_rig: np.ndarray
    matrix: np.ndarray
    model: str
    lens: np.ndarray

    @cached_property
    def rays(self):
        """(H, W, 3), in the rig's axes."""
        pixels = pixel_grid(*SIZE[::-1]).reshape(-1, 1, 2).astype(float)
        if self.model == "radtan":
            points = cv2.undistortPoints(pixels, self.matrix, self.lens)
        else:
            points = cv2.fisheye.undistortPoints(pixels, self.matrix, self.lens)
        return np.dstack([points.reshape(*SIZE[::-1], 2), np.ones(SIZE[::-1])]) @ self.from_rig

    def on_plane(self, turn, origin_m):
        """Where each pixel's ray meets a plane, (H, W, 2) in the plane's own axes."""
        start, rays = (self.position_m - origin_m) @ turn, self.rays @ turn
        return start[:2] - rays[..., :2] * (start[2] / rays[..., 2:])

    def see_dots(self, dots_m):
        """Blobs at points (N, 3), from 0 to 1."""
        image = np.zeros(SIZE[::-1])
        for dot in dots_m - self.position_m:
            x, y, _ = (self.matrix @ self.from_rig @ dot / dot[2]).astype(int)
            near = np.s_[max(y - 30, 0) : y + 30, max(x - 30, 0) : x + 30]
            miss = self.rays[near][..., :2] / self.rays[near][..., 2:] - dot[:2] / dot[2]
            image[near] += np.exp(-(miss**2).sum(axis=-1) / (2 * 0.008**2))
        return image.clip(max=1)

    def see_board(self, turn, centre_m):
        """uint8: a board of 7x5 inner corners."""
        x, y = np.moveaxis(self.on_plane(turn, centre_m) / SQUARE_M, -1, 0).astype(np.float32)
        squares = np.tanh(4 * np.sin(np.pi * x)) * np.tanh(4 * np.sin(np.pi * y))
        return np.where((np.abs(x) < 4) & (np.abs(y) < 3), 128 + 100 * squares, 228).round().astype(np.uint8)


def make_rig(views, model="radtan", stray_m=0.0, seed=0):
    """Cameras in the order of ``views``, each turned by a few degrees."""
    rng, centre = np.random.default_rng(seed), np.max(views, axis=0) / 2
    cameras = []
    for view in views:
        position_m = np.r_[(view - centre)[::-1] * BASELINE_M, 0] + rng.normal(0, stray_m, 3)
        fx, fy, cx, cy = np.array([290, 290, 172, 130]) + rng.uniform(-6, 6, 4)
        turn = Rotation.from_rotvec(rng.uniform(-2, 2, 3), degrees=True).as_matrix()
        matrix, lens = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), LENSES[model] * rng.uniform(0.8, 1.2, 4)
        cameras.append(TrueCamera(view, position_m, turn, matrix, model, lens))
    return cameras


def chain_of(cameras, size=SIZE):
    """As Kalibr has it."""
    chain, previous = {}, None
    for number, camera in enumerate(cameras):
        from_rig = np.block([[camera.from_rig, -camera.from_rig @ camera.position_m[:, None]], [np.eye(4)[3]]])
        chain[f"cam{number}"] = {
            "cam_overlaps": [0],
            "camera_model": "pinhole",
            "distortion_coeffs": camera.lens.tolist(),
            "distortion_model": camera.model,
            "intrinsics": (camera.matrix[[0, 1, 0, 1], [0, 1, 2, 2]] * size[0] / SIZE[0]).tolist(),
            "resolution": list(size),
            "rostopic": f"/davis{number}/image_raw",
        } | ({"T_cn_cnm1": (from_rig @ np.linalg.inv(previous)).tolist()} if number else {})
        previous = from_rig
    return chain


def write_chain(path, chain):
    path.write_text(yaml.safe_dump(chain, default_flow_style=None))
    return path


def scatter_dots():
    """Points (N, 3) from 1.5 to 6 m away, all over the picture."""
    rng = np.random.default_rng(1)
    y, x = np.mgrid[-0.31:0.32:5j, -0.44:0.45:7j].reshape(2, -1) + rng.uniform(-0.01, 0.01, (2, 35))
    return np.c_[x, y, np.ones(35)] / rng.uniform(1 / 6, 1 / 1.5, (35, 1))


def record_dots(path, camera, dots_m):
    """A frame of the dots, ON events that count their brightness, and one OFF event from every pixel at the end."""
    image = camera.see_dots(dots_m)
    lit = np.repeat(np.arange(image.size), np.rint(20 * image).astype(int).ravel())
    y, x = np.divmod(np.r_[lit, np.arange(image.size)], SIZE[0])
    found = events(np.r_[np.full(len(lit), 10), np.full(image.size, 99_000)], x, y, np.arange(len(x)) < len(lit))
    return write_v2e(path, found, [(10, np.rint(250 * image).astype(np.uint8))])


def board_poses(count=14):
    rng = np.random.default_rng(2)
    turns = Rotation.from_rotvec(rng.uniform(-1, 1, (count, 3)) * [30, 30, 15], degrees=True).as_matrix()
    corners = np.resize([(-1, -1), (1, -1), (0, 0), (1, 1), (-1, 1), (0, 1), (0, -1)], (count, 2))
    return list(zip(turns, np.c_[corners * [0.15, 0.10], rng.uniform(0.62, 0.75, count)], strict=True))


def small_chain(folder, views=((0, 0), (0, 1)), **changes):
    chain = chain_of(make_rig(views), (WIDTH, HEIGHT))
    for key, value in changes.items():
        chain["cam1"][key] = value
    return write_chain(folder / "chain.yaml", chain)
