"""The doctor's short clips: whether each CARLA server, on each event path, or each GPU gives right data."""

import pickle
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from simgen.errors import InputError, SimgenError
from simgen.runner.plan.run_plan import Choice, plan_run
from simgen.runner.workers.process import GpuError, Order, run_in_process
from simgen.scenario.loading import DEFAULT_SCENARIO, Scenario, load_scenario
from simgen.scenario.settings import Settings
from simgen.slots.carla.doctor_checks import Finding, checkup_map, checkup_models, checkup_settings, examine_shard
from simgen.slots.carla.slot import Server
from simgen.slots.gpu.selection import SIMULATOR, Gpu
from simgen.slots.gpu.slot import check_gpu
from simgen.slots.options import Farm
from simgen.worlds.carla.errors import ServerError

_EVERY_LABEL = {"regions": 1, "frames.labels": ["depth", "semantic", "instance", "flow"]}
_TINY_RIG = {"rig.rows": 1, "rig.cols": 2, "rig.width": 16, "rig.height": 12}


def check_each_gpu(farm: Farm) -> Iterator[tuple[Gpu, str | None]]:
    """Each GPU with its fault, if it has one, in the default scenario's first clip."""
    for gpu in farm.gpus:
        scenario = load_scenario(DEFAULT_SCENARIO, _EVERY_LABEL | (_TINY_RIG if gpu.name == SIMULATOR else {}))
        with tempfile.TemporaryDirectory(prefix="simgen-doctor-") as folder:
            job = plan_run(scenario, farm, folder).jobs[0]
        try:
            check_gpu(job, gpu)
        except GpuError as error:
            yield gpu, str(error)
        else:
            yield gpu, None


def check_servers(servers: Sequence[Server]) -> Iterator[tuple[Server, list[Finding]]]:
    """Each server with its findings, as they come."""
    for server in servers:
        findings = []
        try:
            for model in checkup_models(server.world):
                findings += _check(server, checkup_settings(model))
        except InputError:
            raise
        except SimgenError as error:
            server.is_lost = isinstance(error, ServerError)
            findings.append(Finding("recording", False, str(error)))
        yield server, findings


def _check(server: Server, settings: Settings) -> list[Finding]:
    with tempfile.TemporaryDirectory(prefix="simgen-doctor-") as folder:
        choice = Choice(maps=[checkup_map(server.world)])
        (job,) = plan_run(Scenario("doctor", settings), Farm(server.world, [server]), folder, choice).jobs
        deque(run_in_process(Order(pickle.dumps(job), Path(folder, "logs", "clip.log"), server.patience_s)), maxlen=0)
        return examine_shard(job.shard)
