# SPDX-License-Identifier: LGPL-2.1-or-later
"""Reads the README and the manual: their prose, and the whole programs among their code blocks."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

# What makes a block a whole program, and not a fragment.
WHOLE = {
    "c": r"\bmain *\(",
    "js": r"^import Cug\b",
    "python": r"^(import gi|from gi\.repository)\b",
    "vala": r"\bmain *\(",
}

# A line that prints ends in a comment with what it prints.
PRINTS = re.compile(r"print.*\);? +(?:#|//|/\*) (.*?)(?: \*/)?$", re.MULTILINE)


@dataclass
class Program:
    name: str  # the page, and the program's number in it: readme-1
    language: str
    source: str

    @property
    def output(self):
        return PRINTS.findall(self.source)


def list_pages():
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def read_prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def list_programs():
    for page in list_pages():
        blocks = [
            (language, source)
            for language, source in BLOCK.findall(page.read_text("utf-8"))
            if language in WHOLE and re.search(WHOLE[language], source, re.MULTILINE)
        ]
        for number, (language, source) in enumerate(blocks, 1):
            yield Program(f"{page.stem.lower()}-{number}", language, source)
