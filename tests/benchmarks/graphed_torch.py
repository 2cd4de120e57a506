# SPDX-License-Identifier: LGPL-2.1-or-later
"""torch.cuda.graph, used as sparingly as it can be: the input is copied, the result is not."""

import functools
from collections.abc import Callable

import torch

Function = Callable[[torch.Tensor], torch.Tensor]


@functools.cache
def get_stream() -> torch.cuda.Stream:
    """One stream for all captures, since each stream has a cuBLAS workspace."""
    return torch.cuda.Stream()


def warm_up(function: Function, x: torch.Tensor) -> None:
    get_stream().wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(get_stream()):
        function(x)
    torch.cuda.synchronize()


def capture(function: Function, static_input: torch.Tensor, pool: object = None) -> Function:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, pool=pool, stream=get_stream()):
        static_result = function(static_input)

    def replay(x: torch.Tensor) -> torch.Tensor:
        static_input.copy_(x)
        graph.replay()
        return static_result

    return replay
