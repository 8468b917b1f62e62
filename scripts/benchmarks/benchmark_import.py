"""Measure how fast binary recordings are imported, and that memory stays flat at ten times their length.

    python -m scripts.benchmarks.benchmark_import

The events are spread at random over a sensor of 1280x720, at 10 million a second, which compresses and packs worse than
real ones. The time is the processor's for the whole import: checking the file, reading it again, and writing the shard.
"""

import argparse
import struct
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from scripts.benchmarks.measuring import run_command
from scripts.benchmarks.reporting import report_row, report_target, run_benchmark
from simgen.exchange import import_recordings
from simgen.exchange.export import export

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


def _aedat4(t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> bytes:
    """As ``simgen export`` writes it, with LZ4."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "a.dat").write_bytes(_dat(t, x, y, p))
        import_recordings([root / "a.dat"], root / "clips")
        (clip,) = export(root / "clips", "aedat4", root / "out")
        return next(clip.rglob("*.aedat4")).read_bytes()


def _bag(suffix: str, kind: str, definition: str, bodies: Iterable[bytes]) -> bytes:
    """Return a ROS 1 bag, or a ROS 2 bag's file, of messages that start with a header, a height and a width."""
    from rosbags import rosbag1, rosbag2

    definition = f"std_msgs/Header header\nuint32 height\nuint32 width\n{definition}"
    with tempfile.TemporaryDirectory() as folder:
        if suffix == ".bag":
            bag: Any = rosbag1.Writer(Path(folder, "a.bag"))
            start, digest = bytes(16), {"md5sum": "0" * 32}
        else:
            storage = rosbag2.StoragePlugin.MCAP if suffix == ".mcap" else rosbag2.StoragePlugin.SQLITE3
            bag = rosbag2.Writer(Path(folder, "a"), version=9, storage_plugin=storage)
            start, digest = b"\0\1" + bytes(10) + struct.pack("<I4x", 1), {"rihs01": "RIHS01_" + "0" * 64}
        with bag:
            topic = bag.add_connection("/camera/events", kind, msgdef=definition, **digest)
            for number, body in enumerate(bodies, 1):
                bag.write(topic, number, start + struct.pack("<II", 720, 1280) + body)
        return next(Path(folder).rglob(f"*{suffix}")).read_bytes()


def _event_arrays(suffix: str, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> bytes:
    """A message for each millisecond."""
    time_columns = [t // 10**6, t % 10**6 * 1000]
    if suffix == ".bag":
        events = np.rec.fromarrays([x, y, *time_columns, p], formats="<u2,<u2,<u4,<u4,u1")
    else:  # CDR aligns each field by itself, which pads all events but the first after y, and all but the last after p.
        events = np.rec.fromarrays([x, y, 0 * x, *time_columns, p], formats="<u2,<u2,<u2,<u4,<u4,<u2")
    parts = ((len(part), part.tobytes()) for part in np.array_split(events, t[-1] // 1000 + 1))
    bodies = (struct.pack("<I", n) + (data if suffix == ".bag" else data[:4] + data[6:-1]) for n, data in parts)
    definition = f"Event[] events\n{'=' * 80}\nMSG: dvs_msgs/Event\nuint16 x\nuint16 y\ntime ts\nbool polarity\n"
    return _bag(suffix, "dvs_msgs/msg/EventArray", definition, bodies)


def _event_packets(suffix: str, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> bytes:
    """A packet of EVT 3 for each millisecond."""
    words = np.frombuffer(_evt3(t, x, y, p).partition(b"% end\n")[2], "<u2")
    start = struct.pack("<16xI4sx", 4, b"evt3") if suffix == ".bag" else struct.pack("<16xI8s", 5, b"evt3")
    parts = np.array_split(words, t[-1] // 1000 + 1)
    bodies = (start + struct.pack("<I", part.nbytes) + part.tobytes() for part in parts)
    definition = "uint64 seq\nuint64 time_base\nstring encoding\nbool is_bigendian\nuint8[] events\n"
    return _bag(suffix, "event_camera_msgs/msg/EventPacket", definition, bodies)


FORMATS: dict[str, tuple[str, Callable[..., bytes]]] = {
    "evt2.raw": ("RAW, EVT 2.0", _evt2),
    "evt21.raw": ("RAW, EVT 2.1", _evt21),
    "evt3.raw": ("RAW, EVT 3.0", _evt3),
    "cd.dat": ("DAT", _dat),
    "v2.aedat": ("AEDAT 2.0", _aedat2),
    "v31.aedat": ("AEDAT 3.1", _aedat3),
    "v4.aedat4": ("AEDAT4", _aedat4),
    "nmnist.bin": ("N-MNIST", _nmnist),
    "mvsec.hdf5": ("MVSEC's HDF5", _mvsec),
    "ecf.hdf5": ("Metavision's HDF5 with ECF", _ecf),
    "arrays.bag": ("`dvs_msgs` in ROS 1", partial(_event_arrays, ".bag")),
    "arrays.db3": ("`dvs_msgs` in ROS 2, SQLite", partial(_event_arrays, ".db3")),
    "arrays.mcap": ("`dvs_msgs` in ROS 2, MCAP", partial(_event_arrays, ".mcap")),
    "packets.bag": ("`event_camera_msgs` in ROS 1", partial(_event_packets, ".bag")),
    "packets.mcap": ("`event_camera_msgs` in ROS 2, MCAP", partial(_event_packets, ".mcap")),
}
"""By a file's name, the format's title and its encoder."""

# A process of its own, so that its peak memory counts what libraries allocate, and not the encoder's arrays. The short
# file goes first, which also loads the reader.
_IMPORT = """
import resource, sys, time
from pathlib import Path
from simgen.exchange import import_recordings
for path in map(Path, sys.argv[1:]):
    start_s = time.process_time()
    import_recordings([path], path.parent / "out")
    print(time.process_time() - start_s, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def measure(name: str, columns: list[np.ndarray]) -> tuple[float, float, float]:
    """Import t, x, y and p. Return events a second, the peak of memory in MB, and that at a tenth of the length."""
    with tempfile.TemporaryDirectory() as short, tempfile.TemporaryDirectory() as long:
        count, encode = len(columns[0]), FORMATS[name][1]
        Path(short, name).write_bytes(encode(*(column[: count // 10] for column in columns)))
        Path(long, name).write_bytes(encode(*columns))
        usage = run_command(sys.executable, "-c", _IMPORT, Path(short, name), Path(long, name))
    _, short_peak, cpu_s, long_peak = map(float, usage.output.split())
    return count / cpu_s, usage.memory_mb, usage.memory_mb * short_peak / long_peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--events", type=int, default=15_000_000, help="The sorter alone holds 450,000 of them.")
    parser.add_argument("--files", nargs="+", choices=FORMATS, default=list(FORMATS))
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    columns = [np.arange(arguments.events) // 10, *(rng.integers(0, end, arguments.events) for end in (1280, 720, 2))]
    rates, growths = [], []
    for name in arguments.files:
        rate, long_mb, short_mb = measure(name, columns)
        rates.append(rate)
        growths.append(long_mb / short_mb)
        report_row(FORMATS[name][0], f"{rate / 1e6:.0f} Mev/s; {long_mb:.0f} MB, and {short_mb:.0f} at a tenth")
    report_target("every format imports 10 million events a second", min(rates) >= TARGET_EVENTS_PER_S)
    report_target("memory grows by under 10% at ten times the length", max(growths) < 1.1)


if __name__ == "__main__":
    run_benchmark(main)
