# SPDX-License-Identifier: LGPL-2.1-or-later
"""When each block of PyTorch's allocator was born and died. This module needs no PyTorch.

A capture is divided into phases: one for each operator, and one for what lies between two. The
allocator's history names the phase of each allocation and release.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Iterable, Mapping


@dataclass(slots=True)
class Block:
    address: int
    size: int
    stream: int
    born: int | None = None  # the phase, unless it is not the captured code's own
    died: int | None = None


def list_blocks(
    events: Iterable[Mapping[str, Any]], segments: Iterable[Mapping[str, Any]], prefix: str
) -> list[Block]:
    """Lists the blocks that were allocated at some time of a capture, or are now.

    The metadata of that capture's events is the prefix and the phase.
    """
    dead: list[Block] = []
    alive: dict[int, Block] = {}
    for event in events:
        action, metadata = event["action"], event["user_metadata"]
        phase = int(metadata[len(prefix):]) if metadata.startswith(prefix) else None
        if action == "alloc" and phase is not None:
            alive[event["addr"]] = Block(event["addr"], event["size"], event["stream"], phase)
        elif action == "free_requested":
            block = alive.pop(event["addr"], None)
            if phase is not None:
                block = block or Block(event["addr"], event["size"], event["stream"])
                block.died = phase
            # One that another thread has released is taken to last until the end.
            if block is not None:
                dead.append(block)

    for segment in segments:
        for entry in segment["blocks"]:
            if entry["state"] == "active_allocated" and entry["address"] not in alive:
                address = entry["address"]
                alive[address] = Block(address, entry["requested_size"], segment["stream"])

    return [block for block in (*dead, *alive.values()) if block.size > 0]
