# SPDX-License-Identifier: LGPL-2.1-or-later
"""Prints results in the Test Anything Protocol."""

from collections.abc import Iterable


def report(cases: dict[str, Iterable[str]]) -> int:
    """Takes each case's problems, and returns the exit status."""
    failed = False

    print(f"1..{len(cases)}")
    for number, (name, found) in enumerate(cases.items(), 1):
        problems = list(found)
        print(f"{'not ok' if problems else 'ok'} {number} {name}")
        for problem in problems:
            print("#", problem)
        failed |= bool(problems)

    return int(failed)
