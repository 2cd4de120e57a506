# SPDX-License-Identifier: LGPL-2.1-or-later
"""Which CUPTI and NCCL a Python process gets. Any shared library can stand for one."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gi.overrides import _cug

SCRIPT = """
import sys
sys.path.insert(0, sys.argv[1])
from cugraph_glib import Cug
from gi.repository import GLib
try:
    Cug.keep_foreign_code()
except GLib.Error:
    pass
print(open("/proc/self/maps").read())
"""


def loads_packaged_cupti(folder: Path, chosen: str) -> bool:
    library = folder / "nvidia" / "cu13" / "lib" / "libcupti.so.13"
    library.parent.mkdir(parents=True)
    shutil.copy(_cug.__file__, library)
    maps = subprocess.check_output(
        [sys.executable, "-c", SCRIPT, folder], env={**os.environ, "CUG_CUPTI": chosen}, text=True
    )
    return str(library) in maps


def test_cupti_comes_from_nvidias_package(tmp_path: Path) -> None:
    assert loads_packaged_cupti(tmp_path, "")


def test_the_users_choice_comes_first(tmp_path: Path) -> None:
    assert not loads_packaged_cupti(tmp_path, "/nonexistent")


@pytest.mark.parametrize("chosen", ["", "/nonexistent"])
def test_nccl_comes_from_nvidias_package_unless_one_is_chosen(chosen: str, tmp_path: Path) -> None:
    library = tmp_path / "nvidia" / "nccl" / "lib" / "libnccl.so.2"
    library.parent.mkdir(parents=True)
    shutil.copy(_cug.__file__, library)
    script = "from gi.overrides._cug_toolkit import load_nccl; load_nccl()"
    maps = subprocess.check_output(
        [sys.executable, "-c", SCRIPT.replace("Cug.keep_foreign_code()", script), tmp_path],
        env={**os.environ, "CUG_NCCL": chosen},
        text=True,
    )
    assert (str(library) in maps) == (not chosen)
