# SPDX-License-Identifier: LGPL-2.1-or-later
"""Captures a small neural network into a graph, replays it, and checks it against NumPy."""

from pathlib import Path

import gi
import numpy as np

gi.require_version("Cug", "1.0")
from gi.repository import Cug  # noqa: E402

KERNELS = Path(__file__).resolve().parents[1] / "kernels" / "network.cu"
POINTS = 200
LAYERS = [
    ("first_layer", 128, 64),
    *[("hidden_layer", 64, 64)] * 3,
    ("output_layer", 64, 2),
]

random = np.random.default_rng(1)
frequencies = random.normal(0, 1, (2, 64)).astype("f4")
parameters = [
    (
        random.normal(0, inputs**-0.5, (inputs, outputs)).astype("f4"),
        random.normal(0, 0.1, outputs).astype("f4"),
    )
    for _, inputs, outputs in LAYERS
]


def evaluate_on_host(points: np.ndarray) -> np.ndarray:
    angles = 2 * np.pi * points.astype("f8") @ frequencies
    values = np.hstack([np.sin(angles), np.cos(angles)])
    for weights, bias in parameters[:-1]:
        values = np.tanh(values @ weights + bias)
    return values @ parameters[-1][0] + parameters[-1][1]


def main() -> None:
    device = Cug.Device.get_default()
    stream, memory = Cug.Stream.new(device), device.get_memory_resource()
    program = Cug.Program.new_from_file(device, KERNELS)
    config = Cug.LaunchConfig.new((POINTS + 1) // 2, 256)

    def upload(array: np.ndarray) -> Cug.Buffer:
        buffer = memory.allocate(array.nbytes)
        buffer.write(array, stream)
        return buffer

    # The graph keeps every buffer that it uses, so only its two ends need a name.
    points = memory.allocate(POINTS * 2 * 4)
    with Cug.GraphBuilder.new(device) as builder:
        values = memory.allocate(POINTS * 128 * 4, builder)
        program.get_kernel("features").launch(
            builder, config, [points, upload(frequencies), values, POINTS]
        )
        for (name, _, width), (weights, bias) in zip(LAYERS, parameters):
            inputs, values = values, memory.allocate(POINTS * width * 4, builder)
            program.get_kernel(name).launch(
                builder, config, [inputs, upload(weights), upload(bias), values, POINTS]
            )

    graph = builder.get_graph()
    run = graph.instantiate()
    print(f"Captured {graph.get_node_count()} kernels on {device.get_name()}")

    for batch in range(3):
        batch_points = random.random((POINTS, 2), "f4")
        points.write(batch_points, stream)
        run.launch(stream)
        result = values.read(stream, out=np.empty((POINTS, 2), "f4"))

        error = np.abs(result - evaluate_on_host(batch_points)).max()
        print(f"Batch {batch}: the largest difference from NumPy is {error:.1e}")
        if not error < 1e-4:
            raise SystemExit("The result is wrong")


if __name__ == "__main__":
    main()
