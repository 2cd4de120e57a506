#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Copies a GIR so that no property names a setter that throws: unpair-setters.py INPUT OUTPUT.

The scanner pairs a writable property with the method set_NAME, whatever its signature, and no
annotation prevents that. Recent versions of GJS call that method for a write, with no GError.
"""

import re
import sys
from pathlib import Path


def unpair(match: re.Match[str]) -> str:
    text = match[0]
    for tag in re.findall(r'<method [^>]*\sthrows="1"[^>]*>', text):
        name = re.findall(r'\sname="(\w+)"', tag)[0]
        text = text.replace(tag, re.sub(r'\s+glib:set-property="[^"]*"', "", tag))
        text = re.sub(rf'\s+setter="{name}"', "", text)
    return text


def main() -> None:
    text = Path(sys.argv[1]).read_text("utf-8")
    Path(sys.argv[2]).write_text(re.sub("<class .*?</class>", unpair, text, flags=re.S), "utf-8")


if __name__ == "__main__":
    main()
