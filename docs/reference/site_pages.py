# SPDX-License-Identifier: LGPL-2.1-or-later
"""Turns pages that are plain Markdown in the repository into what gi-docgen takes.

The site is one flat folder, with the reference in it. So links between pages are renamed, images
are collected, an example that is linked to becomes a page, and names of the API become links.
"""

import re
from pathlib import Path

from api_pages import ApiPages

# Most of the names on these pages are another library's, though they look like ours.
NO_API_LINKS = {"cuda-core.md"}

IMAGE_SUFFIXES = {".png", ".svg"}
LANGUAGES = {".c": "c", ".cu": "cuda", ".js": "js", ".py": "python", ".vala": "vala"}

# In this order, so that nothing within a code block, a heading or a link is taken for a code span.
TOKEN = re.compile(
    r"^```.*?^```$|^#[^\n]*"
    r"|(?P<bang>!?)\[(?P<text>[^]]*)\]\((?P<target>[^)\s]+)\)"
    r"|`(?P<code>[^`]+)`",
    re.MULTILINE | re.DOTALL,
)

# What gi-docgen takes for a sigil of gtk-doc, within a code span too.
SIGIL = re.compile(r"[@%#]|\((?=\)\s)")

STYLE = """\
<style>
  .docblock table { border-collapse: collapse; margin: 1em 0; }
  .docblock td { border-top: 1px solid #8884; vertical-align: top; }
  .docblock table td, .docblock table th { padding: 0.35em 0.6em; }
  .docblock td a, .docblock td code { word-break: normal; overflow-wrap: normal; }
  .docblock img { background: white; margin: 1em 0; }
</style>
"""


class SitePages:
    """Converts the manual's pages, and collects the images and the examples that they link to."""

    def __init__(self, root: Path, manual: list[Path], api: ApiPages) -> None:
        self._root = root
        self._manual = manual
        self._api = api
        self.images: set[Path] = set()
        self.examples: set[Path] = set()

    def get_stem(self, path: Path) -> str:
        """The name of a file's page in the site, without its suffix."""
        if path == self._root / "README.md":
            return "overview"
        if path in self._manual:
            return path.stem
        return re.sub(r"[/.]", "-", path.relative_to(self._root).as_posix())

    def convert_page(self, page: Path) -> str:
        text = page.read_text("utf-8")
        title = text.partition("\n")[0].removeprefix("# ")
        body = TOKEN.sub(lambda token: self._convert_token(page, token), text)
        return f"Title: {title}\n\n{STYLE}\n{body}\n{self._write_footer(page)}\n"

    def convert_example(self, path: Path) -> str:
        name = path.relative_to(self._root).as_posix()
        code = path.read_text("utf-8")
        return f"Title: {name}\n\n# {name}\n\n```{LANGUAGES[path.suffix]}\n{code}```\n"

    def _write_footer(self, page: Path) -> str:
        links = ["[All pages](overview.html#documentation)", "[API reference](index.html#classes)"]
        if page != self._manual[-1]:
            following = self._manual[self._manual.index(page) + 1]
            links.append(f"[Next page]({self.get_stem(following)}.html)")
        return "---\n\n" + " · ".join(links)

    def _convert_token(self, page: Path, token: re.Match[str]) -> str:
        if token["target"] is not None:
            target = self._convert_target(page, token["target"])
            return f"{token['bang']}[{token['text']}]({target})" if target else token["text"]
        if token["code"] is not None:
            return self._convert_code(page, token["code"])
        return token[0]

    def _convert_code(self, page: Path, code: str) -> str:
        if SIGIL.search(code):
            return f"<code>{''.join(f'&#{ord(character)};' for character in code)}</code>"
        target = None if page.name in NO_API_LINKS else self._api.find(code)
        return f"[`{code}`]({target})" if target else f"`{code}`"

    def _convert_target(self, page: Path, target: str) -> str | None:
        """Where a link leads in the site, or None if that has no such file."""
        if re.match(r"#|[a-z]+:", target):
            return target

        name, mark, anchor = target.partition("#")
        path = (page.parent / name).resolve(strict=True)
        if path.suffix in IMAGE_SUFFIXES:
            self.images.add(path)
            return path.name
        if path.suffix in LANGUAGES and path.is_relative_to(self._root / "examples"):
            self.examples.add(path)
        elif path not in self._manual:
            return None
        return f"{self.get_stem(path)}.html{mark}{anchor}"
