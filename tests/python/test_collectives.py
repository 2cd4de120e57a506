# SPDX-License-Identifier: LGPL-2.1-or-later
"""What Python adds to communicators. test_arrays.py tries arrays in each of their calls."""

import asyncio
import weakref

import pytest
from ranks import generate_id, join_alone
from support import Cug, GLib, collect, device, fails, needs_gpu, on_gpu, read, run_script, upload

from gi.repository import Gio

SUM = Cug.Reduction.SUM


def test_an_id_is_bytes_and_a_block_closes_the_communicator(stream):
    group_id, result = generate_id(), upload([0, 0])
    assert type(group_id) is bytes
    with Cug.Communicator.new(device, bytearray(group_id), 0, 1) as group:
        assert repr(group) == "<Cug.Communicator rank 0 of 1>"
        group.all_reduce(upload([1, 2]).view("f4"), result.view("f4"), SUM, stream)

    assert read(result, stream) == [1, 2]
    with fails("CLOSED"):
        group.broadcast(result.view("f4"), result.view("f4"), 0, stream)


def test_a_graph_outlives_its_communicator(stream):
    result = upload([0, 0])
    with join_alone() as group, Cug.GraphBuilder.new(device) as builder:
        group.all_gather(upload([3, 4]).view("f4"), result.view("f4"), builder)
        node = builder.get_last_node()

    assert isinstance(node, Cug.CollectiveNode) and node.props.communicator == group
    builder.get_graph().instantiate().launch(stream)
    assert read(result, stream) == [3, 4]


@pytest.mark.skipif(on_gpu, reason="The ranks are CPU devices")
def test_one_thread_awaits_several_ranks(monkeypatch):
    monkeypatch.setenv("CUG_CPU_DEVICES", "2")
    assert run_script("""
        import asyncio

        async def join(devices, group_id):
            return await asyncio.gather(*(
                Cug.Communicator.new_async(each, group_id, rank, 2)
                for rank, each in enumerate(devices)
            ))

        devices = [Cug.Device.lookup(f"cpu:{rank}") for rank in range(2)]
        print(*asyncio.run(join(devices, Cug.Communicator.generate_id(device))))
    """) == "<Cug.Communicator rank 0 of 2> <Cug.Communicator rank 1 of 2>\n"


def test_joining_can_be_awaited():
    async def join(group_id):
        return await Cug.Communicator.new_async(device, group_id, 0, 1)

    with asyncio.run(join(generate_id())) as group:
        assert group.props.size == 1
    with fails("INVALID_ARGUMENT", "3 bytes"):
        asyncio.run(join(b"abc"))


def test_joining_can_be_cancelled():
    cancellable = Gio.Cancellable()
    cancellable.cancel()
    with pytest.raises(GLib.Error) as caught:
        Cug.Communicator.new(device, generate_id(), 0, 2, cancellable)
    assert caught.value.matches(Gio.io_error_quark(), Gio.IOErrorEnum.CANCELLED)


def test_any_object_owns_a_handle():
    class Owner:
        group = join_alone()

    owner = Owner()
    watcher = weakref.ref(owner)
    with Cug.Communicator.new_from_handle(device, owner.group.get_handle(), owner) as wrapper:
        del owner
        collect()
        assert watcher() is not None and wrapper.get_size() == 1

    collect()
    assert watcher() is None


@needs_gpu
def test_float8_tensors_are_reduced(stream):
    torch = pytest.importorskip("torch")
    source = torch.arange(4.0, device=f"cuda:{device.get_id()}").to(torch.float8_e4m3fn)
    result = torch.empty_like(source)
    with join_alone() as group:
        group.all_reduce(source, result, Cug.Reduction.SUM, stream)
    stream.synchronize()
    assert result.float().tolist() == [0, 1, 2, 3]


@needs_gpu
def test_a_type_that_views_lack_is_moved(stream):
    torch = pytest.importorskip("torch")
    source = torch.arange(4.0, device=f"cuda:{device.get_id()}").to(torch.float8_e4m3fnuz)
    result = torch.empty_like(source)
    with join_alone() as group:
        group.broadcast(source, result, 0, stream)
    stream.synchronize()
    assert result.float().tolist() == [0, 1, 2, 3]
