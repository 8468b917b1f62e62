"""Errors whose message is one line meant for the user."""

from collections.abc import Iterable
from difflib import get_close_matches


class SimgenError(Exception):
    """The work failed or is incomplete. The command line exits with 1."""


class InputError(SimgenError, ValueError):
    """The user's input is wrong. The command line exits with 2."""


class DamagedDataError(SimgenError):
    """A stored file cannot be trusted."""


class WriteError(SimgenError, OSError):
    """The disk has no room for a file. It is made like any ``OSError``, from a number, its text and the file's name."""

    def __str__(self) -> str:
        return f"{self.filename}: cannot be written ({self.strerror}); free some space and run again"


def nearest(word: str, choices: Iterable[str]) -> str:
    """The choice that looks most like ``word``. There must be at least one."""
    by_lower = {choice.lower(): choice for choice in choices}
    return by_lower[get_close_matches(word.lower(), by_lower, n=1, cutoff=0.0)[0]]
