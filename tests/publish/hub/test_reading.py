import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import simgen
from simgen.files.checksums import parse_checksums
from simgen.lightfield import find_scenes
from simgen.publish import publish
from tests.publish.published import ADDRESS, REPO, arrays, card, commands, metadata, run_example, write_streets
from tests.publish.stand_in_hub import Repo

pytestmark = pytest.mark.usefixtures("no_plots")
PORT = "shards/test/port/port_0.h5"
CONVERT = ("--views", "3", "--scales", "2", "--no-centre")


@pytest.fixture
def repo(data, hub, no_plots):
    publish(data, REPO)
    return hub.repos["dataset", REPO]


@pytest.fixture(scope="module")
def pristine_large(tmp_path_factory):
    shape = {"rows": 3, "cols": 3, "width": 32, "height": 32, "duration_us": 40_000}
    return write_streets(tmp_path_factory.mktemp("large") / "streets", attributes={"world": "builtin"}, **shape)


@pytest.fixture
def large(pristine_large, tmp_path):
    """Enough views, pixels and time to score and train on."""
    return shutil.copytree(pristine_large, tmp_path / "streets")


def fetched(hub):
    names = sorted(Path(name).stem for name in hub.downloads if name.endswith(".h5"))
    hub.downloads.clear()
    return names


def test_only_the_clips_that_are_opened_are_fetched_and_once(data, repo, hub, cli, monkeypatch):
    remote, local = (json.loads(cli("info", source, "--json")) for source in (ADDRESS, data))
    assert remote | {"path": ""} == local | {"path": ""}
    dataset = pickle.loads(pickle.dumps(simgen.open_dataset(Path(ADDRESS))))
    assert dataset.clips == ["port_0", "town_0", "farm_0"] and len(dataset.map_splits) == 3 and not fetched(hub)
    assert np.array_equal(dataset["port_0"].count_maps(), simgen.Shard(data / PORT).count_maps())
    assert fetched(hub) == ["port_0"]
    assert simgen.Shard(f"hf://{REPO}@v1.0.0/{PORT}").sha256 == simgen.Shard(data / PORT).sha256 and not fetched(hub)
    assert run_example(data, monkeypatch)["shard"].header.clip == "town_0" and fetched(hub) == ["town_0"]

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert simgen.open_dataset(ADDRESS, "test")[0].header.clip == "port_0"


def test_view_fetches_the_clip_that_it_shows(repo, hub, cli, tmp_path):
    cli("view", ADDRESS, "--clip", "farm_0", "--out", tmp_path / "page")
    assert (tmp_path / "page" / "farm_0-events.gif").is_file() and fetched(hub) == ["farm_0"]


def test_a_damaged_download_is_refused_and_not_kept(repo):
    whole = repo.files[PORT]
    repo.files[PORT] = whole[:-1] + b"!"
    for _ in range(2):
        with pytest.raises(simgen.DamagedDataError, match=f"{ADDRESS}/{PORT}: damaged"):
            simgen.open_dataset(ADDRESS, "test")[0]
    repo.files[PORT] = whole
    assert simgen.open_dataset(ADDRESS, "test")[0].path.read_bytes() == whole


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("hf://datasets/lab", "write hf://datasets/OWNER/NAME"),
        ("hf://datasets/lab/none", "does not exist"),
        (f"{ADDRESS}@v9", "no such tag"),
        (ADDRESS, "has no SHA256SUMS"),
    ],
)
def test_a_wrong_address_is_one_line(hub, cli, address, message):
    hub.repos["dataset", REPO] = Repo(private=True)
    assert message in cli("info", address, status=2)


@pytest.mark.parametrize("name", ["../a", "/a", "a/../../b"])
def test_a_listed_name_stays_in_the_folder(name):
    with pytest.raises(simgen.DamagedDataError):
        parse_checksums(f"{'0' * 64}  {name}\n".encode(), "here")


def test_eval_and_convert_fetch_one_split(large, hub, cli, tmp_path):
    cli("publish", large, "--repo", REPO)
    scores = [cli("eval", "nearest", source, "--windows", "1") for source in (ADDRESS, large)]
    assert scores[0].splitlines()[:3] == scores[1].splitlines()[:3] and fetched(hub) == ["port"]
    cli("convert", ADDRESS, "--out", tmp_path / "bench", "--splits", "val", *CONVERT)
    assert fetched(hub) == ["farm"] and (tmp_path / "bench/scenes/val/streets/farm_000.h5").is_file()


@pytest.mark.parametrize("kind", ["simgen", "epit"])
def test_a_benchmark_is_published_read_and_made_again(large, hub, cli, tmp_path, monkeypatch, kind):
    bench = tmp_path / "bench"
    cli("convert", large, "--out", bench, "--format", kind, "--splits", "val,test", "--workers", "1", *CONVERT)
    (bench / "about.yaml").write_text("sources: {port.xodr: {licence: own}, farm.xodr: {licence: CC-BY-SA-4.0}}")
    cli("publish", bench, "--repo", REPO, "--splits", "test")
    assert metadata(bench)["license"] == "cc-by-4.0" and "1: test (1)\n" in cli("info", ADDRESS)
    cli("publish", bench, "--repo", REPO)
    assert metadata(bench)["license"] == "cc-by-sa-4.0"
    if kind == "simgen":  # What a trainer asks of every scene before it reads any.
        assert [s.reader.sha256() for s in find_scenes(ADDRESS)] == [s.reader.sha256() for s in find_scenes(bench)]
    assert not fetched(hub)

    assert {"low", "arrays"} & run_example(bench, monkeypatch).keys()
    scores = [cli("eval", "bicubic", source) for source in (ADDRESS, bench)]
    assert scores[0].splitlines()[:3] == scores[1].splitlines()[:3] and fetched(hub) == ["port_000"]

    monkeypatch.chdir(tmp_path)
    Path("sources").mkdir()
    large.rename("sources/streets")
    for command in commands(bench):
        cli(*command)
    assert arrays(Path("remade")) == arrays(bench)


def test_a_run_trains_on_the_hubs_data_and_is_published(large, hub, cli, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    cli("publish", large, "--repo", REPO)
    run, small = tmp_path / "run", ["task=events", "views=3", "data.patch_px=8", "schedule.batch=1", "loop.workers=0"]
    cli("train", "epit", ADDRESS, "--out", run, "--steps", "1", *(f"--set={change}" for change in small))
    assert fetched(hub) == ["farm", "town"]

    cli("publish", run, "--repo", "lab/net")
    repo = hub.repos["model", "lab/net"]
    assert repo.private and repo.changes[0] == ["model.safetensors"]
    assert set(repo.files) - {"card/plots.png"} == {"model.safetensors", "README.md", "LICENSE.md", "SHA256SUMS"}
    assert "| Held out | farm, port |" in card(run) and "stopped before the end" in card(run)
    assert run_example(run, monkeypatch)["method"].tasks == ("events",)

    (command,) = commands(run)
    monkeypatch.chdir(tmp_path)
    cli(*(large if word == "DATA" else word for word in command))
    remade, first = (json.loads(Path(folder, "run.json").read_text())["settings"] for folder in ("remade", run))
    assert remade | {"loop": None} == first | {"loop": None}

    (run / "model.safetensors").write_bytes((whole := repo.files["model.safetensors"])[:-1] + bytes([whole[-1] ^ 1]))
    assert "damaged" in cli("publish", run, status=1)
