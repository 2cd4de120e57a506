# SPDX-License-Identifier: LGPL-2.1-or-later
"""What the fragments that use PyTorch take for granted."""

import warnings

import torch

# The page on PyTorch says to expect it.
warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")

model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Tanh()).cuda()
loss_function = torch.nn.functional.mse_loss
images = [torch.rand(1, 4, device="cuda") for _ in range(3)]
batches = [(image, -image) for image in images]
x = batch = tensor = images[0]
