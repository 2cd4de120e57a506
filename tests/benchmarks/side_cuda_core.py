# SPDX-License-Identifier: LGPL-2.1-or-later
"""cuda.core's side of the Python rows. Its typed scalars are made ahead of time."""

from typing import Any

import numpy as np
from cuda import core
from cuda.bindings import driver
from cuda.core.graph import GraphDefinition

from side import LARGE, PATTERN, SMALL, SOURCE, Side


class Peer(Side):
    version = core.__version__

    def __init__(self, ordinal: int) -> None:
        self.device = core.Device(ordinal)
        self.device.set_current()
        self.stream = self.device.create_stream()
        self.memory = self.device.memory_resource
        options = core.ProgramOptions(arch=f"sm_{self.device.arch}")
        self.module = core.Program(SOURCE, "c++", options).compile("cubin")
        self.kernel = self.module.get_kernel("add")
        self.config = core.LaunchConfig(grid=1, block=1)
        self.event = self.device.create_event()
        self.total = self.allocate_words(4, 0)
        self.step = self.allocate_words(4, 1)
        self.source = self.allocate_words(SMALL, PATTERN)
        self.destination = self.allocate_words(SMALL, 0)
        self.one = np.int32(1)
        self.factors = [np.uint32(factor) for factor in range(1000)]

    def allocate_words(self, size: int, value: int) -> core.Buffer:
        buffer = self.memory.allocate(size, stream=self.stream)
        buffer.fill(value.to_bytes(4, "little"), stream=self.stream)
        return buffer

    def download(self, buffer: core.Buffer) -> bytes:
        array = np.empty(buffer.size, "u1")
        self.stream.sync()
        (status,) = driver.cuMemcpyDtoH(array.ctypes.data, int(buffer.handle), buffer.size)
        if status != driver.CUresult.CUDA_SUCCESS:
            raise RuntimeError(f"cuMemcpyDtoH failed: {status!r}")
        return array.tobytes()

    def synchronize(self) -> None:
        self.stream.sync()

    def read_total(self) -> int:
        return int.from_bytes(self.download(self.total), "little")

    def take_destination(self) -> bytes:
        contents = self.download(self.destination)
        self.destination.fill(0, stream=self.stream)
        return contents

    def is_event_done(self) -> bool:
        return self.event.is_done

    def launch_on(self, stream: Any, count: int) -> None:
        launch, config, kernel = core.launch, self.config, self.kernel
        total, step, one = self.total, self.step, self.one
        for _ in range(count):
            launch(stream, config, kernel, total, step, one, one)

    def launch(self, count: int) -> None:
        self.launch_on(self.stream, count)

    def fill(self, count: int) -> None:
        destination, stream, value = self.destination, self.stream, PATTERN.to_bytes(4, "little")
        for _ in range(count):
            destination.fill(value, stream=stream)

    def copy(self, count: int) -> None:
        source, destination, stream = self.source, self.destination, self.stream
        for _ in range(count):
            source.copy_to(destination, stream=stream)

    def record(self, count: int) -> None:
        stream, event = self.stream, self.event
        for _ in range(count):
            stream.record(event)

    def allocate(self, count: int) -> int:
        memory, stream = self.memory, self.stream
        for _ in range(count - 1):
            memory.allocate(LARGE, stream=stream)
        return memory.allocate(LARGE, stream=stream).size

    def build_chain(self, n_nodes: int) -> tuple[Any, Any]:
        config, kernel, total, step, one = self.config, self.kernel, self.total, self.step, self.one
        node = definition = GraphDefinition()
        for _ in range(n_nodes):
            node = node.launch(config, kernel, total, step, one, one)
        return definition.instantiate(), node

    def build(self, n_nodes: int) -> object:
        return self.build_chain(n_nodes)[0]

    def capture(self, n_nodes: int) -> object:
        builder = self.stream.create_graph_builder().begin_building()
        try:
            self.launch_on(builder, n_nodes)
        finally:
            builder.end_building()
        return builder.complete()

    def replay(self, graph: Any, count: int) -> None:
        stream = self.stream
        for _ in range(count):
            graph.launch(stream)

    def build_updatable(self) -> tuple[object, object]:
        graph, node = self.build_chain(1)
        return graph, graph[node]

    def update(self, node: Any, count: int) -> None:
        config, kernel, total, step, one = self.config, self.kernel, self.total, self.step, self.one
        for factor in self.factors[:count]:
            node.update(config=config, kernel=kernel, args=(total, step, factor, one))
