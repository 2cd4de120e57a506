# SPDX-License-Identifier: LGPL-2.1-or-later
"""Captures a PyTorch model and a kernel of ours into one graph. It needs a GPU."""

import torch

from cugraph_glib import Cug

SOURCE = """
__global__ void clip (float *values, float limit, int n)
{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] = fminf (fmaxf (values[i], -limit), limit);
}
"""


def main() -> None:
    device = Cug.Device.get(0)
    clip = Cug.Program.new(device, SOURCE).get_kernel("clip")

    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    encoder = torch.nn.Sequential(torch.nn.Linear(32, 64), torch.nn.GELU()).cuda()
    decoder = torch.nn.Linear(64, 4).cuda()
    batch = torch.zeros(200, 32, device="cuda")
    decoder(encoder(batch))  # PyTorch sets up its libraries on first use.

    builder = Cug.GraphBuilder.new(device)
    with builder.capture_torch():
        hidden = encoder(batch)
        count = hidden.numel()
        clip.launch(builder, Cug.LaunchConfig.new_for_elements(count), [hidden, 1.0, count])
        clipping = builder.get_last_node()
        output = decoder(hidden)

    graph = builder.get_graph()
    run = graph.instantiate()
    print(f"Captured {graph.get_node_count()} nodes")

    # On PyTorch's own stream, a replay is in order with the operations around it.
    stream = Cug.Stream.from_external(torch.cuda.current_stream(), device)
    for limit in 1.0, 0.25, 0.05:
        batch.normal_()
        run.get_node(clipping).set_argument(1, limit)
        run.launch(stream)

        error = (output - decoder(encoder(batch).clamp(-limit, limit))).abs().max().item()
        print(f"Limit {limit}: the largest difference from eager PyTorch is {error:.1e}")
        if not error < 1e-4:
            raise SystemExit("The result is wrong")


if __name__ == "__main__":
    main()
