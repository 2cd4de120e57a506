# SPDX-License-Identifier: LGPL-2.1-or-later
"""Finds the toolkit's libraries in NVIDIA's Python packages, where the C library cannot look."""

from __future__ import annotations

import contextlib
import ctypes
import importlib.util
import os
from pathlib import Path

from gi.overrides._cug_publish import Cug

# Under the package "nvidia", newest first.
CUPTI_FILES = ("cu13/lib/libcupti.so.13", "cuda_cupti/lib/libcupti.so.12")
NCCL_FILES = ("nccl/lib/libnccl.so.2",)


def _is_loaded(soname: str) -> bool:
    try:
        ctypes.CDLL(soname, os.RTLD_NOLOAD)
    except OSError:
        return False
    return True


def _load_packaged(variable: str, files: tuple[str, ...]) -> None:
    """Loads the copy that PyTorch would, unless the process has one or the user has chosen one.

    A process has one library of a name, and PyTorch may not import beside an older copy.
    """
    if os.environ.get(variable) or any(_is_loaded(Path(file).name) for file in files):
        return

    package = importlib.util.find_spec("nvidia")
    folders = package.submodule_search_locations if package is not None else None
    for folder in folders or ():
        for file in files:
            with contextlib.suppress(OSError):
                ctypes.CDLL(str(Path(folder, file)))
                return


def load_cupti() -> None:
    _load_packaged("CUG_CUPTI", CUPTI_FILES)


def load_nccl() -> None:
    _load_packaged("CUG_NCCL", NCCL_FILES)


def keep_foreign_code() -> bool:
    """From now on, keeps the binaries that other libraries load, so that graphs can be saved."""
    load_cupti()
    return bool(Cug.keep_foreign_code())
