# SPDX-License-Identifier: LGPL-2.1-or-later
"""Captures a small neural network into a graph, replays it, and checks it against NumPy."""

from pathlib import Path

import numpy as np

from cugraph_glib import Cug

KERNELS = Path(__file__).resolve().parents[1] / "kernels" / "network.cu"
POINTS = 200

random = np.random.default_rng(1)


def make_layer(kernel: str, inputs: int, outputs: int) -> tuple[str, int, list[np.ndarray]]:
    weights = random.normal(0, inputs**-0.5, (inputs, outputs))
    return kernel, outputs, [weights.astype("f4"), random.normal(0, 0.1, outputs).astype("f4")]


# Each layer's kernel, width and parameters.
FREQUENCIES = random.normal(0, 1, (2, 64)).astype("f4")
LAYERS = [
    ("features", 128, [FREQUENCIES]),
    make_layer("first_layer", 128, 64),
    *(make_layer("hidden_layer", 64, 64) for _ in range(3)),
    make_layer("output_layer", 64, 2),
]


def evaluate_on_host(points: np.ndarray) -> np.ndarray:
    angles = 2 * np.pi * points.astype("f8") @ FREQUENCIES
    values = np.hstack([np.sin(angles), np.cos(angles)])
    for _, _, (weights, bias) in LAYERS[1:]:
        sums = values @ weights + bias
        values = np.tanh(sums)
    return sums


def main() -> None:
    device = Cug.Device.get_default()
    stream, memory = Cug.Stream.new(device), Cug.TemporaryMemoryResource.new(device)
    program = Cug.Program.new_from_file(device, KERNELS)
    config = Cug.LaunchConfig.new((POINTS + 1) // 2, 256)

    def upload(array: np.ndarray) -> Cug.Buffer:
        buffer = memory.allocate(array.nbytes)
        buffer.write(array, stream)
        return buffer

    # What is allocated on the builder is a temporary. The graph keeps the parameters alive.
    values, output = memory.allocate(POINTS * 2 * 4), memory.allocate(POINTS * 2 * 4)
    with Cug.GraphBuilder.new(device) as builder:
        builder.add_input("points", values)
        builder.add_output("result", output)
        for name, width, parameters in LAYERS:
            inputs = [values, *map(upload, parameters)]
            is_last = name == "output_layer"
            values = output if is_last else memory.allocate(POINTS * width * 4, builder)
            program.get_kernel(name).launch(builder, config, [*inputs, values, POINTS])

    run = builder.get_graph().instantiate()
    print(f"Captured {len(run.get_nodes())} kernels on {device.get_name()}")

    for batch in range(3):
        points = random.random((POINTS, 2), "f4")
        run.launch_with(stream, points=upload(points))
        result = output.read(stream, out=np.empty((POINTS, 2), "f4"))
        error = np.abs(result - evaluate_on_host(points)).max()
        print(f"Batch {batch}: the largest difference from NumPy is {error:.1e}")
        if not error < 1e-4:
            raise SystemExit("The result is wrong")


if __name__ == "__main__":
    main()
