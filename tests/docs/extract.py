# SPDX-License-Identifier: LGPL-2.1-or-later
"""Writes out a program of the manual, for the build to compile: extract.py NAME OUTPUT."""

import sys
from pathlib import Path

from programs import list_programs

name, output = sys.argv[1:]
sources = {program.name: program.source for program in list_programs()}
if name not in sources:
    sys.exit(f"The manual has no program {name}; it has {', '.join(sources)}")
Path(output).write_text(sources[name], "utf-8")
