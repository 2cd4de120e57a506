# SPDX-License-Identifier: LGPL-2.1-or-later
"""Python's own values in the forms that the library takes, and back."""

from __future__ import annotations

import operator
import os
from collections import deque
from functools import partial
from numbers import Integral
from typing import Any, Callable, Iterable

from gi.overrides import _cug
from gi.repository import Gio, GLib, GObject


def bind(func: Callable[..., object], user_data: tuple[object, ...]) -> Callable[..., object]:
    if not user_data:
        return func
    return partial(func, *user_data)


def as_list(items: Any, item_type: type) -> list[Any]:
    """PyGObject would pass None in a list on as NULL."""
    items = [] if items is None else [items] if isinstance(items, item_type) else list(items)
    if not all(isinstance(item, item_type) for item in items):
        raise TypeError(f"Each item must be a Cug.{item_type.__name__}")
    return items


def as_bytes(data: GLib.Bytes | None) -> bytes | None:
    return None if data is None else _cug.from_bytes(data)


def as_doubles(numbers: Iterable[float]) -> list[float]:
    """PyGObject would round a large integer silently."""
    doubles = []
    for number in numbers:
        if isinstance(number, Integral) and float(number) != int(number):
            raise ValueError(f"A double cannot hold {number} exactly: write() an array instead")
        doubles.append(number)
    return doubles


def as_file(file: Gio.File | str | bytes | os.PathLike[Any]) -> Gio.File:
    """Gio would take link/.. for the link's own folder, and open() for that of its target."""
    if isinstance(file, Gio.File):
        return file

    path = os.fsdecode(file)
    if os.pardir in path.split(os.sep):
        folder, name = os.path.split(path)
        path = os.path.join(os.path.realpath(folder), name)
    return Gio.File.new_for_path(path)


def as_owner(owner: object) -> GObject.Object | None:
    """Wraps any object in a GObject, which is what the library can keep alive."""
    if owner is None or isinstance(owner, GObject.Object):
        return owner

    holder = GObject.Object()
    holder.kept = owner
    return holder


def list_owners(owner: object) -> list[Any]:
    """Lists an owner, and what it contains now that only the library knows how to keep.

    A list keeps a buffer's object, but not its memory once the buffer is closed.
    """
    owners, waiting, seen = [as_owner(owner)], [owner], set()
    while waiting:
        item = waiting.pop()
        if id(item) in seen:
            continue

        seen.add(id(item))
        if isinstance(item, dict):
            waiting += [*item, *item.values()]
        elif isinstance(item, (list, tuple, set, frozenset, deque)):
            waiting += item
        elif isinstance(item, GObject.Object) and item is not owner:
            owners.append(item)

    return owners


def as_shape(shape: int | Iterable[int]) -> list[int]:
    lengths = shape if isinstance(shape, Iterable) else [shape]
    return [operator.index(length) for length in lengths]


def pad_to_three(size: int | Iterable[int]) -> list[int]:
    lengths = [size] if isinstance(size, int) else as_shape(size)
    if not 1 <= len(lengths) <= 3:
        raise ValueError(f"A launch has one to three dimensions, not {len(lengths)}")
    return lengths + [1] * (3 - len(lengths))
