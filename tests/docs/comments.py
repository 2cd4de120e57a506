# SPDX-License-Identifier: LGPL-2.1-or-later
"""Reads the examples in the library's documentation comments."""

import re
from dataclasses import dataclass
from pathlib import Path

COMMENT = re.compile(r"^/\*\*\n \* ([\w:-]+):.*?\*/", re.MULTILINE | re.DOTALL)
FENCE = re.compile(r"^ \* ```c\n(.*?)^ \* ```$", re.MULTILINE | re.DOTALL)
MARGIN = re.compile(r"^ \* ?", re.MULTILINE)


@dataclass
class Example:
    name: str  # what the comment describes, and the example's number in it: CugPort/1
    path: Path
    line: int
    source: str


def list_examples(paths):
    for path in paths:
        text = path.read_text("utf-8")
        for comment in COMMENT.finditer(text):
            # A macro's comment shows one expression, and no whole example.
            if comment[1].startswith("CUG_"):
                continue
            for number, fence in enumerate(FENCE.finditer(text, *comment.span()), 1):
                line = text.count("\n", 0, fence.start(1)) + 1
                yield Example(f"{comment[1]}/{number}", path, line, MARGIN.sub("", fence[1]))
