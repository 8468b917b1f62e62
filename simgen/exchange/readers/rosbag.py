"""Read ROS 1 and ROS 2 bags with rosbags."""

import posixpath
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from simgen.calibration.pixels import Size
from simgen.dataset.format.layout import US_PER_S
from simgen.errors import InputError
from simgen.exchange.readers.images import from_opencv, natural_sort_key
from simgen.exchange.readers.time_units import to_microseconds
from simgen.exchange.recording import Columns, Frame, Hints, Recording
from simgen.extras import require_extra
from simgen.files.paths import utf8_path

_PACKAGES = ("dvs_msgs", "dv_ros_msgs", "dv_ros2_msgs")
_FIELDS = {"EventArray": ["header", "height", "width", "events"], "Event": ["x", "y", "ts", "polarity"]}
_IMAGE_TOPICS = ("image_raw", "image")
"""The drivers' names for a camera's frames. Other images beside them are pictures of events."""
_CHANNELS = {"mono8": 1, "8UC1": 1, "rgb8": 3, "bgr8": 3}

_EVENT = {"names": ["x", "y", "s", "ns", "p"], "formats": ["<u2", "<u2", "<u4", "<u4", "u1"]}
_ROS1_EVENT = np.dtype(_EVENT)  # type: ignore[call-overload]
_CDR_EVENT = np.dtype(_EVENT | {"offsets": [0, 2, 6, 10, 14], "itemsize": 16})  # type: ignore[call-overload]
"""CDR, ROS 2's serialisation, aligns each field by itself. So each event but the first starts at byte 4n + 2."""
_CDR_LITTLE_ENDIAN = b"\0\1"


def open_file(path: Path, hints: Hints) -> list[Recording]:
    require_extra("recordings", "reading ROS bags", "rosbags")
    with _open(path) as bag:
        types = {connection.topic: connection.msgtype for connection in bag.connections}
        topics = [topic for topic, kind in types.items() if kind in (f"{name}/msg/EventArray" for name in _PACKAGES)]
        if not topics:
            found = ", ".join(sorted(set(types.values()))) or "no messages"
            raise InputError(f"{path}: has no EventArray of {', '.join(_PACKAGES)}; it has {found}")
        recordings = []
        for topic in sorted(topics, key=natural_sort_key):
            _check_definition(path, bag, types[topic])
            size = next((decode_events(data, bag.is2)[0] for _, data in _messages(bag, topic)), None)
            beside = [posixpath.join(posixpath.dirname(topic), name) for name in _IMAGE_TOPICS]
            images = next((name for name in beside if types.get(name) == "sensor_msgs/msg/Image"), None)
            streams = partial(_read_events, path, topic), partial(_read_frames, path, images) if images else tuple
            recordings.append(Recording(path, f"ROS {2 if bag.is2 else 1} bag", size, *streams, topic))
    return recordings


def decode_events(data: bytes, is_cdr: bool) -> tuple[Size | None, Columns]:
    """Return the sensor's size and the events of an ``EventArray``, as ROS 1 or ROS 2 (CDR) serialises it.

    rosbags would make a Python object of each event, which is far too slow for a long bag.
    """
    if is_cdr and not data.startswith(_CDR_LITTLE_ENDIAN):
        raise ValueError("its messages are not little-endian CDR")
    # Both start with 12 bytes: CDR's flags or ROS 1's counter, and the header's time. ``frame_id`` follows.
    start = 16 + struct.unpack_from("<I", data, 12)[0]
    start += -start % 4 if is_cdr else 0
    height, width, count = struct.unpack_from("<3I", data, start)
    body = data[start + 12 :]
    if is_cdr:  # Pad the first event and the last to the layout of the others.
        events = np.frombuffer(body[:4] + b"\0\0" + body[4:] + b"\0", _CDR_EVENT, count)
    else:
        events = np.frombuffer(body, _ROS1_EVENT, count)
    t_us = events["s"].astype(np.int64) * US_PER_S + to_microseconds(Path(), events["ns"], "ns")
    return Size(width, height) if width and height else None, Columns(t_us, events["x"], events["y"], events["p"])


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    from rosbags.highlevel import AnyReader
    from rosbags.typesys import Stores, get_typestore

    # Bags from before ROS 2 Iron hold no message definitions.
    types = None if path.suffix == ".bag" else get_typestore(Stores.ROS2_HUMBLE)
    with utf8_path(path) as name, AnyReader([name], default_typestore=types) as bag:
        yield bag


def _check_definition(path: Path, bag: Any, array_type: str) -> None:
    """Refuse messages with other fields than those that ``decode_events`` assumes."""
    for name, fields in _FIELDS.items():
        kind = posixpath.join(posixpath.dirname(array_type), name)
        if kind in bag.typestore.fielddefs:
            found = [field for field, _ in bag.typestore.fielddefs[kind][1]]
            if found != fields:
                raise InputError(f"{path}: its {kind} has the fields {', '.join(found)}, not {', '.join(fields)}")


def _messages(bag: Any, topic: str) -> Iterator[tuple[str, bytes]]:
    connections = [connection for connection in bag.connections if connection.topic == topic]
    return ((connection.msgtype, bytes(data)) for connection, _, data in bag.messages(connections))


def _read_events(path: Path, topic: str) -> Iterator[Columns]:
    with _open(path) as bag:
        yield from (decode_events(data, bag.is2)[1] for _, data in _messages(bag, topic))


def _read_frames(path: Path, topic: str) -> Iterator[Frame]:
    with _open(path) as bag:
        for kind, data in _messages(bag, topic):
            message = bag.deserialize(data, kind)
            if not (channels := _CHANNELS.get(message.encoding)):
                raise InputError(f"{path}: {topic} is {message.encoding}, not {', '.join(_CHANNELS)}; use --no-frames")
            image = message.data.reshape(message.height, message.step)[:, : message.width * channels]
            image = image if channels == 1 else image.reshape(message.height, message.width, channels)
            stamp = message.header.stamp
            t_us = stamp.sec * US_PER_S + int(to_microseconds(path, np.array(stamp.nanosec), "ns"))
            yield Frame(t_us, from_opencv(image) if message.encoding == "bgr8" else image)
