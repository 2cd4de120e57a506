# SPDX-License-Identifier: LGPL-2.1-or-later
"""The released API as facts, one to a line, and how a build differs from them."""

from dataclasses import dataclass
from pathlib import Path

UPDATE_COMMAND = "ninja -C _build update-api-baseline"
HEADER = f"""\
# SPDX-License-Identifier: LGPL-2.1-or-later
# The released API: see docs/architecture.md. `{UPDATE_COMMAND}` adds to it.
"""

# Each release changes these values.
VERSIONS = ("MAJOR_VERSION", "MINOR_VERSION", "MICRO_VERSION")

# Starts a fact that is wrong whatever was released.
FAULT = "fault: "

# That a property is writable is a fact of its own, so that becoming so is an addition. These two
# were released before that, with lines that say it as well, and a released line never changes.
FIRST_WRITABLE = ("Node.name", "TrackingMemoryResource.limit")

Facts = dict[str, str]


@dataclass
class Difference:
    breaks: list[str]
    additions: list[str]


def read(path: Path) -> Facts:
    lines = [line for line in path.read_text("utf-8").splitlines() if not line.startswith("#")]
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def write(path: Path, facts: Facts) -> None:
    lines = [f"{name}: {value}".rstrip() + "\n" for name, value in sorted(settle(facts).items())]
    path.write_text(HEADER + "".join(lines), "utf-8")


def settle(facts: Facts) -> Facts:
    return {
        name: "the version" if name.split()[0].endswith(VERSIONS) else value
        for name, value in facts.items()
    }


def burdens_subclasses(name: str, value: str, released: Facts) -> bool:
    """Whether a new fact is a member that the subclasses of a released class must define."""
    owner = name.partition(".")[0]
    is_required = value.startswith("required,") or value.startswith("abstract ")
    return is_required and (owner in released or f"{owner} type" in released)


def compare(released: Facts, built: Facts) -> Difference:
    built = settle(built)
    difference = Difference([], [])

    for name in sorted(released.keys() | built.keys()):
        if name not in built:
            difference.breaks.append(f"{name} was removed")
        elif built[name].startswith(FAULT):
            difference.breaks.append(f"{name} {built[name].removeprefix(FAULT)}")
        elif name in released:
            if built[name] != released[name]:
                change = f"from `{released[name]}` to `{built[name]}`"
                difference.breaks.append(f"{name} changed {change}")
        elif burdens_subclasses(name, built[name], released):
            difference.breaks.append(f"{name} is a new required member")
        else:
            difference.additions.append(f"{name} is new")

    return difference
