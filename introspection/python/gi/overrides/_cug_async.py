# SPDX-License-Identifier: LGPL-2.1-or-later
"""GIO's asynchronous calls as awaitables, on any asyncio loop and any PyGObject."""

from __future__ import annotations

import contextlib
import threading
from typing import Any, Callable, Generator

from gi.repository import Gio, GLib


class Operation:
    """An operation that has been enqueued. Cancelling the await ends only the wait."""

    def __init__(
        self, begin: Callable[..., None], finish: Callable[..., Any], cancellable: Gio.Cancellable
    ) -> None:
        from concurrent.futures import Future  # It is slow to import.

        self._finish = finish
        self._own_cancellable = Gio.Cancellable()
        self._results: list[Gio.AsyncResult] = []
        self._future: Future[Any] = Future()
        self._future.set_running_or_notify_cancel()

        # The awaiting loop may not be GLib's, so the result goes to a context of its own.
        self._context = GLib.MainContext.new()
        self._context.push_thread_default()
        try:
            begin(self._own_cancellable if cancellable is None else cancellable, self._arrive)
        finally:
            self._context.pop_thread_default()

        threading.Thread(target=self._wait, name="cug-await", daemon=True).start()

    def _arrive(self, source: object, result: Gio.AsyncResult, *unused: object) -> None:
        self._results.append(result)

    def _wait(self) -> None:
        while not self._results:
            self._context.iteration(True)

        try:
            self._future.set_result(self._finish(self._results.pop()))
        except Exception as error:
            self._future.set_exception(error)

    def __await__(self) -> Generator[Any, None, Any]:
        import asyncio

        try:
            return (yield from asyncio.wrap_future(self._future).__await__())
        except asyncio.CancelledError:
            self._own_cancellable.cancel()
            raise


def on_running_loop(function: Callable[..., object]) -> Callable[..., object]:
    """Moves an operation's calls of a function to the caller's asyncio loop, if it has one."""
    import asyncio

    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        return function

    def post(*arguments: object) -> None:
        with contextlib.suppress(RuntimeError):  # The loop was closed.
            loop.call_soon_threadsafe(function, *arguments)

    return post


def start(
    begin: Callable[..., None],
    finish: Callable[..., Any],
    cancellable: Gio.Cancellable | None,
    callback: Callable[..., object] | None,
    user_data: tuple[object, ...],
) -> Any:
    """Calls begin as GIO does if there is a callback, and returns an awaitable otherwise."""
    if callback is None:
        return Operation(begin, finish, cancellable)

    begin(cancellable, callback, *user_data)
    return None
