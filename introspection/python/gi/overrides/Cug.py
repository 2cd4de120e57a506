# SPDX-License-Identifier: LGPL-2.1-or-later
"""The classes that Python extends, which PyGObject needs in one module of this name.

The hot methods are in C, in _cug.
"""

from __future__ import annotations

import atexit
import contextlib
import inspect
import numbers
import os
import weakref
from functools import partial
from typing import (
    Any, Awaitable, ContextManager, Iterable, Iterator, Protocol, Self, Sequence, Union
)

from gi.module import get_introspection_module
from gi.overrides import (
    _cug, _cug_async, _cug_claims, _cug_interop, _cug_resources, _cug_torch, override
)
from gi.overrides._cug_access import list_buffers, list_swaps
from gi.overrides._cug_claims import note_derived, note_nested, note_part
from gi.overrides._cug_interop import as_data_type, as_stream, as_view
from gi.overrides._cug_mixins import (
    Array, Callback, Closable, Data, DataTypeLike, Shareable, Waitable
)
from gi.overrides._cug_values import (
    as_bytes, as_doubles, as_file, as_list, as_owner, as_shape, bind, list_owners, pad_to_three
)
from gi.overrides._cug_waits import call_aside, call_with_room
from gi.repository import Gio, GLib

# PyGObject's classes, under the name that their overrides derive from.
Cug: Any = get_introspection_module("Cug")

__all__: list[str] = []


class StreamLike(Protocol):
    def __cuda_stream__(self) -> tuple[int, int]:
        ...


After = Union[Sequence["Node"], "Node", None]
Memories = Union[Iterable[Array], Array, None]

# The names that each program has been asked for. With an attribute of its own, PyGObject would take
# the GIL whenever one of the program's kernels is released.
loaded_kernels: weakref.WeakKeyDictionary[Program, set[str]] = weakref.WeakKeyDictionary()


def publish(cls: Any) -> Any:
    # Recent PyGObjects search the bases for this whenever they wrap an object, which would be a
    # fifth of the cost of an allocation.
    for base in cls.__mro__:
        if "do_dispose" in vars(base):
            cls.do_dispose = vars(base)["do_dispose"]

    __all__.append(cls.__name__)
    return override(cls)


def describe(instance: object, *details: object) -> str:
    return f"<Cug.{' '.join(map(str, (type(instance).__name__, *details)))}>"


@publish
class Device(Waitable, Cug.Device):
    @staticmethod
    def new_for_context(handle: int, owner: object = None) -> Device:
        return Cug.Device.new_for_context(handle, as_owner(owner))

    def collect(self, wait: bool = True) -> bool:
        return _cug.wait_in(super().collect, (wait,))

    def synchronize(self) -> bool:
        return _cug.wait_in(super().synchronize, ())

    def __repr__(self) -> str:
        return describe(self, f"{self.get_kind().value_nick}:{self.get_id()}", self.get_name())


@publish
class Event(Waitable, Cug.Event, Closable):
    @staticmethod
    def new(device: Device, flags: Cug.EventFlags | int = 0) -> Event:
        return Cug.Event.new(device, Cug.EventFlags(flags))

    @staticmethod
    def new_from_ipc(device: Device, descriptor: Data) -> Event:
        return Cug.Event.new_from_ipc(device, _cug.to_bytes(descriptor))

    def elapsed_since(self, start: Event) -> float:
        return _cug.wait_in(super().elapsed_since, (start,))

    def synchronize(self) -> bool:
        return _cug.wait_in(super().synchronize, ())

    def export_ipc(self) -> bytes:
        return _cug.from_bytes(super().export_ipc())


@publish
class Stream(Waitable, Cug.Stream, Closable):
    @staticmethod
    def new_from_handle(device: Device, handle: int, owner: object = None) -> Stream:
        return Cug.Stream.new_from_handle(device, handle, as_owner(owner))

    @staticmethod
    def from_external(stream: StreamLike, device: Device | None = None) -> Stream:
        """Wraps another library's stream once, where passing it would wrap it for each call."""
        return as_stream(stream, device)

    def get_handle(self) -> int:
        handle = super().get_handle()
        _cug_interop.share_stream(self, handle)
        return handle

    def wait_stream(self, other: StreamLike) -> bool:
        return super().wait_stream(as_stream(other, self))

    def add_callback(self, mode: Cug.CallbackMode, func: Callback, *user_data: object) -> bool:
        add = partial(_cug.add_callback, self)
        return _cug_claims.add_callback(self, add, mode, bind(func, user_data))

    def close(self) -> None:
        _cug_interop.unshare_stream(self)
        super().close()

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.get_handle()

    def __repr__(self) -> str:
        return describe(self, "capturing on" if self.is_capturing() else "on", self.get_device())


@publish
class Buffer(Cug.Buffer, Closable, Shareable):
    @staticmethod
    def new_from_address(device: Device, address: int, size: int, owner: object = None) -> Buffer:
        return Cug.Buffer.new_from_address(device, address, size, as_owner(owner))

    @staticmethod
    def new_from_address_read_only(
        device: Device, address: int, size: int, owner: object = None
    ) -> Buffer:
        return Cug.Buffer.new_from_address_read_only(device, address, size, as_owner(owner))

    @staticmethod
    def new_from_ipc(resource: MemoryResource, descriptor: Data) -> Buffer:
        return Cug.Buffer.new_from_ipc(resource, _cug.to_bytes(descriptor))

    def export_ipc(self) -> bytes:
        return _cug.from_bytes(super().export_ipc())

    @staticmethod
    def copy_batch(
        destinations: Sequence[Buffer], sources: Sequence[Buffer], stream: StreamLike
    ) -> bool:
        destinations, sources = as_list(destinations, Buffer), as_list(sources, Buffer)
        stream = as_stream(stream, next(iter(destinations), None))
        return Cug.Buffer.copy_batch(destinations, sources, stream)

    def view(
        self, data_type: DataTypeLike, shape: int | Iterable[int] | None = None
    ) -> StridedView:
        """Views the buffer as a row-major array; by default, all of it in one dimension."""
        data_type = as_data_type(data_type)
        if shape is None:
            # Rounded up, so that a ragged end is an error and not cut off.
            shape = -(-self.get_size() // max(Cug.data_type_get_size(data_type), 1))
        return StridedView.new(self, data_type, shape)

    def _as_view(self) -> StridedView:
        return self.view(Cug.DataType.UINT8)

    def map(self) -> memoryview:
        """Gives the host the memory itself, with no copy and no wait."""
        super().map()  # for the library's own error
        return memoryview(self)

    def fill_pattern(self, pattern: Data, stream: StreamLike) -> bool:
        return super().fill_pattern(_cug.to_bytes(pattern), as_stream(stream, self))

    def fill_number(self, value: complex, data_type: DataTypeLike, stream: StreamLike) -> bool:
        return self.view(data_type).fill(value, stream)

    def write_numbers(
        self, numbers: Iterable[float], data_type: DataTypeLike, stream: StreamLike
    ) -> bool:
        arguments = as_doubles(numbers), as_data_type(data_type), as_stream(stream, self)
        return call_with_room(super().write_numbers, *arguments)

    def synchronize(self) -> bool:
        return _cug.wait_in(super().synchronize, ())

    def mark_used(self, stream: StreamLike) -> bool:
        return super().mark_used(as_stream(stream, self))

    def prefetch(self, location: Device | None, stream: StreamLike) -> bool:
        return super().prefetch(location, as_stream(stream, self))

    def discard(self, stream: StreamLike) -> bool:
        return super().discard(as_stream(stream, self))

    def write_async(
        self,
        bytes: Data,
        stream: StreamLike,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *user_data: object,
    ) -> Awaitable[bool]:
        begin = partial(super().write_async, _cug.to_bytes(bytes), as_stream(stream, self))
        return _cug_async.start(begin, self.write_finish, cancellable, callback, user_data)

    def read_async(
        self,
        stream: StreamLike,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *user_data: object,
    ) -> Awaitable[bytes]:
        begin = partial(super().read_async, as_stream(stream, self))
        return _cug_async.start(begin, self.read_finish, cancellable, callback, user_data)

    def read_finish(self, result: Gio.AsyncResult) -> bytes:
        return _cug.from_bytes(super().read_finish(result))

    def __repr__(self) -> str:
        if self.is_closed():
            return describe(self, "closed")
        return describe(self, "of", self.get_size(), "bytes,", self.get_kind().value_nick)


@publish
class StridedView(Cug.StridedView, Shareable):
    @staticmethod
    def new(buffer: Buffer, data_type: DataTypeLike, shape: int | Iterable[int]) -> StridedView:
        return Cug.StridedView.new(buffer, as_data_type(data_type), as_shape(shape))

    @staticmethod
    def new_strided(
        buffer: Buffer,
        data_type: DataTypeLike,
        shape: int | Iterable[int],
        strides: int | Iterable[int],
        offset: int = 0,
    ) -> StridedView:
        return Cug.StridedView.new_strided(
            buffer, as_data_type(data_type), as_shape(shape), as_shape(strides), offset
        )

    @staticmethod
    def from_array(
        array: Array, stream: StreamLike | None, device: Device | None = None
    ) -> StridedView:
        """Views another library's array, and orders stream after that library's work on it."""
        if stream is None:
            return as_view(array, None, device)

        ours = as_stream(stream, device)
        return as_view(array, ours, ours)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.get_shape())

    @property
    def strides(self) -> tuple[int, ...]:
        return tuple(self.get_strides())

    def _as_view(self) -> StridedView:
        return self

    def copy_to(self, destination: Array, stream: StreamLike) -> bool:
        stream = as_stream(stream, self)
        return super().copy_to(as_view(destination, stream, self), stream)

    def __repr__(self) -> str:
        return describe(self, f"{self.get_data_type().value_nick}{self.get_shape()}")


@publish
class MemoryResource(Cug.MemoryResource, Closable):
    def __init__(self, **properties: Any) -> None:
        if self.__info__.get_name() == "MemoryResource":
            _cug_resources.check_complete(type(self))
        super().__init__(**properties)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        _cug_resources.guard_methods(cls)

    def deallocate(self, buffer: Buffer, stream: StreamLike | None = None) -> bool:
        return super().deallocate(buffer, None if stream is None else as_stream(stream, buffer))


@publish
class PoolMemoryResource(Cug.PoolMemoryResource):
    @staticmethod
    def new_from_ipc(device: Device, descriptor: Data, fd: int) -> PoolMemoryResource:
        return Cug.PoolMemoryResource.new_from_ipc(device, _cug.to_bytes(descriptor), fd)

    def export_ipc(self) -> tuple[bytes, int]:
        descriptor, fd = super().export_ipc()
        return _cug.from_bytes(descriptor), fd

    def trim(self, keep: int = 0) -> bool:
        return super().trim(keep)


@publish
class VirtualMemoryResource(Cug.VirtualMemoryResource):
    def grow(self, buffer: Buffer, size: int) -> bool:
        return call_with_room(super().grow, buffer, size)


@publish
class LaunchConfig(Cug.LaunchConfig):
    def __new__(
        cls, grid: int | Iterable[int], block: int | Iterable[int], **options: Any
    ) -> LaunchConfig:
        return cls.new(grid, block, **options)

    def __init__(self, *arguments: object, **options: object) -> None:
        """PyGObject's own would warn of the arguments."""

    @staticmethod
    def new(
        grid: int | Iterable[int],
        block: int | Iterable[int],
        *,
        shared_memory: int = 0,
        cluster: int | Iterable[int] | None = None,
        cooperative: bool = False,
    ) -> LaunchConfig:
        """Takes each size as a number, or as up to three."""
        self = Cug.LaunchConfig.new_3d(*pad_to_three(grid), *pad_to_three(block))
        if shared_memory:
            self.set_shared_memory(shared_memory)
        if cluster is not None:
            self.set_cluster(*pad_to_three(cluster))
        if cooperative:
            self.set_cooperative(True)
        return self

    def __repr__(self) -> str:
        return describe(
            self,
            f"grid={self.grid_x, self.grid_y, self.grid_z}",
            f"block={self.block_x, self.block_y, self.block_z}",
        )


@publish
class ProgramOptions(Cug.ProgramOptions):
    def add_define(self, name: str, value: str | float | None = None) -> None:
        if isinstance(value, numbers.Real):
            value = str(+value)  # True is 1
        super().add_define(name, value)

    def add_include_path(self, path: str | os.PathLike[str]) -> None:
        super().add_include_path(os.fspath(path))


@publish
class Program(Cug.Program, Closable):
    @staticmethod
    def new(device: Device, source: str, options: Cug.ProgramOptions | None = None) -> Program:
        return Program.new_full(device, source, options)

    @staticmethod
    def new_full(device: Device, source: str, options: Cug.ProgramOptions | None) -> Program:
        return call_aside(Cug.Program.new_full, device, source, options)

    @staticmethod
    def new_from_file(
        device: Device,
        file: Gio.File | str | os.PathLike[str],
        options: Cug.ProgramOptions | None = None,
    ) -> Program:
        return call_aside(Cug.Program.new_from_file, device, as_file(file), options)

    @staticmethod
    def new_from_binary(
        device: Device, binary: Data, options: Cug.ProgramOptions | None = None
    ) -> Program:
        return Program.new_from_binary_full(device, binary, options)

    @staticmethod
    def new_from_binary_full(
        device: Device, binary: Data, options: Cug.ProgramOptions | None
    ) -> Program:
        return call_aside(Cug.Program.new_from_binary_full, device, _cug.to_bytes(binary), options)

    @staticmethod
    def new_async(
        device: Device,
        source: str,
        options: Cug.ProgramOptions | None = None,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *user_data: object,
    ) -> Awaitable[Program]:
        begin = partial(Cug.Program.new_async, device, source, options)
        return _cug_async.start(begin, Cug.Program.new_finish, cancellable, callback, user_data)

    @staticmethod
    def new_from_file_async(
        device: Device,
        file: Gio.File | str | os.PathLike[str],
        options: Cug.ProgramOptions | None = None,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *user_data: object,
    ) -> Awaitable[Program]:
        begin = partial(Cug.Program.new_from_file_async, device, as_file(file), options)
        finish = Cug.Program.new_from_file_finish
        return _cug_async.start(begin, finish, cancellable, callback, user_data)

    @staticmethod
    def new_from_binary_async(
        device: Device,
        binary: Data,
        options: Cug.ProgramOptions | None = None,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *user_data: object,
    ) -> Awaitable[Program]:
        begin = partial(Cug.Program.new_from_binary_async, device, _cug.to_bytes(binary), options)
        finish = Cug.Program.new_from_binary_finish
        return _cug_async.start(begin, finish, cancellable, callback, user_data)

    @staticmethod
    def link(programs: Sequence[Program]) -> Program:
        return call_aside(Cug.Program.link, as_list(programs, Program))

    @staticmethod
    def link_async(
        programs: Sequence[Program],
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *user_data: object,
    ) -> Awaitable[Program]:
        begin = partial(Cug.Program.link_async, as_list(programs, Program))
        finish = Cug.Program.link_finish
        return _cug_async.start(begin, finish, cancellable, callback, user_data)

    def get_kernel(self, name: str) -> Kernel:
        loaded = loaded_kernels.setdefault(self, set())
        if name in loaded:
            return super().get_kernel(name)

        kernel = call_aside(super().get_kernel, name)
        loaded.add(name)
        return kernel

    def get_binary(self) -> bytes | None:
        return as_bytes(super().get_binary())


@publish
class Kernel(Cug.Kernel, Closable):
    def get_occupancy(self, block_size: int, shared_memory: int = 0) -> int:
        return super().get_occupancy(block_size, shared_memory)

    def suggest_config(self, shared_memory: int = 0) -> LaunchConfig:
        return super().suggest_config(shared_memory)

    def __repr__(self) -> str:
        parameters = ", ".join(parameter.to_string() for parameter in self.get_parameters())
        return describe(self, f"{self.get_name()}({parameters})")


@publish
class Blas(Cug.Blas, Closable):
    @staticmethod
    def new(device: Device) -> Blas:
        return call_aside(Cug.Blas.new, device)

    def gemm(
        self,
        a: Array,
        b: Array,
        c: Array,
        alpha: float = 1,
        beta: float = 0,
        stream: StreamLike | None = None,
    ) -> bool:
        """Sets c to alpha * a @ b + beta * c. The stream must be given."""
        if stream is None:
            raise TypeError("gemm() needs a stream: pass it as stream=, or after alpha and beta")

        stream = as_stream(stream, self)
        views = [as_view(matrix, stream, self) for matrix in (a, b, c)]
        return call_with_room(super().gemm, *views, alpha, beta, stream)


@publish
class Condition(Cug.Condition):
    @staticmethod
    def new(default_value: int = 0) -> Condition:
        return Cug.Condition.new(default_value)


@publish
class Node(Cug.Node):
    @property
    def name(self) -> str | None:
        return self.get_name()

    @name.setter
    def name(self, name: str | None) -> None:
        self.set_name(name)

    @property
    def label(self) -> str | None:
        return self.get_label()

    @label.setter
    def label(self, label: str | None) -> None:
        self.set_label(label)

    @property
    def enabled(self) -> bool:
        return self.get_enabled()

    @enabled.setter
    def enabled(self, enabled: bool) -> None:
        self.set_enabled(enabled)

    def declare_access(self, reads: Memories = None, writes: Memories = None) -> bool:
        """Takes buffers, views, arrays and memory ports."""
        return super().declare_access(list_buffers(reads, self), list_buffers(writes, self))

    def rebind(self, originals: Memories, replacements: Memories) -> bool:
        return super().rebind(*list_swaps(originals, replacements, self))

    def __repr__(self) -> str:
        return describe(self, self.to_string())


@publish
class KernelNode(Cug.KernelNode):
    def get_argument(self, index: int) -> Any:
        """Gets a number, a buffer, a view, a condition, the bytes of a struct, or None."""
        value = super().get_argument(index)[1]
        if isinstance(value, GLib.Variant):
            return value.unpack()
        return _cug.from_bytes(value) if isinstance(value, GLib.Bytes) else value


@publish
class MemcpyNode(Cug.MemcpyNode):
    def update_views(
        self, destination: StridedView | None = None, source: StridedView | None = None
    ) -> bool:
        return super().update_views(destination, source)


@publish
class MemsetNode(Cug.MemsetNode):
    def get_pattern(self) -> bytes | None:
        return as_bytes(super().get_pattern())

    def set_pattern(self, pattern: Data) -> bool:
        return super().set_pattern(_cug.to_bytes(pattern))


@publish
class GemmNode(Cug.GemmNode):
    def update(
        self,
        a: StridedView | None = None,
        b: StridedView | None = None,
        c: StridedView | None = None,
        alpha: float | None = None,
        beta: float | None = None,
    ) -> bool:
        alpha = self.get_alpha() if alpha is None else alpha
        return super().update(a, b, c, alpha, self.get_beta() if beta is None else beta)


@publish
class HostNode(Cug.HostNode):
    def set_callback(self, mode: Cug.CallbackMode, func: Callback, *user_data: object) -> bool:
        owner, replace = _cug_claims.get_host_owner(self), partial(_cug.set_callback, self)
        _cug_claims.forget_released(owner)
        return _cug_claims.add_callback(owner, replace, mode, bind(func, user_data))


@publish
class ChildGraphNode(Cug.ChildGraphNode):
    def get_graph(self) -> Graph | None:
        return note_part(super().get_graph())

    def set_graph(self, graph: Graph) -> bool:
        return note_nested(super().set_graph(graph), None, graph)


@publish
class Port(Cug.Port):
    @property
    def name(self) -> str:
        return self.get_name()

    @property
    def direction(self) -> Cug.PortDirection:
        return self.get_direction()

    def get_value(self) -> Any:
        """Gets a view, a buffer if the port has no type, or a number."""
        return super().get_value()[1]

    def __repr__(self) -> str:
        return describe(self, self.direction.value_nick, repr(self.name))


@publish
class Workspace(Cug.Workspace, Closable):
    def __repr__(self) -> str:
        return describe(self, "of", self.get_size(), "bytes")


@publish
class Graph(Cug.Graph, Closable):
    @staticmethod
    def new_from_handle(device: Device, handle: int, owner: object = None) -> Graph:
        return Cug.Graph.new_from_handle(device, handle, as_owner(owner))

    def add_memcpy(
        self, after: After, destination: Buffer, source: Buffer, size: int = -1
    ) -> MemcpyNode:
        return super().add_memcpy(as_list(after, Node), destination, source, size)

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
        views = [as_view(matrix, None, self) for matrix in (a, b, c)]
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


@publish
class GraphExec(Cug.GraphExec, Closable):
    def get_nodes(self) -> list[Node]:
        return _cug_claims.note_host_nodes(super().get_nodes(), self)

    def find_nodes(self, pattern: str) -> list[Node]:
        return _cug_claims.note_host_nodes(super().find_nodes(pattern), self)

    def keep_alive(self, owner: object) -> bool:
        return all(map(super().keep_alive, list_owners(owner)))

    def rebind(self, originals: Sequence[Buffer], replacements: Sequence[Buffer]) -> bool:
        return super().rebind(as_list(originals, Buffer), as_list(replacements, Buffer))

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


@contextlib.contextmanager
def open_label(builder: GraphBuilder, text: str) -> Iterator[None]:
    builder.push_label(text)
    try:
        yield
    except BaseException:
        # The failure may have ruined the capture, which a second error would only hide.
        with contextlib.suppress(GLib.Error):
            builder.pop_label()
        raise

    # The end of a capture closes its labels.
    if builder.is_capturing():
        builder.pop_label()


@publish
class GraphBuilder(Cug.GraphBuilder):
    # Not is_capturing(): a block must still report a capture that other code has stopped.
    _is_begun = False
    _parent: GraphBuilder | None = None
    _claims: set[_cug_claims.Anchor] | None = None

    @staticmethod
    def new_for_stream(stream: StreamLike, device: Device | None = None) -> GraphBuilder:
        return Cug.GraphBuilder.new_for_stream(as_stream(stream, device))

    def begin(self, mode: Cug.CaptureMode = Cug.CaptureMode.RELAXED) -> bool:
        super().begin(Cug.CaptureMode(mode))
        self._is_begun, self._parent, self._claims = True, None, set()
        return True

    def end(self) -> Graph:
        self._is_begun = False
        graph = note_derived(super().end(), self)
        self._forget_claims()
        return graph

    def abort(self) -> None:
        self._is_begun = False
        super().abort()
        self._forget_claims()

    def _forget_claims(self) -> None:
        if self._claims is not None:
            self._claims.clear()
        self._claims = None

    def fork(self) -> GraphBuilder:
        fork = super().fork()
        fork._parent, fork._claims = self, self._claims
        return fork

    def add_switch(self, condition: Condition, bodies: Sequence[Graph]) -> Cug.SwitchNode:
        return super().add_switch(condition, as_list(bodies, Graph))

    def embed(self, graph: Graph) -> ChildGraphNode:
        return note_nested(super().embed(graph), self, graph)

    def join(self, other: StreamLike) -> bool:
        return super().join(as_stream(other, self))

    def keep_alive(self, owner: object) -> bool:
        return all(map(super().keep_alive, list_owners(owner)))

    def label(self, text: str) -> ContextManager[None]:
        """Labels the nodes that the block records, within the labels that are open."""
        return open_label(self, text)

    def capture_torch(self) -> ContextManager[Any]:
        """Records PyTorch's operations, whose temporaries come from a pool that the graph keeps.

        If the builder is not capturing yet, the block also begins and ends the capture.
        """
        return _cug_torch.capture(self)

    def __enter__(self) -> Self:
        if self._parent is None or not self.is_capturing():
            self.begin()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._parent is not None:
            # After an exception the fork stays unjoined, so half a branch cannot become a graph.
            if exception[0] is None and self.is_capturing():
                self._parent.join(self)
        elif exception[0] is not None:
            self.abort()
        elif self._is_begun:
            self.end()


_cug.attach_methods()
for name, add in vars(Cug.Graph).items():
    if name not in vars(Graph) and takes_after(add):
        setattr(Graph, name, check_after(add))

atexit.register(_cug.stop_callbacks)
