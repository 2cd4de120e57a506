# SPDX-License-Identifier: LGPL-2.1-or-later
"""Reads a GIR."""

from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

CALLABLES = {"constructor", "function", "method"}
TYPES = {"bitfield", "callback", "class", "enumeration", "interface", "record"}


def parse(text: str) -> Element:
    """Gets the namespace, with no XML namespaces in its tags and attributes."""
    root = ElementTree.fromstring(text)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        # Where `name` has a namesake in another XML namespace, it comes last and so wins.
        items = sorted(element.items(), reverse=True)
        element.attrib = {key.rpartition("}")[2]: value for key, value in items}
    return next(root.iter("namespace"))


def walk(parent: Element, prefix: str = "") -> Iterator[tuple[str, Element]]:
    """Yields the public types and members, each with its dotted name."""
    for element in parent:
        name = element.get("name")
        if name is None or {"is-gtype-struct-for", "private", "moved-to"} & set(element.keys()):
            continue
        # Only recent scanners list inline functions.
        if (parent.tag, element.tag) == ("class", "field") or element.tag.endswith("-inline"):
            continue
        yield prefix + name, element
        if element.tag in TYPES:
            yield from walk(element, f"{prefix}{name}.")


def list_parameters(element: Element) -> list[Element]:
    return element.findall("parameters/parameter")
