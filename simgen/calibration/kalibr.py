"""Read and write Kalibr's camera chains (``camchain.yaml``)."""

import re
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import yaml
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from simgen.calibration.camera import Camera
from simgen.calibration.pixels import Size
from simgen.errors import InputError
from simgen.files.parsing import load_yaml, read_small_file, short_repr, validation_message

_RIGID_TOLERANCE = 2e-3
"""Enough for a rotation typed to three decimals."""
_MODELS = ("radtan", "equidistant", "none")

_Four = Annotated[list[float], Field(min_length=4, max_length=4)]
_Transform = Annotated[list[_Four], Field(min_length=4, max_length=4)]


class _ChainEntry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    intrinsics: _Four
    distortion_coeffs: _Four
    resolution: tuple[PositiveInt, PositiveInt]
    T_cn_cnm1: _Transform | None = None
    """Takes a point from the previous camera's axes to this one's."""
    timeshift_cam_imu: float | None = None
    rostopic: str = ""


def read_chain(path: Path) -> list[Camera]:
    """Return the cameras ``cam0``, ``cam1`` and so on. A fault raises ``InputError`` with the camera and the cause."""
    document = _load(path)
    count = sum(bool(re.fullmatch(r"cam\d+", key)) for key in document)
    cameras: list[Camera] = []
    shifted = set()
    for name in (f"cam{number}" for number in range(max(count, 1))):
        if not isinstance(fields := document.get(name), dict):
            raise InputError(f"{path}: has no {name}, so it is not a whole Kalibr camera chain")
        cameras.append(_camera(f"{path}: {name}", fields, cameras[-1] if cameras else None))
        shifted.add("timeshift_cam_imu" in fields)
    if len(shifted) > 1 and "timeshift_cam_imu" in document["cam0"]:
        raise InputError(f"{path}: cam0 has a timeshift_cam_imu, so every camera needs one")
    return cameras


def chain_text(cameras: list[Camera]) -> str:
    """Return the text of a file that Kalibr and ``read_chain`` read. Time shifts are left out."""
    document: dict[str, dict[str, Any]] = {}
    for number, camera in enumerate(cameras):
        entry = document[f"cam{number}"] = {
            "camera_model": "pinhole",
            "intrinsics": list(camera.intrinsics),
            "distortion_model": camera.model,
            "distortion_coeffs": list(camera.coefficients),
            "resolution": list(camera.size),
            "rostopic": camera.topic,
        }
        if number:
            entry["T_cn_cnm1"] = (camera.from_first @ np.linalg.inv(cameras[number - 1].from_first)).tolist()
    return yaml.safe_dump(document, default_flow_style=None, sort_keys=False, width=120)


def _load(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    # YAML allows neither tabs nor the first line that OpenCV's readers want, and chains often have both.
    data = read_small_file(path).replace(b"\t", b"  ").replace(b"%YAML:", b"#YAML:")
    if (document := load_yaml(data, str(path))) is None:
        raise InputError(f"{path}: is empty")
    return document if isinstance(document, dict) else {}


def _camera(place: str, fields: dict[str, Any], previous: Camera | None) -> Camera:
    _require_model(place, fields, "camera_model", ("pinhole",))
    lens = _require_model(place, fields, "distortion_model", _MODELS)
    try:
        entry = _ChainEntry.model_validate(fields | ({"distortion_coeffs": [0] * 4} if lens == "none" else {}))
    except ValidationError as error:
        raise InputError(f"{place}: {validation_message(error)}") from error
    size, (fx, fy, cx, cy) = Size(*entry.resolution), entry.intrinsics
    if not (fx > 0 and fy > 0 and 0 < cx < size.width and 0 < cy < size.height):
        raise InputError(f"{place}: intrinsics {entry.intrinsics} are not the fu, fv, pu and pv of a {size} camera")
    return Camera(
        size,
        tuple(entry.intrinsics),
        "equidistant" if lens == "equidistant" else "radtan",
        tuple(entry.distortion_coeffs),
        _rigid_transform(place, entry.T_cn_cnm1) @ previous.from_first if previous else np.eye(4),
        entry.timeshift_cam_imu or 0.0,
        entry.rostopic,
    )


def _require_model(place: str, fields: dict[str, Any], key: str, known: tuple[str, ...]) -> str:
    if not isinstance(name := fields.get(key), str):
        raise InputError(f"{place}: {key} is missing")
    if name.lower() not in known:
        raise InputError(
            f"{place}: {key} {short_repr(name)} is not supported; use pinhole-radtan or pinhole-equi in Kalibr"
        )
    return name.lower()


def _rigid_transform(place: str, rows: list[list[float]] | None) -> np.ndarray:
    """Return the nearest exact rotation and translation (4, 4), since files round their numbers."""
    if rows is None:
        raise InputError(f"{place}: T_cn_cnm1 is missing")
    transform, nearest = np.array(rows), np.eye(4)
    left, _, right = np.linalg.svd(transform[:3, :3])
    nearest[:3, :3], nearest[:3, 3] = left @ right, transform[:3, 3]
    if np.abs(transform - nearest).max() > _RIGID_TOLERANCE or np.linalg.det(nearest) < 0:
        raise InputError(f"{place}: T_cn_cnm1 is not a rotation and a translation above the row [0, 0, 0, 1]")
    return nearest
