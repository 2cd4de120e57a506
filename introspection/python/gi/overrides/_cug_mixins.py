# SPDX-License-Identifier: LGPL-2.1-or-later
"""What several of the override's classes have in common."""

from __future__ import annotations

import os
from typing import Any, Awaitable, Callable, Iterable, Protocol, Self, Union

from gi.overrides import _cug, _cug_async, _cug_exports
from gi.repository import Cug, Gio, GLib

# Python 3.11 has no types for the buffer protocol, for arrays or for their data types.
Data = Any
Array = Any
DataTypeLike = Any
Callback = Callable[..., object]
FileLike = Union[Gio.File, str, bytes, os.PathLike[str], os.PathLike[bytes]]
Progress = Callable[[int, int], object]
Memories = Union[Iterable[Array], Array, None]


class StreamLike(Protocol):
    def __cuda_stream__(self) -> tuple[int, int]:
        ...


class Closable:
    __slots__ = ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self: Any, *exception: object) -> None:
        self.close()


class Shareable(_cug.Exporter):
    """Memory that other libraries can take without a copy."""

    __slots__ = ()

    def _as_view(self) -> Cug.StridedView:
        raise NotImplementedError

    def __array__(self, dtype: DataTypeLike = None, copy: bool | None = None) -> Array:
        # NumPy only asks when the buffer protocol has failed, whose reason it would hide.
        import numpy

        return numpy.array(memoryview(self), dtype, copy=bool(copy))

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return _cug_exports.export_dlpack(self._as_view(), stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        device_type, device_id = self._as_view().get_dlpack_device()
        return device_type, device_id

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        try:
            view = self._as_view()
        except GLib.Error as error:
            raise AttributeError(error.message) from error
        return _cug_exports.export_interface(view)


class Waitable:
    __slots__ = ()

    def synchronize_async(
        self: Any,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *user_data: object,
    ) -> Awaitable[bool]:
        begin = super().synchronize_async  # type: ignore[misc]
        return _cug_async.start(begin, self.synchronize_finish, cancellable, callback, user_data)
