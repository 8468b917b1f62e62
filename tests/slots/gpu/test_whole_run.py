"""A whole run on the device "cuda", from the listing of GPUs to the shard, beside the same run on the CPU."""

import pickle
import subprocess
import sys

import h5py
import numpy as np
import pytest

pytest.importorskip("numba_cuda")

import simgen
from simgen.dataset.verify import verify
from simgen.runner.plan.run_plan import plan_run
from simgen.runner.record import record_clip
from simgen.slots.cpu import CpuPool
from tests.contract.shards import contents
from tests.runner.support.corner_world import KEYS, CornerWorld
from tests.streaming.shard_comparison import assert_joined_chunks_are_the_shard

TINY = {"rig.width": 8, "rig.height": 8, "duration_s": 0.01, "sensor.threshold_pos": 0.01, "sensor.threshold_neg": 0.01}
STREAM = "import pickle, simgen, sys; pickle.dump([*simgen.stream(**pickle.load(sys.stdin.buffer))], sys.stdout.buffer)"


def test_a_clip_under_numbas_simulator_is_the_cpus_and_the_streams(tmp_path, monkeypatch, capsys):
    scenario = simgen.load_scenario("lfe-syn", KEYS | TINY)
    (job,) = plan_run(scenario, CpuPool(CornerWorld()), tmp_path / "cpu").jobs
    assert record_clip(job) > 10
    monkeypatch.setenv("NUMBA_ENABLE_CUDASIM", "1")
    (shard,) = simgen.run(scenario, tmp_path / "gpu", device="cuda", world=CornerWorld()).shards
    # Numba chooses its simulator when it is imported, so the stream needs a process of its own.
    given = pickle.dumps({"scenario": scenario, "map": "corner", "device": "cuda", "world": CornerWorld()})
    streamed = subprocess.run([sys.executable, "-c", STREAM], input=given, stdout=subprocess.PIPE, check=True)
    assert_joined_chunks_are_the_shard(pickle.loads(streamed.stdout), simgen.Shard(shard))

    printed = capsys.readouterr().out
    assert printed.startswith("world:    corner on cuda: GPU 0 (Numba's CUDA simulator)\n") and "agrees" in printed
    assert verify(tmp_path / "gpu") == []
    with h5py.File(shard) as file:
        assert (file.attrs["device"], file.attrs["device_name"]) == (b"cuda", b"Numba's CUDA simulator")
    found, expected = contents(shard), contents(job.shard)
    assert found.keys() == expected.keys()
    for view in ("events/u0_v0", "events/u0_v1"):  # Events a microsecond apart may change places.
        for arrays in (found, expected):
            order = np.lexsort([arrays[f"{view}/{name}"] for name in "tpxy"])
            arrays |= {f"{view}/{name}": arrays[f"{view}/{name}"][order] for name in "txyp"}
    for name, array in expected.items():
        slack = {"t": 50 * name.startswith("events"), "ms_to_idx": 1, "rgb": 1, "flow": 0.01}.get(
            name.split("/")[-1], 0
        )
        np.testing.assert_allclose(found[name].astype(float), array.astype(float), 1e-4, slack, err_msg=name)
