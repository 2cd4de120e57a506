# SPDX-License-Identifier: LGPL-2.1-or-later
"""Puts a class in the place of the one that PyGObject has made."""

from __future__ import annotations

from typing import Any

from gi.module import get_introspection_module
from gi.overrides import override

# PyGObject's classes, under the name that their overrides derive from.
Cug: Any = get_introspection_module("Cug")


def publish(cls: Any) -> Any:
    # Recent PyGObjects search the bases for this whenever they wrap an object, which would be a
    # fifth of the cost of an allocation.
    for base in cls.__mro__:
        if "do_dispose" in vars(base):
            cls.do_dispose = vars(base)["do_dispose"]

    # The name of its module tells PyGObject which namespace the class belongs to.
    cls.__module__ = "gi.overrides.Cug"
    return override(cls)


def describe(instance: object, *details: object) -> str:
    return f"<Cug.{' '.join(map(str, (type(instance).__name__, *details)))}>"
