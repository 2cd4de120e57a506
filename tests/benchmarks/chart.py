# SPDX-License-Identifier: LGPL-2.1-or-later
"""Draws the ratios of a table as bars, in SVG."""

from html import escape

from tables import Ratio, Results, Table

MARGIN, LABEL_WIDTH, BAR_WIDTH, VALUE_WIDTH, LINE = 16, 290, 380, 40, 22
BLUE, GREY, BLACK = "#3584e4", "#77767b", "#241f31"


def draw_text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(text)}</text>'


def collect_ratios(table: Table, results: Results) -> dict[str, float]:
    cells = ((str(line[0]), cell) for line in table.lines for cell in line)
    ratios = {label: cell.compute(results) for label, cell in cells if isinstance(cell, Ratio)}
    return {label: ratio for label, ratio in ratios.items() if ratio is not None}


def draw_chart(table: Table, results: Results) -> str:
    ratios = collect_ratios(table, results)
    ours, theirs = (heading.strip("`") for heading in table.headings[1:3])
    title = f"How many times as fast {ours} is as {theirs}. At the line, the two are level."
    scale = BAR_WIDTH / max([1, *ratios.values()])
    left, top = MARGIN + LABEL_WIDTH, MARGIN + LINE

    shapes = [draw_text(MARGIN, MARGIN + 8, title, ' font-weight="bold"')]
    for index, (label, ratio) in enumerate(ratios.items()):
        y, length = top + index * LINE, ratio * scale
        shapes += [
            draw_text(left - 8, y + 16, label, ' text-anchor="end"'),
            f'<rect x="{left}" y="{y + 4}" width="{length:.1f}" height="15" fill="{BLUE}"/>',
            draw_text(left + max(length, scale) + 6, y + 16, f"{ratio:.2f}"),
        ]

    bottom = top + len(ratios) * LINE
    width, height = left + BAR_WIDTH + VALUE_WIDTH + MARGIN, bottom + LINE + MARGIN
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="{BLACK}">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        *shapes,
        f'<path d="M{left + scale:.1f} {top}V{bottom}" stroke="{BLACK}"/>',
        draw_text(MARGIN, bottom + LINE, table.describe_setting(results), f' fill="{GREY}"'),
        "</svg>\n",
    ])
