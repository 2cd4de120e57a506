# SPDX-License-Identifier: LGPL-2.1-or-later
"""The streams that PyTorch is captured on, and the pools that it allocates from meanwhile."""

from __future__ import annotations

import contextlib
import ctypes
import functools
from collections import defaultdict
from typing import Any, Iterator

import torch

from gi.overrides import _cug
from gi.overrides import _cug_torch_private as private
from gi.overrides._cug_interop import new_error
from gi.repository import Cug

PoolId = tuple[int, int]


class LastingStream:
    """PyTorch remembers a stream in autograd's nodes and with pinned memory, so none may end."""

    def __init__(self, device: Cug.Device) -> None:
        self.ours = Cug.Stream.new(device)
        self.handle = self.ours.get_handle()
        self.theirs = torch.cuda.ExternalStream(self.handle, device=device.get_id())
        self.has_blas_workspace = False
        self.workspaces: set[tuple[int, int]] = set()  # the address and size of each of cuBLAS's
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))


free_streams: defaultdict[int, list[LastingStream]] = defaultdict(list)


class Lease:
    """A stream that nothing else captures on, and so a cuBLAS workspace that nothing else uses."""

    def __init__(self, device: Cug.Device, aside: bool = False) -> None:
        if (backend := torch.cuda.get_allocator_backend()) != "native":
            raise new_error(
                Cug.CudaError.NOT_SUPPORTED,
                f"PyTorch's {backend} allocator has no pools to capture in: leave the backend out "
                "of PYTORCH_ALLOC_CONF and PYTORCH_CUDA_ALLOC_CONF",
            )

        # Streams that have a workspace are saved for those who may need one.
        self.home = free_streams[~device.get_id() if aside else device.get_id()]
        try:
            self.stream = self.home.pop()
        except IndexError:
            self.stream = LastingStream(device)

    def __del__(self) -> None:
        if hasattr(self, "stream"):
            self.home.append(self.stream)


class PoolHold:
    """Keeps a pool's memory from other tensors, and sends this thread's allocations there.

    A MemPool would do both, but PyTorch aborts if one is destroyed while another is in use.
    """

    was_any_released = False

    def __init__(self, device: Cug.Device, pool: PoolId) -> None:
        self.address, self.release = (device.get_id(), pool), private.release_pool
        private.begin_pool(*self.address)
        self.is_held = True

    def stop_allocating(self) -> None:
        private.end_pool(*self.address)

    def __del__(self) -> None:
        if hasattr(self, "is_held"):
            self.release(*self.address)
            type(self).was_any_released = True


def free_released_pools() -> None:
    """PyTorch keeps their memory until it has run out, and cannot free it during a capture."""
    if PoolHold.was_any_released:
        PoolHold.was_any_released = False
        torch.cuda.empty_cache()


@functools.cache
def get_segment_allocator() -> Any:
    allocator = torch.cuda.CUDAPluggableAllocator(
        _cug.__file__, "cug_python_allocate_segment", "cug_python_free_segment"
    )
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(allocator))  # Pools have only its address.
    return allocator.allocator()


@contextlib.contextmanager
def allocating_our_segments(device: Cug.Device) -> Iterator[None]:
    """Allocates from a new pool, whose memory nothing reuses and a graph can keep."""
    pool = torch.cuda.MemPool(get_segment_allocator())
    hold = PoolHold(device, pool.id)
    del pool
    try:
        yield
    finally:
        hold.stop_allocating()
        del hold
