#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs clang-tidy once on each C file that a build folder compiles, and prints only findings."""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path


def read_commands(build: Path) -> dict[Path, object]:
    """One command a file, though several targets may compile it. Generated files are left out."""
    commands: dict[Path, object] = {}
    for command in json.loads((build / "compile_commands.json").read_text("utf-8")):
        file = Path(command["directory"], command["file"]).resolve()
        if file.suffix == ".c" and not file.is_relative_to(build):
            commands.setdefault(file, command)
    return commands


def check(database: str, file: Path) -> bool:
    result = subprocess.run(
        ["clang-tidy", "--quiet", "-p", database, str(file)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        check=False,
    )
    if result.returncode != 0:
        print(result.stdout, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    commands = read_commands(Path(sys.argv[1]).resolve())
    largest_first = sorted(commands, key=lambda file: -file.stat().st_size)

    with tempfile.TemporaryDirectory() as database:
        Path(database, "compile_commands.json").write_text(json.dumps(list(commands.values())))
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            results = list(pool.map(partial(check, database), largest_first))

    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
