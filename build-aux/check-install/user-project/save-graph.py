# SPDX-License-Identifier: LGPL-2.1-or-later
"""Saves a graph that computes y = gain * [0, 1, 2, 3], for cug-graph to run: save-graph.py FILE."""

import sys

from cugraph_glib import Cug

SOURCE = "__global__ void ramp (float gain, float *y) { y[threadIdx.x] = gain * threadIdx.x; }"

device = Cug.Device.get_default()
stream, graph = Cug.Stream.new(device), Cug.Graph.new(device)
y = device.get_memory_resource().allocate(16)

graph.add_output("y", y.view("float32", [4]))
ramp = Cug.Program.new(device, SOURCE).get_kernel("ramp")
graph.add_kernel([], ramp, Cug.LaunchConfig.new(1, 4), [graph.add_input("gain", 1.0), y])
graph.save(sys.argv[1], stream)
