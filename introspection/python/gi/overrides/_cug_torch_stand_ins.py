# SPDX-License-Identifier: LGPL-2.1-or-later
"""The tensors that a function is captured with, in place of its arguments and of gradients.

They have memory that nothing else has. So the graph's uses of an argument can be told from those of
a tensor that the function has captured, even if the call passes that very tensor.
"""

from __future__ import annotations

import contextlib
from typing import Any, Iterator, NamedTuple

import torch
from torch import Tensor

from gi.overrides import _cug_torch_private as private
from gi.overrides._cug_torch_calls import Gradients, describe_layout, measure_on_device
from gi.overrides._cug_torch_results import Layout
from gi.overrides._cug_torch_spans import ALIGNMENT, Group, group_spans


class Area(NamedTuple):
    """The memory of a group of stand-ins, which becomes one port."""

    group: Group
    storage: Any
    address: int


class StandIns:
    def __init__(self, inputs: list[Any], fixed: set[int]) -> None:
        """Those that are fixed stand for themselves, as do those for which there is no room."""
        self.tensors, self.fixed = list(inputs), fixed
        self.areas: list[Area] = []

        sizes = [0 if i in fixed else measure_on_device(tensor) for i, tensor in enumerate(inputs)]
        for group in group_spans(list(map(Tensor.data_ptr, inputs)), sizes):
            try:
                self.areas.append(self.replace_group(group))
            except torch.OutOfMemoryError:
                fixed.update(group.members)

        self.layouts = list(map(describe_layout, self.tensors))
        self.addresses = list(map(Tensor.data_ptr, self.tensors))
        self.versions = list(map(private.get_version, self.tensors))
        self.histories = [tensor.grad_fn for tensor in self.tensors]
        self.grad_flags = [tensor.requires_grad for tensor in self.tensors]

    def replace_group(self, group: Group) -> Area:
        first = self.tensors[group.members[0]]
        start = first.data_ptr() % ALIGNMENT
        storage = torch.UntypedStorage(start + group.size, device=first.device)
        made: dict[int, Any] = {}
        for index, offset in zip(group.members, group.offsets):
            real = self.tensors[index]
            if id(real) not in made:
                with torch.inference_mode(real.is_inference()):
                    made[id(real)] = Layout.of(real).view_storage(storage, start + offset)
                vars(made[id(real)]).update(vars(real))
            self.tensors[index] = made[id(real)]
        return Area(group, storage, storage.data_ptr() + start)

    @contextlib.contextmanager
    def replacing_gradients(self, inputs: list[Any], gradients: Gradients) -> Iterator[list[Any]]:
        """Yields the leaves that the function gets, each with the stand-in for its gradient."""
        originals = [leaf.grad for leaf in gradients.list_leaves(inputs)]
        leaves = gradients.list_leaves(self.tensors)
        count = sum(original is not None for original in originals)
        replacements = iter(self.tensors[len(inputs) - count:])
        try:
            for leaf, original in zip(leaves, originals):
                leaf.grad = None if original is None else next(replacements)
            yield leaves
        finally:
            for leaf in leaves:
                leaf.grad = None
            for leaf, original in zip(gradients.list_leaves(inputs), originals):
                leaf.grad = original

    def find_reshaped(self) -> int | None:
        for index, tensor in enumerate(self.tensors):
            if (describe_layout(tensor), tensor.data_ptr()) != (
                self.layouts[index], self.addresses[index]
            ):
                return index
        return None

    def list_written(self) -> list[int]:
        versions = zip(map(private.get_version, self.tensors), self.versions)
        return [index for index, (now, before) in enumerate(versions) if now != before]

    def cut_histories(self) -> list[int]:
        """Lists those that have been changed in place by what autograd follows, and frees that."""
        changed = [i for i, old in enumerate(self.histories) if self.tensors[i].grad_fn is not old]
        for index in changed:
            self.tensors[index].detach_()
        return changed

    def list_tracked(self) -> list[int]:
        return [
            index
            for index, tensor in enumerate(self.tensors)
            if tensor.requires_grad and tensor.is_leaf and not self.grad_flags[index]
        ]
