"""Errors whose message is one line meant for the user."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
"""A full disk, a quota, or a limit on a file's size."""


class SimgenError(Exception):
    """The work failed or is incomplete. The command line exits with 1."""


class InputError(SimgenError, ValueError):
    """The user's input is wrong. The command line exits with 2."""


class DamagedDataError(SimgenError):
    """A stored file cannot be trusted."""


class UnavailableError(SimgenError):
    """Something that the work needs, such as a server, is down. The work may succeed elsewhere or later."""


class WriteError(SimgenError, OSError):
    """A file could not be written. Its arguments are those of ``OSError``: errno, strerror and filename."""

    def __str__(self) -> str:
        if self.filename is None:  # Made from a whole message, as any SimgenError can be.
            return super().__str__()
        advice = "; free some space" if self.errno in NO_ROOM else ""
        return f"{self.filename}: cannot be written ({self.strerror}){advice}"


def nearest(word: str, choices: Iterable[str]) -> str:
    """Return the choice that is spelt most like ``word``, for a "did you mean". There must be at least one."""
    by_lower = {choice.lower(): choice for choice in choices}
    return by_lower[get_close_matches(word.lower(), by_lower, n=1, cutoff=0.0)[0]]
