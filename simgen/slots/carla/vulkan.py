"""``python -m simgen.slots.carla.vulkan`` prints JSON: for each GPU, its index among Vulkan's devices, or null.

GPUs are in CUDA's order, as for ``--device cuda``. Without CUDA they are in Vulkan's, discrete ones first.
"""

import ctypes
import json
import os
import struct
from typing import NamedTuple

# From vulkan_core.h, for 64 bits. Each structure begins with its type and a pointer to the next.
_APPLICATION_INFO, _INSTANCE_CREATE_INFO, _PROPERTIES_2, _ID_PROPERTIES = 0, 1, 1000059001, 1000071004
_VERSION_1_1 = 1 << 22 | 1 << 12
_DISCRETE_GPU, _CPU = 2, 4
_STRUCTURE_BYTES = 1024
_UUID_BYTES = 16


class Device(NamedTuple):
    uuid: bytes
    kind: int
    """A ``VkPhysicalDeviceType``."""


def adapters(devices: list[Device], cuda_uuids: list[bytes] | None) -> list[int | None]:
    if cuda_uuids is None:
        hardware = [index for index, device in enumerate(devices) if device.kind != _CPU]
        return [*sorted(hardware, key=lambda index: devices[index].kind != _DISCRETE_GPU)]
    uuids = [device.uuid for device in devices]
    return [uuids.index(uuid) if uuid in uuids else None for uuid in cuda_uuids]


def vulkan_devices() -> list[Device]:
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
        devices.append(Device(struct.unpack_from("IP16s", identity)[-1], struct.unpack_from("IP5I", properties)[-1]))
    return devices


def cuda_uuids() -> list[bytes] | None:
    """Of the GPUs that ``CUDA_VISIBLE_DEVICES`` leaves. None without a working CUDA driver, as CARLA needs none."""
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
    """These first fields, and zeros after them."""
    return ctypes.create_string_buffer(struct.pack(layout, *fields), _STRUCTURE_BYTES)


if __name__ == "__main__":
    print(json.dumps(adapters(vulkan_devices(), cuda_uuids())))
