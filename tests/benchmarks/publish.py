# SPDX-License-Identifier: LGPL-2.1-or-later
"""Prints the file of `./dev bench --tsv FILE` as a Markdown table, and draws its chart."""

import argparse
from html import escape
from pathlib import Path

from results import LEGEND, PEERS, Figure, Result, lay_out, load

COLORS = {
    "C": "#1a5fb4",
    "Python": "#3584e4",
    "JavaScript": "#99c1f1",
    "cuda.core": "#26a269",
    "CuPy": "#e5a50a",
    "PyTorch": "#e66100",
}
GREY = "#9a9996"
MARGIN, PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, LINE = 16, 420, 84, 240, 17


def spell(text: str) -> str:
    return " ".join("µs" if word == "us" else word for word in text.split())


def format_markdown(results: list[Result], setting: str) -> str:
    headings, *lines = lay_out(results)
    rules = ["---:" if name in ("Ours", "Baseline", *PEERS) else "---" for name in headings]
    table = (f"| {' | '.join(map(spell, line))} |" for line in (headings, rules, *lines))
    return "\n".join([f"Measured on {setting}.", LEGEND, "", *table])


def collect_bars(results: list[Result]) -> dict[tuple[str, str], dict[str, Figure]]:
    """A panel for each row that Python has, with the baseline first and the peers last."""
    panels: dict[tuple[str, str], dict[str, Figure]] = {
        (result.row, result.unit): {} for result in results if result.language == "Python"
    }
    for result in results:
        bars = panels.get((result.row, result.unit), {})
        for side, label in (("baseline", result.baseline_name), ("ours", result.language)):
            if side in result.figures:
                bars[label] = result.figures[side]
    for result in results:
        for peer in PEERS:
            if peer in result.figures:
                panels[result.row, result.unit][peer] = result.figures[peer]
    return {title: bars for title, bars in panels.items() if bars}


def draw_text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(text)}</text>'


def draw_panel(x: int, y: int, title: str, bars: dict[str, Figure]) -> list[str]:
    shapes = [draw_text(x, y, title, ' font-weight="bold"')]
    scale = BAR_WIDTH / max(figure.median for figure in bars.values())
    left = x + LABEL_WIDTH
    for label, figure in bars.items():
        y += LINE
        width = figure.median * scale
        shapes += [
            draw_text(left - 6, y, label, ' text-anchor="end"'),
            f'<rect x="{left}" y="{y - 11}" width="{width:.1f}" height="13"'
            f' fill="{COLORS.get(label, GREY)}"/>',
            draw_text(left + width + 5, y, str(figure)),
        ]
    return shapes


def draw_chart(results: list[Result], setting: str) -> str:
    panels = list(collect_bars(results).items())
    title = f"{setting}. Shorter is faster; each panel has its own scale."
    shapes, y = [draw_text(MARGIN, MARGIN + 8, title)], MARGIN + 8 + 2 * LINE
    for first in range(0, len(panels), 2):
        pair = panels[first:][:2]
        for column, ((row, unit), bars) in enumerate(pair):
            shapes += draw_panel(MARGIN + column * PANEL_WIDTH, y, f"{row} ({spell(unit)})", bars)
        y += (max(len(bars) for _, bars in pair) + 2) * LINE

    width, height = 2 * (MARGIN + PANEL_WIDTH), y - LINE
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#241f31">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        *shapes,
        "</svg>\n",
    ])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--svg", type=Path, metavar="FILE", help="where the chart goes")
    options = parser.parse_args()
    try:
        results, setting = load(options.file)
        if not results:
            parser.error(f"{options.file} has no rows")
        if options.svg is not None:
            options.svg.write_text(draw_chart(results, setting), encoding="utf-8")
    except OSError as error:
        parser.error(str(error))
    except (KeyError, TypeError, ValueError) as error:
        parser.error(f"{options.file} is not from `./dev bench --tsv`: {error!r}")
    print(format_markdown(results, setting))


if __name__ == "__main__":
    main()
