"""``simgen import``: make a shard from real recordings or from videos."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from simgen.cli.shared import AsJson, Changes, Columns, TimeUnit, given_options, parse_pair, print_table, suggest
from simgen.errors import InputError
from simgen.exchange.formats import IMPORT_FORMATS
from simgen.files.paths import as_utf8, expanded

_FORMATS = ", ".join(row.name for row in IMPORT_FORMATS)
_RECORDING_OPTIONS = (
    "--calibration --calibration-cameras --checkerboard --square-m --board-frames --camera --whole --columns "
    "--allow-misaligned"
)
_VIDEO_OPTIONS = "--fps --timestamps --slow-motion --start --duration --crop --white --no-interpolation --set --seed"


def import_(
    context: Context,
    sources: Annotated[
        list[Path],
        Argument(metavar="SRC...", help=f"One source a camera: {_FORMATS}, a video, or frames in a folder or array."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The data set to add the clip to.")],
    clip: Annotated[str | None, Option(metavar="NAME", help="The clip's name. [default: the first source's]")] = None,
    split: Annotated[
        str | None, Option(metavar="NAME", help="The clip's split. [default: an export's own, or test]")
    ] = None,
    licence: Annotated[str | None, Option(metavar="TEXT", help="The sources' licence, to keep in the shard.")] = None,
    calibration: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A Kalibr chain, DSEC's cam_to_cam.yaml, or ROS's camera_info for each camera."),
    ] = None,
    calibration_cameras: Annotated[
        str | None,
        Option(metavar="cam0,cam2", help="Each source's camera in a calibration that has more. [default: by name]"),
    ] = None,
    checkerboard: Annotated[
        str | None, Option(metavar="9x6", help="Calibrate from a checkerboard with this many inner corners.")
    ] = None,
    square_m: Annotated[float | None, Option(metavar="METRES", help="The side of the checkerboard's squares.")] = None,
    board_frames: Annotated[
        list[Path] | None,
        Option(
            metavar="PATH", help="A recording or image folder of the checkerboard, once for each camera. [default: SRC]"
        ),
    ] = None,
    allow_misaligned: Annotated[
        bool, Option("--allow-misaligned", help="Keep views that do not line up when rectified.")
    ] = False,
    grid: Annotated[
        str | None,
        Option(metavar="ROWSxCOLS", help="The grid of sources that are rectified already, given row by row."),
    ] = None,
    cameras: Annotated[
        list[str] | None,
        Option("--camera", metavar="NAME", help="A camera to take from a file that has several. Repeatable."),
    ] = None,
    time_shifts_s: Annotated[
        list[float] | None,
        Option("--time-shift", metavar="SECONDS", help="Add this to a camera's times. Give it once for each camera."),
    ] = None,
    whole: Annotated[bool, Option("--whole", help="Also keep the time when only some cameras record.")] = False,
    size: Annotated[
        str | None,
        Option(metavar="WIDTHxHEIGHT", help="The sensor's size, if a file lacks it. Videos are resized to it."),
    ] = None,
    time_unit: TimeUnit = None,
    columns: Columns = None,
    no_frames: Annotated[bool, Option("--no-frames", help="Leave the cameras' frames out.")] = False,
    fps: Annotated[float | None, Option(metavar="HZ", help="Videos: use this frame rate, not their times.")] = None,
    timestamps: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Videos: a file with each frame's time. One, or one for each source."),
    ] = None,
    slow_motion: Annotated[
        float | None,
        Option(metavar="N", help="Videos: they play N times slower than real time. [default: by their tags]"),
    ] = None,
    start_s: Annotated[
        float | None, Option("--start", metavar="SECONDS", help="Videos: skip this long at the start.")
    ] = None,
    duration_s: Annotated[
        float | None, Option("--duration", metavar="SECONDS", help="Videos: take only this long.")
    ] = None,
    crop: Annotated[
        str | None,
        Option(metavar="L,R,T,B", help="Videos: pixels to remove left, right, top and bottom, before resizing."),
    ] = None,
    white: Annotated[
        float | None, Option(metavar="VALUE", help="Videos: the value of white in frames of over 8 bits.")
    ] = None,
    no_interpolation: Annotated[
        bool, Option("--no-interpolation", help="Videos: do not interpolate between frames.")
    ] = False,
    changes: Changes = None,
    seed: Annotated[int | None, Option(metavar="N", help="Videos: seeds the sensor's noise. [default: 0]")] = None,
    as_json: AsJson = False,
) -> None:
    """Make a shard from the recordings of a real camera or array, or from videos through the sensor."""
    from simgen.exchange import Hints, Size
    from simgen.exchange.readers import is_recording

    paths, root = [expanded(path) for path in sources], expanded(out)
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
    shared: dict[str, Any] = as_utf8({"clip": clip, "split": split, "licence": licence}) | {"frames": not no_frames}
    shared |= {"grid": parse_pair("--grid", grid) if grid else None, "time_shifts_s": time_shifts_s or ()}
    shared |= {"size": Size(*parse_pair("--size", size)) if size else None}
    if others := [path for path in paths if not is_recording(path)]:
        with _without_gc():
            from simgen.exchange.video import VideoOptions, import_videos
            from simgen.exchange.video.video_file import check_is_video

        for path in others:
            check_is_video(path)
        _refuse_given(context, _RECORDING_OPTIONS, "event recordings, not for videos")
        video_options = VideoOptions(
            fps=fps,
            timestamps=[expanded(path) for path in timestamps or ()],
            time_unit=time_unit,
            slow_motion=slow_motion,
            start_s=start_s or 0.0,
            duration_s=duration_s,
            crop=_parse_crop(crop or "0,0,0,0"),
            white=white,
            interpolate=not no_interpolation,
            changes=[*(changes or ()), *([] if seed is None else [f"seed={seed}"])],
            **shared,
        )
        return _print_report(import_videos(paths, root, video_options), root, as_json)

    from simgen.exchange import Board, ImportOptions, import_recordings

    _refuse_given(context, _VIDEO_OPTIONS, "videos and folders of frames, not for event recordings")
    if (checkerboard is None) != (square_m is None):
        raise InputError("--checkerboard and --square-m go together, as in --checkerboard 9x6 --square-m 0.025")
    options = ImportOptions(
        calibration=[expanded(path) for path in calibration or ()],
        calibration_cameras=_parse_cameras(calibration_cameras) if calibration_cameras else (),
        board=Board(*parse_pair("--checkerboard", checkerboard), square_m or 0) if checkerboard else None,
        board_frames=[expanded(path) for path in board_frames or ()],
        cameras=cameras or (),
        hints=Hints(time_unit, columns),
        whole=whole,
        allow_misaligned=allow_misaligned,
        **shared,
    )
    _print_report(import_recordings(paths, root, options), root, as_json)


@contextmanager
def _without_gc() -> Iterator[None]:
    """Pause the garbage collector during imports, and freeze their objects. It would take a quarter of the start-up."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _print_report(report: Any, root: Path, as_json: bool) -> None:
    if as_json:
        print(report.to_json())
    else:
        print_table(report.facts())
        suggest("view", root)


def _refuse_given(context: Context, names: str, purpose: str) -> None:
    """Refuse the options in ``names``, which are for the other kind of source and would be ignored."""
    for parameter in context.command.params:
        if parameter.opts[0] in names.split() and parameter.name in given_options(context):
            raise InputError(f"{parameter.opts[0]} is for {purpose}")


def _parse_crop(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[(\s]*[0-9]{1,6}([\s,]+[0-9]{1,6}){3}[)\s]*", text):
        raise InputError(f"--crop {text}: write the pixels to remove as LEFT,RIGHT,TOP,BOTTOM, such as 160,160,0,0")
    return tuple(map(int, re.findall("[0-9]+", text)))


def _parse_cameras(text: str) -> list[int]:
    if not re.fullmatch(r"(cam)?[0-9]{1,4}([\s,]+(cam)?[0-9]{1,4})*", text.strip().lower()):
        raise InputError(f"--calibration-cameras {text}: write the calibration's name for each, such as cam0,cam2")
    return list(map(int, re.findall("[0-9]+", text)))
