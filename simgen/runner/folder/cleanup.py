"""Remove what no longer belongs in an output folder, but nothing that a live run is using."""

from contextlib import suppress
from pathlib import Path

from simgen.dataset.format import layout
from simgen.dataset.format.manifest import read_changes
from simgen.dataset.info.run_status import remove_dead_runs
from simgen.files.atomic import find_temporaries, remove_leftovers, target_of
from simgen.runner.folder.changes import set_aside
from simgen.runner.folder.claims import Claims
from simgen.runner.progress import Progress


def clean_folder(root: Path, claims: Claims, progress: Progress) -> None:
    """Delete the temporaries of killed runs, and set aside the shards of clips that are left out."""
    remove_dead_runs(root)
    left_out = {name for name, change in read_changes(root).items() if change.draw is None}
    temporaries = find_temporaries(root, "shards/*/*/*.h5*")  # Of shards, and of their checksum files.
    shards = {path.with_name(str(target_of(path)).removesuffix(".sha256")) for path in temporaries}
    for shard in sorted(shards | {shard for shard in layout.find_shards(root) if shard.stem in left_out}):
        with suppress(OSError), claims.hold(shard.stem) as claimed:  # What is left here, the next run finds.
            if claimed:
                remove_leftovers(shard)
                if shard.stem in left_out and shard.exists():
                    progress.say(f"{shard.stem}: left out; its shard is kept in {set_aside(root, shard)}")
