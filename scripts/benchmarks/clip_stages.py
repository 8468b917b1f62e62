"""Record a map's clip as a worker does, up to some time, and print the processor time of each stage as JSON.

``measuring.clip_stages`` runs this as ``python clip_stages.py MAP REGION UNTIL_US``, with any release on the path.
"""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import simgen
from simgen.runner.job import Job, manifest_of
from simgen.runner.record import record_clip
from simgen.scenario.plan import plan_map


class _ReachedError(Exception):
    pass


def main(map_name: str, region: int, until_us: int) -> None:
    is_old = simgen.__version__.startswith("0.3.")
    package, name = ("builtin", "BuiltinWorld") if is_old else ("streets", "StreetWorld")
    world = getattr(import_module(f"simgen.worlds.{package}.world"), name)()
    for module in ("stage" if is_old else "scene", "town.build"):  # The world would import them when it opens.
        import_module(f"simgen.worlds.{package}.{module}")
    settings, info, open_world = simgen.load_scenario("lfe-syn").settings, world.find_map(map_name), world.open
    clip, ends_s = plan_map(settings, info.name, info.split)[region], {"imports": time.process_time()}

    @contextmanager
    def open_timed(*arguments: Any, **options: Any) -> Iterator[Any]:
        with open_world(*arguments, **options) as drive:
            ends_s["scene"], advance = time.process_time(), drive.advance

            def advance_timed(stop_us: int, *, key_frame: bool) -> Any:
                if (step := advance(stop_us, key_frame=key_frame)).t_us >= 0:
                    ends_s.setdefault("drawing", time.process_time())
                if step.t_us >= until_us:
                    ends_s["driving"] = time.process_time()
                    raise _ReachedError
                return step

            drive.advance = advance_timed
            yield drive

    world.open = open_timed
    with tempfile.TemporaryDirectory() as folder:
        where = {"map_info": info, "clip": clip, "shard": Path(folder, "clip.h5")}
        try:
            record_clip(Job(world=world, settings=settings, manifest=manifest_of(world, settings), **where))
        except _ReachedError:
            starts_s = [0, *ends_s.values()]
            print(
                json.dumps({stage: ends_s[stage] - start_s for stage, start_s in zip(ends_s, starts_s, strict=False)})
            )


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
