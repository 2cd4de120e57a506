# SPDX-License-Identifier: LGPL-2.1-or-later
"""Arrays, views and ports as the buffers that a node declares or rebinds."""

from __future__ import annotations

from typing import Any

from gi.overrides._cug_interop import as_view, measure_reach, new_error
from gi.repository import Cug


def is_array(item: object) -> bool:
    return hasattr(item, "__dlpack__") or hasattr(item, "__cuda_array_interface__")


def find_subject(node: Cug.Node) -> object:
    """A node does not tell its device, but its kernel or the memory that it writes does."""
    if isinstance(node, (Cug.MemcpyNode, Cug.MemsetNode)):
        return node.get_destination()
    return node.get_c() if isinstance(node, Cug.GemmNode) else node


def as_memory(item: Any, node: Cug.Node) -> Cug.Buffer | Cug.StridedView:
    if isinstance(item, Cug.Buffer):
        return item
    if is_array(item):
        return as_view(item, None, find_subject(node), opaque=True)
    if not isinstance(item, Cug.Port):
        raise TypeError(
            f"Each item must be a buffer, a view, an array or a port, not {type(item).__name__}"
        )

    value = item.get_value()
    if not isinstance(value, (Cug.Buffer, Cug.StridedView)):
        raise new_error(
            Cug.CudaError.INVALID_ARGUMENT,
            f"For port “{item.get_name()}”: It is a number, and has no memory: leave it out",
        )
    return value


def list_memory(items: Any, node: Cug.Node) -> list[Cug.Buffer | Cug.StridedView]:
    """Takes several, one or None. One array is not taken for the list of its rows."""
    if is_array(items) or isinstance(items, Cug.Port):
        items = [items]
    return [] if items is None else [as_memory(item, node) for item in items]


def as_buffer(memory: Cug.Buffer | Cug.StridedView) -> Cug.Buffer:
    """Gives the bytes from a view's lowest element to its highest."""
    if isinstance(memory, Cug.Buffer):
        return memory

    buffer = memory.get_buffer()
    below, extent = measure_reach(memory.get_data_type(), memory.shape, memory.strides)
    if extent == buffer.get_size():
        return buffer
    return buffer.slice(memory.get_offset() - below, extent)


def list_buffers(items: Any, node: Cug.Node) -> list[Cug.Buffer]:
    return [as_buffer(memory) for memory in list_memory(items, node)]


def describe_order(view: Cug.StridedView) -> object:
    """Tells apart views that cover as many bytes, but with their elements in other places."""
    return None if view.is_contiguous() else (view.get_data_type(), view.shape, view.strides)


def list_swaps(
    originals: Any, replacements: Any, node: Cug.Node
) -> tuple[list[Cug.Buffer], list[Cug.Buffer]]:
    olds, news = list_memory(originals, node), list_memory(replacements, node)
    for index, pair in enumerate(zip(olds, news)):
        views = [memory for memory in pair if isinstance(memory, Cug.StridedView)]
        if len(set(map(describe_order, views))) > 1:
            raise new_error(
                Cug.CudaError.INVALID_ARGUMENT,
                f"Replacement {index} is laid out differently from its original: "
                f"pass an array of the same type, shape and strides",
            )

    return [as_buffer(memory) for memory in olds], [as_buffer(memory) for memory in news]
