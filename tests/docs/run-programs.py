# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs the programs of the README and the manual, and prints TAP.

Usage: run-programs.py FOLDER LANGUAGE..., where FOLDER holds those that the build compiled. For the
language sh, cug-graph must be on the path. Each program runs in an empty folder, and must print
what its comments say and nothing else.
"""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from programs import list_programs

INTERPRETERS = {"js": ["gjs", "-m"], "python": [sys.executable], "sh": ["sh", "-e"]}
OPTIONAL_IMPORT = re.compile(r"^(?:import|from) (cupy|numpy|torch)\b", re.MULTILINE)
ENVIRONMENT = {
    "CUG_DEVICE": "cpu",
    **os.environ,
    "G_DEBUG": "fatal-warnings",
    "GST_REGISTRY_DISABLE": "yes",  # No program needs a plugin.
}


def find_missing(program, compiled, languages):
    if program.language not in languages:
        return [program.language]
    if program.needs_gpu and not ENVIRONMENT["CUG_DEVICE"].startswith("cuda"):
        return ["a GPU"]
    if "<gst/gst.h>" in program.source and not (compiled / f"docs-{program.name}").exists():
        return ["GStreamer"]
    if program.language == "js" and shutil.which("gjs") is None:
        return ["gjs"]
    return [
        name for name in OPTIONAL_IMPORT.findall(program.source)
        if importlib.util.find_spec(name) is None
    ]


def is_promised(program, output):
    # A shell's commands show no output on the page, and are judged by their status.
    if program.language == "sh":
        return True
    pattern = "".join(re.escape(line).replace("…", ".*") + "\n" for line in program.output)
    return re.fullmatch(pattern, output, re.DOTALL) is not None


def find_fault(program, compiled, folder):
    if not program.output and program.language != "sh":
        return "No comment says what the program prints"

    if program.language in INTERPRETERS:
        (folder / program.name).write_text(program.source, "utf-8")
        command = [*INTERPRETERS[program.language], program.name]
    else:
        command = [compiled / f"docs-{program.name}"]
        if not command[0].exists():
            return f"It was not compiled: add {program.name} to tests/docs/meson.build"

    result = subprocess.run(
        command, cwd=folder, env=ENVIRONMENT, capture_output=True, encoding="utf-8", timeout=120
    )
    if result.returncode != 0 or result.stderr or not is_promised(program, result.stdout):
        return "\n".join([
            "The page says:", *program.output,
            f"It ended with status {result.returncode}, and printed:",
            result.stdout + result.stderr,
        ])
    return None


def run_case(steps, compiled):
    """Runs programs in one folder, and returns the first fault."""
    with tempfile.TemporaryDirectory() as folder:
        for step in steps:
            if fault := find_fault(step, compiled, Path(folder)):
                return fault
    return None


def main():
    compiled, languages = Path(sys.argv[1]).resolve(), sys.argv[2:]
    by_name = {program.name: program for program in list_programs()}
    programs = [program for program in by_name.values() if program.language in languages]
    if lacking := set(languages) - {program.language for program in programs}:
        sys.exit(f"The manual has no program in {', '.join(sorted(lacking))}")

    failed = False
    print(f"1..{len(programs)}")
    for number, program in enumerate(programs, 1):
        case = f"{number} /docs/programs/{program.name}"
        steps = [by_name["tutorial-1"], program] if program.needs_tutorial else [program]
        if missing := [name for step in steps for name in find_missing(step, compiled, languages)]:
            print(f"ok {case} # SKIP It needs {', '.join(missing)}")
            continue

        fault = run_case(steps, compiled)
        print(f"not ok {case}" if fault else f"ok {case}")
        for line in (fault or "").splitlines():
            print(f"# {line}")
        failed |= fault is not None
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
