# SPDX-License-Identifier: LGPL-2.1-or-later
"""Reads the README and the manual: their prose, and their code blocks."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def list_pages():
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def read_prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def list_blocks(page):
    """Each code block, as its language and its text."""
    return BLOCK.findall(page.read_text("utf-8"))
