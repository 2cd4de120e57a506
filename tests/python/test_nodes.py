# SPDX-License-Identifier: LGPL-2.1-or-later
"""Labelling and finding nodes, declaring their access, and rebinding them."""

import struct
import weakref

import numpy as np
import pytest
from support import (
    INLINE, ONE_THREAD, Cug, add, collect, device, fails, get_kernel, memory, pinned, read, upload
)

SOURCE = """
struct Operands { float *to; const float *from; };
__global__ void double_first (Operands operands) { *operands.to = 2 * *operands.from; }
"""


def pinned_array(*values):
    return np.asarray(upload(values, resource=pinned).view("f4"))


def add_doubling(graph, to, source):
    """Adds a kernel whose pointers the library cannot see."""
    operands = struct.pack("PP", to.ctypes.data, source.ctypes.data)
    return graph.add_kernel([], get_kernel("double_first", SOURCE), ONE_THREAD, [operands])


def finish(graph, stream):
    graph.instantiate().launch(stream)
    stream.synchronize()


@pytest.fixture
def graph():
    return Cug.Graph.new(device)


def test_blocks_label_nodes_that_a_pattern_finds(builder):
    values = upload([0] * 4)
    with builder:
        with builder.label("layer3"):
            values.fill(0, builder)
            with builder.label("bias"):
                add(values, 1, builder)
        add(values, 1, builder)

    graph = builder.get_graph()
    fill, bias, last = graph.get_nodes()
    assert [fill.label, bias.label, last.label] == ["layer3", "layer3/bias", None]
    assert (graph.find_nodes("layer3*"), graph.find_nodes("add")) == ([fill, bias], [bias, last])
    assert "layer3/bias" in repr(bias) and "cluster" in graph.to_dot()

    last.label = "head"
    run = graph.instantiate()
    assert run.find_nodes("head") == [run.get_node(last)] == run.get_nodes()[2:]


def test_an_error_about_a_node_has_its_label(graph):
    node = graph.add_host([], INLINE, int)
    node.label = "head"
    with fails("NOT_SUPPORTED", "head"):
        node.declare_access(memory.allocate(4))


def test_an_exception_closes_a_label(builder):
    values = upload([0] * 4)
    with builder:
        with pytest.raises(KeyError), builder.label("failed"):
            raise KeyError
        add(values, 1, builder)
        with fails("INVALID_ARGUMENT", "label"):
            builder.pop_label()
    assert builder.get_graph().get_nodes()[0].label is None


def test_a_label_needs_a_capture_but_may_outlast_it(builder):
    with fails("CAPTURE"), builder.label("early"):
        pass

    values = upload([0] * 4)
    builder.begin()
    with builder.label("all"):
        add(values, 1, builder)
        graph = builder.end()
    assert graph.get_nodes()[0].label == "all"


def test_declared_arrays_are_kept_and_follow_ports(graph, stream):
    source, to = pinned_array(1), pinned_array(0)
    node = add_doubling(graph, to, source)
    node.declare_access([source], [graph.add_output("y", to)])
    watch, result = weakref.ref(source), pinned_array(0)
    del source
    collect()

    graph.instantiate().launch_with(stream, y=result)
    stream.synchronize()
    assert (result[0], to[0], watch() is None) == (2, 0, False)


def test_rebinding_moves_one_node_to_other_arrays(graph, stream):
    source, first, second = pinned_array(1), pinned_array(0), pinned_array(0)
    nodes = [add_doubling(graph, to, source) for to in (first, second)]
    for node, to in zip(nodes, (first, second)):
        node.declare_access(reads=source, writes=to)

    nodes[1].rebind([source], [pinned_array(5)])
    finish(graph, stream)
    assert (first[0], second[0]) == (2, 10)


def test_a_view_stands_for_its_own_bytes_only(graph, stream):
    values, other = upload([1, 2, 3, 4], resource=pinned), upload([7, 8])
    array = np.asarray(values.view("f4"))
    half = Cug.StridedView.new_strided(values, "f4", 2, 4, 8)
    node = add_doubling(graph, array[:1], array[3:])
    node.declare_access(half, array[:1])
    node.rebind(half, other)
    finish(graph, stream)
    assert array.tolist() == [16, 2, 3, 4]


def test_what_is_no_fitting_memory_is_refused(graph):
    square, to = pinned_array(1, 2, 3, 4).reshape(2, 2), pinned_array(0)
    node = add_doubling(graph, to, square)
    node.declare_access(square, to)
    with fails("INVALID_ARGUMENT", "Replacement 0 is laid out differently"):
        node.rebind(square, pinned_array(1, 2, 3, 4).reshape(2, 2).T)
    with fails("INVALID_ARGUMENT", "“gain”.*number"):
        node.declare_access([graph.add_input("gain", 1)])
    with pytest.raises(TypeError, match="NoneType"):
        node.declare_access([None])


def test_an_executable_keeps_any_object(graph, stream):
    values, owner = upload([0]), np.zeros(1)
    graph.add_kernel([], get_kernel("add"), ONE_THREAD, [values, 1, 1])
    run, watch = graph.instantiate(), weakref.ref(owner)
    run.keep_alive(owner)
    del owner
    collect()
    run.launch(stream)
    assert read(values, stream) == [1] and watch() is not None

    run.close()
    collect()
    assert watch() is None


def test_no_graph_has_the_handle_zero():
    with fails("INVALID_ARGUMENT", "handle"):
        Cug.Graph.new_from_handle(device, 0, [])
