# SPDX-License-Identifier: LGPL-2.1-or-later
"""Checks that the whole API is fit for bindings, and prints TAP: test-api.py GIR."""

import keyword
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import tap
from gir import CALLABLES, TYPES, list_parameters, parse, walk

# Each has a counterpart that bindings use, or concerns only C's own function pointers.
C_CONVENIENCES = {
    "Buffer.new_from_address_full",
    "Buffer.read_data",
    "Buffer.write_data",
    "Device.new_for_context_full",
    "Graph.keep_alive_full",
    "LaunchConfig.free",
    "Parameter.free",
    "ProgramOptions.free",
    "Stream.new_from_handle_full",
    "declare_thread_safe",
    "AFTER",
    "ARG",
    "ARGS",
    "BUFFERS",
    "CHECK_VERSION",
    "LAUNCH_CONFIG",
    "NAMES",
}

# The calls that may wait for the device or the compiler, and what to await instead or beforehand.
WAITS = {
    "Buffer.read": "Buffer.read_async",
    "Buffer.synchronize": "Device.synchronize_async",
    "Buffer.write": "Buffer.write_async",
    "Device.collect": "Device.synchronize_async",
    "Event.elapsed_since": "Event.synchronize_async",
    "MemoryResource.allocate": "Device.synchronize_async",
    "Program.link": "Program.link_async",
    "Program.new": "Program.new_async",
    "Program.new_from_binary": "Program.new_from_binary_async",
    "Program.new_from_binary_full": "Program.new_from_binary_async",
    "Program.new_from_file": "Program.new_from_file_async",
    "Program.new_full": "Program.new_async",
}
SAYS_IT_WAITS = re.compile(r"(^|\. |\bthis )(waits|blocks) (for|until)\b", re.IGNORECASE)

# What PyGObject, GJS or Vala gives every object.
OBJECT_MEMBERS = set(
    """bind_property block_signal_handler connect connect_after constructor disconnect dispose emit
    freeze_notify get get_data get_properties get_property get_type handler_block init notify props
    ref run_dispose set set_data set_properties set_property steal_data thaw_notify unref
    weak_ref""".split()
)

VERSIONED = CALLABLES | TYPES | {"constant", "function-macro", "property", "signal"}
DOCUMENTED = VERSIONED | {"field", "member"}

Rule = Callable[[Element], Iterator[str]]


def list_callables(api: Element) -> dict[str, Element]:
    return {name: element for name, element in walk(api) if element.tag in CALLABLES}


def find_hidden(api: Element) -> Iterator[str]:
    hidden = {name for name, element in walk(api) if element.get("introspectable") == "0"}
    yield from (f"{name} is not introspectable" for name in sorted(hidden - C_CONVENIENCES))
    yield from (f"{name} is no C convenience" for name in sorted(C_CONVENIENCES - hidden))


def find_undocumented(api: Element) -> Iterator[str]:
    for name, element in walk(api):
        if element.tag not in DOCUMENTED:
            continue
        if not element.findtext("doc") and not name.endswith("quark"):
            yield f"{name} has no documentation"
        for parameter in list_parameters(element):
            if not parameter.findtext("doc"):
                yield f"{name} does not document {parameter.get('name')}"


def find_unversioned(api: Element) -> Iterator[str]:
    for name, element in walk(api):
        if element.tag in VERSIONED and "version" not in element.attrib:
            yield f"{name} has no Since: line"


def find_collisions(api: Element) -> Iterator[str]:
    classes = {element.get("name"): element for element in api.findall("class")}

    def list_members(owner: Element | None, tag: str) -> list[str]:
        if owner is None:
            return []
        names = [member.attrib["name"].replace("-", "_") for member in owner.findall(tag)]
        return names + list_members(classes.get(owner.get("parent")), tag)

    for owner_name, owner in classes.items():
        names = list_members(owner, "method") + list_members(owner, "property")
        for name, count in Counter(names).items():
            if count > 1 or name in OBJECT_MEMBERS:
                yield f"{owner_name}.{name} hides another member"

    for name, element in walk(api):
        for part in [element, *list_parameters(element)]:
            if element.tag != "member" and keyword.iskeyword(part.attrib["name"]):
                yield f"{name} uses Python's keyword {part.get('name')}"


def find_blocking(api: Element) -> Iterator[str]:
    callables = list_callables(api)

    for name, element in callables.items():
        text = " ".join(element.findtext("doc", "").split())
        # What a node waits for, it does on the device.
        if name in C_CONVENIENCES or name.endswith(("_async", "_finish")) or "WaitNode." in name:
            continue
        if name in WAITS or name.endswith("synchronize") or SAYS_IT_WAITS.search(text):
            if WAITS.get(name, name + "_async") not in callables:
                yield f"{name} waits, and has no asynchronous form"


def find_unawaitable(api: Element) -> Iterator[str]:
    callables = list_callables(api)

    for name, element in callables.items():
        if not name.endswith("_async"):
            continue
        types = [kind.get("name") for kind in element.findall("parameters/parameter/type")]
        finish = callables.get(name.removesuffix("async") + "finish")
        # As in g_file_copy_async(), a progress callback may stand between the two.
        if types[-5:-2] == ["Gio.FileProgressCallback", "gpointer", "GLib.DestroyNotify"]:
            del types[-5:-2]
        if types[-3:] != ["Gio.Cancellable", "Gio.AsyncReadyCallback", "gpointer"]:
            yield f"{name} does not end with a cancellable and a callback"
        if finish is None or finish.get("throws") != "1":
            yield f"{name} has no finish function that reports errors"


def find_double_frees(api: Element) -> Iterator[str]:
    # The library's arrays free their elements, and so would a binding that was given both.
    for name, element in list_callables(api).items():
        owned = "return-value[@transfer-ownership='full']/array[@name='GLib.PtrArray']"
        if element.find(owned) is not None:
            yield f"{name} should be (transfer container)"


def find_unfit_setters(api: Element) -> Iterator[str]:
    # A binding may call a property's setter directly, with the value and nothing else.
    callables = list_callables(api)

    for name, element in walk(api):
        if element.tag == "property" and "setter" in element.attrib:
            setter = callables[f"{name.partition('.')[0]}.{element.get('setter')}"]
            if setter.get("throws") == "1" or len(list_parameters(setter)) != 1:
                yield f"{name} names a setter that takes more than the value"


# Each rule comes with faults, as replacements in the GIR, which show that it can fail.
RULES = {
    "introspectable": (find_hidden, [('<method name="slice"', r'\g<0> introspectable="0"')]),
    "documented": (find_undocumented, [(r'(<method name="slice".*?)<doc .*?</doc>', r"\1")]),
    "since": (
        find_unversioned,
        [
            (f'(<{tag} name="{name}"[^>]*?) version="1.0"', r"\1")
            for tag, name in [("method", "slice"), ("property", "size"), ("class", "Buffer")]
        ],
    ),
    "names": (
        find_collisions,
        [
            ('<method name="get_size"', '<method name="size"'),
            ('<method name="join"', '<method name="priority"'),
            ('<method name="join"', '<method name="connect"'),
            ('<parameter name="source"', '<parameter name="from"'),
        ],
    ),
    "waits": (
        find_blocking,
        [
            ('name="read_async"', 'name="fetch_async"'),
            ('<method name="upload".*?<doc [^>]*>', r"\g<0>Waits for the upload. "),
        ],
    ),
    "awaitable": (
        find_unawaitable,
        [("Gio.Cancellable", "GObject.Object"), ('name="read_finish"', 'name="read_end"')],
    ),
    "setters": (
        find_unfit_setters, [('<property name="enabled"', r'\g<0> setter="set_enabled"')]
    ),
    "ownership": (find_double_frees, [('ownership="container"', 'ownership="full"')]),
}


def check(text: str, rule: Rule, faults: list[tuple[str, str]]) -> Iterator[str]:
    yield from rule(parse(text))
    for pattern, replacement in faults:
        if not any(rule(parse(re.sub(pattern, replacement, text, flags=re.DOTALL)))):
            yield f"The rule misses the fault {replacement}"


def main() -> int:
    text = Path(sys.argv[1]).read_text("utf-8")
    return tap.report({f"/api/{name}": check(text, *rule) for name, rule in RULES.items()})


if __name__ == "__main__":
    sys.exit(main())
