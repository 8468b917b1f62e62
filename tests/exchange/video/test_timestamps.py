import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simgen.errors import InputError
from simgen.exchange.video.timestamps import read_timestamps
from tests.exchange.files import EPOCH_US, seconds

NAMES = ("1.png", "2.png", "10.png")


def read(folder, text, name="timestamps.txt", unit=None):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_timestamps(folder / name, len(NAMES), NAMES, unit).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "0\n0.004166\n0.008333",
        "\ufeff0.0\r\n0.004166\r\n\r\n0.008333\r\n\r\n",
        "0.0\r0.004166\r0.008333\r",
        "# 240 frames per second\ntimestamp\n 0.0 # first\n4.166e-03\t\n% note\n8.333000000000000000e-03,\n",
        '"time"\n"0,0"\n"0,004166"\n"0,008333"\n',
        "0.0 images/1.png\n0.004166001 images/2.png\n0.008333 images/10.png\n",
        "t;file\n0,0;my frames\\1.png\n0,004166;my frames\\2.png\n0,008333;my frames\\10.png\n",
        "#timestamp [ns],filename\n0,1.png\n4166000,2.png\n8333000,10.png\n",
        "name\ttime_us\n1.png\t0\n10.png\t8333\n2.png\t4166\n",
        "frame,time (ms)\n0,0\n1,4.166\n2,8.333\n",
        "frame,t_us\n0,0\n1,4166\n2,8333\n",
        "t,file,note\n0.0,1.png,good\n0.004166,2.png,\n0.008333,10.png,too dark\n",
        "frame,frame_time_ms\n0,0\n1,4.166\n2,8.333\n",
        "timestamp_msecs\n0\n4.166\n8.333\n",
        "elapsed [ms]\n0\n4.166\n8.333\n",
        "# exposure time (ms): 2\n0\n0.004166\n0.008333\n",
        "microseconds\n0\n4166\n8333\n",
    ],
)
def test_times_read_the_same_however_they_were_saved(tmp_path, text):
    assert read(tmp_path, text) == [0, 4166, 8333]


@pytest.mark.parametrize("gap", [" ", "\t", ",", ", "])
def test_an_info_file_of_names_and_whole_numbers_is_in_microseconds(tmp_path, gap):
    text = "".join(f"./data/GOPR/{name}{gap}{t:012}\n" for name, t in zip(NAMES, (0, 4166, 8333), strict=True))
    assert read(tmp_path, text, "info.txt") == [0, 4166, 8333]


@pytest.mark.parametrize("text", ["0\n40\n80\n", "0\n1\n2\n", "0.0\n33.3\n66.7\n", "1.png 0\n2.png 40\n10.png 80\n"])
def test_an_ambiguous_unit_is_asked_for(tmp_path, text):
    with pytest.raises(InputError, match=r"timestamps\.txt: .*give --time-unit"):
        read(tmp_path, text)
    assert read(tmp_path, text, unit="ms")[1] in (40_000, 1000, 33_300)


def test_a_fast_cameras_milliseconds_are_not_taken_for_seconds(tmp_path):
    with pytest.raises(InputError, match="give --time-unit"):
        read(tmp_path, "0.0\n0.2\n0.4\n")


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.lists(st.integers(EPOCH_US, EPOCH_US + 900_000), min_size=3, max_size=3, unique=True).map(sorted))
def test_dates_keep_every_microsecond(tmp_path_factory, times_us):
    folder = tmp_path_factory.mktemp("dates")
    for form in (seconds, str, lambda t_us: f"{t_us}499"):
        assert read(folder, "\n".join(map(form, times_us))) == times_us


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("0.1\n0.2\n", "has 2 times, but there are 3 frames"),
        ("# t\n0.1\n0.3\n0.2\n", "backwards or stands still at line 4, from 0.3 to 0.2"),
        ("0.1\n0.1\n0.2\n", "stands still at line 2"),
        ("0.1\nnan\n0.2\n", "line 2 is not a time"),
        ("0.1\n#DIV/0!\n0.2\n0.3\n", "line 2 is not a time"),
        ("NaN,1.png\n0.2,2.png\n0.3,10.png", "line 1 is not a time"),
        ("0.1\n0.2\n1e999\n", "not a usable time"),
        ("0.1 1.png\n0.2 2.png\n0.3 10.p", "line 3 is not a time"),
        ("0.1 1.png\n0.2 2.png\n0.3 3.png", "no time for 10.png"),
        ("0.1\n0.2\n0.3\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_faults_are_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"timestamps\.txt: .*{cause}"):
        read(tmp_path, text, unit="s")


@pytest.mark.parametrize(
    "text",
    [
        "time_us,frame\n4166,1\n8333,2\n16666,4\n",
        "frame,time_us,note\n1,4166,ok\n2,8333,\n4,16666,late\n",
        '"frame";"time [ms]";"gain"\n1.0;4,166;2\n2.0;8,333;2\n3.0;16,666;2\n',
    ],
)
def test_a_heading_says_which_column_is_the_time(tmp_path, text):
    (path := tmp_path / "times.csv").write_text(text)
    assert read_timestamps(path, 3, (), None).tolist() == [4166, 8333, 16666]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("frame,time_ms\n1,\n2,\n3,\n", "line 2 does not fit the heading"),
        ("1,4166\n2,8333\n4,16666\n", "skip at line 3"),
    ],
)
def test_frame_numbers_are_not_taken_for_times(tmp_path, text, cause):
    (path := tmp_path / "times.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_timestamps(path, 3, (), "ms")
