# SPDX-License-Identifier: LGPL-2.1-or-later
"""Arrays, views and ports as the buffers that a node declares, or that are rebound."""

from __future__ import annotations

from typing import Any

from gi.overrides._cug_interop import as_view, measure_reach, new_error
from gi.repository import Cug


def as_memory(item: Any, subject: object) -> Cug.Buffer | Cug.StridedView:
    if isinstance(item, Cug.Buffer):
        return item
    if not isinstance(item, Cug.Port):
        return as_view(item, None, subject, opaque=True)

    value = item.get_value()
    if not isinstance(value, (Cug.Buffer, Cug.StridedView)):
        raise new_error(
            Cug.CudaError.INVALID_ARGUMENT,
            f"For port “{item.get_name()}”: It is a number, and has no memory: leave it out",
        )
    return value


def list_memory(items: Any, subject: object) -> list[Cug.Buffer | Cug.StridedView]:
    """Takes several, one or None. One array is not taken for the list of its rows."""
    is_array = hasattr(items, "__dlpack__") or hasattr(items, "__cuda_array_interface__")
    if is_array or isinstance(items, Cug.Port):
        items = [items]
    return [] if items is None else [as_memory(item, subject) for item in items]


def as_buffer(memory: Cug.Buffer | Cug.StridedView) -> Cug.Buffer:
    """Gives the bytes from a view's lowest element to its highest."""
    if isinstance(memory, Cug.Buffer):
        return memory

    buffer = memory.get_buffer()
    below, extent = measure_reach(memory.get_data_type(), memory.shape, memory.strides)
    if extent == buffer.get_size():
        return buffer
    return buffer.slice(memory.get_offset() - below, extent)


def list_buffers(items: Any, subject: object) -> list[Cug.Buffer]:
    return [as_buffer(memory) for memory in list_memory(items, subject)]


def describe_order(view: Cug.StridedView) -> object:
    """Tells apart views that cover as many bytes, but with their elements in other places."""
    return None if view.is_contiguous() else (view.get_data_type(), view.shape, view.strides)


def list_swaps(
    originals: Any, replacements: Any, subject: object
) -> tuple[list[Cug.Buffer], list[Cug.Buffer]]:
    olds, news = list_memory(originals, subject), list_memory(replacements, subject)
    for index, pair in enumerate(zip(olds, news)):
        views = [memory for memory in pair if isinstance(memory, Cug.StridedView)]
        if len(set(map(describe_order, views))) > 1:
            raise new_error(
                Cug.CudaError.INVALID_ARGUMENT,
                f"Replacement {index} is laid out differently from its original: "
                f"pass an array of the same type, shape and strides",
            )

    return [as_buffer(memory) for memory in olds], [as_buffer(memory) for memory in news]
