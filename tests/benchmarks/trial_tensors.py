# SPDX-License-Identifier: LGPL-2.1-or-later
"""A kernel launch whose arguments are two of PyTorch's tensors, beside Triton's."""

import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from side import Side
from side_cug import Ours
from trials import BATCH, Trial, expect

Launch = Callable[[list[tuple[Any, Any]]], None]


def can_launch_tensors(ours: Ours) -> bool:
    return ours.on_gpu and find_spec("torch") is not None


def prepare_ours(side: Ours, stream: Any) -> Launch:
    kernel, config = side.kernel, side.config

    def launch(pairs: list[tuple[Any, Any]]) -> None:
        for total, step in pairs:
            kernel.launch(stream, config, (total, step, 1, 1))

    return launch


def launch_tensors(key: str, side: Side) -> Trial:
    import torch

    if isinstance(side, Ours):
        device = torch.device("cuda", side.device.get_id())
        stream = side.stream if key == "tensors-apart" else torch.cuda.current_stream(device)
        launch = prepare_ours(side, stream)
    elif isinstance(device := getattr(side, "device", None), torch.device) and find_spec("triton"):
        from side_triton import launch
    else:
        raise NotImplementedError

    total, step = (torch.tensor([n], dtype=torch.uint32, device=device) for n in (0, 1))
    expected = 0

    def sample() -> float:
        nonlocal expected
        expected += BATCH
        if key == "tensors-new":
            pairs = [(total.view(1), step.view(1)) for _ in range(BATCH)]
        else:
            pairs = [(total, step)] * BATCH

        torch.cuda.synchronize(device)
        start = time.perf_counter()
        launch(pairs)
        elapsed = time.perf_counter() - start
        torch.cuda.synchronize(device)
        return elapsed * 1e6 / BATCH

    return Trial(sample, lambda: expect("the total", int(total.cpu().numpy()[0]), expected))
