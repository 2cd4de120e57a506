# SPDX-License-Identifier: LGPL-2.1-or-later
"""Python's form of the graph builder, whose blocks begin and end captures."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, ContextManager, Iterator, Self, Sequence

from gi.overrides import _cug_streams  # noqa: F401 (a builder must derive from our Stream)
from gi.overrides import _cug_claims, _cug_cupy
from gi.overrides._cug_claims import note_derived, note_nested
from gi.overrides._cug_graphs import Graph
from gi.overrides._cug_interop import as_stream, new_error
from gi.overrides._cug_kernels import Condition
from gi.overrides._cug_mixins import StreamLike
from gi.overrides._cug_nodes import ChildGraphNode
from gi.overrides._cug_publish import Cug, publish
from gi.overrides._cug_streams import Device
from gi.overrides._cug_values import as_list, list_owners
from gi.repository import GLib


@contextlib.contextmanager
def open_label(builder: GraphBuilder, text: str) -> Iterator[None]:
    builder.push_label(text)
    try:
        yield
    except BaseException:
        # The failure may have ruined the capture, which a second error would only hide.
        with contextlib.suppress(GLib.Error):
            builder.pop_label()
        raise

    # The end of a capture closes its labels.
    if builder.is_capturing():
        builder.pop_label()


def get_gpu(builder: GraphBuilder, library: str) -> Device:
    device = builder.get_device()
    if device is None or device.get_kind() != Cug.DeviceKind.CUDA:
        raise new_error(
            Cug.CudaError.NOT_SUPPORTED,
            f"{library} can only be captured on a GPU: make the builder for one",
        )
    return device


@publish
class GraphBuilder(Cug.GraphBuilder):
    # Not is_capturing(): a block must still report a capture that other code has stopped.
    _is_begun = False
    _parent: GraphBuilder | None = None
    _claims: set[_cug_claims.Anchor] | None = None

    # Gives what the earlier blocks of capture_torch() in this capture have worked on.
    _torch_lease: Callable[[], Any] = staticmethod(lambda: None)

    @staticmethod
    def new_for_stream(stream: StreamLike, device: Device | None = None) -> GraphBuilder:
        return Cug.GraphBuilder.new_for_stream(as_stream(stream, device))

    def begin(self, mode: Cug.CaptureMode = Cug.CaptureMode.RELAXED) -> bool:
        super().begin(Cug.CaptureMode(mode))
        self._is_begun, self._parent, self._claims = True, None, set()
        self.__dict__.pop("_torch_lease", None)
        return True

    def end(self) -> Graph:
        self._is_begun = False
        graph = note_derived(super().end(), self)
        self._forget_claims()
        return graph

    def abort(self) -> None:
        self._is_begun = False
        super().abort()
        self._forget_claims()

    def _forget_claims(self) -> None:
        if self._claims is not None:
            self._claims.clear()
        self._claims = None

    def fork(self) -> GraphBuilder:
        fork = super().fork()
        fork._parent, fork._claims = self, self._claims
        return fork

    def add_switch(self, condition: Condition, bodies: Sequence[Graph]) -> Cug.SwitchNode:
        return super().add_switch(condition, as_list(bodies, Graph))

    def embed(self, graph: Graph) -> ChildGraphNode:
        return note_nested(super().embed(graph), self, graph)

    def join(self, other: StreamLike) -> bool:
        return super().join(as_stream(other, self))

    def keep_alive(self, owner: object) -> bool:
        return all(map(super().keep_alive, list_owners(owner)))

    def label(self, text: str) -> ContextManager[None]:
        """Labels the nodes that the block records, within the labels that are open."""
        return open_label(self, text)

    def capture_torch(self, *, pool: Any = None) -> ContextManager[Any]:
        """Records PyTorch's operations, whose temporaries come from a pool that the graph keeps.

        If the builder is not capturing yet, the block also begins and ends the capture. Captures
        that are given one pool, from torch.cuda.graph_pool_handle(), share its memory.
        """
        device = get_gpu(self, "PyTorch")

        # Both import PyTorch, and the first fails if that lacks what it needs.
        try:
            from gi.overrides._cug_torch import capture
        except GLib.Error:
            if pool is not None:
                raise
            from gi.overrides._cug_torch_plain import capture_plainly

            return capture_plainly(self, device)
        return capture(self, device, pool)

    def capture_cupy(self) -> ContextManager[Any]:
        """Records CuPy's operations, whose arrays come from a pool that the graph keeps.

        If the builder is not capturing yet, the block also begins and ends the capture.
        """
        return _cug_cupy.capture(self, get_gpu(self, "CuPy"))

    def __enter__(self) -> Self:
        if self._parent is None or not self.is_capturing():
            self.begin()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._parent is not None:
            # After an exception the fork stays unjoined, so half a branch cannot become a graph.
            if exception[0] is None and self.is_capturing():
                self._parent.join(self)
        elif exception[0] is not None:
            self.abort()
        elif self._is_begun:
            self.end()
