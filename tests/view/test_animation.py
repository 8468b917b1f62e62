import numpy as np
import pytest
from PIL import Image, ImageSequence

from simgen.cli import main
from tests.dataset.clips import Clip, events, full_clip, header

WIDTH, HEIGHT, FRAMES, STEP_US = 120, 60, 25, 10_000
GREEN, RED = (0, 200, 0), (220, 35, 35)


def animate(clip, folder, name="a.gif"):
    return main(["view", str(clip.write(folder / "a.h5")), "--animation", str(folder / name)])


def frames_of(path):
    with Image.open(path) as gif:
        return [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]


def columns(frame, colour):
    return np.flatnonzero((frame == colour).all(axis=-1).any(axis=0))


def test_colour_and_events_show_the_same_moment_of_the_central_view(tmp_path):
    """Only that view sees a bar, which moves four pixels from one key frame to the next."""
    clip = Clip(header(rows=3, cols=3, width=WIDTH, height=HEIGHT, duration_us=FRAMES * STEP_US), {})
    clip.events = dict.fromkeys(clip.head.views, events([]))
    for frame in range(FRAMES):
        rgb = np.zeros((3, 3, HEIGHT, WIDTH, 3), np.uint8)
        rgb[1, 1, :, 4 * frame] = GREEN
        clip.frames[frame * STEP_US] = (rgb, {})
    frame, y, _ = np.indices((FRAMES, HEIGHT, 3)).reshape(3, -1)
    clip.events[1, 1] = events(frame * STEP_US, 4 * frame, y)
    assert animate(clip, tmp_path) == 0
    shown = frames_of(tmp_path / "a.gif")
    assert len(shown) == FRAMES
    for number in range(5, 20):
        (bar,) = columns(shown[number], GREEN)
        fired = columns(shown[number], RED) - (WIDTH + 4)
        assert bar == 2 + 4 * number
        assert bar in fired and abs(fired.mean() - bar) <= 2


@pytest.mark.parametrize(
    ("changes", "panels"), [({}, 3), ({"events": {}}, 2), ({"frames": {}}, 2), ({"events": {}, "frames": {}}, 0)]
)
def test_what_a_clip_lacks_is_left_out(tmp_path, changes, panels):
    clip = full_clip(rows=2, cols=2, width=WIDTH, height=HEIGHT)
    vars(clip).update(changes)
    assert animate(clip, tmp_path) == (0 if panels else 2)
    assert [frames_of(path)[0].shape[1] for path in tmp_path.glob("*.gif")] == [panels * (WIDTH + 4)] * bool(panels)


@pytest.mark.parametrize("name", ["mine.gif", "a.mp4"])
def test_no_file_is_replaced_or_misnamed(tmp_path, name):
    (tmp_path / "mine.gif").write_text("mine")
    assert animate(full_clip(), tmp_path, name) == 2
    assert (tmp_path / "mine.gif").read_text() == "mine" and not (tmp_path / "a.mp4").exists()


def test_a_name_may_start_with_a_tilde_that_is_no_user(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["view", str(full_clip().write(tmp_path / "a.h5")), "--animation", "~draft.gif"]) == 0
    assert frames_of(tmp_path / "~draft.gif")
