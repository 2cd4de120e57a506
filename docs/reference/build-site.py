#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Makes one site of the README, the manual and the API reference.

Usage: build-site.py GI-DOCGEN CONFIG GIR OUTPUT DEPFILE
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from api_pages import ApiPages
from site_pages import SitePages

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TABLE_ROW = re.compile(r"^\| \[[^]]+\]\((docs/[^)#]+\.md)\)", re.MULTILINE)


def list_manual() -> list[Path]:
    """The README, and then the pages in the order of its table."""
    readme = ROOT / "README.md"
    rows = TABLE_ROW.findall(readme.read_text("utf-8"))
    pages = [readme, *(ROOT / row for row in rows), *sorted(ROOT.glob("docs/*.md"))]
    return list(dict.fromkeys(pages))


def write_content(folder: Path, config: Path, gir: Path) -> list[Path]:
    """Writes gi-docgen's input, and returns the files that it was made from."""
    manual = list_manual()
    site = SitePages(ROOT, manual, ApiPages(gir))
    texts = {page: site.convert_page(page) for page in manual}
    texts |= {example: site.convert_example(example) for example in sorted(site.examples)}

    names = [f"{site.get_stem(path)}.md" for path in texts]
    for name, text in zip(names, texts.values()):
        (folder / name).write_text(text, "utf-8")
    for image in site.images:
        shutil.copy(image, folder)

    (folder / config.name).write_text(
        config.read_text("utf-8")
        + f"content_files = {json.dumps(names)}\n"
        + f"content_images = {json.dumps(sorted(image.name for image in site.images))}\n",
        "utf-8",
    )
    return [*texts, *site.images]


def write_depfile(depfile: Path, output: Path, inputs: list[Path]) -> None:
    target, *sources = (str(path).replace(" ", r"\ ") for path in [output, *inputs])
    depfile.write_text(f"{target}: {' '.join(sources)}\n", "utf-8")


def main() -> int:
    gi_docgen, config, gir, output, depfile = map(Path, sys.argv[1:])

    # Otherwise a page that has gone would stay in the site.
    if output.exists():
        shutil.rmtree(output)

    with tempfile.TemporaryDirectory() as folder:
        write_depfile(depfile, output, write_content(Path(folder), config, gir))
        # A link to a name that does not exist is a warning, and so fails the build.
        return subprocess.call([
            gi_docgen, "generate", "--quiet", "--fatal-warnings", "--no-namespace-dir",
            f"--config={folder}/{config.name}", f"--content-dir={folder}", f"--content-dir={HERE}",
            f"--output-dir={output}", gir,
        ])


if __name__ == "__main__":
    sys.exit(main())
