# SPDX-License-Identifier: LGPL-2.1-or-later
"""Other libraries' arrays and streams as ours, and ours as theirs."""

from __future__ import annotations

import math
import operator
import sys
import weakref
from typing import Any

from gi.overrides import _cug
from gi.overrides._cug_values import as_shape
from gi.repository import Cug, GLib

DLPACK_VERSION = (1, 0)
DLPACK_CPU = (1, 0)
DLPACK_HOST_DEVICE_TYPES = (1, 3)  # pageable and pinned memory, which have no streams

NO_ORDERING = -1
LEGACY_STREAM = 1

# The array interface's names for our types. It has none for bfloat16.
TYPE_STRINGS = {
    "bool": "|b1", "int8": "|i1", "uint8": "|u1", "int16": "<i2", "uint16": "<u2",
    "int32": "<i4", "uint32": "<u4", "int64": "<i8", "uint64": "<u8", "float16": "<f2",
    "float32": "<f4", "float64": "<f8", "complex64": "<c8", "complex128": "<c16",
}

# Our streams whose handles other code has, by handle.
shared_streams: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def new_error(code: Cug.CudaError, message: str) -> GLib.Error:
    return GLib.Error.new_literal(Cug.cuda_error_quark(), message, code)


def as_data_type(data_type: Any) -> Cug.DataType:
    """Takes one of ours, a name, or a type of NumPy or PyTorch."""
    if isinstance(data_type, int):
        return data_type

    name = str(data_type).removeprefix("torch.")
    if name not in TYPE_STRINGS and name != "bfloat16":
        import numpy

        # A type in the other byte order prints as ">f4", and so is refused below.
        name = str(numpy.dtype(data_type)) if data_type is not None else name
    if name not in TYPE_STRINGS and name != "bfloat16":
        raise TypeError(f"No view has the type {name}")

    return getattr(Cug.DataType, name.upper())


def get_device(subject: Any) -> Cug.Device:
    """Finds the device that one of our objects works on."""
    for getter in "get_kernel", "get_buffer", "get_upstream", "get_device":
        if hasattr(subject, getter):
            subject = getattr(subject, getter)()

    return subject if isinstance(subject, Cug.Device) else Cug.Device.get_default()


def share_stream(stream: Cug.Stream, handle: int) -> None:
    if handle > LEGACY_STREAM:
        shared_streams.setdefault(handle, stream)


def unshare_stream(stream: Cug.Stream) -> None:
    """The driver may give a closed stream's handle to another."""
    for handle, shared in list(shared_streams.items()):
        if shared is stream:
            shared_streams.pop(handle, None)


def as_stream(stream: Any, subject: object) -> Cug.Stream:
    """Takes one of our streams, or wraps a foreign one for the device of subject."""
    if isinstance(stream, Cug.Stream):
        return stream

    protocol = getattr(stream, "__cuda_stream__", None)
    if protocol is None:
        raise TypeError(
            f"stream must be a Cug.Stream or have __cuda_stream__(), not {type(stream).__name__}"
        )

    answer = protocol() if callable(protocol) else protocol
    if not (isinstance(answer, tuple) and len(answer) == 2 and answer[0] == 0):
        raise TypeError(f"__cuda_stream__() must return (0, handle), not {answer!r}")

    return Cug.Stream.new_from_handle(get_device(subject), operator.index(answer[1]), stream)


def as_view(array: Any, stream: Cug.Stream | None, subject: object) -> Cug.StridedView:
    """Views an array, and orders stream after the work that its library has enqueued on it."""
    if isinstance(array, Cug.StridedView):
        return array
    if isinstance(array, Cug.Buffer):
        raise TypeError("A buffer has no type or shape: pass its view()")

    # A capture runs nothing, and a wait for an event from outside would break it.
    if stream is not None and stream.is_capturing():
        stream = None

    if hasattr(array, "__dlpack__") and hasattr(array, "__dlpack_device__"):
        return import_dlpack(array, stream, get_device(subject))
    if hasattr(array, "__cuda_array_interface__"):
        return import_interface(array, stream, get_device(subject))

    raise TypeError(
        f"An array must have __dlpack__() or __cuda_array_interface__, "
        f"and a {type(array).__name__} has neither"
    )


def import_dlpack(array: Any, stream: Cug.Stream | None, device: Cug.Device) -> Cug.StridedView:
    options = {}
    if array.__dlpack_device__()[0] not in DLPACK_HOST_DEVICE_TYPES:
        options["stream"] = NO_ORDERING if stream is None else stream.get_handle() or LEGACY_STREAM

    try:
        capsule = array.__dlpack__(max_version=DLPACK_VERSION, **options)
    except TypeError:  # The producer is older than DLPack 1.
        capsule = array.__dlpack__(**options)

    return _cug.import_capsule(device, capsule)


def import_interface(array: Any, stream: Cug.Stream | None, device: Cug.Device) -> Cug.StridedView:
    interface = array.__cuda_array_interface__
    address, read_only = interface["data"]
    if read_only or interface.get("mask") is not None:
        raise new_error(
            Cug.CudaError.NOT_SUPPORTED,
            "A masked or read-only array cannot be taken through __cuda_array_interface__: copy it",
        )

    names = {string: name for name, string in TYPE_STRINGS.items()}
    data_type = as_data_type(names.get(interface["typestr"], interface["typestr"]))
    size, shape = Cug.data_type_get_size(data_type), as_shape(interface["shape"])
    if interface.get("strides") is None:
        strides = [size * math.prod(shape[i + 1:]) for i in range(len(shape))]
    else:
        strides = as_shape(interface["strides"])

    reaches = [(length - 1) * stride for length, stride in zip(shape, strides)]
    below = -sum(reach for reach in reaches if reach < 0) if all(shape) else 0
    extent = sum(map(abs, reaches)) + size if all(shape) else 0
    buffer = Cug.Buffer.new_from_address(device, operator.index(address) - below, extent, array)

    if stream is not None and interface.get("stream") is not None:
        stream.wait_stream(Cug.Stream.new_from_handle(device, interface["stream"], array))

    return Cug.StridedView.new_strided(buffer, data_type, shape, strides, below)


def wait_for_our_work(view: Cug.StridedView) -> None:
    """Any stream or graph may be writing the memory, so the whole device is waited for."""
    try:
        get_device(view).synchronize()
    except GLib.Error as error:
        # In a capture the consumer only records, and the graph's launch is ordered instead.
        if not error.matches(Cug.cuda_error_quark(), Cug.CudaError.CAPTURE):
            raise


def find_consumer(handle: int, device: Cug.Device) -> Cug.Stream | None:
    """Finds a stream by its handle, if it can be kept valid for as long as an export lives."""
    if handle in shared_streams:
        return shared_streams[handle]
    if device.get_kind() != Cug.DeviceKind.CUDA:
        return None
    if handle == LEGACY_STREAM:
        return Cug.Stream.new_from_handle(device, handle)

    cupy, torch = sys.modules.get("cupy"), sys.modules.get("torch")
    if cupy is not None and cupy.cuda.get_current_stream().ptr == handle:
        return Cug.Stream.new_from_handle(device, handle, cupy.cuda.get_current_stream())
    if torch is not None and torch.cuda.is_initialized():
        if torch.cuda.current_stream(device.get_id()).cuda_stream == handle:
            return Cug.Stream.new_from_handle(device, handle)

    return None


def export_dlpack(
    view: Cug.StridedView,
    stream: int | None,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    buffer, device = view.get_buffer(), get_device(view)
    own_device = tuple(view.get_dlpack_device())
    target = own_device if dl_device is None else tuple(dl_device)
    on_host = buffer is not None and buffer.get_kind() != Cug.MemoryKind.DEVICE

    if copy or not (target == own_device or (target == DLPACK_CPU and on_host)):
        raise BufferError("Memory is exported without a copy, on the device where it is")
    if stream is not None and (not isinstance(stream, int) or stream < NO_ORDERING):
        raise ValueError(f"stream must be None, -1 or a stream's handle, not {stream!r}")

    consumer = None
    if stream != NO_ORDERING:
        wait_for_our_work(view)
        if target[0] not in DLPACK_HOST_DEVICE_TYPES:
            consumer = find_consumer(stream or LEGACY_STREAM, device)

    versioned = max_version is not None and max_version[0] >= DLPACK_VERSION[0]
    try:
        return _cug.export_capsule(view, bool(versioned), consumer, target == DLPACK_CPU)
    except GLib.Error as error:
        raise BufferError(error.message) from error


def export_interface(view: Cug.StridedView) -> dict[str, Any]:
    buffer, type_string = view.get_buffer(), TYPE_STRINGS.get(view.get_data_type().value_nick)

    # Consumers probe with hasattr(), so what cannot be described has no such attribute.
    if buffer is None or buffer.is_closed() or type_string is None:
        raise AttributeError("A closed view, or one of bfloat16, has no __cuda_array_interface__")
    if view.get_dlpack_device()[0] == DLPACK_CPU[0] or (
        buffer.get_device().get_kind() != Cug.DeviceKind.CUDA
    ):
        raise AttributeError("Memory that no GPU can reach has no __cuda_array_interface__")

    wait_for_our_work(view)
    address = buffer.get_address() + view.get_offset() if view.get_element_count() > 0 else 0
    return {
        "version": 3,
        "shape": tuple(view.get_shape()),
        "strides": None if view.is_contiguous() else tuple(view.get_strides()),
        "typestr": type_string,
        "data": (address, view.is_read_only()),
        "stream": None,
    }
