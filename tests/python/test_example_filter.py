# SPDX-License-Identifier: LGPL-2.1-or-later
"""The example that saves a PyTorch model for the GStreamer element."""

import runpy
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from support import needs_gpu, run_python

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "python" / "save_filter.py"
SIZES = [(640, 480), (161, 45)]  # GStreamer pads the rows of the second

pytestmark = pytest.mark.skipif(find_spec("torch") is None, reason="PyTorch is not installed")


def draw_frames(width, height):
    return np.random.default_rng(1).integers(0, 256, (5, height, width, 3), dtype="u1")


def run_eagerly(frames, device):
    import torch

    model = runpy.run_path(str(EXAMPLE))["Sharpen"]().to(device).eval()
    results = [model(torch.from_numpy(frame).to(device)) for frame in frames]
    assert all(result.dtype == torch.uint8 and result.is_contiguous() for result in results)
    return torch.stack(results).cpu().numpy()


def run_pipeline(folder, frames):
    count, height, width, _ = frames.shape
    rows = np.pad(frames.reshape(count, height, -1), [(0, 0), (0, 0), (0, -3 * width % 4)])
    rows.tofile(folder / "in.raw")

    pipeline = (f"filesrc location=in.raw blocksize={rows[0].nbytes} "
                f"! video/x-raw,format=RGB,width={width},height={height},framerate=30/1 "
                "! cuggraph location=sharpen.cug ! filesink location=out.raw")
    result = subprocess.run(["gst-launch-1.0", *pipeline.split()],
                            cwd=folder, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stdout + result.stderr

    rows = np.fromfile(folder / "out.raw", "u1").reshape(rows.shape)
    return rows[..., :3 * width].reshape(frames.shape)


def test_the_model_is_an_unsharp_mask():
    frames, taps = draw_frames(31, 20), np.array([1, 4, 6, 4, 1]) / 16
    padded = np.pad(frames, [(0, 0), (2, 2), (2, 2), (0, 0)], "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (5, 5), axis=(1, 2))
    expected = (frames + 1.5 * (frames - windows @ taps @ taps)).round().clip(0, 255)

    np.testing.assert_array_equal(run_eagerly(frames, "cpu"), expected)


def test_a_bad_size_is_named(tmp_path):
    result = run_python(EXAMPLE, tmp_path / "sharpen.cug", "640x0")
    assert result.returncode == 2 and "640x0" in result.stderr
    assert not (tmp_path / "sharpen.cug").exists()


@needs_gpu
@pytest.mark.skipif(shutil.which("gst-launch-1.0") is None, reason="gst-launch-1.0 is missing")
def test_the_element_gives_pytorchs_bits_at_each_size(tmp_path):
    result = run_python(EXAMPLE, tmp_path / "sharpen.cug", *(f"{w}x{h}" for w, h in SIZES))
    assert result.returncode == 0, result.stdout + result.stderr

    for size in SIZES:
        frames = draw_frames(*size)
        np.testing.assert_array_equal(run_pipeline(tmp_path, frames), run_eagerly(frames, "cuda"))
