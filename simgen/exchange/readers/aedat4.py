"""Read iniVation's AEDAT4: a header that describes the streams in XML, and then compressed packets of each.

The header and the packets are FlatBuffers. iniVation's dv-processing 2.1 loops for ever on many damaged files, and
silently drops a last packet that is cut short. faery 0.7 moves late events to a later time.
"""

import struct
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from imagecodecs import lz4f_decode, zstd_decode

from simgen.calibration.pixels import Size
from simgen.errors import InputError
from simgen.exchange.readers.images import from_opencv
from simgen.exchange.recording import Columns, Frame, Hints, Recording

MAGIC = b"#!AER-DAT4.0\r\n"
EVENT = np.dtype({"names": list("txyp"), "formats": ["<i8", "<i2", "<i2", "u1"], "itemsize": 16})
PACKET_HEADER = struct.Struct("<ii")
"""The stream's number, and the packet's length."""

_DECOMPRESSORS: dict[int, Callable[..., Any]] = {
    0: lambda data, out: data,
    1: lz4f_decode,
    2: lz4f_decode,
    3: zstd_decode,
    4: zstd_decode,
}
_MAX_PACKET_BYTES = 1 << 28
"""16 million events, where cameras send 10,000 at a time."""
_CHANNELS = {0: (), 16: (3,), 24: (4,)}
"""By OpenCV's numbers for 8-bit grey, BGR and BGRA."""
_V2E_CAMERA = ("DVXplorer_sample", Size(640, 480))
"""v2e states this whatever the size of its output, so ``--size`` may overrule it."""


class _Table:
    """The root table of a FlatBuffer that starts with its length. Fields are numbered from 0, as in its schema."""

    def __init__(self, data: Any) -> None:
        self._data = data
        self._start = 4 + self._read("I", 4)
        self._vtable = self._start - self._read("i", self._start)
        if self._read("I", 0) > len(data) - 4 or self._vtable < 0:
            raise ValueError("a packet is incomplete")

    def number(self, field: int, code: str, default: int = 0) -> int:
        """Return a field whose type has this ``struct`` code."""
        return self._read(code, place) if (place := self._place(field)) else default

    def vector(self, field: int, dtype: np.dtype | str) -> np.ndarray:
        """Return a field's items (N), as a view of the buffer."""
        if not (place := self._place(field)):
            return np.empty(0, dtype)
        place += self._read("I", place)
        return np.frombuffer(self._data, dtype, self._read("I", place), place + 4)

    def _place(self, field: int) -> int:
        slot = 4 + 2 * field
        offset = self._read("H", self._vtable + slot) if slot < self._read("H", self._vtable) else 0
        return offset and self._start + offset

    def _read(self, code: str, place: int) -> int:
        return int(struct.unpack_from(f"<{code}", self._data, place)[0])


class _Packets(NamedTuple):
    """Where a file's packets lie, and what they are."""

    path: Path
    start: int
    end: int
    compression: int
    streams: set[int]

    def of_stream(self, wanted: int) -> Iterator[_Table]:
        """Yield a stream's packets. Each is overwritten by the next."""
        unpacked = np.empty(_MAX_PACKET_BYTES, np.uint8)  # Memory that is not written to costs nothing.
        with self.path.open("rb") as file:
            start = self.start
            while start < self.end:
                file.seek(start)
                stream, length = PACKET_HEADER.unpack(file.read(PACKET_HEADER.size))
                if stream not in self.streams or not 0 < length <= _MAX_PACKET_BYTES:
                    raise ValueError("a packet's header is impossible")
                if (start := file.tell() + length) > self.end:
                    raise InputError(f"{self.path}: truncated in the middle of a packet")
                if stream == wanted:
                    yield _Table(_DECOMPRESSORS[self.compression](file.read(length), out=unpacked))


def open_file(path: Path, hints: Hints) -> list[Recording]:
    packets, description = _read_header(path)
    frame_streams, recordings = _streams(description, "FRME", "frames"), []
    for camera, stream in _streams(description, "EVTS", "events").items():
        size = Size(*(int(stream.findtext(f"node/attr[@key='size{axis}']", "")) for axis in "XY"))
        size = hints.size or size if (camera, size) == _V2E_CAMERA else size
        events = partial(_read_events, packets, _number(stream))
        frames = partial(_read_frames, packets, _number(frame_streams[camera])) if camera in frame_streams else tuple
        recordings.append(Recording(path, "AEDAT4", size, events, frames, camera))
    if not recordings:
        raise InputError(f"{path}: holds no events")
    return recordings


def _read_header(path: Path) -> tuple[_Packets, list[ElementTree.Element]]:
    """Return where the packets are, and each stream's description."""
    size = path.stat().st_size
    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise InputError(f"{path}: truncated or not AEDAT4, since it does not start with {MAGIC.decode().strip()}")
        length = file.read(4)
        header, start = _Table(length + file.read(min(int.from_bytes(length, "little"), size))), file.tell()
    # A table of the packets follows them. A file that was never closed has none.
    if (table := header.number(1, "q", -1)) > size:
        raise InputError(f"{path}: truncated, since it has {size:,} of at least {table:,} bytes")
    if (compression := header.number(0, "i")) not in _DECOMPRESSORS:
        raise ValueError(f"compression {compression} is unknown")
    streams = ElementTree.fromstring(header.vector(2, "u1").tobytes()).findall(".//node/attr[@key='typeIdentifier']/..")
    return _Packets(path, start, table if table >= 0 else size, compression, set(map(_number, streams))), streams


def _number(stream: ElementTree.Element) -> int:
    return int(stream.get("name", ""))


def _streams(description: list[ElementTree.Element], kind: str, usual: str) -> dict[str, ElementTree.Element]:
    """Return each camera's stream of one kind. Of several, the first with the ``usual`` name is taken."""
    streams = [each for each in description if each.findtext("attr[@key='typeIdentifier']") == kind]
    cameras: dict[str, ElementTree.Element] = {}
    for stream in sorted(streams, key=lambda each: each.findtext("attr[@key='originalOutputName']") != usual):
        cameras.setdefault(stream.findtext("node/attr[@key='source']", ""), stream)
    return cameras


def _read_events(packets: _Packets, stream: int) -> Iterator[Columns]:
    for packet in packets.of_stream(stream):
        events = packet.vector(0, EVENT)
        yield Columns(*(events[name].copy() for name in "txyp"))


def _read_frames(packets: _Packets, stream: int) -> Iterator[Frame]:
    for frame in packets.of_stream(stream):
        if (channels := _CHANNELS.get(frame.number(5, "b"))) is None:
            raise InputError(f"{packets.path}: its frames are not 8-bit grey or colour; use --no-frames")
        image = frame.vector(10, "u1").reshape(frame.number(7, "H"), frame.number(6, "H"), *channels)
        yield Frame(frame.number(0, "q"), from_opencv(image.copy()))
