import json

import cv2
import numpy as np
import pytest

from simgen.cli import main
from simgen.errors import WriteError
from simgen.exchange import Size, open_recordings
from simgen.exchange.compare.comparison import compare
from simgen.exchange.compare.plots import write_plots
from simgen.exchange.compare.statistics import measure
from simgen.files.atomic import temporary_beside
from simgen.sensor import PRESETS, V2eSensor
from tests.dataset.clips import events, part, write_dataset
from tests.exchange.files import sample, write_text
from tests.full_disk import file_size_limit

SIZE, DURATION_US = Size(128, 96), 2_000_000


def scene(noise_hz):
    """Noise that is 70% ON everywhere, a pixel at 100 Hz, and an edge that sweeps the top quarter at 10 Hz."""
    rng = np.random.default_rng(0)
    count = round(noise_hz * 128 * 96 * 2)
    noise = [*(rng.integers(0, end, count) for end in (DURATION_US, 128, 96)), rng.random(count) < 0.7]
    hot = np.broadcast_arrays(np.arange(0, DURATION_US, 10_000), 50, 80, 1)
    sweep, y, x = np.indices((20, 24, 128)).reshape(3, -1)
    t, x, y, p = np.concatenate([noise, hot, [sweep * 100_000 + x * 700, x, y, sweep % 2]], axis=1)
    order = np.argsort(t, kind="stable")
    return events(t[order], x[order], y[order], p[order])


@pytest.mark.parametrize("noise_hz", [0.2, 4])
def test_noise_is_measured_where_nothing_moves(noise_hz):
    found = measure([all_events := scene(noise_hz)], SIZE, DURATION_US)
    figures = found.figures()
    assert not found.still_s[:24].any() and figures["still_share"] > 0.6
    assert figures["noise_hz"] == pytest.approx(noise_hz + 100 / (128 * 64), rel=0.05)
    assert figures["noise_on_share"] == pytest.approx(0.7, abs=0.03)
    assert figures["events_per_pixel_per_s"] == pytest.approx(noise_hz + 2.5, abs=0.01) == found.rates_hz.mean()
    assert figures["on_share"] == all_events.p.mean()
    assert np.argwhere(found.hot_pixels()).tolist() == [[80, 50]] and figures["hot_pixel_hz"] == pytest.approx(
        102, abs=4
    )


def test_intervals_are_a_pixels_own_and_pieces_make_no_difference():
    all_events = scene(0)
    whole = measure([all_events], SIZE, DURATION_US)
    assert whole.intervals.sum() == 199 + 19 * 24 * 128
    assert whole.figures()["median_interval_us"] == pytest.approx(100_000, rel=0.07)
    assert whole.figures()["shortest_interval_us"] == pytest.approx(10_000, rel=0.07)
    pieces = [part(all_events, slice(start, start + 7000)) for start in range(0, len(all_events), 7000)]
    assert measure(pieces, SIZE, DURATION_US).figures() == whole.figures()


def test_silence_is_still_and_has_no_shares():
    figures = measure([], SIZE, DURATION_US).figures()
    assert (figures["still_share"], figures["noise_hz"], figures["on_share"]) == (1, 0, None)


def test_info_compares_a_recording_with_a_data_set(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    recording, data = write_text(tmp_path / "a$^$.txt", found := sample()), write_dataset(tmp_path / "data", regions=1)
    (tmp_path / "comparison.png").write_text("mine")
    assert main(["info", "--compare", str(recording), str(data), "--json"]) == 0
    a, b, plot = json.loads(capsys.readouterr().out).values()
    assert (a["events"], a["on_share"], a["duration_s"], a["width"]) == (300, found.p.mean(), 0.09, 40)
    assert b["name"] == "port_0 (the first of 2 clips), view (1, 1)"
    assert b["events_per_pixel_per_s"] == pytest.approx(300 / 96 / 0.0205)
    assert cv2.imread(plot).std() > 10 and (tmp_path / "comparison.png").read_text() == "mine"
    assert f"{found.p.mean():.1%}" in compare(next(data.rglob("*.h5")), recording).to_text()


def test_the_plots_are_named_on_a_full_disk_and_a_killed_command_is_cleared_up(tmp_path, monkeypatch):
    recording, path = write_text(tmp_path / "a.txt", sample()), tmp_path / "plots/a.png"
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, file, **__: file.write_bytes(bytes(2000)))
    temporary_beside(path).touch()
    comparison = compare(recording, recording)
    with file_size_limit(1000), pytest.raises(WriteError, match=r"plots/a\.png: cannot be written"):
        write_plots(comparison, path)
    assert not list(path.parent.iterdir())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--compare a.txt", "--compare A B"),
        ("a.txt a.txt", "--compare A B"),
        ("--compare a.txt b.txt", "b.txt: no such file"),
        ("--compare a.txt empty.h5", "empty.h5: is empty"),
        ("--compare a.txt a.txt --out old.png", "never overwritten"),
    ],
)
def test_a_wrong_comparison_is_refused(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    write_text(tmp_path / "a.txt", sample())
    for name in "empty.h5", "old.png":
        (tmp_path / name).touch()
    assert main(["info", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err and not (tmp_path / "comparison.png").exists()


@pytest.mark.reference
def test_the_davis346_preset_has_the_noise_of_the_real_one(reference_data):
    path = reference_data / "events" / "emlb_demo" / "demo-01.aedat4"
    real = compare(path, path).a
    frame = next(open_recordings(path)[0].frames()).image
    sensor = V2eSensor(preset="davis346")
    made = measure([sensor.step(frame, t_us) for t_us in (0, real.duration_us)], real.size, real.duration_us).figures()
    for key, tolerance in {"noise_hz": 0.1, "noise_on_share": 0.05, "noise_spread_decades": 0.15}.items():
        assert made[key] == pytest.approx(real.figures()[key], rel=tolerance)
    assert 0.5 < made["hot_pixel_share"] / real.figures()["hot_pixel_share"] < 2
    assert PRESETS["davis346"].refractory_period_s * 1e6 == pytest.approx(real.interval_us(0.001), rel=0.01)
