# SPDX-License-Identifier: LGPL-2.1-or-later
"""Lists the declarations of the type stubs."""

import ast
from collections.abc import Iterator


def spell(node: ast.AST | None) -> str:
    return "Any" if node is None else ast.unparse(node)


def list_function_facts(node: ast.FunctionDef, prefix: str) -> Iterator[tuple[str, str]]:
    name = " @".join([prefix + node.name, *map(spell, node.decorator_list)])
    arguments, keywords = node.args, zip(node.args.kwonlyargs, node.args.kw_defaults)

    # An optional keyword is a fact of its own, so that a new one is an addition.
    arguments.kwonlyargs, arguments.kw_defaults = [], []
    for keyword, default in keywords:
        if default is None:
            arguments.kwonlyargs.append(keyword)
            arguments.kw_defaults.append(None)
        else:
            yield f"{name} {keyword.arg}=", f"{spell(keyword.annotation)} = {spell(default)}"

    yield name, f"({spell(arguments)}) -> {spell(node.returns)}"


def list_property_facts(node: ast.AnnAssign, prefix: str) -> Iterator[tuple[str, str]]:
    """That a property is writable is a fact of its own, so that becoming so is an addition."""
    name, kind = prefix + spell(node.target), node.annotation
    if isinstance(kind, ast.Subscript) and spell(kind.value) == "Final":
        yield name, spell(kind.slice)
    else:
        yield name, spell(kind)
        yield f"{name} writable", ""


def list_facts(body: list[ast.stmt], prefix: str) -> Iterator[tuple[str, str]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield prefix + node.name, f"class({', '.join(map(spell, node.bases))})"
            yield from list_facts(node.body, f"{prefix}{node.name}.")
        elif isinstance(node, ast.FunctionDef):
            yield from list_function_facts(node, prefix)
        elif isinstance(node, ast.AnnAssign) and prefix.endswith(".Props."):
            yield from list_property_facts(node, prefix)
        elif isinstance(node, ast.AnnAssign):
            yield prefix + spell(node.target), spell(node.annotation)
        elif isinstance(node, ast.Assign):
            yield prefix + spell(node.targets[0]), f"= {spell(node.value)}"


def describe(text: str) -> dict[str, str]:
    return dict(list_facts(ast.parse(text).body, ""))
