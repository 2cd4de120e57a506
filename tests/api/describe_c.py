# SPDX-License-Identifier: LGPL-2.1-or-later
"""Lists what a C program takes from the headers and the library, as the compiler sees it."""

import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from baseline import FAULT, Facts

EXPORT = '__attribute__((visibility("default"))) extern '
PRIVATE_MEMBERS = {"padding"}
PROBE = Path(__file__).with_name("probe.c")
PROTOTYPE = re.compile(r"(?<=[;}])([^;{}=]*?)\b(cug_\w+)(\([^;{}]*\));")

# A fact, or a line for probe.c that prints some.
Finding = tuple[str, str] | str


@dataclass(frozen=True)
class Build:
    library: Path
    includes: list[Path]
    compiler: list[str]
    flags: list[str]

    def compile(self, *arguments: str | Path, source: str = "") -> str:
        includes = [f"-I{folder}" for folder in self.includes]
        return run(*self.compiler, *includes, *arguments, *self.flags, source=source)


def run(*command: str | Path, source: str = "", **variables: str) -> str:
    return subprocess.run(
        command, input=source, env=os.environ | variables, stdout=subprocess.PIPE, text=True,
        check=True,
    ).stdout


def tidy(code: str) -> str:
    """Spaces code in one way, whatever the formatter and the preprocessor did."""
    code = re.sub(r" ?([][(),;{}]) ?", r"\1", " ".join(code.split()))
    code = re.sub(r" ?(\*+) ?", r" \1", code).replace("( *", "(*")
    return re.sub(r"(,|\)(?=\w))", r"\1 ", code).strip()


def preprocess(build: Build) -> list[str]:
    """Gets the lines that come from the library's own headers, definitions included."""
    text = build.compile("-E", "-dD", "-xc", "-", source="#include <cugraph-glib.h>")
    lines, is_ours = [], False
    for line in text.splitlines():
        if marker := re.match(r'# \d+ "(.*)"', line):
            is_ours = Path(marker[1]).name.startswith("cug")
        elif is_ours:
            lines.append(line)
    return lines


def find_macros(lines: list[str]) -> Iterator[Finding]:
    macros = {}
    for line in lines:
        if found := re.match(r"#define (\w+)(\(.*?\))? ?(.*)", line):
            macros[found[1]] = tidy(found[2] or "= " + found[3])
        elif line.startswith("#undef"):
            macros.pop(line.split()[1], None)

    # A name that ends in an underscore serves other macros.
    yield from ((f"{name} macro", text) for name, text in macros.items() if name[-1] != "_")


def find_members(name: str, body: str) -> Iterator[Finding]:
    yield f"SIZE ({name});"
    for declaration in filter(None, body.split(";")):
        member = re.findall(r"\(\*(\w+)\)|(\w+)(?:\[.*\])?$", declaration)[0]
        method, field = member
        if method:
            prefix = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.removesuffix("Class")).lower()
            yield f'METHOD ({name}, {method}, {prefix}_get_type (), "{declaration}");'
        elif field not in PRIVATE_MEMBERS:
            yield f'FIELD ({name}, {field}, "{declaration}");'


def find_declarations(lines: list[str]) -> Iterator[Finding]:
    code = tidy(" ".join(line for line in lines if not line.startswith("#")))

    for result, name, parameters in PROTOTYPE.findall(";" + code):
        if EXPORT in result:
            yield f"{name} function", f"{result.rpartition(EXPORT)[2]}{parameters}"
        elif not result.startswith("return"):
            yield f"{name} function", f"{FAULT}has no availability macro"
    for name in re.findall(r"\b(CUG_\w+)\([^()]*\)\{", code):
        yield f"{name} inline", ""
    for name in re.findall(r"typedef [\w ]*\*(Cug\w+)_autoptr;", code):
        yield f"{name} autoptr", ""
    for name in re.findall(r"typedef struct ?(?:\w+ |\{[^}]*\})(Cug\w+);", code):
        yield f"{name} type", "struct"
    for result, name, parameters in re.findall(r"typedef ([\w *]+)\(\*(Cug\w+)\)(\(.*?\));", code):
        yield f"{name} type", f"{result} (*){parameters}"
    for body, name in re.findall(r"typedef enum\{([^}]*)\}(\w+);", code):
        yield f"{name} type", "enum"
        yield from (f"VALUE ({name}, {value});" for value in re.findall(r"(?:^|, )(\w+)", body))
    for name, body in re.findall(r"struct _(Cug\w+)\{([^}]*)\}", code):
        yield from find_members(name, body)
    for name in re.findall(r"GType (cug_\w+_get_type)\(", code):
        yield f"print_properties ({name} ());"


def probe(build: Build, statements: list[str]) -> Iterator[tuple[str, str]]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "statements.h").write_text("\n".join(statements), "utf-8")
        build.compile(f"-I{folder}", PROBE, build.library, "-o", folder / "probe")
        path = os.pathsep.join([str(build.library.parent), os.environ.get("LD_LIBRARY_PATH", "")])
        for line in run(folder / "probe", LD_LIBRARY_PATH=path.rstrip(os.pathsep)).splitlines():
            key, _, value = line.partition(": ")
            yield key, value


def list_symbols(library: Path) -> set[str]:
    """Gets the exported symbols, without those that the linker and gcov add."""
    lines = run("nm", "--dynamic", "--defined-only", library).splitlines()
    names = {line.split()[-1] for line in lines}
    return {name for name in names if not re.match(r"_(?!cug)|mangle_path$", name)}


def describe(build: Build) -> Facts:
    lines = preprocess(build)
    findings = [*find_macros(lines), *find_declarations(lines)]
    facts = dict(finding for finding in findings if not isinstance(finding, str))
    facts.update(probe(build, [finding for finding in findings if isinstance(finding, str)]))

    exported = {f"{symbol} function" for symbol in list_symbols(build.library)}
    declared = {name for name in facts if name.endswith(" function")}
    facts.update((name, f"{FAULT}is exported, but not declared") for name in exported - declared)
    for name in declared - exported:
        if not facts[name].startswith(FAULT):
            facts[name] = f"{FAULT}is declared, but not exported"
    return facts
