import subprocess
import sys
from dataclasses import replace

import pytest

from simgen import InputError, load_scenario, machine
from simgen.dataset.format.manifest import read_plan, write_plan
from simgen.runner.folder.prepare import prepare_folder
from simgen.runner.plan import run_plan as planning
from simgen.runner.plan.report import describe_plan
from simgen.slots.cpu import CpuPool
from simgen.streaming.memory import working_memory_bytes
from simgen.worlds.streets.world import StreetWorld


def plan_run(scenario, world, out, maps=(), splits=(), workers=None):
    return planning.plan_run(scenario, CpuPool(world), out, planning.ClipFilter(maps, splits), workers)


def prepare(plan):
    prepare_folder(plan.folder, plan.manifest, plan.plans, plan.changes)


def town(folder, name, text="roads"):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    return str(folder / name)


def test_one_region_of_each_map_comes_first(tiny, world, out):
    jobs = plan_run(tiny({"regions": 2}), world, out).jobs
    assert [job.clip.name for job in jobs] == ["north-00", "south-00", "north-01", "south-01"]


def test_planning_loads_no_compiler(out):
    script = (
        "import simgen, sys; simgen.run(out=sys.argv[1], dry_run=True, quiet=True); sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, out], check=True)


def test_splits_choose_maps(tiny, world, out):
    assert [job.clip.map for job in plan_run(tiny(), world, out, splits=["test"]).jobs] == ["south"]
    with pytest.raises(InputError, match="did you mean test"):
        plan_run(tiny(), world, out, splits=["tests"])
    with pytest.raises(InputError, match="only in train, test"):
        plan_run(tiny(), world, out, splits=["val"])


def test_towns_take_the_published_split_unless_overridden(tiny, world, out, tmp_path):
    maps = [town(tmp_path, f"{name}.xodr", name) for name in ("Town05", "Town03", "Town03_Opt")]
    plan = plan_run(tiny({"splits": {"Town03": "val", "north": "test"}}), world, out, [*maps, "north", "north"])
    assert [job.clip.split for job in plan.jobs] == ["test", "val", "val", "test"]


def test_a_misspelt_override_is_refused(tiny, world, out):
    with pytest.raises(InputError, match="'Twon03'; did you mean Town03"):
        plan_run(tiny({"splits.Twon03": "test"}), world, out)


def test_one_file_under_two_names_cannot_be_in_two_splits(tiny, world, out, tmp_path):
    with pytest.raises(InputError, match="the same roads"):
        plan_run(tiny(), world, out, [town(tmp_path, "Town01.xodr"), town(tmp_path, "Town05.xodr")])
    prepare(plan_run(tiny(), world, out, [town(tmp_path, "Town01.xodr")]))
    with pytest.raises(InputError, match="the same roads"):
        plan_run(tiny(), world, out, [town(tmp_path, "Town05.xodr")])


ROADS = """<?xml version="1.0" encoding="UTF-8"?>
<OpenDRIVE>
  <header name="Café" date="2019-04-06"/>
  <road id="1" length="60.0" name="Rue de l'Été">
    <planView><geometry x="0" y="-0.0"><line/></geometry></planView>
  </road>
</OpenDRIVE>
"""
COPIES = {
    "line endings": ROADS.replace("\n", "\r\n").encode(),
    "BOM": ROADS.encode("utf-8-sig"),
    "UTF-16": ROADS.replace("UTF-8", "UTF-16").encode("utf-16"),
    "Latin-1": ROADS.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
    "indentation": ROADS.replace("\n  ", "\n\t").replace("<line/>", "\n<line></line>\n").encode(),
    "notes": ROADS.replace("<planView>", "<!-- mine --><userData code='editor'/><planView>").encode(),
    "header": ROADS.replace("Café", "Town05").replace("2019", "2024").encode(),
    "attributes": ROADS.replace('id="1" length="60.0"', "length='6.000e+1' id='1'").replace("-0.0", "0").encode(),
}


@pytest.mark.parametrize("change", COPIES)
def test_a_town_is_the_same_however_it_is_saved(tiny, world, out, tmp_path, change):
    (first := tmp_path / "Town01.xodr").write_bytes(ROADS.encode())
    (copy := tmp_path / "Town05.xodr").write_bytes(COPIES[change])
    with pytest.raises(InputError, match=r"Town01 \(train\) and Town05 \(test\) are the same roads"):
        plan_run(tiny(), world, out, [str(first), str(copy)])
    prepare(plan_run(tiny(), world, out, [str(first)]))
    with pytest.raises(InputError, match="the same roads"):
        plan_run(tiny(), world, out, [str(copy)])
    assert plan_run(tiny(), world, out, [str(copy.replace(first))]).jobs
    copy.write_bytes(ROADS.replace("60.0", "60.001").encode())
    assert plan_run(tiny(), world, out, [str(copy)]).jobs


def test_a_plan_that_knows_only_its_towns_bytes_still_stands(tiny, world, out, tmp_path):
    (path := tmp_path / "Town01.xodr").write_bytes(ROADS.encode())
    prepare(plan_run(tiny(), world, out, [str(path)]))
    (clip,) = read_plan(out / "plan/Town01.json")
    del clip["roads_sha256"]
    write_plan(out, "Town01", [clip])
    assert plan_run(tiny(), world, out, [str(path)]).jobs


@pytest.mark.parametrize("other", ["Mine.xodr", "mine.xodr"])
def test_two_files_with_one_name_are_refused(tiny, world, out, tmp_path, other):
    first, second = town(tmp_path / "a", "Mine.xodr"), town(tmp_path / "b", other, "other roads")
    with pytest.raises(InputError, match="different maps with one name"):
        plan_run(tiny(), world, out, [first, second])
    prepare(plan_run(tiny(), world, out, [first]))
    with pytest.raises(InputError, match="knows as Mine"):
        plan_run(tiny(), world, out, [second])
    assert plan_run(tiny(), world, out, [town(tmp_path / "moved", "Mine.xodr")]).jobs


def test_other_settings_are_refused_with_the_keys_that_differ(tiny, world, out):
    prepare(plan_run(tiny(), world, out, ["north"]))
    assert "north" not in (out / "dataset.json").read_text()
    with pytest.raises(InputError, match=r"rig.rows is 1 there and 2 here; seed is 0 there and 5 here.*another --out"):
        plan_run(tiny({"rig.rows": 2, "seed": 5}), world, out)
    with pytest.raises(InputError, match="world_revision is 1 there and 2 here"):
        plan_run(tiny(), replace(world, revision=2), out)
    assert plan_run(tiny({"maps": "south", "preview": True, "sensor.threshold_neg": [0.15, 0.1]}), world, out).jobs


def test_the_loser_of_a_race_for_a_new_folder_is_refused(tiny, world, out):
    first, second = plan_run(tiny(), world, out), plan_run(tiny({"seed": 1}), world, out)
    prepare(first)
    with pytest.raises(InputError, match="seed"):
        prepare(second)


def test_an_edited_plan_is_refused(tiny, world, out):
    prepare(plan_run(tiny(), world, out))
    path = out / "plan" / "south.json"
    path.write_text(path.read_text().replace('"test"', '"train"'))
    with pytest.raises(InputError, match=r"south\.json"):
        plan_run(tiny(), world, out)


def test_only_an_empty_folder_becomes_a_data_set(tiny, world, out):
    town(out, ".DS_Store")
    assert plan_run(tiny(), world, out).jobs
    thesis = town(out, "thesis.tex")
    with pytest.raises(InputError, match=r"thesis\.tex"):
        plan_run(tiny(), world, out)
    with pytest.raises(InputError, match="is a file"):
        plan_run(tiny(), world, f"{thesis}/below")


@pytest.mark.parametrize(("regions", "asked", "expected"), [(9, None, (8, 1)), (1, None, (2, 4)), (9, 3, (3, 2))])
def test_spare_cores_become_threads(tiny, world, out, monkeypatch, regions, asked, expected):
    monkeypatch.setattr(machine, "cores", lambda: 8)
    monkeypatch.setattr(machine, "memory_bytes", lambda: 10**12)
    plan = plan_run(tiny({"regions": regions, "rig.rows": 5}), world, out, workers=asked)
    assert (len(plan.slots), plan.slots[0].threads) == expected


def test_memory_bounds_the_workers_and_the_rig(tiny, world, out, monkeypatch):
    scenario = tiny({"regions": 9})
    monkeypatch.setattr(machine, "cores", lambda: 8)
    monkeypatch.setattr(machine, "memory_bytes", lambda: 3.5 * working_memory_bytes(scenario.settings, 1))
    assert len(plan_run(scenario, world, out).slots) == 3
    with pytest.raises(InputError, match=r"--workers cannot be 4.* holds 3"):
        plan_run(scenario, world, out, workers=4)
    with pytest.raises(InputError, match=r"memory.*rig\.width"):
        plan_run(tiny({"rig.rows": 17, "rig.width": 4096, "rig.height": 4096}), world, out)


def test_the_plan_counts_many_maps_by_split(out):
    text = describe_plan(plan_run(load_scenario(), StreetWorld(), out), is_sampled=False)
    assert text.splitlines()[0].split() == ["world:", "builtin"]
    assert "18 (14 train, 2 val, 2 test)" in text and "162 of 60 s" in text
