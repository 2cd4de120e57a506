# SPDX-License-Identifier: LGPL-2.1-or-later
"""Lists the declarations of a VAPI, without what differs between versions of vapigen."""

import re

from baseline import FIRST_WRITABLE

# Attributes say how to reach C, whose side has its own list.
NOISE = re.compile(r"/\*.*?\*/|^\s*\[[A-Z].*?\]$|\[CCode [^]]*\] |\bpublic |\bsealed ", re.M | re.S)
OPENING = re.compile(r"(?:class|enum|errordomain|interface|namespace|struct) ([\w.]+).* \{$")
MEMBER = re.compile(r"([\w.@]+)(?: \(| \{| =|[;,]?$)")


def describe(text: str) -> dict[str, str]:
    facts = {}
    scope: list[str] = []

    for line in filter(None, map(str.strip, NOISE.sub("", text).splitlines())):
        if line == "}":
            scope.pop()
        elif opening := OPENING.search(line):
            scope.append(opening[1])
            facts[".".join(scope)] = line.removesuffix(" {")
        else:
            name = ".".join([*scope, MEMBER.findall(line)[0]])
            if " set;" in line:
                facts[f"{name} writable"] = ""
                if name.removeprefix("Cug.") not in FIRST_WRITABLE:
                    line = line.replace(" set;", "")
            facts[name] = line.rstrip(";,")

    return {name.removeprefix("Cug."): value for name, value in facts.items()}
