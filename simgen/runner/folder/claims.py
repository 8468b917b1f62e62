"""Who is making which clip, among all the runs on one folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import SoftFileLease

from simgen.files.locks import item_lease_path, new_lease, try_acquire


class Claims:
    """One run's claims. Only one of its threads at a time may ask for the same clip."""

    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        self._leases: dict[str, SoftFileLease] = {}
        """Kept, since each remembers how long it has seen another holder's file untouched."""

    @contextmanager
    def hold(self, clip_name: str) -> Iterator[bool]:
        """Whether this run now has the clip to itself."""
        if clip_name not in self._leases:
            self._leases[clip_name] = new_lease(item_lease_path(self._root, clip_name))
        held = self._leases[clip_name]
        claimed = try_acquire(held)
        try:
            yield claimed
        finally:
            if claimed:
                held.release()

    def lost(self, clip_name: str) -> bool:
        """Whether another run has taken over a held clip, as it may after this one was suspended or cut off."""
        return self._leases[clip_name].compromise is not None
