# SPDX-License-Identifier: LGPL-2.1-or-later
"""Saves a PyTorch model that sharpens video, as a file for the cuggraph element. It needs a GPU.

    python3 save_filter.py sharpen.cug 640x480 1280x720
    gst-launch-1.0 videotestsrc ! cuggraph location=sharpen.cug ! videoconvert ! autovideosink

The pipeline loads neither Python nor PyTorch.
"""

import argparse
import re

import torch
from cugraph_glib import Cug
from torch import nn


class Sharpen(nn.Module):
    """An unsharp mask: it adds to a frame what a blur would take away."""

    def __init__(self, amount: float = 1.5) -> None:
        super().__init__()
        taps = torch.tensor([1, 4, 6, 4, 1]) / 16
        self.amount = amount
        self.blur = nn.Conv2d(3, 3, 5, padding=2, padding_mode="replicate", groups=3, bias=False)
        self.blur.requires_grad_(False).weight.copy_(torch.outer(taps, taps))

    def forward(self, frame: torch.Tensor) -> torch.Tensor:
        """Takes and returns bytes of the shape height × width × 3: to the element, RGB."""
        image = frame.permute(2, 0, 1).unsqueeze(0).float()
        image = image + self.amount * (image - self.blur(image))
        result = image.round().clamp(0, 255).squeeze(0).permute(1, 2, 0)

        # A port keeps its tensor's strides. Packed pixels reach the frame by one plain copy.
        return result.to(torch.uint8, memory_format=torch.contiguous_format)


def parse_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([1-9][0-9]*)x([1-9][0-9]*)", text)
    if match is None:
        raise argparse.ArgumentTypeError(f"“{text}” is not a size such as 640x480")
    return int(match[1]), int(match[2])


def main() -> None:
    parser = argparse.ArgumentParser(description="Saves a filter that sharpens video.")
    parser.add_argument("file")
    parser.add_argument("sizes", metavar="WIDTHxHEIGHT", nargs="+", type=parse_size)
    options = parser.parse_args()
    if not torch.cuda.is_available():
        parser.exit(1, "PyTorch finds no GPU, so it has no kernels to save.\n")

    # A kernel can be saved only if its code was loaded after this.
    Cug.keep_foreign_code()

    # Each size becomes a graph of the file, with the ports “frame” and “output”.
    fast = Cug.from_torch(Sharpen().cuda().eval(), max_graphs=len(options.sizes))
    for width, height in options.sizes:
        fast(torch.zeros(height, width, 3, dtype=torch.uint8, device="cuda"))
    fast.save(options.file)
    print(f"Saved {options.file}")


if __name__ == "__main__":
    main()
