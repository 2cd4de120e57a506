# SPDX-License-Identifier: LGPL-2.1-or-later
"""Other libraries' arrays and streams as ours."""

from __future__ import annotations

import math
import operator
import re
import sys
import weakref
from types import BuiltinFunctionType
from typing import Any, Sequence

from gi.overrides import _cug
from gi.overrides._cug_values import as_shape
from gi.repository import Cug, GLib

DLPACK_VERSION = (1, 0)
DLPACK_HOST_DEVICE_TYPES = (1, 3)  # pageable and pinned memory, which have no streams

NO_ORDERING = -1
LEGACY_STREAM = 1
PER_THREAD_STREAM = 2

# The array interface's names for our types. It has none for bfloat16 and float8.
TYPE_STRINGS = {
    "bool": "|b1", "int8": "|i1", "uint8": "|u1", "int16": "<i2", "uint16": "<u2",
    "int32": "<i4", "uint32": "<u4", "int64": "<i8", "uint64": "<u8", "float16": "<f2",
    "float32": "<f4", "float64": "<f8", "complex64": "<c8", "complex128": "<c16",
}
TYPE_NAMES = (*TYPE_STRINGS, "bfloat16", "float8_e4m3fn", "float8_e5m2")

# The interface's other plain types, with their sizes: structs, bytes, times and rarer floats.
OPAQUE_TYPE_STRING = re.compile(r"(?:.V|[<|][SMmfc])(\d+)(\[\w+\])?")

EXCHANGE_TABLE = "__dlpack_c_exchange_api__"

# Our streams whose handles other code has, by handle.
shared_streams: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
shared_handles: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()


def new_error(code: Cug.CudaError, message: str) -> GLib.Error:
    return GLib.Error.new_literal(Cug.cuda_error_quark(), message, code)


def as_data_type(data_type: Any) -> Cug.DataType:
    """Takes one of ours, a name, or a type of NumPy or PyTorch."""
    if isinstance(data_type, int):
        return data_type

    name = str(data_type).removeprefix("torch.")
    if name not in TYPE_NAMES:
        import numpy

        # A type in the other byte order prints as ">f4", and so is refused below.
        name = str(numpy.dtype(data_type)) if data_type is not None else name
    if name not in TYPE_NAMES:
        raise TypeError(f"A view cannot have the type {name}: use one of {', '.join(TYPE_NAMES)}")

    return getattr(Cug.DataType, name.upper())


def get_device(subject: Any) -> Cug.Device:
    """Finds the device that one of our objects works on."""
    if isinstance(subject, Cug.Device):
        return subject

    for getter in "get_kernel", "get_buffer", "get_upstream", "get_device":
        if hasattr(subject, getter):
            subject = getattr(subject, getter)()

    return subject if isinstance(subject, Cug.Device) else Cug.Device.get_default()


def share_stream(stream: Cug.Stream, handle: int) -> None:
    _cug.note_handle(stream, handle)
    if handle > LEGACY_STREAM and handle not in shared_streams:
        shared_streams[handle], shared_handles[stream] = stream, handle


def unshare_stream(stream: Cug.Stream) -> None:
    """The driver may give a closed stream's handle to another."""
    shared_streams.pop(shared_handles.pop(stream, 0), None)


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


def is_lasting_stream(stream: Any) -> bool:
    """PyTorch never destroys its own streams. The id of one that it only wraps is its handle."""
    cuda = sys.modules.get("torch.cuda")
    if type(stream) is not getattr(cuda, "Stream", None):
        return False
    return stream.cuda_stream == 0 or stream.stream_id != stream.cuda_stream


def wrap_protocol_stream(device: Cug.Device, handle: int, owner: object = None) -> Cug.Stream:
    """The per-thread stream cannot be wrapped, but the legacy one comes after all of its work."""
    handle = LEGACY_STREAM if handle == PER_THREAD_STREAM else handle
    return Cug.Stream.new_from_handle(device, handle, owner)


def wait_for_producer(stream: Cug.Stream, handle: int, owner: object = None) -> None:
    device = get_device(stream)

    # The CPU device has no default streams, so no work can be pending on them.
    if handle > PER_THREAD_STREAM or device.get_kind() == Cug.DeviceKind.CUDA:
        stream.wait_stream(wrap_protocol_stream(device, handle, owner))


def as_view(
    array: Any, stream: Cug.Stream | None, subject: object, opaque: bool = False
) -> Cug.StridedView:
    """Views an array, and orders stream after the work that its library has enqueued on it.

    With opaque, elements of a type that no view has, such as structs, are viewed as bytes.
    """
    if isinstance(array, Cug.StridedView):
        return array
    if isinstance(array, Cug.Buffer):
        raise TypeError("A buffer has no type or shape: pass its view()")

    # A capture runs nothing, and a wait for an event from outside would break it.
    if stream is not None and stream.is_capturing():
        stream = None

    device = get_device(subject)
    if (view := _cug.import_tensor(device, array, stream, opaque)) is not None:
        return view
    if is_numpy_array(array):
        return import_numpy(array, device, opaque)
    if hasattr(array, "__dlpack__") and hasattr(array, "__dlpack_device__"):
        return import_dlpack(array, stream, device, opaque)

    interface = getattr(array, "__cuda_array_interface__", None)
    if interface is None:
        raise TypeError(
            f"An array must have __dlpack__() or __cuda_array_interface__, "
            f"and a {type(array).__name__} has neither"
        )
    return import_interface(array, interface, stream, device, opaque)


def import_for(
    array: Any, stream: Cug.Stream | None, subject: object, role: str, taker: str
) -> Cug.StridedView:
    """Views an array, and begins each error with its role."""
    try:
        return as_view(array, stream, subject, opaque=True)
    except GLib.Error as error:
        error.message = f"{role}: {error.message}"
        raise
    except (BufferError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise new_error(
            Cug.CudaError.INVALID_ARGUMENT,
            f"{role}: This {type(array).__name__} cannot be shared with the {taker}. {error}",
        ) from error


def as_argument(array: Any, stream: Cug.Stream | None, place: tuple[Any, int]) -> Cug.StridedView:
    kernel, index = place
    role = f"Parameter {index} of {kernel.get_name()}"
    return import_for(array, stream, kernel.get_device(), role, "kernel")


def as_port_value(array: Any, stream: Cug.Stream | None, place: tuple[Any, str]) -> Cug.StridedView:
    owner, name = place
    return import_for(array, stream, owner, f"For port “{name}”", "graph")


def check_vector(array: Any, place: tuple[Any, int]) -> None:
    """Refuses an array of numbers whose type is not that of a vector parameter's elements."""
    kernel, index = place
    wanted = kernel.get_parameters()[index].get_data_type().value_nick
    dtype = getattr(array, "dtype", None)
    if getattr(dtype, "names", None) is None and str(dtype) != wanted:
        raise new_error(
            Cug.CudaError.INVALID_ARGUMENT,
            f"Parameter {index} of {kernel.get_name()}: "
            f"The vector has elements of type {wanted}, not {dtype}: convert the array",
        )


def changes_tensors(cls: type) -> bool:
    """Tells whether a subclass may stand for something else than its memory."""
    members = vars(cls)
    # A parameter only switches __torch_function__ off, with a function of C.
    if not isinstance(members.get("__torch_function__", len), BuiltinFunctionType):
        return True
    return any(name in members for name in (EXCHANGE_TABLE, "__dlpack__", "__torch_dispatch__"))


def find_exchange(cls: type) -> object:
    """Gives the capsule of DLPack's C functions, for PyTorch's tensors and plain subclasses."""
    owners = [base for base in cls.__mro__ if EXCHANGE_TABLE in vars(base)]
    if not owners or not hasattr(cls, "untyped_storage"):
        return None
    if any(map(changes_tensors, cls.__mro__[:cls.__mro__.index(owners[-1])])):
        return None
    return getattr(cls, EXCHANGE_TABLE)


def is_jax_array(array: object) -> bool:
    return type(array).__module__.startswith(("jax.", "jaxlib."))


def is_numpy_array(array: object) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(array, numpy.ndarray)


def comes_from_legacy_tensor(array: Any) -> bool:
    while is_numpy_array(array):
        array = array.base
    return type(array).__name__ == "PyCapsule" and '"numpy_dltensor"' in repr(array)


def import_numpy(array: Any, device: Cug.Device, opaque: bool) -> Cug.StridedView:
    """NumPy has no streams, even over unified memory, and its DLPack leaves some arrays out."""
    if array.flags.writeable and array.dtype.kind != "V":
        try:
            return _cug.import_capsule(device, request_capsule(array), opaque)
        except BufferError:  # The interface takes any strides, and tells what else is wrong.
            pass

    # A legacy tensor cannot say whether it may be written, so NumPy marks them all read-only.
    interface = array.__array_interface__
    if comes_from_legacy_tensor(array):
        interface["data"] = interface["data"][0], False
    return import_interface(array, interface, None, device, opaque)


def request_capsule(array: Any, **options: object) -> Any:
    try:
        return array.__dlpack__(max_version=DLPACK_VERSION, **options)
    except TypeError:  # The producer is older than DLPack 1.
        return array.__dlpack__(**options)


def request_ordered_capsule(array: Any, stream: Cug.Stream | None) -> Any:
    if array.__dlpack_device__()[0] in DLPACK_HOST_DEVICE_TYPES:
        return request_capsule(array)

    # JAX takes -1 for a stream's handle. Given none, it waits for the array itself.
    if stream is None and is_jax_array(array):
        return request_capsule(array)

    handle = NO_ORDERING if stream is None else stream.get_handle() or LEGACY_STREAM
    try:
        return request_capsule(array, stream=handle)
    except (RuntimeError, ValueError):
        # A producer need take no stream but None, which stands for the legacy one.
        capsule = request_capsule(array)

    if stream is not None:
        wait_for_producer(stream, LEGACY_STREAM)
    return capsule


def import_dlpack(
    array: Any, stream: Cug.Stream | None, device: Cug.Device, opaque: bool
) -> Cug.StridedView:
    # PyTorch exports no tensor that autograd watches, and ignores a negation that it has put off.
    if getattr(array, "requires_grad", False):
        array = array.detach()
    if hasattr(array, "is_neg") and array.is_neg():
        raise BufferError("The tensor's memory lacks its negation: pass its resolve_neg()")

    view = _cug.import_capsule(device, request_ordered_capsule(array, stream), opaque)

    # JAX's arrays never change, which its capsules do not say.
    return protect(view, device) if is_jax_array(array) else view


def protect(view: Cug.StridedView, device: Cug.Device) -> Cug.StridedView:
    """Gives a read-only view of the same elements."""
    own = view.get_buffer()
    buffer = Cug.Buffer.new_from_address_read_only(device, own.get_address(), own.get_size(), view)
    return Cug.StridedView.new_strided(
        buffer, view.get_data_type(), view.shape, view.strides, view.get_offset()
    )


def read_layout(interface: Any, opaque: bool) -> tuple[Cug.DataType, list[int], list[int]]:
    """Gets the type, the shape and the strides that an array interface describes."""
    type_string, shape = interface["typestr"], as_shape(interface["shape"])
    names = {string: name for name, string in TYPE_STRINGS.items()}
    other = opaque and type_string not in names and OPAQUE_TYPE_STRING.fullmatch(type_string)
    if other:
        data_type, size = Cug.DataType.UINT8, int(other[1])
    else:
        data_type = as_data_type(names.get(type_string, type_string))
        size = Cug.data_type_get_size(data_type)

    if interface.get("strides") is None:
        strides = [size * math.prod(shape[i + 1:]) for i in range(len(shape))]
    else:
        strides = as_shape(interface["strides"])

    return (data_type, [*shape, size], [*strides, 1]) if other else (data_type, shape, strides)


def measure_reach(
    data_type: Cug.DataType, shape: Sequence[int], strides: Sequence[int]
) -> tuple[int, int]:
    """Gets how many of an array's bytes lie below its first element, and how many it spans."""
    if not all(shape):
        return 0, 0

    reaches = [(length - 1) * stride for length, stride in zip(shape, strides)]
    below = -sum(reach for reach in reaches if reach < 0)
    span = sum(abs(reach) for reach in reaches)
    return below, span + Cug.data_type_get_size(data_type)


def import_interface(
    array: Any, interface: Any, stream: Cug.Stream | None, device: Cug.Device, opaque: bool
) -> Cug.StridedView:
    if missing := [key for key in ("data", "shape", "typestr") if key not in interface]:
        raise TypeError(f"The array's interface lacks the entry {missing[0]!r}, which it must have")
    if interface.get("mask") is not None:
        raise new_error(
            Cug.CudaError.NOT_SUPPORTED,
            "A masked array cannot be viewed: pass its data and its mask as two arrays",
        )

    address, read_only = interface["data"]
    data_type, shape, strides = read_layout(interface, opaque)
    below, extent = measure_reach(data_type, shape, strides)
    wrap = Cug.Buffer.new_from_address_read_only if read_only else Cug.Buffer.new_from_address
    buffer = wrap(device, operator.index(address) - below, extent, array)

    if stream is not None and interface.get("stream") is not None:
        wait_for_producer(stream, interface["stream"], array)

    return Cug.StridedView.new_strided(buffer, data_type, shape, strides, below)
