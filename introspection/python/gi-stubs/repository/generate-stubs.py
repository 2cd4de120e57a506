# SPDX-License-Identifier: LGPL-2.1-or-later
"""Writes the type stubs from the GIR and the override: generate-stubs.py GIR PY... OUTPUT."""

import ast
import re
import sys
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

PREAMBLE = """\
# SPDX-License-Identifier: LGPL-2.1-or-later
# Generated from the GIR and the override.
# mypy: disable-error-code="override"

import os
from typing import (
    Any, Awaitable, Callable, ContextManager, Final, Iterable, Iterator, Mapping, Protocol, Self,
    Sequence, TypeVar
)

from gi.repository import Gio, GLib, GObject  # type: ignore

class StreamLike(Protocol):
    def __cuda_stream__(self) -> tuple[int, int]: ...

Data = Any
Array = Any
DataTypeLike = Any
Callback = Callable[..., object]
FileLike = Gio.File | str | bytes | os.PathLike[str] | os.PathLike[bytes]
Progress = Callable[[int, int], object]
After = Sequence[Node] | Node | None
Memories = Iterable[Array] | Array | None
_NodeType = TypeVar("_NodeType", bound=Node)
"""

# The module does not have the preamble's names, so the stubs make them private.
HELPER_TYPES = re.compile(
    r"\b(After|Array|Callback|Data|DataTypeLike|FileLike|Memories|Progress|StreamLike)\b"
)

# The extension's methods and those that PyGObject gives a list model,
# whose types are written nowhere else.
NATIVE_METHODS = {
    "Buffer": [
        "fill(self, value: int | Data, width: int | StreamLike | None = None, "
        "stream: StreamLike | None = None) -> bool",
        "copy_to(self, destination: Buffer, stream: StreamLike) -> bool",
        "copy_from(self, source: Buffer, stream: StreamLike) -> bool",
        "write(self, bytes: Data, stream: StreamLike) -> bool",
        "read(self, stream: StreamLike, out: Data = ...) -> bytes | Any",
    ],
    "StridedView": ["fill(self, value: complex | Data, stream: StreamLike) -> bool"],
    "MemoryResource": ["allocate(self, size: int, stream: StreamLike | None = None) -> Buffer"],
    "Kernel": [
        "launch(self, stream: StreamLike, config: LaunchConfig, "
        "arguments: Sequence[Any] = ()) -> bool",
    ],
    "GraphExec": [
        "launch(self, stream: StreamLike) -> bool",
        "launch_with(self, stream: StreamLike, values: Mapping[str, Any] | None = None, /, "
        "**ports: Any) -> bool",
        "get_node(self, node: _NodeType) -> _NodeType",
    ],
    "Graph": [
        "add_kernel(self, after: After, kernel: Kernel, config: LaunchConfig, "
        "arguments: Sequence[Any] = ()) -> KernelNode",
        "add_memset(self, after: After, destination: Buffer, value: int | Data, "
        "width: int | None = None) -> MemsetNode",
    ],
    "KernelNode": [
        "set_kernel(self, kernel: Kernel, arguments: Sequence[Any] | None = None) -> bool",
    ],
    "MemcpyNode": [
        "update(self, destination: Buffer | None = None, source: Buffer | None = None, "
        "size: int = -1) -> bool",
    ],
    "MemsetNode": ["set_value(self, value: complex | Data, width: int | None = None) -> bool"],
    "Profile": [
        "__len__(self) -> int",
        "__iter__(self) -> Iterator[ProfileEntry]",
        "__getitem__(self, key: int) -> ProfileEntry",
        "get_item(self, position: int) -> ProfileEntry | None",
        "get_n_items(self) -> int",
    ],
}

# What the override adds to the names of the GIR.
PYTHON_NAMES = ("TorchFunction", "from_torch")

BASIC_TYPES = {
    "none": "None", "gboolean": "bool", "gdouble": "float", "gfloat": "float", "utf8": "str",
    "filename": "str", "gpointer": "object", "GObject.Value": "Any", "GLib.Quark": "int",
    "WaitFunc": "Callback",
}

Members = dict[str, str]
Overrides = dict[str, Members]


def parse_gir(path: str) -> Element:
    root = ElementTree.parse(path).getroot()
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root.findall("namespace")[0]


def list_usable(parent: Element, *tags: str) -> list[Element]:
    return [
        child
        for child in parent
        if child.tag in tags and child.get("introspectable") != "0" and not child.get("private")
    ]


def spell_type(holder: Element, is_input: bool = False) -> str:
    element = list_usable(holder, "type", "array")[0]
    name = element.get("name", "")
    if element.tag == "array":
        name = f"{'Sequence' if is_input else 'list'}[{spell_type(element)}]"
    elif re.fullmatch(r"gu?(int|long)\d*|gs?size", name):
        name = "int"

    return BASIC_TYPES.get(name, name) + (" | None" if holder.get("nullable") else "")


def spell_function(function: Element, name: str, owner: str = "") -> str:
    parameters = function.findall("parameters/parameter")
    lengths = {int(array.get("length", -1)) for array in function.iter("array")}
    hidden = lengths | {int(parameter.get("destroy", -1)) for parameter in parameters}
    shown = [parameter for i, parameter in enumerate(parameters) if i not in hidden]
    is_method = function.tag in ("method", "virtual-method")

    inputs = ["self"] * is_method + [
        "*user_data: object" if parameter.get("name") == "user_data"
        else f"{parameter.get('name')}: {spell_type(parameter, is_input=True)}"
        for parameter in shown
        if parameter.get("direction") != "out"
    ]
    results = [spell_type(function.findall("return-value")[0])] + [
        spell_type(parameter) for parameter in shown if parameter.get("direction") == "out"
    ]
    if function.tag == "constructor":
        results[0] = owner
    elif len(results) > 1 and results[0] == "None":
        del results[0]

    result = results[0] if len(results) == 1 else f"tuple[{', '.join(results)}]"
    decorator = "@staticmethod\n" if owner and not is_method else ""
    spelt = ", ".join(inputs).replace("after: Sequence[Node] | None", "after: After")
    return f"{decorator}def {name}({spelt}) -> {result}: ..."


def spell_override(function: ast.FunctionDef) -> str:
    arguments = function.args
    if arguments.args and arguments.args[0].arg == "self":
        arguments.args[0].annotation = None
    function.body = [ast.Expr(ast.Constant(...))]
    return ast.unparse(function).replace("Cug.", "").replace(":\n    ...", ": ...")


def read_statements(paths: list[str]) -> list[ast.stmt]:
    return [node for path in paths for node in ast.parse(Path(path).read_text("utf-8")).body]


def read_override(statements: list[ast.stmt]) -> Overrides:
    """Gets each class's public methods, with those of its mixins, which must come first."""
    classes: Overrides = {}
    for node in statements:
        if not isinstance(node, ast.ClassDef):
            continue

        members = classes[node.name] = {}
        for base in node.bases:
            members.update(classes.get(ast.unparse(base), {}))

        # A GObject is constructed from its properties.
        hidden = "_[a-z]" if node.name in PYTHON_NAMES else "_[a-z]|__init"
        for item in node.body:
            if isinstance(item, ast.FunctionDef) and not re.match(hidden, item.name):
                text = spell_override(item)
                is_setter = text.startswith(f"@{item.name}.setter")
                members[item.name] = f"{members[item.name]}\n{text}" if is_setter else text
        if "__array__" in members:
            members["__buffer__"] = "def __buffer__(self, flags: int, /) -> memoryview: ..."

    return classes


def spell_class(name: str, base: str, members: list[str]) -> str:
    body = "\n".join(members or ["..."]).replace("\n", "\n    ")
    return f"class {name}{f'({base})' if base else ''}:\n    {body}\n"


def spell_enumeration(element: Element) -> str:
    name = element.attrib["name"]
    members = [f"{member.attrib['name'].upper()}: {name}" for member in element.findall("member")]
    if element.tag == "bitfield":
        members += [f"def __{op}__(self, other: int) -> {name}: ..." for op in ("or", "and")]
    else:
        members.append("value_nick: str")
    return spell_class(name, "int", members)


def spell_property(item: Element, owner: Element) -> tuple[str, str]:
    """A GIR cannot say that a property may be None, but it says so of the getter."""
    name, kind = item.attrib["name"].replace("-", "_"), spell_type(item)
    getter = owner.find(f"method[@name='get_{name}']/return-value")
    if getter is not None:
        kind = spell_type(getter)
    elif kind in ("Gio.File", "GLib.Bytes", "ProgramOptions"):
        kind += " | None"
    return name, kind


def spell_properties(element: Element, classes: dict[str, Element]) -> list[str]:
    attributes, keywords = [], []
    ancestor: Element | None = element
    while ancestor is not None:
        for item in list_usable(ancestor, "property"):
            name, kind = spell_property(item, ancestor)
            is_writable = item.get("writable") and not item.get("construct-only")
            attributes.append(f"{name}: {kind}" if is_writable else f"{name}: Final[{kind}]")
            # A node or port that no graph made is empty, so its setters would refuse every value.
            is_refused = ancestor.attrib["name"].endswith(("Node", "Port")) and name != "name"
            if item.get("writable") and not is_refused:
                keywords.append(f"{name}: {kind} = ...")
        ancestor = classes.get(ancestor.get("parent", ""))

    return [
        spell_class("Props", "", attributes).rstrip(),
        "props: Props  # type: ignore",
        f"def __init__({', '.join(['self'] + ['*'] * bool(keywords) + keywords)}) -> None: ...",
    ]


def spell_compound(element: Element, classes: dict[str, Element], overrides: Overrides) -> str:
    name = element.attrib["name"]
    members: Members = {}

    for function in list_usable(element, "constructor", "function", "method", "virtual-method"):
        member = "do_" * (function.tag == "virtual-method") + function.attrib["name"]
        members[member] = spell_function(function, member, name)
    members.update(overrides.get(name, {}))
    for method in NATIVE_METHODS.get(name, []):
        members[method.partition("(")[0]] = f"def {method}: ..."

    if element.tag == "class":
        state = spell_properties(element, classes)
    else:
        fields = list_usable(element, "field")
        state = [f"{field.get('name')}: {spell_type(field)}" for field in fields]

    bases = element.get("parent", "")
    if element.find("implements[@name='Gio.ListModel']") is not None:
        bases += ", Gio.ListModel"
    return spell_class(name, bases, state + list(members.values()))


def spell_additions(statements: list[ast.stmt], overrides: Overrides) -> list[str]:
    parts = []
    for node in statements:
        if isinstance(node, ast.ClassDef) and node.name in PYTHON_NAMES:
            parts.append(spell_class(node.name, "", list(overrides[node.name].values())))
        elif isinstance(node, ast.FunctionDef) and node.name in PYTHON_NAMES:
            parts.append(spell_override(node))
    return parts


def main() -> None:
    namespace, statements = parse_gir(sys.argv[1]), read_statements(sys.argv[2:-1])
    overrides = read_override(statements)
    classes = {element.attrib["name"]: element for element in namespace.findall("class")}
    parts = [PREAMBLE]

    for element in list_usable(namespace, "enumeration", "bitfield"):
        parts.append(spell_enumeration(element))
    for element in list_usable(namespace, "class", "record"):
        if any(key.endswith("}get-type") for key in element.attrib):
            parts.append(spell_compound(element, classes, overrides))
    for element in list_usable(namespace, "constant"):
        parts.append(f"{element.get('name')}: {spell_type(element)}")
    for element in list_usable(namespace, "function"):
        parts.append(spell_function(element, element.attrib["name"]))
    parts += spell_additions(statements, overrides)

    Path(sys.argv[-1]).write_text(HELPER_TYPES.sub(r"_\1", "\n".join(parts)) + "\n", "utf-8")


if __name__ == "__main__":
    main()
