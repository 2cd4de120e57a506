# SPDX-License-Identifier: LGPL-2.1-or-later
"""Writing the properties of nodes, and binding them."""

import pytest
from support import ONE_THREAD, Cug, GLib, device, get_kernel, read, run_python, upload

from gi.repository import GObject

REFUSALS = """
from support import *

graph, buffer = Cug.Graph.new(device), memory.allocate(4)
node = graph.add_memset([], buffer, 7, 1)
node.connect("notify", print)
node.props.value = 256
node.props.destination = None
print(node.props.value, node.props.destination is buffer)
"""


class Slider(GObject.Object):
    position = GObject.Property(type=float)


def watch(node):
    names = []
    node.connect("notify", lambda node, spec: names.append(spec.name))
    return names


@pytest.fixture
def graph():
    return Cug.Graph.new(device)


def test_a_write_changes_the_next_launch_and_notifies_once(graph, stream):
    number = upload([0], "i4")
    fill = graph.add_memset([], number, 1, 4)
    run = graph.instantiate()
    node = run.get_node(fill)
    notified = watch(node)

    node.props.value = 3
    node.props.value = 3
    run.launch(stream)
    assert read(number, stream, "i4") == [3]
    assert sorted(notified) == ["pattern", "value"]
    assert fill.props.value == 1


def test_objects_and_boxed_values_are_written(graph, stream):
    old, values = upload([0, 0]), upload([1, 1])
    fill = graph.add_memset([], old, 0, 4)
    add = graph.add_kernel([fill], get_kernel("add"), ONE_THREAD, [values, 5, 2])

    fill.props.destination = values
    fill.props.pattern = GLib.Bytes.new(b"\0\0\0\x40")
    add.props.config = Cug.LaunchConfig.new(1, 2)
    graph.instantiate().launch(stream)
    assert read(values, stream) == [7, 7]


def test_a_slider_drives_a_factor(graph, stream):
    a, result, slider = upload([4]).view("f4", (1, 1)), upload([0]), Slider()
    gemm = graph.add_gemm([], Cug.Blas.new(device), a, a, result.view("f4", (1, 1)))
    run = graph.instantiate(Cug.InstantiateFlags.ALLOW_REBUILD)
    node = run.get_node(gemm)

    slider.bind_property("position", node, "alpha")
    slider.props.position = 0.25
    run.launch(stream)
    assert read(result, stream) == [4]


def test_a_refused_write_warns_once_and_changes_nothing():
    result = run_python("-c", REFUSALS)
    value, destination = filter(None, result.stderr.splitlines())
    assert (result.returncode, result.stdout) == (0, "7 True\n")
    assert "CugMemsetNode:value: The value 256 does not fit" in value
    assert "CugMemsetNode:destination: It takes a CugBuffer, not NULL" in destination
