# SPDX-License-Identifier: LGPL-2.1-or-later
"""A group of one rank, and the two halves of a training step."""

from cugraph_glib import Cug

device = Cug.Device.get_default()
group_id, rank, size = Cug.Communicator.generate_id(device), 0, 1
weights, gradients = (device.get_memory_resource().allocate(16).view("f4", (4,)) for _ in range(2))
training = Cug.Program.new(device, """
__global__ void backward(const float *w, float *g) { g[threadIdx.x] = 2 * w[threadIdx.x]; }
__global__ void descend(float *w, const float *g) { w[threadIdx.x] -= g[threadIdx.x] / 8; }
""")
backward, descend = training.get_kernel("backward"), training.get_kernel("descend")
