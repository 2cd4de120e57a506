# SPDX-License-Identifier: LGPL-2.1-or-later
"""CuPy, on a GPU."""

import pytest
from support import (
    Cug, add, collect, delay, device, fails, get_kernel, memory, needs_gpu, on_gpu, read, upload
)

pytestmark = needs_gpu
if on_gpu:
    import cupy

    cupy.cuda.Device(device.get_id()).use()


class InterfaceOnly:
    """Hides an array's DLPack, which would be preferred."""

    def __init__(self, array):
        self.array = array

    @property
    def __cuda_array_interface__(self):
        return self.array.__cuda_array_interface__


@pytest.fixture(autouse=True)
def warm_up(stream):
    """Loading a kernel waits for the device, which would hide a missing wait."""
    add(upload([0] * 4), 0, stream)
    array = cupy.ones(4, "f4")
    array *= 2
    array.fill(5)
    cupy.cuda.Device().synchronize()


@pytest.mark.parametrize("take", ["from_dlpack", "asarray"])
def test_cupy_shares_our_memory_after_our_work(take, stream):
    buffer = upload([1] * 4)
    delay(stream)
    add(buffer, 2, stream)

    array = getattr(cupy, take)(buffer.view(cupy.float32, (2, 2)))
    assert array.data.ptr == buffer.get_address()
    assert array.tolist() == [[3, 3], [3, 3]]

    array *= 2
    stream.wait_stream(cupy.cuda.get_current_stream())
    assert read(buffer, stream) == [6] * 4


def test_an_export_outlives_the_stream_that_it_was_taken_on():
    tracking = Cug.TrackingMemoryResource.new(memory)
    with cupy.cuda.Stream(non_blocking=True):
        array = cupy.from_dlpack(upload([5] * 4, resource=tracking).view("f4"))
    collect()
    assert array.tolist() == [5] * 4 and tracking.get_current_bytes() == 16
    del array
    collect()
    assert tracking.get_current_bytes() == 0


@pytest.mark.parametrize("present", [lambda same: same, InterfaceOnly], ids=["dlpack", "interface"])
def test_an_array_argument_is_checked_and_ordered_after_cupys_work(present, stream):
    with cupy.cuda.Stream(non_blocking=True) as theirs:
        array = cupy.zeros(4, "f4")
        delay(theirs)
        array.fill(5)
        add(present(array), 1, stream)
        stream.synchronize()
        assert array.tolist() == [6] * 4

        with fails("INVALID_ARGUMENT", "Parameter 0.*float64"):
            add(present(cupy.zeros(4, "f8")), 1, stream)


def test_a_graph_keeps_its_array_argument(builder, stream):
    out, array = memory.allocate(16), cupy.full(4, 3, "f4")
    with builder:
        get_kernel("copy").launch(builder, Cug.LaunchConfig.new(1, 4), [out, array, 4])
    address = array.data.ptr
    del array

    others = [cupy.full(4, 7, "f4") for _ in range(64)]
    cupy.cuda.Device().synchronize()
    builder.get_graph().instantiate().launch(stream)
    assert read(out, stream) == [3] * 4
    assert address not in [other.data.ptr for other in others]


def test_a_product_takes_cupys_matrices(stream):
    a, c = cupy.arange(6, dtype="f4").reshape(2, 3), cupy.zeros((2, 2), "f4")
    Cug.Blas.new(device).gemm(a, a.T, c, stream=stream)
    stream.synchronize()
    assert c.tolist() == [[5, 14], [14, 50]]


def test_cupy_is_captured_on_our_builder(builder, stream):
    buffer = upload([1] * 4)
    array = cupy.from_dlpack(buffer.view("f4"))
    with cupy.cuda.Stream.from_external(builder), builder:
        add(buffer, 1, builder)
        array *= 2

    graph = builder.get_graph()
    run = graph.instantiate()
    run.launch(stream)
    run.launch(stream)
    assert graph.get_node_count() == 2
    assert read(buffer, stream) == [10] * 4


def test_our_kernel_is_captured_by_cupy():
    array = cupy.ones(4, "f4")
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as theirs:
        theirs.begin_capture()
        add(array, 1, theirs)
        array *= 2
        graph = theirs.end_capture()

        graph.launch(theirs)
        graph.launch(theirs)
        assert array.tolist() == [10] * 4


def test_a_copy_of_cupys_graph_gets_a_port(stream):
    old, new = cupy.ones(4, "f4"), cupy.full(4, 3, "f4")
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as theirs:
        theirs.begin_capture()
        old *= 2
        captured = theirs.end_capture()

    graph = Cug.Graph.new_from_handle(device, captured.graph, [captured, old])
    graph.get_nodes()[0].declare_access(writes=graph.add_output("y", old))
    graph.instantiate().launch_with(stream, y=new)
    stream.synchronize()
    assert (old.tolist(), new.tolist()) == ([1] * 4, [6] * 4)


def polynomial(x):
    return (x * 2 + 1) * 3


@pytest.fixture
def x():
    """An array for which the kernels of polynomial() have been loaded."""
    x = cupy.ones(1024, "f4")
    polynomial(x)
    cupy.cuda.Device().synchronize()
    return x


@pytest.fixture
def tracking(monkeypatch):
    """Counts what the device's own resource gives out."""
    collect()
    tracking = Cug.TrackingMemoryResource.new(memory)
    monkeypatch.setattr(Cug.Device, "get_memory_resource", lambda self: tracking)
    return tracking


def test_a_replay_leaves_later_arrays_alone(x, builder, stream):
    with builder.capture_cupy():
        y = polynomial(x)
    assert not builder.is_capturing()

    with cupy.cuda.Stream.from_external(builder):
        on_its_stream = [cupy.empty(1024, "f4") for _ in range(8)]
    later = [cupy.empty(1024, "f4") for _ in range(8)] + on_its_stream
    for array in later:
        array.fill(0)
    x.fill(2)
    cupy.cuda.Device().synchronize()

    builder.get_graph().instantiate().launch(stream)
    stream.synchronize()
    assert set(y.tolist()) == {15}
    assert not any(array.get().any() for array in later)


def test_a_block_joins_a_capture_and_takes_our_kernels(x, builder, stream):
    out = upload([0] * 4)
    with builder:
        with builder.capture_cupy() as recording:
            assert cupy.cuda.get_current_stream().ptr == recording.ptr == builder.get_handle()
            y = polynomial(x)
            add(y, 1, builder)
        out.copy_from(y[:4], builder)

    builder.get_graph().instantiate().launch(stream)
    assert read(out, stream) == [10] * 4


def test_a_block_reuses_its_temporaries_and_the_executable_keeps_them(x, tracking, stream):
    with Cug.GraphBuilder.new(device) as builder, builder.capture_cupy():
        for _ in range(10):
            polynomial(x)
    run = builder.get_graph().instantiate()
    del builder
    collect()
    assert x.nbytes <= tracking.get_current_bytes() <= 3 * x.nbytes

    run.launch(stream)
    del run
    collect()
    assert tracking.get_current_bytes() == 0


def test_an_array_outlives_its_graph(x, tracking, stream):
    builder = Cug.GraphBuilder.new(device)
    with builder.capture_cupy():
        y = polynomial(x)
    builder.get_graph().instantiate().launch(stream)
    stream.synchronize()
    del builder
    collect()
    assert set(y.tolist()) == {9} and tracking.get_current_bytes() == y.nbytes

    del y
    collect()
    assert tracking.get_current_bytes() == 0


def test_small_and_empty_arrays_keep_no_large_temporary(x, tracking, stream):
    builder = Cug.GraphBuilder.new(device)
    with builder.capture_cupy():
        polynomial(x)
        small, empty = polynomial(x[:128]), polynomial(x[:0])
    builder.get_graph().instantiate().launch(stream)
    stream.synchronize()
    del builder
    collect()
    assert (small.tolist(), empty.tolist()) == ([9] * 128, [])
    assert tracking.get_current_bytes() == small.nbytes


def test_an_exception_ends_the_capture_and_restores_cupy(x, builder):
    before = cupy.cuda.get_current_stream().ptr, cupy.cuda.get_allocator()
    with pytest.raises(KeyError), builder.capture_cupy():
        polynomial(x)
        raise KeyError

    assert not builder.is_capturing()
    assert (cupy.cuda.get_current_stream().ptr, cupy.cuda.get_allocator()) == before
    assert set(polynomial(x).tolist()) == {9}
