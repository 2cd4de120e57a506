# SPDX-License-Identifier: LGPL-2.1-or-later
"""NumPy, and the protocols themselves, with stand-ins for the libraries that need a GPU."""

import ctypes
import threading
import weakref
import zlib

import numpy as np
import pytest
from support import (
    ONE_THREAD, Cug, add, collect, delay, device, fails, get_kernel, held, memory, on_gpu, pinned,
    read, upload
)


class Tensor:
    """Another library's array of device memory, which speaks DLPack and notes what it is asked."""

    def __init__(self, view):
        self.view, self.streams = view, []

    def __dlpack__(self, *, stream=None, max_version=None):
        self.streams.append(stream)
        return self.view.__dlpack__(stream=-1, max_version=max_version)

    def __dlpack_device__(self):
        return self.view.__dlpack_device__()


class OldTensor(Tensor):
    def __dlpack__(self, stream=None):
        return super().__dlpack__(stream=stream)


class InterfaceArray:
    def __init__(self, buffer, offset=0, **fields):
        self.buffer = buffer
        self.__cuda_array_interface__ = {
            "version": 3,
            "shape": (4,),
            "typestr": "<f4",
            "data": (buffer.get_address() + offset, False),
            **fields,
        }


class ForeignStream:
    def __init__(self):
        self.stream = Cug.Stream.new(device)

    def __cuda_stream__(self):
        return self.stream.__cuda_stream__()


def test_numpy_shares_pinned_memory_both_ways(stream):
    view = pinned.allocate(16).view("f4")
    array = np.asarray(view)
    array[:] = [1, 2, 3, 4]
    add(view, 1, stream)
    add(array, 10, stream)
    stream.synchronize()
    assert array.tolist() == [12, 13, 14, 15]


def test_numpy_sees_a_views_strides():
    buffer = upload(range(6), resource=pinned)
    backwards = Cug.StridedView.new_strided(buffer, "f4", (2, 3), (4, -8), offset=16)
    assert np.asarray(backwards).tolist() == [[4, 2, 0], [5, 3, 1]]
    assert np.from_dlpack(backwards).tolist() == [[4, 2, 0], [5, 3, 1]]
    assert np.asarray(buffer.view("f4", ())).shape == ()
    assert np.asarray(buffer.view("f4", (0, 2))).shape == (0, 2)
    with pytest.raises(BufferError, match="lie together"):
        zlib.crc32(backwards)


def test_the_host_is_refused_what_it_cannot_read():
    buffer = memory.allocate(4)
    for take in memoryview, np.asarray:
        with pytest.raises(BufferError, match="cannot reach device memory"):
            take(buffer)
    with fails("INVALID_ARGUMENT", "cannot reach device memory"):
        buffer.map()
    with pytest.raises(BufferError, match="bfloat16"):
        memoryview(pinned.allocate(4).view("bfloat16"))


@pytest.mark.parametrize("export", [np.asarray, np.from_dlpack, Cug.Buffer.__dlpack__])
def test_an_export_outlives_its_source_and_goes_on_any_thread(export):
    tracking = Cug.TrackingMemoryResource.new(pinned)
    with tracking.allocate(16) as buffer:
        exports = [export(buffer)]
    collect()
    assert tracking.get_current_bytes() == 16

    thread = threading.Thread(target=exports.clear)
    thread.start()
    thread.join()
    collect()
    assert tracking.get_current_bytes() == 0


def test_a_dlpack_export_waits_for_our_work(stream):
    buffer = upload([0] * 4, resource=pinned)
    add(buffer, 0, stream)
    delay(stream)
    add(buffer, 3, stream)
    assert np.from_dlpack(buffer.view("f4")).tolist() == [3] * 4


def test_a_dlpack_export_for_stream_minus_one_does_not_wait(stream):
    buffer = memory.allocate(4)
    with held(stream):
        buffer.__dlpack__(stream=-1)
        assert not stream.is_done()


def test_a_dlpack_export_is_kept_for_its_consumers_work(stream):
    tracking = Cug.TrackingMemoryResource.new(memory)
    capsule = tracking.allocate(16).__dlpack__(stream=stream.get_handle())
    with held(stream):
        del capsule
        device.collect(wait=False)
        assert tracking.get_current_bytes() == 16
    collect()
    assert tracking.get_current_bytes() == 0


def test_what_a_dlpack_export_can_be_asked_for():
    buffer = memory.allocate(4)
    assert '"dltensor"' in repr(buffer.__dlpack__())
    assert '"dltensor_versioned"' in repr(buffer.__dlpack__(max_version=(1, 1), copy=False))
    assert '"dltensor"' in repr(pinned.allocate(4).__dlpack__(dl_device=(1, 0)))
    with pytest.raises(BufferError, match="without a copy"):
        buffer.__dlpack__(dl_device=(1, 0), copy=False)
    with pytest.raises(BufferError, match=r"device \(10, 0\)"):
        buffer.__dlpack__(dl_device=(10, 0))
    with pytest.raises(ValueError, match="stream"):
        buffer.__dlpack__(stream=-2)


@pytest.mark.parametrize("kind", [Tensor, OldTensor])
def test_a_producer_is_given_our_stream_unless_that_records(kind, builder, stream):
    values = upload([0] * 4)
    tensor = kind(values.view("f4"))
    add(tensor, 1, stream)
    with builder:
        add(tensor, 2, builder)
    builder.get_graph().instantiate().launch(stream)
    assert tensor.streams == [stream.get_handle(), -1]
    assert read(values, stream) == [3] * 4


@pytest.mark.parametrize("array", [
    lambda: Tensor(memory.allocate(32).view("f8")),
    lambda: InterfaceArray(memory.allocate(32), typestr="<f8"),
], ids=["dlpack", "interface"])
def test_an_array_argument_is_type_checked(array, stream):
    with fails("INVALID_ARGUMENT", "Parameter 0.*float64"):
        add(array(), 1, stream)


def test_a_strided_array_argument_must_be_viewed_first(stream):
    array = np.asarray(upload([0] * 4, resource=pinned).view("f4"))
    with fails("INVALID_ARGUMENT", "Parameter 0.*not contiguous"):
        add(array[1::2], 1, stream, 1)
    add(Cug.StridedView.from_array(array[1::2], stream), 1, stream, 1)
    stream.synchronize()
    assert array.tolist() == [0, 1, 0, 0]


def test_a_kernel_is_refused_pageable_memory_which_can_be_copied(stream):
    with fails("INVALID_ARGUMENT", "pageable"):
        add(np.zeros(4, "f4"), 1, stream)

    out = np.zeros(2, "f4")
    upload([1, 2]).view("f4").copy_to(out, stream)
    stream.synchronize()
    assert out.tolist() == [1, 2]


@pytest.mark.parametrize("make", [
    lambda: np.asarray(pinned.allocate(16).view("f4")),
    lambda: InterfaceArray(memory.allocate(16)),
], ids=["dlpack", "interface"])
def test_an_array_argument_lives_until_its_last_use(make, stream):
    array = make()
    watch = weakref.ref(array)
    add(array, 1, stream)
    with held(stream):
        add(array, 1, stream)
        del array
        device.collect(wait=False)
        assert watch() is not None
    collect()
    assert watch() is None


def test_an_interface_array_has_strides_and_a_stream(stream):
    values, out, producer = upload([0, 1, 2, 3]), memory.allocate(16), Cug.Stream.new(device)
    add(values, 0, producer)
    delay(producer)
    add(values, 1, producer)

    array = InterfaceArray(values, stream=producer.get_handle())
    get_kernel("copy").launch(stream, Cug.LaunchConfig.new(1, 4), [out, array, 4])
    assert read(out, stream) == [1, 2, 3, 4]

    backwards = Cug.StridedView.from_array(InterfaceArray(values, 12, strides=(-4,)), stream)
    backwards.copy_to(out.view("f4"), stream)
    assert read(out, stream) == [4, 3, 2, 1]


@pytest.mark.parametrize("fields, code, pattern", [
    ({"mask": object()}, "NOT_SUPPORTED", "masked"),
    ({"typestr": ">f4"}, "INVALID_ARGUMENT", "type >f4"),
    ({"shape": (1,) * 9}, "INVALID_ARGUMENT", "at most 8"),
])
def test_an_array_that_we_cannot_honour_is_refused_by_its_parameter(fields, code, pattern, stream):
    with fails(code, f"Parameter 0 of add.*{pattern}"):
        add(InterfaceArray(memory.allocate(16), **fields), 1, stream)


def view_read_only_with_numpy(values):
    array = np.asarray(values.view("f4"))
    array.flags.writeable = False
    return array


@pytest.mark.parametrize("protect", [
    view_read_only_with_numpy,
    lambda values: InterfaceArray(values, data=(values.get_address(), True)),
], ids=["numpy", "interface"])
def test_a_read_only_array_can_only_be_read(protect, stream):
    array, out = protect(upload([1, 2, 3, 4], resource=pinned)), memory.allocate(16)
    get_kernel("copy").launch(stream, Cug.LaunchConfig.new(1, 4), [out, array, 4])
    assert read(out, stream) == [1, 2, 3, 4]
    assert Cug.StridedView.from_array(array, stream).is_read_only()
    with fails("INVALID_ARGUMENT", "read-only"):
        add(array, 1, stream)


class WithoutStreams(Tensor):
    def __dlpack__(self, *, stream=None, max_version=None):
        if stream is not None:
            raise RuntimeError("Only stream=None is supported")
        return super().__dlpack__(max_version=max_version)


@pytest.mark.parametrize("describe", [
    lambda values: InterfaceArray(values, stream=1),
    lambda values: InterfaceArray(values, stream=2),
    lambda values: WithoutStreams(values.view("f4")),
], ids=["legacy", "per-thread", "dlpack"])
def test_a_producers_default_stream_is_waited_for(describe, stream):
    values, out = upload([0] * 4), memory.allocate(16)
    producer = Cug.Stream.new_from_handle(device, 1) if on_gpu else stream  # The CPU has no such.
    add(values, 0, producer)
    delay(producer)
    add(values, 5, producer)
    get_kernel("copy").launch(stream, Cug.LaunchConfig.new(1, 4), [out, describe(values), 4])
    assert read(out, stream) == [5] * 4


class Requested:
    """Passes a request of its own to a view, and can alter a field of the legacy tensor."""

    def __init__(self, view, fields={}, **request):
        self.view, self.fields, self.request = view, fields, request

    def __dlpack__(self, **unused):
        capsule = self.view.__dlpack__(**self.request)
        for offset, byte in self.fields.items():
            ctypes.c_uint8.from_address(get_tensor(capsule, b"dltensor") + offset).value = byte
        return capsule

    def __dlpack_device__(self):
        return 1, 0


def get_tensor(capsule, name):
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)


DEVICE_TYPE_OFFSET, TYPE_CODE_OFFSET, FLAGS_OFFSET = 8, 20, 24


def test_numpy_over_unified_memory_is_an_argument(stream):
    values = upload([1] * 4, resource=Cug.UnifiedMemoryResource.new(device))
    array = np.from_dlpack(Requested(values.view("f4"), {DEVICE_TYPE_OFFSET: 13}))
    assert array.__dlpack_device__()[0] == 13
    add(array, 2, stream)
    assert read(values, stream) == [3] * 4


@pytest.mark.parametrize("name, code, one", [("float8_e4m3fn", 10, 56), ("float8_e5m2", 12, 60)])
def test_floats_of_8_bits_have_views(name, code, one, stream):
    values = upload([0, 0], "u1")
    array = Requested(values.view("u1"), {TYPE_CODE_OFFSET: code})
    view = Cug.StridedView.from_array(array, stream)
    assert view.get_data_type().value_nick == name
    assert Cug.StridedView.from_array(Requested(view), stream).get_data_type().value_nick == name

    view.fill(1, stream)
    assert read(values, stream, "u1") == [one, one]
    with fails("INVALID_ARGUMENT", f"does not fit {name}"):
        view.fill(1e5, stream)

    source = "__global__ void mark (unsigned char *bits) { bits[1] = 7; }"
    get_kernel("mark", source).launch(stream, ONE_THREAD, [values.view(name)])
    assert read(values, stream, "u1") == [one, 7]
    with fails("INVALID_ARGUMENT", f"a view of {name}"):
        add(view, 1, stream)


def test_rarer_floats_are_bytes_to_a_kernel_only(stream):
    source = "__global__ void mark (void *bytes) { ((char *) bytes)[1] = 56; }"
    values = upload([0, 0], "u1")
    float8 = Requested(values.view("u1"), {TYPE_CODE_OFFSET: 14})
    get_kernel("mark", source).launch(stream, ONE_THREAD, [float8])
    assert read(values, stream, "u1") == [0, 56]
    with fails("NOT_SUPPORTED"):
        Cug.StridedView.from_array(float8, stream)


@pytest.mark.parametrize("resource", [memory, pinned], ids=["device", "pinned"])
def test_a_dlpack_export_copies_to_the_cpu_after_our_work(resource, stream):
    values = upload(range(4), resource=resource)
    backwards = Cug.StridedView.new_strided(values, "f4", 2, -8, offset=12)
    add(values, 0, stream)
    delay(stream)
    add(values, 10, stream)
    copy = True if resource is pinned else None
    array = np.from_dlpack(Requested(backwards, dl_device=(1, 0), copy=copy))
    values.fill(0, stream)
    stream.synchronize()
    assert array.tolist() == [13, 11]


@pytest.mark.parametrize("resource", [memory, pinned], ids=["device", "pinned"])
def test_a_dlpack_copy_stays_on_its_device_and_says_that_it_is_one(resource, stream):
    values = upload([1] * 4, resource=resource)
    copy = Cug.StridedView.from_array(Requested(values.view("f4"), copy=True), stream)
    add(values, 1, stream)
    assert read(copy.get_buffer(), stream) == [1] * 4
    assert copy.__dlpack_device__() == values.__dlpack_device__()

    for wanted, flags in (True, 2), (None, 0):
        capsule = values.__dlpack__(max_version=(1, 0), copy=wanted)
        tensor = get_tensor(capsule, b"dltensor_versioned")
        assert ctypes.c_uint64.from_address(tensor + FLAGS_OFFSET).value == flags


def test_a_dlpack_export_waits_beside_a_capture_but_not_for_its_consumer(builder, stream):
    shared, values = upload([0] * 4, resource=pinned), memory.allocate(4)
    add(shared, 0, stream)
    with builder:
        delay(stream)
        add(shared, 3, stream)
        assert np.from_dlpack(shared.view("f4")).tolist() == [3] * 4
        with held(stream):
            values.__dlpack__(stream=builder.get_handle())
            assert not stream.is_done()


def test_only_a_gpus_memory_has_the_array_interface():
    buffer = memory.allocate(24)
    view = Cug.StridedView.new_strided(buffer, "i2", (2, 2), (12, 2), offset=2)
    expected = {
        "version": 3, "shape": (2, 2), "strides": (12, 2), "typestr": "<i2", "stream": None,
        "data": (buffer.get_address() + 2, False),
    }
    assert getattr(view, "__cuda_array_interface__", None) == (expected if on_gpu else None)
    buffer.close()
    assert not hasattr(buffer, "__cuda_array_interface__")


def test_a_foreign_stream_is_taken_wherever_a_stream_is(stream):
    foreign = ForeignStream()
    values, other = memory.allocate(16, foreign), memory.allocate(16)
    values.write(np.zeros(4, "f4"), foreign)
    values.view("f4").fill(1, foreign)
    with Cug.GraphBuilder.new_for_stream(foreign) as builder:
        add(values, 2, foreign)
    run = builder.get_graph().instantiate()
    run.upload(foreign)
    delay(foreign)
    run.launch(foreign)
    values.copy_to(other, foreign)
    memory.deallocate(values, foreign)
    stream.wait_stream(foreign)
    assert read(other, stream) == [3] * 4


def test_a_wrapped_stream_keeps_the_foreign_one():
    foreign = ForeignStream()
    watch, wrapped = weakref.ref(foreign), Cug.Stream.from_external(foreign)
    assert wrapped.__cuda_stream__() == foreign.__cuda_stream__()
    del foreign
    collect()
    assert watch() is not None
    del wrapped
    collect()
    assert watch() is None


@pytest.mark.parametrize("answer", [None, 5, (1, 0), (0,), (0, "handle")])
def test_a_malformed_foreign_stream_is_a_type_error(answer):
    foreign = type("Stream", (), {"__cuda_stream__": lambda self: answer})()
    with pytest.raises(TypeError):
        get_kernel("count_down").launch(foreign, ONE_THREAD, [None, None])


def test_pytorch_cannot_be_captured_on_the_cpu_device():
    builder = Cug.GraphBuilder.new(Cug.Device.get_cpu())
    with fails("NOT_SUPPORTED", "GPU"), builder.capture_torch():
        pass


def test_cupy_cannot_be_captured_on_the_cpu_device():
    builder = Cug.GraphBuilder.new(Cug.Device.get_cpu())
    with fails("NOT_SUPPORTED", "GPU"), builder.capture_cupy():
        pass
    assert not builder.is_capturing()
