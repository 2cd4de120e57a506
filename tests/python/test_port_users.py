# SPDX-License-Identifier: LGPL-2.1-or-later
"""Which operands follow a port, and what may run while its executable is locked."""

import struct

import numpy as np
import pytest
from support import ONE_THREAD, Cug, GLib, device, get_kernel, memory, run_python

SOURCE = """
struct Span { const int *begin, *end; };
__global__ void offset (const int *from, int *to, int by) { *to = *from + by; }
__global__ void count_span (Span span, int *to) { *to = span.end - span.begin; }
__global__ void count_between (const int *begin, const int *end, int *to) { *to = end - begin; }
__global__ void follow (const int *const *table, int *to) { *to = **table; }
"""

SLIDER_BESIDE_FEEDER = """
import signal, threading
from test_port_users import *

signal.alarm(60)
graph, x = Cug.Graph.new(device), ints(1)
graph.add_input("x", x)
add_offset(graph, x, ints(0), graph.add_input("by", 0))
run = graph.instantiate()
slider, port = run.get_port("by"), run.get_port("x")

def slide():
    for i in range(3000):
        slider.props.number = i

thread = threading.Thread(target=slide)
thread.start()
while thread.is_alive():
    port.set_value(memory.allocate(4))
print(slider.get_value())
"""

FINALIZER_THAT_USES_THE_EXECUTABLE = """
import signal, weakref
from test_port_users import *

signal.alarm(60)
graph, x, fed = Cug.Graph.new(device), ints(1), memory.allocate(4)
graph.add_input("x", x)
add_offset(graph, x, ints(0), 0)
run = graph.instantiate()
fed.tag = "keeps the wrapper alive"
weakref.finalize(fed, lambda: print(run.get_port("x").get_name()))
run.get_port("x").set_value(fed)
del fed
run.get_port("x").set_value(x)
"""

stream = Cug.Stream.new(device)


def ints(*values):
    buffer = memory.allocate(4 * len(values))
    buffer.write(np.array(values, "i4"), stream)
    return buffer


def first(buffer):
    return np.frombuffer(buffer.read(stream), "i4")[0]


def add_offset(graph, *arguments):
    return graph.add_kernel([], get_kernel("offset", SOURCE), ONE_THREAD, arguments)


def graph_with_input(x):
    graph = Cug.Graph.new(device)
    graph.add_input("x", x)
    return graph


@pytest.mark.parametrize("kernel", ["count_span", "count_between"])
def test_the_end_of_a_port_moves_with_it(kernel):
    x, count = ints(1, 2, 3, 4), ints(0)
    graph = graph_with_input(x)
    span = struct.pack("QQ", x.get_address(), x.get_address() + 16)
    arguments = [span] if kernel == "count_span" else [x, x.slice(16, 0)]
    graph.add_kernel([], get_kernel(kernel, SOURCE), ONE_THREAD, [*arguments, count])

    graph.instantiate().launch_with(stream, x=ints(5, 6, 7, 8))
    assert first(count) == 4


@pytest.mark.parametrize("mover", ["port", "executable", "node"])
def test_declared_memory_behind_a_table_cannot_move(mover):
    x, y, table = ints(1), ints(0), memory.allocate(8)
    table.write(struct.pack("Q", x.get_address()), stream)
    graph = graph_with_input(x)
    node = graph.add_kernel([], get_kernel("follow", SOURCE), ONE_THREAD, [table, y])
    node.declare_access([x], [])
    run = graph.instantiate()

    with pytest.raises(GLib.Error, match="No argument points into"):
        if mover == "port":
            run.get_port("x").set_value(ints(5))
        else:
            (run if mover == "executable" else node).rebind([x], [ints(5)])
    run.launch(stream)
    assert first(y) == 1


def test_a_setter_does_not_tie_other_operands_to_a_port():
    x, weight, z = ints(1), ints(100), ints(0)
    graph = graph_with_input(x)
    add_offset(graph, x, ints(0), 0)
    node = add_offset(graph, weight, ints(0), 0)
    run = graph.instantiate()

    run.launch_with(stream, x=weight)
    run.get_node(node).set_argument(1, z)
    run.launch_with(stream, x=x)
    assert first(z) == 100


def test_the_definitions_port_as_an_argument_follows_the_executables():
    x, y = ints(1), ints(0)
    graph = graph_with_input(x)
    node = add_offset(graph, x, y, 1)
    run = graph.instantiate()

    run.launch_with(stream, x=ints(5))
    run.get_node(node).set_arguments([graph.get_port("x"), y, 10])
    run.launch_with(stream, x=ints(9))
    assert first(y) == 19


def test_a_new_child_follows_a_port_that_has_moved():
    x, y = ints(1), ints(0)
    graph, old, new = graph_with_input(x), Cug.Graph.new(device), Cug.Graph.new(device)
    add_offset(old, x, y, 1)
    add_offset(new, x, y, 10)
    node = graph.add_child_graph([], old)
    run = graph.instantiate()

    run.launch_with(stream, x=ints(5))
    run.get_node(node).set_graph(new)
    run.launch(stream)
    assert first(y) == 15
    run.launch_with(stream, x=ints(9))
    assert first(y) == 19


def test_a_bad_value_is_refused_in_the_middle_of_a_swap():
    x, y, other, pageable = ints(1), ints(2), ints(3), np.zeros(1, "i4")
    graph = graph_with_input(x)
    graph.add_output("y", y)
    graph.add_input("other", other)
    graph.add_memcpy([], y, x)
    add_offset(graph, other, ints(0), 0)
    run = graph.instantiate()

    run.get_port("x").set_value(y)
    with pytest.raises(GLib.Error, match="“other”.*pageable"):
        run.get_port("other").set_value(
            Cug.Buffer.new_from_address(device, pageable.ctypes.data, 4, pageable))
    run.get_port("y").set_value(x)
    run.launch(stream)
    assert first(x) == 2


def test_a_property_is_written_while_another_thread_sets_a_port():
    assert float(run_python("-c", SLIDER_BESIDE_FEEDER).stdout) == 2999


def test_a_replaced_buffers_finalizer_may_use_the_executable():
    assert run_python("-c", FINALIZER_THAT_USES_THE_EXECUTABLE).stdout == "x\n"
