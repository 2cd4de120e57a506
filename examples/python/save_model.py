# SPDX-License-Identifier: LGPL-2.1-or-later
"""Saves a PyTorch model as a file that runs without Python or PyTorch. It needs a GPU.

Usage: save_model.py [FOLDER]. Beside model.cug it writes an input and what PyTorch makes of it:

    run-file model.cug image.raw result.raw && cmp result.raw scores.raw
"""

import sys
from pathlib import Path

import torch
from torch import nn

from cugraph_glib import Cug


def main() -> None:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")

    # A kernel can be saved only if its code was loaded after this.
    Cug.keep_foreign_code()

    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    model = nn.Sequential(
        nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(16 * 15 * 15, 10), nn.Softmax(1),
    ).cuda().eval()

    # One call tells it the shapes.
    fast = Cug.from_torch(model)
    fast(torch.zeros(1, 3, 32, 32, device="cuda"))
    fast.save(folder / "model.cug")

    image = torch.rand(1, 3, 32, 32)
    image.numpy().tofile(folder / "image.raw")
    model(image.cuda()).cpu().numpy().tofile(folder / "scores.raw")

    contents = Cug.Archive.inspect(folder / "model.cug")
    print(f"Saved {contents['size']} bytes, with {len(contents['programs'])} programs")


if __name__ == "__main__":
    main()
