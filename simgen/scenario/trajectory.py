"""Read a camera's trajectory from text in the format of the TUM RGB-D benchmark, with one pose to a line."""

import hashlib
import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from simgen.errors import InputError
from simgen.files.cells import FENCE, Comma, number_text, plain_text, separator_of, split_cells
from simgen.files.parsing import short_repr

COLUMNS = "timestamp tx ty tz qx qy qz qw"
MAX_FILE_BYTES = 100_000_000
MAX_GAP_S = 2.0
_MAX_GAP_STEPS = 5
"""A gap is bridged if it is within ``MAX_GAP_S``, or within this many of the file's usual steps."""
_MAX_SPEED_M_S = 40.0
_JITTER_S = 0.01
"""A speed is measured over at least this time, since the times of motion capture are uneven."""
_SAME_POSE = 0.01
"""Poses that differ by less than this, in metres and in their quaternions, may share a time."""
_MAX_TIME_S = 1e11
_ROUNDING_S = 1e-6
_SPARSE_STEP_S, _MAX_WAYPOINTS, _CREEP_M_S = 1.0, 50, 0.05
"""More poses than waypoints, this sparse and this slow, are a recording whose times are in a smaller unit."""
_NO_ROTATION_RAD = math.radians(2)
_LEAST_UPRIGHT, _MOST_SKYWARD = 0.25, 0.7
"""For a camera that is held as usual, the limits of the mean upward parts of its own up and forward axes."""
_COMMENT = re.compile(rf"#(?![A-Z/0]+[!?]?[,;\t]-?\d)|^{FENCE}")
"""A cell such as #N/A is a spreadsheet's error, and starts no comment."""
_SEPARATOR = re.compile(r"\s*[,;]\s*|\s+")
_USUAL_ORDER = list(range(8))
_NAMES = (
    r"t|ts|t [mun]?s(ec)?|.*(time|stamp).*",
    *(rf"(t|p|p .*|.*pos(ition)?|trans(lation)?)? ?{axis}( [cm]?m)?" for axis in "xyz"),
    *(rf"(q.*|.*(orientation|rot|rotation)) ?{axis}" for axis in "xyzw"),
)
"""What a heading may call each of ``COLUMNS``, once everything but letters has been turned into spaces."""
_OTHER_UNIT = re.compile(r"(?<![a-z])([mun\N{GREEK SMALL LETTER MU}]s(ec)?|[cm]m)(?![a-z])")
_BRACKETED = re.compile(r" ?[(\[][^()\[\]]*[)\]]")
_LONGEST_HEADING = 2000


@dataclass(frozen=True)
class Trajectory:
    """A file's poses. They are sent to the workers, which never read the file again."""

    sha256: str
    """The hash of the file's numbers, so comments, separators and line ends do not change it."""
    path: str = field(compare=False, repr=False)
    """Used in messages. It is never stored."""
    t_s: np.ndarray = field(compare=False, repr=False)
    """(N,), rising from 0."""
    poses: np.ndarray = field(compare=False, repr=False)
    """(N, 7): a position, and a unit quaternion (x, y, z, w) whose sign follows on from the one before."""
    lines: np.ndarray = field(compare=False, repr=False)

    @property
    def step_s(self) -> float:
        return float(np.median(np.diff(self.t_s)))

    @property
    def assumed_up(self) -> Literal["z", "-y"]:
        """The world's up axis if none is given. A SLAM system's world is its first camera, which is taken as level."""
        return "-y" if abs(self.poses[0, 6]) > math.cos(_NO_ROTATION_RAD / 2) else "z"

    def count_until(self, end_s: float) -> int:
        """Return how many poses it takes to reach a time, or else how many there are."""
        return min(int(np.searchsorted(self.t_s, end_s - _ROUNDING_S)) + 1, len(self.t_s))

    def count_before_gap(self) -> int:
        """Return how many poses come before the first gap that is too long to bridge."""
        is_gap = np.diff(self.t_s, append=math.inf) > max(MAX_GAP_S, _MAX_GAP_STEPS * self.step_s)
        return int(is_gap.argmax()) + 1

    def size_m(self, duration_s: float) -> np.ndarray:
        """Return the size (3,) of the box around the positions of a clip, along the file's axes."""
        return np.ptp(self.poses[: self.count_until(duration_s), :3], axis=0)

    def check_lasts(self, duration_s: float) -> None:
        """Raise ``InputError`` unless the poses cover a clip."""
        if (count := self.count_before_gap()) < self.count_until(duration_s):
            raise InputError(
                f"{self.path}:{self.lines[count]}: there is no pose from {self.t_s[count - 1]:g} s to "
                f"{self.t_s[count]:g} s; cut the file there, or reduce duration_s"
            )
        if self.t_s[-1] < duration_s - _ROUNDING_S:
            raise InputError(
                f"{self.path}:{self.lines[-1]}: too short, since it ends after {self.t_s[-1]:g} s and duration_s is "
                f"{duration_s:g}"
            )

    def check_assumed_up(self, duration_s: float) -> None:
        """Raise ``InputError`` if z is assumed to point up, but the camera's attitude suggests that it does not."""
        x, y, z, w = self.poses[: self.count_until(duration_s), 3:].T
        # The camera's -y and z axes in the file's world, from the columns of its rotation matrix.
        upward = -np.mean([2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w)], axis=1)
        skyward = np.mean(1 - 2 * (x * x + y * y))
        if self.assumed_up == "z" and (upward[2] < _LEAST_UPRIGHT or skyward > _MOST_SKYWARD):
            axis = int(np.abs(upward).argmax())
            raise InputError(
                f"{self.path}: with z up, its camera would not be upright; set motion.up (the top of the picture "
                f"points along {'-' * bool(upward[axis] < 0)}{'xyz'[axis]}), or turn the poses to OpenCV's camera axes"
            )


def read_trajectory(path: Path) -> Trajectory:
    """Read and check a file. Raises ``InputError``, whose one line names the file, the line and the cause."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path}: a trajectory may be {MAX_FILE_BYTES // 1_000_000} MB at most")
    rows, lines = _parse(data.decode("utf-8-sig", errors="replace"), path)
    if len(rows) < 2:
        raise InputError(f"{path}: too short, since it needs two or more lines of the form `{COLUMNS}`")

    def refuse(is_wrong: np.ndarray, cause: str) -> None:
        """``is_wrong`` has a value for each of the last rows."""
        if is_wrong.any():
            raise InputError(f"{path}:{lines[is_wrong.argmax() - len(is_wrong)]}: {cause}")

    refuse(~(np.abs(rows[:, 1:]) < 1e100).all(axis=1) | ~np.isfinite(rows[:, 0]), "holds NaN or infinity")
    refuse(np.abs(rows[:, 0]) > _MAX_TIME_S, "the time is too large to be in seconds; convert it")
    norms = np.linalg.norm(rows[:, 4:], axis=1, keepdims=True)
    refuse(norms[:, 0] < 1e-6, "the quaternion is zero")
    poses = np.hstack([rows[:, 1:4], without_sign_changes(rows[:, 4:] / norms)])
    steps_s, moves = np.diff(rows[:, 0]), np.diff(poses, axis=0)
    refuse(steps_s < 0, "the time runs backwards")
    # Times that are rounded can coincide, as they do in the benchmark's own files.
    refuse((steps_s == 0) & (np.abs(moves).max(axis=1) > _SAME_POSE), "the time is repeated, with another pose")
    distances_m = np.linalg.norm(moves[:, :3], axis=1)
    too_fast = distances_m > _MAX_SPEED_M_S * np.maximum(steps_s, _JITTER_S)
    refuse(too_fast, f"the camera moves at over {_MAX_SPEED_M_S:g} m/s; positions must be in metres, with no jumps")
    if not steps_s.any():
        raise InputError(f"{path}:{lines[-1]}: too short, since all its times are the same")
    step_s, step_m = np.median(steps_s), np.median(distances_m)
    if len(rows) > _MAX_WAYPOINTS and step_s >= _SPARSE_STEP_S and step_m < _CREEP_M_S * step_s:
        raise InputError(
            f"{path}: its poses are {step_s:.3g} s apart and hardly move; times must be in seconds, not in "
            "milliseconds or frames"
        )
    kept = np.r_[True, steps_s > 0]
    sha256 = hashlib.sha256((rows + 0.0).astype("<f8").tobytes()).hexdigest()  # Adding 0 turns -0 into 0.
    return Trajectory(sha256, str(path), rows[kept, 0] - rows[0, 0], poses[kept], lines[kept])


def without_sign_changes(quaternions: np.ndarray) -> np.ndarray:
    """Give each quaternion (N, 4) the sign that is nearer to the one before. Its rotation stays the same."""
    signs = np.cumprod(np.where(np.vecdot(quaternions[1:], quaternions[:-1]) < 0, -1, 1))
    return quaternions * np.r_[1, signs][:, None]


class _Heading(NamedTuple):
    order: list[int]
    """The places of ``COLUMNS`` among the heading's names."""
    columns: int
    separator: str | None


def _parse(text: str, path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers (N, 8) and their lines (N,). Comments, and headings above the first pose, are skipped."""
    numbers: list[float] = []
    lines: list[int] = []
    heading = None
    for line, whole in enumerate(re.split(r"\r\n?|\n", plain_text(text)), 1):
        quoted = _COMMENT.split(whole)[0]
        # Spreadsheets that write decimal commas separate their cells with semicolons.
        content = (quoted.replace(",", ".") if ";" in quoted else quoted).replace('"', "")
        fields = _SEPARATOR.split(content.strip().rstrip(",; \t"))
        if not lines and not any(map(_is_number, fields[:2])):
            heading = _read_heading(whole, f"{path}:{line}") or heading
        elif fields != [""]:
            if heading and not (heading.order == _USUAL_ORDER and heading.columns == len(fields) == len(_USUAL_ORDER)):
                fields = _named_fields(quoted, fields, heading, f"{path}:{line}")
            if len(fields) != len(_USUAL_ORDER):
                raise InputError(f"{path}:{line}: a pose is the 8 numbers `{COLUMNS}`, and this has {len(fields)}")
            numbers += (_number(each, path, line) for each in fields)
            lines.append(line)
    return np.reshape(numbers, (-1, 8)), np.array(lines)


def _named_fields(line: str, fields: list[str], heading: _Heading, place: str) -> list[str]:
    """Return the fields in the order of ``COLUMNS``. Those that the heading gives other names may hold anything."""
    if heading.separator and heading.separator in line:
        comma: Comma = "either" if heading.separator == "," else "decimal"
        fields = [number_text(cell, comma) for cell in split_cells(line, heading.separator)]
    if max(heading.order) < len(fields) <= heading.columns:
        return [fields[place] for place in heading.order]
    raise InputError(
        f"{place}: a pose is the 8 numbers `{COLUMNS}` under a heading of {heading.columns}, and this has {len(fields)}"
    )


def _read_heading(line: str, place: str) -> _Heading | None:
    """Return where a line puts the columns, if it names them. One that is unclear or has other units is refused."""
    if "\0" in line:
        raise InputError(f"{place}: not plain text; save it as UTF-8")
    line = line[:_LONGEST_HEADING].lower().rpartition(":")[2].lstrip("#% ")
    separator, bare = separator_of(line), _BRACKETED.sub("", line)
    names = split_cells(bare, separator) if separator else bare.split()
    words = [re.sub("[^a-z]+", " ", name).strip() for name in names]
    found = [[n for n, word in enumerate(words) if re.fullmatch(pattern, word)] for pattern in _NAMES]
    if all(len(places) == 1 for places in found):
        with_units = split_cells(line, separator) if separator else re.split(r"\s+(?![(\[\s])", line.strip())
        used = [name for n, name in enumerate(with_units) if [n] in found]
        if unit := _OTHER_UNIT.search(" ".join(used)):
            raise InputError(f"{place}: a column is in {unit[0]}; times must be in seconds, and positions in metres")
        return _Heading([places[0] for places in found], len(names), separator)
    letters = "".join("t" if re.fullmatch(_NAMES[0], word) else word[-1:] for word in words)
    if sorted(letters) == sorted("txyzxyzw") and (letters != "txyzxyzw" or words[1][0] in "qor"):
        raise InputError(f"{place}: the columns must be in the order `{COLUMNS}`, or have those names")
    return None


def _number(text: str, path: Path, line: int) -> float:
    try:
        return float(text)
    except ValueError:
        if not _is_number(plain := number_text(text, "either")):
            raise InputError(f"{path}:{line}: {short_repr(text)} is not a number") from None
        return float(plain)


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
