# SPDX-License-Identifier: LGPL-2.1-or-later
"""Recording PyTorch's operations with one of our builders."""

from __future__ import annotations

import contextlib
import weakref
from typing import Any, Iterator

import torch

from gi.overrides._cug_interop import new_error
from gi.overrides._cug_torch_pools import Lease, PoolHold, PoolId, free_released_pools
from gi.overrides._cug_torch_recording import Keepsakes, Recording, innermost
from gi.repository import Cug

# PyTorch reuses a block only on the stream that it was allocated for.
leases: weakref.WeakValueDictionary[tuple[int, PoolId], Lease] = weakref.WeakValueDictionary()


def get_pool_id(pool: Any) -> PoolId:
    identity = torch.cuda.graph_pool_handle() if pool is None else getattr(pool, "id", pool)
    if not (isinstance(identity, tuple) and list(map(type, identity)) == [int, int]):
        raise TypeError(
            "pool must be a torch.cuda.MemPool or come from torch.cuda.graph_pool_handle(), "
            f"not {type(pool).__name__}"
        )
    if identity == (0, 0):
        raise new_error(
            Cug.CudaError.INVALID_ARGUMENT,
            "A capture cannot use the pool of all other tensors: leave pool out",
        )
    return identity[0], identity[1]


def declare(recording: Recording, builder: Cug.GraphBuilder) -> None:
    storages = recording.list_storages()
    entries = recording.enter_blocks(recording.history.list_blocks(), storages, set())
    recording.ledger.declare()

    # The pool keeps those that were born inside.
    inner = {block.address for block, _ in entries if block.born is not None}
    outer = [storage for address, storage in storages.items() if address not in inner]
    builder.keep_alive(Keepsakes(outer, recording.kept))


@contextlib.contextmanager
def capture(builder: Cug.GraphBuilder, device: Cug.Device, pool: Any) -> Iterator[Any]:
    if innermost.recording is not None and innermost.recording.builder is builder:
        with torch.cuda.stream(innermost.recording.stream.theirs):
            yield innermost.recording.stream.theirs
        return

    torch.cuda.init()
    pool_id = get_pool_id(pool)
    free_released_pools()

    with contextlib.ExitStack() as stack:
        stack.enter_context(torch.cuda.device(device.get_id()))
        if not builder.is_capturing():
            stack.enter_context(builder)

        lease = leases.get((device.get_id(), pool_id)) or builder._torch_lease() or Lease(device)
        leases[device.get_id(), pool_id], builder._torch_lease = lease, weakref.ref(lease)
        hold = PoolHold(device, pool_id)
        stack.callback(hold.stop_allocating)
        builder.keep_alive(Keepsakes(hold, lease))

        recording = Recording(builder, lease)
        stack.callback(recording.ledger.close)
        stack.enter_context(torch.cuda.stream(lease.stream.theirs))
        stack.enter_context(recording.history)
        with recording.watching():
            yield lease.stream.theirs
        declare(recording, builder)
