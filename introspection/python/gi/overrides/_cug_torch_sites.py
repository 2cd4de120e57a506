# SPDX-License-Identifier: LGPL-2.1-or-later
"""Where an operator was called: in which module, and from which line of the user's."""

from __future__ import annotations

import functools
import os
import sys
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any

import torch

from gi.overrides import _cug_torch_private as private
from gi.overrides._cug_interop import new_error
from gi.repository import Cug, GLib

LIBRARY_FILES = (
    os.path.join(os.path.dirname(torch.__file__), ""),
    os.path.join(os.path.dirname(__file__), "_cug"),
    sys.modules["contextlib"].__file__ or "",
)


@dataclass(slots=True)
class Site:
    operator: str
    code: CodeType | None = None
    instruction: int = 0  # Its line takes a search, which only an error needs.

    def __str__(self) -> str:
        if self.code is None:
            return self.operator
        line = next(line for _, end, line in self.code.co_lines() if self.instruction < end)
        return f"{self.operator} at {self.code.co_filename}:{line}"

    def refuse(self, reason: str) -> GLib.Error:
        return new_error(Cug.CudaError.NOT_SUPPORTED, f"{self} cannot be replayed: {reason}")


@functools.lru_cache(maxsize=4096)
def is_library(file: str) -> bool:
    return file.startswith(LIBRARY_FILES)


def find_site(operator: str, frame: FrameType | None) -> Site:
    while frame is not None and is_library(frame.f_code.co_filename):
        frame = frame.f_back
    return Site(operator) if frame is None else Site(operator, frame.f_code, frame.f_lasti)


def find_raising_site(error: BaseException) -> Site:
    site, trace = Site("The code"), error.__traceback__
    while trace is not None:
        if not is_library(trace.tb_frame.f_code.co_filename):
            site = Site("The code", trace.tb_frame.f_code, trace.tb_lasti)
        trace = trace.tb_next
    return site


class ModulePaths:
    """Names each module after its place in the first called module that contains it."""

    def __init__(self, called: dict[int, Any]) -> None:
        self.called = called
        self.prefixes: dict[int, str] = {}

    def learn_paths(self) -> None:
        for root in self.called.values():
            if id(root) not in self.prefixes:
                for path, module in root.named_modules():
                    self.prefixes.setdefault(id(module), f"{path}/" if path else "")

    def find_prefix(self, frame: FrameType | None) -> str:
        """Gives the path of the innermost module that is being called, and a slash."""
        while self.called and frame is not None:
            if frame.f_code is private.MODULE_CALL:
                key = id(frame.f_locals["self"])
                if key not in self.prefixes and key in self.called:
                    self.learn_paths()
                return self.prefixes.get(key, "")
            frame = frame.f_back
        return ""
