# SPDX-License-Identifier: LGPL-2.1-or-later
"""The tables that users read, and how their cells are made of a run's results."""

from dataclasses import dataclass

from results import PEERS, Figure, Result


@dataclass(frozen=True)
class Cell:
    """One side's figure in one row of the benchmark."""

    row: str
    language: str
    side: str = "ours"


class Results:
    """One run on one device."""

    def __init__(self, results: list[Result], setting: str) -> None:
        self.device, *self.versions = setting.split(", ")
        self._results = {(result.row, result.language): result for result in results}

    def find_figure(self, cell: Cell) -> Figure | None:
        result = self._results.get((cell.row, cell.language))
        return result.figures.get(cell.side) if result else None

    def get_unit(self, cell: Cell) -> str:
        unit = self._results[cell.row, cell.language].unit
        return "µs" if unit == "us" else unit


@dataclass(frozen=True)
class Ratio:
    theirs: Cell
    ours: Cell

    def compute(self, results: Results) -> float | None:
        theirs, ours = results.find_figure(self.theirs), results.find_figure(self.ours)
        return theirs.median / ours.median if theirs and ours else None


Line = list[str | Cell | Ratio]


@dataclass(frozen=True)
class Table:
    headings: list[str]
    lines: list[Line]
    shows_spread: bool = True

    def list_cells(self) -> list[Cell]:
        return [cell for line in self.lines for cell in line if isinstance(cell, Cell)]

    def list_missing(self, results: Results) -> list[str]:
        """The rows that the table cannot do without. A peer's figure may be absent."""
        ours = (cell for cell in self.list_cells() if cell.side == "ours")
        return [f"{cell.row} ({cell.language})" for cell in ours if not results.find_figure(cell)]

    def describe_setting(self, results: Results) -> str:
        peers = {cell.side for cell in self.list_cells() if results.find_figure(cell)} & set(PEERS)
        versions = [version for version in results.versions if version.split()[0] in peers]
        return f"Measured on {', '.join([results.device, *versions])}."

    def format_markdown(self, results: Results) -> str:
        rules = ["---" if isinstance(cell, str) else "---:" for cell in self.lines[0]]
        lines = [[self._format_cell(cell, results) for cell in line] for line in self.lines]
        table = (f"| {' | '.join(line)} |" for line in (self.headings, rules, *lines))
        return "\n".join([*table, "", self.describe_setting(results)])

    def _format_cell(self, cell: str | Cell | Ratio, results: Results) -> str:
        if isinstance(cell, str):
            return cell

        if isinstance(cell, Ratio):
            ratio = cell.compute(results)
            return "" if ratio is None else f"{ratio:.{2 if ratio < 10 else 0}f}"

        figure = results.find_figure(cell)
        if figure is None:
            return ""
        has_spread = self.shows_spread and figure.spread > 0
        text = str(figure) if has_spread else f"{figure.median:.{figure.digits}f}"
        return f"{text} {results.get_unit(cell)}"
