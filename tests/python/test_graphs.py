# SPDX-License-Identifier: LGPL-2.1-or-later
"""Capture, typed nodes, updates and control flow."""

import weakref

import numpy as np
import pytest
from support import (
    INLINE, ONE_THREAD, Cug, add, collect, device, fails, get_kernel, memory, needs, read,
    run_python, upload
)

TWENTY_LINES = '''
from cugraph_glib import Cug
import numpy as np

device = Cug.Device.get_default()
stream, memory = Cug.Stream.new(device), device.get_memory_resource()
saxpy = Cug.Program.new(device, """
__global__ void saxpy(float a, const float *x, float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}""").get_kernel("saxpy")
x, y = memory.allocate(4096, stream), memory.allocate(4096, stream)
x.write(np.arange(1024, dtype="f4"), stream)

with Cug.GraphBuilder.new(device) as builder:
    y.fill(0, stream=builder)
    saxpy.launch(builder, Cug.LaunchConfig.new(4, 256), [2.5, x, y, 1024])
    scale = builder.get_last_node()
run = builder.get_graph().instantiate()
run.launch(stream)
run.get_node(scale).set_argument(0, 3)
'''


def capture(work):
    with Cug.GraphBuilder.new(device) as builder:
        work(builder)
    return builder.get_graph()


def test_the_twenty_line_program():
    check = 'print(np.frombuffer(y.read(stream), "f4")[1000])\n'
    result = run_python("-c", TWENTY_LINES + check + "run.launch(stream)\n" + check)
    assert result.stdout.split() == ["2500.0", "3000.0"], result.stderr


def test_with_records_and_runs_nothing(builder, stream):
    values = upload([1] * 4)
    with builder:
        add(values, 2, builder)
        assert "capturing" in repr(builder)
    assert not builder.is_capturing() and read(values, stream) == [1] * 4

    run = builder.get_graph().instantiate()
    run.launch(stream)
    run.launch(stream=stream)
    assert read(values, stream) == [5] * 4
    assert repr(run) == "<Cug.GraphExec launched 2 times>"


def test_an_exception_aborts_the_capture_and_the_next_one_works(builder):
    values = memory.allocate(16)
    with pytest.raises(KeyError), builder:
        values.fill(1, builder)
        values.fill(2, builder.fork())
        raise KeyError
    assert not builder.is_capturing()

    with builder:
        values.fill(3, builder)
    assert repr(builder.get_graph()) == "<Cug.Graph of 1 nodes>"


def test_a_refused_call_leaves_the_capture_open(builder, stream):
    values = memory.allocate(16)
    with builder:
        with fails("CAPTURE"):
            values.read(builder)
        values.write(np.arange(4, dtype="f4"), builder)
    builder.get_graph().instantiate().launch(stream)
    assert read(values, stream) == [0, 1, 2, 3]


def test_an_unjoined_fork_fails_the_block(builder):
    with fails("CAPTURE"), builder:
        side = builder.fork()
        memory.allocate(4).fill(0, side)


def test_captured_nodes_are_typed(builder):
    first, second = memory.allocate(16), memory.allocate(16)
    with builder:
        first.fill(np.int16(8), builder)
        side = builder.fork()
        first.copy_to(second, side)
        builder.join(side)
        add(second, 1.5, builder)
        last = builder.get_last_node()

    fill, copy, launch = builder.get_graph().get_nodes()
    assert isinstance(fill, Cug.MemsetNode) and (fill.get_value(), fill.get_width()) == (8, 2)
    assert fill.get_pattern() == np.int16(8).tobytes()
    fill.set_value(-2, 8)
    assert fill.get_value() == fill.props.value == -2
    assert isinstance(copy, Cug.MemcpyNode) and copy.get_source() is first
    assert launch is last and copy in launch.get_dependencies()
    assert [launch.get_argument(i) for i in range(3)] == [second, 1.5, 4]
    assert repr(launch).startswith("<Cug.KernelNode") and "add" in repr(launch)


def test_a_kernel_shows_its_signature():
    assert repr(get_kernel("copy")).startswith("<Cug.Kernel copy(float *, const float *, int")


def test_a_copy_is_updated_by_keywords(stream):
    source, destination = upload([1, 2]), upload([0, 0])
    graph = Cug.Graph.new(device)
    node = graph.add_memcpy([], destination, source)
    run = graph.instantiate()

    run.get_node(node).update(size=4)
    run.launch(stream)
    assert read(destination, stream) == [1, 0]
    run.get_node(node).update(source=upload([3, 4]), size=8)
    run.launch(stream)
    assert read(destination, stream) == [3, 4]
    assert node.get_source() is source


def test_a_fill_is_updated_with_any_value(stream):
    values = memory.allocate(8)
    graph = Cug.Graph.new(device)
    node = graph.add_memset([], values, np.int32(1))
    run = graph.instantiate(Cug.InstantiateFlags.ALLOW_REBUILD)

    for arguments, dtype, expected in [
        ((1000,), "i4", [1000, 1000]),
        ((np.float32(0.5),), "f4", [0.5, 0.5]),
        ((2**64 - 1, 8), "u8", [2**64 - 1]),
    ]:
        run.get_node(node).set_value(*arguments)
        run.launch(stream)
        assert read(values, stream, dtype) == expected


def test_a_fill_of_a_view_is_updated_in_its_type(stream):
    values = memory.allocate(8)
    graph = Cug.Graph.new(device)
    graph.add_memset_view(None, values.view("f4"), 1).set_element(np.int8(-3))
    graph.instantiate().launch(stream)
    assert read(values, stream) == [-3, -3]


def test_a_launch_is_updated_and_rebound(stream):
    first, second = upload([0]), upload([10])
    graph = Cug.Graph.new(device)
    start = graph.add_empty([])
    node = graph.add_kernel(start, get_kernel("copy"), ONE_THREAD, [first, second, 1])
    node.set_kernel(get_kernel("add"), [first, 1, 1])
    node.set_arguments([first, 2, 1])

    run = graph.instantiate()
    run.rebind([first], [second])
    run.launch(stream)
    assert (read(first, stream), read(second, stream)) == ([0], [12])
    assert node.get_dependencies() == [start]


def test_another_topology_is_refused():
    values = memory.allocate(16)
    run = capture(lambda builder: values.fill(0, builder)).instantiate()
    with fails("UPDATE_REFUSED"):
        run.update(capture(lambda builder: (values.fill(0, builder), add(values, 1, builder))))


def test_a_product_keeps_what_an_update_leaves_out(stream):
    a, c = upload([3]).view("f4", (1, 1)), upload([1])
    graph = Cug.Graph.new(device)
    node = graph.add_gemm([], Cug.Blas.new(device), a, a, c.view("f4", (1, 1)), beta=10)
    node.update(alpha=2)
    graph.instantiate().launch(stream)
    assert read(c, stream) == [28]


def test_a_host_node_runs_on_each_launch_and_is_released(stream):
    class Counter:
        def __call__(self, step):
            calls.append(step)

    calls, counter, graph = [], Counter(), Cug.Graph.new(device)
    graph.add_host([], INLINE, calls.clear).set_callback(INLINE, counter, 2)
    watch, run = weakref.ref(counter), graph.instantiate()
    del counter, graph

    for _ in range(5):
        run.launch(stream)
    stream.synchronize()
    assert calls == [2] * 5
    del run
    collect()
    assert watch() is None


def test_a_graph_keeps_any_object_alive(builder):
    owner = np.zeros(1)
    watch = weakref.ref(owner)
    graph = Cug.Graph.new(device)
    graph.keep_alive(owner)
    run = graph.instantiate()
    del owner, graph
    collect()
    assert watch() is not None
    run.close()
    collect()
    assert watch() is None


@needs("CONDITIONALS")
def test_a_loop_reads_its_condition_from_a_buffer(stream):
    left, passes = upload([5], "i4"), upload([0], "i4")
    body = capture(lambda body: get_kernel("count_down").launch(body, ONE_THREAD, [left, passes]))
    graph = capture(lambda builder: builder.add_while(Cug.Condition.new_from_buffer(left), body))
    graph.instantiate().launch(stream)
    assert isinstance(graph.get_nodes()[0], Cug.WhileNode)
    assert read(passes, stream, "i4") == [5]


@needs("CONDITIONALS")
def test_a_kernel_sets_a_condition(stream):
    condition, passes = Cug.Condition.new(1), upload([0], "i4")
    body, graph = Cug.Graph.new(device), Cug.Graph.new(device)
    body.add_kernel([], get_kernel("count_to"), ONE_THREAD, [condition, passes, 7])
    graph.add_while([], condition, body)
    graph.instantiate().launch(stream)
    assert read(passes, stream, "i4") == [7]


@needs("BRANCHES")
def test_a_switch_takes_one_branch(stream):
    choice, out = memory.allocate(4), memory.allocate(4)
    bodies = [capture(lambda body: out.fill(np.int32(10 + i), body)) for i in range(3)]
    graph = Cug.Graph.new(device)
    graph.add_switch([], Cug.Condition.new_from_buffer(choice), bodies)
    run = graph.instantiate()
    for i in 2, 0, 1:
        choice.fill(np.int32(i), stream)
        run.launch(stream)
        assert read(out, stream, "i4") == [10 + i]


def test_a_block_may_end_or_abort_its_own_capture(builder):
    with builder:
        memory.allocate(16).fill(1, builder)
        graph = builder.end()
    assert graph.get_node_count() == 1

    with builder:
        builder.abort()
    assert not builder.is_capturing()


def test_a_block_joins_its_fork(builder, stream):
    values = upload([1] * 4)
    with builder:
        with builder.fork() as fork:
            add(values, 2, fork)
            forked = fork.get_last_node()
        add(values, 4, builder)
        assert builder.get_last_node().get_dependencies() == [forked]

    builder.get_graph().instantiate().launch(stream)
    assert read(values, stream) == [7] * 4


def test_half_a_fork_does_not_become_a_graph(builder):
    with fails("CAPTURE", "join"), builder:
        with pytest.raises(KeyError), builder.fork() as fork:
            memory.allocate(16).fill(1, fork)
            raise KeyError


def test_none_in_a_list_is_a_type_error(builder):
    graph, body, event = Cug.Graph.new(device), Cug.Graph.new(device), Cug.Event.new(device)
    values, condition = memory.allocate(16), Cug.Condition.new()
    view, run = values.view("f4"), capture(lambda builder: values.fill(0, builder)).instantiate()
    for call, *arguments in [
        (graph.add_empty, [None]),
        (graph.add_memcpy_views, [None], view, view),
        (graph.add_child_graph, [None], body),
        (graph.add_alloc, [None], 16),
        (graph.add_free, [None], values),
        (graph.add_event_record, [None], event),
        (graph.add_event_wait, [None], event),
        (graph.add_if, [None], condition, body),
        (graph.add_if_else, [None], condition, body, body),
        (graph.add_while, [None], condition, body),
        (graph.add_switch, [None], condition, [body]),
        (graph.add_switch, [], condition, [None]),
        (builder.add_switch, condition, [None]),
        (run.rebind, [None], [values]),
        (run.rebind, [values], [None]),
        (Cug.Program.link, [None]),
    ]:
        with pytest.raises(TypeError, match="Each item"):
            call(*arguments)


def test_after_may_be_one_node_or_none():
    graph, values = Cug.Graph.new(device), memory.allocate(16)
    first = graph.add_empty(None)
    for node in [
        graph.add_empty(after=first),
        graph.add_event_record(first, event=Cug.Event.new(device)),
        graph.add_kernel(first, get_kernel("add"), ONE_THREAD, [values, 1, 1]),
        graph.add_memset(first, values, 0),
    ]:
        assert node.get_dependencies() == [first]


def test_name_and_enabled_reach_the_node(stream):
    graph, values = Cug.Graph.new(device), upload([1])
    node = graph.add_memset([], values, 0)
    node.name, node.enabled = "clear", False
    assert (node.name, node.get_name(), node.enabled) == ("clear", "clear", False)

    graph.instantiate().launch(stream)
    assert read(values, stream) == [1]

    empty = graph.add_empty([])
    empty.name = "last"
    assert empty.get_name() == "last"


@pytest.mark.parametrize("value", [3, 3.0, np.int8(3), np.float64(3)])
def test_the_value_of_a_view_is_in_its_type(stream, value):
    graph, values = Cug.Graph.new(device), memory.allocate(8)
    graph.add_memset_view([], values.view("f4"), 2.5).set_value(value)
    graph.instantiate().launch(stream)
    assert read(values, stream) == [3, 3]


def test_another_kernel_keeps_the_arguments(stream):
    source = "__global__ void scale (float *values, float factor, int i) { values[i] *= factor; }"
    graph, values = Cug.Graph.new(device), upload([2, 2])
    node = graph.add_kernel([], get_kernel("add"), ONE_THREAD, [values, 1.5, 1])
    node.set_kernel(get_kernel("scale", source))
    graph.instantiate().launch(stream)
    assert read(values, stream) == [2, 3]
