# SPDX-License-Identifier: LGPL-2.1-or-later
"""Catches the mistakes in a memory resource that PyGObject would pass over, or crash on."""

from __future__ import annotations

from functools import wraps
from typing import Any, Callable

from gi.overrides import _cug_interop
from gi.repository import Cug

# Not simply all virtual methods: one that a later version adds must be optional.
REQUIRED = ("allocate", "deallocate", "get_device_id", "is_device_accessible", "is_host_accessible")


def check_complete(cls: type) -> None:
    # PyGObject connects only the virtual methods of classes that are GObjects themselves.
    own_classes = [
        base
        for base in cls.__mro__
        if issubclass(base, Cug.MemoryResource) and base is not Cug.MemoryResource
    ]
    defined = {name for base in own_classes for name in vars(base)}
    missing = [
        f"do_{name}()" + (f" (its {name}() lacks the prefix)" if name in defined else "")
        for name in REQUIRED
        if f"do_{name}" not in defined
    ]

    if missing:
        raise TypeError(f"The memory resource {cls.__name__} must define {', '.join(missing)}")


def guard_init(init: Callable[..., None]) -> Callable[..., None]:
    @wraps(init)
    def guarded(self: Any, *arguments: object, **keywords: object) -> None:
        init(self, *arguments, **keywords)
        try:
            self.__grefcount__
        except TypeError:
            raise TypeError(f"{init.__qualname__}() must call super().__init__()") from None

    return guarded


def guard_allocate(allocate: Callable[..., object]) -> Callable[..., object]:
    @wraps(allocate)
    def guarded(self: object, size: int, stream: Cug.Stream | None) -> object:
        block = allocate(self, size, stream)
        if not isinstance(block, Cug.Buffer):
            raise _cug_interop.new_error(
                Cug.CudaError.INVALID_ARGUMENT,
                f"{allocate.__qualname__}() returned no buffer, but a {type(block).__name__}: "
                f"it must return a Cug.Buffer, or raise a GLib.Error",
            )
        return block

    return guarded


def guard_methods(cls: type) -> None:
    for name, guard in ("__init__", guard_init), ("do_allocate", guard_allocate):
        if name in vars(cls):
            setattr(cls, name, guard(vars(cls)[name]))
