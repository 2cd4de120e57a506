# SPDX-License-Identifier: LGPL-2.1-or-later
"""The table of results, and its forms as text and as tab-separated values."""

import csv
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

PEERS = ("cuda.core", "CuPy", "PyTorch")
SIDES = ("ours", "baseline", *PEERS)
LABELS = ("row", "language", "unit", "baseline_name", "target", "verdict")
LEGEND = (
    "Medians of repeats, ± half the distance between their quartiles. The sides of a C or Python "
    "row take turns;\nJavaScript borrows the raw driver's figure from the C row."
)


@dataclass
class Figure:
    median: float
    spread: float

    @classmethod
    def summarize(cls, samples: list[float]) -> "Figure":
        ordered, quarter = sorted(samples), len(samples) // 4
        return cls(ordered[len(ordered) // 2], (ordered[-1 - quarter] - ordered[quarter]) / 2)

    @property
    def digits(self) -> int:
        return 2 if self.median < 10 else 1 if self.median < 1000 else 0

    def __str__(self) -> str:
        return f"{self.median:.{self.digits}f} ±{self.spread:.{self.digits}f}"


@dataclass
class Result:
    row: str
    language: str
    unit: str
    baseline_name: str = ""
    target: str = ""
    verdict: str = ""
    figures: dict[str, Figure] = field(default_factory=dict)
    failed: set[str] = field(default_factory=set)

    def describe(self, side: str) -> str:
        return "failed" if side in self.failed else str(self.figures.get(side, ""))


def lay_out(results: list[Result]) -> list[list[str]]:
    """The headings and the cells, without the columns that would be empty."""
    lines = [["Row", "From", "Unit", "Ours", "Baseline", "which is", *PEERS, "Target", "Verdict"]]
    for result in results:
        ours, baseline, *peers = map(result.describe, SIDES)
        lines.append(
            [result.row, result.language, result.unit, ours, baseline, result.baseline_name]
            + [*peers, result.target, result.verdict]
        )
    return [list(line) for line in zip(*(column for column in zip(*lines) if any(column[1:])))]


def align(lines: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def format_text(results: list[Result]) -> str:
    return align(lay_out(results))


def save(path: Path, results: list[Result], setting: str) -> None:
    columns = [*LABELS, *(name for side in SIDES for name in (side, f"{side}_spread")), "setting"]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, delimiter="\t", lineterminator="\n")
        writer.writeheader()
        for result in results:
            line = {label: getattr(result, label) for label in LABELS} | {"setting": setting}
            for side, figure in result.figures.items():
                line |= {side: f"{figure.median:g}", f"{side}_spread": f"{figure.spread:g}"}
            writer.writerow(line | dict.fromkeys(result.failed, "failed"))


def load(path: Path) -> tuple[list[Result], str]:
    results, setting = [], ""
    with path.open(newline="", encoding="utf-8") as file:
        for line in csv.DictReader(file, delimiter="\t"):
            labels: dict[str, Any] = {label: line[label] for label in LABELS}
            result, setting = Result(**labels), line["setting"]
            for side in SIDES:
                if line[side] == "failed":
                    result.failed.add(side)
                elif line[side]:
                    result.figures[side] = Figure(float(line[side]), float(line[f"{side}_spread"]))
            results.append(result)
    return results, setting
