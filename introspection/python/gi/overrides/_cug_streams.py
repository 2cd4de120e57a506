# SPDX-License-Identifier: LGPL-2.1-or-later
"""Python's forms of devices, events and streams."""

from __future__ import annotations

from functools import partial

from gi.overrides import _cug, _cug_claims, _cug_interop
from gi.overrides._cug_interop import as_stream
from gi.overrides._cug_mixins import Callback, Closable, Data, StreamLike, Waitable
from gi.overrides._cug_publish import Cug, describe, publish
from gi.overrides._cug_values import as_owner, bind


@publish
class Device(Waitable, Cug.Device):
    @staticmethod
    def new_for_context(handle: int, owner: object = None) -> Device:
        return Cug.Device.new_for_context(handle, as_owner(owner))

    def collect(self, wait: bool = True) -> bool:
        _cug.forget_tensors()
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
        stream = Cug.Stream.new_from_handle(device, handle, as_owner(owner))
        _cug.note_handle(stream, handle)
        return stream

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
