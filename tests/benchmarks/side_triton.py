# SPDX-License-Identifier: LGPL-2.1-or-later
"""The kernel of side.py in Triton, whose figures stand in PyTorch's column."""

from typing import Any

import triton
import triton.language as tl


@triton.jit
def add(total, step, factor, count):  # type: ignore[no-untyped-def]
    index = tl.arange(0, 1)
    mask = index < count
    value = tl.load(total + index, mask=mask) + factor * tl.load(step + index, mask=mask)
    tl.store(total + index, value, mask=mask)


def launch(pairs: list[tuple[Any, Any]]) -> None:
    kernel = add[(1,)]
    for total, step in pairs:
        kernel(total, step, 1, 1)
