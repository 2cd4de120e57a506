# SPDX-License-Identifier: LGPL-2.1-or-later
"""PyTorch's side of the Python rows. Its kernel is add_(), which does the same sum."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from side import LARGE, PATTERN, SMALL, Side


class Peer(Side):
    version = torch.__version__

    def __init__(self, ordinal: int) -> None:
        self.device = torch.device("cuda", ordinal)
        torch.cuda.set_device(self.device)
        torch.set_grad_enabled(False)
        self.stream = torch.cuda.Stream()
        torch.cuda.set_stream(self.stream)
        self.event = torch.cuda.Event()
        self.total = self.upload(np.zeros(1, "i4"))
        self.step = self.upload(np.ones(1, "i4"))
        self.source = self.upload(np.full(SMALL // 4, PATTERN, "i4"))
        self.destination = self.upload(np.zeros(SMALL // 4, "i4"))
        self.launch(1)  # The kernel is loaded before any capture.

    def upload(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device)

    def synchronize(self) -> None:
        self.stream.synchronize()

    def read_total(self) -> int:
        return int(self.total.item())

    def take_destination(self) -> bytes:
        contents = self.destination.cpu().numpy().tobytes()
        self.destination.zero_()
        return contents

    def is_event_done(self) -> bool:
        return self.event.query()

    def launch(self, count: int) -> None:
        total, step = self.total, self.step
        for _ in range(count):
            total.add_(step)

    def fill(self, count: int) -> None:
        destination = self.destination
        for _ in range(count):
            destination.fill_(PATTERN)

    def copy(self, count: int) -> None:
        source, destination = self.source, self.destination
        for _ in range(count):
            destination.copy_(source)

    def record(self, count: int) -> None:
        stream, event = self.stream, self.event
        for _ in range(count):
            event.record(stream)

    def allocate(self, count: int) -> int:
        empty, byte, device = torch.empty, torch.uint8, self.device
        for _ in range(count - 1):
            empty(LARGE, dtype=byte, device=device)
        return empty(LARGE, dtype=byte, device=device).nbytes

    def capture_call(self, function: Callable[[], Any]) -> tuple[object, Any]:
        """Unlike torch.cuda.graph(), this neither waits for the device nor empties the cache."""
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin(capture_error_mode="relaxed")
        try:
            result = function()
        finally:
            graph.capture_end()
        return graph, result

    def capture(self, n_nodes: int) -> object:
        return self.capture_call(lambda: self.launch(n_nodes))[0]

    def replay(self, graph: Any, count: int) -> None:
        for _ in range(count):
            graph.replay()

    def allocate_bytes(self, size: int) -> torch.Tensor:
        return torch.empty(size, dtype=torch.uint8, device=self.device)

    def write(self, buffer: Any, array: np.ndarray) -> None:
        buffer.copy_(torch.from_numpy(array))

    def read(self, buffer: Any, array: np.ndarray) -> None:
        torch.from_numpy(array).copy_(buffer)
