# SPDX-License-Identifier: LGPL-2.1-or-later
"""Asks for NVRTC, cuBLAS and CUPTI, and prints the files that the process has then mapped."""

import contextlib
from functools import partial
from pathlib import Path

from cugraph_glib import Cug
from gi.repository import GLib

for open_library in (
    partial(Cug.component_describe, Cug.Component.NVRTC),
    partial(Cug.component_describe, Cug.Component.CUBLAS),
    Cug.keep_foreign_code,
):
    # A mock has none of the functions.
    with contextlib.suppress(GLib.Error):
        open_library()

print(Path("/proc/self/maps").read_text())
