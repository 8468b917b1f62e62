from types import SimpleNamespace

from simgen.runner.job_queue import JobQueue


class Server:
    keeps_state = True


class Core:
    keeps_state = False


X, Y = Server(), Server()


def queue_of(maps, regions, slots):
    clips = [SimpleNamespace(name=f"{name}{region}", map=name) for region in range(regions) for name in maps]
    return JobQueue([SimpleNamespace(clip=clip) for clip in clips], slots)


def fail(queue, entry, slot, *, lost):
    entry.failures += 1
    entry.failed_on.add(slot)
    return [job.clip.name for job in queue.fail(entry, lost_slot=lost)]


def test_each_server_stays_on_a_map_of_its_own_and_shares_the_last():
    queue, made = queue_of("abc", 2, [X, Y]), {X: [], Y: []}
    for _ in range(3):
        for slot, entry in [(slot, queue.take(slot)) for slot in (X, Y)]:
            made[slot].append(entry.job.clip.name)
            queue.finish(entry, made=True)
    assert made == {X: ["a0", "a1", "c0"], Y: ["b0", "b1", "c1"]}
    assert queue.take(X) is None


def test_slots_without_state_follow_the_plan_and_take_back_their_own_failures_last():
    core, order = Core(), []
    queue = queue_of("ab", 2, [core, Core()])
    fail(queue, queue.take(core), core, lost=False)
    while entry := queue.take(core):
        order.append(entry.job.clip.name)
        queue.finish(entry, made=True)
    assert order == ["b0", "a1", "b1", "a0"]


def test_a_failed_job_goes_to_another_server():
    queue = queue_of("ab", 1, [X, Y])
    first = queue.take(X)
    second = queue.take(Y)
    fail(queue, first, X, lost=False)
    fail(queue, second, Y, lost=False)
    assert (queue.take(Y), queue.take(X)) == (first, second)
    fail(queue, second, X, lost=False)
    queue.set_in_service(Y, False)
    assert queue.take(X) is second


def test_a_map_that_kills_servers_waits_until_last_and_is_given_up():
    queue, order, dropped = queue_of("ab", 4, [X]), [], []
    while entry := queue.take(X):
        order.append(entry.job.clip.name)
        if entry.job.clip.map == "a":
            dropped += fail(queue, entry, X, lost=True)
        else:
            queue.finish(entry, made=True)
    assert order == ["a0", "b0", "b1", "b2", "b3", "a0", "a0", "a1", "a1", "a1"]
    assert dropped == ["a2", "a3"]
