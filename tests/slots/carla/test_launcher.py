"""Choosing the device of a CARLA server that a run starts."""

from types import SimpleNamespace

import pytest

from simgen.errors import InputError
from simgen.slots.carla import launcher
from simgen.slots.carla.vulkan import VulkanDevice, adapters, cuda_uuids

INTEGRATED, DISCRETE, SOFTWARE = 1, 2, 4
DEVICES = [
    VulkanDevice(b"llvmpipe", SOFTWARE),
    VulkanDevice(b"intel", INTEGRATED),
    VulkanDevice(b"b", DISCRETE),
    VulkanDevice(b"a", DISCRETE),
]


@pytest.fixture
def install(tmp_path):
    (tmp_path / "CarlaUE4" / "Binaries").mkdir(parents=True)
    for name in ("CarlaUE4.sh", "in-docker.sh"):
        (tmp_path / name).touch(0o755)
    return tmp_path


@pytest.mark.parametrize(
    ("visible", "expected"), [([b"a", b"b"], [3, 2]), ([b"b"], [2]), ([b"c", b"a"], [None, 3]), (None, [2, 3, 1])]
)
def test_gpus_are_found_among_vulkans_devices(visible, expected):
    assert adapters(DEVICES, visible) == expected


def test_a_machine_that_draws_but_cannot_start_cuda_keeps_its_gpus(monkeypatch):
    monkeypatch.setattr("ctypes.CDLL", lambda name: SimpleNamespace(cuInit=lambda flags: 999))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert adapters(DEVICES, cuda_uuids()) == [2, 3, 1]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert adapters(DEVICES, cuda_uuids()) == []


def test_a_gpu_that_carla_cannot_use_is_refused(install, monkeypatch):
    monkeypatch.setattr(launcher, "_listed_adapters", lambda: [3, None, 2])
    assert launcher.graphics_adapters(install / "CarlaUE4.sh", [2, 0]) == [2, 3]
    assert launcher.graphics_adapters(install / "in-docker.sh", [1, 5]) == [1, 5]
    for gpu, words in ((1, "GPU 1 has no Vulkan driver"), (3, "there is no GPU 3")):
        with pytest.raises(InputError, match=words):
            launcher.graphics_adapters(install / "CarlaUE4.sh", [0, gpu])


def test_a_machine_without_a_vulkan_driver_is_refused(install, monkeypatch):
    for name in ("VK_DRIVER_FILES", "VK_ICD_FILENAMES"):
        monkeypatch.setenv(name, str(install / "none.json"))
    with pytest.raises(InputError, match="CARLA needs Vulkan, which does not work here"):
        launcher.graphics_adapters(install / "CarlaUE4.sh", [0])


def test_root_is_refused_unless_a_script_of_the_users_starts_the_server(install, monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 0)
    with pytest.raises(InputError, match="refuses to run as root"):
        launcher.find_program(install)
    assert launcher.find_program(install / "in-docker.sh") == install / "in-docker.sh"
