# SPDX-License-Identifier: LGPL-2.1-or-later
"""Prints the file of the override, if both ways to import Cug give one module."""

import importlib
import sys

import gi
from cugraph_glib import Cug

gi.require_version("Cug", "1.0")
if importlib.import_module("gi.repository.Cug") is not Cug:
    sys.exit("cugraph_glib.Cug is not gi.repository.Cug")

print(sys.modules[Cug.Buffer.__module__].__file__)
