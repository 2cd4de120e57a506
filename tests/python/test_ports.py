# SPDX-License-Identifier: LGPL-2.1-or-later
"""Named inputs and outputs, which take whatever a kernel's argument does."""

import ctypes
import types
import weakref

import numpy as np
import pytest
from support import (
    ONE_THREAD, Cug, GLib, add, collect, device, fails, get_kernel, memory, needs, pinned, read,
    run_python, upload
)

from gi.repository import GObject

SOURCE = """
__global__ void store (long long *to, long long value) { *to = value; }
__global__ void store_unsigned (unsigned long long *to, unsigned long long value) { *to = value; }
__global__ void store_real (double *to, double value) { *to = value; }
__global__ void store_small (signed char *to, signed char value) { *to = value; }
"""

REFUSED_NUMBER = """
from test_ports import *

run, _ = storing("store_small", 5)
port = run.get_port("value")
port.connect("notify", print)
port.props.number = 0.5
print(port.get_value())
"""


class Slider(GObject.Object):
    position = GObject.Property(type=float)


class Tensor:
    """Another library's array, which tells the streams that it was asked to order."""

    def __init__(self, view):
        self.view, self.streams = view, []

    def __dlpack__(self, stream=None, **options):
        self.streams.append(stream)
        return self.view.__dlpack__(stream=-1, **options)

    def __dlpack_device__(self):
        return 2, device.get_id()


class InterfaceArray:
    def __init__(self, view):
        self.view = view
        self.__cuda_array_interface__ = {
            "version": 3, "typestr": "<f4", "shape": view.shape,
            "data": (view.get_buffer().get_address(), False),
        }


def vector(*values):
    return upload(values).view("f4")


def pinned_array(*values):
    return np.asarray(upload(values, resource=pinned).view("f4"))


def values_of(view, stream):
    return read(view.get_buffer(), stream)


def shifting(x=None, y=None):
    """Captures y = x + amount."""
    with Cug.GraphBuilder.new(device) as builder:
        x = builder.add_input("x", vector(1, 2, 3, 4) if x is None else x)
        y = builder.add_output("y", vector(0, 0, 0, 0) if y is None else y)
        get_kernel("copy").launch(builder, Cug.LaunchConfig.new(1, 4), [y, x, 4])
        add(y, builder.add_input("amount", 10), builder)
    return builder.get_graph()


def storing(kernel, value):
    graph, result = Cug.Graph.new(device), upload([0], "i8")
    port = graph.add_input("value", value)
    graph.add_kernel([], get_kernel(kernel, SOURCE), ONE_THREAD, [result, port])
    return graph.instantiate(), result


@pytest.fixture
def run():
    with shifting().instantiate() as run:
        yield run


def test_ports_are_listed_and_described(run):
    assert [(port.name, port.direction.value_nick) for port in run.get_ports()] == [
        ("x", "input"), ("y", "output"), ("amount", "input")
    ]
    x, amount = run.get_port("x"), run.get_port("amount")
    assert repr(x) == "<Cug.Port input 'x'>"
    assert (x.get_value().shape, x.get_view().shape, x.get_buffer().get_size()) == ((4,), (4,), 16)
    assert (amount.get_value(), amount.get_buffer(), amount.get_view()) == (10, None, None)


@pytest.mark.parametrize("launch", [
    lambda run, stream, x, y: run.launch_with(stream, x=x, y=y, amount=0.5),
    lambda run, stream, x, y: run.launch_with(stream, None, x=x, y=y, amount=0.5),
    lambda run, stream, x, y: run.launch_with(stream, {"x": x, "y": y, "amount": 0.5}),
    lambda run, stream, x, y: run.launch_with(stream, {"y": y}, amount=0.5, x=x.get_buffer()),
    lambda run, stream, x, y: run.launch_with(
        stream, types.MappingProxyType({"x": x, "y": y, "amount": 0.5})
    ),
], ids=["keywords", "none", "dict", "both", "mapping"])
def test_launch_with_sets_ports_that_stay_set(launch, run, stream):
    x, y = vector(5, 6, 7, 8), vector(0, 0, 0, 0)
    launch(run, stream, x, y)
    assert values_of(y, stream) == [5.5, 6.5, 7.5, 8.5]

    x.fill(1, stream)
    run.launch_with(stream)
    assert values_of(y, stream) == [1.5] * 4


def test_any_name_can_be_a_keyword_and_there_may_be_many(stream):
    names = ["stream", "values", "self", "größe", *(f"n{i}" for i in range(40))]
    total = upload([0] * 4)
    with Cug.GraphBuilder.new(device) as builder:
        for name in names:
            add(total, builder.add_input(name, 0), builder)

    builder.get_graph().instantiate().launch_with(stream, **dict.fromkeys(names, 2))
    assert read(total, stream) == [2 * len(names)] * 4


def test_an_executables_port_is_its_own_and_a_definitions_changes_later_executables(stream):
    y = vector(0, 0, 0, 0)
    graph = shifting(y=y)
    first, clone = graph.instantiate(), graph.clone()
    first.get_port("amount").set_value(1)
    graph.get_port("x").set_buffer(upload([0] * 4))

    for run, expected in (first, 2), (graph.instantiate(), 10), (clone.instantiate(), 11):
        run.launch(stream)
        assert values_of(y, stream)[0] == expected

    first.update(graph)
    assert first.get_port("amount").get_value() == 10


@pytest.mark.parametrize("wrap", [Tensor, InterfaceArray])
def test_a_port_takes_another_librarys_array(wrap, stream):
    x, y = wrap(vector(1, 1, 1, 1)), wrap(vector(0, 0, 0, 0))
    run = shifting(x, y).instantiate()
    run.launch(stream)
    assert values_of(y.view, stream) == [11] * 4

    run.get_port("x").set_value(wrap(vector(2, 2, 2, 2)))
    run.launch(stream)
    assert values_of(y.view, stream) == [12] * 4

    run.launch_with(stream, x=wrap(vector(3, 3, 3, 3)))
    assert values_of(y.view, stream) == [13] * 4


def test_a_port_takes_a_numpy_array_and_keeps_it_while_it_is_set(run, stream):
    x, y = pinned_array(4, 3, 2, 1), pinned_array(0, 0, 0, 0)
    watch = weakref.ref(x)
    run.launch_with(stream, x=x, y=y)
    del x
    stream.synchronize()
    collect()
    assert y.tolist() == [14, 13, 12, 11] and watch() is not None

    run.launch_with(stream, x=vector(0, 0, 0, 0))
    stream.synchronize()
    collect()
    assert watch() is None


def test_pageable_arrays_serve_ports_that_only_copies_use(stream):
    graph, staged = Cug.Graph.new(device), memory.allocate(16)
    x, y = graph.add_input("x", np.zeros(4, "f4")), graph.add_output("y", np.zeros(4, "f4"))
    graph.add_memcpy(graph.add_memcpy([], staged, x.get_buffer()), y.get_buffer(), staged)

    result = np.zeros(4, "f4")
    graph.instantiate().launch_with(stream, x=np.arange(4, dtype="f4"), y=result)
    stream.synchronize()
    assert result.tolist() == [0, 1, 2, 3]


def test_launch_with_orders_its_stream_after_the_arrays_library(run, stream):
    x = Tensor(vector(1, 1, 1, 1))
    run.launch_with(stream, x=x)
    assert x.streams == [stream.get_handle()]


def test_an_array_with_no_dimensions_is_what_its_port_takes(stream):
    old, new = pinned_array(0).reshape(()), pinned_array(1).reshape(())
    with Cug.GraphBuilder.new(device) as builder:
        add(builder.add_output("y", old), builder.add_input("amount", np.float32(1)), builder, 1)

    run = builder.get_graph().instantiate()
    run.launch_with(stream, y=new, amount=np.array(2.0))
    run.get_port("y").set_value(old)
    run.get_port("amount").set_value(np.array(5.0))
    run.launch(stream)
    stream.synchronize()
    assert (new, old) == (3, 5)


@pytest.mark.parametrize("kernel, dtype, value, expected", [
    ("store", "i8", 2**53 + 1, 2**53 + 1),
    ("store", "i8", -(2**63), -(2**63)),
    ("store", "i8", np.int16(-3), -3),
    ("store", "i8", ctypes.c_uint(7), 7),
    ("store", "i8", GLib.Variant("x", 2**62 + 1), 2**62 + 1),
    ("store", "i8", True, 1),
    ("store_unsigned", "u8", 2**64 - 1, 2**64 - 1),
    ("store_real", "f8", 0.1, 0.1),
    ("store_real", "f8", np.float16(0.25), 0.25),
    ("store_real", "f8", 10**30, 1e30),
    ("store_real", "f8", 2**100 + 1, 2.0**100),
])
def test_a_number_is_exact(kernel, dtype, value, expected, stream):
    first, first_result = storing(kernel, value)
    second, second_result = storing(kernel, 0)
    first.launch(stream)
    second.launch_with(stream, value=value)
    assert read(first_result, stream, dtype) == read(second_result, stream, dtype) == [expected]
    assert second.get_port("value").get_value() == expected


def test_a_port_is_an_argument_wherever_one_is_taken(stream):
    graph, values = Cug.Graph.new(device), upload([0])
    y, amount = graph.add_output("y", values), graph.add_input("amount", 1)
    nodes = []
    for _ in range(3):
        nodes += [graph.add_kernel(nodes, get_kernel("add"), ONE_THREAD, [values, 0, 1])]
    nodes[0].set_argument(1, amount)
    nodes[1].set_arguments([y, amount, 1])
    nodes[2].set_kernel(get_kernel("add"), [y, amount, 1])

    graph.instantiate().launch_with(stream, amount=10)
    add(y, amount, stream, 1)
    assert read(values, stream) == [31]


@pytest.mark.parametrize("in_executable", [False, True])
def test_set_kernel_alone_keeps_a_number_port(in_executable, stream):
    graph, result = Cug.Graph.new(device), upload([0], "i8")
    arguments = [result, graph.add_input("value", 1)]
    node = graph.add_kernel([], get_kernel("store", SOURCE), ONE_THREAD, arguments)
    run = graph.instantiate()
    (run.get_node(node) if in_executable else node).set_kernel(get_kernel("store_real", SOURCE))
    (run if in_executable else graph.instantiate()).launch_with(stream, value=0.5)
    assert read(result, stream, "f8") == [0.5]


@needs("CONDITIONALS")
def test_ports_reach_into_children_and_bodies(stream):
    graph, condition, old = Cug.Graph.new(device), Cug.Condition.new(1), upload([0])
    graph.add_output("y", old)
    amount, body = graph.add_input("amount", 0), Cug.Graph.new(device)
    body.add_kernel([], get_kernel("add"), ONE_THREAD, [old, amount, 1])
    graph.add_if(graph.add_child_graph([], body), condition, body)

    new = upload([0])
    graph.instantiate().launch_with(stream, y=new, amount=3)
    assert read(new, stream) + read(old, stream) == [6, 0]


def test_a_slider_drives_a_number(run, stream):
    slider, port, seen = Slider(), run.get_port("amount"), []
    slider.bind_property("position", port, "number")
    port.connect("notify::number", lambda port, spec: seen.append(port.props.number))
    slider.props.position = 0.25
    slider.props.position = 0.25
    run.launch(stream)
    assert values_of(run.get_port("y").get_view(), stream)[0] == 1.25

    run.launch_with(stream, amount=3)
    assert seen == [0.25, 3]


def test_the_number_is_an_attribute_whose_refusal_raises(stream):
    run, result = storing("store_small", 5)
    port = run.get_port("value")
    port.number += 2
    with fails("INVALID_ARGUMENT", "port “value”"):
        port.number = 0.5

    run.launch(stream)
    assert (port.number, read(result, stream, "i8")) == (7, [7])


def test_a_refused_write_of_the_number_warns_and_changes_nothing():
    result = run_python("-c", REFUSED_NUMBER)
    assert (result.returncode, result.stdout) == (0, "5\n")
    assert "port “value”" in result.stderr


def closed_buffer():
    with memory.allocate(16) as buffer:
        return buffer


def read_only_array():
    array = pinned_array(0, 0, 0, 0)
    array.flags.writeable = False
    return array


BAD_VALUES = {
    "size": ("y", lambda: memory.allocate(12), "16 bytes, not 12"),
    "type": ("y", lambda: pinned_array(0, 0, 0, 0).view("i4"), "float32.*int32"),
    "shape": ("y", lambda: pinned_array(0, 0, 0, 0).reshape(2, 2), r"\[2\]\[2\]"),
    "strides": ("y", lambda: pinned_array(*range(8))[::2], "strides"),
    "closed": ("y", closed_buffer, "closed"),
    "read-only": ("y", read_only_array, "read-only"),
    "objects": ("y", lambda: np.empty(4, object), "cannot be shared"),
    "number": ("y", lambda: 1, "a buffer or a view"),
    "none": ("y", lambda: None, "a buffer or a view"),
    "list": ("y", lambda: [0.0] * 4, "Python list"),
    "bytes": ("y", lambda: bytes(16), "Python bytes"),
    "memory": ("amount", lambda: pinned_array(1), "takes a number"),
    "text": ("amount", lambda: "1", "Python str"),
    "complex": ("amount", lambda: 1j, "Python complex"),
    "large": ("amount", lambda: 1e300, "fit"),
    "huge": ("amount", lambda: 10**400, "too large"),
}


@pytest.mark.parametrize("case", BAD_VALUES)
def test_a_bad_value_names_its_port_and_changes_nothing(case, run, stream):
    name, make, reason = BAD_VALUES[case]
    y = run.get_port("y").get_view()
    with pytest.raises(GLib.Error, match=f"port “{name}”.*{reason}"):
        run.get_port(name).set_value(make())
    with pytest.raises(GLib.Error, match=f"port “{name}”.*{reason}"):
        run.launch_with(stream, {"x": vector(0, 0, 0, 0), name: make()})

    assert run.get_launch_count() == 0
    run.launch(stream)
    assert values_of(y, stream) == [11, 12, 13, 14]


def test_bad_names_are_refused(run, stream):
    with fails("INVALID_ARGUMENT", "“z”.*x.*y.*amount"):
        run.launch_with(stream, z=1)
    with fails("INVALID_ARGUMENT", "“amount” is named twice"):
        run.launch_with(stream, {"amount": 1}, amount=2)
    with fails("INVALID_ARGUMENT", "“x”"):
        shifting().add_output("x", memory.allocate(4))
    with fails("INVALID_ARGUMENT", "“z”.*output cannot be a number"):
        shifting().add_output("z", 1)
    with pytest.raises(ValueError, match="null character"):
        run.launch_with(stream, {"amount\0": 1})
    assert run.get_port("amount").get_value() == 10


@pytest.mark.parametrize("call, pattern", [
    (lambda run, stream: run.launch_with(stream=stream), "by position"),
    (lambda run, stream: run.launch_with(stream, ["amount"], [1]), "by position"),
    (lambda run, stream: run.launch_with(stream, [("amount", 1)]), "mapping"),
    (lambda run, stream: run.launch_with(stream, {1: 1}), "must be a str"),
    (lambda run, stream: run.launch_with(None, amount=1), "stream"),
])
def test_a_malformed_call_is_a_type_error(call, pattern, run, stream):
    with pytest.raises(TypeError, match=pattern):
        call(run, stream)


def test_a_port_of_a_closed_executable_says_so(run, stream):
    port = run.get_port("x")
    run.close()
    for call in port.get_value, lambda: port.set_value(pinned_array(0, 0, 0, 0)):
        with fails("CLOSED", "“x”"):
            call()
    with fails("CLOSED"):
        run.launch_with(stream, amount=1)
