# SPDX-License-Identifier: LGPL-2.1-or-later
"""Takes the tensors out of arguments and results, and puts others in their places.

What is left is a tree, which can be hashed. Trees are equal if a function cannot tell their values
apart but by their tensors. This module needs no PyTorch.
"""

from __future__ import annotations

import dataclasses
import inspect
import itertools
import numbers
import pickle
import weakref
from collections import UserDict, defaultdict, deque
from functools import cached_property
from types import ModuleType, SimpleNamespace
from typing import Any, Callable, Hashable, Iterable, Iterator, TypeAlias

from gi.overrides._cug_interop import new_error
from gi.repository import Cug


# An object among the arguments is looked into this far.
DEEPEST_LOOK, MOST_LOOKED_AT = 6, 4096

ATOMS = {type(None), bool, int, str, bytes}


def list_contents(value: object, tensor_type: type) -> list[Any]:
    """Lists the numbers, strings and tensors in an object, but not those in its callables."""
    contents: list[Any] = []
    level, seen = [value], {id(value)}
    for _ in range(DEEPEST_LOOK):
        holders, level = level, []
        for holder in holders:
            if isinstance(holder, (tuple, list, deque)):
                members: Iterable[Any] = holder
            else:
                table = holder if isinstance(holder, dict) else getattr(holder, "__dict__", {})
                members = table.values()

            for member in itertools.islice(members, max(MOST_LOOKED_AT - len(contents), 0)):
                if type(member) in ATOMS or isinstance(member, (float, tensor_type)):
                    contents.append(member)
                elif not (callable(member) or type(member) is ModuleType or id(member) in seen):
                    seen.add(id(member))
                    level.append(member)
    return contents


class Identity(weakref.ref[Any]):
    """Equals another while both are one living object. An id() would come again after its death."""

    def __hash__(self) -> int:
        return 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Identity) and self() is other() is not None


class Constant:
    """Anything that is neither a tensor nor a container. It is compared as it first was."""

    def __init__(self, value: Any, tensor_type: type) -> None:
        self.kept, self.tensor_type = value, tensor_type
        self.is_weak = False

    @property
    def value(self) -> Any:
        return self.kept() if self.is_weak else self.kept

    def is_alive(self) -> bool:
        return not self.is_weak or self.value is not None

    def let_go(self) -> None:
        """An object that is compared by identity may hold much memory, and is no longer kept."""
        if not self.is_weak and isinstance(self.key[0], weakref.ref):
            self.kept, self.is_weak = self.key[0], True

    def list_tensors(self) -> list[Any]:
        contents = [] if callable(self.value) else list_contents(self.value, self.tensor_type)
        return [member for member in contents if isinstance(member, self.tensor_type)]

    def describe_member(self, member: object) -> Hashable:
        return Identity(member) if isinstance(member, self.tensor_type) else repr(member)

    @cached_property
    def key(self) -> tuple[Any, ...]:
        value, kind = self.value, type(self.value)
        if kind in ATOMS:
            return kind, value

        # Python finds 0.0 equal to -0.0, and a NaN equal to nothing.
        if isinstance(value, numbers.Number):
            return kind, repr(value)

        if kind.__eq__ is object.__eq__ and hasattr(kind, "__weakref__"):
            contents = [] if callable(value) else list_contents(value, self.tensor_type)
            return weakref.ref(value), *map(self.describe_member, contents)

        try:
            return kind, hash(value), value
        except TypeError:
            return kind, serialize(value)

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and self.key == other.key


def serialize(value: object) -> bytes:
    try:
        return pickle.dumps(value)
    except (AttributeError, TypeError, pickle.PicklingError) as error:
        raise new_error(
            Cug.CudaError.INVALID_ARGUMENT,
            f"An argument of type {type(value).__name__} can be neither hashed nor pickled, so "
            "from_torch() cannot tell when it changes: pass its parts instead",
        ) from error


# None stands for a tensor. A container is its type, its keys if it has any, and its items.
Tree: TypeAlias = "None | Constant | tuple[Any, tuple[Any, ...] | None, tuple[Tree, ...]]"

MAPPINGS = (dict, UserDict)


def flatten(value: Any, tensor_type: type, tensors: list[Any]) -> Tree:
    """Appends the tensors within value to the list, and returns the rest."""
    if isinstance(value, tensor_type):
        tensors.append(value)
        return None

    kind: Any = type(value)
    if isinstance(value, (tuple, list)) or (kind is deque and value.maxlen is None):
        return kind, None, tuple([flatten(item, tensor_type, tensors) for item in value])

    if isinstance(value, MAPPINGS):
        items = value
    elif kind is SimpleNamespace:
        items = vars(value)
    elif dataclasses.is_dataclass(kind) and not callable(value):
        items = getattr(value, "__dict__", None) or {
            field.name: getattr(value, field.name) for field in dataclasses.fields(value)
        }
    else:
        return Constant(value, tensor_type)

    if kind is defaultdict:
        kind = defaultdict, value.default_factory
    children = tuple([flatten(item, tensor_type, tensors) for item in items.values()])
    return kind, tuple(items), children


def flatten_call(
    args: tuple[Any, ...], kwargs: dict[str, Any], tensor_type: type, tensors: list[Any]
) -> Tree:
    """Is flatten((args, kwargs)), and sooner for the usual call of tensors alone."""
    if kwargs or set(map(type, args)) != {tensor_type}:
        return flatten((args, kwargs), tensor_type, tensors)

    tensors += args
    return tuple, None, ((tuple, None, (None,) * len(args)), (dict, (), ()))


def build(tree: Tree, tensors: Iterator[Any]) -> Any:
    """Undoes flatten(), with the next of these tensors."""
    if tree is None:
        return next(tensors)
    if isinstance(tree, Constant):
        return tree.value

    kind, keys, children = tree
    items = [build(child, tensors) for child in children]
    if keys is None:
        return kind._make(items) if hasattr(kind, "_make") else kind(items)

    members = dict(zip(keys, items))
    if isinstance(kind, tuple):
        return defaultdict(kind[1], members)
    if issubclass(kind, MAPPINGS):
        return kind(**members) if dataclasses.is_dataclass(kind) else kind(members)

    # Its constructor may compute, or take other arguments than it stores.
    record = kind.__new__(kind)
    for name, member in members.items():
        object.__setattr__(record, name, member)
    return record


def list_constants(tree: Tree) -> Iterator[Constant]:
    if isinstance(tree, Constant):
        yield tree
    elif tree is not None:
        for child in tree[2]:
            yield from list_constants(child)


def name_tensors(tree: Tree, name: str) -> Iterator[str]:
    """Gives the path of each tensor, as in name.0.key."""
    if tree is None:
        yield name
    elif not isinstance(tree, Constant):
        _, keys, children = tree
        for key, child in zip(keys or range(len(children)), children):
            yield from name_tensors(child, f"{name}.{key}")


def name_positions(function: Callable[..., object], count: int) -> list[str]:
    """Names the first positional arguments of a function after its parameters."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # It is written in C.
        parameters = []

    names = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    rest = next((p.name for p in parameters if p.kind == p.VAR_POSITIONAL), "input")
    return (names + [f"{rest}.{index}" for index in range(count)])[:count]


def name_arguments(function: Callable[..., object], tree: Any) -> list[str]:
    """Names the tensors of a tree that was made of a call's positional and keyword arguments."""
    (_, _, positional), (_, keywords, named) = tree[2]
    names = name_positions(function, len(positional)) + list(keywords)
    return [
        path for name, child in zip(names, positional + named) for path in name_tensors(child, name)
    ]


def claim_name(name: str, taken: set[str]) -> str:
    """Returns the name, or one like it that is still free, and marks that as taken."""
    while name in taken:
        name += "_"
    taken.add(name)
    return name
