# SPDX-License-Identifier: LGPL-2.1-or-later
"""Another build of the library, and the table that sets its figures beside those of this one."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from results import Figure, Result, align

LIBRARY = "libcugraph-glib-1.0.so.0"
LEGEND = (
    "Medians of rounds in which the builds take turns, each in a process of its own. The spread\n"
    "is that within a round or between the rounds, whichever is larger."
)


@dataclass
class Build:
    """The files of a build, in one folder or under a prefix."""

    library: Path
    typelib: Path | None
    override: Path | None

    @classmethod
    def find(cls, folder: Path) -> "Build":
        def search(*patterns: str) -> Path | None:
            return next((path for pattern in patterns for path in folder.glob(pattern)), None)

        folder = folder.resolve()
        library = search(LIBRARY, f"lib*/{LIBRARY}", f"lib/*/{LIBRARY}")
        if library is None:
            raise FileNotFoundError(f"{folder} has no {LIBRARY}")
        return cls(library, search("**/Cug-1.0.typelib"), search("**/gi/overrides/Cug.py"))

    def make_environment(self) -> dict[str, str]:
        folders = {
            "LD_LIBRARY_PATH": self.library.parent,
            "GI_TYPELIB_PATH": self.typelib and self.typelib.parent,
            "PYTHONPATH": self.override and self.override.parents[2],
        }
        return os.environ | {
            name: os.pathsep.join(filter(None, [str(folder), os.environ.get(name)]))
            for name, folder in folders.items()
            if folder is not None
        }


def merge_rounds(rounds: list[Figure]) -> Figure | None:
    if not rounds:
        return None
    between = Figure.summarize([figure.median for figure in rounds])
    within = Figure.summarize([figure.spread for figure in rounds]).median
    return Figure(between.median, max(between.spread, within))


def judge(ours: Figure, other: Figure) -> str:
    spread = max(ours.spread, other.spread)
    if ours.median > other.median + spread:
        return "slower"
    return "faster" if ours.median < other.median - spread else "level"


@dataclass
class Comparison:
    """For each row, language and unit: the rounds of this build, and those of the other."""

    rows: dict[tuple[str, str, str], tuple[list[Figure], list[Figure]]] = field(
        default_factory=dict
    )

    def add_round(self, results: list[Result], is_other: bool) -> None:
        for result in results:
            sides = self.rows.setdefault((result.row, result.language, result.unit), ([], []))
            if "ours" in result.figures:
                sides[is_other].append(result.figures["ours"])

    def lay_out(self) -> list[list[str]]:
        lines = [["Row", "From", "Unit", "Ours", "Beside", "Ratio", "Verdict"]]
        for labels, sides in self.rows.items():
            ours, other = map(merge_rounds, sides)
            ratio = f"{ours.median / other.median:.2f}" if ours and other and other.median else ""
            verdict = judge(ours, other) if ours and other else "open"
            lines.append([*labels, str(ours or "failed"), str(other or "failed"), ratio, verdict])
        return lines

    def format_text(self) -> str:
        lines = self.lay_out()
        verdicts = [line[-1] for line in lines]
        words = ("slower", "level", "faster", "open")
        counts = (f"{verdicts.count(word)} {word}" for word in words)
        return f"{LEGEND}\n\n{align(lines)}\n\nRows: {', '.join(counts)}"
