"""Start simgen's child processes by forking one that has imported simgen already, which saves a second on each."""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import threading
import warnings
from contextlib import suppress
from multiprocessing import forkserver
from multiprocessing.connection import Connection, wait
from types import SimpleNamespace

from simgen import child_process

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["pytest", "tests.runner.support.fork_preload"])
_ONE_AT_A_TIME = threading.Lock()


def fork_children(set_attribute):
    """Have simgen fork all its child processes. Returns the list that the workers among them are added to."""
    workers = []

    def popen(*arguments, **options):
        child = ForkedPython(*arguments, **options)
        if not options["start_new_session"]:  # Only workers stay in the run's process group.
            workers.append(child)
        return child

    set_attribute(child_process, "subprocess", SimpleNamespace(**vars(subprocess) | {"Popen": popen}))
    return workers


class ForkedPython:
    """Stands in for the ``subprocess.Popen`` of ``python ... -m MODULE ARGUMENTS``. Its output is read at its end."""

    def __init__(self, command, *, stdin=subprocess.DEVNULL, stdout, stderr, pass_fds=(), text=False, **options):
        self.stdin, self._text = None, text
        self._outputs = [_opened(stdout), _opened(stderr)]
        if stdin == subprocess.PIPE:
            reading, writing = os.pipe()
            self.stdin = os.fdopen(writing, "wb")
        else:
            reading = os.open(os.devnull, os.O_RDONLY)
        numbers = [*(file.fileno() for file in self._outputs), *pass_fds]
        files = [Connection(reading), *(Connection(os.dup(number)) for number in numbers)]
        arguments = [str(word) for word in command[command.index("-m") + 1 :]]
        with _ONE_AT_A_TIME:
            self._process = _CONTEXT.Process(target=_run, args=(arguments, files, pass_fds), kwargs=options)
            self._process.start()
        self.pid = self._process.pid
        for file in files:
            file.close()

    def poll(self):
        with _ONE_AT_A_TIME:  # Starting one also polls the others, and a status can be read only once.
            return self._process.exitcode

    returncode = property(poll)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def wait(self, timeout=None):
        if self.poll() is None and not wait([self._process.sentinel], timeout):
            raise subprocess.TimeoutExpired(str(self.pid), timeout)
        return self.poll()

    def communicate(self, input=b"", timeout=None):
        if self.stdin and not self.stdin.closed:
            with suppress(BrokenPipeError), self.stdin:
                self.stdin.write(input)
        self.wait(timeout)
        written = [os.pread(file.fileno(), 2**24, 0) for file in self._outputs]
        return [content.decode() if self._text else content for content in written]


def _opened(stream):
    return tempfile.TemporaryFile() if stream in (subprocess.PIPE, subprocess.DEVNULL) else stream


def _run(arguments, files, pass_fds, env, cwd=".", start_new_session=False, forks_children=True):
    if forks_children:
        forkserver._forkserver.ensure_running = lambda: None  # The one that forked this process serves it too.
        fork_children(setattr)
    if start_new_session:
        os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for number, file in enumerate(files[:3]):
        os.dup2(file.fileno(), number)
    sys.stdin = os.fdopen(0)
    renumbered = {str(old): str(os.dup(file.fileno())) for old, file in zip(pass_fds, files[3:], strict=True)}
    sys.argv = [renumbered.get(word, word) for word in arguments]
    warnings.filterwarnings("ignore", ".*found in sys.modules")  # The module to run is among those preloaded.
    runpy.run_module(arguments[0], run_name="__main__")
