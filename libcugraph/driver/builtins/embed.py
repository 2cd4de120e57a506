#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Writes a text file as a C string, or several headers as a CugHeaders."""

import argparse
import hashlib
from pathlib import Path

PLAIN = set(range(32, 127)) - set(b'"\\?')


def quote(text: bytes) -> str:
    lines = (
        "".join(chr(byte) if byte in PLAIN else f"\\{byte:03o}" for byte in line)
        for line in text.splitlines(keepends=True)
    )
    return '"' + '"\n"'.join(lines) + '"\n'


def spell_headers(symbol: str, paths: list[Path]) -> str:
    names = [path.name.encode() for path in paths]
    texts = [path.read_bytes() for path in paths]
    digest = hashlib.sha256(b"\0".join(names + texts)).hexdigest()
    return (
        '#include "driver/signature/cug-source-text-private.h"\n'
        f"static const char *const names[] = {{\n{','.join(map(quote, names))}}};\n"
        f"static const char *const texts[] = {{\n{','.join(map(quote, texts))}}};\n"
        f'const CugHeaders {symbol} = {{ {len(paths)}, names, texts, "{digest}" }};\n'
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--headers", metavar="SYMBOL", help="the name of the CugHeaders")
    parser.add_argument("inputs", nargs="+", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()

    if arguments.headers:
        text = spell_headers(arguments.headers, arguments.inputs)
    else:
        text = quote(b"".join(path.read_bytes() for path in arguments.inputs))
    arguments.output.write_text(text, encoding="ascii")


if __name__ == "__main__":
    main()
