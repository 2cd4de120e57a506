# SPDX-License-Identifier: LGPL-2.1-or-later
"""The modules and tensors that a function uses without being given them."""

from __future__ import annotations

import gc
import operator
from typing import Any, Callable, Iterable, Mapping

import torch
from torch import Tensor, nn

from gi.overrides import _cug_torch_private as private

get_training = operator.attrgetter("training")
get_requires_grad = operator.attrgetter("requires_grad")


def is_dense(value: Any) -> bool:
    """Tells whether it is a tensor that is no more than its memory."""
    return (
        isinstance(value, Tensor)
        and private.has_plain_storage(value)
        and value.layout is torch.strided
        and not value.is_nested
    )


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


class State:
    """Those modules and tensors as they are now. Checking it runs no Python for each of them.

    is_used picks the tensors among a module's plain attributes that count. modes has the training
    of any modules, by id, that are to be taken as they were earlier.
    """

    def __init__(
        self,
        modules: list[Any],
        tensors: Iterable[Any] = (),
        is_used: Callable[[Any], bool] = lambda tensor: False,
        modes: Mapping[int, bool] = {},
    ) -> None:
        self.modules = modules
        self.modes = [modes.get(id(module), module.training) for module in modules]

        self.tables = [table for module in modules for table in private.list_member_tables(module)]
        self.sizes = list(map(len, self.tables))
        places = [(table, name) for table in self.tables for name in table]
        places += [
            (vars(module), name)
            for module in modules
            for name, value in vars(module).items()
            if isinstance(value, Tensor) and is_dense(value) and is_used(value)
        ]
        self.holders = [table for table, _ in places]
        self.names = [name for _, name in places]
        self.members = list(map(dict.get, self.holders, self.names))

        self.tensors = list(filter(is_dense, list_unique([*self.members, *tensors])))
        self.addresses = list(map(Tensor.data_ptr, self.tensors))
        self.grad_flags = list(map(get_requires_grad, self.tensors))

    def is_stale(self) -> bool:
        """Tells whether a member or a storage has been replaced."""
        return (
            list(map(Tensor.data_ptr, self.tensors)) != self.addresses
            or list(map(len, self.tables)) != self.sizes
            or any(map(operator.is_not, map(dict.get, self.holders, self.names), self.members))
        )

    def has_same_modes(self) -> bool:
        return (
            list(map(get_training, self.modules)) == self.modes
            and list(map(get_requires_grad, self.tensors)) == self.grad_flags
        )

    def read_modes(self) -> dict[int, bool]:
        return {id(module): module.training for module in self.modules}

    def list_replaced(self) -> list[tuple[str, Any]]:
        """Lists the names that hold something else now, with what they held."""
        places = zip(self.holders, self.names, self.members)
        return [(name, member) for table, name, member in places if table.get(name) is not member]

    def restore_members(self) -> None:
        for table, name, member in zip(self.holders, self.names, self.members):
            table[name] = member
