# SPDX-License-Identifier: LGPL-2.1-or-later
"""Solves a linear system in one launch: the loop and its test for convergence are in the graph."""

from pathlib import Path

import numpy as np

from cugraph_glib import Cug

KERNELS = Path(__file__).resolve().parents[1] / "kernels" / "conjugate-gradient.cu"
SIDE = 32
N = SIDE * SIDE
MOST_ITERATIONS = 500


def apply_matrix_on_host(vector: np.ndarray) -> np.ndarray:
    grid = np.pad(vector.reshape(SIDE, SIDE), 1)
    neighbours = grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]
    return 4.1 * vector - neighbours.ravel()


def main() -> None:
    device = Cug.Device.get_default()
    stream, memory = Cug.Stream.new(device), device.get_memory_resource()
    program = Cug.Program.new_from_file(device, KERNELS)
    apply_matrix, dot, step, turn, decide = map(
        program.get_kernel, ["apply_matrix", "dot", "step", "turn", "decide"]
    )
    each_element = Cug.LaunchConfig.new_for_elements(N)
    one_block, one_thread = Cug.LaunchConfig.new(1, 256), Cug.LaunchConfig.new(1, 1)

    b, x, residual, direction, product = (memory.allocate(8 * N) for _ in range(5))
    squared, next_squared, curvature = (memory.allocate(8) for _ in range(3))
    iterations, goes_on = memory.allocate(4), memory.allocate(4)

    with Cug.GraphBuilder.new(device) as body:
        apply_matrix.launch(body, each_element, [direction, product, SIDE])
        dot.launch(body, one_block, [direction, product, curvature, N])
        step.launch(body, each_element, [x, residual, direction, product, squared, curvature, N])
        dot.launch(body, one_block, [residual, residual, next_squared, N])
        turn.launch(body, each_element, [direction, residual, squared, next_squared, N])
        decide.launch(
            body, one_thread, [1, MOST_ITERATIONS, squared, next_squared, iterations, goes_on]
        )
        decision = body.get_last_node()

    with Cug.GraphBuilder.new(device) as builder:
        x.fill(np.float64(0), builder)
        b.copy_to(residual, builder)
        b.copy_to(direction, builder)
        dot.launch(builder, one_block, [b, b, squared, N])
        iterations.fill(np.int32(0), builder)
        goes_on.fill(np.int32(1), builder)
        builder.add_while(Cug.Condition.new_from_buffer(goes_on), body.get_graph())

    solve = builder.get_graph().instantiate()
    right_side = np.random.default_rng(1).normal(size=N)
    b.write(right_side, stream)

    for tolerance in 1e-3, 1e-9:
        solve.get_node(decision).set_argument(0, tolerance)
        solve.launch(stream)

        count = np.frombuffer(iterations.read(stream), "i4")[0]
        solution = np.frombuffer(x.read(stream), "f8")
        miss = np.linalg.norm(right_side - apply_matrix_on_host(solution))
        print(f"Tolerance {tolerance:.0e}: {count} iterations leave a residual of {miss:.1e}")
        if not miss < 2 * tolerance:
            raise SystemExit("The solver did not converge")


if __name__ == "__main__":
    main()
