# SPDX-License-Identifier: LGPL-2.1-or-later
"""Solves the heat equation on a plate whose rows are split over ranks, with one launch for a step.

Start one process for each GPU with mpirun, srun or torchrun, or try --ranks 3 with no GPU.
"""

from __future__ import annotations

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from cugraph_glib import Cug
from rendezvous import fetch_id, find_place, hand_out_id

SIDE = 128
WIDTH = SIDE + 2  # The plate has a cold border.
NOBODY = -1

SOURCE = """
__global__ void diffuse (const float *now, float *next, float *residual, int n_rows, int width)
{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n_rows * width) return;

  const float *here = now + width + i;
  bool is_border = i % width == 0 || i % width == width - 1;
  float change = 0;
  if (!is_border)
    change = .2f * (here[-1] + here[1] + here[-width] + here[width] - 4 * *here);

  next[i] = *here + change;
  // Floats that are not negative are ordered as their bits are.
  atomicMax ((int *) residual, __float_as_int (fabsf (change)));
}
"""


class Strip:
    """Some rows of the plate, between two halo rows that mirror the neighbours' nearest."""

    def __init__(self, device: Cug.Device, rows: range) -> None:
        self.device, self.stream, self.n_rows = device, Cug.Stream.new(device), len(rows)
        self.diffuse = Cug.Program.new(device, SOURCE).get_kernel("diffuse")

        plate = np.pad(np.random.default_rng(1).random((SIDE, SIDE), "f4"), 1)
        part = plate[rows.start:rows.stop + 2]
        memory = device.get_memory_resource()
        self.now, self.residual = memory.allocate(part.nbytes), memory.allocate(4).view("f4")
        self.next = memory.allocate(part[1:-1].nbytes)
        self.now.write(part, self.stream)
        self.own = self.now.slice(4 * WIDTH, self.next.get_size())

    def view_row(self, index: int) -> Cug.StridedView:
        return self.now.slice(4 * WIDTH * index, 4 * WIDTH).view("f4")

    def exchange_halos(self, group: Cug.Communicator, stream: Cug.Stream) -> None:
        rank, last = group.get_rank(), self.n_rows
        above = rank - 1 if rank > 0 else NOBODY
        below = rank + 1 if rank + 1 < group.get_size() else NOBODY
        group.exchange(self.view_row(1), above, self.view_row(last + 1), below, stream)
        group.exchange(self.view_row(last), below, self.view_row(0), above, stream)

    def capture_step(self, group: Cug.Communicator | None) -> Cug.GraphExec:
        each_cell = Cug.LaunchConfig.new_for_elements(self.n_rows * WIDTH)
        with Cug.GraphBuilder.new(self.device) as builder:
            if group is not None:
                self.exchange_halos(group, builder)
            self.residual.fill(0, builder)
            self.diffuse.launch(
                builder, each_cell, [self.now, self.next, self.residual, self.n_rows, WIDTH]
            )
            self.next.copy_to(self.own, builder)
            if group is not None:
                group.all_reduce(self.residual, self.residual, Cug.Reduction.MAX, builder)
        return builder.get_graph().instantiate()

    def solve(self, n_steps: int, group: Cug.Communicator | None) -> tuple[np.ndarray, float]:
        """Returns its rows, and the greatest change that the last step made to the whole plate."""
        step = self.capture_step(group)
        for _ in range(n_steps):
            step.launch(self.stream)

        rows = np.frombuffer(self.own.read(self.stream), "f4").reshape(-1, WIDTH)
        return rows, float(np.frombuffer(self.residual.get_buffer().read(self.stream), "f4")[0])


def run_rank(device: Cug.Device, group_id: bytes, rank: int, size: int, n_steps: int) -> str:
    rows = range(SIDE * rank // size, SIDE * (rank + 1) // size)
    plate, expected = Strip(device, range(SIDE)).solve(n_steps, None)

    strip = Strip(device, rows)
    with Cug.Communicator.new(device, group_id, rank, size) as group:
        part, residual = strip.solve(n_steps, group)

    if residual != expected or not np.array_equal(part, plate[rows.start:rows.stop]):
        raise SystemExit(f"Rank {rank} differs from the result of one rank")
    return f"Rank {rank} of {size}: {len(rows)} rows as on one rank, residual {residual:.6f}"


def run_threads(size: int, n_steps: int) -> None:
    os.environ["CUG_CPU_DEVICES"] = str(size)
    devices = [Cug.Device.lookup(f"cpu:{rank}") for rank in range(size)]
    group_id = Cug.Communicator.generate_id(devices[0])
    with ThreadPoolExecutor(size) as threads:
        ranks = [
            threads.submit(run_rank, device, group_id, rank, size, n_steps)
            for rank, device in enumerate(devices)
        ]
        for rank in ranks:
            print(rank.result())


def run_process(id_file: Path, n_steps: int) -> None:
    rank, size, local_rank = find_place()
    if size > SIDE:
        raise SystemExit(f"The plate has only {SIDE} rows to split: start fewer ranks")

    device = Cug.Device.get_default()
    if size > 1:
        if device.get_kind() != Cug.DeviceKind.CUDA:
            raise SystemExit("The CPU device's ranks are threads of one process: use --ranks")
        # A launcher may show each rank only its own GPU.
        device = Cug.Device.get(local_rank % Cug.Device.get_count())

    if rank == 0:
        group_id = Cug.Communicator.generate_id(device)
        hand_out_id(id_file, group_id, size)
    else:
        group_id = fetch_id(id_file, rank)
    print(run_rank(device, group_id, rank, size, n_steps))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument(
        "--ranks", type=int, choices=range(1, 9), help="run as threads, on the CPU device"
    )
    parser.add_argument(
        "--id-file", type=Path, default=Path("heat-id"),
        help="a name for this job alone, in a folder that all ranks see",
    )
    options = parser.parse_args()
    if options.steps < 1:
        parser.error("--steps must be at least 1")

    if options.ranks is not None:
        run_threads(options.ranks, options.steps)
    else:
        run_process(options.id_file, options.steps)


if __name__ == "__main__":
    main()
