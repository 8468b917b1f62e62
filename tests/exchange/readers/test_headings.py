"""A table's columns and its unit of time are read as it names them, and asked for where it does not."""

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simgen.errors import InputError
from simgen.exchange import Hints, open_recordings
from tests.exchange.files import EPOCH_US, rows, sample

TRUTH = rows(sample(200, 1000, 500_000))
COLUMNS = dict(zip("txyp", np.array(TRUTH).T, strict=True))
NAMES = {
    "t": ["t_us", "Timestamp [\N{MICRO SIGN}s]", "timeUs", "event_time_usecs", "microseconds", "tus", "time (uS)"],
    "x": ["x", "X", "col", "Column", "pixel_x", "xAddr", "x [px]", "u", "xpos"],
    "y": ["y", "row", "pixelRow", "y_pos", "events/y", "v", "posY"],
    "p": ["p", "sign", "on", "Polarity", "is_on", "value"],
}


def read(path, **hints):
    (recording,) = open_recordings(path, Hints(**hints))
    return [row for piece in recording.events() for row in rows(piece)]


def table(folder, heading, order="txyp", separator=",", times=None):
    columns = COLUMNS if times is None else COLUMNS | {"t": times}
    lines = (separator.join(map(str, row)) for row in zip(*(columns[role] for role in order), strict=True))
    (path := folder / "a.csv").write_text("\n".join([heading, *lines, ""]), "utf-8")
    return path


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.permutations("txyp"),
    st.fixed_dictionaries({role: st.sampled_from(names) for role, names in NAMES.items()}),
    st.sampled_from(",;\t"),
)
def test_named_columns_may_come_in_any_order(tmp_path_factory, order, names, separator):
    folder, arrays = tmp_path_factory.mktemp("table"), {names[role]: COLUMNS[role] for role in order}
    np.save(folder / "a.npy", np.rec.fromarrays(list(arrays.values()), [(name, "i8") for name in arrays]))
    assert read(table(folder, separator.join(arrays), order, separator)) == read(folder / "a.npy") == TRUTH


def test_an_archives_arrays_go_by_the_same_names(tmp_path):
    np.savez(
        tmp_path / "a.npz", **dict(zip(["time_us", "col", "row", "sign"], COLUMNS.values(), strict=True)), width=40
    )
    assert read(tmp_path / "a.npz") == TRUTH


@pytest.mark.parametrize(
    ("heading", "order", "separator"),
    [
        ("# Format: t_us y x p", "tyxp", " "),
        ("# each line is (t_us, y, x, p)", "tyxp", " "),
        ("# columns: time (us), row, col, polarity (0=off, 1=on)", "tyxp", " "),
        ("row,t_us,y,x,p", "ttyxp", ","),
        ("t_us,x_rect,y_rect,x,y,p", "tyxxyp", ","),
        ("t,y,x,p\nus,px,px,-", "tyxp", ","),
        ("# times are in microseconds\nt y x p", "tyxp", " "),
        ("# unit: us\n# exposure time (ms): 5", "txyp", " "),
    ],
)
def test_headings_as_people_write_them(tmp_path, heading, order, separator):
    assert read(table(tmp_path, heading, order, separator)) == TRUTH


@pytest.mark.parametrize(
    "heading", ["t,i,j,p", "Zeit,Zeile,Spalte,Wert", "t,x (row),y (col),p", "t,y,x,off", "# t y x p - from the lab"]
)
def test_an_unclear_heading_is_not_guessed_at(tmp_path, heading):
    path = table(tmp_path, heading, "tyxp")
    with pytest.raises(InputError, match=r"does not tell .* give --columns"):
        read(path, time_unit="us")
    assert read(path, time_unit="us", columns="tyxp") == TRUTH


@pytest.mark.parametrize("name", ["timestamp_msecs", "time (milli-seconds)", "timeMillis", "t [mS]", "timems", "ms"])
def test_milliseconds_by_any_name(tmp_path, name):
    assert read(table(tmp_path, f"{name},x,y,p", times=COLUMNS["t"] * 0.001)) == TRUTH


@pytest.mark.parametrize("name", ["time_min", "t [100 ns]", "t (1e-3 s)", "t [\N{REPLACEMENT CHARACTER}s]"])
def test_another_unit_is_not_taken_for_seconds(tmp_path, name):
    with pytest.raises(InputError, match="which is none of s, ms, us, ns"):
        read(table(tmp_path, f"{name},x,y,p", times=COLUMNS["t"] / 1e6))


@pytest.mark.parametrize("heading", ["", "t,x,y,p"])
@pytest.mark.parametrize(
    "times",
    [
        [f"{t:.6f}" for t in (COLUMNS["t"] / 1000).astype("f4")],
        COLUMNS["t"] * 0.001,
        COLUMNS["t"] / 1000 + np.linspace(0, 0.0004, len(TRUTH)),
        [f"{t:.6f}" for t in ((COLUMNS["t"] + EPOCH_US) / 1e6 - EPOCH_US / 1e6) * 1000],
    ],
    ids=["float32", "float64", "finer than microseconds", "dates less their start"],
)
def test_unnamed_milliseconds_are_asked_about(tmp_path, heading, times):
    path = table(tmp_path, heading, times=times)
    with pytest.raises(InputError, match="may be s or ms; give --time-unit"):
        read(path)
    assert read(path, time_unit="ms") == TRUTH


def test_a_point_between_thousands_is_not_taken_for_a_decimal_point(tmp_path):
    with pytest.raises(InputError, match="a mark between thousands"):
        read(table(tmp_path, "t_us,x,y,p", times=[f"{t:,}".replace(",", ".") for t in COLUMNS["t"]]))


def test_a_fast_cameras_first_millisecond_is_asked_about_too(tmp_path):
    with pytest.raises(InputError, match="may be s or ms"):
        read(table(tmp_path, "40 30", times=np.arange(1, 201) / 1000))


@pytest.mark.parametrize("start_us", [0, 12_345_678_901, EPOCH_US])
def test_unnamed_seconds_need_no_unit(tmp_path, start_us):
    path = table(tmp_path, "My events", times=[f"{t / 1e6:.6f}" for t in COLUMNS["t"] + start_us])
    assert read(path) == [(t + start_us, *rest) for t, *rest in TRUTH]


@pytest.mark.parametrize("form", ["{:.6f}", "{:.9f}", "{:.18e}"])
@pytest.mark.parametrize("slowness", [101, 7001])
def test_nor_do_those_of_a_long_and_sparse_recording(tmp_path, form, slowness):
    path = table(tmp_path, "# width 40 height 30", separator=" ", times=map(form.format, COLUMNS["t"] * slowness / 1e6))
    assert read(path) == [(t * slowness, *rest) for t, *rest in TRUTH]


def test_arrays_that_are_usually_in_microseconds_may_say_otherwise(tmp_path):
    def dsec(times, **attributes):
        with h5py.File(tmp_path / "a.h5", "w") as file:
            file.update({f"events/{role}": column for role, column in (COLUMNS | {"t": times}).items()})
            file["events/t"].attrs.update(attributes)
        return tmp_path / "a.h5"

    nanoseconds, dates = COLUMNS["t"] * 1000, (COLUMNS["t"] + EPOCH_US) * 1000
    assert read(dsec(nanoseconds, unit="ns")) == read(dsec(nanoseconds), time_unit="ns") == TRUTH
    np.save(tmp_path / "a.npy", np.rec.fromarrays(list((COLUMNS | {"t": dates}).values()), names=list("txyp")))
    assert read(dsec(dates)) == read(tmp_path / "a.npy") == [(t + EPOCH_US, *rest) for t, *rest in TRUTH]
    with pytest.raises(InputError, match="give --time-unit"):
        read(dsec(dates // 10**6))
