# SPDX-License-Identifier: LGPL-2.1-or-later
"""Measures the library from C, Python and JavaScript, beside the raw driver and whichever of
cuda.core, CuPy and PyTorch are installed, on the device that CUG_DEVICE names.
The filter `plain` adds rows that compile whole models, which takes minutes.
With --beside, it measures the same rows with another build of the library instead.
A wrong result or an error of ours fails the run; a missed target or a peer's error does not.
"""

import argparse
import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from subprocess import PIPE

from beside import Build, Comparison
from results import LEGEND, PEERS, Figure, Result, format_text, save
from targets import NETWORK, ROWS, Row, judge
from targets_torch import COMPILED_ROWS, FILE_ROWS, PLAIN, PLAIN_ROWS, PROFILE_ROWS, QUICK_ROWS

HERE = Path(__file__).resolve().parent
TIME_LIMIT = 300
NO_SUCH_ROW = "No row has such a name"


def select(rows: list[Row], options: argparse.Namespace) -> list[Row]:
    return [
        row
        for row in rows
        if any(text in row.name for text in options.filters or [""])
        and not any(text in row.name for text in options.skip)
    ]


class Run:
    """Each part is a process of its own, and they run one after another."""

    def __init__(self, environment: dict[str, str] | None = None, is_alone: bool = False) -> None:
        self.environment = environment
        self.is_alone = is_alone  # No baseline and no peer is measured.
        self.results: list[Result] = []
        self.errors: list[str] = []
        self.absences: set[str] = set()  # Why rows were left out.
        self.has_failed = False
        self.device = ""
        self.on_gpu = False
        self.versions: dict[str, str] = {}

    def fail(self, message: str, is_ours: bool = True) -> None:
        self.errors.append(message)
        self.has_failed |= is_ours

    def execute(self, part: str, command: list[str], limit: float) -> tuple[list[str], str]:
        """Returns the lines that the command printed, and what went wrong with it, if anything."""
        print(f"Measuring {part}...", file=sys.stderr, flush=True)
        start = time.monotonic()
        # In a group of its own, so that a compiler's workers end with it.
        with subprocess.Popen(
            command,
            stdout=PIPE,
            stderr=PIPE,
            text=True,
            env=self.environment,
            start_new_session=True,
        ) as process:
            try:
                output, remarks = process.communicate(timeout=limit)
                trouble = f"ended with status {process.returncode}" if process.returncode else ""
            except (subprocess.TimeoutExpired, KeyboardInterrupt) as reason:
                os.killpg(process.pid, signal.SIGKILL)
                if isinstance(reason, KeyboardInterrupt):
                    raise
                output, remarks = process.communicate()
                trouble = f"was stopped after {limit:g} s"

        # Filters may name only rows of the bindings.
        if remarks.rstrip().endswith(NO_SUCH_ROW):
            remarks = trouble = ""
        sys.stderr.write(remarks)
        print(f"  {time.monotonic() - start:.1f} s", file=sys.stderr, flush=True)
        return output.splitlines(), trouble

    def locate_library(self, program: str) -> Path:
        command = [program, "--library"]
        return Path(subprocess.check_output(command, text=True, env=self.environment).strip())

    def measure_c(self, options: argparse.Namespace) -> None:
        command = [options.bench, "--tsv", *(f"--skip={text}" for text in options.skip)]
        if self.is_alone:
            command.append("--alone")
        lines, trouble = self.execute("C", [*command, "--", *options.filters], TIME_LIMIT)
        for line in csv.DictReader(lines, delimiter="\t"):
            if line.get("device") is None:
                continue
            result = Result(
                line["row"], "C", line["unit"], line["baseline"], line["target"], line["verdict"]
            )
            for side, prefix in (("ours", ""), ("baseline", "baseline_")):
                if median := line[f"{prefix}median"]:
                    result.figures[side] = Figure(float(median), float(line[f"{prefix}spread"]))
            self.results.append(result)
            self.device = line["device"]
        if trouble:
            self.fail(f"The C part {trouble}")

    def add_result(self, row: Row, language: str) -> Result:
        result = Result(row.name, language, row.unit, row.baseline_name)
        namesakes = [index for index, other in enumerate(self.results) if other.row == row.name]
        if namesakes and (first := self.results[namesakes[0]]).language == "C":
            result.baseline_name = first.baseline_name
            if "baseline" in first.figures:
                result.figures["baseline"] = first.figures["baseline"]
        self.results.insert(namesakes[-1] + 1 if namesakes else len(self.results), result)
        return result

    def measure_binding(
        self,
        language: str,
        command: list[str],
        rows: list[Row],
        limit: float = TIME_LIMIT,
        part: str = "",
    ) -> None:
        if not rows:
            return

        part = part or ("torch.compile" if rows == [NETWORK] else language)
        words = [f"{row.key}:{row.repeats}" for row in rows]
        lines, trouble = self.execute(part, command + words, limit)
        results = {row.key: self.add_result(row, language) for row in rows}
        for line in lines:
            if line.startswith('{"'):
                self.take(json.loads(line), results)
            else:
                print(line, file=sys.stderr)
        if trouble:
            self.fail(f"The {part} part {trouble}")

        for row in rows:
            result = results[row.key]
            if "ours" not in result.figures:
                result.failed.add("ours")
            if language == "Python":
                result.target = ", ".join(target.text for target in row.targets)
                result.verdict = judge(result, row.targets) if self.on_gpu and row.targets else ""

    def measure_python(
        self, options: argparse.Namespace, rows: list[Row], limit: float = TIME_LIMIT
    ) -> None:
        raw = "--alone" if self.is_alone else f"{options.bench}-raw.so"
        if options.python:
            command = [options.python, str(HERE / "measure.py"), raw]
            self.measure_binding("Python", command, select(rows, options), limit)

    def measure_from_torch(self, options: argparse.Namespace) -> None:
        rows = QUICK_ROWS + ([] if options.no_compile else COMPILED_ROWS)
        limit = TIME_LIMIT
        if any(PLAIN in text for text in options.filters):
            rows, limit = rows + PLAIN_ROWS, limit + options.compile_limit
        if options.python:
            command = [options.python, str(HERE / "measure_torch.py"), "trials_torch"]
            self.measure_binding("Python", command, select(rows, options), limit, "from_torch")

    def measure_files(self, options: argparse.Namespace) -> None:
        """These rows have their own process, since it must keep other libraries' code."""
        if options.python:
            program = f"CUG_BENCH_FIRST_RESULT={options.bench}-first-result"
            script = str(HERE / "measure_torch.py")
            command = ["env", program, options.python, script, "trials_files"]
            self.measure_binding("Python", command, select(FILE_ROWS, options), part="files")

    def measure_profiles(self, options: argparse.Namespace) -> None:
        """These rows have their own process, so that CUPTI is in no other row's."""
        if options.python:
            command = [options.python, str(HERE / "measure_torch.py"), "trials_profiles"]
            self.measure_binding("Python", command, select(PROFILE_ROWS, options), part="profiles")

    def measure_quick_parts(self, options: argparse.Namespace) -> None:
        self.measure_c(options)
        self.measure_python(options, ROWS)
        if shutil.which(options.gjs):
            rows = [row for row in select(ROWS, options) if row.in_javascript]
            self.measure_binding("JavaScript", [options.gjs, "-m", str(HERE / "measure.js")], rows)

    def take(self, message: dict, results: dict[str, Result]) -> None:
        side, result = message.get("side", ""), results.get(message.get("key", ""))
        if "device" in message:
            self.device, self.on_gpu = message["device"], message["on_gpu"]
        elif "version" in message:
            self.versions[side] = message["version"]
        elif "absent" in message:
            self.results.remove(results[message["key"]])
            self.absences.add(message["absent"])
        elif "error" in message:
            place = f"{result.row} ({result.language})" if result else "setting up"
            self.fail(f"{place}, {side}: {message['error']}", side not in PEERS)
            if result:
                result.failed.add(side)
        elif result:
            result.figures[side] = Figure.summarize(message["samples"])

    def describe_setting(self) -> str:
        return ", ".join([self.device, *(" ".join(peer) for peer in self.versions.items())])

    def save(self, path: Path | None) -> None:
        if path is not None:
            save(path, self.results, self.describe_setting())

    def print(self) -> None:
        verdicts = [result.verdict.split(":")[0] for result in self.results]
        print(f"Device: {self.describe_setting()}\n{LEGEND}\n\n{format_text(self.results)}\n")
        counts = (f"{verdicts.count(word)} {word}" for word in ("met", "missed", "open"))
        print("Targets:", ", ".join(counts))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="run-bench", description=__doc__)
    add = parser.add_argument
    add("filters", nargs="*", metavar="FILTER", help="measure only rows whose names contain one")
    add("--skip", action="append", default=[], metavar="TEXT", help="leave out rows that have it")
    add("--only-c", action="store_true", help="leave out the rows of Python and JavaScript")
    add("--beside", type=Path, metavar="FOLDER", help="compare with the build in this folder")
    add("--rounds", type=int, default=3, metavar="COUNT", help="for --beside (3)")
    add("--tsv", type=Path, metavar="FILE", help="also save the table, for publish.py")
    add("--no-compile", action="store_true", help="leave out the rows that need torch.compile")
    add("--compile-limit", type=float, default=240, metavar="SECONDS", help="for compiling (240)")
    add("--bench", required=True, help=argparse.SUPPRESS)
    add("--python", default="", help=argparse.SUPPRESS)
    add("--gjs", default="", help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    if options.only_c:
        options.python = options.gjs = ""
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.beside is not None:
        if options.tsv is not None:
            parser.error("--tsv cannot save the table of --beside")
        try:
            options.beside = Build.find(options.beside)
        except OSError as error:
            parser.error(str(error))
        if options.beside.typelib is None and (options.python or options.gjs):
            parser.error("the folder of --beside has no Cug-1.0.typelib: add it, or use --only-c")
    if options.tsv is not None:
        try:
            options.tsv.open("a").close()
        except OSError as error:
            parser.error(f"cannot write {options.tsv}: {error.strerror}")
    return options


def measure_beside_build(options: argparse.Namespace) -> list[str]:
    """Prints the table, and returns the errors."""
    environments = {False: None, True: options.beside.make_environment()}
    ours, other = (Run(each).locate_library(options.bench) for each in environments.values())
    if not other.samefile(options.beside.library):
        return [f"The benchmark loads {other} in place of {options.beside.library}"]
    if ours.samefile(other):
        return [f"Both builds are {ours}"]

    comparison, errors, device = Comparison(), [], ""
    for turn in range(options.rounds):
        # The builds take turns at going first, so that a drift of the host favours neither.
        for is_other in (turn % 2 == 0, turn % 2 == 1):
            library = other if is_other else ours
            print(f"Round {turn + 1} of {options.rounds}: {library}", file=sys.stderr, flush=True)
            run = Run(environments[is_other], is_alone=True)
            run.measure_quick_parts(options)
            comparison.add_round(run.results, is_other)
            errors += [f"{library}: {error}" for error in run.errors]
            device = run.device or device

    if not comparison.rows:
        return errors or [NO_SUCH_ROW]
    print(f"Device: {device}\nOurs: {ours}\nBeside: {other}\n{comparison.format_text()}")
    return errors


def measure_beside_peers(options: argparse.Namespace) -> Run:
    run = Run()
    run.measure_quick_parts(options)
    # What is known so far survives an interruption of the slow part.
    run.save(options.tsv)
    run.measure_from_torch(options)
    run.measure_files(options)
    run.measure_profiles(options)
    run.save(options.tsv)
    if not options.no_compile:
        run.measure_python(options, [NETWORK], options.compile_limit)
        run.save(options.tsv)

    if run.results:
        run.print()
    elif not run.errors and not run.absences:
        run.fail(NO_SUCH_ROW)
    for reason in sorted(run.absences):
        print("Left out:", reason)
    return run


def main() -> int:
    options = parse_options()
    if options.beside is not None:
        errors = measure_beside_build(options)
        has_failed = bool(errors)
    else:
        run = measure_beside_peers(options)
        errors, has_failed = run.errors, run.has_failed

    for error in errors:
        print("Error:", error)
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
