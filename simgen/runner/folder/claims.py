"""Claim clips with the folder lock's leases, so that runs which share a folder never make the same clip."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import SoftFileLease

from simgen.files.locks import item_lease_path, new_lease, try_acquire


class Claims:
    """One run's claims. Only one of its threads at a time may ask for the same clip.

    Unlike ``locks.claim_item``, it never waits: the run makes other clips meanwhile, and asks again later.
    """

    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        self._leases: dict[str, SoftFileLease] = {}
        """They are reused, since each tells a dead holder by how long it has seen that holder's file untouched."""

    @contextmanager
    def hold(self, clip_name: str) -> Iterator[bool]:
        """Try to claim a clip for the length of the block, and give whether that worked."""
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
        """Tell whether another run has taken a held clip over, as it may if this one was suspended or cut off."""
        return self._leases[clip_name].compromise is not None
