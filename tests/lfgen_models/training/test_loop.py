import csv
import json
import os
import shutil
import socket
import traceback
from contextlib import ExitStack, contextmanager
from functools import partial

import pytest
import torch
from safetensors.torch import save_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from lfgen_models.training import open_checkpoint
from lfgen_models.training.checkpoint import write_checkpoint
from lfgen_models.training.distributed import accelerated
from simgen import DamagedDataError, InputError, SimgenError
from simgen.errors import WriteError
from simgen.files.atomic import temporary_beside
from simgen.toolkit import claim_folder
from tests.dataset.clips import write_dataset
from tests.full_disk import file_size_limit
from tests.lfgen_models.training.toy import at_pass, flat_weights, interrupt, train_toy

SPLITS = (("town", "train"), ("harbourside", "train"), ("campus", "val"), ("port", "test"))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("data"), SPLITS, regions=1)


@pytest.fixture(scope="module")
def unbroken(data, tmp_path_factory):
    run = tmp_path_factory.mktemp("unbroken")
    train_toy(data, run)
    return run


def column(table, name):
    with table.open() as file:
        return [row[name] for row in csv.DictReader(file)]


@pytest.mark.parametrize("last_pass", [2, 7, 13, 19])
def test_a_resumed_run_ends_with_the_same_weights_and_logs(data, unbroken, tmp_path, last_pass):
    with pytest.raises(KeyboardInterrupt):
        train_toy(data, tmp_path, hook=at_pass(last_pass, interrupt))
    train_toy(data, tmp_path)
    assert torch.equal(flat_weights(tmp_path), flat_weights(unbroken))
    for stage in ("first", "second"):
        table = f"logs/{stage}/train.csv"
        assert column(tmp_path / table, "loss") == column(unbroken / table, "loss")
        events = EventAccumulator(str(tmp_path / "logs" / stage)).Reload()
        assert [event.step for event in events.Scalars("train/loss")] == list(range(1, 13))


def test_forked_workers_draw_the_same_samples(data, unbroken, tmp_path):
    train_toy(data, tmp_path, "loop.workers=2", "loop.start_method=fork")
    assert torch.equal(flat_weights(tmp_path), flat_weights(unbroken))


def test_accumulating_equals_a_larger_batch(data, tmp_path):
    train_toy(data, tmp_path / "whole", "noise=0")
    train_toy(data, tmp_path / "parts", "noise=0", "schedule={batch: 2, accumulate: 2}")
    torch.testing.assert_close(flat_weights(tmp_path / "parts"), flat_weights(tmp_path / "whole"))


def test_mixed_precision_changes_the_rounding_only(data, unbroken, tmp_path):
    train_toy(data, tmp_path, "precision=bf16")
    assert 0 < (flat_weights(tmp_path) - flat_weights(unbroken)).abs().max() < 0.05


def test_a_run_that_cannot_be_compiled_goes_on_without(data, unbroken, tmp_path, monkeypatch):
    def no_compiler(*_):
        raise RuntimeError("no C++ compiler\nand much more")

    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=no_compiler))
    with pytest.raises(SimgenError, match=r"\(no C\+\+ compiler\); run again with --set loop.compile=false$"):
        train_toy(data, tmp_path, "loop.compile=true")
    train_toy(data, tmp_path, "loop.compile=false")
    assert torch.equal(flat_weights(tmp_path), flat_weights(unbroken))


def test_fp16_skips_steps_that_overflow_and_resumes_with_its_loss_scale(data, tmp_path, monkeypatch):
    @contextmanager
    def with_a_gpus_scaler(precision):
        with accelerated("no") as accelerator:
            accelerator.state._mixed_precision, accelerator.native_amp = "fp16", True
            accelerator.scaler = torch.amp.GradScaler(accelerator.device.type, 2.0**20)
            yield accelerator

    monkeypatch.setattr("lfgen_models.training.loop.accelerated", with_a_gpus_scaler)
    train_toy(data, tmp_path / "whole", "schedule.clip_norm=1")
    assert 0 < open_checkpoint(tmp_path / "whole/resume").training_state()["step/second.weight"] < 12
    for last_pass in (7, 10):  # within the first stage, then before the second's first checkpoint
        with pytest.raises(KeyboardInterrupt):
            train_toy(data, tmp_path / "broken", "schedule.clip_norm=1", hook=at_pass(last_pass, interrupt))
    train_toy(data, tmp_path / "broken")
    assert torch.equal(flat_weights(tmp_path / "broken"), flat_weights(tmp_path / "whole"))


def test_a_stage_leaves_the_other_parts_alone(unbroken):
    before, after = open_checkpoint(unbroken / "first").weights(), open_checkpoint(unbroken).weights()
    assert torch.equal(before["first.weight"], after["first.weight"])
    assert not torch.equal(before["second.weight"], after["second.weight"])


def test_one_stage_runs_from_another_runs_weights(data, unbroken, tmp_path):
    card = train_toy(data, tmp_path, stage="second", parent=open_checkpoint(unbroken / "first"))
    assert torch.equal(flat_weights(tmp_path), flat_weights(unbroken))
    assert list(card.stages) == ["second"]
    assert list(card.parent.card.stages) == ["first"]


def test_minutes_pause_a_run(data, unbroken, tmp_path, capsys):
    assert train_toy(data, tmp_path, minutes=1e-9).stages["first"].steps == 1
    assert "paused" in capsys.readouterr().out
    train_toy(data, tmp_path)
    assert torch.equal(flat_weights(tmp_path), flat_weights(unbroken))


def test_steps_end_each_stage_and_the_last_can_go_on(data, unbroken, tmp_path):
    card = train_toy(data, tmp_path / "both", steps=3)
    assert [progress.steps for progress in card.stages.values()] == [3, 3]
    with pytest.raises(InputError, match="first ended at step 3"):
        train_toy(data, tmp_path / "both")
    train_toy(data, tmp_path / "one", steps=5, stage="first")
    train_toy(data, tmp_path / "one")
    assert torch.equal(flat_weights(tmp_path / "one"), flat_weights(unbroken / "first"))


@pytest.mark.parametrize(
    ("number", "ruin"),
    [(6, lambda loss: loss * torch.nan), (8, lambda loss: loss + (loss - loss.detach()).sqrt())],
    ids=["loss", "gradient alone, just before a checkpoint"],
)
def test_nan_stops_the_run_and_spares_the_checkpoint(data, tmp_path, number, ruin):
    with pytest.raises(SimgenError, match=f"NaN or infinite at step {number}, and the checkpoint of step 4 is kept"):
        train_toy(data, tmp_path, hook=at_pass(number, ruin))
    assert open_checkpoint(tmp_path).card.stages["first"].steps == 4
    assert flat_weights(tmp_path).isfinite().all()


def test_the_card_says_what_was_trained_on_and_holds_nothing_local(data, unbroken):
    card = open_checkpoint(unbroken).card
    assert (card.data.trained_maps, card.data.held_out_maps) == (["harbourside", "town"], ["campus", "port"])
    assert card.stages["second"].validation["items"] == 1
    assert (card.stages["second"].samples, card.parameters) == (48, 24)
    assert (unbroken / "model.safetensors").stat().st_mode == (unbroken / "run.json").stat().st_mode
    assert (unbroken / "logs/second/sample-0000012.png").is_file()
    for path in filter(lambda path: path.is_file(), unbroken.rglob("*")):
        assert socket.gethostname() not in path.name.split(".")
        assert str(data.parent).encode() not in path.read_bytes()


def test_follow_takes_in_new_shards_and_still_resumes_exactly(data, unbroken, tmp_path):
    def growing(name, then=lambda stage, loss: loss):
        folder = shutil.copytree(data, tmp_path / name, ignore=shutil.ignore_patterns("harbourside"))
        arrive = at_pass(5, lambda loss: shutil.copytree(data, folder, dirs_exist_ok=True) and loss)
        return folder, lambda stage, loss: then(stage, arrive(stage, loss))

    folder, hook = growing("a")
    card = train_toy(folder, tmp_path / "whole", hook=hook, follow=True)
    assert {item.name: item.step for item in card.data.items} == {"campus_0": 0, "town_0": 0, "harbourside_0": 6}
    folder, hook = growing("b", at_pass(8, interrupt))
    with pytest.raises(KeyboardInterrupt):
        train_toy(folder, tmp_path / "broken", hook=hook, follow=True)
    train_toy(folder, tmp_path / "broken", follow=True)
    assert torch.equal(flat_weights(tmp_path / "broken"), flat_weights(tmp_path / "whole"))
    folder, hook = growing("c")
    train_toy(folder, tmp_path / "fixed", hook=hook)
    assert not torch.equal(flat_weights(tmp_path / "fixed"), flat_weights(tmp_path / "whole"))


def test_follow_waits_for_the_first_shard(data, unbroken, tmp_path, monkeypatch):
    def sleep(_):
        """The other processes would wait in a collective all this while, and NCCL limits that."""
        assert "on_main" not in [frame.name for frame in traceback.extract_stack()]
        shutil.copytree(data, tmp_path / "late")

    monkeypatch.setattr("time.sleep", sleep)
    train_toy(tmp_path / "late", tmp_path / "run", follow=True)
    assert torch.equal(flat_weights(tmp_path / "run"), flat_weights(unbroken))


def test_held_out_maps_are_never_trained_on(data, unbroken, tmp_path):
    with pytest.raises(InputError, match="nothing is in the train split"):
        train_toy(next(data.glob("shards/test/*/*.h5")), tmp_path / "run")
    trains_on_port = write_dataset(tmp_path / "a", [("port", "train")], regions=1)
    with pytest.raises(InputError, match="map port is for training in one part of DATA and held out in another"):
        train_toy([data, trains_on_port], tmp_path / "run")
    with pytest.raises(InputError, match="map port is for training in DATA, but held out for the starting weights"):
        train_toy(trains_on_port, tmp_path / "run", parent=open_checkpoint(unbroken))
    tests_on_town = write_dataset(tmp_path / "b", [("moor", "train"), ("town", "test")], regions=1)
    shutil.rmtree(tests_on_town / "shards/test")
    with pytest.raises(InputError, match="map town is held out in DATA, but the starting weights learnt from it"):
        train_toy(tests_on_town, tmp_path / "run", parent=open_checkpoint(unbroken))
    assert not (tmp_path / "run").exists()


def test_a_run_refuses_what_would_change_it(data, unbroken, tmp_path):
    with pytest.raises(InputError, match=r"schedule\.rate=0\.05, not 0\.001"):
        train_toy(data, unbroken, "schedule.rate=1e-3")
    with pytest.raises(InputError, match="the run uses campus_0, which DATA lacks"):
        train_toy(next(data.glob("shards/train/town/*.h5")), unbroken)
    with pytest.raises(InputError, match="began without --init-from"):
        train_toy(data, unbroken, parent=open_checkpoint(unbroken))
    with claim_folder(unbroken), pytest.raises(InputError, match="another simgen command"):
        train_toy(data, unbroken)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"holds other files .* and no run\.json"):
        train_toy(data, tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("rate=1", r"did you mean schedule\.rate"),
        ("schedule.steps=0", r"--set: schedule\.steps cannot be 0: must be greater than 0"),
        ("schedule.rate=nan", "finite"),
        ("seed", "write KEY=VALUE"),
        ("seed=[", "not valid YAML"),
        ("precision=fp16", "fp16 needs a GPU"),
    ],
)
def test_wrong_settings_are_named(data, tmp_path, change, message, monkeypatch):
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: False)
    with pytest.raises(InputError, match=message):
        train_toy(data, tmp_path / "run", change)
    assert not (tmp_path / "run").exists()


def test_damaged_foreign_and_newer_checkpoints_are_refused(unbroken, tmp_path):
    path = tmp_path / "x.safetensors"
    whole = (unbroken / "model.safetensors").read_bytes()
    for damaged in (whole[:-8], whole[:-1] + bytes([whole[-1] ^ 1])):
        path.write_bytes(damaged)
        with pytest.raises(DamagedDataError):
            open_checkpoint(path)
    for metadata, message in (
        ({}, "not from `simgen train`"),
        ({"simgen": json.dumps({"format_version": 2})}, "upgrade"),
    ):
        save_file({"w": torch.zeros(1)}, path, metadata)
        with pytest.raises(InputError, match=message):
            open_checkpoint(path)


@pytest.mark.parametrize("lost", ["first.safetensors", "model.safetensors"])
def test_a_kill_between_the_files_of_a_checkpoint_loses_nothing(data, unbroken, tmp_path, monkeypatch, lost):
    def write(path, tensors, card):
        if path.name == lost and card.stages["first"].steps == 12:
            raise KeyboardInterrupt
        write_checkpoint(path, tensors, card)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("lfgen_models.training.run.write_checkpoint", write)
        train_toy(data, tmp_path)
    train_toy(data, tmp_path)
    assert torch.equal(flat_weights(tmp_path / "first"), flat_weights(unbroken / "first"))
    assert torch.equal(flat_weights(tmp_path), flat_weights(unbroken))


@pytest.mark.parametrize(("limit_bytes", "file"), [(10, "train.csv"), (3000, "resume.safetensors")])
def test_a_full_disk_names_the_file_and_the_run_resumes(data, unbroken, tmp_path, capsys, limit_bytes, file):
    with ExitStack() as disk, pytest.raises(WriteError, match=f"/{file}: cannot be written"):
        fill = at_pass(1, lambda loss: disk.enter_context(file_size_limit(limit_bytes)) or loss)
        train_toy(data, tmp_path, hook=fill)
    assert not list(tmp_path.rglob(".*"))
    train_toy(data, tmp_path)
    assert torch.equal(flat_weights(tmp_path), flat_weights(unbroken))


def test_a_runs_name_need_not_be_utf8(unbroken, tmp_path):
    run = shutil.copytree(unbroken, tmp_path / os.fsdecode(b"caf\xe9"))
    assert torch.equal(flat_weights(run), flat_weights(unbroken))


def test_what_a_kill_left_is_removed(data, unbroken, tmp_path):
    run = shutil.copytree(unbroken, tmp_path / "run")
    for name in ("run.json", "resume.safetensors", "logs/first/train.csv", "logs/second/sample-0000012.png"):
        temporary_beside(run / name).write_bytes(b"half")
    train_toy(data, run)
    assert not list(run.rglob(".*"))


def test_weights_without_their_resume_file_are_not_trained_over(data, unbroken, tmp_path):
    run = shutil.copytree(unbroken, tmp_path / "run", ignore=shutil.ignore_patterns("resume.*"))
    with pytest.raises(InputError, match="has lost its resume"):
        train_toy(data, run)
