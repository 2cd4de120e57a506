# SPDX-License-Identifier: LGPL-2.1-or-later
"""Tensors that are read through DLPack's table of C functions, with a stand-in for PyTorch."""

import ctypes
import sys
import weakref
from ctypes import POINTER, c_int, c_int32, c_int64, c_uint8, c_void_p, py_object
from types import SimpleNamespace

import pytest
from support import Cug, add, collect, delay, device, fails, get_kernel, held, read, upload


class Description(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p), ("device", c_int32 * 2), ("n_dimensions", c_int32),
        ("type", c_uint8 * 4), ("shape", POINTER(c_int64)), ("strides", POINTER(c_int64)),
        ("byte_offset", c_int64),
    ]


@ctypes.PYFUNCTYPE(c_int, py_object, POINTER(Description))
def describe(tensor, description):
    description[0] = Description(
        tensor.storage.address, tensor.storage.device, 1, (tensor.code, 32, 1, 0), tensor.shape,
        tensor.strides,
    )
    return 0


@ctypes.PYFUNCTYPE(c_int, c_int32, c_int32, POINTER(c_void_p))
def get_current_stream(device_type, device_id, handle):
    handle[0] = Tensor.current_handle
    return 0


class Table(ctypes.Structure):
    _fields_ = [
        ("version", c_int32 * 2), ("older", c_void_p), ("unused", c_void_p * 3),
        ("describe", type(describe)), ("get_current_stream", type(get_current_stream)),
    ]


CAPSULE_NAME = b"dlpack_exchange_api"
TABLE = Table((1, 3), describe=describe, get_current_stream=get_current_stream)
FUTURE_TABLE = Table((2, 0))


def enclose(table):
    prototype = ctypes.PYFUNCTYPE(py_object, c_void_p, ctypes.c_char_p, c_void_p)
    new_capsule = prototype(("PyCapsule_New", ctypes.pythonapi))
    return new_capsule(ctypes.addressof(table), CAPSULE_NAME, None)


class Storage:
    def __init__(self, values):
        self.buffer = upload(values)
        self.address, self.device = self.buffer.get_address(), self.buffer.__dlpack_device__()


class PlainTensor:
    def __init__(self, values):
        self.storage, self.code, self.negated, self.calls = Storage(values), 2, False, []
        self.shape, self.strides = (c_int64 * 1)(len(values)), (c_int64 * 1)(1)

    def read(self, stream):
        return read(self.storage.buffer, stream)

    def is_neg(self):
        return self.negated

    def is_conj(self):
        return False

    def untyped_storage(self):
        self.calls.append("untyped_storage")
        return self.storage

    def __dlpack__(self, **options):
        self.calls.append("__dlpack__")
        return self.storage.buffer.view("f4").__dlpack__(stream=-1)

    def __dlpack_device__(self):
        return self.storage.device


class Tensor(PlainTensor):
    __dlpack_c_exchange_api__ = enclose(TABLE)
    current_handle = None


@pytest.fixture(autouse=True)
def theirs(stream):
    """The stand-in's current stream. Loading a kernel waits, which would hide a missing wait."""
    with Cug.Stream.new(device) as theirs:
        add(upload([0] * 4), 0, theirs)
        theirs.synchronize()
        Tensor.current_handle = theirs.get_handle()
        yield theirs
        stream.synchronize()


def test_a_tensor_is_viewed_once_for_many_launches(stream):
    tensor = Tensor([0] * 4)
    for _ in range(3):
        add(tensor, 1, stream)
    assert tensor.read(stream) == [3] * 4
    assert tensor.calls == ["untyped_storage"]


def test_a_tensor_is_viewed_once_as_a_ports_value(builder, stream):
    first, second = Tensor([0] * 4), Tensor([10] * 4)
    with builder:
        builder.add_output("x", first)
        add(first, 1, builder)
    run = builder.get_graph().instantiate()
    for tensor in second, first, second:
        run.launch_with(stream, x=tensor)
    run.get_port("x").set_value(second)
    run.launch(stream)
    assert (first.read(stream), second.read(stream)) == ([1] * 4, [13] * 4)
    assert second.calls == ["untyped_storage"]


def test_a_tensor_that_changes_is_viewed_again(stream):
    tensor = Tensor([0] * 4)
    add(tensor, 1, stream)
    old, tensor.storage = tensor.storage, Storage([5] * 4)
    add(tensor, 1, stream)
    assert (read(old.buffer, stream), tensor.read(stream)) == ([1] * 4, [6] * 4)

    tensor.code = 0
    with fails("INVALID_ARGUMENT", "Parameter 0.*int32"):
        add(tensor, 1, stream)
    tensor.code, tensor.shape[0], tensor.strides[0] = 2, 2, 2
    with fails("INVALID_ARGUMENT", "Parameter 0.*not contiguous"):
        add(tensor, 1, stream, 2)


def test_closing_a_nodes_view_leaves_the_tensor_usable(stream):
    tensor, graph = Tensor([0] * 4), Cug.Graph.new(device)
    node = graph.add_kernel(None, get_kernel("add"), Cug.LaunchConfig.new(1, 4), [tensor, 1, 4])
    node.get_argument(0).get_buffer().close()
    add(tensor, 2, stream)
    assert tensor.read(stream) == [2] * 4


def test_a_storage_lives_until_its_last_use(stream):
    tensor = Tensor([0] * 4)
    watch = weakref.ref(tensor.storage)
    add(tensor, 1, stream)
    with held(stream):
        add(tensor, 1, stream)
        del tensor
        device.collect(wait=False)
        assert watch() is not None
    collect()
    assert watch() is None


def test_a_storage_goes_with_its_tensor_without_a_collection(stream):
    tensor = Tensor([0] * 4)
    watch = weakref.ref(tensor.storage)
    add(tensor, 1, stream)
    del tensor
    stream.synchronize()
    assert watch() is None


def test_a_collection_lets_go_of_the_storage_that_a_tensor_has_left(stream):
    tensor = Tensor([0] * 4)
    watch = weakref.ref(tensor.storage)
    add(tensor, 1, stream)
    tensor.storage = None
    collect()
    assert watch() is None and weakref.getweakrefcount(tensor) == 0


@pytest.mark.parametrize("call", ["launch", "copy"])
def test_work_follows_the_current_stream_each_time(call, theirs, stream):
    tensor, out = Tensor([0] * 4), upload([0] * 4)
    for count, producer in enumerate([theirs, theirs, Cug.Stream.new(device)], 1):
        Tensor.current_handle = producer.get_handle()
        delay(producer)
        add(tensor.storage.buffer, 1, producer)
        if call == "copy":
            out.copy_from(tensor, stream)
        else:
            get_kernel("copy").launch(stream, Cug.LaunchConfig.new(1, 4), [out, tensor, 4])
        assert read(out, stream) == [count] * 4


def test_a_capture_does_not_follow_the_current_stream(theirs, builder):
    tensor = Tensor([0] * 4)
    with held(theirs), builder:
        add(tensor, 1, builder)
    assert builder.get_graph().get_node_count() == 1


def test_a_negation_that_is_put_off_is_refused(stream):
    tensor = Tensor([0] * 4)
    tensor.negated = True
    with fails("INVALID_ARGUMENT", "Parameter 0.*resolve_neg"):
        add(tensor, 1, stream)


@pytest.mark.parametrize("base, members", [
    (Tensor, {"__dlpack__": PlainTensor.__dlpack__}),
    (Tensor, {"__torch_dispatch__": None}),
    (Tensor, {"__torch_function__": lambda: None}),
    (Tensor, {"__dlpack_c_exchange_api__": None}),
    (PlainTensor, {"__dlpack_c_exchange_api__": ctypes.addressof(TABLE)}),
    (PlainTensor, {"__dlpack_c_exchange_api__": enclose(FUTURE_TABLE)}),
], ids=["dlpack", "dispatch", "function", "no-table", "no-capsule", "version"])
def test_an_unusual_tensor_is_asked_in_python(base, members, stream):
    tensor = type("Unusual", (base,), members)([0] * 4)
    add(tensor, 1, stream)
    assert tensor.read(stream) == [1] * 4 and tensor.calls == ["__dlpack__"]


class TorchStream:
    def __init__(self, handle, stream_id):
        self.cuda_stream, self.stream_id, self.n_wrapped = handle, stream_id, 0

    def __cuda_stream__(self):
        self.n_wrapped += 1
        return 0, self.cuda_stream


@pytest.mark.parametrize("is_external, n_wrapped", [(False, 1), (True, 3)])
def test_only_pytorchs_own_streams_are_wrapped_once(is_external, n_wrapped, theirs, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch.cuda", SimpleNamespace(Stream=TorchStream))
    handle, tensor = theirs.get_handle(), Tensor([0] * 4)
    streams = [TorchStream(handle, handle if is_external else 3) for _ in range(3)]
    for each in streams:
        add(tensor, 1, each)
    assert tensor.read(theirs) == [3] * 4
    collect()
    assert sum(each.n_wrapped for each in streams) == n_wrapped
