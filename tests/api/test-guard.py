# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs the guard on altered copies of what was built, and prints TAP. It takes guard.py's options.

Their baseline is recorded from the unaltered copies, so these tests do not depend on the real one.
"""

import re
import shutil
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import baseline
import guard
import tap

# Product → case → a pattern, its replacement, and what the guard must then say.
BREAKS = {
    "c": {
        "removed-symbol": (
            "cug_buffer_slice", "cug_buffer_split", "cug_buffer_slice function was removed"),
        "unexported-symbol": (
            "cug_buffer_slice\0", "cug_buffer_split\0", "slice function is declared, but not"),
        "private-symbol": (
            r"cug_buffer_slice \(", "buffer_slice (", "slice function is exported, but not"),
        "availability-macro": (
            r"CUG_AVAILABLE_IN_1_0\n(void cug_buffer_close)", r"\1", "has no availability macro"),
        "parameter-name": (
            r"(cug_buffer_slice \([^)]*)offset", r"\1start", "cug_buffer_slice function changed"),
        "parameter-type": (
            r"(cug_buffer_slice \([^)]*)guint64", r"\1guint", "cug_buffer_slice function changed"),
        "removed-enum-value": (
            "  CUG_DEVICE_KIND_CPU,", "", "CUG_DEVICE_KIND_CPU value was removed"),
        "changed-enum-value": (
            "  CUG_DEVICE_KIND_CPU,", "CUG_DEVICE_KIND_TPU,\\g<0>", "KIND_CPU value changed"),
        "removed-macro": (
            "#define CUG_AFTER", "#define CUG_FOLLOW", "CUG_AFTER macro was removed"),
        "changed-macro": (
            "#define CUG_MAX_NESTING ", r"\g<0>-", "CUG_MAX_NESTING macro changed"),
        "struct-size": (
            r"guint padding\[", r"\g<0>1 + ", "CugLaunchConfig size changed"),
        "moved-field": (
            "(  guint grid_x;)(\n.*?;)", r"\2\1", "CugLaunchConfig.grid_x field changed"),
        "removed-virtual-method": (
            r"int \(\*get_device_id\).*?;", "gpointer unused;", "get_device_id method was removed"),
        "changed-virtual-method": (
            r"int (\(\*get_device_id\))", r"guint \1", "get_device_id method changed"),
        "required-member": (
            r"gpointer padding\[", r"void (*trim) (CugMemoryResource *self); \g<0>-1 + ",
            "CugMemoryResourceClass.trim method is a new required member"),
    },
    "gir": {
        "removed-symbol": (
            '<method name="slice".*?</method>', "", "Buffer.slice method was removed"),
        "hidden-symbol": (
            '<method name="slice"', r'\g<0> introspectable="0"', "Buffer.slice method was removed"),
        "parameter-name": (
            '<parameter name="offset"', '<parameter name="start"', "Buffer.slice method changed"),
        "nullability": (
            '(<parameter name="location"[^>]*) nullable="1"', r"\1", "prefetch method changed"),
        "ownership": (
            '(<method name="slice".*?ownership=)"full"', r'\1"none"', "slice method changed"),
        "removed-property": (
            '<property name="size".*?</property>', "", "Buffer.size property was removed"),
        "changed-property": (
            '(<property name="limit"[^>]*) writable="1"', r"\1", "limit property changed"),
        "read-only-property": (
            '(<property name="alpha"[^>]*) writable="1"', r"\1",
            "GemmNode.alpha property writable was removed"),
        "construct-only-property": (
            '<property name="alpha"', r'\g<0> construct-only="1"',
            "GemmNode.alpha property writable was removed"),
        "unconstructible-property": (
            '(<property name="priority"[^>]*) writable="1"', r"\1", "priority property changed"),
        "removed-enum-value": (
            '<member name="cpu".*?</member>', "", "DeviceKind.cpu member was removed"),
        "changed-enum-value": (
            r'(<member name="cpu"\s+value=")', r"\g<1>1", "DeviceKind.cpu member changed"),
        "removed-virtual-method": (
            "<virtual-method .*?</virtual-method>", "", "allocate virtual-method was removed"),
        "changed-virtual-method": (
            '(<virtual-method name="allocate"[^>]*) throws="1"', r"\1",
            "MemoryResource.allocate virtual-method changed"),
        "parent": (
            'parent="Stream"', 'parent="GObject.Object"', "GraphBuilder class changed"),
    },
    "python": {
        "removed-symbol": ("def view", "def cast", "Buffer.view was removed"),
        "parameter-name": (r"(def slice\(self, )offset", r"\1start", "Buffer.slice changed"),
        "default": ("wait: bool=True", "wait: bool", "Device.collect changed"),
        "keyword": (", cooperative: bool=False", "", "cooperative= was removed"),
        "required-keyword": ("cooperative: bool=False", r"\g<0>, level: int", "method changed"),
        "property": (r" +peak_bytes: Final\[int]\n", "", "Props.peak_bytes was removed"),
        "property-type": (r"(peak_bytes: Final\[)int", r"\1str", "Props.peak_bytes changed"),
        "read-only-property": (
            "  alpha: float\n", "  alpha: Final[float]\n", "Props.alpha writable was removed"),
        "enum-value": (" +CPU: DeviceKind\n", "", "DeviceKind.CPU was removed"),
        "virtual-method": ("def do_allocate", "def do_take", "do_allocate was removed"),
    },
    "vala": {
        "removed-symbol": (r" slice \(", " split (", "Buffer.slice was removed"),
        "parameter-name": (r"( slice \(uint64 )offset", r"\1start", "Buffer.slice changed"),
        "default": ("bool wait = true", "bool wait", "Device.collect changed"),
        "property": ("limit { get; set; }", "limit { get; }", "Resource.limit changed"),
        "read-only-property": ("alpha { get; set; }", "alpha { get; }", "writable was removed"),
        "owned-getter": ("destination { get;", "destination { owned get;", "destination changed"),
        "enum-value": (r"\t+NVRTC,\n", "", "Component.NVRTC was removed"),
        "virtual-method": ("abstract (int get_device_id)", r"\1", "get_device_id changed"),
        "required-member": (
            "public abstract int", "public abstract void trim ();\n\\g<0>",
            "MemoryResource.trim is a new required member"),
    },
}

ADDITIONS = {
    "c": {
        "enum-value": ("  CUG_DEVICE_KIND_CPU,", r"\g<0>CUG_DEVICE_KIND_TPU,", "TPU value is new"),
        "field": (r"guint padding\[", r"guint level; \g<0>-1 + ", "level field is new"),
    },
    "gir": {
        "method": ('<method name="slice"(.*?</method>)', r'\g<0><method name="cut"\1', "is new"),
        "writable-property": (
            '<property name="address"', r'\g<0> writable="1"', "address property writable is new"),
    },
    "python": {
        "keyword": ("cooperative: bool=False", r"\g<0>, level: int=0", "level= is new"),
        "writable-property": (r"address: Final\[int]", "address: int", "address writable is new"),
    },
    "vala": {
        "optional-member": (
            "public abstract int", "public virtual void trim ();\n\\g<0>", "trim is new"),
        "writable-property": ("address { get; }", "address { get; set; }", "writable is new"),
    },
}


class Copy:
    """One product and its baseline, in a folder."""

    def __init__(self, folder: Path, product: str, options: Namespace) -> None:
        self.product, self.baseline = folder / "product", folder / f"{product}.txt"
        self.product.mkdir()
        self.baseline.touch()
        self.arguments = [f"--baseline={folder}", f"--pkg-config={options.pkg_config}"]

        if product != "c":
            self.arguments += [f"--{product}", shutil.copy(getattr(options, product), self.product)]
            return

        for include in options.include:
            for header in include.rglob("cug*.h"):
                copy = self.product / header.relative_to(include)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(header, copy)

        # The loader asks for the library by a name that is one of the links beside it.
        library = Path(shutil.copy(options.library, self.product))
        for link in options.library.parent.iterdir():
            if link.is_symlink() and link.samefile(options.library):
                (self.product / link.name).symlink_to(library)

        self.arguments += [f"--library={library}", f"--include={self.product}"]
        self.arguments += [f"--compiler={word}" for word in options.compiler]

    def alter(self, pattern: str, replacement: str) -> None:
        for path in self.product.rglob("*"):
            if path.is_file() and not path.is_symlink():
                text = re.sub(pattern, replacement, path.read_bytes().decode("latin-1"), flags=re.S)
                path.write_bytes(text.encode("latin-1"))

    def expect(self, status: int, message: str, *arguments: str) -> Iterator[str]:
        command = [sys.executable, "-B", guard.__file__, *self.arguments, *arguments]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode != status or message not in result.stdout:
            yield f"Expected status {status} and `{message}`, but got {result.returncode}:"
            yield from (result.stdout + result.stderr).splitlines()


def check_break(copy: Copy, message: str) -> Iterator[str]:
    released = copy.baseline.read_bytes()
    yield from copy.expect(1, message)
    yield from copy.expect(1, message, "--update")
    if copy.baseline.read_bytes() != released:
        yield "The break was recorded"


def check_addition(copy: Copy, message: str) -> Iterator[str]:
    yield from copy.expect(1, message)
    yield from copy.expect(0, "", "--update")
    yield from copy.expect(0, "ok 1")


KINDS = [("break", check_break, BREAKS), ("addition", check_addition, ADDITIONS)]


def main() -> int:
    options = guard.parse_options(sys.argv[1:])
    released = {path.stem: facts for path, facts in guard.describe(options)}

    def run(product, check, pattern, replacement, message):
        with TemporaryDirectory() as folder:
            copy = Copy(Path(folder), product, options)
            baseline.write(copy.baseline, released[product])
            copy.alter(pattern, replacement)
            yield from check(copy, message)

    cases = {}
    for product in released:
        for kind, check, table in KINDS:
            for name, case in table[product].items():
                cases[f"/api/guard/{product}/{kind}/{name}"] = run(product, check, *case)
    return tap.report(cases)


if __name__ == "__main__":
    sys.exit(main())
