# SPDX-License-Identifier: LGPL-2.1-or-later
"""Python's form of profiles, and the methods of an executable that make them."""

from __future__ import annotations

from functools import partial
from typing import Any, Awaitable

from gi.overrides import _cug, _cug_async, _cug_claims
from gi.overrides._cug_drawing import Drawable
from gi.overrides._cug_interop import as_stream, get_device
from gi.overrides._cug_mixins import Callback, StreamLike
from gi.overrides._cug_publish import Cug, describe, publish
from gi.overrides._cug_toolkit import load_cupti
from gi.repository import Gio


@publish
class ProfileEntry(Cug.ProfileEntry):
    def __repr__(self) -> str:
        return describe(self, "of", f"{self.get_mean_time():.1f} µs for", self.get_description())


@publish
class Profile(Cug.Profile, Drawable):
    """PyGObject makes every list model a sequence."""

    def __str__(self) -> str:
        return str(self.to_string()).rstrip("\n")

    def _spell_out(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        return describe(self, "of", len(self), "entries in", f"{self.get_launch_time():.1f} µs")


def prepare_profile(executable: object, stream: StreamLike) -> Cug.Stream:
    own_stream = as_stream(stream, executable)
    if get_device(executable).get_kind() == Cug.DeviceKind.CUDA:
        load_cupti()
    return own_stream


def note_launches(executable: object, stream: Cug.Stream) -> None:
    """Even a profile that failed may have made launches, and posted their calls."""
    if _cug_claims.list_claims(executable):
        _cug_claims.note_launch(executable, stream)


class Profilable:
    __slots__ = ()

    def profile(self: Any, stream: StreamLike, launches: int) -> Profile:
        stream = prepare_profile(self, stream)
        try:
            return _cug.wait_in(partial(Cug.GraphExec.profile, self), (stream, launches))
        finally:
            note_launches(self, stream)

    def profile_async(
        self: Any,
        stream: StreamLike,
        launches: int,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *user_data: object,
    ) -> Awaitable[Profile]:
        if callback is not None and not callable(callback):
            raise TypeError(f"callback must be callable or None, not {type(callback).__name__}")

        stream = prepare_profile(self, stream)

        # The launches are made later. Until they are over, the task keeps the executable's claims.
        def begin(cancellable: Gio.Cancellable | None, then: Callback, *data: object) -> None:
            arguments = stream, launches, cancellable, arrive, (stream, then, data)
            Cug.GraphExec.profile_async(self, *arguments)

        return _cug_async.start(begin, self.profile_finish, cancellable, callback, user_data)


def arrive(executable: object, result: Gio.AsyncResult, request: tuple[Any, ...]) -> None:
    stream, callback, user_data = request
    note_launches(executable, stream)
    callback(executable, result, *user_data)
