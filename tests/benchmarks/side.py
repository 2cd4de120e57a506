# SPDX-License-Identifier: LGPL-2.1-or-later
"""What a library must do to take part in the Python rows."""

import numpy as np

# The kernel of tally.c. Each launch adds its factor to the total, so a lost one shows.
SOURCE = """
extern "C" __global__ void add (unsigned *total, const unsigned *step, unsigned factor, int count)
{ if ((int) threadIdx.x < count) total[threadIdx.x] += factor * step[threadIdx.x]; }
"""
SMALL = 1024
LARGE = 1 << 20
PATTERN = 0x5A5A5A5A


class Side:
    """A method with a count holds its own loop, so that nothing but the library is timed.

    What a library cannot do stays unimplemented, and its cell stays empty.
    """

    def synchronize(self) -> None:
        raise NotImplementedError

    def collect(self) -> None:
        """Finishes releasing dropped graphs, so that the next sample does not pay for it."""

    def read_total(self) -> int:
        raise NotImplementedError

    def take_destination(self) -> bytes:
        """Returns what the fills or copies have written, and clears it."""
        raise NotImplementedError

    def is_event_done(self) -> bool:
        raise NotImplementedError

    def launch(self, count: int) -> None:
        raise NotImplementedError

    def fill(self, count: int) -> None:
        raise NotImplementedError

    def copy(self, count: int) -> None:
        raise NotImplementedError

    def record(self, count: int) -> None:
        raise NotImplementedError

    def allocate(self, count: int) -> int:
        """Allocates and drops LARGE bytes each time, and returns the size of the last block."""
        raise NotImplementedError

    def build(self, n_nodes: int) -> object:
        """Adds a chain of kernel nodes to a graph, and returns it instantiated."""
        raise NotImplementedError

    def capture(self, n_nodes: int) -> object:
        raise NotImplementedError

    def replay(self, graph: object, count: int) -> None:
        raise NotImplementedError

    def build_updatable(self) -> tuple[object, object]:
        """Returns an instantiated graph of one kernel, and the node that updates it."""
        raise NotImplementedError

    def update(self, node: object, count: int) -> None:
        """Sets the factor to each number below the count."""
        raise NotImplementedError

    def allocate_bytes(self, size: int) -> object:
        raise NotImplementedError

    def write(self, buffer: object, array: np.ndarray) -> None:
        raise NotImplementedError

    def read(self, buffer: object, array: np.ndarray) -> None:
        raise NotImplementedError
