#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Writes headers into a C file as a CugHeaders: embed-headers.py OUTPUT SYMBOL HEADER..."""

import hashlib
import sys
from pathlib import Path


def quote(line):
    """Spells bytes as a C string."""
    plain = set(range(32, 127)) - set(b'"\\?')
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in line) + '"'


def main(output, symbol, *headers):
    digest = hashlib.sha256()
    names, texts = [], []
    for path in map(Path, headers):
        text = path.read_bytes()
        digest.update(path.name.encode() + b"\0" + text)
        names.append(quote(path.name.encode()))
        texts.append("\n".join(map(quote, text.splitlines(keepends=True))))

    separator = ",\n"
    Path(output).write_text(
        '#include "driver/signature/cug-source-private.h"\n'
        f"static const char *const names[] = {{\n{separator.join(names)}\n}};\n"
        f"static const char *const texts[] = {{\n{separator.join(texts)}\n}};\n"
        f'const CugHeaders {symbol} = {{ {len(names)}, names, texts, "{digest.hexdigest()}" }};\n'
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
