# SPDX-License-Identifier: LGPL-2.1-or-later
"""The wheel's own library, typelib, override and programs, installed as _cugraph_glib.

It is apart from cugraph_glib so that the programs start without importing PyGObject.
"""

import importlib.util
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

FOLDER = Path(__file__).parent
PACKAGES_VARIABLE = "CUG_NVIDIA_PACKAGES"


def announce_nvidia_packages() -> None:
    """Tells the library where this Python has NVIDIA's packages, which only Python can know."""
    package = importlib.util.find_spec("nvidia")
    if package is None or not package.submodule_search_locations:
        return

    inherited = os.environ.get(PACKAGES_VARIABLE, "").split(os.pathsep)
    folders = dict.fromkeys([*package.submodule_search_locations, *inherited])
    os.environ[PACKAGES_VARIABLE] = os.pathsep.join(filter(None, folders))


def run_program(name: str) -> NoReturn:
    announce_nvidia_packages()

    # Python ignores SIGPIPE, and the program would inherit that. SIGXFSZ stays ignored, so that a
    # file that is too large is an error that the program reports and cleans up after.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(FOLDER / name, [name, *sys.argv[1:]])


def run_cug_graph() -> NoReturn:
    run_program("cug-graph")


def run_cug_info() -> NoReturn:
    run_program("cug-info")
