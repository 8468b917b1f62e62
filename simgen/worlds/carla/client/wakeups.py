"""Work around a lost wake-up in the 0.9.16 client (CARLA issue 9172), which on a busy machine strikes within minutes.

``World.tick`` and the Traffic Manager's thread wake each other through two condition variables, without holding the
mutex. A wake-up is therefore sometimes lost, and both sleep for ever. Each checks a flag when woken, so waking them
again is harmless at any time and changes no result. Python has no handle on the two variables, so they are found in
the client's memory, and only if its machine code is that of the published wheels.
"""

import ctypes
import struct
from collections.abc import Callable

import carla

_TICK = "_ZN5carla15traffic_manager19TrafficManagerLocal15SynchronousTickEv"
_MANAGERS = "_ZN5carla15traffic_manager14TrafficManager7_tm_mapE"
_VTABLE = "_ZTVN5carla15traffic_manager19TrafficManagerLocalE"
_SYMBOLS = (_TICK, _MANAGERS, _VTABLE)
_VTABLE_HEADER_BYTES = 16
_TICK_BYTES = 160
_CONDITIONS = {0x1178: bytes.fromhex("498dbe78110000"), 0x11A8: bytes.fromhex("498d9ea8110000")}
"""Each condition variable's offset in ``TrafficManagerLocal``, and the code in ``SynchronousTick`` that uses it."""


def find_waker(port: int) -> Callable[[], None] | None:
    """Return a function that wakes both threads, or None if the client's machine code is not recognised.

    The process must have exactly one Traffic Manager, on ``port``. The function is valid until that is shut down.
    """
    library = ctypes.CDLL(carla.libcarla.__file__)
    try:
        tick, managers, vtable = (ctypes.cast(library[name], ctypes.c_void_p).value or 0 for name in _SYMBOLS)
    except AttributeError:
        return None
    code = ctypes.string_at(tick, _TICK_BYTES)
    if not all(instruction in code for instruction in _CONDITIONS.values()):
        return None
    # The layouts are libstdc++'s, for a std::map from port to manager and for its root node.
    root, count = _read("16xQ16xQ", managers)
    if count != 1:
        return None
    its_port, manager = _read("32xH6xQ", root)
    if its_port != port or _read("Q", manager) != (vtable + _VTABLE_HEADER_BYTES,):
        return None
    broadcast = ctypes.CDLL(None).pthread_cond_broadcast

    def wake() -> None:
        for offset in _CONDITIONS:
            broadcast(ctypes.c_void_p(manager + offset))

    return wake


def _read(layout: str, address: int) -> tuple[int, ...]:
    return struct.unpack(layout, ctypes.string_at(address, struct.calcsize(layout)))
