# SPDX-License-Identifier: LGPL-2.1-or-later
"""from_torch(), which can be imported without PyTorch."""

from __future__ import annotations

from typing import Any, Callable

from gi.repository import Cug


class TorchFunction:
    pass


def from_torch(
    function: Callable[..., Any] | None = None,
    *,
    optimize: bool = True,
    max_graphs: int = 32,
    workspace: Cug.Workspace | None = None,
) -> Any:
    raise NotImplementedError
