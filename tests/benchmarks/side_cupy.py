# SPDX-License-Identifier: LGPL-2.1-or-later
"""CuPy's side of the Python rows. Its memory pointers and its pool are faster than its arrays."""

from typing import Any

import cupy
import numpy as np

from side import LARGE, PATTERN, SMALL, SOURCE, Side


class Peer(Side):
    version = cupy.__version__

    def __init__(self, ordinal: int) -> None:
        cupy.cuda.Device(ordinal).use()
        self.stream = cupy.cuda.Stream(non_blocking=True)
        self.stream.use()
        self.kernel = cupy.RawKernel(SOURCE, "add")
        self.kernel.compile()
        self.event = cupy.cuda.Event(disable_timing=True)
        self.total = cupy.asarray(np.zeros(1, "u4"))
        self.source = cupy.asarray(np.full(SMALL // 4, PATTERN, "u4"))
        self.destination = cupy.asarray(np.zeros(SMALL, "u1"))
        self.arguments = (self.total, cupy.asarray(np.ones(1, "u4")), np.uint32(1), np.int32(1))

    def synchronize(self) -> None:
        self.stream.synchronize()

    def read_total(self) -> int:
        return int(self.total.get()[0])

    def take_destination(self) -> bytes:
        contents = self.destination.get().tobytes()
        self.destination.data.memset_async(0, SMALL, self.stream)
        return contents

    def is_event_done(self) -> bool:
        return self.event.done

    def launch(self, count: int) -> None:
        kernel, arguments = self.kernel, self.arguments
        for _ in range(count):
            kernel((1,), (1,), arguments)

    def fill(self, count: int) -> None:
        destination, stream, byte = self.destination.data, self.stream, PATTERN & 0xFF
        for _ in range(count):
            destination.memset_async(byte, SMALL, stream)

    def copy(self, count: int) -> None:
        source, destination, stream = self.source.data, self.destination.data, self.stream
        for _ in range(count):
            destination.copy_from_device_async(source, SMALL, stream)

    def record(self, count: int) -> None:
        stream, event = self.stream, self.event
        for _ in range(count):
            event.record(stream)

    def allocate(self, count: int) -> int:
        pool = cupy.get_default_memory_pool()
        for _ in range(count - 1):
            pool.malloc(LARGE)
        return pool.malloc(LARGE).mem.size

    def capture(self, n_nodes: int) -> object:
        self.stream.begin_capture()
        try:
            self.launch(n_nodes)
        finally:
            graph = self.stream.end_capture()
        # Some versions put off instantiation until the first launch.
        if hasattr(graph, "_ensure_instantiate"):
            graph._ensure_instantiate()
        return graph

    def replay(self, graph: Any, count: int) -> None:
        stream = self.stream
        for _ in range(count):
            graph.launch(stream)

    def allocate_bytes(self, size: int) -> object:
        return cupy.empty(size, "u1")

    def write(self, buffer: Any, array: np.ndarray) -> None:
        buffer.set(array, self.stream)

    def read(self, buffer: Any, array: np.ndarray) -> None:
        buffer.get(self.stream, out=array)
