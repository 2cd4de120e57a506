# SPDX-License-Identifier: LGPL-2.1-or-later
"""Python's forms of nodes and ports."""

from __future__ import annotations

from functools import partial
from typing import Any, Sequence, Union

from gi.overrides import _cug, _cug_claims
from gi.overrides._cug_access import (
    is_array, list_buffers, list_swaps, take_buffer, take_view, take_views
)
from gi.overrides._cug_claims import note_nested, note_part
from gi.overrides._cug_memory import Buffer, StridedView
from gi.overrides._cug_mixins import Array, Callback, Data, Memories
from gi.overrides._cug_publish import Cug, describe, publish
from gi.overrides._cug_values import as_bytes, bind
from gi.repository import GLib

After = Union[Sequence["Node"], "Node", None]


@publish
class Node(Cug.Node):
    @property
    def name(self) -> str | None:
        return self.get_name()

    @name.setter
    def name(self, name: str | None) -> None:
        self.set_name(name)

    @property
    def label(self) -> str | None:
        return self.get_label()

    @label.setter
    def label(self, label: str | None) -> None:
        self.set_label(label)

    @property
    def enabled(self) -> bool:
        return self.get_enabled()

    @enabled.setter
    def enabled(self, enabled: bool) -> None:
        self.set_enabled(enabled)

    def declare_access(self, reads: Memories = None, writes: Memories = None) -> bool:
        """Takes buffers, views, arrays and memory ports."""
        return super().declare_access(list_buffers(reads, self), list_buffers(writes, self))

    def rebind(self, originals: Memories, replacements: Memories) -> bool:
        return super().rebind(*list_swaps(originals, replacements, self))

    def __repr__(self) -> str:
        return describe(self, self.to_string())


@publish
class KernelNode(Cug.KernelNode):
    def get_argument(self, index: int) -> Any:
        """Gets a number, a buffer, a view, a condition, the bytes of a struct, or None."""
        value = super().get_argument(index)[1]
        if isinstance(value, GLib.Variant):
            return value.unpack()
        return _cug.from_bytes(value) if isinstance(value, GLib.Bytes) else value


@publish
class MemcpyNode(Cug.MemcpyNode):
    def update_views(
        self, destination: StridedView | None = None, source: StridedView | None = None
    ) -> bool:
        views = take_views(self, opaque=True, destination=destination, source=source)
        return super().update_views(*views)


@publish
class MemsetNode(Cug.MemsetNode):
    def set_destination(self, destination: Buffer) -> bool:
        return super().set_destination(take_buffer(destination, self, "destination"))

    def set_destination_view(self, destination: StridedView) -> bool:
        return super().set_destination_view(take_view(destination, self, "destination"))

    def get_pattern(self) -> bytes | None:
        return as_bytes(super().get_pattern())

    def set_pattern(self, pattern: Data) -> bool:
        return super().set_pattern(_cug.to_bytes(pattern))


@publish
class GemmNode(Cug.GemmNode):
    def update(
        self,
        a: StridedView | None = None,
        b: StridedView | None = None,
        c: StridedView | None = None,
        alpha: float | None = None,
        beta: float | None = None,
    ) -> bool:
        alpha = self.get_alpha() if alpha is None else alpha
        beta = self.get_beta() if beta is None else beta
        return super().update(*take_views(self, a=a, b=b, c=c), alpha, beta)


@publish
class HostNode(Cug.HostNode):
    def set_callback(self, mode: Cug.CallbackMode, func: Callback, *user_data: object) -> bool:
        owner, replace = _cug_claims.get_host_owner(self), partial(_cug.set_callback, self)
        _cug_claims.forget_released(owner)
        return _cug_claims.add_callback(owner, replace, mode, bind(func, user_data))


@publish
class ChildGraphNode(Cug.ChildGraphNode):
    def get_graph(self) -> Cug.Graph | None:
        return note_part(super().get_graph())

    def set_graph(self, graph: Cug.Graph) -> bool:
        return note_nested(super().set_graph(graph), None, graph)


@publish
class Port(Cug.Port):
    @property
    def name(self) -> str:
        return self.get_name()

    @property
    def direction(self) -> Cug.PortDirection:
        return self.get_direction()

    @property
    def number(self) -> float:
        return self.get_number()

    @number.setter
    def number(self, number: float) -> None:
        """Raises where a write of `props.number` can only warn, as `Node.enabled` does."""
        self.set_value(number)

    def get_value(self) -> Any:
        """Gets a view, a buffer if the port has no type, or a number."""
        return super().get_value()[1]

    def set_buffer(self, buffer: Array) -> bool:
        """An array has a type and strides, which must be the port's."""
        if is_array(buffer) and not isinstance(buffer, Buffer):
            return self.set_value(take_view(buffer, self, "buffer", opaque=True))
        return super().set_buffer(buffer)

    def __repr__(self) -> str:
        return describe(self, self.direction.value_nick, repr(self.name))
