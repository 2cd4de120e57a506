# SPDX-License-Identifier: LGPL-2.1-or-later
"""Checks how each main class opens in the reference, and prints TAP. Usage: check-classes.py GIR"""

import re
import sys
from xml.etree import ElementTree

from tap import report

CORE = "{http://www.gtk.org/introspection/core/1.0}"

# Node shows the use of its kinds, and most programs are better served by temporaries.
MINOR = re.compile(r"\w+Node|GraphMemoryResource")


def list_main_classes(namespace):
    """Each class that is not minor, and each struct that a user makes."""
    for element in namespace.findall(f"{CORE}class"):
        if not MINOR.fullmatch(element.get("name")):
            yield element
    yield from namespace.findall(f"{CORE}record[{CORE}constructor]")


def list_faults(description):
    use, fence, _ = description.partition("```c\n")
    if not use.strip():
        yield "Its description does not start with what it is for"
    if not fence:
        yield "Its description has no example in C"
    if not re.search(r"\]\([\w-]+\.html", description):
        yield "Its description has no link to a page of the manual"


def main():
    namespace = ElementTree.parse(sys.argv[1]).find(f"{CORE}namespace")
    return report("/docs/classes", {
        element.get("name"): list(list_faults(element.findtext(f"{CORE}doc", "")))
        for element in list_main_classes(namespace)
    })


if __name__ == "__main__":
    sys.exit(main())
