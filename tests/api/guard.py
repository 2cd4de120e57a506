# SPDX-License-Identifier: LGPL-2.1-or-later
"""Compares what was built with the released API and prints TAP, or records what was added."""

import shlex
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

import baseline
import describe_c
import describe_gir
import describe_python
import describe_vala
import tap

BINDINGS = {"gir": describe_gir, "python": describe_python, "vala": describe_vala}


def parse_options(arguments: list[str]) -> Namespace:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--update", action="store_true", help="record the additions")
    parser.add_argument("--baseline", type=Path, default=Path(__file__).with_name("released"))
    parser.add_argument("--library", type=Path)
    parser.add_argument("--include", type=Path, action="append", default=[])
    parser.add_argument("--compiler", action="append", default=[], help="a word of its command")
    parser.add_argument("--pkg-config", default="pkg-config")
    for name in BINDINGS:
        parser.add_argument(f"--{name}", type=Path)
    return parser.parse_args(arguments)


def describe(options: Namespace) -> Iterator[tuple[Path, baseline.Facts]]:
    """Yields the baseline and the facts of each product that was named."""
    if options.library:
        flags = shlex.split(describe_c.run(options.pkg_config, "--cflags", "--libs", "gio-2.0"))
        library = options.library.absolute()
        build = describe_c.Build(library, options.include, options.compiler, flags)
        yield options.baseline / "c.txt", describe_c.describe(build)
    for name, module in BINDINGS.items():
        if path := getattr(options, name):
            yield options.baseline / f"{name}.txt", module.describe(path.read_text("utf-8"))


def check(path: Path, facts: baseline.Facts) -> Iterator[str]:
    difference = baseline.compare(baseline.read(path), facts)
    yield from difference.breaks + difference.additions
    if difference.additions:
        yield f"To record what is new, run `{baseline.UPDATE_COMMAND}`."


def update(products: dict[Path, baseline.Facts]) -> int:
    breaks = [
        f"{path.name}: {problem}"
        for path, facts in products.items()
        for problem in baseline.compare(baseline.read(path), facts).breaks
    ]
    if breaks:
        print(*breaks, "This would break the API, so nothing was recorded.", sep="\n")
        return 1

    for path, facts in products.items():
        baseline.write(path, facts)
    return 0


def main() -> int:
    options = parse_options(sys.argv[1:])
    products = dict(describe(options))
    if options.update:
        return update(products)
    return tap.report(
        {f"/api/baseline/{path.stem}": check(path, facts) for path, facts in products.items()}
    )


if __name__ == "__main__":
    sys.exit(main())
