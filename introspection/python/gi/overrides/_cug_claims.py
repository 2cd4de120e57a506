# SPDX-License-Identifier: LGPL-2.1-or-later
"""Lets the collector free an object whose own graph calls one of its methods.

That cycle passes through the library, where the collector cannot follow it. So a graph's callback
is given to the library as an anchor, and whatever could make it run claims that anchor: each
builder, graph and executable that has it, and each launch that has not finished. An anchor whose
claimants are all garbage is garbage too. One with no claim, or that is pinned since it has gone
where no claim can follow, is kept until the library releases it.

Each method that passes a graph's nodes on to another object must therefore pass its claims on.
The bodies of conditionals are exempt, since they cannot have host nodes.
"""

from __future__ import annotations

import weakref
from typing import Any, Callable, Iterable, TypeVar

from gi.overrides import _cug
from gi.overrides._cug_interop import get_device
from gi.repository import Cug, GLib

Result = TypeVar("Result")


class Anchor(_cug.Anchor):
    # Where its calls are posted, unless it is called inline.
    main_context: GLib.MainContext | None = None


# The anchors that are in some graph's child.
nested_anchors: weakref.WeakSet[Anchor] = weakref.WeakSet()

# The children that nodes have given out. Their parents are not known.
parts: weakref.WeakSet[Any] = weakref.WeakSet()

# The graph or executable of each host node, where it is known.
host_owners: weakref.WeakKeyDictionary[Any, weakref.ref[Any]] = weakref.WeakKeyDictionary()


def list_claims(claimant: object) -> list[Anchor]:
    claims = tuple(getattr(claimant, "_claims", None) or ())
    return [anchor for anchor in claims if anchor.is_claimable()]


def can_claim(claimant: object) -> bool:
    # A builder has claims while it takes part in a capture that Python began. Its forks share them.
    if isinstance(claimant, Cug.Stream):
        return getattr(claimant, "_claims", None) is not None
    return claimant is not None and claimant not in parts


def claim(claimant: Any, anchors: Iterable[Anchor]) -> None:
    """Gives an object claims, and thereby an attribute: PyGObject then keeps it while C has it."""
    for anchor in anchors:
        if not can_claim(claimant):
            anchor.pin()
            continue

        if getattr(claimant, "_claims", None) is None:
            claimant._claims = set()
            _cug.mark_claimant(claimant)
        claimant._claims.add(anchor)


def forget_released(claimant: Any) -> None:
    claims = getattr(claimant, "_claims", None) or set()
    claims -= {anchor for anchor in tuple(claims) if not anchor.is_claimable()}


def add_callback(claimant: object, add: Callable[..., Result], mode: int, func: object) -> Result:
    """Calls add (mode, callback), with an anchor if the claimant can keep one."""
    if not can_claim(claimant):
        return add(mode, func)

    anchor = Anchor(func)
    if mode == Cug.CallbackMode.MAIN_CONTEXT:
        anchor.main_context = GLib.MainContext.ref_thread_default()

    result = add(mode, anchor)
    claim(claimant, [anchor])
    return result


def note_host_node(node: Result, owner: object) -> Result:
    host_owners[node] = weakref.ref(owner)
    return node


def note_host_nodes(nodes: list[Result], owner: object) -> list[Result]:
    for node in nodes:
        if isinstance(node, Cug.HostNode):
            note_host_node(node, owner)
    return nodes


def get_host_owner(node: object) -> object:
    owner = host_owners.get(node)
    return None if owner is None else owner()


def note_derived(derived: Result, source: object) -> Result:
    claim(derived, list_claims(source))
    return derived


def note_nested(result: Result, parent: object, child: object) -> Result:
    anchors = list_claims(child)
    nested_anchors.update(anchors)
    claim(parent, anchors)
    return result


def note_part(part: Result) -> Result:
    """A child can be instantiated, and may have any of the nested anchors."""
    if part is not None:
        parts.discard(part)
        claim(part, [anchor for anchor in list(nested_anchors) if anchor.is_claimable()])
        parts.add(part)
    return part


class Launch:
    """Claims anchors until a launch has completed, and the calls that it posted have been made."""

    def __init__(self, anchors: list[Anchor]) -> None:
        self.anchors = anchors

    def __del__(self) -> None:
        for anchor in self.anchors:
            if anchor.main_context is not None:
                source = GLib.Idle(GLib.PRIORITY_DEFAULT)
                source.set_callback(lambda claimed: GLib.SOURCE_REMOVE, anchor)
                source.attach(anchor.main_context)


def note_launch(executable: object, stream: Cug.Stream) -> bool:
    if can_claim(stream):
        return note_nested(True, stream, executable)

    anchors = list_claims(executable)

    # An empty buffer keeps its owner until the stream's work is done, or for a capture's graph.
    try:
        Cug.Buffer.new_from_address(get_device(stream), 0, 0, Launch(anchors)).mark_used(stream)
    except GLib.Error:
        claim(None, anchors)
    return True
