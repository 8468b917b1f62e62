"""Cameras that share a table are never merged."""

import h5py
import numpy as np
import pytest

from simgen.errors import InputError
from simgen.exchange import Hints, open_recordings
from tests.exchange.files import imported_rows, refusal, rows, run_import, sample

TRUTHS = [rows(sample(40, seed=seed)) for seed in range(2)]
MIXED = sorted(((*row, number) for number, truth in enumerate(TRUTHS) for row in truth), key=lambda row: row[0])
*EVENTS, NUMBERS = np.array(MIXED).T


def read(path, columns=None):
    found = open_recordings(path, Hints(columns=columns))
    return {each.camera: [row for batch in each.events() for row in rows(batch)] for each in found}


def save(path, **further):
    columns = dict(zip("txyp", EVENTS, strict=True)) | further
    lines = [" ".join(map(str, row)) for row in zip(*columns.values(), strict=True)]
    records = np.rec.fromarrays(list(columns.values()), names=list(columns))
    match path.name:
        case "plain.txt":
            path.write_text("\n".join(lines))
        case "a.csv":
            path.write_text("\n".join([" ".join(columns), *lines]).replace(" ", ","))
        case "plain.npy":
            np.save(path, np.transpose(list(columns.values())))
        case "a.npy":
            np.save(path, records)
        case "a.npz":
            np.savez(path, **columns)
        case _:
            with h5py.File(path, "w") as file:
                file.update({"events": records} if path.name == "fields.h5" else columns)
    return path


NAMED = ["a.csv", "a.npy", "a.npz", "fields.h5", "arrays.h5"]


@pytest.mark.parametrize("name", NAMED)
def test_a_column_named_after_cameras_lists_them(tmp_path, name):
    sides = np.array(["left", "right"], "U" if name == "a.csv" else "S")[NUMBERS]
    assert read(save(tmp_path / name, cameraId=NUMBERS, label=1 - NUMBERS)) == {"0": TRUTHS[0], "1": TRUTHS[1]}
    assert read(save(tmp_path / name, side=sides)) == {"left": TRUTHS[0], "right": TRUTHS[1]}


@pytest.mark.parametrize("name", ["plain.txt", "plain.npy", *NAMED])
def test_a_column_that_may_be_the_camera_is_asked_about(tmp_path, name):
    path = save(tmp_path / name, c=NUMBERS, d=NUMBERS + 0.25)
    with pytest.raises(
        InputError, match=r"\(0, 1\) may tell cameras apart; give --columns txypc_ if so, or else txyp__"
    ):
        read(path)
    assert read(path, "txypc_") == {"0": TRUTHS[0], "1": TRUTHS[1]}
    assert read(path, "txyp__") == {"": [row[:4] for row in MIXED]}


def test_a_constant_or_a_count_is_no_camera(tmp_path):
    path = save(tmp_path / "plain.txt", a=NUMBERS * 0, b=np.arange(len(NUMBERS)))
    assert read(path) == {"": [row[:4] for row in MIXED]}


def test_a_camera_that_starts_after_the_first_batch_is_noticed(tmp_path):
    table = np.zeros((70_000, 5))
    table[:, 0], table[-1, 4] = np.arange(70_000) / 1e6, 1
    np.save(tmp_path / "a.npy", table)
    with pytest.raises(InputError, match="column 5"):
        read(tmp_path / "a.npy")


def test_the_command_chooses_among_views_of_two_columns(tmp_path, capsys):
    path = save(tmp_path / "a.csv", view_row=NUMBERS * 0, view_col=NUMBERS)
    assert "has the cameras 0_0, 0_1; choose one with --camera" in refusal(capsys, tmp_path / "out", path)
    assert imported_rows(run_import(tmp_path / "out", path, "--camera", "0_1")) == TRUTHS[1]


def test_no_order_is_guessed_among_more_than_four_columns(tmp_path):
    np.savetxt(path := tmp_path / "a.txt", np.c_[NUMBERS, *EVENTS], "%d")
    with pytest.raises(InputError, match="c for any camera's column"):
        read(path)
    assert read(path, "ctxyp") == {"0": TRUTHS[0], "1": TRUTHS[1]}
