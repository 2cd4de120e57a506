# SPDX-License-Identifier: LGPL-2.1-or-later
"""Python's forms of programs, kernels, products and conditions."""

from __future__ import annotations

import numbers
import os
import weakref
from functools import partial
from typing import Any, Awaitable, Iterable, Sequence

from gi.overrides import _cug, _cug_async
from gi.overrides._cug_access import take_buffer, take_views
from gi.overrides._cug_interop import as_stream
from gi.overrides._cug_mixins import Array, Callback, Closable, Data, StreamLike
from gi.overrides._cug_publish import Cug, describe, publish
from gi.overrides._cug_streams import Device
from gi.overrides._cug_values import as_bytes, as_file, as_list, pad_to_three
from gi.overrides._cug_waits import call_aside, call_with_room
from gi.repository import Gio

# The names that each program has been asked for. With an attribute of its own, PyGObject would take
# the GIL whenever one of the program's kernels is released.
loaded_kernels: weakref.WeakKeyDictionary[Program, set[str]] = weakref.WeakKeyDictionary()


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
        views = take_views(self, stream, a=a, b=b, c=c)
        return call_with_room(super().gemm, *views, alpha, beta, stream)


@publish
class Condition(Cug.Condition):
    @staticmethod
    def new(default_value: int = 0) -> Condition:
        return Cug.Condition.new(default_value)

    @staticmethod
    def new_from_buffer(buffer: Cug.Buffer) -> Condition:
        return Cug.Condition.new_from_buffer(take_buffer(buffer, None, "buffer"))
