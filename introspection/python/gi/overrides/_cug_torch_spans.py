# SPDX-License-Identifier: LGPL-2.1-or-later
"""Which tensors share bytes. This module needs no PyTorch."""

from __future__ import annotations

import bisect
import functools
from typing import Iterable, NamedTuple, Sequence

# No kernel is chosen by an alignment above this, and no port asks for one.
ALIGNMENT = 256


@functools.lru_cache(maxsize=4096)
def measure_span(shape: tuple[int, ...], strides: tuple[int, ...], element_size: int) -> int:
    """Counts the bytes from a tensor's first element to the end of its last."""
    if 0 in shape:
        return 0
    return element_size * (1 + sum((size - 1) * stride for size, stride in zip(shape, strides)))


class Group(NamedTuple):
    """Tensors that overlap, directly or through others. The first member starts lowest."""

    members: tuple[int, ...]
    offsets: tuple[int, ...]
    size: int


def group_spans(starts: Sequence[int], sizes: Sequence[int]) -> tuple[Group, ...]:
    """Groups the spans that have bytes. The answer does not depend on where the groups lie."""
    groups: list[Group] = []
    base = end = 0
    for index in sorted(range(len(starts)), key=starts.__getitem__):
        start, size = starts[index], sizes[index]
        if size == 0:
            continue

        if start < end:
            end = max(end, start + size)
            members, offsets, _ = groups[-1]
            groups[-1] = Group((*members, index), (*offsets, start - base), end - base)
        else:
            base, end = start, start + size
            groups.append(Group((index,), (0,), size))

    return tuple(sorted(groups))


class SpanSet:
    """The bytes of some spans, each a start and a size."""

    def __init__(self, spans: Iterable[tuple[int, int]]) -> None:
        self.starts: list[int] = []
        self.ends: list[int] = []
        for start, size in sorted(spans):
            if self.ends and start <= self.ends[-1]:
                self.ends[-1] = max(self.ends[-1], start + size)
            elif size > 0:
                self.starts.append(start)
                self.ends.append(start + size)

    def overlaps(self, start: int, size: int) -> bool:
        index = bisect.bisect_right(self.ends, start)
        return size > 0 and index < len(self.starts) and self.starts[index] < start + size
