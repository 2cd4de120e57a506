# SPDX-License-Identifier: LGPL-2.1-or-later
"""The demo's network, as our fused kernel and as compiled PyTorch, each replayed from a graph."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from side import Side
from side_cug import Cug, Ours
from trials import Trial, time_to_finish

KERNELS = Path(__file__).resolve().parents[2] / "examples" / "kernels" / "network.cu"
N_POINTS = 200
SHAPES = [(128, 64), (64, 64), (64, 64), (64, 64), (64, 2)]

random = np.random.default_rng(42)
POINTS = random.uniform(-1, 1, (N_POINTS, 2)).astype("f4")
FREQUENCIES = random.uniform(-1, 1, (2, 64)).astype("f4")
LAYERS = [
    (
        random.normal(0, inputs**-0.5, (inputs, outputs)).astype("f4"),
        random.uniform(-0.1, 0.1, outputs).astype("f4"),
    )
    for inputs, outputs in SHAPES
]


def evaluate_on_host() -> np.ndarray:
    angles = 2 * np.pi * POINTS.astype("f8") @ FREQUENCIES
    values = np.hstack([np.sin(angles), np.cos(angles)])
    for weights, bias in LAYERS[:-1]:
        values = np.tanh(values @ weights + bias)
    return values @ LAYERS[-1][0] + LAYERS[-1][1]


def replay_passes(side: Side, graph: object, count: int, read: Callable[[], np.ndarray]) -> Trial:
    def check() -> None:
        error = np.abs(read() - evaluate_on_host()).max()
        if not error < 1e-4:
            raise AssertionError(f"wrong result: it differs from NumPy's by {error:.1e}")

    return Trial(
        lambda: time_to_finish(side, lambda: side.replay(graph, count)) * 1e6 / count, check
    )


def fuse(side: Ours) -> Trial:
    kernel = Cug.Program.new_from_file(side.device, KERNELS).get_kernel("fused")
    parts = [FREQUENCIES, *(part for layer in LAYERS for part in layer)]
    result = side.upload(np.full((N_POINTS, 2), np.nan, "f4"))
    arguments = [side.upload(POINTS), side.upload(np.concatenate(parts, None)), result, N_POINTS]
    graph = Cug.Graph.new(side.device)
    graph.add_kernel(None, kernel, Cug.LaunchConfig.new((N_POINTS + 1) // 2, 256), arguments)
    return replay_passes(
        side,
        graph.instantiate(),
        500 if side.on_gpu else 2,
        lambda: result.read(side.stream, out=np.empty((N_POINTS, 2), "f4")),
    )


def compile_torch(side: Any) -> Trial:
    import torch

    points, frequencies = side.upload(POINTS), side.upload(2 * np.pi * FREQUENCIES)
    layers = [(side.upload(weights), side.upload(bias)) for weights, bias in LAYERS]

    @torch.compile(fullgraph=True, dynamic=False)
    def forward(points: torch.Tensor) -> torch.Tensor:
        # Written out, this product of depth two fuses with the sines and cosines.
        angles = points[:, :1] * frequencies[0] + points[:, 1:] * frequencies[1]
        values = torch.cat([angles.sin(), angles.cos()], 1)
        for weights, bias in layers[:-1]:
            values = torch.addmm(bias, values, weights).tanh()
        return torch.addmm(layers[-1][1], values, layers[-1][0])

    for _ in range(3):
        forward(points)
    side.synchronize()
    graph, result = side.capture_call(lambda: forward(points))
    result.fill_(float("nan"))
    trial = replay_passes(side, graph, 500, lambda: result.cpu().numpy())
    trial.kept = (points, frequencies, layers)
    return trial


def network(side: Side) -> Trial:
    return fuse(side) if isinstance(side, Ours) else compile_torch(side)
