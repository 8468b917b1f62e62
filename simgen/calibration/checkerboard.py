"""Calibrate a camera array from frames of a checkerboard, with OpenCV."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from simgen.calibration.bundle_adjustment import bundle_adjust, opencv_lens
from simgen.calibration.camera import Camera
from simgen.calibration.pixels import Size
from simgen.errors import InputError

_MOMENTS = 80
"""How many of the first camera's frames are tried, spread over the recording."""
_MIN_POSES = 6
_SIMULTANEOUS_US = 200
_LONGEST_GAP_US = 100_000
"""The board's corners are interpolated between two frames only if those are at most this far apart."""
_MAX_ERROR_PX = 1.0
_MAX_FOCAL_DEVIATION = 0.02
"""The largest standard deviation of the fitted focal length, as a share of it."""
_MIN_TILT_DEG = 10
_CORNER_REACH, _MAX_REACH_PX = 0.4, 11
"""The half-width of the window that refines a corner: as a share of a square's side, and its limit in pixels."""
_REFINEMENT_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-3)

Detections = dict[int, np.ndarray]
"""The board's corners, float32 (down, across, 2), by the number of the moment (the frame time that was tried)."""


@dataclass(frozen=True)
class Board:
    """A checkerboard, given by its numbers of inner corners, where four squares meet, and the side of a square."""

    across: int
    down: int
    square_m: float

    def __post_init__(self) -> None:
        if min(self.across, self.down) < 3 or not 0 < self.square_m < 1:
            raise InputError("a checkerboard needs at least 3x3 inner corners, and squares of 0 to 1 m (--square-m)")

    def points(self, count: int) -> list[np.ndarray]:
        """Return ``count`` copies of the corners on the board, float32 (down * across, 3), as OpenCV takes them."""
        y, x, z = np.mgrid[: self.down, : self.across, :1].reshape(3, -1)
        return [(np.c_[x, y, z] * self.square_m).astype(np.float32)] * count


@dataclass(frozen=True)
class BoardFrames:
    """One camera's frames of the board."""

    name: str
    """The name used in messages about this camera."""
    read: Callable[[], Iterator[tuple[int, np.ndarray]]]
    """Yields each frame's time in microseconds, and its uint8 image (H, W) or (H, W, 3). It is called several times."""
    topic: str = ""


def calibrate(sources: list[BoardFrames], board: Board, shifts_us: list[int]) -> tuple[list[Camera], float]:
    """Return a camera with a radtan lens for each source, and the largest RMS reprojection error in pixels.

    The board is looked for at up to 80 moments, which are frame times of the first source. Where another source has no
    frame at a moment, its corners are interpolated. ``shifts_us`` are added to the sources' times to put them on one
    clock.
    """
    clocks = [_frame_times_us(source) + shift for source, shift in zip(sources, shifts_us, strict=True)]
    moments_us = clocks[0][np.unique(np.linspace(0, len(clocks[0]) - 1, _MOMENTS).round().astype(int))]
    seen = [_detect_board(source, board, t_us, moments_us) for source, t_us in zip(sources, clocks, strict=True)]
    return fit_cameras(sources, board, seen)


def fit_cameras(sources: list[BoardFrames], board: Board, seen: list[Detections]) -> tuple[list[Camera], float]:
    """Like ``calibrate``, but start from corners that are already detected."""
    firsts = {moment: corners for detections in reversed(seen) for moment, corners in detections.items()}
    seen = [
        {moment: _match_corner_order(corners, firsts[moment]) for moment, corners in found.items()} for found in seen
    ]
    # Fit each lens by itself, and each camera's pose against the first. Bundle adjustment starts from these fits.
    cameras: list[Camera] = []
    for source, detections in zip(sources, seen, strict=True):
        camera, error_px = _fit_lens(source, board, detections)
        if cameras:
            camera, pair_px = _fit_extrinsics(source, board, (cameras[0], camera), (seen[0], detections))
            error_px = max(error_px, pair_px)
        _require_fit(source, error_px)
        cameras.append(camera)
    pixels = [dict(zip(detections, _flat([*detections.values()]), strict=True)) for detections in seen]
    cameras, errors_px = bundle_adjust(cameras, board.points(1)[0], pixels)
    for source, error_px in zip(sources, errors_px, strict=True):
        _require_fit(source, error_px)
    return cameras, max(errors_px)


def _require_fit(source: BoardFrames, error_px: float) -> None:
    if not error_px <= _MAX_ERROR_PX:
        cause = "the frames may be blurred or not on one clock, or the board not flat"
        raise InputError(f"{source.name}: the checkerboard fits only to {error_px:.1f} px; {cause}")


def _frame_times_us(source: BoardFrames) -> np.ndarray:
    times_us = np.array([t_us for t_us, _ in source.read()], np.int64)
    if not len(times_us):
        raise InputError(f"{source.name}: has no frames to find a checkerboard in; give --board-frames")
    return times_us


def _detect_board(source: BoardFrames, board: Board, times_us: np.ndarray, moments_us: np.ndarray) -> Detections:
    weights = [_frame_weights(times_us, t_us) for t_us in moments_us]
    wanted = {number for by_frame in weights for number in by_frame}
    found = {n: _find_corners(image, board) for n, (_, image) in enumerate(source.read()) if n in wanted}
    detections = {}
    for moment, by_frame in enumerate(weights):
        corners = [detection for number in by_frame if (detection := found[number]) is not None]
        if by_frame and len(corners) == len(by_frame):
            alike = [_match_corner_order(detection, corners[0]) for detection in corners]
            detections[moment] = np.average(alike, axis=0, weights=list(by_frame.values())).astype(np.float32)
    if len(detections) < _MIN_POSES:
        wanted_board = f"a checkerboard of {board.across}x{board.down} inner corners"
        counts = f"{len(detections)} of {len(moments_us)} moments, and {_MIN_POSES} are needed"
        raise InputError(f"{source.name}: shows {wanted_board} at {counts}")
    return detections


def _frame_weights(times_us: np.ndarray, t_us: int) -> dict[int, float]:
    """Return the weights, by frame number, that interpolate the time ``t_us``. Empty if no frame is near that time."""
    nearest, after = int(np.abs(times_us - t_us).argmin()), int(np.searchsorted(times_us, t_us))
    if abs(times_us[nearest] - t_us) <= _SIMULTANEOUS_US:
        return {nearest: 1}
    if not 0 < after < len(times_us) or (gap_us := times_us[after] - times_us[after - 1]) > _LONGEST_GAP_US:
        return {}
    share = (t_us - times_us[after - 1]) / gap_us
    return {after - 1: 1 - share, after: share}


def _find_corners(image: np.ndarray, board: Board) -> np.ndarray | None:
    grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    found, corners = cv2.findChessboardCornersSB(grey, (board.across, board.down))
    if not found:
        return None
    # On a small board the finder's own corners are biased enough to shorten the focal length by 3%.
    lattice = corners.reshape(board.down, board.across, 2)
    spacing_px = min(np.linalg.norm(np.diff(lattice, axis=axis), axis=-1).min() for axis in (0, 1))
    reach_px = int(np.clip(_CORNER_REACH * spacing_px, 2, _MAX_REACH_PX))
    return cv2.cornerSubPix(grey, corners, (reach_px, reach_px), (-1, -1), _REFINEMENT_CRITERIA).reshape(lattice.shape)


def _match_corner_order(corners: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Reorder the corners to match ``reference``. A board is symmetric, so the detector may start at any corner."""
    orders = [np.rot90(side, turns) for side in (corners, corners[::-1]) for turns in range(4)]
    return min((c for c in orders if c.shape == reference.shape), key=lambda c: (c - reference).var(axis=(0, 1)).sum())


def _flat(detections: list[np.ndarray]) -> list[np.ndarray]:
    return [np.ascontiguousarray(corners).reshape(-1, 2) for corners in detections]


def _fit_lens(source: BoardFrames, board: Board, detections: Detections) -> tuple[Camera, float]:
    size = Size.of(next(source.read())[1])
    error_px, matrix, lens, rotations, _, deviations, *_ = cv2.calibrateCameraExtended(
        board.points(len(detections)),
        _flat([*detections.values()]),
        size,
        np.eye(3),
        np.zeros(5),
        flags=cv2.CALIB_FIX_K3,
    )
    # Parallel boards cannot tell the focal length from the distance.
    normals = np.array([cv2.Rodrigues(rotation)[0][:, 2] for rotation in rotations])
    varied = np.abs(normals @ normals.T).min() < np.cos(np.radians(_MIN_TILT_DEG))
    if not (varied and deviations.flat[0] < _MAX_FOCAL_DEVIATION * matrix[0, 0]):
        raise InputError(
            f"{source.name}: the checkerboard's poses do not fix the focal length; tilt it in all directions"
        )
    intrinsics = matrix[[0, 1, 0, 1], [0, 1, 2, 2]].tolist()
    return Camera(size, tuple(intrinsics), "radtan", tuple(lens.ravel()[:4].tolist()), topic=source.topic), error_px


def _fit_extrinsics(
    source: BoardFrames, board: Board, pair: tuple[Camera, Camera], detections: tuple[Detections, Detections]
) -> tuple[Camera, float]:
    """Return the pair's second camera with its pose relative to the first, and the RMS error in pixels."""
    shared = sorted(detections[0].keys() & detections[1].keys())
    if len(shared) < _MIN_POSES:
        counts = f"{len(shared)} moments, and {_MIN_POSES} are needed"
        raise InputError(f"{source.name}: sees the checkerboard together with the first camera at {counts}")
    first, second = (_flat([found[moment] for moment in shared]) for found in detections)
    lens, other_lens = (opencv_lens(camera.intrinsics + camera.coefficients) for camera in pair)
    error_px, _, _, _, _, rotation, shift_m, *_ = cv2.stereoCalibrate(
        board.points(len(shared)), first, second, *lens, *other_lens, pair[0].size
    )
    return replace(pair[1], from_first=np.block([[rotation, shift_m.reshape(3, 1)], [np.eye(4)[3]]])), error_px
