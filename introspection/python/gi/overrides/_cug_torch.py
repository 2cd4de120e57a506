# SPDX-License-Identifier: LGPL-2.1-or-later
"""Recording PyTorch's operations with one of our builders."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

from gi.overrides import _cug_interop
from gi.repository import Cug

# PyTorch aborts if a pool is destroyed while another is in use, and a graph may be released inside
# any call of ours. So pools wait here for a moment at which no block is open.
retired_pools: list[Any] = []
open_blocks: list[object] = []


class PoolKeeper:
    """What a graph holds so that no other tensor gets the memory of its temporaries."""

    def __init__(self, pool: Any) -> None:
        self.pool = pool
        self.retire = retired_pools.append

    def __del__(self) -> None:
        self.retire(self.pool)


@contextlib.contextmanager
def capture(builder: Cug.GraphBuilder, pool: Any) -> Iterator[Any]:
    device = builder.get_device()
    if device is None or device.get_kind() != Cug.DeviceKind.CUDA:
        raise _cug_interop.new_error(
            Cug.CudaError.NOT_SUPPORTED,
            "PyTorch can only be captured on a GPU: make the builder for one",
        )

    import torch

    torch.cuda.init()
    if not open_blocks:
        retired_pools.clear()

    with contextlib.ExitStack() as stack:
        stack.enter_context(torch.cuda.device(device.get_id()))
        if not builder.is_capturing():
            stack.enter_context(builder)

        keeper = PoolKeeper(torch.cuda.MemPool())
        builder.keep_alive(keeper)
        open_blocks.append(keeper)
        stack.callback(open_blocks.remove, keeper)

        stream = torch.cuda.ExternalStream(builder.get_handle(), device=device.get_id())
        stack.enter_context(torch.cuda.stream(stream))
        stack.enter_context(torch.cuda.use_mem_pool(keeper.pool))
        # The pool serves this thread alone, so backward() must run on it.
        stack.enter_context(torch.autograd.set_multithreading_enabled(False))
        yield stream
