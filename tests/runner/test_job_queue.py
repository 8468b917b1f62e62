from types import SimpleNamespace

from simgen.runner.job_queue import Backlog
from simgen.slots.carla.slot import Server
from simgen.worlds.carla.errors import ServerError


def backlog(maps, regions, servers):
    clips = [SimpleNamespace(name=f"{name}{region}", map=name) for region in range(regions) for name in maps]
    return Backlog([SimpleNamespace(clip=clip) for clip in clips], servers)


def fail(tasks, task, server, *, lost):
    task.failures += 1
    task.failed_on.add(server)
    return [job.clip.name for job in tasks.fail(task, lost_server=lost)]


def test_each_server_stays_on_a_map_of_its_own_and_shares_the_last():
    tasks, made = backlog("abc", 2, "xy"), {"x": [], "y": []}
    for _ in range(3):
        for server, task in [(server, tasks.take(server)) for server in "xy"]:
            made[server].append(task.job.clip.name)
            tasks.finish(task, made=True)
    assert made == {"x": ["a0", "a1", "c0"], "y": ["b0", "b1", "c1"]}
    assert tasks.take("x") is None


def test_a_failed_clip_goes_to_another_server():
    tasks = backlog("ab", 1, "xy")
    first = tasks.take("x")
    second = tasks.take("y")
    fail(tasks, first, "x", lost=False)
    fail(tasks, second, "y", lost=False)
    assert (tasks.take("y"), tasks.take("x")) == (first, second)
    fail(tasks, second, "x", lost=False)
    tasks.set_in_service("y", False)
    assert tasks.take("x") is second


def test_a_map_that_kills_servers_waits_until_last_and_is_given_up():
    tasks, order, dropped = backlog("ab", 4, "x"), [], []
    while task := tasks.take("x"):
        order.append(task.job.clip.name)
        if task.job.clip.map == "a":
            dropped += fail(tasks, task, "x", lost=True)
        else:
            tasks.finish(task, made=True)
    assert order == ["a0", "b0", "b1", "b2", "b3", "a0", "a0", "a1", "a1", "a1"]
    assert dropped == ["a2", "a3"]


def test_a_dead_server_is_asked_a_bounded_number_of_times():
    def probe():
        if len(pauses) < comes_back_after:
            raise ServerError("gone")

    server = Server(SimpleNamespace(address="127.0.0.1:1", probe=probe))
    for comes_back_after, asked in ((3, 3), (99, 7)):
        server.is_lost, pauses = True, []
        assert server.recover(pauses.append) == (comes_back_after == asked)
        assert len(pauses) == asked
