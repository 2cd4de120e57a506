# SPDX-License-Identifier: LGPL-2.1-or-later
"""Buffers, fills, transfers and views."""

import array
import ctypes
import os
import sys
import types

import numpy as np
import pytest
from support import Cug, GLib, collect, device, fails, memory, needs, pinned, read, upload

TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]


def test_the_override_and_its_extension_are_loaded():
    assert Cug.Buffer.__module__ == "gi.overrides.Cug"
    assert isinstance(Cug.Buffer.fill, types.MethodDescriptorType)


@needs("IPC_MEMORY")
@needs("IPC_EVENTS")
def test_descriptors_are_bytes():
    pool = Cug.DeviceMemoryResource(device=device, ipc=True)
    descriptor, fd = pool.export_ipc()
    os.close(fd)
    event = Cug.Event.new(device, Cug.EventFlags.IPC)
    for exported in descriptor, pool.allocate(4).export_ipc(), event.export_ipc():
        assert isinstance(exported, bytes) and exported


@pytest.mark.parametrize(
    "kind",
    [
        pytest.param(Cug.GraphMemoryResource, marks=needs("DEVICE_POOLS")),
        pytest.param(Cug.VirtualMemoryResource, marks=needs("VIRTUAL_MEMORY")),
    ],
)
def test_a_resource_has_the_default_device(kind):
    assert kind().get_device() is device


def test_with_closes(stream):
    with memory.allocate(8, stream=stream) as buffer:
        assert repr(buffer) == "<Cug.Buffer of 8 bytes, device>"
    assert repr(buffer) == "<Cug.Buffer closed>"
    with fails("CLOSED"):
        buffer.fill(0, stream)


def test_dropping_a_buffer_releases_it(stream):
    tracking = Cug.TrackingMemoryResource.new(memory)
    buffer = tracking.allocate(100)
    buffer.fill(1, stream)
    assert tracking.get_current_bytes() == 100
    del buffer
    collect()
    assert tracking.get_current_bytes() == 0


@pytest.mark.parametrize("value, width, pattern", [
    (7, None, b"\7"),
    (True, None, b"\1"),
    (-1, 2, b"\xff\xff"),
    (0x01020304, 4, b"\4\3\2\1"),
    (2**64 - 1, 8, b"\xff" * 8),
    (2**63 + 1, 8, b"\1" + bytes(6) + b"\x80"),
    (-(2**63), 8, bytes(7) + b"\x80"),
    (np.int16(8), None, b"\x08\0"),
    (np.int64(3), 2, b"\3\0"),
    (np.uint64(2**64 - 2), None, b"\xfe" + b"\xff" * 7),
    (np.float16(1), None, b"\0\x3c"),
    (np.float32(-0.0), None, b"\0\0\0\x80"),
    (np.float64(2), 8, bytes(7) + b"\x40"),
    (np.complex64(2j), None, bytes(7) + b"\x40"),
    (ctypes.c_uint16(258), None, b"\2\1"),
    (b"abc", None, b"abc"),
    (bytearray(range(16)), None, bytes(range(16))),
    (GLib.Bytes.new(b"xy"), None, b"xy"),
], ids=lambda value: type(value).__name__)
def test_a_fill_writes_the_exact_bits_between_its_guards(stream, value, width, pattern):
    buffer = upload([0xAA] * 80, "u1")
    buffer.slice(16, 48).fill(value, width, stream)
    assert buffer.read(stream) == b"\xaa" * 16 + pattern * (48 // len(pattern)) + b"\xaa" * 16


def test_the_stream_of_a_fill_may_be_second_or_a_keyword(stream):
    buffer = memory.allocate(4)
    buffer.fill(np.int16(8), stream)
    assert read(buffer, stream, "i2") == [8, 8]
    buffer.fill(1, stream=stream)
    assert read(buffer, stream, "u1") == [1] * 4
    buffer.fill(stream=stream, width=4, value=9)
    assert read(buffer, stream, "i4") == [9]


@pytest.mark.parametrize("value, width", [
    (256, 1), (2**64 - 1, 4), (2**64, 8), (-(2**63) - 1, 8), (0, 3), (b"", None), (b"ab", 4)
])
def test_a_value_that_does_not_fit_its_width_is_refused(stream, value, width):
    with fails("INVALID_ARGUMENT"):
        memory.allocate(24).fill(value, width, stream)


@pytest.mark.parametrize("value", [1.5, "a", None, [1], np.array(1, ">i4")], ids=repr)
def test_a_fill_refuses_a_value_without_plain_bits(stream, value):
    with pytest.raises(TypeError, match="NumPy scalar"):
        memory.allocate(8).fill(value, stream)


@pytest.mark.parametrize("call, message", [
    (lambda buffer, stream: buffer.fill(0), "needs the argument 'stream'"),
    (lambda buffer, stream: buffer.fill(0, 1), "must be a Cug.Stream"),
    (lambda buffer, stream: buffer.fill(0, 1, stream, 2), "at most 3"),
    (lambda buffer, stream: buffer.fill(0, stream, value=1), "'value' twice"),
    (lambda buffer, stream: buffer.fill(0, stream, colour=1), "no parameter 'colour'"),
    (lambda buffer, stream: buffer.copy_to(stream=stream), "needs the argument 'destination'"),
    (lambda buffer, stream: buffer.copy_to(stream, stream), "or an array, not Stream"),
    (lambda buffer, stream: buffer.copy_to(Cug.Buffer.__new__(Cug.Buffer), stream), "initialized"),
    (lambda buffer, stream: buffer.write([1], stream), "not list"),
    (lambda buffer, stream: memory.allocate(1.5), "size must be an integer"),
])
def test_a_wrong_call_is_a_type_error(stream, call, message):
    with pytest.raises(TypeError, match=message):
        call(memory.allocate(8), stream)


def test_a_negative_size_is_refused():
    with pytest.raises(OverflowError, match="size"):
        memory.allocate(-1)


@pytest.mark.parametrize("data", [
    b"",
    b"bytes",
    array.array("d", [1.5, 2]),
    np.array([1.5, 2], "f4"),
    np.arange(24, dtype="i2").reshape(4, 6).T[::2],
    np.float32(3),
], ids=lambda data: type(data).__name__)
def test_any_bytes_like_object_is_written_in_row_major_order(stream, data):
    expected = memoryview(data).tobytes()
    buffer = memory.allocate(len(expected))
    buffer.write(data, stream)
    assert buffer.read(stream) == expected


def test_a_large_array_goes_in_and_out(stream):
    data = np.arange(16 << 20, dtype="u4")
    buffer, out = memory.allocate(data.nbytes), np.zeros_like(data)
    buffer.write(data, stream)
    assert buffer.read(stream, out=out) is out
    assert np.array_equal(out, data)


def test_read_refuses_an_array_that_it_cannot_fill(stream):
    buffer = upload([1, 2], "f8")
    with fails("INVALID_ARGUMENT", "8 bytes"):
        buffer.read(stream, np.empty(1))
    with pytest.raises(TypeError, match="Python objects"):
        buffer.read(stream, np.empty(2, object))
    with pytest.raises(BufferError):
        buffer.read(stream, bytes(16))
    with pytest.raises(ValueError, match="contiguous"):
        buffer.read(stream, np.empty(4)[::2])


def test_copies(stream):
    first, second, third, fourth = upload([1, 2]), *(memory.allocate(8) for _ in range(3))
    first.copy_to(second, stream)
    third.copy_from(source=second, stream=stream)
    Cug.Buffer.copy_batch([fourth], [third], stream)
    assert read(fourth, stream) == [1, 2]


def test_events_order_streams(stream):
    other, buffer = Cug.Stream.new(device), memory.allocate(4)
    start, end = (Cug.Event.new(device, Cug.EventFlags.TIMING) for _ in range(2))
    other.record_event(start)
    buffer.fill(np.float32(5), other)
    other.record_event(event=end)
    stream.wait_event(other.record())
    assert read(buffer, stream) == [5]
    assert end.is_done() and end.elapsed_since(start) >= 0


@pytest.mark.parametrize("dtype", TYPES)
def test_a_view_has_numpys_types(stream, dtype):
    view = pinned.allocate(6 * np.dtype(dtype).itemsize).view(dtype, (2, 3))
    view.fill(1, stream)
    stream.synchronize()
    assert np.asarray(view).dtype == dtype
    assert np.asarray(view).tolist() == [[1] * 3] * 2


def test_a_view_converts_its_value(stream):
    buffer = memory.allocate(8)
    buffer.view(np.complex64).fill(1 + 2j, stream)
    assert read(buffer, stream) == [1, 2]
    buffer.view("bfloat16").fill(np.float16(1), stream)
    assert read(buffer, stream, "u2") == [0x3F80] * 4
    buffer.view(Cug.DataType.UINT64).fill(2**64 - 1, stream)
    assert read(buffer, stream, "u8") == [2**64 - 1]
    for value in None, "1", 2**64, np.complex64(1):
        with fails("INVALID_ARGUMENT"):
            buffer.view("i8").fill(value, stream)


def test_a_view_has_a_shape():
    view = memory.allocate(24).view("f4", [2, np.int64(3)])
    assert (view.shape, view.strides) == ((2, 3), (12, 4))
    assert repr(view) == "<Cug.StridedView float32[2, 3]>"
    with fails("INVALID_ARGUMENT", "does not fit in its buffer"):
        memory.allocate(6).view("f4")
    for dtype in ">f4", "U1", None:
        with pytest.raises(TypeError, match="A view cannot have the type"):
            memory.allocate(8).view(dtype)


def test_gemm_has_defaults(stream):
    a = upload([1, 2, 3, 4]).view("f4", (2, 2))
    c = memory.allocate(16)
    Cug.Blas.new(device).gemm(a, a, c.view("f4", (2, 2)), stream=stream)
    assert read(c, stream) == [7, 10, 15, 22]


@needs("UNIFIED_MEMORY")
def test_unified_memory_is_mapped(stream):
    buffer = Cug.UnifiedMemoryResource.new(device).allocate(4)
    buffer.fill_pattern(np.array([1, 2], "u1"), stream)
    stream.synchronize()
    assert buffer.map().tobytes() == b"\1\2\1\2"


def test_the_extension_leaks_no_references(stream):
    buffer, data = memory.allocate(8), np.zeros(1)
    before = [sys.getrefcount(item) for item in (buffer, data, stream)]
    for _ in range(10):
        buffer.write(data, stream)
        buffer.read(stream, data)
        buffer.fill(data, stream)
    assert [sys.getrefcount(item) for item in (buffer, data, stream)] == before


def test_gemm_says_where_its_stream_goes(stream):
    a, c = upload([1]).view("f4", (1, 1)), upload([1]).view("f4", (1, 1))
    with pytest.raises(TypeError, match="stream="):
        Cug.Blas.new(device).gemm(a, a, c, stream)


@pytest.mark.parametrize("dtype", [">f8", object, [("value", ">i8")]])
def test_only_plain_data_is_transferred(stream, dtype):
    buffer, array = memory.allocate(16), np.zeros(2, dtype)
    for transfer in buffer.write, buffer.write_async, lambda out, stream: buffer.read(stream, out):
        with pytest.raises(TypeError, match="plain data"):
            transfer(array, stream)


@pytest.mark.parametrize("dtype", ["M8[s]", [("Over>", "i8")]])
def test_unusual_plain_data_is_written(stream, dtype):
    buffer = memory.allocate(16)
    buffer.write(np.array([1, 2], "i8").view(dtype), stream)
    assert read(buffer, stream, "i8") == [1, 2]


def test_numbers_are_stored_in_the_type_that_is_named(stream):
    buffer = memory.allocate(4)
    buffer.fill_number(1.5, "f2", stream)
    assert read(buffer, stream, "f2") == [1.5, 1.5]
    buffer.write_numbers(np.array([-1, 2]), "i2", stream)
    with pytest.raises(ValueError, match="exactly"):
        buffer.write_numbers([2**60 + 1], "f4", stream)
    assert read(buffer, stream, "i2") == [-1, 2]
