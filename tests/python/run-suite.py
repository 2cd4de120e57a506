# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs pytest and prints TAP: run-suite.py [FILE...], by default every test file here.

Each file has a process of its own, so that a crash or a lost device costs only that file.
"""

import contextlib
import io
import os
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
FILE_TIMEOUT = 240


class Reporter:
    """A pytest plugin that writes unnumbered TAP lines."""

    def __init__(self):
        self.output = os.fdopen(os.dup(1), "w", buffering=1)  # pytest replaces sys.stdout

    def comment(self, text):
        for line in text.splitlines():
            print(f"# {line}", file=self.output)

    def report(self, report):
        name = report.nodeid.replace("#", "").replace("\n", " ")
        if report.skipped:
            reason = report.longrepr[2].removeprefix("Skipped: ")
            print(f"ok {name} # SKIP {reason}", file=self.output)
        elif report.failed:
            print(f"not ok {name}", file=self.output)
            self.comment("\n".join([report.longreprtext, report.capstderr]))
        elif report.when == "call":
            print(f"ok {name}", file=self.output)

    def pytest_collectreport(self, report):
        self.report(report)

    def pytest_runtest_logreport(self, report):
        self.report(report)


def run_pytest(file):
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    import pytest

    reporter = Reporter()
    options = [
        "--tb=short",
        "--capture=sys",  # so that the last words of a crash in C are not lost
        "-pno:cacheprovider",
        f"-ofaulthandler_timeout={FILE_TIMEOUT / 4}",
    ]
    with contextlib.redirect_stdout(io.StringIO()) as terminal:
        status = pytest.main([file, f"--rootdir={FOLDER}", *options], plugins=[reporter])

    if status in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        return 0
    reporter.comment(terminal.getvalue())
    return status


def list_results(file):
    command = ["timeout", "-k5", str(FILE_TIMEOUT), sys.executable, "-B", __file__, "--child", file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, errors="replace") as child:
        yield from (line.rstrip() for line in child.stdout)
    if child.returncode != 0:
        yield f"not ok {Path(file).name} ended with status {child.returncode}"


def main():
    if sys.argv[1:2] == ["--child"]:
        return run_pytest(sys.argv[2])

    count, failed = 0, False
    for file in sys.argv[1:] or sorted(map(str, FOLDER.glob("test_*.py"))):
        for line in list_results(file):
            if line.startswith(("ok ", "not ok ")):
                count += 1
                failed |= line.startswith("not")
                line = line.replace("ok ", f"ok {count} ", 1)
            elif not line.startswith("#"):
                line = f"# {line}"
            print(line, flush=True)

    print(f"1..{count}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
