# SPDX-License-Identifier: LGPL-2.1-or-later
"""Writes the figures of `./dev bench --tsv FILE` into the README and the manual.

Each table stands between the lines `<!-- table: NAME -->` and `<!-- end -->`, and names its device.
One for which the run lacks a row stays as it is, so runs can be published one after another.
"""

import argparse
import re
from pathlib import Path

from chart import draw_chart
from manual import CHARTS, PAGES
from results import load
from tables import Results, Table

ROOT = Path(__file__).resolve().parents[2]
MARKED_TABLE = re.compile(r"^<!-- table: (\S+) -->\n.*?^<!-- end -->$", re.MULTILINE | re.DOTALL)


def read_results(path: Path) -> Results:
    try:
        results, setting = load(path)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is not from `./dev bench --tsv`: {error!r}") from None

    if not results:
        raise ValueError(f"{path} has no rows")
    if setting.startswith("CPU "):
        raise ValueError(f"{path} is from the CPU device, and only a GPU's figures are published")
    return Results(results, setting)


def fill_page(page: Path, tables: dict[str, Table], results: Results) -> str:
    text = page.read_text("utf-8")
    if unmatched := set(MARKED_TABLE.findall(text)) ^ tables.keys():
        raise ValueError(f"{page} and manual.py differ in these tables: {sorted(unmatched)}")

    def fill_table(marked: re.Match[str]) -> str:
        name, table = marked[1], tables[marked[1]]
        if missing := table.list_missing(results):
            print(f"Kept {name}: the run lacks {len(missing)} of its rows, such as “{missing[0]}”")
            return marked[0]

        print(f"Wrote {name}")
        return f"<!-- table: {name} -->\n\n{table.format_markdown(results)}\n\n<!-- end -->"

    return MARKED_TABLE.sub(fill_table, text)


def publish(results: Results, root: Path) -> None:
    texts = {page: fill_page(root / page, tables, results) for page, tables in PAGES.items()}
    for chart, table in CHARTS.items():
        if not table.list_missing(results):
            texts[chart] = draw_chart(table, results)

    for name, text in texts.items():
        (root / name).write_text(text, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--root", type=Path, default=ROOT, help="the checkout to change (this one)")
    options = parser.parse_args()
    try:
        publish(read_results(options.file), options.root)
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
