# SPDX-License-Identifier: LGPL-2.1-or-later
"""A framework of one operator, for the fragment about ledgers."""

from cugraph_glib import Cug


class Array:
    def __init__(self):
        self.buffer = Cug.Device.get_default().get_memory_resource().allocate(16)
        self.pointer, self.nbytes = self.buffer.get_address(), self.buffer.get_size()


class Framework:
    def __init__(self, device):
        self.stream = Cug.Stream.new(device)
        self.kernel = Cug.Program.new(device, """
        __global__ void relu(const float *x, float *y) {
            y[threadIdx.x] = fmaxf(x[threadIdx.x], 0);
        }
        """).get_kernel("relu")

    def relu(self, array):
        result = Array()
        self.kernel.launch(self.stream, Cug.LaunchConfig.new(1, 4), [array.buffer, result.buffer])
        return result


framework = Framework(Cug.Device.get_default())
framework_stream = framework.stream
a = Array()
