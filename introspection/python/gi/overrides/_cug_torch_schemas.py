# SPDX-License-Identifier: LGPL-2.1-or-later
"""What an operator's schema and tags say about its memory. This module needs no PyTorch."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, Collection, NamedTuple, Sequence

from gi.repository import Cug

# PyTorch's own operators write these arguments, although their schemas do not say so.
UNMARKED_WRITES = {"running_mean", "running_var", "dropout_state", "reserve", "workspace"}

# These use cuBLAS's workspace, and keep nothing in it.
PRODUCTS = re.compile(
    r"aten::(_?(add|baddb|addb|b|int_|scaled_|grouped_|scaled_grouped_)?mm_?|_addmm_activation"
    r"|(add)?mv_?|v?dot|linear(_backward)?|matmul(_backward)?|_trilinear|_euclidean_dist"
    r"|_transformer_encoder_layer_fwd|_native_multi_head_attention)"
)

# Like the pointwise operators, it calls no library. Most of its kernel's argument is stale padding.
CONCATENATION = "aten::cat"

COLLECTIVES = re.compile(r"(c10d|_c10d_functional\w*|c10d_functional|symm_mem|_dtensor)::")

# It is a view by its schema, but brings a host tensor into being.
LIFT = "aten::lift_fresh"


class Slot(NamedTuple):
    """A parameter that can hold tensors, or a number that may be an address."""

    position: int
    name: str
    is_written: bool


@dataclass(slots=True)
class Traits:
    name: str  # as in aten.addmm
    slots: list[Slot]
    positions: dict[str, int]
    flags: int
    is_known: bool  # whether it is one of PyTorch's own
    is_view: bool
    draws: bool
    reads_on_host: bool
    has_dynamic_shape: bool

    def get_argument(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Gives None for one that has its default."""
        position = self.positions.get(name, len(args))
        return args[position] if position < len(args) else kwargs.get(name)


def list_items(value: Any) -> Sequence[Any]:
    """Lists what an argument or a result holds. A collective's lists of tensors can be nested."""
    if not isinstance(value, (tuple, list)):
        return (value,)
    return [item for member in value for item in list_items(member)]


def is_written(argument: Any, is_known: bool) -> bool:
    # Few other libraries mark what they write, since eager PyTorch does not ask them to.
    if not is_known or argument.name in UNMARKED_WRITES:
        return True
    return argument.alias_info is not None and argument.alias_info.is_write


def is_view(schema: Any) -> bool:
    aliases = [item.alias_info for item in (*schema.arguments, *schema.returns)]
    if schema.name == LIFT or any(alias is not None and alias.is_write for alias in aliases):
        return False
    return bool(schema.returns) and all(item.alias_info is not None for item in schema.returns)


def choose_flags(name: str, is_known: bool, tags: Collection[str]) -> int:
    if COLLECTIVES.match(name):
        return Cug.OperatorFlags.OPAQUE
    if PRODUCTS.fullmatch(name):
        return Cug.OperatorFlags.EXHAUSTIVE | Cug.OperatorFlags.SCRATCH
    if is_known and (name == CONCATENATION or "pointwise" in tags):
        return Cug.OperatorFlags.EXHAUSTIVE | Cug.OperatorFlags.SELF_CONTAINED
    return Cug.OperatorFlags.EXHAUSTIVE if is_known else Cug.OperatorFlags.NONE


def read_traits(schema: Any, tags: Collection[str]) -> Traits:
    is_known = schema.name.startswith("aten::")
    return Traits(
        name=schema.name.replace("::", "."),
        slots=[
            Slot(position, argument.name, is_written(argument, is_known))
            for position, argument in enumerate(schema.arguments)
            if re.search("Tensor|number|Any", str(argument.type))
        ],
        positions={argument.name: position for position, argument in enumerate(schema.arguments)},
        flags=int(choose_flags(schema.name, is_known, tags)),
        is_known=is_known,
        is_view=is_known and is_view(schema),
        draws="nondeterministic_seeded" in tags,
        reads_on_host="data_dependent_output" in tags,
        has_dynamic_shape="dynamic_output_shape" in tags,
    )
