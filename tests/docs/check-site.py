# SPDX-License-Identifier: LGPL-2.1-or-later
"""Checks the site that `./dev docs` builds, and prints TAP. Usage: check-site.py FOLDER"""

import re
import sys
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pages import list_pages
from tap import report


class Document(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.anchors, self.links = set(), set()
        self.prose = ""
        self.code_depth = 0
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.code_depth += tag in ("code", "pre", "style")
        for name, value in attributes:
            if name == "id":
                self.anchors.add(value)
            elif name in ("href", "src"):
                self.links.add(value)

    def handle_endtag(self, tag):
        self.code_depth -= tag in ("code", "pre", "style")

    def handle_data(self, data):
        self.prose += " " if self.code_depth else data


def list_broken_links(site, documents):
    for name, document in documents.items():
        for link in sorted(document.links):
            parts = urlsplit(link)
            if parts.scheme:
                continue
            target = unquote(parts.path) or name
            if not (site / target).is_file():
                yield f"{name}: {link}: no such file"
            elif parts.fragment and unquote(parts.fragment) not in documents[target].anchors:
                yield f"{name}: {link}: no such anchor"


def list_unrendered(documents, manual):
    """Markdown that gi-docgen reads in another way than a repository's viewer does."""
    for name in manual:
        for found in re.findall(r".*(?:`|\]\(|\*\*|\|--|\n *- ).*", documents[name].prose):
            yield f"{name}: {found}"


def list_missing_links(document, links):
    return [f"No link to {link}" for link in links if link not in document.links]


def main():
    site = Path(sys.argv[1])
    documents = {path.name: Document(path) for path in sorted(site.glob("*.html"))}
    manual = ["overview.html", *(f"{page.stem}.html" for page in list_pages()[1:])]
    cases = {
        "each-link-leads-somewhere": list(list_broken_links(site, documents)),
        "the-index-lists-each-page": list_missing_links(documents["index.html"], manual),
        "no-markdown-shows": list(list_unrendered(documents, manual)),
        "pages-link-to-the-reference": list_missing_links(documents["tutorial.html"], [
            "class.GraphBuilder.html", "method.GraphExec.launch_with.html",
        ]),
        "pages-link-to-images-and-examples": list_missing_links(documents["profiling.html"], [
            "bottleneck.svg", "examples-python-find_bottleneck-py.html",
        ]),
    }
    return report("/docs/site", cases)


if __name__ == "__main__":
    sys.exit(main())
