import pickle
import shutil

import cv2
import h5py
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat

from simgen.errors import InputError
from simgen.lightfield import Reading, find_scenes, to_float
from tests.lightfield.fields import plane, write_drives, write_hci, write_npy, write_views

VIEWS = plane(5, 7, 24, 32)
SMALL = plane(3, 3, 24, 32)


def load(path, views=None, **options):
    (scene,) = find_scenes(path, Reading(**{"orientation": "keep"} | options))
    return pickle.loads(pickle.dumps(scene)).load(views)


def places(*arguments):
    return [f"{scene.split}/{scene.set}/{scene.name}" for scene in find_scenes(*arguments)]


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("view_{u:02}_{v:02}.png", 1),
        ("{u}_{v}.PNG", 0),
        ("2067_{u:02}_{v:02}.tif", 1),
        ("Größe 2 r{u}c{v}_8bit.png", 1),
        ("img{n:03}_{u}-{v}.bmp", 0),
        ("out_{u:02}_{v:02}_-38{u}.9{n}_11{v}.37_.png", 0),
        ("part_{u}_{v}.png", 8),
    ],
)
def test_views_named_by_row_and_column(tmp_path, name, first):
    np.testing.assert_array_equal(load(write_views(tmp_path, VIEWS, name, first), 3).views, VIEWS[1:4, 2:5])


def test_stray_files_are_not_views(tmp_path):
    write_views(tmp_path, SMALL, "2067_{u:02}_{v:02}.png", 1)
    write_views(tmp_path, VIEWS, "depth_{u}_{v}.png")
    write_npy(tmp_path / "cache.npy", VIEWS)
    for name in ("._2067_01_01.png", "2067_01_01 (1).png", "2067_01_01.jpg", "2024_12_31.png", "x_1_2.png", "a.txt"):
        (tmp_path / name).write_text("stray")
    np.testing.assert_array_equal(load(tmp_path).views, SMALL)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("kind", ["contig", "separate", "png"])
def test_depths_grey_and_alpha(tmp_path, dtype, channels, kind):
    views = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (2, 2, 6, 7, channels), dtype)
    for u, v in np.ndindex(2, 2):
        image, path = views[u, v], tmp_path / f"{u}_{v}.{'png' if kind == 'png' else 'tiff'}"
        if kind == "png":
            path.write_bytes(imagecodecs.png_encode(image))
        else:
            colours = {"photometric": "rgb" if channels > 2 else "minisblack", "compression": "lzw"}
            colours |= (
                {"extrasamples": ["unassalpha"] * (1 - channels % 2), "planarconfig": kind} if channels > 1 else {}
            )
            tifffile.imwrite(path, (np.moveaxis(image, 2, 0) if kind == "separate" else image).squeeze(), **colours)
    loaded = load(tmp_path).views
    assert loaded.dtype == dtype
    np.testing.assert_array_equal(loaded, views[..., [0, 1, 2] if channels > 2 else [0, 0, 0]])


def test_jpeg_palette_and_mixed_depths(tmp_path):
    write_views(tmp_path, SMALL)
    palette = Image.fromarray(SMALL[0, 0]).quantize()
    for name, image in (("view_00_00.tif", palette), ("view_00_01.jpeg", Image.fromarray(SMALL[0, 1]))):
        (tmp_path / name).with_suffix(".png").unlink()
        image.save(tmp_path / name)
    cv2.imwrite(str(tmp_path / "view_01_00.png"), SMALL[1, 0, ..., ::-1].astype(np.uint16) * 257)
    views = load(tmp_path).views / 257
    np.testing.assert_array_equal(views[1:], SMALL[1:])
    np.testing.assert_array_equal(views[0, 0], palette.convert("RGB"))
    np.testing.assert_allclose(views[0, 1], Image.open(tmp_path / "view_00_01.jpeg"), atol=2)


def test_hci_folders(tmp_path):
    disparity = np.arange(24 * 32, dtype=np.float32).reshape(24, 32) - 99
    write_hci(tmp_path, VIEWS, disparity)
    cv2.imwrite(str(tmp_path / "mask_fg_lowres.png"), VIEWS[0, 0])
    settings = tmp_path / "parameters.cfg"
    settings.write_text(settings.read_text(), encoding="utf-8-sig", newline="\r\n")
    (scene,) = find_scenes(tmp_path)
    assert (scene.split, scene.licence, scene.credit) == ("test", "CC-BY-NC-SA-4.0", "100% made up")
    np.testing.assert_array_equal(scene.load(5).views, VIEWS[:, 1:6])
    np.testing.assert_array_equal(scene.load(5).disparity, disparity)
    (tmp_path / "input_Cam034.png").unlink()
    with pytest.raises(InputError, match=r"missing from its 5x7 views: input_Cam034\.png$"):
        find_scenes(tmp_path)


def test_numbered_series(tmp_path):
    nine = plane(9, 9, 12, 12)
    hci = write_views(tmp_path / "hci", nine, "input_Cam{n:03}.png")
    for u, v in np.ndindex(9, 9):
        if not (2 <= u <= 6 and 2 <= v <= 6):
            (hci / f"input_Cam{9 * u + v:03}.png").unlink()
    np.testing.assert_array_equal(load(hci).views, nine[2:7, 2:7])
    series = write_views(tmp_path / "series", VIEWS, "{n}.png", 1)
    np.testing.assert_array_equal(load(series, grid="5x7").views, VIEWS)
    with pytest.raises(InputError, match="with --grid"):
        load(series)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda f: (f / "view_03_01.png").unlink(), r"missing from its 3x3 views: view_03_01\.png$"),
        (lambda f: [path.unlink() for path in f.glob("view_01*")], "view_01_01.png, view_01_02.png, view_01_03.png"),
        (lambda f: [path.unlink() for path in f.glob("view_03*")], r"view_02_03.png\): has a grid of 2x3 views"),
        (lambda f: cv2.imwrite(str(f / "view_01_01.png"), SMALL[0, 0, 1:]), "32x24, but view_01_01.png is 32x23"),
        (lambda f: (f / "view_02_02.png").write_bytes(b""), "view_02_02.png: cannot be read"),
        (
            lambda f: (f / "view_02_02.png").rename(f / "view_02_02.tif").write_bytes(b"II*"),
            "view_02_02.tif: cannot be read",
        ),
        (lambda f: write_views(f, SMALL, "other_{u}_{v}.png"), "other_0_0.png and view_01_01.png"),
        (
            lambda f: write_views(f, SMALL, "view_{u:02}_{v:02}.jpg", 1),
            "view_01_01.jpg and view_01_01.png are the same",
        ),
    ],
)
def test_broken_folders_name_the_files(tmp_path, spoil, cause):
    spoil(write_views(tmp_path, SMALL, first=1))
    with pytest.raises(InputError, match=cause):
        load(tmp_path, 3)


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


@pytest.mark.parametrize(
    ("spoiled", "cause", "option"),
    [
        (VIEWS[::-1], "reversed", "flip-rows"),
        (VIEWS[:, ::-1], "reversed", "flip-cols"),
        (VIEWS.swapaxes(0, 1), "swapped", "transpose"),
    ],
)
def test_a_grid_whose_axes_disagree_is_refused_or_mended(tmp_path, spoiled, cause, option):
    path = write_npy(tmp_path / "a.npy", spoiled)
    with pytest.raises(InputError, match=f"a.npy: .*{cause}"):
        load(path, orientation="check")
    with pytest.raises(InputError, match="after --orientation flip-both"):
        load(path, orientation="flip-both")
    np.testing.assert_array_equal(load(path, orientation=option).views, VIEWS)
    np.testing.assert_array_equal(
        load(path, orientation="auto").views, VIEWS[::-1, ::-1] if "rows" in option else VIEWS
    )


def test_grids_that_agree_or_cannot_tell_pass(tmp_path):
    noise = np.random.default_rng(0).random(VIEWS.shape)
    for views in (VIEWS[::-1, ::-1], plane(disparity=0), noise, np.zeros_like(VIEWS), VIEWS[:1]):
        assert not load(write_npy(tmp_path / "a.npy", views), orientation="auto").reordered


@pytest.mark.reference
@pytest.mark.parametrize("name", ["hci_cotton", "epfl_iso_chart_1", "stanford_lego_knights_17x17_jpeg"])
def test_real_scenes_pass_and_their_reversals_do_not(reference_data, tmp_path, name):
    views = load(reference_data / "lightfields" / name, 5, orientation="check").views
    with pytest.raises(InputError, match="reversed"):
        load(write_npy(tmp_path / "a.npy", views[::-1]), orientation="check")


def test_trees_give_sets_and_splits(tmp_path):
    tree = tmp_path / "datasets"
    for place in ("EPFL/training/a.b", "EPFL/test/a.b", "Mine/training/more/c"):
        write_npy(tree / f"{place}.npy", SMALL)
    write_views(tree / "Mine/test/d", SMALL)
    write_npy(tree / "Mine/test/calibration.npy", np.eye(3))
    (tree / "Mine/loop").symlink_to(tree)
    assert places(tree, Reading(split="val")) == ["test/EPFL/a_b", "train/EPFL/a_b", "test/Mine/d", "train/Mine/c"]
    assert places([tree / "EPFL/training", tree / "EPFL/training/a.b.npy"]) == ["train/EPFL/a_b"]
    assert places(tree / "EPFL/training/a.b.npy") == ["train/EPFL/a_b"]
    assert places(write_npy(tmp_path / "test/e.npy", SMALL), Reading(split="training")) == ["train/scenes/e"]
    with pytest.raises(InputError, match="no scene is in the split val; there are: test, train"):
        find_scenes(tree, splits=["val"])


def test_only_a_loaders_own_folders_repeat_its_scenes(tmp_path):
    for place in ("SR_3x3_2x/EPFL/a", "SR_3x3_4x/EPFL/a", "Mine/b", "Yours/Gro\N{COMBINING DIAERESIS}sse"):
        write_npy(tmp_path / f"data_for_test/{place}.npy", SMALL)
    assert places(tmp_path) == ["test/Mine/b", "test/EPFL/a", "test/Yours/Grösse"]


@pytest.mark.reference
def test_stanfords_folders(reference_data):
    (scene,) = find_scenes(reference_data / "lightfields/stanford_lego_knights_17x17_jpeg")
    (centre,) = scene.path.glob("out_08_08_*")
    assert scene.grid == (17, 17) and (scene.load(1).views[0, 0] == cv2.imread(str(centre))[..., ::-1]).all()
    with pytest.raises(InputError, match=r"out_00_04_.*a grid of 1x5 views"):
        load(reference_data / "lightfields/stanford_amethyst_row", 5)


def test_the_pictures_of_a_run_and_of_a_report_are_no_scenes(tmp_path):
    write_views(tmp_path / "run/logs/epit", SMALL[:1], "step-{u}-{v}.png")
    write_views(tmp_path / "report", SMALL[:1], "{u}x-by-view-{v}.png")
    for name in ("run/run.json", "report/scores.json", "report/summary.tex"):
        (tmp_path / name).touch()
    write_npy(tmp_path / "report/a.npy", SMALL)
    assert places(tmp_path) == ["test/report/a"]


def test_basiclfsrs_results(tmp_path):
    scene = write_views(tmp_path / "TEST/EPFL/Mask_1/views", SMALL, "Mask_1_{u}_{v}.bmp").parent
    shutil.copy(scene / "views/Mask_1_1_1.bmp", scene / "Mask_1_CenterView.bmp")
    assert places(tmp_path) == places(tmp_path / "TEST") == ["test/EPFL/Mask_1"]
    np.testing.assert_array_equal(load(tmp_path).views, SMALL)


def test_a_share_depends_on_the_seed_and_the_scenes_name():
    first, again, other = (
        [Reading(split=text, seed=seed).split_for(f"scene{number}") for number in range(300)]
        for text, seed in (("train=0.8,test=0.2", 0), ("test=.2, training=0.8", 0), ("train=0.8,test=0.2", 1))
    )
    assert first == again != other and 220 < first.count("train") < 260
    for text in ("train=0.8", "tset", "train,test", "train=-1,test=2"):
        with pytest.raises(InputError, match="--split"):
            Reading(split=text)


@pytest.mark.parametrize("labels", [True, False])
def test_shards_keep_their_splits_and_are_centred(tmp_path, labels):
    scenes = find_scenes(write_drives(tmp_path / "drives", labels=labels), Reading(split="val"))
    assert [(scene.split, scene.set, scene.name, scene.map) for scene in scenes[1:3]] == [
        ("test", "drives", "port_0_001", "port"),
        ("train", "drives", "town_0_000", "town"),
    ]
    centred, raw = scenes[2].load(), find_scenes(scenes[2].path, Reading(centre=False))[0].load()
    np.testing.assert_array_equal(raw.views, plane(3, 3, 56, 64, 3))
    assert centred.centring_px == -3 and (centred.views == raw.views[1, 1, 3:-3, 3:-3]).all()
    if labels:
        np.testing.assert_allclose(raw.disparity, 3, atol=1e-5)
        np.testing.assert_allclose(centred.disparity, np.zeros((50, 58)), atol=1e-5)


def test_doubles_that_matlab_packed_as_bytes_are_still_doubles(tmp_path):
    path, black_and_white = tmp_path / "a.mat", np.uint8(SMALL > 128)
    savemat(path, {"LF": black_and_white})
    data = bytearray(path.read_bytes())
    assert data[144] == 9  # the array's class, uint8
    data[144] = 6  # double
    path.write_bytes(data)
    np.testing.assert_array_equal(to_float(load(path).views), black_and_white)
