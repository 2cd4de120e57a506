# SPDX-License-Identifier: LGPL-2.1-or-later
"""Our side of the Python rows, with plain numbers as arguments."""

import ctypes
from typing import Any

import gi
import numpy as np

from side import LARGE, PATTERN, SMALL, SOURCE, Side

gi.require_version("Cug", "1.0")
from gi.repository import Cug  # noqa: E402


class Ours(Side):
    def __init__(self) -> None:
        self.device = Cug.Device.get_default()
        self.device.push_current()
        self.on_gpu = self.device.get_kind() != Cug.DeviceKind.CPU
        self.stream = Cug.Stream.new(self.device)
        self.memory = self.device.get_memory_resource()
        self.kernel = Cug.Program.new(self.device, SOURCE).get_kernel("add")
        self.config = Cug.LaunchConfig.new(1, 1)
        self.event = Cug.Event.new(self.device, Cug.EventFlags.NONE)
        self.total = self.upload(np.zeros(1, "u4"))
        self.step = self.upload(np.ones(1, "u4"))
        self.source = self.upload(np.full(SMALL // 4, PATTERN, "u4"))
        self.destination = self.upload(np.zeros(SMALL, "u1"))
        self.arguments = (self.total, self.step, 1, 1)

    def upload(self, array: np.ndarray) -> Cug.Buffer:
        buffer = self.memory.allocate(array.nbytes, self.stream)
        buffer.write(array, self.stream)
        return buffer

    def synchronize(self) -> None:
        self.stream.synchronize()

    def collect(self) -> None:
        self.device.collect(True)

    def read_total(self) -> int:
        return int.from_bytes(self.total.read(self.stream), "little")

    def take_destination(self) -> bytes:
        contents = self.destination.read(self.stream)
        self.destination.fill(0, self.stream)
        return contents

    def is_event_done(self) -> bool:
        return self.event.is_done()

    def launch(self, count: int) -> None:
        kernel, stream, config, arguments = self.kernel, self.stream, self.config, self.arguments
        for _ in range(count):
            kernel.launch(stream, config, arguments)

    def fill(self, count: int) -> None:
        destination, stream = self.destination, self.stream
        for _ in range(count):
            destination.fill(PATTERN, 4, stream)

    def copy(self, count: int) -> None:
        source, destination, stream = self.source, self.destination, self.stream
        for _ in range(count):
            source.copy_to(destination, stream)

    def record(self, count: int) -> None:
        stream, event = self.stream, self.event
        for _ in range(count):
            stream.record_event(event)

    def allocate(self, count: int) -> int:
        memory, stream = self.memory, self.stream
        for _ in range(count - 1):
            memory.allocate(LARGE, stream)
        return memory.allocate(LARGE, stream).get_size()

    def build(self, n_nodes: int) -> Cug.GraphExec:
        kernel, config, arguments = self.kernel, self.config, self.arguments
        graph, node = Cug.Graph.new(self.device), None
        for _ in range(n_nodes):
            node = graph.add_kernel(node, kernel, config, arguments)
        return graph.instantiate()

    def capture(self, n_nodes: int) -> Cug.GraphExec:
        kernel, config, arguments = self.kernel, self.config, self.arguments
        with Cug.GraphBuilder.new(self.device) as builder:
            for _ in range(n_nodes):
                kernel.launch(builder, config, arguments)
        return builder.get_graph().instantiate()

    def replay(self, graph: Any, count: int) -> None:
        stream = self.stream
        for _ in range(count):
            graph.launch(stream)

    def build_updatable(self) -> tuple[Cug.GraphExec, Cug.KernelNode]:
        graph = Cug.Graph.new(self.device)
        node = graph.add_kernel(None, self.kernel, self.config, self.arguments)
        run = graph.instantiate()
        return run, run.get_node(node)

    def update(self, node: Any, count: int) -> None:
        for factor in range(count):
            node.set_argument(2, factor)

    def allocate_bytes(self, size: int) -> Cug.Buffer:
        return self.memory.allocate(size, self.stream)

    def write(self, buffer: Any, array: np.ndarray) -> None:
        buffer.write(array, self.stream)

    def read(self, buffer: Any, array: np.ndarray) -> None:
        buffer.read(self.stream, out=array)


class FromC(Side):
    """C's transfers, called through ctypes so that they take turns with Python's."""

    def __init__(self, ours: Ours) -> None:
        self.ours = ours
        self.library = ctypes.CDLL("libcugraph-glib-1.0.so.0")
        self.unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )

    def transfer(self, function: str, buffer: Any, array: np.ndarray) -> None:
        if not self.library[function](
            ctypes.c_void_p(self.unwrap(buffer.__gpointer__, None)),
            ctypes.c_void_p(array.ctypes.data),
            ctypes.c_size_t(array.nbytes),
            ctypes.c_void_p(self.unwrap(self.ours.stream.__gpointer__, None)),
            None,
        ):
            raise RuntimeError(f"{function} failed")

    def synchronize(self) -> None:
        self.ours.synchronize()

    def allocate_bytes(self, size: int) -> Cug.Buffer:
        return self.ours.allocate_bytes(size)

    def write(self, buffer: Any, array: np.ndarray) -> None:
        self.transfer("cug_buffer_write_data", buffer, array)

    def read(self, buffer: Any, array: np.ndarray) -> None:
        self.transfer("cug_buffer_read_data", buffer, array)
