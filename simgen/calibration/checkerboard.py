"""Calibrating an array from frames of a checkerboard, with OpenCV."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from simgen.calibration.bundle_adjustment import adjust, opencv_lens
from simgen.calibration.camera import Camera
from simgen.calibration.pixels import Size
from simgen.errors import InputError

_MOMENTS = 80
"""How many of the first camera's frames are tried, spread over the recording."""
_MIN_POSES = 6
_SIMULTANEOUS_US = 200
_LONGEST_GAP_US = 100_000
"""Between two frames that the board's corners are interpolated in."""
_MAX_ERROR_PX = 1.0
_MAX_FOCAL_DOUBT = 0.02
_MIN_TILT_DEG = 10
_CORNER_REACH, _MAX_REACH_PX = 0.4, 11
"""The half-width of the window that refines a corner, as a share of a square and at most."""
_REFINED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-3)

Sightings = dict[int, np.ndarray]
"""The board's corners, float32 (down, across, 2), by the moment's number."""


@dataclass(frozen=True)
class Board:
    across: int
    down: int
    """Inner corners, where four squares meet."""
    square_m: float

    def __post_init__(self) -> None:
        if min(self.across, self.down) < 3 or not 0 < self.square_m < 1:
            raise InputError("a checkerboard needs at least 3x3 inner corners, and squares of 0 to 1 m (--square-m)")

    def points(self, count: int) -> list[np.ndarray]:
        """The corners on the board, float32 (down * across, 3), ``count`` times."""
        y, x, z = np.mgrid[: self.down, : self.across, :1].reshape(3, -1)
        return [(np.c_[x, y, z] * self.square_m).astype(np.float32)] * count


@dataclass(frozen=True)
class BoardFrames:
    """One camera's frames of the board."""

    name: str
    """Starts the messages about this camera."""
    read: Callable[[], Iterator[tuple[int, np.ndarray]]]
    """Yields each frame's time in microseconds, and its uint8 image (H, W) or (H, W, 3). It is called several times."""
    topic: str = ""


def calibrate(recordings: list[BoardFrames], board: Board, shifts_us: list[int]) -> tuple[list[Camera], float]:
    """Each recording's camera, with a radtan lens, and the largest RMS reprojection error in pixels.

    ``shifts_us`` puts the recordings on one clock.
    """
    clocks = [_frame_times_us(recording) + shift for recording, shift in zip(recordings, shifts_us, strict=True)]
    moments_us = clocks[0][np.unique(np.linspace(0, len(clocks[0]) - 1, _MOMENTS).round().astype(int))]
    seen = [_sightings(recording, board, t_us, moments_us) for recording, t_us in zip(recordings, clocks, strict=True)]
    return fit(recordings, board, seen)


def fit(recordings: list[BoardFrames], board: Board, seen: list[Sightings]) -> tuple[list[Camera], float]:
    """As ``calibrate``, from the corners that each camera saw."""
    firsts = {moment: corners for sightings in reversed(seen) for moment, corners in sightings.items()}
    seen = [{moment: _like(corners, firsts[moment]) for moment, corners in found.items()} for found in seen]
    cameras: list[Camera] = []
    for recording, sightings in zip(recordings, seen, strict=True):
        camera, error_px = _lens(recording, board, sightings)
        if cameras:
            camera, pair_px = _placed(recording, board, (cameras[0], camera), (seen[0], sightings))
            error_px = max(error_px, pair_px)
        _require_fit(recording, error_px)
        cameras.append(camera)
    pixels = [dict(zip(sightings, _flat([*sightings.values()]), strict=True)) for sightings in seen]
    cameras, errors_px = adjust(cameras, board.points(1)[0], pixels)
    for recording, error_px in zip(recordings, errors_px, strict=True):
        _require_fit(recording, error_px)
    return cameras, max(errors_px)


def _require_fit(recording: BoardFrames, error_px: float) -> None:
    if not error_px <= _MAX_ERROR_PX:
        cause = "the frames may be blurred or not on one clock, or the board not flat"
        raise InputError(f"{recording.name}: the checkerboard fits only to {error_px:.1f} px; {cause}")


def _frame_times_us(recording: BoardFrames) -> np.ndarray:
    times_us = np.array([t_us for t_us, _ in recording.read()], np.int64)
    if not len(times_us):
        raise InputError(f"{recording.name}: has no frames to find a checkerboard in; give --board-frames")
    return times_us


def _sightings(recording: BoardFrames, board: Board, times_us: np.ndarray, moments_us: np.ndarray) -> Sightings:
    blends = [_blend(times_us, t_us) for t_us in moments_us]
    wanted = {number for blend in blends for number in blend}
    found = {n: _corners(image, board) for n, (_, image) in enumerate(recording.read()) if n in wanted}
    sightings = {}
    for moment, blend in enumerate(blends):
        corners = [sighting for number in blend if (sighting := found[number]) is not None]
        if blend and len(corners) == len(blend):
            alike = [_like(sighting, corners[0]) for sighting in corners]
            sightings[moment] = np.average(alike, axis=0, weights=list(blend.values())).astype(np.float32)
    if len(sightings) < _MIN_POSES:
        wanted_board = f"a checkerboard of {board.across}x{board.down} inner corners"
        counts = f"{len(sightings)} of {len(moments_us)} moments, and {_MIN_POSES} are needed"
        raise InputError(f"{recording.name}: shows {wanted_board} at {counts}")
    return sightings


def _blend(times_us: np.ndarray, t_us: int) -> dict[int, float]:
    """The numbers and weights of the frames that show a moment; none if there is no frame near it."""
    nearest, after = int(np.abs(times_us - t_us).argmin()), int(np.searchsorted(times_us, t_us))
    if abs(times_us[nearest] - t_us) <= _SIMULTANEOUS_US:
        return {nearest: 1}
    if not 0 < after < len(times_us) or (gap_us := times_us[after] - times_us[after - 1]) > _LONGEST_GAP_US:
        return {}
    share = (t_us - times_us[after - 1]) / gap_us
    return {after - 1: 1 - share, after: share}


def _corners(image: np.ndarray, board: Board) -> np.ndarray | None:
    grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    found, corners = cv2.findChessboardCornersSB(grey, (board.across, board.down))
    if not found:
        return None
    # On a small board the finder's own corners are biased enough to shorten the focal length by 3%.
    lattice = corners.reshape(board.down, board.across, 2)
    spacing_px = min(np.linalg.norm(np.diff(lattice, axis=axis), axis=-1).min() for axis in (0, 1))
    reach_px = int(np.clip(_CORNER_REACH * spacing_px, 2, _MAX_REACH_PX))
    return cv2.cornerSubPix(grey, corners, (reach_px, reach_px), (-1, -1), _REFINED).reshape(lattice.shape)


def _like(corners: np.ndarray, model: np.ndarray) -> np.ndarray:
    """A board looks the same when turned, so number its corners as a neighbouring frame or camera does."""
    orders = [np.rot90(side, turns) for side in (corners, corners[::-1]) for turns in range(4)]
    return min((c for c in orders if c.shape == model.shape), key=lambda c: (c - model).var(axis=(0, 1)).sum())


def _flat(sightings: list[np.ndarray]) -> list[np.ndarray]:
    return [np.ascontiguousarray(corners).reshape(-1, 2) for corners in sightings]


def _lens(recording: BoardFrames, board: Board, sightings: Sightings) -> tuple[Camera, float]:
    size: Size = Size.of(next(recording.read())[1])
    error_px, matrix, lens, turns, _, doubts, *_ = cv2.calibrateCameraExtended(
        board.points(len(sightings)), _flat([*sightings.values()]), size, np.eye(3), np.zeros(5), flags=cv2.CALIB_FIX_K3
    )
    normals = np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in turns])
    varied = np.abs(normals @ normals.T).min() < np.cos(np.radians(_MIN_TILT_DEG))
    if not (varied and doubts.flat[0] < _MAX_FOCAL_DOUBT * matrix[0, 0]):
        raise InputError(
            f"{recording.name}: the checkerboard's poses do not fix the focal length; tilt it in all directions"
        )
    intrinsics = matrix[[0, 1, 0, 1], [0, 1, 2, 2]].tolist()
    return Camera(size, tuple(intrinsics), "radtan", tuple(lens.ravel()[:4].tolist()), topic=recording.topic), error_px


def _placed(
    recording: BoardFrames, board: Board, pair: tuple[Camera, Camera], sightings: tuple[Sightings, Sightings]
) -> tuple[Camera, float]:
    """The second camera of the pair, with its place beside the first."""
    shared = sorted(sightings[0].keys() & sightings[1].keys())
    if len(shared) < _MIN_POSES:
        counts = f"{len(shared)} moments, and {_MIN_POSES} are needed"
        raise InputError(f"{recording.name}: sees the checkerboard together with the first camera at {counts}")
    first, second = (_flat([found[moment] for moment in shared]) for found in sightings)
    lens, other_lens = (opencv_lens(camera.intrinsics + camera.coefficients) for camera in pair)
    error_px, _, _, _, _, turn, shift_m, *_ = cv2.stereoCalibrate(
        board.points(len(shared)), first, second, *lens, *other_lens, pair[0].size
    )
    return replace(pair[1], from_first=np.block([[turn, shift_m.reshape(3, 1)], [np.eye(4)[3]]])), error_px
