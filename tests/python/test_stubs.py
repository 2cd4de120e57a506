# SPDX-License-Identifier: LGPL-2.1-or-later
"""The type stubs say what the module has, no more and no less."""

import ast
import inspect
import re
import sys
from pathlib import Path

import pytest
from support import Cug

from gi.repository import Gio, GObject

STUBS = next(
    path
    for folder in sys.path
    if (path := Path(folder, "gi-stubs", "repository", "Cug.pyi")).exists()
)
TREE = ast.parse(STUBS.read_text("utf-8"))
CLASSES = {
    node.name: node
    for node in TREE.body
    if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
}


def list_members(node):
    return {
        item.target.id if isinstance(item, ast.AnnAssign) else item.name: item
        for item in node.body
        if isinstance(item, (ast.AnnAssign, ast.FunctionDef, ast.ClassDef))
    }


def list_stub_parameters(function):
    """Gives each name, and whether it has a default."""
    arguments = function.args
    positional = arguments.posonlyargs + arguments.args
    required = len(positional) - len(arguments.defaults)
    names = [(argument.arg, i >= required) for i, argument in enumerate(positional)]
    names += [(argument.arg, True) for argument in arguments.kwonlyargs]
    return [name for name in names if name[0] != "self"]


def list_real_parameters(function):
    if hasattr(function, "get_arguments"):
        # PyGObject's own, whose docstring is a call of it.
        call = function.__doc__.partition("(")[2].rpartition(")")[0].partition(") ->")[0]
        names = [part.partition(":")[0].strip() for part in call.split(",") if ":" in part]
        return [(name, False) for name in names]

    return [
        (parameter.name, parameter.default is not parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self" and parameter.kind != parameter.VAR_KEYWORD
        if parameter.kind != parameter.VAR_POSITIONAL
    ]


def test_the_module_has_the_stubs_names():
    real = {
        name
        for name in dir(Cug)
        if not name.startswith("_") and not name.endswith(("Class", "Private", "Func"))
    }
    aliases = [node.targets[0].id for node in TREE.body if isinstance(node, ast.Assign)]
    assert {name for name in [*list_members(TREE), *aliases] if not name.startswith("_")} == real


def test_a_list_model_can_be_passed_as_one():
    real = {name for name in CLASSES if issubclass(getattr(Cug, name), Gio.ListModel)}
    stubbed = {
        name for name, node in CLASSES.items() if "Gio.ListModel" in map(ast.unparse, node.bases)
    }
    assert stubbed == real == {"Profile"}


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_matches_its_stub(name):
    cls, members = getattr(Cug, name), list_members(CLASSES[name])
    if issubclass(cls, int):
        values = getattr(cls, "__members__", None) or dir(cls)
        assert set(filter(str.isupper, members)) == set(filter(str.isupper, values))
        return

    if issubclass(cls, GObject.Object):
        access = GObject.ParamFlags.WRITABLE | GObject.ParamFlags.CONSTRUCT_ONLY
        is_writable = {
            item.name.replace("-", "_"): item.flags & access == GObject.ParamFlags.WRITABLE
            for item in GObject.list_properties(cls)
        }
        assert is_writable == {
            member: not ast.unparse(stub.annotation).startswith("Final[")
            for member, stub in list_members(members.pop("Props")).items()
        }

    for member, stub in members.items():
        if member in ("props", "__init__", "__buffer__"):
            continue
        real = getattr(cls, member)
        if isinstance(stub, ast.FunctionDef) and not isinstance(real, property):
            assert list_stub_parameters(stub) == list_real_parameters(real), member

    own = {
        member
        for base in cls.__mro__
        if base.__name__ == name and re.search(r"\.(Cug|_cug_\w+)$", base.__module__)
        for member in vars(base)
        if not member.startswith("_")
    }
    assert own - {"do_dispose", "padding", "parent_instance"} <= set(members)
