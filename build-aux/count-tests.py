#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Counts the TAP cases in Meson's test log: count-tests.py LOG [FAILED-STEP...]."""

import json
import re
import sys
from collections import Counter
from pathlib import Path

CASE = re.compile(r"^(not )?ok\b(.*)", re.MULTILINE)
DIRECTIVE = re.compile(r"#\s*(skip|todo)", re.IGNORECASE)
OUTCOMES = {"OK": "passed", "EXPECTEDFAIL": "passed", "SKIP": "skipped"}


def count_program(result: str, output: str) -> Counter[str]:
    counts = Counter(
        "skipped" if DIRECTIVE.search(text) else "failed" if negated else "passed"
        for negated, text in CASE.findall(output)
    )

    # A program that speaks no TAP is one case, and so is a crash or a timeout.
    outcome = OUTCOMES.get(result, "failed")
    if not counts or (outcome == "failed" and counts["failed"] == 0):
        counts[outcome] += 1
    return counts


def main() -> None:
    log, failed_steps = Path(sys.argv[1]), sys.argv[2:]
    counts: Counter[str] = Counter()

    for line in log.read_text("utf-8").splitlines() if log.exists() else []:
        program = json.loads(line)
        counts += count_program(program["result"], program.get("stdout") or "")

    # A run that failed must never end in "0 failed".
    if failed_steps:
        print("Failed:", ", ".join(f"./dev {step}" for step in failed_steps))
        counts["failed"] = max(counts["failed"], 1)
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")


if __name__ == "__main__":
    main()
