# SPDX-License-Identifier: LGPL-2.1-or-later
"""Gives ports the types and shapes of their tensors."""

from __future__ import annotations

from typing import NamedTuple

import torch

from gi.overrides._cug_interop import as_data_type
from gi.overrides._cug_torch_results import Layout
from gi.repository import Cug, GLib


class Part(NamedTuple):
    """A result that is a view within a port's block, as logits[:, -1] is."""

    name: str
    layout: Layout
    offset: int


def view_port(buffer: Cug.Buffer, layout: Layout | None, offset: int = 0) -> Cug.StridedView | None:
    """Gives None for a tensor that no view can describe."""
    if layout is None or layout.is_conj or layout.is_neg:
        return None
    try:
        strides = [stride * layout.dtype.itemsize for stride in layout.strides]
        data_type = as_data_type(layout.dtype)
        return Cug.StridedView.new_strided(buffer, data_type, list(layout.shape), strides, offset)
    except (TypeError, GLib.Error):
        return None


def with_ports_for(graph: Cug.Graph, parts: list[tuple[str, Part]]) -> Cug.Graph:
    """Gives a graph that ends by packing each part of a port into an output of its own.

    A call makes such views in Python, which the reader of a file does not have.
    """
    if not parts:
        return graph

    graph, place = graph.clone(), torch.device("cuda", graph.get_device().get_id())
    ends = [node for node in graph.get_nodes() if not node.get_dependents()]
    for port, (name, layout, offset) in parts:
        source = view_port(graph.get_port(port).get_buffer(), layout, offset)
        if source is not None and 0 not in layout.shape:
            packed = torch.zeros(layout.shape, dtype=layout.dtype, device=place)
            graph.add_memcpy_views(ends, packed, source)
            graph.add_output(name, packed)
    return graph
