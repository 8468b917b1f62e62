"""A real Ray cluster on loopback that contacts nothing else: ``python -m tests.runner.support.local_ray NODES``.

Turning off the dashboard and usage reporting is not enough for that:

- Ray finds its own address by connecting a socket to a public name server, and listens on that address, unless it is
  told that this machine takes no part in clusters.
- Its head still starts an API server, which asks the cloud providers' metadata services where it runs and tells Ray's
  makers that reporting is off. So that process is never started.
"""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest import mock

import psutil

LOOPBACK_ONLY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
}
"""For the cluster and for whoever joins it. Ray reads them when it is imported."""
ROOT = Path(__file__).parents[3]


class RayCluster:
    """In a process of its own, with one CPU on each node."""

    def __init__(self, nodes=2):
        self.folder = Path(tempfile.mkdtemp(prefix="ray", dir="/tmp"))  # Its sockets need a short path.
        scratch = dict.fromkeys(("RAY_TMPDIR", "CARLA_CACHE_DIR"), str(self.folder))
        self.process = subprocess.Popen(
            [sys.executable, "-m", "tests.runner.support.local_ray", str(nodes)],
            env=os.environ | LOOPBACK_ONLY | scratch | {"PYTHONPATH": str(ROOT)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.address, *raylets = self.process.stdout.readline().split()
        self.raylets = [psutil.Process(int(pid)) for pid in raylets]

    def processes(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def lose_node(self, index):
        """As in a power cut: everything on the node ends at once."""
        raylet = self.raylets[index]
        kill([raylet, *raylet.children(recursive=True)])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        kill(self.processes())
        self.process.kill()
        self.process.communicate()
        shutil.rmtree(self.folder, ignore_errors=True)


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def main(nodes):
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    sizes = {"num_cpus": 1, "memory": 4 * 10**9, "object_store_memory": 80 * 10**6}
    quiet = {"include_dashboard": False, "include_log_monitor": False, "no_monitor": True}
    with mock.patch("ray._private.node.Node.start_api_server"):
        started = [cluster.add_node(node_ip_address="127.0.0.1", **sizes, **quiet) for _ in range(nodes)]
    print(cluster.address, *(node.all_processes["raylet"][0].process.pid for node in started), flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main(int(sys.argv[1]))
