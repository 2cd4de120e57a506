# SPDX-License-Identifier: LGPL-2.1-or-later
"""Recording CuPy's operations with one of our builders."""

from __future__ import annotations

import contextlib
import weakref
from collections import defaultdict, deque
from typing import Any, Iterator, NamedTuple

from gi.overrides import _cug
from gi.overrides._cug_exports import find_consumer
from gi.overrides._cug_interop import LEGACY_STREAM
from gi.repository import Cug


def round_size(size: int) -> int:
    """Adds at most an eighth, or less than 512 bytes, so that similar arrays share blocks."""
    step = 1 << max(9, (size - 1).bit_length() - 4)
    return size + -size % step


class Block(NamedTuple):
    address: int
    export: object  # keeps the memory


class Loan:
    """What an array owns. Its block goes back to the pool, if there still is one."""

    def __init__(self, block: Block, home: deque[Block]) -> None:
        self.block, self.home = block, weakref.ref(home)

    def __del__(self) -> None:
        home = self.home()
        if home is not None:
            home.append(self.block)


class Pool:
    """Gives CuPy blocks that are buffers of ours, which the graph and their arrays keep.

    CuPy's own blocks would not do. Its usual pool files them under the builder's handle, where
    nothing finds them again, and another frees them with a call that ends a strict capture.
    Nor would a MemoryPool of our blocks: once it is dropped, CuPy 14 never lets go of those that
    were free, and free_all_blocks() spares any block of which an array has a part.
    """

    def __init__(self, cupy: Any, builder: Cug.GraphBuilder) -> None:
        self.cuda, self.builder = cupy.cuda, builder
        self.device: Any = builder.get_device()

        # An array that outlives the graph is most likely last used on the caller's stream.
        handle = self.cuda.get_current_stream().ptr or LEGACY_STREAM
        self.consumer = find_consumer(handle, self.device)

        # By stream and size: only one stream's work is sure to run in the order of its recording.
        self.free_blocks: defaultdict[tuple[int, int], deque[Block]] = defaultdict(deque)

    def add_block(self, size: int) -> Block:
        buffer = self.device.get_memory_resource().allocate(size)
        self.builder.keep_alive(buffer)
        view = buffer.view(Cug.DataType.UINT8)
        export = _cug.export_capsule(view, True, self.consumer, False, False)
        return Block(buffer.get_address(), export)

    def allocate(self, size: int) -> Any:
        if size == 0:
            return self.cuda.MemoryPointer(self.cuda.Memory(0), 0)

        size = round_size(size)
        free = self.free_blocks[self.cuda.get_current_stream().ptr, size]
        block = free.pop() if free else self.add_block(size)
        lent = self.cuda.UnownedMemory(block.address, size, Loan(block, free), self.device.get_id())
        return self.cuda.MemoryPointer(lent, 0)


def wrap_builder(cupy: Any, builder: Cug.GraphBuilder) -> Any:
    if hasattr(cupy.cuda.Stream, "from_external"):
        return cupy.cuda.Stream.from_external(builder)
    return cupy.cuda.ExternalStream(builder.get_handle())  # Before CuPy 14.


@contextlib.contextmanager
def capture(builder: Cug.GraphBuilder, device: Cug.Device) -> Iterator[Any]:
    import cupy

    with contextlib.ExitStack() as stack:
        stack.enter_context(cupy.cuda.Device(device.get_id()))
        pool, stream = Pool(cupy, builder), wrap_builder(cupy, builder)
        if not builder.is_capturing():
            stack.enter_context(builder)

        stack.enter_context(stream)
        stack.enter_context(cupy.cuda.using_allocator(pool.allocate))
        yield stream
