"""Light fields that are one file."""

import h5py
import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from simgen.errors import InputError
from simgen.lightfield import Reading, find_scenes, to_float
from tests.lightfield.fields import load, plane, write_npy

VIEWS = plane(5, 7, 24, 32)
SMALL = plane(3, 3, 24, 32)


def write_mat73(path, values):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["LF"] = values.T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


WRITERS = {"a.mat": lambda path, values: savemat(path, {"LF": values}), "b.mat": write_mat73, "c.npy": np.save}


ARRAYS = {
    "uint8": VIEWS,
    "uint16": VIEWS.astype(np.uint16) * 257,
    "int32": VIEWS.astype(np.int32),
    "double": VIEWS / 255,
    "weighted": np.concatenate([VIEWS / 255, np.full((5, 7, 24, 32, 1), 9)], axis=-1).astype(np.float32),
    "grey": VIEWS[..., 1],
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("kind", ARRAYS)
def test_arrays(tmp_path, name, kind):
    WRITERS[name](tmp_path / name, ARRAYS[kind])
    expected = VIEWS[1:4, 2:5][..., [1, 1, 1] if kind == "grey" else [0, 1, 2]] / 255
    np.testing.assert_allclose(to_float(load(tmp_path / name, 3).views), expected, atol=1e-7)


@pytest.mark.parametrize(("values", "white"), [(VIEWS * 1.0, 255), (VIEWS.astype(np.uint16) * 16, 4080)])
def test_an_unclear_white_is_asked_for(tmp_path, values, white):
    path = write_npy(tmp_path / "a.npy", values)
    with pytest.raises(InputError, match="--white"):
        load(path)
    np.testing.assert_allclose(load(path, white=white).views, VIEWS / 255)
    np.testing.assert_array_equal(load(write_npy(tmp_path / "b.npy", VIEWS / 255), white=white).views, VIEWS / 255)


@pytest.mark.parametrize("name", WRITERS)
def test_broken_arrays(tmp_path, name):
    path = tmp_path / name
    for values, cause in ((VIEWS.transpose(2, 3, 0, 1, 4), "its shape"), (VIEWS * np.nan, "finite"), (np.eye(3), "LF")):
        WRITERS[name](path, values)
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            load(path)
    WRITERS[name](path, VIEWS)
    for length in (9000, 100, 0):
        path.write_bytes(path.read_bytes()[:length])
        with pytest.raises(InputError, match=f"{name}: cannot be read"):
            load(path)


@pytest.mark.parametrize("layout", ["mosaic", "lenslet"])
def test_one_image_with_all_views(tmp_path, layout):
    image = np.empty((5 * 24, 7 * 32, 3), np.uint8)
    for u, v in np.ndindex(5, 7):
        place = np.s_[u * 24 : u * 24 + 24, v * 32 : v * 32 + 32] if layout == "mosaic" else np.s_[u::5, v::7]
        image[place] = VIEWS[u, v]
    for name in ("1_5x7.png", "2_5x7.png", "3_5x7.png"):
        Image.fromarray(image).save(tmp_path / name)
    scenes = find_scenes(tmp_path, Reading("5x7", layout))
    assert len(scenes) == 3
    np.testing.assert_array_equal(scenes[0].load(3).views, VIEWS[1:4, 2:5])
    for options, cause in (({"grid": "5x7"}, "--layout"), ({"grid": "9x9", "layout": layout}, "do not divide")):
        with pytest.raises(InputError, match=cause):
            load(tmp_path / "1_5x7.png", **options)


def test_doubles_that_matlab_packed_as_bytes_are_still_doubles(tmp_path):
    path, black_and_white = tmp_path / "a.mat", np.uint8(SMALL > 128)
    savemat(path, {"LF": black_and_white})
    data = bytearray(path.read_bytes())
    assert data[144] == 9  # the array's class, uint8
    data[144] = 6  # double
    path.write_bytes(data)
    np.testing.assert_array_equal(to_float(load(path).views), black_and_white)


@pytest.mark.parametrize(("place", "value"), [(192, 0), (192, 14), (193, 9), (145, 8), (199, 127)])
def test_a_mat_file_with_a_damaged_header_is_refused_without_a_crash(tmp_path, place, value):
    savemat(path := tmp_path / "a.mat", {"LF": SMALL})
    data = bytearray(path.read_bytes())
    assert data[192:200] == np.uint32([2, SMALL.size]).tobytes()  # the type and length of the data
    data[place] = value
    path.write_bytes(data)
    with pytest.raises(InputError, match="LF is damaged"):
        load(path)


def test_a_compressed_mat_file_may_hold_other_variables_first(tmp_path):
    savemat(tmp_path / "a.mat", {"a note": "text", "s": {"n": 1}, "LF": SMALL}, do_compression=True)
    np.testing.assert_array_equal(load(tmp_path / "a.mat").views, SMALL)
