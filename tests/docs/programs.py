# SPDX-License-Identifier: LGPL-2.1-or-later
"""Puts the code blocks of the README and the manual together into programs that can be run."""

import re
from dataclasses import dataclass
from pathlib import Path

from pages import list_blocks, list_pages

PRELUDES = Path(__file__).with_name("preludes")
TUTORIAL_FILE = "detail.cug"

# What makes a block a whole program, and not a fragment.
WHOLE = {
    "c": r"\bmain *\(",
    "js": r"^import Cug\b",
    "python": r"^from (cugraph_glib|gi\.repository) import .*\bCug\b",
    "sh": rf"^cug-graph .*{re.escape(TUTORIAL_FILE)}",
    "vala": r"\bmain *\(",
}

# The fragments that are not run, as the page and some of the fragment's text → the reason.
NOT_RUN = {
    ("collectives", "_comm_ptr"): "It needs a process group of PyTorch's",
    ("gtk", "slider.adjustment"): "It is quoted from examples/js/reaction.js",
    ("profiling", "sum_pixels"): "It is quoted from examples/python/find_bottleneck.py",
    ("pytorch", "keep_foreign_code"): "It must start a process, as examples/python/save_model.py",
}

# A line that prints ends in a comment with what it prints.
PRINTS = re.compile(r"print.*\);? +(?:#|//|/\*) (.*?)(?: \*/)?$", re.MULTILINE)


@dataclass
class Program:
    name: str  # the page, and which program of it: readme-1, memory-fragments-1, pytorch-torch-2
    language: str
    source: str
    needs_gpu: bool = False

    @property
    def output(self):
        return PRINTS.findall(self.source)

    @property
    def needs_tutorial(self):
        return self.language != "python" and TUTORIAL_FILE in self.source


def is_whole(language, block):
    return language in WHOLE and re.search(WHOLE[language], block, re.MULTILINE) is not None


def is_fragment_to_run(page, language, block):
    excused = any(page == name and text in block for name, text in NOT_RUN)
    return language in ("js", "python") and not excused


def read_prelude(name):
    path = PRELUDES / f"{name}.py"
    return path.read_text("utf-8") if path.exists() else ""


def join_blocks(page, blocks, readme_program):
    """Each program of a page, with the fragments that go on from it."""
    programs = []
    latest = {}  # language → the program that its next fragment goes on from

    def add(kind, language, source, needs_gpu=False):
        prefix = f"{page}-{kind}"
        number = 1 + sum(program.name.rstrip("0123456789") == prefix for program in programs)
        programs.append(Program(f"{prefix}{number}", language, source, needs_gpu))
        return programs[-1]

    for language, block in blocks:
        if is_whole(language, block):
            latest[language] = add("", language, block)
        elif not is_fragment_to_run(page, language, block):
            continue
        elif language == "python" and "torch" in block:
            add("torch-", language, readme_program + read_prelude("model") + block, needs_gpu=True)
        elif language == "python" and "cupy" in block:
            add("cupy-", language, readme_program + block, needs_gpu=True)
        elif language in latest:
            latest[language].source += block
        elif language == "python":
            source = readme_program + read_prelude(page) + block
            latest[language] = add("fragments-", language, source)
        else:
            raise ValueError(f"A fragment of the page {page} has no program above it:\n{block}")

    return programs


def list_programs():
    pages = {page.stem.lower(): list_blocks(page) for page in list_pages()}
    readme_program = next(
        block for language, block in pages["readme"]
        if language == "python" and is_whole(language, block) and "saxpy" in block
    )
    for page, blocks in pages.items():
        yield from join_blocks(page, blocks, readme_program)
