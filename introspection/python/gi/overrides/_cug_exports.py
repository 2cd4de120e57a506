# SPDX-License-Identifier: LGPL-2.1-or-later
"""Our memory as other libraries' arrays."""

from __future__ import annotations

import sys
from typing import Any

from gi.overrides import _cug
from gi.overrides._cug_interop import (
    DLPACK_HOST_DEVICE_TYPES, DLPACK_VERSION, LEGACY_STREAM, NO_ORDERING, PER_THREAD_STREAM,
    TYPE_STRINGS, get_device, shared_streams, wrap_protocol_stream
)
from gi.repository import Cug, GLib

DLPACK_CPU = (1, 0)
DLPACK_PINNED = (3, 0)
DLPACK_CUDA_TYPE, DLPACK_OTHER_TYPE, DLPACK_UNIFIED_TYPE = 2, 12, 13


def find_consumer(handle: int, device: Cug.Device) -> Cug.Stream | None:
    """Finds a stream by its handle, if it can be kept valid for as long as an export lives."""
    if handle in shared_streams:
        return shared_streams[handle]
    if device.get_kind() != Cug.DeviceKind.CUDA:
        return None
    if handle in (LEGACY_STREAM, PER_THREAD_STREAM):
        return wrap_protocol_stream(device, handle)

    cupy, torch = sys.modules.get("cupy"), sys.modules.get("torch")
    if cupy is not None and cupy.cuda.get_current_stream().ptr == handle:
        return Cug.Stream.new_from_handle(device, handle, cupy.cuda.get_current_stream())
    if torch is not None and torch.cuda.is_initialized():
        if torch.cuda.current_stream(device.get_id()).cuda_stream == handle:
            return Cug.Stream.new_from_handle(device, handle)

    return None


def find_resource(target: tuple[int, ...], device: Cug.Device) -> Cug.MemoryResource:
    """Finds the resource whose memory is on a DLPack device."""
    is_gpu = device.get_kind() == Cug.DeviceKind.CUDA
    if target == DLPACK_CPU or (is_gpu and target == DLPACK_PINNED):
        return Cug.PinnedMemoryResource.new(device)
    if is_gpu and target == (DLPACK_UNIFIED_TYPE, device.get_id()):
        return Cug.UnifiedMemoryResource.new(device)
    if target == (DLPACK_CUDA_TYPE if is_gpu else DLPACK_OTHER_TYPE, device.get_id()):
        return device.get_memory_resource()

    raise BufferError(
        f"The memory cannot be exported to DLPack device {target}: "
        f"leave dl_device out, or ask for the CPU with {DLPACK_CPU}"
    )


def copy_view(view: Cug.StridedView, resource: Cug.MemoryResource) -> Cug.StridedView:
    data_type = view.get_data_type()
    size = view.get_element_count() * Cug.data_type_get_size(data_type)
    copy = Cug.StridedView.new(resource.allocate(size), data_type, view.get_shape())

    view.get_buffer().synchronize()
    with Cug.Stream.new(get_device(view)) as stream:
        view.copy_to(copy, stream)
        stream.synchronize()
    return copy


def export_dlpack(
    view: Cug.StridedView,
    stream: int | None,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    buffer, device = view.get_buffer(), get_device(view)
    if buffer is None or buffer.is_closed():
        raise BufferError("The view's buffer is closed: export the memory before closing it")
    if stream is not None and (not isinstance(stream, int) or stream < NO_ORDERING):
        raise ValueError(f"stream must be None, -1 or a stream's handle, not {stream!r}")

    own_device = tuple(view.get_dlpack_device())
    target = own_device if dl_device is None else tuple(dl_device)
    on_host = buffer.get_kind() != Cug.MemoryKind.DEVICE
    is_copied = bool(copy) or not (target == own_device or (target == DLPACK_CPU and on_host))
    if is_copied and copy is not None and not copy:
        raise BufferError(
            f"The memory is on DLPack device {own_device}, and cannot reach {target} without a "
            f"copy: leave copy=False out"
        )

    consumer = None
    if stream != NO_ORDERING and target[0] not in DLPACK_HOST_DEVICE_TYPES:
        consumer = find_consumer(stream or LEGACY_STREAM, device)

    # A consumer that is capturing only records, and the graph's launch is ordered instead.
    if is_copied:
        view = copy_view(view, find_resource(target, device))
    elif stream != NO_ORDERING and (consumer is None or not consumer.is_capturing()):
        buffer.synchronize()

    versioned = max_version is not None and max_version[0] >= DLPACK_VERSION[0]
    try:
        return _cug.export_capsule(view, bool(versioned), consumer, target == DLPACK_CPU, is_copied)
    except GLib.Error as error:
        raise BufferError(error.message) from error


def export_interface(view: Cug.StridedView) -> dict[str, Any]:
    buffer, type_string = view.get_buffer(), TYPE_STRINGS.get(view.get_data_type().value_nick)

    # Consumers probe with hasattr(), so what cannot be described has no such attribute.
    if buffer is None or buffer.is_closed():
        raise AttributeError("A view of a closed buffer has no __cuda_array_interface__")
    if type_string is None:
        raise AttributeError("__cuda_array_interface__ has no bfloat16 or float8: use DLPack")
    if view.get_dlpack_device()[0] == DLPACK_CPU[0] or (
        buffer.get_device().get_kind() != Cug.DeviceKind.CUDA
    ):
        raise AttributeError("Memory that no GPU can reach has no __cuda_array_interface__")

    buffer.synchronize()
    address = buffer.get_address() + view.get_offset() if view.get_element_count() > 0 else 0
    return {
        "version": 3,
        "shape": tuple(view.get_shape()),
        "strides": None if view.is_contiguous() else tuple(view.get_strides()),
        "typestr": type_string,
        "data": (address, view.is_read_only()),
        "stream": None,
    }
