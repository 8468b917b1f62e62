"""Errors from recording in CARLA. Their type says whether the server or the clip is at fault."""

from simgen.errors import InputError, SimgenError, UnavailableError


class ServerError(UnavailableError):
    """The server is unreachable, dead or hung. The clip may succeed on another, or after a restart."""


class ClipError(SimgenError):
    """The server works, but this map or clip does not."""


class UnfitServerError(InputError):
    """The server has the wrong version, is in use, or lacks a map or a blueprint."""
