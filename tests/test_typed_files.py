"""Files as people save, paste and type them give the clean file's result, or a line that names the cause."""

import datetime

import pytest

from simgen import load_scenario
from simgen.errors import InputError
from simgen.exchange import Hints, open_recordings
from simgen.exchange.video.timestamps import read_timestamps
from simgen.files.parsing import load_yaml
from simgen.publish.about import read_about
from simgen.scenario.trajectory import read_trajectory
from tests.exchange.files import rows

SCENARIO = "world: builtin\nmount:\n  pitch_deg: -5\n  yaw_deg: 2\nframes:\n  labels: [depth]\n"
EVENTS = [(1000, 1023, 2, 0), (2500, 3, 4, 1), (999_001, 5, 6, 1)]


def saved(folder, name, text):
    (folder / name).write_text(text, "utf-8")
    return folder / name


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff```yaml\r\n{SCENARIO}```",
        SCENARIO.replace(" ", "\xa0").replace("-", "\N{MINUS SIGN}"),
        SCENARIO.replace("  ", "\t").replace(": ", ":\t"),
        SCENARIO.replace("  ", "\t", 1),
        SCENARIO.replace("builtin", "BuiltIn.").replace("depth", "\N{FULLWIDTH LATIN CAPITAL LETTER D}epth"),
    ],
)
def test_scenarios(tmp_path, text):
    clean = load_scenario(saved(tmp_path, "a.yaml", SCENARIO)).settings
    assert load_scenario(saved(tmp_path, "a.yaml", text)).settings == clean


def test_tabs_and_fences_stay_in_text_and_a_tab_of_unknown_depth_is_refused():
    assert load_yaml(b"a: |\n  ```\n  \tb\n", "") == {"a": "```\n\tb\n"}
    with pytest.raises(InputError, match="tabs"):
        load_yaml(b"a:\n  b:\n    c: 1\n\td: 2\n", "")


@pytest.mark.parametrize("date", ["2026/3/14", "14.03.2026", "14/03/2026", "3/14/2026", "March 14, 2026"])
def test_dates(tmp_path, date):
    assert read_about(saved(tmp_path, "about.yaml", f"date: {date}").parent).date == datetime.date(2026, 3, 14)


def test_a_day_that_could_be_the_month_is_refused(tmp_path):
    with pytest.raises(InputError, match="YYYY-MM-DD"):
        read_about(saved(tmp_path, "about.yaml", "date: 03/04/2026").parent)


def events_in(folder, heading, line, unit=None):
    lines = [heading, *(line(*event) for event in EVENTS), ""]
    (recording,) = open_recordings(saved(folder, "a.csv", "\n".join(lines)), Hints(unit))
    return [row for batch in recording.events() for row in rows(batch)]


@pytest.mark.parametrize(
    ("heading", "line"),
    [
        ("x,y,p,t_us", lambda t, x, y, p: f'"{x:,}",{y},{p},"{t:,}"' if x < 1000 else f'{x},{y},{p},"{t:,}"'),
        ("t_us,x,y,p,note", lambda t, x, y, p: f'"{t:,}","{x:,}",{y},{p},'),
        ("t_us;x;y;p", lambda t, x, y, p: f"{t:,};{x};{y};{p}".replace(",", "\N{NARROW NO-BREAK SPACE}")),
        ("note,t_us,x,y,p", lambda t, x, y, p: f'"50% done, #{y}",{t},{x},{y},{p}'),
        (",t_us,x,y,p", lambda t, x, y, p: f",{t},{x},{y},{p}"),
        ("t [ms],x,y,p", lambda t, x, y, p: f"{t / 1000} ms,{x} px,{y},{2 * p - 1}".replace("-", "\N{MINUS SIGN}")),
    ],
)
def test_event_tables(tmp_path, heading, line):
    assert events_in(tmp_path, heading, line) == EVENTS


@pytest.mark.parametrize(
    ("heading", "line"),
    [
        ("x,y,p,t_ms", lambda t, x, y, p: f'{x},{y},{p},"{t:,}"'),
        ("t_s,x,y,p", lambda t, x, y, p: f"{t} ms,{x},{y},{p}"),
    ],
)
def test_a_cell_with_two_readings_is_refused(tmp_path, heading, line):
    with pytest.raises(InputError, match="line 2 is not an event"):
        events_in(tmp_path, heading, line)


@pytest.mark.parametrize(
    "text",
    [
        '```\nframe,time_us\n0,0\n1,"4,167"\n2,"1,008,334"\n```',
        "frame;time_us\n#N/A;0\n;4\xa0167\n2;1\xa0008\xa0334 us",
        "frame;time_us\n0;0\n1;4.167\n2;1.008.334",
        ",frame,time_us\n0,7,0\n1,8,4167\n2,9,1008334",
    ],
)
def test_timestamps(tmp_path, text):
    assert read_timestamps(saved(tmp_path, "a.csv", text), 3, (), None).tolist() == [0, 4167, 1_008_334]


def test_frame_numbers_are_no_times(tmp_path):
    with pytest.raises(InputError, match="only the column frame"):
        read_timestamps(saved(tmp_path, "a.csv", "frame\n0\n1\n2"), 3, (), "ms")


@pytest.mark.parametrize("negative", ["(0.5)", "0.5-", "\N{MINUS SIGN}0.5"])
def test_a_spreadsheets_negative_numbers(tmp_path, negative):
    path = saved(tmp_path, "a.csv", f"0,0,0,0,0,0,0,1\n1,{negative},0,0,0,0,0,1\n")
    assert read_trajectory(path).poses[1, 0] == -0.5
