# SPDX-License-Identifier: LGPL-2.1-or-later
"""Finds the page of the reference that a name in the manual stands for."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

CORE = "{http://www.gtk.org/introspection/core/1.0}"
C_IDENTIFIER = "{http://www.gtk.org/introspection/c/1.0}identifier"
C_TYPE = "{http://www.gtk.org/introspection/c/1.0}type"
ERROR_DOMAIN = "{http://www.gtk.org/introspection/glib/1.0}error-domain"
CLASS_STRUCT = "{http://www.gtk.org/introspection/glib/1.0}is-gtype-struct-for"

# An element of the GIR → how gi-docgen starts the name of its page.
TOP_LEVEL = {
    "bitfield": "flags",
    "class": "class",
    "constant": "const",
    "enumeration": "enum",
    "function": "func",
    "function-macro": "func",
    "record": "struct",
}
MEMBERS = {"constructor": "ctor", "function": "type_func", "method": "method"}

# A name, or one call of it: Cug.Graph.save, run.launch_with(stream, x=frame)
MENTION = re.compile(r"(?:Cug\.)?([\w.]+)(?: ?\([^()]*\))?")


def list_children(parent: ElementTree.Element) -> Iterator[tuple[str, str, ElementTree.Element]]:
    """The tag, the name and the element of each child that is part of the API."""
    for child in parent:
        if "name" in child.attrib and not {CLASS_STRUCT, "moved-to"} & child.attrib.keys():
            yield child.tag.removeprefix(CORE), child.attrib["name"], child


def get_page(tag: str, name: str, element: ElementTree.Element, types: dict[str, str]) -> str:
    """The page of a name at the top level."""
    # gi-docgen takes a macro that is named as a type is for a cast, and gives it no page.
    if tag == "function-macro" and (type_name := name.title().replace("_", "")) in types:
        tag, name = types[type_name], type_name
    return f"{'error' if ERROR_DOMAIN in element.attrib else TOP_LEVEL[tag]}.{name}.html"


def list_pages(namespace: ElementTree.Element) -> Iterator[tuple[str, str | None, str]]:
    """Each name of the API, with its name in C and its page."""
    types = {name: tag for tag, name, _ in list_children(namespace) if tag in ("class", "record")}
    for tag, name, element in list_children(namespace):
        if tag not in TOP_LEVEL:
            continue
        page = get_page(tag, name, element, types)
        yield name, element.get(C_IDENTIFIER, element.get(C_TYPE)), page

        for member_tag, member_name, member in list_children(element):
            c_name = member.get(C_IDENTIFIER)
            if member_tag == "member":
                yield f"{name}.{member_name.upper()}", c_name, page
            elif member_tag in MEMBERS:
                full_name = f"{name}.{member_name}"
                yield full_name, c_name, f"{MEMBERS[member_tag]}.{full_name}.html"


class ApiPages:
    def __init__(self, gir: Path) -> None:
        namespace = ElementTree.parse(gir).findall(f"{CORE}namespace")[0]
        pages = list(list_pages(namespace))
        self._by_name = {name: page for name, _, page in pages}
        self._by_name |= {c_name: page for _, c_name, page in pages if c_name is not None}

        # A member needs no class if no other has its name. One plain word could be anything.
        members = [(name.partition(".")[2], page) for name, _, page in pages]
        counts = Counter(member for member, _ in members)
        self._by_member = {
            member: page for member, page in members if counts[member] == 1 and "_" in member
        }

    def find(self, code: str) -> str | None:
        mention = MENTION.fullmatch(code)
        if mention is None:
            return None
        name = mention[1]
        if name in self._by_name:
            return self._by_name[name]
        owner, _, member = name.rpartition(".")
        return self._by_member.get(member) if owner.islower() or not owner else None
