"""Split a run's clips into equal shares for ``--part I/N``, so that separate machines can each make one."""

import re
from collections.abc import Iterable
from typing import NamedTuple, Self

from simgen.errors import InputError


class Part(NamedTuple):
    number: int = 1
    """Counted from 1."""
    parts: int = 1

    @classmethod
    def parse(cls, text: str | None) -> Self:
        """Parse ``I/N``. None stands for the whole run."""
        if text is None:
            return cls()
        match = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", str(text))
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise InputError(f"--part cannot be {text!r}: must be I/N with I from 1 to N, such as 2/8")
        return cls(int(match[1]), int(match[2]))

    def share(self, clips: Iterable[tuple[str, int]]) -> set[tuple[str, int]]:
        """Return this part's (map, region) pairs. They go round-robin, so each part gets cheap and costly maps."""
        return set(sorted(clips)[self.number - 1 :: self.parts])
