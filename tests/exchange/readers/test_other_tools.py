"""Kinds of file that users of tonic, v2e, jAER and CARLA have."""

import struct

import h5py
import numpy as np
import pytest

from tests.dataset.clips import events
from tests.exchange import binary_files as encode
from tests.exchange.files import imported_rows, refusal, rows, run_import, sample, write_aedat4, write_bag


def test_aedat_is_known_by_its_first_line(tmp_path):
    found = sample(30, 5000)
    write_aedat4(tmp_path / "a.aedat4", found).rename(tmp_path / "four.aedat")
    (tmp_path / "two.aedat4").write_bytes(encode.aedat2(found))
    records = (struct.pack(">Hi", 127 - y << 8 | 127 - x << 1 | 1 - p, t) for t, x, y, p in rows(found))
    (tmp_path / "one.dat").write_bytes(b"#!AER-DAT1.0\r\n# Timestamps tick is 1 us\r\n" + b"".join(records))
    for name in "four.aedat", "two.aedat4", "one.dat":
        assert imported_rows(run_import(tmp_path / name[:3], tmp_path / name)) == rows(found)


def test_jaer_has_written_binary_serial_numbers(tmp_path):
    data = encode.aedat2(sample(30, 5000)).replace(b"# AEChip", b"# HardwareInterface: DAVIS \0\1\2\r\n# AEChip")
    (tmp_path / "a.aedat").write_bytes(data)
    assert imported_rows(run_import(tmp_path / "out", tmp_path / "a.aedat")) == rows(sample(30, 5000))


def test_cifar10_dvs_names_no_chip(tmp_path):
    found = events([0, 9], [0, 127], [126, 1], [0, 1])
    (path := tmp_path / "a.aedat").write_bytes(encode.aedat2(found, "", (128, 128)))
    assert imported_rows(run_import(tmp_path / "out", path)) == rows(found)


def test_v2e_has_stored_off_as_the_largest_uint32(tmp_path):
    found = sample(30, 5000)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["events"] = np.c_[found.t, found.x, found.y, 2 * found.p.astype(int) - 1].astype(np.uint32)
    assert imported_rows(run_import(tmp_path / "out", tmp_path / "a.h5")) == rows(found)


def test_v2e_has_shuffled_each_frames_events_and_marks_its_noise(tmp_path):
    found = events([70_001, 34_011, 74_902, 112_503, 75_104], [9, 2, 7, 4, 1], 2, [0, 1, 1, 0, 1])
    heading = "#!events.txt\n# Format is time (float s), x, y, polarity (0=off, 1=on), signal/noise (1/0)\n"
    lines = (f"{float(np.float32(t / 1e6))} {x} {y} {p} {x % 2}\n" for t, x, y, p in rows(found))
    (path := tmp_path / "a.txt").write_text(heading + "".join(lines))
    assert imported_rows(run_import(tmp_path / "out", path)) == sorted(rows(found))


@pytest.mark.parametrize("size", [(320, 240), (1280, 720)])
def test_v2e_states_640x480_for_any_aedat4(tmp_path, size):
    dv = pytest.importorskip("dv_processing")
    config, store = dv.io.MonoCameraWriter.EventOnlyConfig("DVXplorer_sample", (640, 480)), dv.EventStore()
    store.push_back(5, size[0] - 1, size[1] - 1, True)
    dv.io.MonoCameraWriter(str(tmp_path / "a.aedat4"), config).writeEvents(store)
    shard = run_import(tmp_path / "out", tmp_path / "a.aedat4", "--size", "{}x{}".format(*size))
    assert (shard.header.width, imported_rows(shard)) == (size[0], [(5, size[0] - 1, size[1] - 1, 1)])


def test_a_bags_metadata_may_name_no_storage(tmp_path):
    write_bag(tmp_path / "bag", {"dvs": sample(30)})
    text = (path := tmp_path / "bag/metadata.yaml").read_text()
    assert "storage_identifier: sqlite3" in text
    path.write_text(text.replace("storage_identifier: sqlite3", 'storage_identifier: ""'))
    assert imported_rows(run_import(tmp_path / "out", tmp_path / "bag")) == rows(sample(30))


def test_carlas_nanoseconds_are_not_taken_for_microseconds(tmp_path, capsys):
    found, dtype = sample(30, 5_000_000), [("x", "u2"), ("y", "u2"), ("t", "i8"), ("pol", "?")]
    np.save(path := tmp_path / "a.npy", np.rec.fromarrays([found.x, found.y, found.t * 1000, found.p], dtype))
    assert "give --time-unit" in refusal(capsys, tmp_path / "out", path)
    assert imported_rows(run_import(tmp_path / "out", path, "--time-unit", "ns")) == rows(found)
