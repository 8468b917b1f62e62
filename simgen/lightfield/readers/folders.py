"""Read folders with an image for each view: HCI's, Stanford's, and any that are named by row and column."""

import configparser
import io
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simgen.errors import InputError
from simgen.files.cells import keyword
from simgen.files.checksums import sha256_of
from simgen.files.images import image_size, read_image
from simgen.files.parsing import read_small_file
from simgen.lightfield.field import Grid, LightField, keeps_centre, to_float
from simgen.lightfield.readers.pixels import as_rgb, check_scene_size, three_channels
from simgen.lightfield.readers.view_names import NumberedFiles, arrange, listed
from simgen.lightfield.scene import UNKNOWN_LICENCE, LightFieldScene, Reader, Reading, joint_sha256
from simgen.scenario.splits import SPLITS

_PARAMETERS = "parameters.cfg"
_DISPARITY = "gt_disp_lowres.pfm"
_HCI_CONTACT = "lightfield-analysis.net"
_HCI_LICENCE = "CC-BY-NC-SA-4.0"


@dataclass(frozen=True)
class ViewFolderReader(Reader):
    names: tuple[tuple[str, ...], ...]
    white: float | None

    @property
    def label(self) -> str:
        return f"{self.path} ({self.names[0][0]} to {self.names[-1][-1]})"

    def read(self, rows: range, cols: range) -> LightField:
        paths = [self.path / self.names[u][v] for u in rows for v in cols]
        sizes = list(map(image_size, paths))
        (((width, height), _),) = Counter(sizes).most_common(1)
        pairs = zip(paths, sizes, strict=True)
        if odd := [f"{path.name} is {size[0]}x{size[1]}" for path, size in pairs if size != (width, height)]:
            raise InputError(f"{self.path}: most views are {width}x{height}, but {listed(odd)}")
        check_scene_size(self.path, len(paths), width, height)
        images, shape = [three_channels(read_image(path)) for path in paths], (height, width, 3)
        types = {image.dtype.name for image in images}
        if types == {"uint8", "uint16"}:
            images = [image.astype(np.uint16) * 257 if image.dtype == np.uint8 else image for image in images]
        elif len(types) > 1:
            images = [to_float(image) for image in images]
        views = as_rgb(np.stack(images).reshape(len(rows), len(cols), *shape), self.white, self.path)
        return LightField(views, self._disparity(shape[:2]) if keeps_centre(self.grid, rows, cols) else None)

    def sha256(self) -> str:
        paths = [self.path / name for row in (*self.names, [_DISPARITY]) for name in row]
        return joint_sha256([sha256_of(path) for path in paths if path.exists()])

    def _disparity(self, size: tuple[int, ...]) -> np.ndarray | None:
        path = self.path / _DISPARITY
        if not path.exists():
            return None
        if (own := image_size(path)) != size[::-1]:
            raise InputError(f"{path}: is {own[0]}x{own[1]}, but the views are {size[1]}x{size[0]}")
        return read_image(path)[..., 0]


def folder_scene(folder: Path, family: NumberedFiles, reading: Reading) -> LightFieldScene:
    """Return the folder's scene. Its set is left empty, and its split too unless ``simgen export`` wrote it."""
    grid, meta = _parameters(folder / _PARAMETERS)
    table = arrange(family, grid or reading.grid_shape)
    names = tuple(tuple(path.name for path in row) for row in table)
    reader = ViewFolderReader(folder, (len(table), len(table[0])), names, reading.white)
    name = folder.parent.name if folder.name == "views" else folder.name  # BasicLFSR saves results in SCENE/views
    licence = _HCI_LICENCE if _HCI_CONTACT in meta.get("contact", "") else UNKNOWN_LICENCE
    split = meta.get("category", "") if meta.get("version", "").startswith("simgen ") else ""
    split = keyword(split) if keyword(split) in SPLITS else split
    return LightFieldScene(
        name, "", split, f"{name}/{names[0][0]} to {names[-1][-1]}", reader, licence, meta.get("authors", "")
    )


def _parameters(path: Path) -> tuple[Grid | None, dict[str, str]]:
    """Return the grid and the ``meta`` section of HCI's ``parameters.cfg``, if it is there."""
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    data = read_small_file(path) if path.is_file() else b""
    try:
        parser.read_file(io.TextIOWrapper(io.BytesIO(data), "utf-8-sig"), path.name)
        rows, cols = (int(_unquoted(parser.get("extrinsics", f"num_cams_{axis}", fallback="0"))) for axis in "yx")
    except (configparser.Error, ValueError) as error:
        raise InputError(f"{path}: cannot be read as UTF-8 settings ({' '.join(str(error).split())[:200]})") from None
    meta = {key: _unquoted(value) for key, value in parser["meta"].items()} if "meta" in parser else {}
    return (rows, cols) if min(rows, cols) > 0 else None, meta


def _unquoted(value: str) -> str:
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
    return unicodedata.normalize("NFC", value[1:-1] if is_quoted else value).replace("\N{NO-BREAK SPACE}", " ")
