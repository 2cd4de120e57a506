# SPDX-License-Identifier: LGPL-2.1-or-later
"""The pool of capture_cupy(), with a stand-in for CuPy."""

from collections import namedtuple
from types import SimpleNamespace

import pytest
from support import Cug, collect, device, memory

from gi.overrides._cug_cupy import Pool, round_size


class Cuda:
    """What the pool uses of cupy.cuda. A pointer is its memory."""

    UnownedMemory = namedtuple("UnownedMemory", "ptr size owner device_id")

    def __init__(self):
        self.stream = SimpleNamespace(ptr=0)

    def get_current_stream(self):
        return self.stream

    def MemoryPointer(self, memory, offset):
        return memory


@pytest.fixture
def tracking(monkeypatch):
    tracking = Cug.TrackingMemoryResource.new(memory)
    monkeypatch.setattr(Cug.Device, "get_memory_resource", lambda self: tracking)
    return tracking


def test_sizes_grow_by_little_and_fall_into_few_classes():
    sizes = range(1, 1 << 20, 61)
    assert all(size <= round_size(size) < size + max(512, size / 8) for size in sizes)
    assert len({round_size(size) for size in sizes if size > 1 << 19}) == 8
    assert round_size(1 << 30) == 1 << 30


def test_a_block_is_reused_once_it_is_free_and_only_on_its_stream(builder):
    cuda = Cuda()
    with builder:
        pool = Pool(SimpleNamespace(cuda=cuda), builder)
        first, second = pool.allocate(4096), pool.allocate(4096)
        address = first.ptr
        assert second.ptr != address
        del first

        assert pool.allocate(8192).ptr != address
        cuda.stream.ptr = 64
        assert pool.allocate(4096).ptr != address
        cuda.stream.ptr = 0
        assert pool.allocate(4000).ptr == address


def test_the_graph_keeps_every_block_and_an_array_its_own(tracking):
    with Cug.GraphBuilder.new(device) as builder:
        pool = Pool(SimpleNamespace(cuda=Cuda()), builder)
        arrays = [pool.allocate(4096) for _ in range(3)]
        arrays.pop()
    run = builder.get_graph().instantiate()
    del builder, pool
    collect()
    assert tracking.get_current_bytes() == 3 * 4096

    del run
    for count in 2, 1, 0:
        del arrays[count:]
        collect()
        assert tracking.get_current_bytes() == count * 4096
