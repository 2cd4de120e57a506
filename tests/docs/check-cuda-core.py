# SPDX-License-Identifier: LGPL-2.1-or-later
"""Prints the members of the installed cuda.core's public API that docs/cuda-core.md lacks.

Run it in the project's root: python3 tests/docs/check-cuda-core.py [PAGE]. It needs no GPU.

A name counts only in a code span of the page's prose or left column, never in "Here" or "Instead".
A member must be in a section that names its class or a base that has it, or in the first section,
which is about all classes. `*` is a wildcard. Whatever "What we lack" names covers its members.
Also printed, without failing: names on the page that this cuda.core does not have.
"""

import dataclasses
import enum
import importlib
import inspect
import pkgutil
import re
import sys
import warnings
from fnmatch import fnmatchcase
from pathlib import Path

warnings.simplefilter("ignore")
import cuda.core  # noqa: E402

EVERYWHERE, LACKING = "What differs everywhere", "What we lack"
# Classes that users get from other members, though no public module exports them.
RETURNED = """DeviceProperties DeviceResources KernelAttributes KernelOccupancy ParamInfo
MaxPotentialBlockSizeOccupancyResult IPCAllocationHandle IPCBufferDescriptor IPCEventDescriptor
DeviceMemoryResourceAttributes _MemPoolAttributes GraphMemoryResourceAttributes ComputeCapability
Context ContextOptions""".split()
# The page says of its several hundred attributes that those which it does not name have no getter.
IN_ONE_ROW = {"DeviceProperties"}
# The page lists this class with its pool.
ALIASES = {"_MemPoolAttributes": "DeviceMemoryResource",
           "DeviceMemoryResourceAttributes": "DeviceMemoryResource"}


def read_sections(page):
    sections, title = {}, ""
    for line in page.read_text("utf-8").splitlines():
        if line.startswith("## "):
            title = line[3:]
        if line.startswith("|"):
            line = line.split("|")[2 if title == LACKING else 1]
        elif title == "":
            continue
        for span in re.findall(r"`([^`]+)`", line):
            sections.setdefault(title, set()).update(re.findall(r"[A-Za-z_*][\w*]*", span))
    return sections


def has(names, name, is_class=False):
    # A pattern with a capital is for classes, and `*Options` only for those that we lack.
    return name in names or any(
        "*" in pattern and pattern != pattern.lower() if is_class and fnmatchcase(name, pattern)
        else not is_class and "*" in pattern and fnmatchcase(name, pattern)
        for pattern in names
    )


def is_theirs(value):
    return (getattr(value, "__module__", None) or "").startswith("cuda.core")


def list_exports(module):
    names = getattr(module, "__all__", None) or [
        name for name, value in vars(module).items()
        if not inspect.ismodule(value) and (is_theirs(value) or is_theirs(type(value)))
    ]
    return {name: getattr(module, name, None) for name in names if not name.startswith("_")}


def list_members(cls):
    """Each public member, with the classes of theirs that have it."""
    members = {}
    if issubclass(cls, enum.Enum):
        return {name: [cls] for name in cls.__members__}
    for base in filter(is_theirs, cls.__mro__):
        names = {*vars(base), *getattr(base, "_fields", ())}
        if dataclasses.is_dataclass(base):
            names |= {field.name for field in dataclasses.fields(base)}
        for name in names:
            if not name.startswith("_"):
                members.setdefault(name, []).append(base)
    return members


def main():
    sections = read_sections(Path(sys.argv[1] if len(sys.argv) > 1 else "docs/cuda-core.md"))
    lacking = sections.pop(LACKING)
    mapped = set().union(*sections.values())
    missing, seen, exports = [], set(), {}

    public = {found.name for found in pkgutil.iter_modules(cuda.core.__path__)}
    public |= {name for name, value in vars(cuda.core).items()
               if inspect.ismodule(value) and value.__name__.startswith("cuda.core.")}
    for name in ["", *sorted(public)]:
        if re.match(r"_|cu\d+$|experimental$", name):
            continue
        seen.add(name)
        if name in lacking and name not in mapped:
            print(f"Listed whole: the module {name}")
            continue
        try:
            exports |= list_exports(importlib.import_module(f"cuda.core.{name}".rstrip(".")))
        except Exception as error:
            missing.append(f"the module {name} ({error!r})")

    for module_name, module in list(sys.modules.items()):
        if module_name.startswith("cuda.core.") and ".system" not in module_name:
            exports |= {name: vars(module)[name] for name in RETURNED
                        if name not in exports and inspect.isclass(vars(module).get(name))}

    count = 0
    for name, value in sorted(exports.items()):
        if inspect.ismodule(value):
            continue
        count += 1
        seen.add(name)
        shown = ALIASES.get(name, name)
        members = list_members(value) if inspect.isclass(value) else {}
        seen |= members.keys()
        count += len(members)
        owner = shown.removesuffix("Options")
        if not has(mapped, shown, inspect.isclass(value)):
            if shown in lacking or (owner in lacking and owner not in mapped):
                continue
            missing.append(name)
        if name in IN_ONE_ROW:
            continue

        for member, bases in sorted(members.items()):
            owners = {shown, *(base.__name__ for base in bases)}
            places = [names for title, names in sections.items()
                      if title == EVERYWHERE or any(has(names, each, True) for each in owners)]
            if member not in lacking and not any(has(names, member) for names in places):
                missing.append(f"{name}.{member}")

    print(f"cuda.core {cuda.core.__version__}: the page lacks {len(missing)} of {count} names")
    for name in missing:
        print("  MISSING", name)
    unknown = sorted(name for name in mapped
                     if not any(fnmatchcase(each, name) for each in seen))
    print("On the page, but no member (expect words of examples):", " ".join(unknown))
    return int(bool(missing))


if __name__ == "__main__":
    sys.exit(main())
