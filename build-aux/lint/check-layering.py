#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Checks that each folder of the library includes only from itself and from earlier ones."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

TOP_LEVEL = "the top level"
LAYERS = [
    TOP_LEVEL, "driver", "cpu", "core", "memory", "kernel", "collective",
    "graph/model", "graph/capture", "graph/plan", "graph/passes", "graph/update", "graph/ledger",
    "graph", "archive", "profile",
]
# Each subfolder of graph/ is a layer of its own, but for these. Other folders are one layer each.
PART_OF = {"graph/nodes": "graph", "graph/plan/analysis": "graph/plan"}
UMBRELLA_HEADER = "cugraph-glib.h"
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def get_layer(library: Path, file: Path) -> str:
    if file.name == UMBRELLA_HEADER:
        return LAYERS[-1]
    folder = file.relative_to(library).parent
    if folder.is_relative_to("graph"):
        return PART_OF.get(folder.as_posix(), folder.as_posix())
    return folder.parts[0] if folder.parts else TOP_LEVEL


def find_included_layer(library: Path, file: Path, name: str) -> str:
    """Generated and system headers that name no folder of ours count as the top level."""
    beside = file.parent / name
    included = (beside if beside.exists() else library / name).resolve()
    layer = get_layer(library, included) if included.is_relative_to(library) else TOP_LEVEL
    return layer if layer in LAYERS else TOP_LEVEL


def find_faults(library: Path, file: Path) -> Iterator[str]:
    layer = get_layer(library, file)
    if layer not in LAYERS:
        yield f"{file}: the folder {layer} has no place in the order of layers"
        return

    for number, line in enumerate(file.read_text("utf-8", "replace").splitlines(), 1):
        if match := INCLUDE.match(line):
            included = find_included_layer(library, file, match[1])
            if LAYERS.index(included) > LAYERS.index(layer):
                yield f"{file}:{number}: {layer} includes {match[1]} from the later {included}"


def main() -> int:
    library = Path(sys.argv[1]).resolve(strict=True)
    files = sorted(library.rglob("*.[ch]"))
    faults = [fault for file in files for fault in find_faults(library, file)]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
