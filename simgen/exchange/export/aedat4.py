"""Write iniVation's AEDAT4: a header, packets of events, and a table of the packets.

dv-processing's own writer aborts the process when a write fails, so the file is put together here. Each part is a
FlatBuffer of a fixed layout that starts with its length. The tests read the result with dv-processing.
"""

import struct
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from imagecodecs import lz4f_encode

from simgen.dataset.format.layout import View, view_name
from simgen.errors import InputError
from simgen.exchange.export.selection import Selection
from simgen.exchange.readers.aedat4 import EVENT, MAGIC, PACKET_HEADER

_PACKET_EVENTS = 10_000
"""dv-processing's own default."""

_LZ4 = 1
_STREAM = 0
_ENTRY = struct.Struct("<iiiqqqq4x")
"""An entry of the table: the distance to its vtable, and a packet's header, offset, count, first and last time."""
_ENTRY_VTABLE = struct.pack("<7H2x", 14, 44, 12, 4, 20, 28, 36)
"""A FlatBuffers vtable: its own size, the entry's size, and the offset of each of the entry's five fields."""


def write_aedat4(selection: Selection, view: View, folder: Path) -> None:
    shard, origin_us = selection.shard, selection.origin_us
    if origin_us < 0:
        raise InputError(f"{shard.path}: starts at {origin_us} us, but AEDAT4 has no negative times")
    description, entries = _description(f"simgen_{view_name(view)}", (shard.header.width, shard.header.height)), []
    with (folder / "events.aedat4").open("xb") as file:
        file.write(_header(description, -1))  # Written again once the table's place is known.
        for events in selection.blocks(view, origin_us, _PACKET_EVENTS):
            rows = np.zeros(len(events), EVENT)
            rows["t"], rows["x"], rows["y"], rows["p"] = events.t, events.x, events.y, events.p
            packed = lz4f_encode(_vector(b"EVTS", len(rows), rows.tobytes()))
            file.write(PACKET_HEADER.pack(_STREAM, len(packed)))
            entries.append((_STREAM, len(packed), file.tell(), len(rows), events.t[0], events.t[-1]))
            file.write(packed)
        table_offset = file.tell()
        file.write(lz4f_encode(_table(entries)))
        file.seek(0)
        file.write(_header(description, table_offset))


def _description(source: str, size: tuple[int, int]) -> bytes:
    """Return the XML that describes the file's one stream, for a sensor of ``size`` (width, height)."""

    def node(parent: ElementTree.Element, name: str, **values: str | int) -> ElementTree.Element:
        child = ElementTree.SubElement(parent, "node", name=name, path=f"{parent.get('path', '/')}{name}/")
        for key, value in values.items():
            kind = "int" if isinstance(value, int) else "string"
            ElementTree.SubElement(child, "attr", key=key, type=kind).text = str(value)
        return child

    root = ElementTree.Element("dv", version="2.0")
    names = {"originalModuleName": "simgen", "originalOutputName": "events", "typeDescription": "Polarity events."}
    stream = node(node(root, "outInfo"), str(_STREAM), compression="LZ4", typeIdentifier="EVTS", **names)
    node(stream, "info", sizeX=size[0], sizeY=size[1], source=source)
    return ElementTree.tostring(root)


def _header(description: bytes, table_offset: int) -> bytes:
    """Return the file's start: a FlatBuffers table of the compression, ``table_offset`` and the description."""
    vtable = struct.pack("<6x5H", 10, 20, 4, 12, 8)
    fields = struct.pack("<iiIq", 10, _LZ4, 12, table_offset)
    text = struct.pack("<I", len(description)) + description + bytes(4 - len(description) % 4)
    return MAGIC + _with_length(struct.pack("<I4s", 24, b"IOHE") + vtable + fields + text)


def _table(entries: Sequence[tuple[int, ...]]) -> bytes:
    """Return the table of packets: offsets to the entries, their one vtable, then the entries, aligned to 64 bits."""
    count = len(entries)
    gap = bytes(4 * (count % 2)) + _ENTRY_VTABLE + bytes(4)
    vtable_at = 4 * (count + count % 2)
    places = [4 * count + len(gap) + number * _ENTRY.size for number in range(count)]
    offsets = b"".join(struct.pack("<I", place - 4 * number) for number, place in enumerate(places))
    tables = b"".join(_ENTRY.pack(place - vtable_at, *entry) for place, entry in zip(places, entries, strict=True))
    return _vector(b"FTAB", count, offsets + gap + tables)


def _vector(identifier: bytes, count: int, content: bytes) -> bytes:
    """Return a FlatBuffers table whose only field is a vector. The content starts at byte 32."""
    vtable, fields = struct.pack("<2x3H", 6, 8, 4), struct.pack("<iI", 6, 4)
    return _with_length(struct.pack("<I4s", 16, identifier) + vtable + fields + struct.pack("<I", count) + content)


def _with_length(content: bytes) -> bytes:
    return struct.pack("<I", len(content)) + content
