# SPDX-License-Identifier: LGPL-2.1-or-later
"""Saves an edge detector for GStreamer, with a graph for each of three sizes of video.

Usage: save_edges.py [FILE], which is edges.cug by default. Then:

    gst-launch-1.0 videotestsrc ! cuggraph location=edges.cug gain::number=2 \\
        ! videoconvert ! autovideosink
"""

import sys

from cugraph_glib import Cug

SOURCE = """
__global__ void edges(const uchar4 *frame, unsigned char *result, int width, int height, float gain)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;

    auto light = [=](int dx, int dy) {
        int row = min(max(y + dy, 0), height - 1), column = min(max(x + dx, 0), width - 1);
        uchar4 pixel = frame[row * width + column];
        return (pixel.x + 2 * pixel.y + pixel.z) / 4;
    };
    int slope = abs(light(1, 0) - light(-1, 0)) + abs(light(0, 1) - light(0, -1));
    result[y * width + x] = fminf(fmaxf(gain * slope, 0), 255);
}
"""

device = Cug.Device.get_default()
stream, memory = Cug.Stream.new(device), device.get_memory_resource()
edges = Cug.Program.new(device, SOURCE).get_kernel("edges")

with Cug.Archive.new(device) as archive:
    for name, width, height in ("main", 640, 480), ("720p", 1280, 720), ("1080p", 1920, 1080):
        frame, result = memory.allocate(height * width * 4), memory.allocate(height * width)
        frame.fill(0, 1, stream)
        result.fill(0, 1, stream)
        config = Cug.LaunchConfig.new_3d((width + 31) // 32, (height + 7) // 8, 1, 32, 8, 1)

        with Cug.GraphBuilder.new(device) as builder:
            builder.add_input("frame", frame.view("uint8", [height, width, 4]))
            builder.add_output("result", result.view("uint8", [height, width, 1]))
            gain = builder.add_input("gain", 1.0)
            edges.launch(builder, config, [frame, result, width, height, gain])
        archive.add_graph(name, builder.get_graph())

    archive.save(sys.argv[1] if len(sys.argv) > 1 else "edges.cug", stream)
