# SPDX-License-Identifier: LGPL-2.1-or-later
"""Slow calls as Python expects them: Ctrl-C ends them, and garbage is no reason to fail."""

from __future__ import annotations

import gc
import threading
from typing import Any, Callable

from gi.overrides import _cug
from gi.repository import Cug, Gio, GLib, GObject

# A signal that another thread receives does not wake the main one, so that looks for itself.
SIGNAL_CHECK_SECONDS = 0.02


def make_room(error: BaseException) -> bool:
    """Collects garbage if that may cure the error, since Python does not know a buffer's size."""
    if not isinstance(error, GLib.Error):
        return False
    if not error.matches(Cug.cuda_error_quark(), Cug.CudaError.OUT_OF_MEMORY):
        return False

    _cug.forget_tensors()
    gc.collect()
    return True


def call_with_room(function: Callable[..., Any], *arguments: object) -> Any:
    """Calls a method that allocates, and which may therefore wait for dropped memory."""
    try:
        return _cug.wait_in(function, arguments)
    except GLib.Error as error:
        if not make_room(error):
            raise

    return _cug.wait_in(function, arguments)


def call_aside(function: Callable[..., Any], *arguments: object) -> Any:
    """Calls a method that compiles or loads code, which nothing can stop, on another thread.

    Ctrl-C then ends the main thread's wait for it, and the result is dropped when it comes.
    """
    if threading.get_ident() != threading.main_thread().ident:
        return function(*arguments)

    results: list[Any] = []
    errors: list[BaseException] = []
    done = threading.Event()

    def work() -> None:
        try:
            results.append(function(*arguments))
        except BaseException as error:
            errors.append(error)
        done.set()

    try:
        threading.Thread(target=work, name="cug-load", daemon=True).start()
    except RuntimeError:  # No thread can start while Python exits.
        work()

    while not done.wait(SIGNAL_CHECK_SECONDS):
        pass
    if errors:
        raise errors.pop()
    return results.pop()


def call_aside_until_cancelled(
    function: Callable[[Gio.Cancellable], Any], cancellable: Gio.Cancellable | None
) -> Any:
    """Is call_aside() for work that can be stopped, which Ctrl-C does as the cancellable would."""
    own = Gio.Cancellable()
    handler = None
    if cancellable is not None:
        if not isinstance(cancellable, Gio.Cancellable):
            raise TypeError(
                f"cancellable must be a Gio.Cancellable or None, not {type(cancellable).__name__}"
            )

        handler = GObject.Object.connect(cancellable, "cancelled", lambda _: own.cancel())
        if cancellable.is_cancelled():
            own.cancel()

    try:
        return call_aside(function, own)
    finally:
        own.cancel()
        if handler is not None:
            GObject.signal_handler_disconnect(cancellable, handler)
