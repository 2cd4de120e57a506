# SPDX-License-Identifier: LGPL-2.1-or-later
"""Trains a physics-informed network with from_torch(), and again eagerly to compare the two.

The network is that of kernels/network.cu. It learns a plane wave on the unit square, from the
Helmholtz equation inside and the wave's values on the edge. A step is about a thousand tiny
kernels, so eager PyTorch spends its time on launching them. With no GPU both runs are eager, and
from_torch() warns of that.
"""

import argparse
import math
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn

from cugraph_glib import Cug

POINTS = 200
WAVE_NUMBER = 3.0
WARM_UP = 2  # from_torch() runs the first call eagerly and captures the second.


class Network(nn.Module):
    """From points to the real and imaginary parts of a field."""

    def __init__(self) -> None:
        super().__init__()
        self.frequencies = nn.Parameter(0.5 * torch.randn(2, 64), requires_grad=False)
        self.layers = nn.Sequential()
        for inputs in 128, 64, 64, 64:
            self.layers.extend([nn.Linear(inputs, 64), nn.Tanh()])
        self.layers.append(nn.Linear(64, 2))

    def forward(self, points: Tensor) -> Tensor:
        angles = 2 * math.pi * points @ self.frequencies
        return self.layers(torch.cat([angles.sin(), angles.cos()], 1))


def plane_wave(points: Tensor) -> Tensor:
    phase = WAVE_NUMBER * (0.6 * points[:, 0] + 0.8 * points[:, 1])
    return torch.stack([phase.cos(), phase.sin()], 1)


def gradient(values: Tensor, points: Tensor) -> Tensor:
    return torch.autograd.grad(values.sum(), points, create_graph=True)[0]


def laplacian(values: Tensor, points: Tensor) -> Tensor:
    slopes = gradient(values, points)
    return gradient(slopes[:, 0], points)[:, 0] + gradient(slopes[:, 1], points)[:, 1]


def measure_loss(network: Network, points: Tensor) -> Tensor:
    inside = points.detach().requires_grad_()
    field = network(inside)
    curvature = torch.stack([laplacian(part, inside) for part in field.unbind(1)], 1)
    residual = curvature / WAVE_NUMBER**2 + field

    x, y = points.unbind(1)
    edge = torch.cat([torch.stack([x.round(), y], 1), torch.stack([x, y.round()], 1)])
    return residual.square().mean() + 10 * (network(edge) - plane_wave(edge)).square().mean()


def train(name: str, wrap: Callable, place: torch.device, steps: int) -> Network:
    torch.manual_seed(1)
    network = Network().to(place)
    optimizer = torch.optim.Adam(
        network.layers.parameters(), 2e-3, fused=True, capturable=place.type == "cuda"
    )

    @wrap
    def step(points: Tensor) -> Tensor:
        optimizer.zero_grad()
        loss = measure_loss(network, points)
        loss.backward()
        optimizer.step()
        return loss.detach()

    def run(count: int) -> list[float]:
        losses = [step(torch.rand(POINTS, 2, device=place)) for _ in range(count)]
        return torch.stack(losses).tolist()

    first = run(WARM_UP)[0]
    start = time.perf_counter()
    last = run(steps - WARM_UP)[-1]
    milliseconds = 1e3 * (time.perf_counter() - start) / (steps - WARM_UP)

    print(f"{name:>10}: {milliseconds:.2f} ms a step; the loss went from {first:.3g} to {last:.3g}")
    if not last < first:
        raise SystemExit("The network learned nothing")
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=500, help="how long to train (500)")
    steps = parser.parse_args().steps
    if steps <= WARM_UP:
        parser.error(f"--steps must be more than {WARM_UP}")

    device = Cug.Device.get_default()
    on_gpu = device.get_kind() == Cug.DeviceKind.CUDA
    place = torch.device("cuda", device.get_id()) if on_gpu else torch.device("cpu")

    # Autograd adds gradients up in the order of its nodes' numbers, which each thread counts for
    # itself. On one thread, two trainings round alike.
    torch.autograd.set_multithreading_enabled(False)

    ours = train("from_torch", Cug.from_torch, place, steps)
    eager = train("eager", lambda step: step, place, steps)
    if not all(map(torch.equal, ours.parameters(), eager.parameters())):
        raise SystemExit("The two runs ended on different weights")

    points = torch.rand(1000, 2, device=place)
    error = (ours(points) - plane_wave(points)).abs().max().item()
    print(f"Both ended on the same weights, whose field is within {error:.2g} of the wave")


if __name__ == "__main__":
    main()
