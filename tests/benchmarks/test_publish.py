# SPDX-License-Identifier: LGPL-2.1-or-later
"""Publishes made-up runs into a copy of the pages."""

import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import targets
import targets_torch
from manual import CHARTS, PAGES
from publish import ROOT
from results import Figure, Result, save

SETTING = "Some GPU, cuda.core 7, CuPy 8, PyTorch 9"
FILES = [*PAGES, *CHARTS]
TABLES = [table for tables in PAGES.values() for table in tables.values()]
CELLS = [cell for table in TABLES for cell in table.list_cells()]


@pytest.fixture
def root(tmp_path):
    (tmp_path / "docs").mkdir()
    for name in FILES:
        shutil.copy(ROOT / name, tmp_path / name)
    return tmp_path


def read_files(root):
    return {name: (root / name).read_text("utf-8") for name in FILES}


def make_run(cells):
    """We take 2 µs in each row, and the others 5."""
    results = {}
    for cell in cells:
        result = Result(cell.row, cell.language, "us", target="at most 1x", verdict="missed")
        result = results.setdefault((cell.row, cell.language), result)
        result.figures[cell.side] = Figure(2 if cell.side == "ours" else 5, 0.25)
    return list(results.values())


def publish(root, results, setting=SETTING):
    save(root / "run.tsv", results, setting)
    script = Path(__file__).with_name("publish.py")
    command = [sys.executable, "-B", script, root / "run.tsv", "--root", root]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def test_a_full_run_replaces_every_table_and_the_chart(root):
    assert publish(root, make_run(CELLS)).returncode == 0

    files = read_files(root)
    for page, tables in PAGES.items():
        assert files[page].count("Measured on") == len(tables)
        assert files[page].count("Measured on Some GPU") == len(tables)
    assert "| Inception v3 | 2.00 µs | 5.00 µs | 2.50 |" in files["README.md"]

    page = files["docs/performance.md"]
    assert "| Inception v3 | 2.00 ±0.25 µs | 5.00 ±0.25 µs | 2.50 |" in page
    assert "Measured on Some GPU, CuPy 8, PyTorch 9." in page
    assert "at most 1x" not in page and "missed" not in page
    assert "2.50" in ElementTree.fromstring(files["docs/performance.svg"]).itertext()


def test_a_table_that_lacks_a_row_is_kept(root):
    publish(root, make_run(CELLS))
    run = make_run(cell for cell in CELLS if "bert" not in cell.row)
    output = publish(root, run, "Another GPU").stdout

    files = read_files(root)
    assert "Kept models: the run lacks 1 of its rows, such as “from_torch: bert" in output
    assert files["docs/performance.md"].count("Measured on Some GPU") == 1
    assert "Some GPU" in files["docs/performance.svg"]
    assert "Another GPU" in files["README.md"]


def test_an_absent_peer_leaves_its_cells_empty(root):
    publish(root, make_run(cell for cell in CELLS if cell.side != "PyTorch"))
    assert "| Inception v3 | 2.00 µs |  |  |\n" in read_files(root)["README.md"]


def test_the_cpu_device_is_refused(root):
    result = publish(root, make_run(CELLS), "CPU (2 cores)")
    assert result.returncode == 2 and "is from the CPU device" in result.stderr
    assert read_files(root) == read_files(ROOT)


def test_a_page_that_lost_a_table_changes_nothing(root):
    page = root / "docs/performance.md"
    page.write_text(page.read_text("utf-8").replace("<!-- table: video -->", ""), "utf-8")
    before = read_files(root)

    result = publish(root, make_run(CELLS))
    assert result.returncode == 2 and "['video']" in result.stderr
    assert read_files(root) == before


def test_the_bindings_measure_the_rows_that_are_shown():
    rows = [
        *targets.ROWS, targets.NETWORK, *targets_torch.QUICK_ROWS, *targets_torch.COMPILED_ROWS,
        *targets_torch.PLAIN_ROWS, *targets_torch.FILE_ROWS, *targets_torch.PROFILE_ROWS,
    ]
    measured = {(row.name, "Python") for row in rows}
    measured |= {(row.name, "JavaScript") for row in targets.ROWS if row.in_javascript}
    assert {(cell.row, cell.language) for cell in CELLS if cell.language != "C"} <= measured
