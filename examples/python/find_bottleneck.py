# SPDX-License-Identifier: LGPL-2.1-or-later
"""Profiles an image pipeline, finds that one block sums the whole frame, and mends that."""

import argparse
from pathlib import Path

import numpy as np

from cugraph_glib import Cug

SOURCE = """
typedef unsigned char Pixel;

__global__ void blur (const Pixel *frame, Pixel *smooth, int n)
{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) smooth[i] = (frame[max (i - 1, 0)] + 2 * frame[i] + frame[min (i + 1, n - 1)]) / 4;
}

__global__ void find_edges (const Pixel *smooth, Pixel *edges, int n)
{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) edges[i] = abs (smooth[min (i + 1, n - 1)] - smooth[i]);
}

// It is right with any number of blocks.
__global__ void sum_pixels (const Pixel *smooth, unsigned *total, int n)
{
  unsigned sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    sum += smooth[i];
  for (int distance = 16; distance > 0; distance /= 2)
    sum += __shfl_down_sync (~0u, sum, distance);
  if (threadIdx.x % 32 == 0) atomicAdd (total, sum);
}

__global__ void expose (const Pixel *smooth, const Pixel *edges, const unsigned *total,
                        Pixel *result, int n)
{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) result[i] = min ((smooth[i] + edges[i]) * 128 / max ((int) (*total / n), 1), 255);
}
"""
BLOCK, PIXELS_PER_THREAD, LAUNCHES = 256, 32, 20


def process_on_host(frame: np.ndarray) -> np.ndarray:
    padded = np.pad(frame.astype(int), 1, "edge")
    smooth = (padded[:-2] + 2 * padded[1:-1] + padded[2:]) // 4
    edges = np.abs(np.diff(smooth, append=smooth[-1]))
    return np.minimum((smooth + edges) * 128 // (smooth.sum() // smooth.size), 255)


def capture_pipeline(device: Cug.Device, frame: Cug.Buffer, result: Cug.Buffer) -> Cug.Graph:
    program, memory = Cug.Program.new(device, SOURCE), device.get_memory_resource()
    blur, find_edges, sum_pixels, expose = map(
        program.get_kernel, ["blur", "find_edges", "sum_pixels", "expose"]
    )
    n = frame.get_size()
    smooth, edges, total = memory.allocate(n), memory.allocate(n), memory.allocate(4)
    each_pixel, one_block = Cug.LaunchConfig.new_for_elements(n), Cug.LaunchConfig.new(1, BLOCK)

    with Cug.GraphBuilder.new(device) as builder:
        with builder.label("filter"):
            blur.launch(builder, each_pixel, [frame, smooth, n])
            find_edges.launch(builder, each_pixel, [smooth, edges, n])
        with builder.label("meter"):
            total.fill(np.uint32(0), builder)
            sum_pixels.launch(builder, one_block, [smooth, total, n])
        with builder.label("output"):
            expose.launch(builder, each_pixel, [smooth, edges, total, result, n])

    return builder.get_graph()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dot", type=Path, help="write the first profile's picture to this file")
    options = parser.parse_args()

    device = Cug.Device.get_default()
    stream, memory = Cug.Stream.new(device), device.get_memory_resource()
    n = 3840 * 2160 if device.get_kind() == Cug.DeviceKind.CUDA else 320 * 180
    pixels = np.random.default_rng(1).integers(200, size=n, dtype="u1")
    frame, result = memory.allocate(n), memory.allocate(n)
    frame.write(pixels, stream)
    run = capture_pipeline(device, frame, result).instantiate(Cug.InstantiateFlags.OPTIMIZE)

    def measure(title: str) -> Cug.Profile:
        result.fill(np.uint8(0), stream)
        profile = run.profile(stream, LAUNCHES)
        print(f"{title}: {profile}\n")
        if not np.array_equal(np.frombuffer(result.read(stream), "u1"), process_on_host(pixels)):
            raise SystemExit("The result differs from NumPy's")
        return profile

    before = measure("Before")
    if options.dot is not None:
        options.dot.write_text(before.to_dot(), "utf-8")

    for node in run.find_nodes("sum_pixels"):
        node.set_config(Cug.LaunchConfig.new(n // (BLOCK * PIXELS_PER_THREAD), BLOCK))

    after = measure("After")
    print(f"A launch is {before.get_launch_time() / after.get_launch_time():.1f} times as fast")


if __name__ == "__main__":
    main()
