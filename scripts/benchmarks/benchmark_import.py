"""Measure how fast binary recordings are imported, and that memory stays flat at ten times their length.

    python -m scripts.benchmarks.benchmark_import

The events are spread at random over a sensor of 1280x720, at 10 million a second, which compresses and packs worse than
real ones. The time is the processor's for the whole import: checking the file, reading it again, and writing the shard.
"""

import argparse
import struct
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterable
from pathlib import Path

import h5py
import numpy as np

from scripts.benchmarks.measuring import print_header, print_row
from scripts.benchmarks.reporting import report_target
from simgen.exchange import import_recordings

TARGET_EVENTS_PER_S = 10e6


def _raw(version: str, dtype: str, t: np.ndarray, times: list[np.ndarray], *others: np.ndarray) -> bytes:
    """Put each event's words in turn, but those of its time only when that has changed."""
    words = np.stack([*times, *others], axis=1).astype(dtype)
    is_sent = np.ones(words.shape, bool)
    is_sent[1:, : len(times)] = (t[1:] != t[:-1])[:, None]
    return f"% evt {version}\n% geometry 1280x720\n% end\n".encode() + words[is_sent].tobytes()


def _evt2(t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> bytes:
    return _raw("2.0", "<u4", t >> 4, [8 << 28 | t >> 6], p << 28 | (t & 63) << 22 | x << 11 | y)


def _evt21(t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> bytes:
    event = p << 28 | (t & 63) << 22 | (x & ~31) << 11 | y
    return _raw("2.1", "<u4", t >> 4, [0 * t, 8 << 28 | t >> 6], 1 << (x & 31), event)


def _evt3(t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> bytes:
    return _raw("3.0", "<u2", t, [0x8000 | t >> 12 & 0xFFF, 0x6000 | t & 0xFFF], y, 0x2000 | p << 11 | x)


def _dat(t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> bytes:
    return b"% Version 2\n\x0c\x08" + np.c_[t, x | y << 14 | p << 28].astype("<u4").tobytes()


def _aedat2(t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> bytes:
    addresses = y // 2 << 22 | x // 2 << 12 | p << 11
    return b"#!AER-DAT2.0\r\n# AEChip: Davis640\r\n" + np.c_[addresses, t].astype(">u4").tobytes()


def _aedat3(t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> bytes:
    packets = np.array_split(np.c_[x << 17 | y << 2 | p << 1 | 1, t].astype("<u4"), len(t) // 4096)
    parts = (struct.pack("<hh6i", 1, 1, 8, 4, 0, *[len(packet)] * 3) + packet.tobytes() for packet in packets)
    return b"#!AER-DAT3.1\r\n#!END-HEADER\r\n" + b"".join(parts)


def _nmnist(t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> bytes:
    return np.rec.fromarrays([x // 6, y // 4 << 24 | p << 23 | t], formats="u1,>u4").tobytes()


def _mvsec(t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> bytes:
    with h5py.File("mvsec", "w", driver="core", backing_store=False) as file:
        file["davis/left/events"] = np.c_[x, y, 1.5e9 + t / 1e6, 2 * p - 1]
        file.flush()
        return file.id.get_file_image()


def _ecf(t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> bytes:
    """Chunks of 16,000 events, in runs of ten a microsecond. Their packed pixels are random bits."""
    dtype = [("x", "<u2"), ("y", "<u2"), ("p", "<i2"), ("t", "<i8")]
    with h5py.File("ecf", "w", driver="core", backing_store=False) as file:
        filtered = {"chunks": (16_000,), "maxshape": (None,), "compression": 36559, "allow_unknown_filter": True}
        events = file.create_dataset("CD/events", t.shape, dtype, **filtered)
        for start in range(0, len(t), 16_000):
            head = struct.pack("<Iq", 16_000 << 2 | 2, t[start]) + b"\x0a" + b"\x1a" * 1599
            events.id.write_direct_chunk((start,), head + np.random.default_rng(start).bytes(48_000))
        file.flush()
        return file.id.get_file_image()


def _bag(kind: str, definition: str, bodies: Iterable[bytes]) -> bytes:
    """Return a ROS 1 bag of messages that start with a header, a height and a width."""
    from rosbags.rosbag1 import Writer

    with tempfile.TemporaryDirectory() as folder:
        with Writer(path := Path(folder, "a.bag")) as bag:
            definition = f"std_msgs/Header header\nuint32 height\nuint32 width\n{definition}"
            topic = bag.add_connection("/camera/events", kind, msgdef=definition, md5sum="0" * 32)
            for number, body in enumerate(bodies, 1):
                bag.write(topic, number, struct.pack("<6I", 0, 0, 0, 0, 720, 1280) + body)
        return path.read_bytes()


def _event_arrays(t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> bytes:
    """A message for each millisecond."""
    events = np.rec.fromarrays([x, y, t // 10**6, t % 10**6 * 1000, p], formats="<u2,<u2,<u4,<u4,u1")
    bodies = (struct.pack("<I", len(part)) + part.tobytes() for part in np.array_split(events, t[-1] // 1000 + 1))
    definition = f"Event[] events\n{'=' * 80}\nMSG: dvs_msgs/Event\nuint16 x\nuint16 y\ntime ts\nbool polarity\n"
    return _bag("dvs_msgs/msg/EventArray", definition, bodies)


def _event_packets(t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> bytes:
    """A packet of EVT 3 for each millisecond."""
    words = np.frombuffer(_evt3(t, x, y, p).partition(b"% end\n")[2], "<u2")
    parts = np.array_split(words, t[-1] // 1000 + 1)
    bodies = (struct.pack("<QQI4s?I", 0, 0, 4, b"evt3", False, part.nbytes) + part.tobytes() for part in parts)
    definition = "uint64 seq\nuint64 time_base\nstring encoding\nbool is_bigendian\nuint8[] events\n"
    return _bag("event_camera_msgs/msg/EventPacket", definition, bodies)


ENCODERS: dict[str, Callable[..., bytes]] = {
    "evt2.raw": _evt2,
    "evt21.raw": _evt21,
    "evt3.raw": _evt3,
    "cd.dat": _dat,
    "v2.aedat": _aedat2,
    "v31.aedat": _aedat3,
    "nmnist.bin": _nmnist,
    "mvsec.hdf5": _mvsec,
    "ecf.hdf5": _ecf,
    "dvs_msgs.bag": _event_arrays,
    "event_camera_msgs.bag": _event_packets,
}


def measure(name: str, count: int, traced: bool = False) -> float:
    """Import so many events, and return the processor's seconds, or if ``traced`` the peak of memory in bytes."""
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        columns = np.arange(count) // 10, *(rng.integers(0, end, count) for end in (1280, 720, 2))
        (path := Path(folder, name)).write_bytes(ENCODERS[name](*columns))
        if traced:
            tracemalloc.start()
        start_s = time.process_time()
        import_recordings([path], Path(folder, "out"))
        result = tracemalloc.get_traced_memory()[1] if traced else time.process_time() - start_s
        tracemalloc.stop()
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--events", type=int, default=15_000_000, help="The sorter alone holds 450,000 of them.")
    parser.add_argument("--files", nargs="+", choices=ENCODERS, default=list(ENCODERS))
    arguments = parser.parse_args()
    count = arguments.events
    print_header("File", "Million events a second", "Peak memory, MB", "At a tenth of the length")
    rates, growths = [], []
    for name in arguments.files:
        measure(name, 5000)  # Loads the reader and its kernel.
        rates.append(count / measure(name, count))
        long, short = measure(name, count, traced=True), measure(name, count // 10, traced=True)
        growths.append(long / short)
        print_row(name, f"{rates[-1] / 1e6:.1f}", f"{long / 1e6:.0f}", f"{short / 1e6:.0f}")
    is_fast = report_target("every format imports 10 million events a second", min(rates) >= TARGET_EVENTS_PER_S)
    return not (report_target("memory grows by under 20% at ten times the length", max(growths) < 1.2) and is_fast)


if __name__ == "__main__":
    sys.exit(main())
