"""Decide whether a file's times are s, ms, us or ns, and convert them to microseconds.

A wrong unit would be a silent error of a thousand times, so ambiguous times are refused and the unit is asked for.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from simgen.errors import InputError
from simgen.exchange.recording import Columns
from simgen.files.cells import Comma
from simgen.files.parsing import short_repr

NS_PER_UNIT = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_NS_PER_US = NS_PER_UNIT["us"]
_EPOCH_NS = (10**18, 4 * 10**18)
"""Unix times from 2001 to 2096. A number can fall into this range in only one of the units."""
_LARGEST_US = 2**62
_ENOUGH_TIMES = 50
"""This many different times do not all round to three decimals by chance."""
_SLOWEST_START_S = 10
"""Even a camera that fires only noise makes a file's first ``FIRST_EVENTS`` events in less time than this."""
FIRST_EVENTS = 20_000
"""The unit is decided from this many events."""


def stated_unit(path: Path, given: str | None, named: str | None) -> str | None:
    """Return the unit that ``--time-unit`` gives, or else the one that the file names, after checking it."""
    if given and given not in NS_PER_UNIT:
        raise InputError(f"--time-unit {given}: choose one of {', '.join(NS_PER_UNIT)}")
    if not given and named and named not in NS_PER_UNIT:
        raise InputError(
            f"{path}: gives its times in {short_repr(named)}, which is none of {', '.join(NS_PER_UNIT)}; "
            "convert them if need be, and give --time-unit"
        )
    return given or named


def check_no_thousands_marks(path: Path, times: np.ndarray, named: str | None) -> None:
    """Refuse text in which a spreadsheet may have written 44123 microseconds as 44.123 or 44,123."""
    times = times[:FIRST_EVENTS]
    if named in ("us", "ns") and has_fractions(times) and np.abs(times).max() < 1000 and _are_rounded(times, 3):
        raise InputError(
            f"{path}: its times in {named}, such as {times[-1]}, may have a mark between thousands; "
            f"remove those, or give --time-unit {named} if they are fractions"
        )


def comma_in_times(separator: str, unit: str | None) -> Comma:
    """Return what a comma in a cell of times is. Commas separate cells where they are usually no decimal mark."""
    return "decimal" if separator != "," else "thousands" if unit in ("us", "ns") else "either"


def date_unit(times: np.ndarray) -> str | None:
    """Return the only unit in which these times are Unix dates, if there is one."""
    unit = _epoch_unit(times)
    # Whole numbers near 1e9 or 1e12 are as likely to be the microseconds or nanoseconds since a camera started.
    return unit if unit in ("us", "ns") or has_fractions(times) else None


def has_fractions(times: np.ndarray) -> bool:
    return times.dtype.kind == "f" and bool((np.abs(np.modf(times)[0]) > 0).any())


def no_unit_error(path: Path, times: np.ndarray) -> InputError:
    units = ", ".join(NS_PER_UNIT)
    return InputError(f"{path}: its times, such as {times[-1]:.0f}, have no unit; give --time-unit ({units})")


def event_time_unit(path: Path, times: np.ndarray, stated: str | None, usual: str | None = None) -> str:
    """Return the unit of a file's first event times, or raise ``InputError`` if it is ambiguous.

    The first of these that applies decides:

    - the ``stated`` unit;
    - the unit in which the times are dates;
    - for whole numbers, the format's ``usual`` unit;
    - for fractions, seconds, unless they may be milliseconds. They may be if they have only three decimals, as 1234.567
      or a float32's 1234.567017. They may also be if they have over six and span 10 s or more, in a format with no
      ``usual`` unit. A simulator's milliseconds with digits finer than a microsecond can still pass for seconds.
    """
    times = times[:FIRST_EVENTS]
    if unit := stated or date_unit(times):
        return unit
    if not np.isfinite(times).all():
        return "s"  # ``to_microseconds`` will report the value that is not finite.
    if not has_fractions(times):
        if not usual or _epoch_unit(times) == "ms":  # As microseconds, those would need a camera to run for weeks.
            raise no_unit_error(path, times)
        return usual
    # Cameras count microseconds, so their milliseconds have three decimals and their seconds six.
    span = np.ptp(times)
    if _are_rounded(times, 3):
        is_doubtful = len(np.unique(times)) >= _ENOUGH_TIMES or (span >= 1 and not usual)
    else:
        is_doubtful = span >= _SLOWEST_START_S and not usual and not _are_rounded(times, 6)
    if is_doubtful:
        raise InputError(f"{path}: its times, such as {times[-1]}, may be s or ms; give --time-unit")
    return "s"


def _epoch_unit(times: np.ndarray) -> str | None:
    return next((unit for unit, ns in NS_PER_UNIT.items() if _EPOCH_NS[0] <= float(times[0]) * ns < _EPOCH_NS[1]), None)


def _are_rounded(times: np.ndarray, decimals: int) -> bool:
    """Return whether the times have only so many decimals, but for the stray digits that floats leave after them."""
    times = times.astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        nearest = times.round(decimals)
        # Multiplying by a float32's 0.001 can end one step of that type away from the nearest.
        single = nearest.astype(np.float32)
        strays = [nearest, single, np.nextafter(single, -np.inf), np.nextafter(single, np.inf)]
        errors = np.abs(times - np.array(strays)) * 10**decimals
    # Subtracting a start time from float64 dates leaves errors of up to a quarter of the last decimal. A few times can
    # be that near by chance, so many are needed.
    if len(np.unique(nearest)) >= _ENOUGH_TIMES and errors[0].max() < 0.26:
        return True
    return bool(errors.min(axis=0).max() < 0.51e-3)  # Allows for printing with three more decimals.


def to_microseconds(path: Path, times: np.ndarray, unit: str) -> np.ndarray:
    """Return int64 microseconds, rounded. Whole and fractional parts are scaled apart, so dates stay exact."""
    ns = NS_PER_UNIT[unit]
    times = times.astype(np.float64 if times.dtype.kind == "f" else np.int64)
    if not (usable := np.abs(times) < _LARGEST_US * _NS_PER_US / ns).all():
        raise InputError(f"{path}: {times[usable.argmin()]} is not a usable time in {unit}")
    if ns >= _NS_PER_US and times.dtype.kind == "i":
        return times * (ns // _NS_PER_US)
    if ns < _NS_PER_US:
        whole, rest = np.divmod(times, _NS_PER_US)
        return whole.astype(np.int64) + (rest >= _NS_PER_US / 2)
    whole, scale = np.floor(times), ns // _NS_PER_US
    return whole.astype(np.int64) * scale + np.rint((times - whole) * scale).astype(np.int64)


def in_microseconds(
    path: Path, read: Callable[[], Iterable[Iterable[np.ndarray]]], unit: str, origin_us: int = 0
) -> Iterator[Columns]:
    """Convert ``read``'s batches of t, x, y and p, whose times are in ``unit`` and count from ``origin_us``."""
    return (Columns(to_microseconds(path, t, unit) + origin_us, x, y, p) for t, x, y, p in read())
