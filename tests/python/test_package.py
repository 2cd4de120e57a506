# SPDX-License-Identifier: LGPL-2.1-or-later
"""The package cugraph_glib, each time in a process that has imported nothing else."""

import pytest
from support import run_python

PROGRAMS = {
    "the package first": """
from cugraph_glib import Cug
import gi
gi.require_version("Cug", "1.0")
from gi.repository import Cug as Other
""",
    "the repository with no version": """
import cugraph_glib
from gi.repository import Cug as Other
from cugraph_glib import Cug
""",
}


@pytest.mark.parametrize("order", PROGRAMS)
def test_both_imports_give_the_overridden_module_with_no_warning(order):
    result = run_python("-c", PROGRAMS[order] + "print(Cug is Other, Cug.Buffer.__module__)")
    assert (result.stdout, result.stderr) == ("True gi.overrides.Cug\n", "")


def test_a_star_import_gives_the_module_alone():
    result = run_python("-c", """
names = {}
exec("from cugraph_glib import *", {}, names)
print(*names)
""")
    assert result.stdout == "Cug\n", result.stderr
