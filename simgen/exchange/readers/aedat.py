"""Read the events of jAER's AEDAT 1.0 and 2.0, and of cAER's AEDAT 3.1.

No library is right for them. dv-processing and faery read only AEDAT4, and evlib 0.13 finds no events in them or the
wrong ones. tonic loads a whole file, and takes the samples of frames and the IMU for events.
"""

import os
import re
import struct
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from simgen.calibration.pixels import Size
from simgen.errors import InputError
from simgen.exchange.readers.binary import WrappingClock, read_header, read_records
from simgen.exchange.recording import BATCH_EVENTS, Columns, Hints, Recording
from simgen.files.parsing import short_repr


class _Address(NamedTuple):
    """Where a family of chips has an event's fields among the 32 bits of an AEDAT 2.0 address."""

    x_bits: range
    y_bits: range
    polarity_bit: int
    on: int
    """The value of that bit for ON. For the DVS128 this follows jAER, where iniVation's manual has the opposite."""
    other_records: int
    """Any of these bits marks a sample of a frame or the IMU, or a trigger."""

    def pixels(self, addresses: np.ndarray) -> list[np.ndarray]:
        """Return x and y as they are stored: counted from the bottom right corner."""
        return [addresses >> bits.start & (1 << len(bits)) - 1 for bits in (self.x_bits, self.y_bits)]

    def unused_bits(self) -> int:
        return (1 << 32) - 1 - sum(1 << bit for bit in (*self.x_bits, *self.y_bits, self.polarity_bit))


class _Chip(NamedTuple):
    name: str
    """A pattern that is searched for in the header's name of the chip."""
    size: Size
    address: _Address


class _Records(NamedTuple):
    """The data of one of jAER's files: an address and a time for each record."""

    path: Path
    start: int
    dtype: np.dtype
    ignored_bits: int = 0

    def events(self, address: _Address) -> Iterator[list[np.ndarray]]:
        """Yield the times and addresses of the records that are events."""
        clock = WrappingClock(32)
        for records in read_records(self.path, self.start, self.dtype):
            addresses = records["address"].astype(np.uint32)
            is_event = addresses & (address.other_records & ~self.ignored_bits) == 0
            yield [clock.unwrapped(records["t"][is_event]), addresses[is_event]]


_SPECIAL = 1 << 10
_DAVIS = _Address(range(12, 22), range(22, 31), 11, 1, 1 << 31 | _SPECIAL)
_DVS128 = _Chip("dvs128|tmpdiff128", Size(128, 128), _Address(range(1, 8), range(8, 15), 0, 0, 1 << 15))
_CHIPS = (
    _DVS128,
    _Chip("dvs640", Size(640, 480), _Address(range(1, 11), range(11, 21), 0, 1, 0)),
    _Chip("davis128", Size(128, 128), _DAVIS),
    _Chip("davis208|pixelparade", Size(208, 192), _DAVIS),
    _Chip("davis240|dvs240|sbret[12]", Size(240, 180), _DAVIS),
    _Chip("davis346", Size(346, 260), _DAVIS),
    _Chip("(?<!c)davis640", Size(640, 480), _DAVIS),
)
_MIN_FILLED_SHARE = 0.9
_SAMPLED_BATCHES = 16

_RECORD_1 = np.dtype([("address", ">u2"), ("t", ">i4")])
_RECORD_2 = np.dtype([("address", ">u4"), ("t", ">i4")])
POLARITY_EVENT = np.dtype([("address", "<u4"), ("t", "<i4")])
"""libcaer's event, as AEDAT 3.1 and ROS's ``libcaer`` encoding hold it."""
_PACKET_HEADER = struct.Struct("<hhiiiiii")
_POLARITY_PACKET = 1


def open_file(path: Path, hints: Hints) -> list[Recording]:
    lines, start = read_header(path, b"#", "!END-HEADER")
    version = lines[0].removeprefix("!AER-DAT") if lines and lines[0].startswith("!AER-DAT") else ""
    if version == "1.0":  # It has 16 bits of address, and only the DVS128 wrote it.
        return [
            Recording(path, "AEDAT 1.0", _DVS128.size, partial(_read_jaer, _Records(path, start, _RECORD_1), _DVS128))
        ]
    if version == "2.0":
        return [_open_version_2(path, lines, start, hints.size)]
    if version == "3.1":
        return _open_version_3(path, lines, start)
    cause = f"is AEDAT {short_repr(version)}" if version else "truncated, or does not start with #!AER-DAT"
    raise InputError(f"{path}: {cause}, but simgen reads AEDAT 1.0, 2.0, 3.1 and 4; iniVation's DV converts the others")


def polarity_events(records: np.ndarray) -> Columns:
    """Return the valid ones of libcaer's events, with the 31 bits of time that each has itself."""
    address = records["address"].copy()
    columns = Columns(records["t"].astype(np.int64), address >> 17, address >> 2 & 0x7FFF, address >> 1 & 1)
    return columns if (valid := (address & 1).astype(bool)).all() else Columns(*(each[valid] for each in columns))


def _named_chip(name: str) -> _Chip | None:
    return next((chip for chip in _CHIPS if re.search(chip.name, name.lower())), None)


def _open_version_2(path: Path, lines: list[str], start: int, size: Size | None) -> Recording:
    name = next((line.rpartition(".")[2] for line in lines if line.startswith("AEChip:")), "")
    # v2e can mark its noise as special events. They are events all the same.
    ignored_bits = _SPECIAL if any(line.startswith("noise events are labeled") for line in lines) else 0
    records = _Records(path, start, _RECORD_2, ignored_bits)
    if name and not _named_chip(name):
        raise InputError(f"{path}: is from the chip {short_repr(name)}, but simgen knows the DVS128, DVS640 and DAVIS")
    chip = _named_chip(name) or _unnamed_chip(records, size)
    return Recording(path, "AEDAT 2.0", chip.size, partial(_read_jaer, records, chip))


def _unnamed_chip(records: _Records, size: Size | None) -> _Chip:
    """Return the chip of a file that names none, as v2e's. It has the given size, or else the first events fill it.

    The size must be right, since pixels are counted from the far corner.
    """
    for chip in _CHIPS:
        batches = islice(records.events(chip.address), _SAMPLED_BATCHES)
        addresses = np.concatenate([np.empty(0, np.uint32), *(addresses for _, addresses in batches)])
        if len(addresses) and not (addresses & (chip.address.unused_bits() & ~records.ignored_bits)).any():
            pixels = chip.address.pixels(addresses)
            shares = [(int(values.max()) + 1) / side for values, side in zip(pixels, chip.size, strict=True)]
            if max(shares) <= 1 and (size == chip.size if size else min(shares) >= _MIN_FILLED_SHARE):
                return chip
    sizes = ", ".join(dict.fromkeys(str(chip.size) for chip in _CHIPS))
    cause = f"its events fit none of {size}" if size else "its events fill none"
    raise InputError(f"{records.path}: names no chip, and {cause}; give the sensor's --size, one of {sizes}")


def _read_jaer(records: _Records, chip: _Chip) -> Iterator[Columns]:
    for t_us, addresses in records.events(chip.address):
        x, y = chip.address.pixels(addresses.view(np.int32))
        is_on = addresses >> chip.address.polarity_bit & 1 == chip.address.on
        yield Columns(t_us, chip.size.width - 1 - x, chip.size.height - 1 - y, is_on)


def _open_version_3(path: Path, lines: list[str], start: int) -> list[Recording]:
    fields = {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}
    if fields.get("Format", "RAW") != "RAW":
        raise InputError(f"{path}: its packets are compressed as {short_repr(fields['Format'])}, but only RAW is read")
    with path.open("rb") as file:
        sources = sorted({source for source, _, _ in _polarity_packets(path, file, start)})
    if not sources:
        raise InputError(f"{path}: holds no events")
    # A file that was played and logged again keeps its camera's line behind a minus sign.
    names = [value for key, value in fields.items() if key.lstrip("-").startswith("Source ")]
    sizes = {chip.size for chip in map(_named_chip, names) if chip}
    recordings = []
    for source in sources:
        own = _named_chip(fields.get(f"Source {source}", ""))
        size = own.size if own else next(iter(sizes)) if len(sizes) == len(sources) == 1 else None
        events, camera = partial(_read_version_3, path, start, source), str(source) if len(sources) > 1 else ""
        recordings.append(Recording(path, "AEDAT 3.1", size, events, camera=camera))
    return recordings


def _polarity_packets(path: Path, file: IO[bytes], start: int) -> Iterator[tuple[int, int, int]]:
    """Yield each packet's source, upper bits of time and number of events, with the file at its first event."""
    end = file.seek(0, os.SEEK_END)
    while start < end:
        file.seek(start)
        kind, source, event_bytes, _, overflows, capacity, count, _ = _PACKET_HEADER.unpack(
            file.read(_PACKET_HEADER.size)
        )
        start += _PACKET_HEADER.size + capacity * event_bytes
        is_polarity = kind == _POLARITY_PACKET
        if min(kind, event_bytes, count, capacity - count) < 0 or (
            is_polarity and event_bytes != POLARITY_EVENT.itemsize
        ):
            raise ValueError("a packet's header is impossible")
        if start > end:
            raise InputError(f"{path}: truncated in the middle of a packet")
        if is_polarity and count:
            yield source, overflows << 31, count


def _read_version_3(path: Path, start: int, wanted: int) -> Iterator[Columns]:
    with path.open("rb") as file:
        for source, high_us, count in _polarity_packets(path, file, start):
            for done in range(0, count if source == wanted else 0, BATCH_EVENTS):
                data = file.read(min(BATCH_EVENTS, count - done) * POLARITY_EVENT.itemsize)
                t_us, x, y, p = polarity_events(np.frombuffer(data, POLARITY_EVENT))
                yield Columns(t_us + high_us, x, y, p)
