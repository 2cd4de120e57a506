# SPDX-License-Identifier: LGPL-2.1-or-later
"""Prints the bytes that a model's graphs for four batch sizes take from the device.

Usage: memory_torch.py SIDE WORKLOAD. The figure is the whole device's, so sides must take turns:
this leaves the device alone until it has read a line.
"""

import gc
import sys
from pathlib import Path

import gi
import torch

import graphed_torch
from graphed_torch import Function

gi.require_version("Cug", "1.0")
sys.path.append(str(Path(__file__).resolve().parents[1] / "python"))
import workloads  # noqa: E402
from gi.repository import Cug  # noqa: E402

# The largest comes first, so that the others fit into the blocks of PyTorch's pool.
BATCHES = (32, 16, 8, 4)


def capture_ours(function: Function, inputs: list[torch.Tensor]) -> list[Function]:
    fast = Cug.from_torch(function)
    for x in inputs:
        fast(x)
        fast(x)
    return [fast] * len(inputs)


def capture_theirs(function: Function, inputs: list[torch.Tensor]) -> list[Function]:
    pool, static_input, replays = torch.cuda.graph_pool_handle(), inputs[0].clone(), []
    for x in inputs:
        graphed_torch.warm_up(function, x)
        replays.append(graphed_torch.capture(function, static_input[:len(x)], pool))
    return replays


def measure_free_memory(device: Cug.Device) -> int:
    gc.collect()
    torch.cuda.synchronize()
    device.collect()
    torch.cuda.empty_cache()
    return torch.cuda.mem_get_info()[0]


def main() -> None:
    side, name = sys.argv[1:]
    workloads.require("torchvision")
    input()

    device = Cug.Device.get_default()
    torch.cuda.set_device(device.get_id())
    workload = workloads.make(name)
    inputs = [workload.make_input(batch) for batch in BATCHES]
    for x in inputs:
        workload.function(x)  # The kernels that this loads count for neither side.

    before = measure_free_memory(device)
    replays = (capture_ours if side == "ours" else capture_theirs)(workload.function, inputs)
    for replay, x in zip(replays, inputs):
        replay(x)
    taken = before - measure_free_memory(device)

    for replay, x in zip(replays, inputs):
        workloads.check_result(workload.function, x, replay(x))
    print(taken)


if __name__ == "__main__":
    main()
