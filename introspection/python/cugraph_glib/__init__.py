# SPDX-License-Identifier: LGPL-2.1-or-later
"""CUDA memory, kernels and graphs as GObjects: `from cugraph_glib import Cug`."""

import gi

gi.require_version("Cug", "1.0")
from gi.repository import Cug  # noqa: E402

__all__ = ["Cug"]
