# SPDX-License-Identifier: LGPL-2.1-or-later
"""Recording a PyTorch that we cannot watch: its nodes get no labels and no declarations."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

import torch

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
def capture_plainly(builder: Cug.GraphBuilder, device: Cug.Device) -> Iterator[Any]:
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
