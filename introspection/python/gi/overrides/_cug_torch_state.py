# SPDX-License-Identifier: LGPL-2.1-or-later
"""The modules and tensors that a function uses without being given them."""

from __future__ import annotations

import contextlib
import gc
import itertools
import operator
from typing import Any, Callable, Iterable, Iterator, Mapping

import torch
from torch import Tensor, nn

from gi.overrides import _cug
from gi.overrides import _cug_torch_private as private

PLAIN_TYPES = Tensor, nn.Parameter

get_requires_grad = operator.attrgetter("requires_grad")


def is_dense(value: Any) -> bool:
    """Tells whether it is a tensor that is no more than its memory."""
    return (
        isinstance(value, Tensor)
        and private.has_plain_storage(value)
        and value.layout is torch.strided
        and not value.is_nested
    )


def is_trainable(tensor: Any) -> bool:
    return tensor.requires_grad and tensor.is_leaf


def get_storage_address(tensor: Any) -> int:
    return tensor.untyped_storage().data_ptr()


def list_unique(things: Iterable[Any]) -> list[Any]:
    return list({id(thing): thing for thing in things}.values())


def find_instances(kind: type) -> list[Any]:
    """Searches the whole process, for what compiled code has used where no mode sees it."""
    return [thing for thing in gc.get_objects() if issubclass(type(thing), kind)]


def list_modules(roots: Iterable[Any], tensors: Iterable[Any]) -> list[Any]:
    """Lists the modules within the roots, and those that hold any other of these parameters."""
    modules: dict[int, Any] = {}
    for root in roots:
        if id(root) not in modules:
            modules.update((id(module), module) for module in root.modules())

    strays = {id(tensor) for tensor in tensors if isinstance(tensor, nn.Parameter)}
    for module in modules.values():
        strays.difference_update(map(id, private.list_member_tables(module)[0].values()))
    for root in find_instances(nn.Module) if strays else ():
        if private.is_initialized(root) and not strays.isdisjoint(map(id, root.parameters())):
            modules.update((id(module), module) for module in root.modules())

    return list(modules.values())


def pack(places: Iterable[tuple[dict[str, Any], str, object]]) -> tuple[Any, ...]:
    return tuple(itertools.chain.from_iterable(places))


class State:
    """Those modules and tensors as they are now. Checking it runs no Python for each of them.

    is_used picks the tensors among a module's plain attributes that count. modes has, by id,
    any training and requires_grad that is to be taken as it was earlier. The latter counts only
    with tracks_gradients.
    """

    def __init__(
        self,
        modules: list[Any],
        tensors: Iterable[Any] = (),
        is_used: Callable[[Any], bool] = lambda tensor: False,
        modes: Mapping[int, bool] = {},
        tracks_gradients: bool = False,
    ) -> None:
        self.modules = modules
        self.modes = pack(
            (vars(module), "training", modes.get(id(module), module.training))
            for module in modules
            if "training" in vars(module)
        )
        self.scripts = [module for module in modules if "training" not in vars(module)]
        self.script_modes = [modes.get(id(module), module.training) for module in self.scripts]

        tables = [private.list_member_tables(module) for module in modules]
        self.containers = [children for _, _, children in tables if children]
        self.sizes = list(map(len, self.containers))
        self.places: list[Any] = [
            (table, *item) for three in tables for table in three for item in table.items()
        ]
        self.places += [
            (vars(module), name, value)
            for module in modules
            for name, value in vars(module).items()
            if type(value) in PLAIN_TYPES and is_dense(value) and is_used(value)
        ]
        self.members = pack(self.places)

        members = [member for _, _, member in self.places]
        self.tensors = tuple(filter(is_dense, list_unique([*members, *tensors])))
        self.addresses = _cug.read_places(self.tensors)
        self.leaves = self.tensors if tracks_gradients else ()
        self.grad_flags = [modes.get(id(leaf), leaf.requires_grad) for leaf in self.leaves]

    def is_stale(self) -> bool:
        """Tells whether a member or a storage has been replaced."""
        return (
            _cug.read_places(self.tensors) != self.addresses
            or not _cug.has_members(self.members)
            or list(map(len, self.containers)) != self.sizes
        )

    def has_same_modes(self) -> bool:
        return (
            _cug.has_members(self.modes)
            and (not self.leaves or list(map(get_requires_grad, self.leaves)) == self.grad_flags)
            and (not self.scripts or [part.training for part in self.scripts] == self.script_modes)
        )

    def read_modes(self) -> dict[int, bool]:
        return {id(module): module.training for module in self.modules}

    @contextlib.contextmanager
    def imposing_modes(self) -> Iterator[None]:
        """Gives the modules the training that they had, and afterwards what they have now."""
        now = [(module, module.training) for module in self.modules]
        for table, mode in zip(self.modes[::3], self.modes[2::3]):
            table["training"] = mode
        try:
            yield
        finally:
            for module, mode in now:
                module.training = mode

    def list_replaced(self) -> list[tuple[str, Any]]:
        """Lists the names that hold something else now, with what they held."""
        return [(name, old) for table, name, old in self.places if table.get(name) is not old]

    def restore_members(self) -> None:
        for table, name, member in self.places:
            table[name] = member
