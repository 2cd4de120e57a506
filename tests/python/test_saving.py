# SPDX-License-Identifier: LGPL-2.1-or-later
"""What Python adds to saving and loading: paths, streams, bytes, awaitables and Ctrl-C."""

import asyncio
import gc
import os
import signal
import threading
import weakref

import numpy as np
import pytest
from support import (
    INLINE, Cug, GLib, add, collect, device, fails, held, memory, read, run_script, upload
)
from test_async import iterate_until, run  # noqa: F401
from test_waits import alarm

from gi.repository import Gio

MIB = 1 << 20


def make_graph(values=None, amount=10):
    values = values or upload([1, 2, 3, 4])
    with Cug.GraphBuilder.new(device) as builder:
        builder.add_output("values", values.view("f4"))
        add(values, builder.add_input("amount", amount), builder)
    return builder.get_graph()


def make_large_graph(stream):
    graph, weights = make_graph(), memory.allocate(96 * MIB)
    weights.fill(7, stream)
    graph.add_input("weights", weights)
    return graph


def make_archive(**graphs):
    archive = Cug.Archive.new(device)
    for name, graph in graphs.items():
        archive.add_graph(name, graph)
    return archive


def launch(graph, stream):
    executable = graph.instantiate()
    executable.launch(stream)
    return read(executable.get_port("values").get_buffer(), stream)


def as_array(data):
    return np.frombuffer(data, "u1")


def is_cancelled(caught):
    return caught.value.matches(Gio.io_error_quark(), Gio.IOErrorEnum.CANCELLED)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "the graph.cug"


def test_another_process_loads_graphs_that_share_their_memory(path, stream):
    values = upload([1, 2, 3, 4])
    make_archive(main=make_graph(values), more=make_graph(values, 100)).save(path, stream)
    printed = run_script(f"""
        stream = Cug.Stream.new(device)
        with Cug.Archive.new_from_file(device, {str(path)!r}) as archive:
            runs = [archive.get_graph(name).instantiate() for name in archive.list_graphs()]
        runs[0].launch_with(stream, amount=20)
        runs[1].launch(stream)
        print(read(runs[0].get_port("values").get_buffer(), stream))
    """)
    assert printed == "[121.0, 122.0, 123.0, 124.0]\n"


@pytest.mark.parametrize("name", ["é.cug", "\udcff.cug"], ids=["utf-8", "other"])
@pytest.mark.parametrize("spell", [
    lambda path: path, str, os.fsencode, lambda path: Gio.File.new_for_path(str(path))
], ids=["PathLike", "str", "bytes", "Gio.File"])
def test_a_path_serves_as_the_file(spell, name, tmp_path, stream):
    file = spell(tmp_path / name)
    assert make_graph().save(file, stream)
    assert os.listdir(tmp_path) == [name]
    assert launch(Cug.Graph.new_from_file(device, file), stream) == [11, 12, 13, 14]
    assert Cug.Archive.new_from_file(device, file).list_graphs() == ["main"]
    assert Cug.Archive.inspect(file)["size"] == (tmp_path / name).stat().st_size


def test_a_parent_after_a_link_is_that_of_the_links_target(tmp_path, stream):
    (tmp_path / "outer/inner").mkdir(parents=True)
    (tmp_path / "link").symlink_to("outer/inner")
    make_graph().save(f"{tmp_path}/link/../x.cug", stream)
    assert sorted(os.listdir(tmp_path / "outer")) == ["inner", "x.cug"]


def test_another_librarys_stream_is_waited_for(path, stream):
    class Foreign:
        def __cuda_stream__(self):
            return 0, stream.get_handle()

    graph = make_graph()
    graph.instantiate().launch(stream)
    graph.save(path, Foreign())
    assert launch(Cug.Graph.new_from_file(device, path), stream) == [21, 22, 23, 24]
    assert make_archive(main=graph).to_bytes(Foreign()) == path.read_bytes()


@pytest.mark.parametrize("convert", [bytes, bytearray, memoryview, as_array])
def test_bytes_come_out_and_anything_like_them_goes_in(convert, stream):
    data = make_archive(one=make_graph()).to_bytes(stream)
    assert type(data) is bytes
    archive = Cug.Archive.new_from_bytes(device, convert(data))
    assert repr(archive) == "<Cug.Archive of ['one']>"
    assert launch(archive.get_graph("one"), stream) == [11, 12, 13, 14]


def test_a_block_closes_the_archive_and_not_its_graphs(stream):
    with make_archive(main=make_graph()) as archive:
        graph = archive.get_graph("main")
    with fails("CLOSED"):
        archive.get_graph("main")
    assert launch(graph, stream) == [11, 12, 13, 14]


def test_inspecting_gives_plain_values(path, stream):
    make_graph().save(path, stream)
    contents = Cug.Archive.inspect(path)
    layout = {"type": "float32", "shape": [4], "strides": [4]}
    assert type(contents) is dict and contents["memory"] == 16
    assert contents["graphs"] == [{
        "name": "main",
        "nodes": {"kernel": 1},
        "ports": [
            dict(name="values", direction="output", size=16, **layout),
            dict(name="amount", direction="input", number=10),
        ],
    }]


def test_wrong_arguments_are_type_errors(path, stream):
    graph = make_graph()
    for call in (
        lambda: graph.save(5, stream),
        lambda: graph.save(path, None),
        lambda: graph.save(path, stream, "never"),
        lambda: graph.save_async(path, stream, progress=5),
        lambda: Cug.Graph.new_from_file(device, path, "never"),
        lambda: Cug.Archive.new_from_bytes(device, "text"),
    ):
        with pytest.raises(TypeError):
            call()
    assert not path.exists()


def test_a_cancellable_cancels_and_is_not_cancelled_by_a_load(path, stream):
    graph, cancellable = make_graph(), Gio.Cancellable()
    graph.save(path, stream, cancellable)
    Cug.Graph.new_from_file(device, path, cancellable)
    assert not cancellable.is_cancelled()

    cancellable.cancel()
    for call in (
        lambda: graph.save(path, stream, cancellable),
        lambda: Cug.Graph.new_from_file(device, path, cancellable),
        lambda: Cug.Archive.new_from_file(device, path, cancellable=cancellable),
        lambda: Cug.Archive.inspect(path, cancellable),
    ):
        with pytest.raises(GLib.Error) as caught:
            call()
        assert is_cancelled(caught)


@pytest.mark.parametrize("cancellable", [None, Gio.Cancellable()], ids=["plain", "cancellable"])
def test_ctrl_c_ends_a_save_that_waits_for_its_stream(cancellable, path, stream):
    graph = make_graph()
    path.write_bytes(b"old")
    with held(stream):
        with pytest.raises(KeyboardInterrupt), alarm(signal.default_int_handler):
            graph.save(path, stream, cancellable)
        assert not stream.is_done()
    assert path.read_bytes() == b"old"


def test_ctrl_c_ends_a_save_that_is_writing_and_the_old_file_stays(path, stream):
    def interrupt_once_writing(*unused):
        # The new file has no name yet, but its descriptor tells its folder.
        opened = [os.path.realpath(entry) for entry in os.scandir("/proc/self/fd")]
        if os.path.realpath(path.parent) in map(os.path.dirname, opened):
            raise KeyboardInterrupt
        signal.setitimer(signal.ITIMER_REAL, 0.001)

    graph = make_large_graph(stream)
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), alarm(interrupt_once_writing):
        signal.setitimer(signal.ITIMER_REAL, 0.001)
        graph.save(path, stream)
    assert os.listdir(path.parent) == [path.name] and path.read_bytes() == b"old"


def test_ctrl_c_ends_a_load_whose_code_waits_for_the_device(path, stream):
    make_graph().save(path, stream)
    with held(stream):
        with pytest.raises(KeyboardInterrupt), alarm(signal.default_int_handler):
            Cug.Graph.new_from_file(device, path)
        assert not stream.is_done()
    assert launch(Cug.Graph.new_from_file(device, path), stream) == [11, 12, 13, 14]


def test_garbage_is_collected_before_a_load_is_refused(path, stream, monkeypatch):
    class Garbage:
        pass

    def load_if_there_is_room(*arguments):
        if watch() is not None:
            raise GLib.Error.new_literal(Cug.cuda_error_quark(), "", Cug.CudaError.OUT_OF_MEMORY)
        return load(*arguments)

    make_graph().save(path, stream)
    base = next(base for base in Cug.Graph.__mro__[1:] if base.__name__ == "Graph")
    load = base.new_from_file
    monkeypatch.setattr(base, "new_from_file", load_if_there_is_room)
    gc.collect()
    garbage = Garbage()
    garbage.cycle, watch = garbage, weakref.ref(garbage)
    del garbage
    assert launch(Cug.Graph.new_from_file(device, path), stream) == [11, 12, 13, 14]


def test_each_form_can_be_awaited_and_reports_on_the_loops_thread(run, path, stream):  # noqa: F811
    async def watch(start, *arguments):
        reports = []
        result = await start(
            *arguments, progress=lambda *counts: reports.append((*counts, threading.get_ident()))
        )
        assert reports == sorted(reports) and reports[-1][0] == reports[-1][1] > 0
        assert {thread for _, _, thread in reports} == {threading.get_ident()}
        return result

    async def main():
        assert await watch(make_graph().save_async, path, stream)
        archive = await watch(Cug.Archive.new_from_file_async, device, path)
        data = await watch(archive.to_bytes_async, stream)
        assert type(data) is bytes
        archive = await watch(Cug.Archive.new_from_bytes_async, device, bytearray(data))
        path.unlink()
        assert await watch(archive.save_async, path, stream)
        await Cug.Graph.new_from_file_async(device, path)
        return await watch(Cug.Graph.new_from_file_async, device, path)

    assert launch(run(main), stream) == [11, 12, 13, 14]


def test_a_callback_gets_its_data_and_progress_comes_before_it(path, stream):
    graph, calls, reports = make_graph(), [], []

    def arrive(source, result, *data):
        calls.append((source, source.save_finish(result), data, reports[-1]))

    def report(done, total):
        reports.append(done / total)

    assert graph.save_async(path, stream, None, arrive, "a", 2, progress=report) is None
    iterate_until(calls)
    assert calls == [(graph, True, ("a", 2), 1)]


def test_a_cancelled_await_leaves_the_old_file(run, path, stream):  # noqa: F811
    async def main():
        before = set(threading.enumerate())
        saving = graph.save_async(path, stream)
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(saving, 0.05)
        for waiter in set(threading.enumerate()) - before:
            waiter.join(10)
            assert not waiter.is_alive()

    graph = make_graph()
    path.write_bytes(b"old")
    with held(stream):
        run(main)
    assert path.read_bytes() == b"old"


def test_an_await_raises_the_loads_error(run, path):  # noqa: F811
    async def main():
        await Cug.Archive.new_from_file_async(device, path)

    path.write_bytes(b"no archive at all")
    with fails("INVALID_ARGUMENT", "another format"):
        run(main)


def test_an_archive_keeps_the_callbacks_of_its_graphs(path, stream):
    calls, graph = [], Cug.Graph.new(device)
    graph.add_host([], INLINE, lambda: calls.append(True))
    archive = make_archive(main=graph)
    del graph
    collect()
    with fails("NOT_SUPPORTED", "add the callback to the stream"):
        archive.save(path, stream)

    executable = archive.get_graph("main").instantiate()
    del archive
    collect()
    executable.launch(stream)
    stream.synchronize()
    assert calls == [True]
