# SPDX-License-Identifier: LGPL-2.1-or-later
"""Python's forms of graphs, executables and workspaces."""

from __future__ import annotations

import inspect
from functools import partial
from typing import Any, Awaitable, Sequence

from gi.overrides import _cug, _cug_archive, _cug_async, _cug_claims
from gi.overrides._cug_access import list_swaps, take_buffer, take_views
from gi.overrides._cug_archive import Savable
from gi.overrides._cug_claims import note_derived, note_nested
from gi.overrides._cug_drawing import Drawable
from gi.overrides._cug_interop import as_stream
from gi.overrides._cug_kernels import Blas, Condition
from gi.overrides._cug_memory import Buffer, StridedView
from gi.overrides._cug_mixins import Array, Callback, Closable, Data, FileLike, Progress, StreamLike
from gi.overrides._cug_nodes import (
    After, ChildGraphNode, GemmNode, HostNode, MemcpyNode, MemsetNode, Node
)
from gi.overrides._cug_profile import Profilable
from gi.overrides._cug_publish import Cug, describe, publish
from gi.overrides._cug_streams import Device
from gi.overrides._cug_values import as_file, as_list, as_owner, bind, list_owners
from gi.overrides._cug_waits import call_with_room
from gi.repository import Gio


@publish
class Workspace(Cug.Workspace, Closable):
    def __repr__(self) -> str:
        return describe(self, "of", self.get_size(), "bytes")


@publish
class Graph(Savable, Cug.Graph, Closable, Drawable):
    @staticmethod
    def new_from_handle(device: Device, handle: int, owner: object = None) -> Graph:
        return Cug.Graph.new_from_handle(device, handle, as_owner(owner))

    @staticmethod
    def new_from_file(
        device: Device, file: FileLike, cancellable: Gio.Cancellable | None = None
    ) -> Graph:
        arguments = device, as_file(file)
        return _cug_archive.load(Cug.Graph.new_from_file, *arguments, cancellable=cancellable)

    @staticmethod
    def new_from_file_async(
        device: Device,
        file: FileLike,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *user_data: object,
        progress: Progress | None = None,
    ) -> Awaitable[Graph]:
        begin, finish = Cug.Graph.new_from_file_async, Cug.Graph.new_from_file_finish
        return _cug_archive.start(
            begin, (device, as_file(file)), finish, progress, cancellable, callback, user_data
        )

    def add_memcpy(
        self, after: After, destination: Buffer, source: Buffer, size: int = -1
    ) -> MemcpyNode:
        destination = take_buffer(destination, self, "destination")
        source = take_buffer(source, self, "source")
        return super().add_memcpy(as_list(after, Node), destination, source, size)

    def add_memcpy_views(
        self, after: After, destination: StridedView, source: StridedView
    ) -> MemcpyNode:
        views = take_views(self, opaque=True, destination=destination, source=source)
        return super().add_memcpy_views(as_list(after, Node), *views)

    def add_memset_pattern(self, after: After, destination: Buffer, pattern: Data) -> MemsetNode:
        return self.add_memset(after, destination, _cug.to_bytes(pattern))

    def add_gemm(
        self,
        after: After,
        blas: Blas,
        a: Array,
        b: Array,
        c: Array,
        alpha: float = 1,
        beta: float = 0,
    ) -> GemmNode:
        views = take_views(self, a=a, b=b, c=c)
        return super().add_gemm(as_list(after, Node), blas, *views, alpha, beta)

    def add_host(
        self,
        after: After,
        mode: Cug.CallbackMode,
        func: Callback,
        *user_data: object,
    ) -> HostNode:
        add = partial(_cug.add_host, self, after)
        node = _cug_claims.add_callback(self, add, mode, bind(func, user_data))
        return _cug_claims.note_host_node(node, self)

    def add_child_graph(self, after: After, graph: Graph) -> ChildGraphNode:
        return note_nested(super().add_child_graph(as_list(after, Node), graph), self, graph)

    def add_switch(
        self, after: After, condition: Condition, bodies: Sequence[Graph]
    ) -> Cug.SwitchNode:
        return super().add_switch(as_list(after, Node), condition, as_list(bodies, Graph))

    def clone(self) -> Graph:
        return note_derived(super().clone(), self)

    def keep_alive(self, owner: object) -> bool:
        return all(map(super().keep_alive, list_owners(owner)))

    def instantiate(self, flags: Cug.InstantiateFlags | int = 0) -> GraphExec:
        return note_derived(call_with_room(super().instantiate, Cug.InstantiateFlags(flags)), self)

    def instantiate_with_workspace(
        self, flags: Cug.InstantiateFlags | int, workspace: Workspace
    ) -> GraphExec:
        instantiate = super().instantiate_with_workspace
        return note_derived(
            call_with_room(instantiate, Cug.InstantiateFlags(flags), workspace), self
        )

    def __repr__(self) -> str:
        return describe(self, "of", self.get_node_count(), "nodes")


def takes_after(method: Any) -> bool:
    arguments = method.get_arguments() if hasattr(method, "get_arguments") else ()
    return bool(arguments) and arguments[0].get_name() == "after"


def check_after(add: Any) -> Callback:
    """Wraps one of PyGObject's methods whose first argument lists the nodes to follow."""

    def method(self: Graph, after: After, *arguments: object, **keywords: object) -> Node:
        return add(self, as_list(after, Node), *arguments, **keywords)

    names = ["self"] + [argument.get_name() for argument in add.get_arguments()]
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [inspect.Parameter(name, kind) for name in names if name != "n_after"]
    vars(method)["__signature__"] = inspect.Signature(parameters)
    method.__name__ = method.__qualname__ = add.get_name()
    return method


for name, add in vars(Cug.Graph).items():
    if name not in vars(Graph) and takes_after(add):
        setattr(Graph, name, check_after(add))


@publish
class GraphExec(Profilable, Cug.GraphExec, Closable, Drawable):
    def get_nodes(self) -> list[Node]:
        return _cug_claims.note_host_nodes(super().get_nodes(), self)

    def find_nodes(self, pattern: str) -> list[Node]:
        return _cug_claims.note_host_nodes(super().find_nodes(pattern), self)

    def keep_alive(self, owner: object) -> bool:
        return all(map(super().keep_alive, list_owners(owner)))

    def rebind(self, originals: Sequence[Buffer], replacements: Sequence[Buffer]) -> bool:
        return super().rebind(*list_swaps(originals, replacements, self))

    def update(self, graph: Graph) -> bool:
        super().update(graph)
        _cug_claims.forget_released(self)
        note_derived(self, graph)
        return True

    def upload(self, stream: StreamLike) -> bool:
        return super().upload(as_stream(stream, self))

    def launch_async(
        self,
        stream: StreamLike,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *user_data: object,
    ) -> Awaitable[bool]:
        stream = as_stream(stream, self)
        begin = partial(super().launch_async, stream)
        result = _cug_async.start(begin, self.launch_finish, cancellable, callback, user_data)
        if _cug_claims.list_claims(self):
            _cug_claims.note_launch(self, stream)
        return result

    def __repr__(self) -> str:
        return describe(self, "launched", self.get_launch_count(), "times")
