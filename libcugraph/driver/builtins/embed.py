#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Turns a text file into the initialiser of a C string: embed.py INPUT OUTPUT."""

import sys
from pathlib import Path


def main() -> None:
    source, destination = map(Path, sys.argv[1:])
    lines = (source.read_bytes() + b"\0").splitlines(keepends=True)
    rows = ("".join(f"'\\{byte:o}'," for byte in line) + "\n" for line in lines)
    destination.write_text("".join(rows), encoding="ascii")


if __name__ == "__main__":
    main()
