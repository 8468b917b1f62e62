"""One data set through 50 kills, a full disk and a lost Ray node, against an unbroken run."""

import contextlib
import ipaddress
import os
import random
import signal
import threading
import time
from pathlib import Path

import psutil
import pytest

import simgen
from simgen import machine
from simgen.dataset.verify import verify
from simgen.runner.plan.run_plan import ClipFilter, plan_run
from simgen.runner.record import record_clip
from simgen.runner.workers import worker_slot
from simgen.runner.workers.process import Finished
from simgen.slots.cpu import CpuPool
from tests.carla_server import StandIn, free_port
from tests.runner.support.command_runs import SMALL, arrays, is_alive, names, sets, started
from tests.runner.support.fake_world import wait_for
from tests.runner.support.local_ray import LOOPBACK_ONLY, RayCluster

pytest.importorskip("ray")

RUN_KILLS, KILLED_WORKERS = (os.kill, os.killpg, os.kill), 47


@pytest.fixture(scope="module")
def cluster():
    with RayCluster(nodes=2) as running:
        yield running


def kill_runs(world, out, rng):
    """``kill -9`` on the run alone, or on it and its workers, soon after it has begun to write."""
    arguments = ["run", "--maps=stall,north", "--workers=1", "--out", out, *sets(regions=2)]
    for kill in RUN_KILLS:
        old = names(out, "*.h5.*.tmp")
        with started(world, *arguments, forks_children=kill is os.kill) as run:
            wait_for(lambda old=old: {*names(out, "*.h5.*.tmp")} - {*old} or run.poll() is not None)
            time.sleep(rng.uniform(0, 0.3))
            assert run.poll() is None, run.communicate()
            kill(run.pid, signal.SIGKILL)


def kill_workers(run, out, workers, rng, monkeypatch):
    """Each is killed at a random time between its start and a little after the usual end."""
    real, lives_s, kills = worker_slot.run_worker, [], []

    def doomed(call):
        start_s = time.monotonic()
        with contextlib.closing(real(call)) as reports:
            yield next(reports)
            timer = threading.Timer(rng.uniform(0, 1.1) * lives_s[-1] if lives_s else 600, workers[-1].kill)
            timer.start()
            try:
                for report in reports:
                    lives_s.extend([time.monotonic() - start_s] if isinstance(report, Finished) else [])
                    yield report
            except simgen.SimgenError:
                kills.append(call)
                raise
            finally:
                timer.cancel()

    with monkeypatch.context() as patch:
        patch.setattr(worker_slot, "run_worker", doomed)
        while len(kills) < KILLED_WORKERS:
            with contextlib.suppress(simgen.SimgenError):
                shards = run(maps="north,south", workers=1).shards
                assert verify_made(out) == []
                for shard in rng.sample(shards, 3):  # More work to interrupt.
                    shard.unlink()
            assert verify_made(out) == []


def verify_made(out):
    return [problem for problem in verify(out) if not problem.endswith("planned but missing")]


def fill_the_disk(run, world, monkeypatch):
    (world.notes / "stalled").unlink(missing_ok=True)
    with monkeypatch.context() as patch, pytest.raises(simgen.SimgenError, match="before the disk was full"):
        patch.setattr(machine, "usable_disk_bytes", lambda _: 0 if (world.notes / "stalled").exists() else 10**9)
        run(maps="stall", workers=1)


def lose_a_node(cluster, world, out):
    """Both nodes are in the middle of a clip."""
    for note in world.notes.iterdir():
        note.unlink()
    arguments = ["run", "--maps=stall", "--ray", cluster.address, "--out", out, *sets(regions=2)]
    with started(world, *arguments, env=LOOPBACK_ONLY) as run:
        wait_for(lambda: len(names(out, ".stall*.tmp")) == len(names(world.notes, "stall-*")) == 2 or run.poll())
        assert run.poll() is None, run.communicate()
        assert_on_loopback([psutil.Process(run.pid), *cluster.processes()])
        cluster.lose_node(1)
        (world.notes / "go").touch()
        printed, errors = run.communicate()
    assert run.returncode == 0, errors
    assert "2 Ray nodes" in printed and "will be tried again: its node" in errors
    assert sorted(len(world.openings(f"stall-0{region}")) for region in (0, 1)) == [1, 2]


def assert_on_loopback(processes):
    assert not [process for process in processes if "dashboard.py" in " ".join(process.cmdline())]
    ends = [
        end.ip for process in processes for link in process.net_connections() for end in (link.laddr, link.raddr) if end
    ]
    assert ends and all(ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in ends), ends


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="needs a path that differs between processes")
def test_a_folder_that_the_nodes_do_not_share_is_refused(cluster, world, tmp_path):
    with started(world, "run", "--ray", cluster.address, "--out=/proc/self/cwd/set", *sets(), env=LOOPBACK_ONLY) as run:
        _, errors = run.communicate()
    assert run.returncode == 2 and "does not see /proc/self/cwd" in errors
    assert not list(tmp_path.iterdir())


def test_sigterm_stops_the_clips_on_the_nodes(cluster, world, out):
    with started(
        world, "run", "--maps=stall", "--ray", cluster.address, "--out", out, *sets(), env=LOOPBACK_ONLY
    ) as run:
        wait_for(lambda: (world.notes / "stalled").exists() or run.poll() is not None)
        run.send_signal(signal.SIGTERM)
        _, errors = run.communicate()
    assert run.returncode == 1 and "interrupted" in errors and "Traceback" not in errors
    assert not is_alive(world.openings("stall-00")[0]["pid"]) and not names(out, "*.h5*")


def test_a_carla_server_makes_one_clip_at_a_time_on_a_cluster(cluster, world, out):
    pytest.importorskip("carla")
    with StandIn(pictures="ready") as server:
        found, options = server.as_found(), ["--carla", server.address, "--ray", cluster.address, "--out", out]
        environment = LOOPBACK_ONLY | {"CARLA_CACHE_DIR": str(cluster.folder)}
        with started(world, "run", "--maps=Town01", *options, *sets(SMALL, regions=2), env=environment) as run:
            printed, errors = run.communicate()
        assert run.returncode == 0 and "tried again" not in errors, errors
        assert "1 server with workers on 2 Ray nodes" in printed and verify(out) == []
        assert server.as_found() == found


@pytest.mark.parametrize("address", ["local", "ray://127.0.0.1:10001", "127.0.0.1:{port}"])
def test_a_wrong_address_gives_one_line_and_starts_no_cluster(command, out, address):
    status, _, errors = command("run", "--ray", address.format(port=free_port()), "--out", out)
    assert (status, errors.count("\n"), out.exists()) == (2, 1, False) and "--ray" in errors


def test_a_run_through_every_fault_ends_with_the_arrays_of_an_unbroken_one(
    cluster, tiny, world, out, tmp_path, forked, monkeypatch
):
    scenario, rng = tiny({"regions": 2}), random.Random(0)

    def run(**options):
        return simgen.run(scenario, out, world=world, quiet=True, **options)

    kill_runs(world, out, rng)
    kill_workers(run, out, forked, rng, monkeypatch)
    fill_the_disk(run, world, monkeypatch)
    lose_a_node(cluster, world, out)
    run(maps="north,south,stall")

    unbroken = tmp_path / "unbroken"
    for job in plan_run(scenario, CpuPool(world), unbroken, ClipFilter(["north", "south", "stall"])).jobs:
        record_clip(job)
    assert arrays(out) == arrays(unbroken)
    assert verify(out) == [] and not names(out, "*.tmp")
