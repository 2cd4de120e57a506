# SPDX-License-Identifier: LGPL-2.1-or-later
"""Python's forms of buffers, views and memory resources."""

from __future__ import annotations

from functools import partial
from typing import Any, Awaitable, Iterable, Sequence

from gi.overrides import _cug, _cug_async, _cug_resources
from gi.overrides._cug_access import list_items, take_buffer, take_view
from gi.overrides._cug_interop import as_data_type, as_stream, as_view
from gi.overrides._cug_mixins import (
    Array, Callback, Closable, Data, DataTypeLike, Shareable, StreamLike
)
from gi.overrides._cug_publish import Cug, describe, publish
from gi.overrides._cug_streams import Device
from gi.overrides._cug_values import as_doubles, as_owner, as_shape
from gi.overrides._cug_waits import call_with_room
from gi.repository import Gio, GObject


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
        to, origins = list_items(destinations), list_items(sources)
        ours = (item for item in (stream, *to, *origins) if isinstance(item, GObject.Object))
        subject = next(ours, None)
        stream = as_stream(stream, subject)
        return Cug.Buffer.copy_batch(
            [take_buffer(item, subject, "Each destination", stream) for item in to],
            [take_buffer(item, subject, "Each source", stream) for item in origins],
            stream,
        )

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
        buffer = take_buffer(buffer, None, "buffer")
        return Cug.StridedView.new(buffer, as_data_type(data_type), as_shape(shape))

    @staticmethod
    def new_strided(
        buffer: Buffer,
        data_type: DataTypeLike,
        shape: int | Iterable[int],
        strides: int | Iterable[int],
        offset: int = 0,
    ) -> StridedView:
        buffer = take_buffer(buffer, None, "buffer")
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
        destination = take_view(destination, self, "destination", stream, opaque=True)
        return super().copy_to(destination, stream)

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
