"""Start, query and stop a stand-in server from a test."""

import os
import shlex
import socket
import subprocess
import sys
import time
from pathlib import Path

import msgpack

from tests.carla_server.options import to_arguments

HOST = "127.0.0.1"
ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "tests.carla_server"]


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


def ask(port, method="standin_state", *arguments):
    """Call a method of the stand-in on ``port``, without the client library. By default, ask for its state."""
    with socket.create_connection((HOST, port), timeout=60) as connection, connection.makefile("rb", 0) as replies:
        connection.sendall(msgpack.packb([0, 0, method, [[False], *arguments]]))
        _, _, error, result = next(msgpack.Unpacker(replies))
    assert error is None, error
    return result[0][1]


class StandIn:
    """A stand-in in a process of its own, on a free port unless one is given. The switches are those of `Options`."""

    def __init__(self, port=0, **switches):
        self.port = port
        self.start(**switches)

    def start(self, **switches):
        """Start it; after `kill`, start it afresh on the same port."""
        arguments = [f"--port={self.port}", *to_arguments(owner_pid=os.getpid(), **switches)]
        # In a session of its own, so that a Ctrl-C meant for the client does not reach it.
        self.process = subprocess.Popen(
            COMMAND + arguments, cwd=ROOT, stdout=subprocess.PIPE, text=True, start_new_session=True
        )
        with self.process.stdout as output:
            self.port = int(output.readline().rpartition(":")[2])

    @property
    def address(self):
        return f"{HOST}:{self.port}"

    @property
    def alive(self):
        return self.process.poll() is None

    def state(self):
        """What `Server.standin_state` tells."""
        return ask(self.port)

    def as_found(self):
        """The part of the state that a client should leave as it found it."""
        state = self.state()
        return {key: state[key] for key in ("map", "settings", "weather", "rendering", "actors", "traffic_managers")}

    def configure(self, **switches):
        """Replace all switches, and count filmed ticks from zero again."""
        ask(self.port, "standin_configure", {"owner_pid": os.getpid(), **switches})

    def wait_until(self, condition, timeout_s=120):
        """Wait until ``condition(state)`` holds."""
        deadline = time.monotonic() + timeout_s
        while not condition(state := self.state()):
            assert time.monotonic() < deadline, state
            time.sleep(0.05)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """End it, and fail if it was asked for something that it lacks or that endangers a real server."""
        try:
            complaints = self.state()["complaints"] if self.alive else []
        finally:
            self.kill()
        assert not complaints, complaints

    def __enter__(self):
        return self

    def __exit__(self, error_type, *_):
        if error_type:
            self.kill()
        else:
            self.stop()


def write_launcher(folder, first=None, **switches):
    """Write a CarlaUE4.sh that starts a stand-in, and return its path.

    Like the real script, it runs the server as its child, so ending the script alone leaves the server running.
    Each start adds a line to launches.txt beside it: the server's process id, then the script's arguments.
    ``first`` holds more switches, for the very first start only.
    """
    path = Path(folder) / "CarlaUE4.sh"
    command = shlex.join(COMMAND + to_arguments(owner_pid=os.getpid(), **switches))
    path.write_text(f"""#!/bin/sh
here={shlex.quote(str(path.parent.resolve()))}
cd {shlex.quote(str(ROOT))}
if mkdir "$here/.started" 2>/dev/null
then {command} {shlex.join(to_arguments(**(first or {})))} "$@" &
else {command} "$@" &
fi
echo $! "$@" >>"$here/launches.txt"
wait $!
""")
    path.chmod(0o755)
    return path
