"""Runs on stand-in CARLA servers, through the real client."""

import json
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

import simgen
from simgen.dataset.verify import verify
from simgen.runner.folder.prepare import prepare_folder
from simgen.runner.plan.run_plan import plan_run
from simgen.slots.carla import slot
from simgen.slots.carla.doctor_checks import clip_settings
from simgen.slots.carla.pool import open_carla_pool
from simgen.slots.cpu import CpuPool
from simgen.worlds.carla.world import CarlaWorld
from tests.runner.support.command_runs import SMALL, arrays, is_alive, names, sets, started
from tests.runner.support.fake_world import wait_for

pytest.importorskip("carla")
from tests.carla_server import StandIn, free_port, write_launcher

pytestmark = pytest.mark.usefixtures("forked")


@pytest.fixture(scope="module", autouse=True)
def _client_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CARLA_CACHE_DIR", str(tmp_path_factory.mktemp("carla")))
        yield


@pytest.fixture(autouse=True)
def _prompt_looks(monkeypatch):
    monkeypatch.setattr(slot, "_START_POLL_S", 0.05)
    monkeypatch.setattr(slot, "_STALL_S", 0.3)


@pytest.fixture
def server():
    with StandIn(maps="Town01,Town02", pictures="ready") as running:
        yield running


def launched(folder):
    """Each start's process and options."""
    return [(int(line.split()[0]), line) for line in (folder / "launches.txt").read_text().splitlines()]


def test_a_server_killed_in_a_clip_loses_nothing(out, tmp_path, capsys):
    scenario = simgen.load_scenario("lfe-syn-carla", SMALL)
    with StandIn(tick_delay_s=0.03) as doomed, StandIn() as steady, ThreadPoolExecutor() as pool:
        found = steady.as_found()
        run = pool.submit(simgen.run, scenario, out, maps="Town01,Town02", carla=[doomed.address, steady.address])
        doomed.wait_until(lambda state: state["traffic_managers"] or run.done())
        its_map, its_manager = (doomed.state()[key] for key in ("map", "traffic_managers"))
        steady.wait_until(lambda state: state["traffic_managers"] not in ([], its_manager) or names(out, "*.h5"))
        its_map = its_map.rpartition("/")[2]
        wait_for(lambda: names(out, f".{its_map}*.tmp") or run.done())
        doomed.kill()
        run.result()
        assert f"{its_map}-00: will be tried again" in capsys.readouterr().err
        assert verify(out) == [] and not names(out, "*.tmp")
        assert steady.as_found() == found

        simgen.run(scenario, unbroken := tmp_path / "unbroken", maps=its_map, carla=steady.address)
    assert arrays(unbroken).items() <= arrays(out).items()


def test_the_limit_on_false_events_can_be_raised_for_a_data_set_under_way(server, out):
    pool = CpuPool(CarlaWorld(server.address))

    def prepare(changes):
        plan = plan_run(simgen.load_scenario("lfe-syn-carla", SMALL | changes), pool, out)
        prepare_folder(out, plan.manifest, plan.plans, plan.changes)
        return plan

    prepare({})
    assert prepare({"carla.max_false_event_rate_hz": 9}).jobs[0].clip.max_false_event_rate_hz == 9
    with pytest.raises(simgen.InputError, match="other settings"):
        prepare({"carla.warm_up_s": 9})


def test_a_hung_last_server_ends_the_run(server, command, out, monkeypatch):
    server.configure(pictures="ready", hang_at_tick=3)
    monkeypatch.setattr("simgen.worlds.carla.server.borrow.TIMEOUT_S", 2.5)
    monkeypatch.setattr(slot, "_RETRY_PAUSES_S", (0,))
    status, _, errors = command("run", "--carla", server.address, "--maps=Town01", "--out", out, *sets(SMALL))
    assert status == 1 and "no CARLA server is left" in errors and "needs a restart" in errors
    assert server.state()["hung"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_server_is_left_as_found_however_the_run_ends(server, command, world, out, number):
    found = server.as_found()
    arguments = ["run", "--carla", server.address, "--maps=Town02", "--out", out, *sets(SMALL, duration_s=600)]
    with started(world, *arguments, forks_children=number == signal.SIGKILL) as run:
        server.wait_until(lambda state: state["filmed_ticks"] or run.poll() is not None)
        assert server.as_found() != found
        assert "in use by another simgen command" in command(*arguments)[2]
        os.killpg(run.pid, number)
        run.wait()
    if number == signal.SIGKILL:
        wait_for(lambda: server.as_found() == found, patience_s=120)
    assert server.as_found() == found


def test_launched_servers_are_restarted_and_stopped_and_a_deadly_map_costs_only_itself(command, out, tmp_path):
    write_launcher(tmp_path, crash_on_map="Town02", pictures="ready")
    options = ["--carla-launch", tmp_path, "--gpus=3", "--maps=Town02,Town01", "--out", out]
    status, printed, errors = command("run", *options, *sets(SMALL))
    assert (status, names(out, "*.h5")) == (1, ["Town01-00.h5"])
    assert printed.startswith("world:    carla at 127.0.0.1:") and "Town02-00 failed" in errors
    assert len(launched(tmp_path)) == 3
    assert all("-graphicsadapter=3" in line and not is_alive(pid) for pid, line in launched(tmp_path))


def test_launched_servers_end_with_a_killed_run(world, out, tmp_path):
    write_launcher(tmp_path, start_delay_s=600)
    (tmp_path / "launches.txt").touch()
    with started(world, "run", "--carla-launch", tmp_path, "--gpus=0,1", "--out", out) as run:
        wait_for(lambda: len(launched(tmp_path)) == 2 or run.poll() is not None)
    ports = sorted(int(line.partition("rpc-port=")[2].split()[0]) for _, line in launched(tmp_path))
    assert ports[1] - ports[0] >= 3
    wait_for(lambda: not any(is_alive(pid) for pid, _ in launched(tmp_path)), patience_s=120)


def test_servers_start_on_their_gpus_and_one_that_fails_is_done_without(tmp_path, monkeypatch, capsys):
    program = write_launcher(tmp_path)
    program.write_text(program.read_text().replace("\n", '\ncase "$*" in *adapter=4) exit 1;; esac\n', 1))
    (tmp_path / "CarlaUE4" / "Binaries").mkdir(parents=True)
    monkeypatch.setattr("simgen.slots.carla.launcher._listed_adapters", lambda: [4, 2])
    with open_carla_pool([], program, [0, 1]) as pool:
        plan = plan_run(simgen.load_scenario("lfe-syn-carla", SMALL), pool, tmp_path / "out")
        assert [started.world.info.version for started in plan.slots] == ["0.9.16"]
    assert [line.split()[-1] for _, line in launched(tmp_path)] == ["-graphicsadapter=2"]
    assert "one server fewer, since the CARLA server on GPU 0 ended" in capsys.readouterr().err


def test_a_launcher_that_fails_is_reported_with_its_log(command, out, tmp_path):
    (script := tmp_path / "start").write_text("#!/bin/sh\necho no Vulkan\n")
    script.chmod(0o755)
    status, _, errors = command("run", "--carla-launch", script, "--out", out)
    assert status == 1 and "GPU 0 ended" in errors and not out.exists()
    assert Path(errors.partition("see ")[2].strip()).read_text() == "no Vulkan\n"


def test_the_maps_and_the_measured_cost(server, command, out):
    found = server.as_found()
    _, printed, errors = command("maps", "--carla", server.address, "--json")
    assert [(m["name"], m["split"]) for m in json.loads(printed)] == [("Town01", "train"), ("Town02", "val")]
    assert "AdditionalMaps" in errors

    server.configure(maps="Town01,Town02", pictures="ready", tick_delay_s=0.03)
    options = "--dry-run", "--maps=Town01", "--out", out, *sets(SMALL, duration_s=3600)
    printed = command("run", "--carla", server.address, *options)[1]
    number, unit = re.search(r"about ([\d.]+) (minutes|hours|days) on 1 server", printed).groups()
    assert float(number) * {"minutes": 60, "hours": 3600, "days": 86_400}[unit] >= 0.95 * 3600 * 40 * 0.03
    assert "AdditionalMaps" in printed and not out.exists() and server.as_found() == found


def test_unusable_servers_give_one_line(server, command, out):
    cases = [
        ([f"--carla=127.0.0.1:{free_port()}"], 1, "no CARLA server answers"),
        (["--carla", server.address, f"--carla=localhost:{server.port}"], 2, "are one server"),
        (["--carla", server.address, "--set=world=builtin"], 2, "contradict"),
    ]
    with StandIn(maps="Town01") as poorer:
        cases.append((["--carla", f"{server.address},{poorer.address}"], 2, f"{poorer.address} lacks Town02"))
        for options, expected, words in cases:
            status, printed, errors = command("run", "--out", out, *options)
            assert (status, printed, errors.count("\n")) == (expected, "", 1) and words in errors
    assert not out.exists()


def test_doctor_fails_a_server_with_mirrored_and_flickering_pictures(command, monkeypatch):
    def smaller(model):
        settings = clip_settings(model)
        return settings.model_copy(update={"rig": settings.rig.model_copy(update={"width": 48, "height": 36})})

    monkeypatch.setattr("simgen.slots.carla.doctor_checks.clip_settings", smaller)
    with StandIn(mirrored=True, deaf_console=True) as server:
        found = server.as_found()
        status, printed, errors = command("doctor", "--carla", server.address)
        assert server.as_found() == found
    assert status == 1 and "parallax" in errors and "false events" in errors
    assert re.search(r"false events +WRONG: a parked car gets [1-9]", printed)
    assert re.search(r"parallax +WRONG", printed) and re.search(r"brightness +ok", printed)


def test_a_dead_server_is_asked_a_bounded_number_of_times():
    def wait(seconds):
        pauses.append(seconds)
        return False

    server = slot.CarlaSlot(SimpleNamespace(address="127.0.0.1:1", answers=lambda: len(pauses) >= comes_back_after))
    server.is_lost, pauses, comes_back_after = True, [], 3
    server.recover(wait)
    assert len(pauses) == 3 and not server.is_lost
    server.is_lost, pauses, comes_back_after = True, [], 99
    with pytest.raises(simgen.SimgenError, match="has not come back"):
        server.recover(wait)
    assert len(pauses) == 7
