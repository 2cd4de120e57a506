# SPDX-License-Identifier: LGPL-2.1-or-later
"""Recording CuPy's operations with one of our builders."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

from gi.overrides import _cug
from gi.overrides._cug_exports import find_consumer
from gi.overrides._cug_interop import LEGACY_STREAM
from gi.repository import Cug


def make_pool(cupy: Any, builder: Cug.GraphBuilder) -> Any:
    """Makes a CuPy pool whose blocks are buffers of ours, which the graph and their arrays keep.

    CuPy's own blocks would not do. Its usual pool files them under the builder's handle, where
    nothing finds them again, and another frees them with a call that ends a strict capture.
    """
    device = builder.get_device()

    # An array that outlives the graph is most likely last used on the caller's stream.
    consumer = find_consumer(cupy.cuda.get_current_stream().ptr or LEGACY_STREAM, device)

    def allocate(size: int) -> Any:
        buffer = device.get_memory_resource().allocate(size)
        builder.keep_alive(buffer)
        export = _cug.export_capsule(buffer.view(Cug.DataType.UINT8), True, consumer, False, False)
        block = cupy.cuda.UnownedMemory(buffer.get_address(), size, export, device.get_id())
        return cupy.cuda.MemoryPointer(block, 0)

    return cupy.cuda.MemoryPool(allocate)


def wrap_builder(cupy: Any, builder: Cug.GraphBuilder) -> Any:
    if hasattr(cupy.cuda.Stream, "from_external"):
        return cupy.cuda.Stream.from_external(builder)
    return cupy.cuda.ExternalStream(builder.get_handle())  # Before CuPy 14.


@contextlib.contextmanager
def capture(builder: Cug.GraphBuilder, device: Cug.Device) -> Iterator[Any]:
    import cupy

    with contextlib.ExitStack() as stack:
        stack.enter_context(cupy.cuda.Device(device.get_id()))
        pool, stream = make_pool(cupy, builder), wrap_builder(cupy, builder)
        if not builder.is_capturing():
            stack.enter_context(builder)

        stack.enter_context(stream)
        stack.enter_context(cupy.cuda.using_allocator(pool.malloc))
        yield stream
