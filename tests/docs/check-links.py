# SPDX-License-Identifier: LGPL-2.1-or-later
"""Checks the relative links of the README and the manual, and prints TAP."""

import re
import sys

from pages import ROOT, list_pages, read_prose
from tap import report


def list_links(page):
    prose = re.sub(r"`[^`\n]*`", "", read_prose(page))
    for link in re.findall(r"\]\(([^)\s]+)", prose):
        if not re.match(r"[a-z]+:", link):
            path, _, anchor = link.partition("#")
            yield link, (page.parent / path).resolve() if path else page, anchor


def list_anchors(page):
    for heading in re.findall(r"^#+ (.*)", read_prose(page), re.MULTILINE):
        yield re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def list_broken(page):
    for link, target, anchor in list_links(page):
        if not (target.is_relative_to(ROOT) and target.exists()):
            yield f"{link}: no such file in the project"
        elif anchor and target.suffix == ".md" and anchor not in list_anchors(target):
            yield f"{link}: no such heading"


def list_unlisted(readme, manual):
    rows = re.findall(r"^\| \[[^]]+\]\(([^)#]+)\)", read_prose(readme), re.MULTILINE)
    for page in manual:
        if f"docs/{page.name}" not in rows:
            yield f"{page.name} has no row in the README's table"


def main():
    readme, *manual = pages = list_pages()
    cases = {page.stem.lower(): list(list_broken(page)) for page in pages}
    cases["readme-lists-each-page"] = list(list_unlisted(readme, manual))
    return report("/docs/links", cases)


if __name__ == "__main__":
    sys.exit(main())
