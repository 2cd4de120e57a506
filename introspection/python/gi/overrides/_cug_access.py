# SPDX-License-Identifier: LGPL-2.1-or-later
"""Arrays, views and ports where the library takes a buffer or a view.

Every such parameter goes through take_buffer() or take_view(), from the extension too. Those that
name memory without reading it as a row of bytes go through list_buffers() or list_swaps().
"""

from __future__ import annotations

from typing import Any

from gi.overrides._cug_interop import as_view, measure_reach, new_error
from gi.repository import Cug


def is_array(item: object) -> bool:
    return hasattr(item, "__dlpack__") or hasattr(item, "__cuda_array_interface__")


def find_subject(subject: Any) -> object:
    """A node does not tell its device, but its kernel or the memory that it writes does."""
    if isinstance(subject, (Cug.MemcpyNode, Cug.MemsetNode)):
        return subject.get_destination()
    return subject.get_c() if isinstance(subject, Cug.GemmNode) else subject


def take_view(
    item: Any, subject: object, role: str, stream: Cug.Stream | None = None, opaque: bool = False
) -> Cug.StridedView:
    """Takes a view or an array for a method of subject, and orders stream after its library."""
    if isinstance(item, Cug.StridedView):
        return item
    if not is_array(item):
        raise TypeError(
            f"{role} must be a Cug.StridedView or an array, not {type(item).__name__}"
        )
    return as_view(item, stream, find_subject(subject), opaque)


def take_buffer(
    item: Any, subject: object, role: str, stream: Cug.Stream | None = None
) -> Cug.Buffer:
    """Takes a buffer, or a view or an array whose bytes are its elements in order."""
    if isinstance(item, Cug.Buffer):
        return item
    if not is_array(item):
        raise TypeError(
            f"{role} must be a Cug.Buffer, a view or an array, not {type(item).__name__}"
        )

    view = take_view(item, subject, role, stream, opaque=True)
    if not view.is_contiguous():
        raise new_error(
            Cug.CudaError.INVALID_ARGUMENT,
            f"The array for “{role}” is not contiguous, and this call takes only bytes: "
            f"copy it, or use the form of the call that takes views",
        )
    return as_buffer(view)


def take_views(
    subject: object, stream: Cug.Stream | None = None, opaque: bool = False, **items: Any
) -> list[Cug.StridedView | None]:
    """Takes several by their roles, and leaves None as it is."""
    return [
        None if item is None else take_view(item, subject, role, stream, opaque)
        for role, item in items.items()
    ]


def list_items(items: Any) -> list[Any]:
    """Takes several, one or None. One array is not taken for the list of its rows."""
    if is_array(items) or isinstance(items, Cug.Port):
        return [items]
    return [] if items is None else list(items)


def as_memory(item: Any, subject: object) -> Cug.Buffer | Cug.StridedView:
    if isinstance(item, Cug.Buffer):
        return item
    if is_array(item):
        return take_view(item, subject, "Each item", opaque=True)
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


def list_memory(items: Any, subject: object) -> list[Cug.Buffer | Cug.StridedView]:
    return [as_memory(item, subject) for item in list_items(items)]


def as_buffer(memory: Cug.Buffer | Cug.StridedView) -> Cug.Buffer:
    """Gives the bytes from a view's lowest element to its highest."""
    if isinstance(memory, Cug.Buffer):
        return memory

    buffer = memory.get_buffer()
    if buffer is None:
        raise new_error(
            Cug.CudaError.INVALID_ARGUMENT, "The view has no buffer: make it with Buffer.view()"
        )

    below, extent = measure_reach(memory.get_data_type(), memory.shape, memory.strides)
    if extent == buffer.get_size():
        return buffer
    return buffer.slice(memory.get_offset() - below, extent)


def list_buffers(items: Any, node: Cug.Node) -> list[Cug.Buffer]:
    return [as_buffer(memory) for memory in list_memory(items, node)]


def describe_order(memory: Cug.Buffer | Cug.StridedView) -> object:
    """Tells apart views that cover as many bytes, but with their elements in other places."""
    if isinstance(memory, Cug.Buffer) or memory.is_contiguous():
        return None
    return memory.get_data_type(), memory.shape, memory.strides


def list_swaps(
    originals: Any, replacements: Any, subject: object
) -> tuple[list[Cug.Buffer], list[Cug.Buffer]]:
    olds, news = list_memory(originals, subject), list_memory(replacements, subject)
    for index, (old, new) in enumerate(zip(olds, news)):
        # A buffer has no order of its own, so it takes that of its original.
        if isinstance(new, Cug.StridedView) and describe_order(new) != describe_order(old):
            raise new_error(
                Cug.CudaError.INVALID_ARGUMENT,
                f"Replacement {index} is laid out differently from its original: "
                f"pass an array of the same type, shape and strides",
            )

    return [as_buffer(memory) for memory in olds], [as_buffer(memory) for memory in news]
