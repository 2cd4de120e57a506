# SPDX-License-Identifier: LGPL-2.1-or-later
"""What a graph keeps alive, and that a cycle through one of its callbacks is collected."""

import ast
import gc
import re
import weakref

import pytest
from support import INLINE, Cug, GLib, collect, device, held, memory
from test_stubs import CLASSES, list_members

from gi.repository import Gio

MAIN_CONTEXT = Cug.CallbackMode.MAIN_CONTEXT


def capture(record):
    with Cug.GraphBuilder.new(device) as builder:
        record(builder)
    return builder.get_graph()


def by_capture(callback, mode=INLINE):
    return capture(lambda builder: builder.add_callback(mode, callback))


def by_fork(callback):
    def record(builder):
        with builder.fork() as fork:
            fork.add_callback(INLINE, callback)

    return capture(record)


def by_node(callback):
    graph = Cug.Graph.new(device)
    graph.add_host([], INLINE, lambda function: function(), callback)
    return graph


def by_setter(callback):
    graph = Cug.Graph.new(device)
    graph.add_host([], INLINE, int).set_callback(INLINE, callback)
    return graph


def as_child(graph):
    parent = Cug.Graph.new(device)
    parent.add_child_graph([], graph)
    return parent


def as_replaced_child(graph):
    parent = Cug.Graph.new(device)
    parent.add_child_graph([], by_node(int)).set_graph(graph)
    return parent


def as_update(graph):
    run = by_node(int).instantiate()
    run.update(graph)
    return run


def as_launch_on_a_captured_stream(graph):
    stream = Cug.Stream.new(device)
    with Cug.GraphBuilder.new_for_stream(stream) as builder:
        graph.instantiate().launch(stream)
    return builder.get_graph().instantiate()


def as_launch_with(graph):
    return capture(graph.instantiate().launch_with).instantiate()


def as_stored_in_c(graph):
    store = Gio.ListStore.new(Cug.Graph)
    store.append(graph)
    return store


FOLLOWED = {
    "instantiate": lambda graph: graph.instantiate(),
    "workspace": lambda graph: graph.instantiate_with_workspace(0, Cug.Workspace.new(device)),
    "launch_with": as_launch_with,
    "clone": lambda graph: graph.clone().instantiate(),
    "add_child_graph": lambda graph: as_child(graph).instantiate(),
    "embed": lambda graph: capture(lambda builder: builder.embed(graph)).instantiate(),
    "launch": lambda graph: capture(graph.instantiate().launch).instantiate(),
    "update": as_update,
}
KEPT = {
    **FOLLOWED,
    "set_graph": lambda graph: as_replaced_child(graph).instantiate(),
    "get_graph": lambda graph: as_child(graph).get_nodes()[0].get_graph().instantiate(),
    "captured-stream": as_launch_on_a_captured_stream,
}


class Model:
    """Its graph calls one of its methods."""

    def __init__(self, build, calls):
        self.calls = calls
        self.graph = build(self.on_done)

    def on_done(self):
        self.calls.append(self.graph.get_node_count())


class QuietModel(Model):
    def on_done(self):
        self.calls.append(hasattr(self, "graph"))


def settle():
    for _ in range(3):
        collect()


@pytest.mark.parametrize("build, derive", [
    *[(build, "instantiate") for build in (by_capture, by_fork, by_setter)],
    *[(by_node, derive) for derive in FOLLOWED],
])
def test_an_object_whose_graph_calls_it_is_collected(build, derive, stream):
    calls, tracked = [], Cug.TrackingMemoryResource.new(memory)
    model = QuietModel(build, calls)
    model.weights, model.run = tracked.allocate(16), FOLLOWED[derive](model.graph)
    model.run.launch(stream)
    watch = weakref.ref(model)
    del model
    stream.synchronize()
    settle()
    assert (calls, watch(), tracked.get_current_bytes()) == ([True], None, 0)


@pytest.mark.parametrize("find", [
    lambda run, graph: run.get_node(graph.get_nodes()[0]),
    lambda run, graph: run.get_nodes()[0],
    lambda run, graph: run.find_nodes("done")[0],
], ids=["get_node", "get_nodes", "find_nodes"])
def test_a_callback_that_is_set_on_an_executable_is_followed(find, stream):
    calls = []
    model = QuietModel(lambda callback: by_node(int), calls)
    model.graph.get_nodes()[0].name = "done"
    model.run = model.graph.instantiate()
    model.node = find(model.run, model.graph)
    model.node.set_callback(INLINE, model.on_done)
    model.run.launch(stream)
    watch = weakref.ref(model)
    del model
    stream.synchronize()
    settle()
    assert (calls, watch()) == ([True], None)


@pytest.mark.parametrize("derive", KEPT)
def test_whatever_can_still_run_a_callback_keeps_it(derive, stream):
    calls = []
    run = KEPT[derive](QuietModel(by_node, calls).graph)
    settle()
    run.launch(stream)
    stream.synchronize()
    assert calls == [True]


def test_a_graph_that_only_c_has_keeps_its_callback(stream):
    calls = []
    store = as_stored_in_c(QuietModel(by_node, calls).graph)
    settle()
    store[0].instantiate().launch(stream)
    stream.synchronize()
    assert calls == [True]


@pytest.mark.parametrize("method", ["launch", "launch_async", "launch_with"])
def test_a_pending_launch_and_a_posted_call_keep_their_callback(method, stream):
    calls, context = [], GLib.MainContext.default()
    model = Model(lambda callback: by_capture(callback, MAIN_CONTEXT), calls)
    model.run = model.graph.instantiate()
    model.run.upload(stream)
    watch = weakref.ref(model)
    settle()
    with held(stream):
        getattr(model.run, method)(stream)
        del model
        device.collect(wait=False)
        gc.collect()
    settle()
    assert calls == [] and watch() is not None

    while context.iteration(False):
        pass
    settle()
    assert (calls, watch()) == ([1], None)


# These pass no host node on, or pass on the claims of _cug_claims.py.
REVIEWED = {
    "Archive": {"add_graph", "get_graph"},
    "ChildGraphNode": {"get_graph", "set_graph"},
    "ConditionalNode": {"get_body", "set_body"},
    "Graph": {
        "add_child_graph", "add_if", "add_if_else", "add_switch", "add_while", "clone",
        "instantiate", "instantiate_with_workspace", "new", "new_from_file",
        "new_from_file_async", "new_from_file_finish", "new_from_handle",
    },
    "GraphBuilder": {
        "add_if", "add_if_else", "add_switch", "add_while", "embed", "end", "get_graph"
    },
    "GraphExec": {
        "launch", "launch_async", "launch_with", "profile", "profile_async", "update", "upload"
    },
    "TorchFunction": {"executable", "graph"},
}


def test_each_method_that_can_pass_a_callback_on_is_reviewed():
    found = {
        name: {
            member
            for member, stub in list_members(node).items()
            if isinstance(stub, ast.FunctionDef)
            if re.search(r"\bGraph(Exec)?\b" + "|Stream" * (name == "GraphExec"), ast.unparse(stub))
        }
        for name, node in CLASSES.items()
    }
    assert {name: members for name, members in found.items() if members} == REVIEWED


@pytest.mark.parametrize("on_builder", [False, True])
@pytest.mark.parametrize("pack", [
    lambda buffer: [buffer],
    lambda buffer: {"layers": [(1, buffer.view("f4"))]},
], ids=["list", "nested"])
def test_keep_alive_keeps_the_memory_of_closed_buffers_in_a_container(pack, on_builder):
    tracked = Cug.TrackingMemoryResource.new(memory)
    with tracked.allocate(16) as buffer:
        graph = capture(lambda builder: on_builder and builder.keep_alive(pack(buffer)))
        assert on_builder or graph.keep_alive(pack(buffer))
    settle()
    assert tracked.get_current_bytes() == 16
    graph.close()
    del graph
    settle()
    assert tracked.get_current_bytes() == 0
