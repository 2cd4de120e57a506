# SPDX-License-Identifier: LGPL-2.1-or-later
"""Random numbers in a capture that PyTorch did not begin.

PyTorch's kernels draw in a capture only if a CUDAGraph has claimed the generator. They then read
the seed and an offset from two tensors. So an empty CUDAGraph captures beside ours, and our graph
ends with a node that advances the offset.
"""

from __future__ import annotations

import contextlib
import warnings
from typing import Any, Iterator

import torch

from gi.overrides import _cug_torch_private as private
from gi.overrides._cug_torch_pools import Lease
from gi.overrides._cug_torch_schemas import Traits
from gi.repository import Cug

# A graph that the generator cannot follow gets this many numbers to itself, for each thread.
RESERVED_OFFSETS = 1 << 40

UNLIKELY_SEED = 0x6375_6772_6170_6821


class FillSpy(private.Mode):
    """PyTorch shows the two tensors to nobody, but fills them with its own operator."""

    def __init__(self) -> None:
        super().__init__()
        self.filled: list[Any] = []

    def handle(
        self, operator: private.Operator, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        if operator.traits.name == "aten.fill_":
            self.filled.append(args[0])
            return args[0]
        return operator.run(*args, **kwargs)


@contextlib.contextmanager
def lending_state(generator: Any, state: Any) -> Iterator[None]:
    own = generator.graphsafe_get_state()
    generator.graphsafe_set_state(state)
    try:
        yield
    finally:
        generator.graphsafe_set_state(own)


def find_generator(
    traits: Traits, args: tuple[Any, ...], kwargs: dict[str, Any], ordinal: int
) -> Any:
    """Gives the GPU's generator that an operator which may draw would take, or None."""
    if "dropout_p" in traits.positions and not traits.get_argument("dropout_p", args, kwargs):
        return None

    generator = traits.get_argument("generator", args, kwargs)
    generator = generator or torch.cuda.default_generators[ordinal]
    return generator if generator.device.type == "cuda" else None


class Draws:
    """What one graph draws from one generator."""

    def __init__(self, generator: Any) -> None:
        self.generator = generator
        self.seed: Any = None
        self.offset: Any = None
        self.total = 0
        self.on_device: tuple[int, int] | None = None  # what the two tensors will hold

    @contextlib.contextmanager
    def capturing(self, device: Cug.Device, is_followed: bool, is_early: bool) -> Iterator[None]:
        """Lets kernels draw from a copy of the generator's state, which no other graph shares.

        Unless the graph will follow the generator, it gets numbers that the generator then skips.
        A copy that is made before the code runs has another seed, since PyTorch refuses a new seed
        in a capture but ignores the same one.
        """
        default = torch.cuda.default_generators[device.get_id()]
        lease, graph = Lease(device, aside=True), torch.cuda.CUDAGraph()
        aside = lease.stream.theirs
        with torch.cuda.stream(aside), torch.inference_mode(False), FillSpy() as spy:
            state = self.generator.clone_state()
            seed, start = state.initial_seed(), state.get_offset()
            state.manual_seed(UNLIKELY_SEED if is_early else seed)
            state.set_offset(start + RESERVED_OFFSETS)
            with lending_state(default, state):
                graph.capture_begin(capture_error_mode="relaxed")
        self.seed, self.offset = spy.filled

        try:
            with lending_state(self.generator, state):
                yield
        finally:
            with torch.cuda.stream(aside):
                with warnings.catch_warnings(), FillSpy():
                    warnings.filterwarnings("ignore", "The CUDA Graph is empty")
                    graph.capture_end()
                    # A capture within this one has reserved its numbers from the copy.
                    reserved = state.get_offset()
                    graph.replay()
                self.total = state.get_offset() - reserved
                if not is_followed:
                    self.load(seed, start)
                    self.generator.set_offset(reserved)
                    lease.stream.ours.synchronize()

    def load(self, seed: int, offset: int) -> None:
        self.seed.fill_(seed - (seed >> 63 << 64))
        self.offset.fill_(offset)

    def follow_generator(self) -> None:
        """Makes the next launch draw what eager would, and moves the generator past that."""
        seed, offset = self.generator.initial_seed(), self.generator.get_offset()
        if (seed, offset) != self.on_device:
            self.load(seed, offset)
        self.generator.set_offset(offset + self.total)
        self.on_device = seed, offset + self.total
