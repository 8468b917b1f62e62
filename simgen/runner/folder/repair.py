"""Pass what ``simgen verify`` finds on to the run that will repair the folder, and tell the user how to start it."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from simgen.dataset.info.run_status import write_note
from simgen.dataset.verify import VerifyReport
from simgen.runner.folder.revisions import version_needed


def flag_damaged(root: Path, found: VerifyReport) -> None:
    """Tell the next run which shards to make again, so that it need not read them all."""
    for shard, problems in found.checked.items():
        write_note(root, "damaged", shard.stem, "\n".join(problems) or None)


def repair_advice(root: Path, found: VerifyReport) -> Iterator[str]:
    """Yield a sentence on missing and damaged clips, and one on useless clips, as far as there are any."""
    needed = version_needed(root)
    version = f", with {needed} and not this version," if needed else ""
    if found.missing or any(found.checked.values()):
        yield (
            f"Run the command that made it again{version} to make just the missing and damaged clips. "
            "Damaged shards are then kept in .work/set-aside."
        )
    if names := [shard.stem for shard in found.useless if shard in found.checked]:
        draws = [f"{name}:{(found.changes[name].draw or 0) + 1 if name in found.changes else 1}" for name in names]
        yield (
            f"To replace the useless clips{version or ','} add `--redraw {shlex.quote(','.join(draws))}` "
            "to the command that made it; "
            f"to do without them, `--leave-out {shlex.quote(','.join(names))}`."
        )
