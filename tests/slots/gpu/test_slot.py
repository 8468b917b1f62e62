"""Choosing GPUs and sharing clips among them, with made-up GPUs that make stills."""

import errno
import os
import pickle
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, replace
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

import simgen
from simgen import extras, machine
from simgen.compute import gpu_listing
from simgen.dataset.verify import verify
from simgen.runner.plan.run_plan import plan_run
from simgen.runner.slot import JobProgress
from simgen.runner.workers.process import Finished
from simgen.runner.workers.ray_cluster import Cluster
from simgen.slots.gpu.pool import RayGpuPool
from simgen.slots.gpu.slot import MEMORY_FACTOR, GpuSlot, SelfCheckError
from simgen.slots.options import open_pool
from simgen.streaming.memory import working_memory_bytes
from tests.runner.support.command_runs import sets
from tests.runner.support.fake_world import TINY, FakeDrive, FakeWorld

STILLS = {"events": False}
NAMES = ["Big", "Small", "Old"]


@dataclass(frozen=True)
class GpuWorld(FakeWorld):
    """It notes which GPU each opening had. A file in its notes, named for a GPU and a fault, gives it that fault."""

    @contextmanager
    def open(self, map_info, clip, *, threads=1, device="cpu"):
        drive, gpu = FakeDrive(clip, self.notes), os.getenv("CUDA_VISIBLE_DEVICES")
        if device == "cuda":
            gpu_listing.gpu_names = lambda: [f"card {gpu}"]  # This runs in a worker.
            with (self.notes / f"{gpu}.log").open("a") as log:
                print(clip.name, file=log)
            opened = len(self.opened(gpu))
            if (self.notes / f"{gpu} is full").exists():
                raise RuntimeError("[2] Call to cuMemAlloc results in CUDA_ERROR_OUT_OF_MEMORY")
            if (self.notes / f"{gpu} cannot cache").exists():
                raise OSError(errno.ENOSPC, "No space left on device")
            if (self.notes / f"{gpu} dies").exists() and opened > 1:
                raise RuntimeError("it has fallen off the bus")
            if (self.notes / f"{gpu} is wrong").exists():
                drive = SimpleNamespace(still=lambda t_us, still=drive.still: replace(still(t_us + 9000), t_us=t_us))
        yield drive

    def opened(self, gpu):
        return (self.notes / f"{gpu}.log").read_text().split()


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.setattr(gpu_listing, "run_in_subprocess", lambda *_, **__: ([(name, 0) for name in NAMES], ""))
    monkeypatch.setitem(extras._MODULES, "cuda", ("numpy",))
    monkeypatch.setattr(machine, "memory_bytes", lambda: 64e9)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4, 7,GPU-abc")
    monkeypatch.setenv("SIMGEN_CACHE", str(tmp_path / "cache"))
    (tmp_path / "notes").mkdir()
    return GpuWorld(tmp_path / "notes")


@pytest.fixture
def run(command, out):
    return lambda *options, **keys: command("run", "--device=cuda", "--out", out, *options, *sets(**STILLS | keys))


def test_each_chosen_gpu_is_checked_and_then_has_one_worker_that_sees_it_alone(run, world, out, forked):
    status, printed, _ = run("--gpus=2,1", "--workers=9", regions=2)
    assert status == 0 and printed.startswith("world:    fake on cuda: GPU 2 (Old), GPU 1 (Small)\n")
    assert "on 2 workers of" in printed
    assert {path.stem for path in world.notes.iterdir()} == {"7", "GPU-abc"}
    made = {clip: f"card {gpu}" for gpu in ("7", "GPU-abc") for clip in world.opened(gpu)[1:]}
    shards = {shard.attributes["clip"]: shard.attributes for shard in simgen.open_dataset(out)}
    assert {name: shard["device_name"] for name, shard in shards.items()} == made
    assert len(forked) == 2 + 4 and {shard["device"] for shard in shards.values()} == {"cuda"}


def test_clips_of_both_devices_share_a_folder_and_a_finished_one_needs_no_check(run, command, out, forked):
    assert command("run", "--maps=north", "--out", out, *sets(**STILLS))[1].startswith("world:    fake\n")
    assert run()[0] == run()[0] == 0 and len(forked) == 1 + 2
    assert sorted(shard.attributes["device"] for shard in simgen.open_dataset(out)) == ["cpu", "cuda"]
    assert verify(out) == []


@pytest.mark.parametrize(("fault", "words"), [("is wrong", "disagrees with the CPU"), ("is full", "ran out of memory")])
def test_one_gpu_that_fails_its_check_stops_the_run_before_anything_is_written(run, world, out, forked, fault, words):
    (world.notes / f"7 {fault}").touch()
    status, _, errors = run()
    assert status == 1 and not out.exists()
    assert errors.splitlines()[-1].startswith("simgen: GPU 1 (Small) failed its self-check: ") and words in errors


def test_doctor_checks_each_gpu_and_names_the_wrong_one(command, world, forked, monkeypatch):
    monkeypatch.setattr("simgen.slots.gpu.pool._EVERY_LABEL", TINY | STILLS)
    (world.notes / "7 is wrong").touch()
    status, printed, errors = command("doctor", "--device=cuda", "--gpus=1,2")
    assert [" ".join(line.split()) for line in printed.splitlines()] == [
        "GPU 1 (Small) WRONG",
        "GPU 2 (Old) ok: it agrees with the CPU",
    ]
    assert status == 1 and errors.startswith("simgen: GPU 1 (Small) failed its self-check: it disagrees")


def test_a_full_kernel_cache_is_named_and_the_gpu_is_not_blamed(run, world, out, forked, tmp_path):
    (world.notes / "4 cannot cache").touch()
    status, _, errors = run("--gpus=0")
    assert status == 1 and errors.splitlines()[-1].startswith(f"simgen: {tmp_path / 'cache'}: no room for kernels")


def test_a_gpu_that_dies_costs_no_clip_and_the_run_ends_with_its_last(run, world, out, forked):
    (world.notes / "4 dies").touch()
    status, _, errors = run("--gpus=0")
    assert status == 1 and "no GPU is left" in errors.splitlines()[-1]
    (world.notes / "4.log").unlink()
    assert run("--gpus=0,1", regions=1)[0] == 0 and len(world.opened("4")) <= 3
    assert verify(out) == []


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--device=gpu"], "must be cpu or cuda"),
        (["--gpus=4"], "no GPU 4, only GPU 0 (Big), GPU 1 (Small), GPU 2 (Old). They count from 0 within CUDA_VISIBLE"),
        (["--gpus=1,1"], "name each GPU once"),
        (["--gpus=-1"], "must be GPU numbers"),
        (["--gpus=0", "--ray=auto"], "cannot be used with --ray"),
        (["--carla-launch=."], "is for simgen's own renderer"),
        (["--set=sensor.model=v2e-upstream"], "only with --device cpu"),
        (["--workers=0"], "at least 1"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(command, out, options, words):
    status, printed, errors = command("run", "--device=cuda", "--out", out, *options)
    assert (status, printed, errors.count("\n")) == (2, "", 1) and words in errors and not out.exists()


def test_a_missing_extra_or_a_world_without_a_gpu_path_is_refused(tiny, world, out, monkeypatch):
    with pytest.raises(simgen.InputError, match="no GPU path"):
        simgen.run(tiny(), out, device="cuda", world=FakeWorld(world.notes))
    monkeypatch.setitem(extras._MODULES, "cuda", ("absent_module",))
    with pytest.raises(extras.MissingExtraError if sys.platform == "linux" else simgen.InputError):
        simgen.run(tiny(), out, device="cuda", world=world)


def test_with_no_gpu_in_sight_the_run_says_why_and_never_loads_cuda_itself(out):
    pytest.importorskip("numba_cuda")
    script = "import sys; from simgen.cli import main; print(main(sys.argv[1:]), 'numba' in sys.modules)"
    ended = subprocess.run(
        [sys.executable, "-c", script, "run", "--device=cuda", "--out", out],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": "", "NUMBA_ENABLE_CUDASIM": "0"},
        capture_output=True,
        text=True,
    )
    assert ended.stdout == "2 False\n" and not out.exists()
    assert ended.stderr.startswith("simgen: --device cuda: no GPU can be used with CUDA_VISIBLE_DEVICES='' (NVIDIA's")


@pytest.mark.parametrize(
    ("cores", "room", "asked", "expected"),
    [(12, 9, None, (3, 4)), (64, 9, 99, (3, 8)), (12, 9, 2, (2, 6)), (2, 9, None, (3, 1)), (2, 2.5, None, (2, 1))],
)
def test_workers_follow_the_gpus_and_memory_and_share_the_cores(
    tiny, world, out, monkeypatch, cores, room, asked, expected
):
    scenario = tiny({"regions": 9})
    monkeypatch.setattr(machine, "cores", lambda: cores)
    monkeypatch.setattr(
        machine, "memory_bytes", lambda: room * MEMORY_FACTOR * working_memory_bytes(scenario.settings, 1)
    )
    with open_pool(world, device="cuda") as pool:
        plan = plan_run(scenario, pool, out, workers=asked)
    assert (len(plan.slots), plan.slots[0].threads) == expected


@pytest.mark.parametrize(
    ("cores", "asked", "expected"),
    [(64, None, [0, 1, 2, 0, 1, 0, 0]), (64, 4, [0, 1, 2, 0]), (12, None, [0, 1, 2, 0, 1]), (6, None, [0, 1, 2])],
)
def test_clips_share_a_gpu_as_far_as_its_memory_and_the_cores_allow(
    tiny, world, out, monkeypatch, cores, asked, expected
):
    scenario, cards = tiny({"regions": 9}), list(zip(NAMES, [80e9, 10e9, 0], strict=True))
    monkeypatch.setattr(gpu_listing, "run_in_subprocess", lambda *_, **__: (cards, ""))
    monkeypatch.setattr(machine, "cores", lambda: cores)
    checked = []
    monkeypatch.setattr(GpuSlot, "check", lambda slot, *_: checked.append(slot.gpu.number))
    with open_pool(world, device="cuda") as pool:
        plan = plan_run(scenario, pool, out, workers=asked)
        pool.check(plan.slots, plan.jobs[0], quiet=True)
    assert [slot.gpu.number for slot in plan.slots] == expected and sorted(checked) == [0, 1, 2]
    for slot in plan.slots:
        slot.recover(lambda seconds: False)
    assert checked[3:] == expected


def ray_with(*resources):
    nodes = [
        {"NodeID": str(n), "NodeManagerHostname": f"node{n}", "Alive": True, "Resources": {"memory": 1e11} | has}
        for n, has in enumerate(resources)
    ]
    return Cluster(MagicMock(nodes=lambda: nodes, get=lambda *_, **__: None))


def test_on_ray_each_gpu_gets_a_worker_and_nodes_without_one_get_none(tiny, world, out):
    cluster = ray_with({"CPU": 64}, {"CPU": 12, "GPU": 4}, {"CPU": 32, "GPU": 1})
    plan = plan_run(tiny({"regions": 9}), RayGpuPool(world, cluster), out)
    assert (len(plan.slots), plan.slots[0].threads, len(cluster.nodes)) == (5, 3, 2)
    with pytest.raises(simgen.InputError, match="no node of the Ray cluster has both a GPU"):
        RayGpuPool(world, ray_with({"CPU": 64}))


def test_on_ray_a_gpu_makes_no_clip_until_it_has_passed_and_is_checked_again_after_a_failure(
    tiny, world, out, monkeypatch
):
    started, failing = [], set()

    def run_worker(call, environment, where):
        started.append(function := call.function.rpartition(":")[2])
        assert environment["CUDA_VISIBLE_DEVICES"] == "3" and pickle.loads(call.job).device == "cuda"
        yield JobProgress(where)
        if function in failing:
            raise simgen.SimgenError("it went wrong")
        yield Finished(7)

    cluster = ray_with({"CPU": 4, "GPU": 1})
    plan = plan_run(tiny(), RayGpuPool(world, cluster), out)
    (slot,), job = plan.slots, plan.jobs[0]
    monkeypatch.setattr(cluster, "run", lambda task, *_: pickle.loads(pickle.dumps(task))())
    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(get_gpu_ids=lambda: [3]))
    monkeypatch.setattr("simgen.slots.gpu.slot.run_worker", run_worker)

    def record(*failures):
        started.clear(), failing.clear(), failing.update(failures)
        return slot.record(job, out / "log", lambda report: None)

    with pytest.raises(SelfCheckError, match="GPU 3 failed its self-check: it went wrong"):
        record("compare_devices")
    assert started == ["compare_devices"]
    assert record() == 7 and started == ["compare_devices", "record_clip"]
    with pytest.raises(simgen.SimgenError, match=r"^it went wrong$"):
        record("record_clip")
    assert started == ["record_clip"]
    assert record() == 7 and started == ["compare_devices", "record_clip"]
