#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Checks that no files of a folder need each other, by their includes or by their symbols.

Usage: check-cycles.py LIBRARY FOLDER BUILD-FOLDER. A .c file and its headers are one unit.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)

# One unit, another that it needs, and an example of why.
Need = tuple[Path, Path, str]


def get_unit(file: Path) -> Path:
    return file.with_name(file.stem.removesuffix("-private"))


def find_included(library: Path, folder: Path) -> Iterator[Need]:
    for file in sorted(folder.rglob("*.[ch]")):
        for name in INCLUDE.findall(file.read_text("utf-8", "replace")):
            beside = file.parent / name
            included = (beside if beside.exists() else library / name).resolve()
            yield get_unit(file), get_unit(included), f"{file.name} includes {name}"


def list_symbols(object_file: Path, which: str) -> list[str]:
    command = ["nm", "--extern-only", "--portability", which, str(object_file)]
    return [line.split()[0] for line in subprocess.check_output(command, text=True).splitlines()]


def find_linked(build: Path, folder: Path) -> Iterator[Need]:
    objects = {
        Path(command["directory"], command["file"]).resolve():
        Path(command["directory"], command["output"])
        for command in json.loads((build / "compile_commands.json").read_text("utf-8"))
    }
    sources = sorted(folder.rglob("*.c"))
    owners = {
        symbol: file for file in sources for symbol in list_symbols(objects[file], "--defined-only")
    }
    for file in sources:
        for symbol in list_symbols(objects[file], "--undefined-only"):
            if symbol in owners:
                reason = f"{file.name} uses {symbol} of {owners[symbol].name}"
                yield get_unit(file), get_unit(owners[symbol]), reason


def find_cycles(needs: list[Need]) -> Iterator[list[str]]:
    """Yields the reasons around a cycle, and drops one of them to look for the next cycle."""
    reasons = {(user, used): reason for user, used, reason in needs if user != used}
    while True:
        sorter: TopologicalSorter[Path] = TopologicalSorter()
        for user, used in reasons:
            sorter.add(used, user)
        try:
            sorter.prepare()
            return
        except CycleError as error:
            links = list(pairwise(error.args[1]))
        yield [reasons[link] for link in links]
        del reasons[links[-1]]


def main() -> int:
    library = Path(sys.argv[1]).resolve(strict=True)
    folder = (library / sys.argv[2]).resolve(strict=True)
    needs = [*find_included(library, folder), *find_linked(Path(sys.argv[3]), folder)]
    cycles = list(find_cycles(needs))
    for cycle in cycles:
        print("These files form a cycle:", *cycle, sep="\n  ")
    return 1 if cycles else 0


if __name__ == "__main__":
    sys.exit(main())
