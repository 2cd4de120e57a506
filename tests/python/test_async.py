# SPDX-License-Identifier: LGPL-2.1-or-later
"""Awaitables, GIO's callbacks, and host callbacks."""

import asyncio
import sys
import threading

import numpy as np
import pytest
from support import INLINE, SOURCE, Cug, GLib, add, device, fails, held, memory, read, upload

from gi.repository import Gio


@pytest.fixture(params=["asyncio"] + ["glib"] * hasattr(Gio.Application, "create_asyncio_task"))
def run(request):
    """Runs a coroutine on asyncio's own loop, and on GLib's where PyGObject has one."""
    if request.param == "asyncio":
        loop = asyncio.new_event_loop()
    else:
        from gi.events import GLibEventLoop

        loop = GLibEventLoop(GLib.MainContext.new())

    yield lambda function: loop.run_until_complete(asyncio.wait_for(function(), 60))
    loop.close()


def iterate_until(results):
    while not results:
        GLib.MainContext.default().iteration(True)


def test_every_wait_can_be_awaited(run, builder, stream):
    values = memory.allocate(16)
    with builder:
        add(values, 1, builder)

    async def main():
        assert await values.write_async(np.arange(4, dtype="f4"), stream)
        assert await builder.get_graph().instantiate().launch_async(stream)
        assert await stream.synchronize_async()
        assert await stream.record().synchronize_async()
        assert await device.synchronize_async()
        assert "add" in (await Cug.Program.new_async(device, SOURCE)).list_kernels()
        assert await memory.allocate(0).read_async(stream) == b""
        return await values.read_async(stream)

    assert run(main) == np.arange(1, 5, dtype="f4").tobytes()


def test_a_program_is_read_loaded_and_linked_on_another_thread(run, tmp_path):
    path, options = tmp_path / "part.cu", Cug.ProgramOptions.new()
    path.write_text("__device__ int answer = 42;")
    options.set_relocatable(True)

    async def main():
        part = await Cug.Program.new_from_file_async(device, path, options)
        binary = part.get_binary()
        assert isinstance(binary, bytes)
        assert Cug.Program.link([Cug.Program.new_from_binary(device, binary, options)])
        assert await Cug.Program.new_from_binary_async(device, binary, options)
        with fails("INVALID_ARGUMENT"):
            await Cug.Program.link_async([])
        return await Cug.Program.link_async([part])

    assert run(main).get_global("answer").read(Cug.Stream.new(device)) == np.int32(42).tobytes()


def test_the_loop_runs_while_the_device_works(run, stream):
    async def main():
        with held(stream):
            waiting = asyncio.ensure_future(stream.synchronize_async())
            await asyncio.sleep(0.01)
            assert not waiting.done()
        assert await waiting

    run(main)


def test_the_work_is_enqueued_before_it_is_awaited(stream):
    values = upload([0])
    values.write_async(np.float32(4), stream)
    assert read(values, stream) == [4]


def test_an_error_is_raised_by_the_await(run, builder):
    async def main():
        with fails("CAPTURE"):
            await builder.synchronize_async()
        with fails("COMPILE"):
            await Cug.Program.new_async(device, "nonsense")

    run(main)


def test_cancelling_ends_only_the_wait(run, stream):
    async def main():
        with held(stream):
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(stream.synchronize_async(), 0.01)

            cancellable = Gio.Cancellable()
            waiting = stream.synchronize_async(cancellable)
            cancellable.cancel()
            with pytest.raises(GLib.Error) as caught:
                await waiting
            assert caught.value.matches(Gio.io_error_quark(), Gio.IOErrorEnum.CANCELLED)
            assert not stream.is_done()

    run(main)


def test_gios_callback_form(stream):
    def on_read(buffer, result, tag):
        results.append((buffer.read_finish(result), tag))

    results = []
    upload([1], "u1").read_async(stream, None, on_read, 7)
    iterate_until(results)
    assert results == [(b"\1", 7)]


def test_where_each_mode_of_callback_runs(stream):
    inline, posted = [], []
    stream.add_callback(INLINE, lambda: inline.append(threading.get_ident()))
    stream.add_callback(
        Cug.CallbackMode.MAIN_CONTEXT, lambda to: to.append(threading.get_ident()), posted
    )
    stream.synchronize()
    assert len(inline) == 1 and inline != [threading.get_ident()] and posted == []
    iterate_until(posted)
    assert posted == [threading.get_ident()]


def test_a_callbacks_exception_is_reported_and_the_stream_goes_on(stream, monkeypatch):
    reports = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: reports.append(report.exc_value))
    stream.add_callback(INLINE, memory.allocate, 4)
    stream.synchronize()
    assert len(reports) == 1 and "inline callback" in reports[0].message
