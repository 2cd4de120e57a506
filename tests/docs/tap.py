# SPDX-License-Identifier: LGPL-2.1-or-later
"""Prints the outcome of a check as TAP."""


def report(path, cases):
    """Takes each case's name with its faults, and returns the exit status."""
    print(f"1..{len(cases)}")
    for number, (name, faults) in enumerate(cases.items(), 1):
        print(f"{'not ok' if faults else 'ok'} {number} {path}/{name}")
        for fault in faults:
            print(f"# {fault}")
    return int(not cases or any(cases.values()))
