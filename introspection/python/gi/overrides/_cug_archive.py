# SPDX-License-Identifier: LGPL-2.1-or-later
"""Python's form of archives, and the saving and loading that graphs have too."""

from __future__ import annotations

from functools import partial
from typing import Any, Awaitable, Callable

from gi.overrides import _cug, _cug_async
from gi.overrides._cug_claims import note_derived
from gi.overrides._cug_interop import as_stream
from gi.overrides._cug_mixins import Callback, Closable, Data, FileLike, Progress, StreamLike
from gi.overrides._cug_publish import Cug, describe, publish
from gi.overrides._cug_streams import Device
from gi.overrides._cug_values import as_file
from gi.overrides._cug_waits import call_aside, call_aside_until_cancelled, call_with_room
from gi.repository import Gio


def load(function: Callable[..., Any], *arguments: object, cancellable: Gio.Cancellable) -> Any:
    """Loading may compile, and so is done aside."""
    return call_with_room(call_aside_until_cancelled, partial(function, *arguments), cancellable)


def start(
    function: Callable[..., None],
    arguments: tuple[object, ...],
    finish: Callable[..., Any],
    progress: Progress | None,
    cancellable: Gio.Cancellable | None,
    callback: Callback | None,
    user_data: tuple[object, ...],
) -> Any:
    """Is _cug_async.start() for a function that reports its progress."""
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be callable or None, not {type(progress).__name__}")
    if progress is not None and callback is None:
        progress = _cug_async.on_running_loop(progress)

    # PyGObject takes the data of any callback but the last as a tuple.
    def begin(cancellable: Gio.Cancellable | None, *callback_and_data: object) -> None:
        function(*arguments, cancellable, progress, (), *callback_and_data)

    return _cug_async.start(begin, finish, cancellable, callback, user_data)


class Savable:
    __slots__ = ()

    def save(
        self: Any, file: FileLike, stream: StreamLike, cancellable: Gio.Cancellable | None = None
    ) -> bool:
        save = super().save  # type: ignore[misc]
        return call_with_room(save, as_file(file), as_stream(stream, self), cancellable)

    def save_async(
        self: Any,
        file: FileLike,
        stream: StreamLike,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *user_data: object,
        progress: Progress | None = None,
    ) -> Awaitable[bool]:
        save = super().save_async  # type: ignore[misc]
        arguments = as_file(file), as_stream(stream, self)
        return start(save, arguments, self.save_finish, progress, cancellable, callback, user_data)


@publish
class Archive(Savable, Cug.Archive, Closable):
    @staticmethod
    def new_from_file(
        device: Device, file: FileLike, cancellable: Gio.Cancellable | None = None
    ) -> Archive:
        return load(Cug.Archive.new_from_file, device, as_file(file), cancellable=cancellable)

    @staticmethod
    def new_from_bytes(device: Device, bytes: Data) -> Archive:
        return call_with_room(call_aside, Cug.Archive.new_from_bytes, device, _cug.to_bytes(bytes))

    @staticmethod
    def new_from_file_async(
        device: Device,
        file: FileLike,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *user_data: object,
        progress: Progress | None = None,
    ) -> Awaitable[Archive]:
        begin, finish = Cug.Archive.new_from_file_async, Cug.Archive.new_from_file_finish
        arguments = device, as_file(file)
        return start(begin, arguments, finish, progress, cancellable, callback, user_data)

    @staticmethod
    def new_from_bytes_async(
        device: Device,
        bytes: Data,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *user_data: object,
        progress: Progress | None = None,
    ) -> Awaitable[Archive]:
        begin, finish = Cug.Archive.new_from_bytes_async, Cug.Archive.new_from_bytes_finish
        arguments = device, _cug.to_bytes(bytes)
        return start(begin, arguments, finish, progress, cancellable, callback, user_data)

    @staticmethod
    def inspect(file: FileLike, cancellable: Gio.Cancellable | None = None) -> dict[str, Any]:
        """Describes what a file holds, with no device and without running any of it."""
        inspect = partial(Cug.Archive.inspect, as_file(file))
        return call_aside_until_cancelled(inspect, cancellable).unpack()

    def add_graph(self, name: str, graph: Cug.Graph) -> bool:
        super().add_graph(name, graph)
        note_derived(self, graph)
        return True

    def get_graph(self, name: str) -> Cug.Graph:
        return note_derived(super().get_graph(name), self)

    def to_bytes(self, stream: StreamLike) -> bytes:
        return _cug.from_bytes(call_with_room(super().to_bytes, as_stream(stream, self)))

    def to_bytes_async(
        self,
        stream: StreamLike,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *user_data: object,
        progress: Progress | None = None,
    ) -> Awaitable[bytes]:
        begin, finish = super().to_bytes_async, self.to_bytes_finish
        arguments = (as_stream(stream, self),)
        return start(begin, arguments, finish, progress, cancellable, callback, user_data)

    def to_bytes_finish(self, result: Gio.AsyncResult) -> bytes:
        return _cug.from_bytes(super().to_bytes_finish(result))

    def __repr__(self) -> str:
        return describe(self, "of", self.list_graphs())
