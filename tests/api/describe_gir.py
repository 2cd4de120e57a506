# SPDX-License-Identifier: LGPL-2.1-or-later
"""Lists what bindings take from the GIR, and nothing that differs between scanners."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

import gir
from baseline import FIRST_WRITABLE

FLAGS = ("abstract", "construct", "construct-only", "final", "throws", "writable")
LINKS = ("error-domain", "parent", "value")


def spell_type(holder: Element, siblings: list[Element]) -> str:
    element = next(child for child in holder if child.tag in ("array", "type", "varargs"))
    name = element.get("name", element.tag)
    if len(element) > 0:
        name += f"<{spell_type(element, siblings)}>"
    if "length" in element.attrib:
        name += f"[{siblings[int(element.attrib['length'])].get('name')}]"
    return name


def spell_value(holder: Element, siblings: list[Element]) -> str:
    kind = spell_type(holder, siblings)
    # Scanners disagree on what to say about a callback's data, which no binding shows.
    if kind in ("gpointer", "GLib.DestroyNotify"):
        return kind

    notes = [holder.get("direction", "in"), holder.get("transfer-ownership", "none")]
    notes += [key for key in ("caller-allocates", "optional") if holder.get(key) == "1"]
    notes += [holder.get("scope", "none")]
    said = " ".join(note for note in notes if note not in ("in", "none"))
    return kind + "?" * (holder.get("nullable") == "1") + (f" ({said})" if said else "")


def spell_signature(element: Element) -> str:
    parameters = gir.list_parameters(element)
    spelt = [f"{item.get('name')}: {spell_value(item, parameters)}" for item in parameters]
    if element.find("parameters/instance-parameter[@transfer-ownership='full']") is not None:
        spelt.insert(0, "self (full)")
    return f"({', '.join(spelt)}) -> {spell_value(element.findall('return-value')[0], parameters)}"


def spell_details(element: Element) -> Iterator[str]:
    if element.find("return-value") is not None:
        yield spell_signature(element)
    elif element.tag in ("constant", "field", "property"):
        yield spell_type(element, [])

    yield from (flag for flag in FLAGS if element.get(flag) == "1")
    yield from (f"{key} {element.get(key)}" for key in LINKS if key in element.attrib)
    if element.get("readable") == "0":
        yield "unreadable"
    if "nick" in element.attrib:
        yield f"nick {element.get('nick')}"
    if "version" in element.attrib:
        yield f"since {element.get('version')}"


def list_facts(name: str, element: Element) -> Iterator[tuple[str, str]]:
    details = list(spell_details(element))
    if element.tag == "property" and "writable" in details and "construct-only" not in details:
        yield f"{name} property writable", ""
        if name not in FIRST_WRITABLE:
            details.remove("writable")

    yield f"{name} {element.tag}", ", ".join(details)


def describe(text: str) -> dict[str, str]:
    return dict(
        fact
        for name, element in gir.walk(gir.parse(text))
        if element.get("introspectable") != "0"
        for fact in list_facts(name, element)
    )
