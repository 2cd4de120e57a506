# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs the whole programs of the README and the manual, and prints TAP.

Usage: run-programs.py FOLDER LANGUAGE..., where FOLDER holds those that the build compiled.
Each runs in an empty folder, and must print what its comments say and nothing else.
"""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from pages import list_programs

INTERPRETERS = {"js": ["gjs", "-m"], "python": [sys.executable]}
OPTIONAL_IMPORT = re.compile(r"^(?:import|from) (cupy|numpy|torch)\b", re.MULTILINE)


def find_missing(program, compiled):
    if "<gst/gst.h>" in program.source and not (compiled / f"docs-{program.name}").exists():
        return ["GStreamer"]
    if program.language == "js" and shutil.which("gjs") is None:
        return ["gjs"]
    return [
        name for name in OPTIONAL_IMPORT.findall(program.source)
        if importlib.util.find_spec(name) is None
    ]


def find_fault(program, compiled, folder):
    if not program.output:
        return "No comment says what the program prints"

    if program.language in INTERPRETERS:
        (folder / program.name).write_text(program.source, "utf-8")
        command = [*INTERPRETERS[program.language], program.name]
    else:
        command = [compiled / f"docs-{program.name}"]
        if not command[0].exists():
            return f"It was not compiled: add {program.name} to tests/docs/meson.build"

    environment = {"CUG_DEVICE": "cpu", **os.environ, "G_DEBUG": "fatal-warnings"}
    environment["GST_REGISTRY_DISABLE"] = "yes"  # No program needs a plugin.
    result = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120
    )
    if (result.returncode, result.stdout.splitlines(), result.stderr) != (0, program.output, ""):
        return "\n".join([
            "The page says:", *program.output,
            f"It ended with status {result.returncode}, and printed:",
            result.stdout + result.stderr,
        ])
    return None


def main():
    compiled, languages = Path(sys.argv[1]).resolve(), sys.argv[2:]
    programs = [program for program in list_programs() if program.language in languages]
    if lacking := set(languages) - {program.language for program in programs}:
        sys.exit(f"The manual has no program in {', '.join(sorted(lacking))}")

    failed = False
    print(f"1..{len(programs)}")
    for number, program in enumerate(programs, 1):
        case = f"{number} /docs/programs/{program.name}"
        if missing := find_missing(program, compiled):
            print(f"ok {case} # SKIP Not installed: {', '.join(missing)}")
            continue

        with tempfile.TemporaryDirectory() as folder:
            fault = find_fault(program, compiled, Path(folder))
        print(f"not ok {case}" if fault else f"ok {case}")
        for line in (fault or "").splitlines():
            print(f"# {line}")
        failed |= fault is not None
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
