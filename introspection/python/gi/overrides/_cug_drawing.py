# SPDX-License-Identifier: LGPL-2.1-or-later
"""How graphs and profiles show themselves in Jupyter."""

from __future__ import annotations

from typing import Any

from gi.repository import GLib

# A line of DOT is a node or an edge. Graphviz can take minutes for a few thousand.
MOST_DOT_LINES = 1000
MOST_LAYOUT_SECONDS = 5
MOST_TEXT_LINES = 200


def render(dot: str) -> str | None:
    """Returns SVG, or None if Graphviz is missing or would be slow."""
    import subprocess  # It is slow to import.

    if dot.count("\n") > MOST_DOT_LINES:
        return None

    try:
        return subprocess.check_output(
            ["dot", "-Tsvg"],
            input=dot,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
            timeout=MOST_LAYOUT_SECONDS,
        )
    except (OSError, subprocess.SubprocessError):
        return None


def abridge(text: str) -> str:
    lines = text.splitlines()
    if len(lines) > MOST_TEXT_LINES:
        lines[MOST_TEXT_LINES:] = [f"… and {len(lines) - MOST_TEXT_LINES} more lines"]
    return "\n".join(lines)


class Drawable:
    """IPython asks for both forms, and a notebook shows the text only if there is no picture."""

    __slots__ = ()

    def _repr_svg_(self: Any) -> str | None:
        try:
            return render(self.to_dot())
        except GLib.Error:  # It is closed.
            return None

    # IPython would prefer a class's own __repr__() to a _repr_pretty_() that it inherits.
    def _repr_mimebundle_(self, **choices: object) -> dict[str, str]:
        return {"text/plain": abridge(self._spell_out())}

    def _spell_out(self: Any) -> str:
        return "\n".join([repr(self), *(node.to_string() for node in self.get_nodes())])
