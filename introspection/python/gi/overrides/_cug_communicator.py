# SPDX-License-Identifier: LGPL-2.1-or-later
"""Python's form of communicators."""

from __future__ import annotations

from functools import partial
from typing import Any, Awaitable

from gi.overrides import _cug, _cug_async
from gi.overrides._cug_access import take_views
from gi.overrides._cug_interop import as_stream
from gi.overrides._cug_mixins import Array, Callback, Closable, Data, StreamLike
from gi.overrides._cug_publish import Cug, describe, publish
from gi.overrides._cug_streams import Device
from gi.overrides._cug_toolkit import load_nccl
from gi.overrides._cug_values import as_owner
from gi.overrides._cug_waits import call_with_room
from gi.repository import Gio


def prepare_nccl(device: object) -> None:
    if isinstance(device, Cug.Device) and device.get_kind() == Cug.DeviceKind.CUDA:
        load_nccl()


def take_operands(
    subject: object, source: Any, destination: Any, stream: StreamLike, opaque: bool = False
) -> tuple[Any, Any, Cug.Stream]:
    """A call that only moves its elements is opaque: it also takes types that views lack."""
    ours = as_stream(stream, subject)
    source, destination = take_views(subject, ours, opaque, source=source, destination=destination)
    return source, destination, ours


@publish
class Communicator(Cug.Communicator, Closable):
    @staticmethod
    def generate_id(device: Device) -> bytes:
        prepare_nccl(device)
        return _cug.from_bytes(Cug.Communicator.generate_id(device))

    @staticmethod
    def new(
        device: Device, id: Data, rank: int, size: int, cancellable: Gio.Cancellable | None = None
    ) -> Communicator:
        """Joins a group, and waits until all of its ranks have."""
        prepare_nccl(device)
        arguments = device, _cug.to_bytes(id), rank, size, cancellable
        return call_with_room(Cug.Communicator.new, *arguments)

    @staticmethod
    def new_async(
        device: Device,
        id: Data,
        rank: int,
        size: int,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *user_data: object,
    ) -> Awaitable[Communicator]:
        prepare_nccl(device)
        begin = partial(Cug.Communicator.new_async, device, _cug.to_bytes(id), rank, size)
        finish = Cug.Communicator.new_finish
        return _cug_async.start(begin, finish, cancellable, callback, user_data)

    @staticmethod
    def new_from_handle(device: Device, handle: int, owner: object = None) -> Communicator:
        prepare_nccl(device)
        return Cug.Communicator.new_from_handle(device, handle, as_owner(owner))

    def all_reduce(
        self, source: Array, destination: Array, reduction: Cug.Reduction, stream: StreamLike
    ) -> bool:
        *views, ours = take_operands(self, source, destination, stream)
        return call_with_room(super().all_reduce, *views, reduction, ours)

    def reduce(
        self,
        source: Array,
        destination: Array | None,
        reduction: Cug.Reduction,
        root: int,
        stream: StreamLike,
    ) -> bool:
        *views, ours = take_operands(self, source, destination, stream)
        return call_with_room(super().reduce, *views, reduction, root, ours)

    def broadcast(
        self, source: Array | None, destination: Array, root: int, stream: StreamLike
    ) -> bool:
        *views, ours = take_operands(self, source, destination, stream, opaque=True)
        return call_with_room(super().broadcast, *views, root, ours)

    def all_gather(self, source: Array, destination: Array, stream: StreamLike) -> bool:
        *views, ours = take_operands(self, source, destination, stream, opaque=True)
        return call_with_room(super().all_gather, *views, ours)

    def reduce_scatter(
        self, source: Array, destination: Array, reduction: Cug.Reduction, stream: StreamLike
    ) -> bool:
        *views, ours = take_operands(self, source, destination, stream)
        return call_with_room(super().reduce_scatter, *views, reduction, ours)

    def exchange(
        self,
        source: Array | None,
        to_rank: int,
        destination: Array | None,
        from_rank: int,
        stream: StreamLike,
    ) -> bool:
        """Sends to one rank while it receives from one. A rank of -1 leaves that half out."""
        sent, received, ours = take_operands(self, source, destination, stream, opaque=True)
        return call_with_room(super().exchange, sent, to_rank, received, from_rank, ours)

    def __repr__(self) -> str:
        return describe(self, "rank", self.get_rank(), "of", self.get_size())
