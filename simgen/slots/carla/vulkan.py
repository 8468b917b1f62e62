"""Find each GPU among Vulkan's devices, which is how Unreal numbers them. Only a child process should call this."""

import ctypes
import os
import struct
from typing import NamedTuple

# From vulkan_core.h, for 64 bits. Each structure begins with its type and a pointer to the next.
_APPLICATION_INFO, _INSTANCE_CREATE_INFO, _PROPERTIES_2, _ID_PROPERTIES = 0, 1, 1000059001, 1000071004
_VERSION_1_1 = 1 << 22 | 1 << 12
_DISCRETE_GPU, _CPU = 2, 4
_STRUCTURE_BYTES = 1024
_UUID_BYTES = 16


class VulkanDevice(NamedTuple):
    uuid: bytes
    kind: int
    """A ``VkPhysicalDeviceType``."""


def list_adapters() -> list[int | None]:
    return adapters(vulkan_devices(), cuda_uuids())


def adapters(devices: list[VulkanDevice], cuda_uuids: list[bytes] | None) -> list[int | None]:
    """Return each GPU's index in ``devices``, or None if Vulkan does not know it.

    GPUs are in CUDA's order, as for ``--device cuda``. Without CUDA they are in Vulkan's, discrete ones first.
    """
    if cuda_uuids is None:
        hardware = [index for index, device in enumerate(devices) if device.kind != _CPU]
        return [*sorted(hardware, key=lambda index: devices[index].kind != _DISCRETE_GPU)]
    uuids = [device.uuid for device in devices]
    return [uuids.index(uuid) if uuid in uuids else None for uuid in cuda_uuids]


def vulkan_devices() -> list[VulkanDevice]:
    vulkan, instance, count = ctypes.CDLL("libvulkan.so.1"), ctypes.c_void_p(), ctypes.c_uint32()
    application = _structure("IPPIPII", _APPLICATION_INFO, 0, 0, 0, 0, 0, _VERSION_1_1)
    request = _structure("IPIP", _INSTANCE_CREATE_INFO, 0, 0, ctypes.addressof(application))
    if status := vulkan.vkCreateInstance(request, None, ctypes.byref(instance)):
        raise OSError(f"vkCreateInstance gave {status}")
    vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), None)
    handles = (ctypes.c_void_p * count.value)()
    vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), handles)
    devices = []
    for handle in handles:
        identity = _structure("IP", _ID_PROPERTIES, 0)
        properties = _structure("IP", _PROPERTIES_2, ctypes.addressof(identity))
        vulkan.vkGetPhysicalDeviceProperties2(ctypes.c_void_p(handle), properties)
        devices.append(
            VulkanDevice(struct.unpack_from("IP16s", identity)[-1], struct.unpack_from("IP5I", properties)[-1])
        )
    return devices


def cuda_uuids() -> list[bytes] | None:
    """Return the UUIDs of the GPUs that CUDA shows, or None without a working driver, which CARLA does not need."""
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    count, device, uuid = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(_UUID_BYTES)
    if cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count)):
        return [] if "CUDA_VISIBLE_DEVICES" in os.environ else None
    uuids = []
    for ordinal in range(count.value):
        cuda.cuDeviceGet(ctypes.byref(device), ordinal)
        cuda.cuDeviceGetUuid(uuid, device)
        uuids.append(uuid.raw)
    return uuids


def _structure(layout: str, *fields: int) -> ctypes.Array[ctypes.c_char]:
    """Make a C structure that begins with these fields, with zeros after them."""
    return ctypes.create_string_buffer(struct.pack(layout, *fields), _STRUCTURE_BYTES)
